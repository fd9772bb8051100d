"""Tables to choose columns from: with a rare class, skewed columns, or a numeric label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench.contracts import Array, Indices
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.datasets.tables.sources import credit_for, from_package

if TYPE_CHECKING:
    from pandas import DataFrame

_RARE_SHARE = 0.05
# How far apart the classes are along each hidden factor, in standard deviations.
_GAPS = np.array([1.2, 1.0, 0.8, 0.6, 0.5, 0.4, *[0.0] * 14])
_READINGS_OF_A_FACTOR, _READING_NOISE = 3, 0.5
_WILD_SHARE, _WILD_FACTOR = 0.002, 100
# name: the table, its new label, and the columns that would give that away
_NUMERIC_LABELS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "seoul_bikes-count": ("seoul_bikes", "Rented Bike Count", ()),
    "telemonitoring-updrs": ("telemonitoring", "total_UPDRS", ("motor_UPDRS",)),
    "adult-age": ("adult", "age", ()),
    "bank-age": ("bank", "age", ()),
    "shoppers-exits": ("shoppers", "ExitRates", ("BounceRates",)),
    "planes-year": ("planes", "year", ()),
    "wine_quality-alcohol": ("wine_quality", "alcohol", ()),
    "pd_speech-dfa": ("pd_speech", "DFA", ()),
}


@dataclass(frozen=True, eq=False)
class Imbalanced(divbench.Table):
    """Two classes, of which the selection tasks train on this share from the smaller."""

    rare_share = _RARE_SHARE


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Table]:
    yield Imbalanced(
        "rare",
        _rare,
        description="60 noisy readings of 20 factors, and 5% positives",
        credit="generated",
        revision=1,
    )
    yield divbench.Table(
        "skewed",
        _skewed,
        description="60 log-normal readings of 20 factors, with wild cells",
        credit="generated",
        revision=1,
    )
    yield Imbalanced(
        "shoppers-rare",
        MIXED["shoppers"].load,
        label="Revenue",
        mixed=True,
        description="shoppers, with 5% buyers in the selection tasks",
        credit=credit_for("shoppers"),
        revision=1,
    )
    for name, (table, label, dropped) in _NUMERIC_LABELS.items():
        yield divbench.Table(
            name,
            partial(_without, table, dropped),
            label=label,
            mixed=True,
            description=f"{table}, with the number {label!r} as the label",
            credit=credit_for(table),
            revision=1,
        )


def _without(table: str, columns: tuple[str, ...]) -> DataFrame:
    frame = MIXED[table].features() if table in MIXED else from_package(table)
    return frame.drop(columns=list(columns))


def _rare() -> DataFrame:
    rng, rows = np.random.default_rng(0), 12_000
    y = (rng.random(rows) < _RARE_SHARE).astype(np.intp)
    return _frame(_readings(y, rng), y, rng)


def _skewed() -> DataFrame:
    rng, y = np.random.default_rng(1), np.arange(4000) % 2
    readings = _readings(y, rng)
    amounts = np.exp(readings * rng.uniform(0.5, 1.5, readings.shape[1]))
    amounts[rng.random(amounts.shape) < _WILD_SHARE] *= _WILD_FACTOR
    # Rounded, as the last bit of exp varies by machine.
    return _frame(amounts.astype(np.float32).round(4).astype(np.float64), y, rng)


def _readings(y: Indices, rng: np.random.Generator) -> Array:
    factors = rng.normal(np.outer(y, _GAPS))
    return rng.normal(np.repeat(factors, _READINGS_OF_A_FACTOR, axis=1), _READING_NOISE)


def _frame(readings: Array, y: Indices, rng: np.random.Generator) -> DataFrame:
    """With the columns shuffled, as selectors break ties by their order."""
    import pandas as pd

    places = (divmod(j, _READINGS_OF_A_FACTOR) for j in range(readings.shape[1]))
    frame = pd.DataFrame(readings, columns=[f"factor{a + 1}_{b + 1}" for a, b in places])
    return frame.iloc[:, rng.permutation(frame.shape[1])].assign(**{"class": y})
