"""Pairs with a known truth, and labelled tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from divbench.contracts.measures import Measure
from divbench.contracts.records import Record

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Truth:
    """A true value, and its standard error where it comes from simulation."""

    value: float
    standard_error: float = 0.0

    def linked(self, measure: Measure) -> Truth:
        """The truth of a measure, where this is that of the mean of its terms."""
        if measure.link is None:
            return self
        value = measure.link(self.value)
        return Truth(value, value - measure.link(self.value - self.standard_error))


_Given: TypeAlias = float | Truth | Callable[[], float | Truth]


@dataclass(frozen=True, eq=False)
class _Derived(Mapping[str, _Given]):
    """Truths that are derived on a look-up, since a family's measures cannot all be listed."""

    given: Mapping[str, _Given]
    derive: Callable[[Measure], _Given | None]
    measures: Mapping[str, Measure]

    def __getitem__(self, name: str) -> _Given:
        if name in self.given:
            return self.given[name]
        if (derived := self.derive(self.measures[name])) is None:
            raise KeyError(name)
        return derived

    def __iter__(self) -> Iterator[str]:
        return (name for name in dict.fromkeys([*self.measures, *self.given]) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Sourced(Record):
    """`literature` cites the publication that set the problem, such as "Liu et al. (2020)".

    A leaderboard's `outside` view has only such problems, so leave it empty for one of your own
    design, even on a public table. `credit` names the makers and the licence of any real rows.
    """

    literature: str = ""
    credit: str = ""


@dataclass(frozen=True, eq=False)
class Pair(_Sourced):
    """Two distributions: `sample(rng, n, m)` draws n rows of p and m rows of q.

    `truths` maps a measure, or "bayes_error", to its value at n = m. A costly one may be a
    function of no arguments. `max_size` caps n and m where the rows come from a finite pool.
    The rows are two arrays. Those of a `mixed` pair are data frames or `Sample`s, and it meets
    only the tasks that declare `takes_mixed`.

    `derive_truth(measure)` serves the registered measures that `truths` lacks: it gives a function
    of no arguments that works the truth out, or None where it cannot.

    `literature` cites the publication that set the problem, unless it is of your own design.
    """

    sample: Callable[[np.random.Generator, int, int], tuple[Any, Any]]
    truths: Mapping[str, float | Truth | Callable[[], float | Truth]]
    _: KW_ONLY
    dimension: int | None = None
    max_size: int | None = None
    mixed: bool = False
    derive_truth: Callable[[Measure], Callable[[], float | Truth] | None] | None = None

    def with_truths(self, measures: Mapping[str, Measure]) -> Pair:
        """The same pair, with every truth that it can derive for `measures`."""
        if self.derive_truth is None:
            return self
        if isinstance(self.truths, _Derived) and self.truths.measures is measures:
            return self
        return replace(self, truths=_Derived(self.truths, self.derive_truth, measures))

    @cached_property
    def _known(self) -> dict[str, Truth]:
        return {}

    def truth(self, measure: str) -> Truth:
        """The true value of a measure, worked out once."""
        if measure not in self._known:
            given = self.truths[measure]
            value = given() if callable(given) else given
            self._known[measure] = value if isinstance(value, Truth) else Truth(float(value))
        return self._known[measure]


@dataclass(frozen=True, eq=False)
class Table(_Sourced):
    """A labelled table: `load()` gives a frame of numeric features, `label` and maybe `domain`.

    Results are keyed by its content. `missing()` says how to get it, or None if it is at hand.

    A `mixed` table's features may hold categories and gaps. Commands read it as it is. A task
    without `takes_mixed` gets numbers: a 0/1 column for each level, and a median in each gap.
    """

    load: Callable[[], DataFrame]
    _: KW_ONLY
    label: str = "class"
    domain: str | None = None
    missing: Callable[[], str | None] = lambda: None
    mixed: bool = False

    @property
    def roles(self) -> list[str]:
        """The columns that are no features."""
        return [name for name in (self.label, self.domain) if name]

    def as_numbers(self) -> Table:
        """As a task without `takes_mixed` gets it."""
        return replace(self, load=partial(_as_numbers, self), mixed=False)


def _as_numbers(table: Table) -> DataFrame:
    import pandas as pd

    frame = table.load()
    features = pd.get_dummies(frame.drop(columns=table.roles), prefix_sep="=", dtype=float)
    roles = {name: frame[name].to_numpy() for name in reversed(table.roles)}
    return pd.concat([features.fillna(features.median()), pd.DataFrame(roles, frame.index)], axis=1)


Dataset: TypeAlias = Pair | Table
