"""Fit every problem once, then search for the constants with the least interval score."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from divbench import Context
from divbench.catalog.registry import load_catalog
from divbench.toolkit import read_pair
from divbench_builtin.divergences.auto import reading
from divbench_builtin.divergences.auto.calibration import CALIBRATED, Calibration
from divbench_builtin.divergences.auto.readout import Reading
from scripts.calibration.problems import MEASURES, natural, planted, smooth

SEED, TABLES_A_KIND = 1, 4
SIZES = (300, 1000)
_LEVEL = 0.05
_SMALL_TRUTH, _WORST_SCORE = 0.05, 40
_FACTORS = (0.5, 1.5)
# The score of so few problems is noisy, so a constant moves only for this share of it.
_LEAST_IMPROVEMENT = 0.01
# The measure that a constant bears on most, where that is not js.
_MEASURE_OF = {"sampling": "tv", "shape": "tv"} | {
    f"tail_{end}": "kl" for end in ("noise", "below", "above")
}
_UNUSED: Any = None


class Case(NamedTuple):
    kind: str
    rows: int
    truths: dict[str, float]
    fit: Reading


def cases() -> Iterator[Case]:
    problems = [*planted(SEED, TABLES_A_KIND), *natural(), *smooth()]
    for number, (kind, pair) in enumerate(problems):
        truths = {name: pair.truth(name).value for name in MEASURES if name in pair.truths}
        for rows in SIZES:
            context = Context(SEED, number, rows)
            drawn = read_pair(*pair.sample(context.rng, rows, rows), context)
            offered = drawn.offer(takes_samples=True)
            found = reading(offered.p, offered.q, context)
            light = replace(found, log_ratio=_UNUSED, fit=replace(found.fit, scorer=_UNUSED))
            yield Case(kind, rows, truths, light)


def outcomes(fitted: list[Case], constants: Calibration, name: str) -> pd.DataFrame:
    measure, records = load_catalog().measures[name], []
    for kind, rows, truths, fit in (case for case in fitted if name in case.truths):
        interval = replace(fit, constants=constants).estimate(measure).interval
        assert interval is not None
        (low, high), truth = interval, truths[name]
        is_open = high == measure.range[1]
        missed, width = max(low - truth, truth - high, 0), np.nan if is_open else high - low
        # Gneiting and Raftery's (2007) interval score, in units of the sampling error's order. It
        # is capped, so that a few gross misses cannot widen every interval.
        score = (high - low + 2 / _LEVEL * missed) * np.sqrt(rows / (truth + _SMALL_TRUTH))
        group = kind if kind in ("natural", "standard") else "planted"
        records.append((group, rows, not missed, is_open, width, min(score, _WORST_SCORE)))
    return pd.DataFrame(records, columns=["kind", "rows", "covered", "open", "width", "score"])


def calibrated(fitted: list[Case]) -> Calibration:
    """One pass of coordinate search from the constants in use."""
    best = CALIBRATED
    for field in asdict(best):
        name = _MEASURE_OF.get(field, "js")
        least = outcomes(fitted, best, name)["score"].mean()
        for factor in _FACTORS:
            while True:
                trial = replace(best, **{field: round(getattr(best, field) * factor, 2)})
                score = outcomes(fitted, trial, name)["score"].mean()
                if score > least * (1 - _LEAST_IMPROVEMENT):
                    break
                best, least = trial, score
    return best


def main(cache: Path | None) -> None:
    if cache and cache.exists():
        fitted = [Case(*each) for each in pickle.loads(cache.read_bytes())]
    else:
        fitted = list(cases())
        if cache:
            cache.write_bytes(pickle.dumps([tuple(each) for each in fitted]))
    constants = calibrated(fitted)
    for name in MEASURES:
        found = outcomes(fitted, constants, name).groupby(["kind", "rows"]).mean()
        print(name, found.round(3), sep="\n")
    print(constants)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
