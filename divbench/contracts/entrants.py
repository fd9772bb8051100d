"""Whatever competes in a task, and the estimate that an estimator returns."""

from __future__ import annotations

import itertools
import numbers
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context, metered
from divbench._support.errors import InputError
from divbench.contracts.measures import Measure
from divbench.contracts.programs import program_digest, run_program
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
    `weaknesses` maps the name of a check that it is known to fail to the reason.
    `parameters` lists values for keyword arguments of its function. Each combination enters under
    a name of its own, and the bare name stands for all of them.

    >>> mine = Estimator("kl-mine", "kl", lambda p, q, k: 0.0, parameters={"k": [3, 5]})
    >>> [each.name for each in mine.grid]
    ['kl-mine[k=3]', 'kl-mine[k=5]']
    """

    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    setup: Callable[[], object] | None = None
    weaknesses: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, Collection[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, values in self.parameters.items():
            is_list = isinstance(values, Collection) and not isinstance(values, str)
            if not (is_list and 0 < len(values) == len(set(map(_label, values)))):
                raise InputError(
                    f"{self.name}: the parameter {name} needs a list of different values,"
                    f" not {values!r}"
                )

    @cached_property
    def grid(self) -> tuple[Self, ...]:
        """An entrant for each combination of `parameters`; without any, itself."""
        if not self.parameters:
            return (self,)
        combinations = itertools.product(*self.parameters.values())
        return tuple(
            self._at(dict(zip(self.parameters, each, strict=True))) for each in combinations
        )

    def _at(self: Any, setting: Mapping[str, Any]) -> Any:
        labels = ",".join(f"{name}={_label(value)}" for name, value in setting.items())
        function = partial(self.function, **setting)
        return replace(
            self, name=f"{self.name}[{labels}]", function=function, parameters={}, aliases=()
        )


def _label(value: object) -> str:
    return str(getattr(value, "__name__", value))


@dataclass(frozen=True, eq=False)
class Estimator(Entrant):
    """`function(p, q)` estimates `measure` of p from q, in nats, as a float or an `Estimate`.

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
    scale_free: bool = False
    takes_samples: bool = False
    honours_dependence: bool = False
    honours_weights: bool = False
    honours_given: bool = False
    between_subjects: Callable[[Array, Array, Indices, np.random.Generator], float] | None = None
    cost: Callable[[int, int, int], float] | None = None
    crossing_rate: Callable[[Array, Indices], float] | None = None

    @classmethod
    def from_command(
        cls, name: str, measure: str, command: Sequence[str | os.PathLike[str]], **fields: Any
    ) -> Estimator:
        """A program in any language, run as `COMMAND... P.csv Q.csv [NAME=VALUE...]`.

        The files have a line of comma-separated numbers for each row, and no header. Any
        `parameters` follow them, and the variable DIVBENCH_SEED holds a seed. The last line that
        it prints is the estimate, or that and the two ends of a 95% interval. Exit status 65 means
        `NotApplicable`, and any other but 0 a failure; standard error gives the reason.

        `fields` are the record's others. Without a `revision`, stored results stand until the
        command or a file that it names changes.
        """
        if isinstance(command, str | os.PathLike) or not command:
            raise InputError(f"{name}: give the command as a list, such as ['Rscript', 'mine.R']")
        words = tuple(os.fspath(word) for word in command)
        if fields.get("revision") is None:
            program = Record("program", revision=program_digest(words))
            fields["parts"] = (*fields.get("parts", ()), program)
        return cls(name, measure, partial(_by_program, words), **fields)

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


def _by_program(
    command: Sequence[str], p: Array, q: Array, /, context: Context, **parameters: object
) -> Estimate:
    value, *ends = run_program(command, p, q, context, **parameters)
    return Estimate(value, (ends[0], ends[1]) if ends else None)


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
