"""Check that an estimator keeps the contract, on problems that any sound one finds easy.

All the samples are Gaussians in two columns (or one). Tolerances are shares of the measure's true
value for two unit Gaussians one unit apart, so that they mean the same for every measure.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from divbench._support.context import Context
from divbench._support.errors import NotApplicable, describe
from divbench._support.stdout import prints_to_stderr
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.contracts import Array, Estimator, Measure, Sample, asks_for_context
from divbench.contracts.measures import Measures

_LARGE, _SMALL = 2000, 100
_REPEATS = 4
_RARE = 0.03
_MISTAKEN_SCALES = {
    "in bits": 1 / math.log(2),
    "doubled": 2,
    "halved": 0.5,
    "in base 10": 1 / math.log(10),
    "negated": -1,
}


@dataclass(frozen=True)
class Finding:
    """One check of one estimator. "known" is a failure that it declares in `weaknesses`."""

    estimator: str
    check: str
    status: Literal["passed", "failed", "known", "skipped"]
    detail: str


def check(estimator: str | Estimator, *, plugins: PluginPaths = ()) -> list[Finding]:
    """Run every check on an estimator, or on all that a glob matches.

    Raises AssertionError, naming each check that failed, so a call is a whole pytest test.
    """
    catalog = load_catalog(plugins)
    findings = list(
        run_checks(catalog.select_entrants([estimator], (Estimator,)), catalog.measures)
    )
    if failed := [each for each in findings if each.status == "failed"]:
        lines = (f"{each.estimator} fails {each.check}: {each.detail}" for each in failed)
        raise AssertionError("\n".join(lines))
    return findings


def run_checks(estimators: Iterable[Estimator], measures: Measures) -> Iterator[Finding]:
    shared = Context("check")
    for estimator in estimators:
        trial = _Trial(estimator, shared, measures)
        for name, examine in _CHECKS.items():
            try:
                with prints_to_stderr():
                    passed, detail = examine(trial)
            except NotApplicable as reason:
                yield Finding(estimator.name, name, "skipped", str(reason))
                continue
            except (Exception, SystemExit) as error:
                passed, detail = False, describe(error)
            if not passed and name in estimator.weaknesses:
                yield Finding(estimator.name, name, "known", estimator.weaknesses[name])
            else:
                yield Finding(estimator.name, name, "passed" if passed else "failed", detail)


@dataclass(frozen=True)
class _Trial:
    estimator: Estimator
    shared: Context
    measures: Measures

    @cached_property
    def columns(self) -> int:
        """Two, unless it declares that it cannot take them."""
        p, q = self.shared.generator("probe").normal(size=(2, 500, 2))
        try:
            self.estimator(p, q, self.shared.child("probe"))
        except NotApplicable:
            return 1
        return 2

    @property
    def measure(self) -> Measure:
        name, plain = self.estimator.measure, self.estimator.measure.strip().lower()
        if name in self.measures:
            return self.measures[name]
        if plain in self.measures:
            raise ValueError(f"the measure {name!r} is spelt {plain!r}")
        raise NotApplicable(f"a truth is known only for {', '.join(self.measures)}")

    @property
    def truth(self) -> float:
        return self.measure.for_unit_shift(1, self.columns)

    def draw(
        self, context: Context, n: int, m: int, shift: float, spread: float = 1
    ) -> tuple[Array, Array]:
        rng = context.generator("rows")
        p, q = rng.normal(size=(n, self.columns)), spread * rng.normal(size=(m, self.columns))
        q[:, 0] += shift
        return p, q

    def value(self, p: Array, q: Array, context: Context) -> float:
        value = self.estimator(p, q, context.child(self.columns)).value
        if not math.isfinite(value):
            raise ValueError(f"the estimate is {value}")
        return value

    def values(self, n: int, m: int, shift: float, repeats: int = _REPEATS) -> Array:
        return np.array([self._once(n, m, shift, repeat) for repeat in range(repeats)])

    def _once(self, n: int, m: int, shift: float, repeat: int) -> float:
        # Smaller samples are the first rows of the large ones, which makes comparisons paired.
        p, q = self.draw(self.shared.child(str(shift), repeat), _LARGE, _LARGE, shift)
        context = self.shared.child(str(shift), repeat, n, m)
        return context.shared(self.estimator, lambda: self.value(p[:n], q[:m], context))


Verdict = tuple[bool, str]


def _direction(trial: _Trial) -> Verdict:
    measure = trial.measure
    # Both samples cover both clusters, so that neighbour methods are not short of rows.
    rare, common = trial.draw(trial.shared, _LARGE, _LARGE, shift=0)
    rng = trial.shared.generator("clusters")
    for sample, share in ((rare, _RARE), (common, 0.5)):
        sample[:, 0] += 6 * (rng.permutation(_LARGE) < share * _LARGE)
    inside = trial.value(rare, common, trial.shared.child("rare first"))
    outside = trial.value(common, rare, trial.shared.child("common first"))
    seen = f"a cluster rare in p and common in q gives {inside:.3g}, and the reverse {outside:.3g}"
    if not measure.symmetric:
        # The clusters hardly overlap, so the ratio takes two values.
        shares = np.array([[_RARE, 1 - _RARE], [0.5, 0.5]])
        forward, backward = (
            measure.from_log_ratios(np.log(p / q), weights=p + q) for p, q in (shares, shares[::-1])
        )
        smaller, larger = (inside, outside) if forward < backward else (outside, inside)
        if larger > 1.1 * smaller > 0 or max(forward, backward) < 1.2 * min(forward, backward):
            return True, seen
        fault = (
            "p and q look reversed"
            if smaller > 1.1 * larger > 0
            else f"it is not {measure.name.upper()}(p, q)"
        )
        return (
            False,
            f"{fault}: {seen}, which should be the {'larger' if forward < backward else 'smaller'}",
        )
    symmetric = abs(inside - outside) <= 0.25 * max(abs(inside), abs(outside))
    return symmetric, seen if symmetric else f"the measure is symmetric, but {seen}"


def _units(trial: _Trial) -> Verdict:
    truth = trial.truth
    # Less the null, so that an offset is blamed on that check alone.
    rise = trial.values(_LARGE, _LARGE, 1).mean() - trial.values(_LARGE, _LARGE, 0).mean()
    ratio = rise / truth
    seen = f"a unit shift adds {rise:.3g}, where {truth:.3g} is right"
    if 0.65 <= ratio <= 1.2:
        return True, seen
    mistake, scale = min(_MISTAKEN_SCALES.items(), key=lambda each: abs(ratio / each[1] - 1))
    return False, f"it looks {mistake}: {seen}" if abs(ratio / scale - 1) < 0.2 else seen


def _unequal_sizes(trial: _Trial) -> Verdict:
    tolerance = 0.6 * trial.truth
    for shift, problem in ((0, "one distribution"), (1, "a unit shift")):
        sizes = ((_LARGE, _LARGE), (_LARGE, 500), (500, _LARGE))
        equal, more, fewer = (trial.values(n, m, shift).mean() for n, m in sizes)
        seen = f"{problem} gives {more:.3g} at 2000 rows against 500, {fewer:.3g} the other way"
        if max(abs(more - equal), abs(fewer - equal)) > tolerance:
            return False, f"{seen}, and {equal:.3g} at equal sizes"
    return True, seen


def _null(trial: _Trial) -> Verdict:
    measure, mean = trial.measure, trial.values(_LARGE, _LARGE, 0).mean()
    seen = f"equal distributions give {mean:.3g}"
    if measure.gaussian or measure.term:
        return bool(abs(mean) <= 0.25 * trial.truth), seen
    # Without a truth for a scale, any measure is still near 0 beside its own value for a shift.
    shifted = trial.values(_LARGE, _LARGE, 1).mean()
    return bool(abs(mean) < 0.25 * abs(shifted - mean)), f"{seen}, and a unit shift {shifted:.3g}"


def _row_order(trial: _Trial) -> Verdict:
    p, q = trial.draw(trial.shared, 400, 400, shift=1)
    drawn = [trial.value(p, q, trial.shared.child("as drawn", seed)) for seed in range(4)]
    in_order = trial.value(
        p[p[:, 0].argsort()], q[(-q[:, 0]).argsort()], trial.shared.child("by x")
    )
    # An estimator that draws random numbers may move as much as another seed would move it.
    tolerance = 0.01 * abs(drawn[0]) + 8 * np.std(drawn, ddof=1)
    seen = f"the same rows give {drawn[0]:.4g} as drawn and {in_order:.4g} sorted"
    return bool(abs(in_order - np.mean(drawn)) <= tolerance), seen


def _determinism(trial: _Trial) -> Verdict:
    p, q = trial.draw(trial.shared, _SMALL, _SMALL, shift=1)
    values = [trial.value(p, q, Context("same seed")) for _ in range(3)]
    if np.ptp(values) <= 1e-13 * np.abs(values).max():
        return True, "the same rows and seed give the same value"
    return False, f"the same rows gave {min(values)} and {max(values)}; draw from context.rng"


def _inputs(trial: _Trial) -> Verdict:
    samples = trial.draw(trial.shared, _SMALL, _SMALL, shift=1)
    p, q = (sample.copy() for sample in samples)
    function = trial.estimator.function
    given = (Sample.of(p), Sample.of(q)) if trial.estimator.takes_samples else (p, q)
    function(*given, **({"context": Context("inputs")} if asks_for_context(function) else {}))
    pairs = zip("pq", (p, q), samples, strict=True)
    changed = [side for side, after, before in pairs if not np.array_equal(after, before)]
    return not changed, f"it modifies {' and '.join(changed) or 'neither sample'}"


def _convergence(trial: _Trial) -> Verdict:
    truth = trial.truth
    small, large = (
        math.sqrt(np.mean((trial.values(n, n, 1, repeats) - truth) ** 2))
        for n, repeats in ((_SMALL, 12 * _REPEATS), (_LARGE, 3 * _REPEATS))
    )
    seen = f"its RMSE is {small:.3g} at {_SMALL} rows and {large:.3g} at {_LARGE}"
    # Pure sampling error would fall to 0.22 of what it was.
    return large <= 0.6 * small, seen


_CHECKS: dict[str, Callable[[_Trial], Verdict]] = {
    "direction": _direction,
    "units": _units,
    "unequal-sizes": _unequal_sizes,
    "null": _null,
    "row-order": _row_order,
    "determinism": _determinism,
    "inputs": _inputs,
    "convergence": _convergence,
}
