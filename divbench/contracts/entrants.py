"""Whatever competes in a task, and the estimate that an estimator returns."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context, metered
from divbench.contracts.measures import Measure
from divbench.contracts.records import Record, with_context
from divbench.data.sample import Sample


@dataclass(frozen=True)
class Estimate:
    """A value, with a 95% interval and a p-value for "same distribution" where there are any.

    An end of the interval may be infinite: (3.2, inf) says "at least 3.2". `accuracy`, where
    an estimator has fitted the ratio, is how often the best guess at a row's sample would be
    right, were both samples equally likely.
    """

    value: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    warnings: tuple[str, ...] = ()
    _: KW_ONLY
    accuracy: Estimate | None = None

    def __post_init__(self) -> None:
        if self.interval is not None and self.interval[0] > self.interval[1]:
            raise ValueError(f"the interval {self.interval} runs backwards")
        if self.p_value is not None and (self.p_value < 0 or self.p_value > 1):
            raise ValueError(f"the p-value {self.p_value} is not between 0 and 1")
        if isinstance(self.warnings, str):
            object.__setattr__(self, "warnings", (self.warnings,))

    def __float__(self) -> float:
        return float(self.value)


@dataclass(frozen=True, eq=False)
class Entrant(Record):
    """Something that competes in a task.

    A worker calls `setup()` once, outside any timing: the place to import and compile.
    """

    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    setup: Callable[[], object] | None = None


@dataclass(frozen=True, eq=False)
class Estimator(Entrant):
    """`function(p, q)` estimates `measure` of p from q, in nats, as a float or an `Estimate`.

    `weaknesses` maps the name of a check that it is known to fail to the reason.
    `cost(n, m, d)` is a rough guess at its seconds on one core, used to warn of a long wait.
    `scale_free` says that the units of the columns do not matter to it.
    With `takes_samples`, p and q are `Sample`s, with their categories, gaps and exact values.
    With `honours_dependence` too, it allows for their `subjects` and `serial`; otherwise, on such
    samples, its interval and p-value are withheld. Only one with `honours_weights`, or
    `honours_given`, is offered samples that have those. One that takes arrays may give
    `between_subjects(p, q, subjects, rng)`, a value that never compares a subject with itself.
    An estimator of `dp` may give `crossing_rate(X, groups)`, a shortcut that bounds the error of
    many classes in one pass; see `toolkit.estimated_rate`.
    """

    measure: str
    function: Callable[..., float | Estimate]
    _: KW_ONLY
    weaknesses: Mapping[str, str] = field(default_factory=dict)
    scale_free: bool = False
    takes_samples: bool = False
    honours_dependence: bool = False
    honours_weights: bool = False
    honours_given: bool = False
    between_subjects: Callable[[Array, Array, Indices, np.random.Generator], float] | None = None
    cost: Callable[[int, int, int], float] | None = None
    crossing_rate: Callable[[Array, Indices], float] | None = None

    @cached_property
    def _call(self) -> Callable[..., float | Estimate]:
        return with_context(self.function)

    def __call__(self, p: Array | Sample, q: Array | Sample, context: Context) -> Estimate:
        """Apply it to prepared samples."""
        if self.takes_samples:
            p, q = Sample.of(p), Sample.of(q)
        result, _, warnings = metered(context, lambda own: self._call(p, q, context=own))
        if isinstance(result, Estimate):
            return replace(result, value=float(result), warnings=(*warnings, *result.warnings))
        if not isinstance(result, numbers.Real) and getattr(result, "shape", None) != ():
            raise TypeError(f"returned a {type(result).__name__}, not a float or an Estimate")
        return Estimate(float(result), warnings=warnings)


@dataclass(frozen=True, eq=False)
class TwoSampleTest(Entrant):
    """`function(p, q)` gives a p-value for "same distribution", and no estimate.

    `takes_samples` and `honours_dependence` are as for an `Estimator`.
    """

    function: Callable[..., float]
    _: KW_ONLY
    takes_samples: bool = False
    honours_dependence: bool = False

    def __call__(self, p: Array | Sample, q: Array | Sample, context: Context) -> float:
        if self.takes_samples:
            p, q = Sample.of(p), Sample.of(q)
        p_value: object = with_context(self.function)(p, q, context=context)
        # A verdict of True would pass for a p-value of 1, which says the opposite.
        if isinstance(p_value, bool) or not isinstance(p_value, numbers.Real):
            raise TypeError(f"returned a {type(p_value).__name__}, not a p-value")
        if not 0 <= float(p_value) <= 1:
            raise ValueError(f"the p-value {p_value} is not between 0 and 1")
        return float(p_value)


@dataclass(frozen=True, eq=False)
class Family(Record):
    """Entrants or measures with open-ended names: `build(name)` gives one, or else None.

    Globs and listings see only `members`.
    """

    build: Callable[[str], Entrant | Measure | None]
    members: tuple[str, ...] = ()
