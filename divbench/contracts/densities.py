"""Bandwidth rules and density models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal, Protocol, TypeAlias

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context, about
from divbench.contracts.records import Record, with_context

Side: TypeAlias = Literal["p", "q"]


@dataclass(frozen=True, eq=False)
class Bandwidth(Record):
    """A rule for Gaussian kernel widths, which are standard deviations.

    `per_column(sample)` gives one width per column. `common(sample)` gives one for all columns;
    without it, the root mean square of the former serves.
    """

    per_column: Callable[..., Array]
    common: Callable[..., float] | None = None

    @cached_property
    def _rules(self) -> dict[bool, Callable[..., Array | float]]:
        common = self.common or self.per_column
        return {True: with_context(self.per_column), False: with_context(common)}

    def widths(self, sample: Array, *, per_column: bool, context: Context) -> Array:
        """The widths, of shape (columns,) in either mode."""
        widths = np.asarray(self._rules[per_column](sample, context=context), dtype=np.float64)
        if not per_column and self.common is None:
            widths = np.hypot.reduce(widths.ravel()) / np.sqrt(widths.size)
        return np.full(sample.shape[1], widths)


class DensityFit(Protocol):
    """Densities fitted to both samples of a pair."""

    def log_density(self, of: Side, at: Side | Array) -> Array:
        """The log of one sample's density, at the rows of either sample or at new rows."""


class OverlapFit(DensityFit, Protocol):
    """A fit whose products can be integrated exactly."""

    def log_overlap(self, first: Side, second: Side) -> float:
        """The log of the integral of the two densities' product."""


@dataclass(frozen=True, eq=False)
class Density(Record):
    """`fit(p, q)` returns a `DensityFit`, or an `OverlapFit` if `exact_overlap` is set.

    `cost(n, m, d)` is a rough guess at the seconds a fit and its evaluation take on one core.
    """

    fit: Callable[..., DensityFit]
    _: KW_ONLY
    exact_overlap: bool = False
    cost: Callable[[int, int, int], float] | None = None

    @cached_property
    def _call(self) -> Callable[..., DensityFit]:
        return with_context(self.fit)

    def __call__(self, p: Array, q: Array, context: Context) -> DensityFit:
        """The fit, made once for all the measures that use it."""
        context = about(context, p, q)
        return context.shared(self, lambda: self._call(p, q, context=context))
