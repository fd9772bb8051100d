"""The checks for each kind of entrant, on problems that any sound one finds easy.

All the rows are Gaussian. An estimate's tolerances are shares of the true value for an effect of
1, such as two unit Gaussians one unit apart, so that they mean the same for every measure.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench.contracts import (
    Array,
    Bound,
    Entrant,
    Estimator,
    Information,
    Measure,
    Sample,
    Selector,
    Splitter,
    TwoSampleTest,
)
from divbench.contracts.records import asks_for

Arguments = tuple[Any, ...]
Verdict = tuple[bool, str]

_LARGE, _MEDIUM, _SMALL = 2000, 400, 100
_REPEATS = 4
_RARE = 0.03
# Student's t with 11 degrees of freedom passes this once in 10,000 times.
_SHUFFLES, _NOISE_LIMIT = 12, 6
# A test of level 0.05 rejects more often than this once in 2,000 times.
_LEVEL, _NULL_DRAWS, _MOST_REJECTIONS = 0.05, 100, 13
_BOUND_SLACK = 0.03  # nearly four standard errors of an error rate on 2,000 rows
_TEST_SHARE = 0.25
_MISTAKEN_SCALES = {
    "in bits": 1 / math.log(2),
    "doubled": 2,
    "halved": 0.5,
    "in base 10": 1 / math.log(10),
    "negated": -1,
}


@dataclass(frozen=True)
class Trial(ABC):
    """One entrant under test. Each of `checks` names a method, with hyphens for underscores."""

    entrant: Any
    shared: Context
    measures: Mapping[str, Measure]
    checks: ClassVar[tuple[str, ...]] = ("row-order", "determinism", "inputs")
    argument_names: ClassVar[tuple[str, ...]] = ("p", "q")

    @abstractmethod
    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        """What the entrant is called with."""

    def answer(self, arguments: Arguments, context: Context) -> Array:
        return np.asarray(self.entrant(*arguments, context), dtype=float)

    def value(self, arguments: Arguments, context: Context) -> float:
        """One number that sums up its answer."""
        value = float(self.answer(arguments, context).mean())
        if not math.isfinite(value):
            raise ValueError(f"it gives {value}")
        return value

    def reordered(self, arguments: Arguments, order: Any) -> Arguments:
        return tuple(each[order] if isinstance(each, np.ndarray) else each for each in arguments)

    def in_order(self, arguments: Arguments) -> Arguments:
        return self.reordered(arguments, arguments[0][:, 0].argsort())

    def row_order(self) -> Verdict:
        # Shuffles show the noise of a fixed seed too, which other seeds alone would not.
        arguments, rng = self.draw(self.shared, _MEDIUM), self.shared.generator("shuffles")
        shuffled = [
            self.value(self.reordered(arguments, rng.permutation(_MEDIUM)), self.shared.child(seed))
            for seed in range(_SHUFFLES)
        ]
        usual = np.mean(shuffled)
        in_order = self.value(self.in_order(arguments), self.shared.child("sorted"))
        tolerance = 0.01 * abs(usual) + _NOISE_LIMIT * np.std(shuffled, ddof=1)
        seen = f"the same rows give {usual:.4g} shuffled and {in_order:.4g} sorted"
        return bool(abs(in_order - usual) <= tolerance), seen

    def determinism(self) -> Verdict:
        arguments = self.draw(self.shared, _SMALL, effect=0.25)
        first, *others = (self.answer(arguments, Context("same seed")) for _ in range(3))
        if np.isnan(first).any():
            raise ValueError("it gives nan")
        if all(first.shape == each.shape and np.allclose(first, each, 1e-13, 0) for each in others):
            return True, "the same rows and seed give the same answer"
        return False, "the same rows and seed give another answer; draw from context.rng"

    def inputs(self) -> Verdict:
        before, after = (self.draw(self.shared, _SMALL) for _ in range(2))
        function, as_samples = self.entrant.function, getattr(self.entrant, "takes_samples", False)
        given = [Sample.of(each) if as_samples and np.ndim(each) == 2 else each for each in after]
        function(
            *given, **({"context": Context("inputs")} if asks_for("context", function) else {})
        )
        same = map(np.array_equal, before, after)
        changed = [name for name, kept in zip(self.argument_names, same, strict=False) if not kept]
        return not changed, f"it modifies {' and '.join(changed) or 'none of its arguments'}"


class _EstimateTrial(Trial):
    checks = ("units", "null", *Trial.checks, "convergence")
    effect_name: ClassVar[str]
    null_name: ClassVar[str]

    @property
    @abstractmethod
    def truth(self) -> float:
        """For an effect of 1."""

    def values(self, n: int, m: int, effect: float, repeats: int = _REPEATS) -> Array:
        return np.array([self._once(n, m, effect, repeat) for repeat in range(repeats)])

    def _once(self, n: int, m: int, effect: float, repeat: int) -> float:
        # Smaller samples are the first rows of the large ones, which makes comparisons paired.
        first, second = self.draw(self.shared.child(str(effect), repeat), _LARGE, effect)
        context = self.shared.child(str(effect), repeat, n, m)
        return context.shared(self.entrant, lambda: self.value((first[:n], second[:m]), context))

    def units(self) -> Verdict:
        truth = self.truth
        # Less the null, so that an offset is blamed on that check alone.
        rise = self.values(_LARGE, _LARGE, 1).mean() - self.values(_LARGE, _LARGE, 0).mean()
        ratio = rise / truth
        seen = f"{self.effect_name} adds {rise:.3g}, where {truth:.3g} is right"
        if 0.65 <= ratio <= 1.2:
            return True, seen
        mistake, scale = min(_MISTAKEN_SCALES.items(), key=lambda each: abs(ratio / each[1] - 1))
        return False, f"it looks {mistake}: {seen}" if abs(ratio / scale - 1) < 0.2 else seen

    def null(self) -> Verdict:
        mean = self.values(_LARGE, _LARGE, 0).mean()
        seen = f"{self.null_name} give {mean:.3g}"
        try:
            return bool(abs(mean) <= 0.25 * self.truth), seen
        except NotApplicable:  # any measure is still near 0 beside its own value for an effect
            other = self.values(_LARGE, _LARGE, 1).mean()
        seen = f"{seen}, and {self.effect_name} {other:.3g}"
        return bool(abs(mean) < 0.25 * abs(other - mean)), seen

    def convergence(self) -> Verdict:
        truth = self.truth
        small, large = (
            math.sqrt(np.mean((self.values(n, n, 1, repeats) - truth) ** 2))
            for n, repeats in ((_SMALL, 12 * _REPEATS), (_LARGE, 3 * _REPEATS))
        )
        seen = f"its RMSE is {small:.3g} at {_SMALL} rows and {large:.3g} at {_LARGE}"
        # Pure sampling error would fall to 0.22 of what it was.
        return large <= 0.6 * small, seen


class _TwoSampleTrial(Trial):
    @cached_property
    def columns(self) -> int:
        """Two, unless it declares that it cannot take them."""
        p, q = self.shared.generator("probe").normal(size=(2, _MEDIUM, 2))
        try:
            self.entrant(p, q, self.shared.child("probe"))
        except NotApplicable:
            return 1
        return 2

    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        p, q = context.generator("rows").normal(size=(2, n, self.columns))
        q[:, 0] += effect
        return p, q

    def in_order(self, arguments: Arguments) -> Arguments:
        p, q = arguments
        return p[p[:, 0].argsort()], q[(-q[:, 0]).argsort()]


class _DivergenceTrial(_TwoSampleTrial, _EstimateTrial):
    checks = ("direction", "unequal-sizes", *_EstimateTrial.checks)
    effect_name, null_name = "a unit shift", "equal distributions"

    @property
    def measure(self) -> Measure:
        name, plain = self.entrant.measure, self.entrant.measure.strip().lower()
        if name in self.measures:
            return self.measures[name]
        if plain in self.measures:
            raise ValueError(f"the measure {name!r} is spelt {plain!r}")
        raise NotApplicable(f"a truth is known only for {', '.join(self.measures)}")

    @property
    def truth(self) -> float:
        return self.measure.for_unit_shift(1, self.columns)

    def direction(self) -> Verdict:
        measure = self.measure
        # Both samples cover both clusters, so that neighbour methods are not short of rows.
        rare, common = self.draw(self.shared, _LARGE, effect=0)
        rng = self.shared.generator("clusters")
        for sample, share in ((rare, _RARE), (common, 0.5)):
            sample[:, 0] += 6 * (rng.permutation(_LARGE) < share * _LARGE)
        inside = self.value((rare, common), self.shared.child("rare first"))
        outside = self.value((common, rare), self.shared.child("common first"))
        seen = (
            f"a cluster rare in p and common in q gives {inside:.3g}, and the reverse {outside:.3g}"
        )
        if not measure.symmetric:
            # The clusters hardly overlap, so the ratio takes two values.
            shares = np.array([[_RARE, 1 - _RARE], [0.5, 0.5]])
            forward, backward = (
                measure.from_log_ratios(np.log(p / q), weights=p + q)
                for p, q in (shares, shares[::-1])
            )
            smaller, larger = (inside, outside) if forward < backward else (outside, inside)
            if larger > 1.1 * smaller > 0 or max(forward, backward) < 1.2 * min(forward, backward):
                return True, seen
            fault = (
                "p and q look reversed"
                if smaller > 1.1 * larger > 0
                else f"it is not {measure.name.upper()}(p, q)"
            )
            expected = "larger" if forward < backward else "smaller"
            return False, f"{fault}: {seen}, which should be the {expected}"
        symmetric = abs(inside - outside) <= 0.25 * max(abs(inside), abs(outside))
        return symmetric, seen if symmetric else f"the measure is symmetric, but {seen}"

    def unequal_sizes(self) -> Verdict:
        tolerance = 0.6 * self.truth
        for shift, problem in ((0, "one distribution"), (1, "a unit shift")):
            sizes = ((_LARGE, _LARGE), (_LARGE, 500), (500, _LARGE))
            equal, more, fewer = (self.values(n, m, shift).mean() for n, m in sizes)
            seen = f"{problem} gives {more:.3g} at 2000 rows against 500, {fewer:.3g} the other way"
            if max(abs(more - equal), abs(fewer - equal)) > tolerance:
                return False, f"{seen}, and {equal:.3g} at equal sizes"
        return True, seen


class _InformationTrial(_EstimateTrial):
    argument_names = ("x", "y")
    effect_name, null_name = "a correlation of 0.71", "independent columns"
    truth = math.log(2) / 2

    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        x, noise = context.generator("rows").normal(size=(2, n, 1))
        return x, effect * x + noise


class _TestTrial(_TwoSampleTrial):
    checks = ("level", "power", "determinism", "inputs")

    def _rejections(self, shift: float, draws: int, *, in_order: bool = False) -> int:
        count = 0
        for repeat in range(draws):
            context = self.shared.child(str(shift), repeat)
            p, q = self.draw(context, _SMALL, shift)
            unequal = (p, q[: _SMALL // 2])
            count += self.value(self.in_order(unequal) if in_order else unequal, context) <= _LEVEL
        return count

    def level(self) -> Verdict:
        # Sorted, as files often are, so that a test that splits them by position fails here.
        count = self._rejections(0, _NULL_DRAWS, in_order=True)
        seen = f"equal distributions are rejected at {_LEVEL} in {count} of {_NULL_DRAWS} draws"
        return count <= _MOST_REJECTIONS, seen

    def power(self) -> Verdict:
        count = self._rejections(2, 10)
        return count >= 8, f"a shift of two units is found in {count} of 10 draws"


class _LabelledTrial(Trial):
    argument_names = ("X", "y")

    def classes(
        self, context: Context, n: int, effect: float, columns: int = 2, share: float = 0.5
    ) -> Arguments:
        """Two classes whose means are 2 * `effect` apart in the middle column."""
        rng = context.generator("rows")
        X, y = rng.normal(size=(n, columns)), (rng.permutation(n) < share * n).astype(np.intp)
        X[:, columns // 2] += 2 * effect * y
        return X, y

    def in_order(self, arguments: Arguments) -> Arguments:
        X, y, *_ = arguments
        return self.reordered(arguments, np.lexsort((X[:, X.shape[1] // 2], y)))


class _BoundTrial(_LabelledTrial):
    checks = ("coverage", *Trial.checks)

    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        return self.classes(context, n, effect)

    def coverage(self) -> Verdict:
        below = NormalDist().cdf
        for share in (0.2, 0.5):
            threshold = 1 + math.log((1 - share) / share) / 2
            truth = (1 - share) * below(-threshold) + share * below(threshold - 2)
            context = self.shared.child(str(share))
            lower, upper = self.answer(self.classes(context, _LARGE, 1, share=share), context)
            seen = f"it bounds a Bayes error of {truth:.3f} by {lower:.3f} and {upper:.3f}"
            if not lower - _BOUND_SLACK <= truth <= upper + _BOUND_SLACK:
                return False, f"with {share:.0%} of the rows in one class, {seen}"
        return True, seen


class _SelectorTrial(_LabelledTrial):
    checks = ("signal", "determinism", "inputs")
    columns = 9

    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        return *self.classes(context, n, effect, self.columns), 3, None

    def signal(self) -> Verdict:
        arguments, useful = self.draw(self.shared, _MEDIUM), self.columns // 2
        for how, rows in (("shuffled", arguments), ("sorted", self.in_order(arguments))):
            if (first := self.answer(rows, self.shared.child(how))[0]) != useful:
                return False, f"on {how} rows it puts column {first:.0f} first, not {useful}"
        return True, f"it puts the one useful column of {self.columns} first"


class _SplitterTrial(_LabelledTrial):
    checks = ("size", "balance", "determinism", "inputs")

    def draw(self, context: Context, n: int, effect: float = 1) -> Arguments:
        return *self.classes(context, n, effect), _TEST_SHARE

    def size(self) -> Verdict:
        rows = len(self.answer(self.draw(self.shared, _MEDIUM), self.shared.child("size")))
        asked = _TEST_SHARE * _MEDIUM
        return abs(rows - asked) <= 0.2 * asked, f"asked for {asked:.0f} test rows, it gives {rows}"

    def balance(self) -> Verdict:
        X, y, size = self.in_order(self.draw(self.shared, _MEDIUM))
        share = y[self.entrant(X, y, size, self.shared.child("balance"))].mean()
        seen = f"a class with half of the sorted rows has {share:.0%} of the test rows"
        return bool(abs(share - 0.5) <= 0.2), seen


TRIALS: dict[type[Entrant], type[Trial]] = {
    Estimator: _DivergenceTrial,
    Information: _InformationTrial,
    TwoSampleTest: _TestTrial,
    Bound: _BoundTrial,
    Selector: _SelectorTrial,
    Splitter: _SplitterTrial,
}
