"""What a measure of distance between two distributions is."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from divbench._support.arrays import Array
from divbench._support.errors import NotApplicable
from divbench.contracts.records import Record, asks_for

_GRID_REACH = 10  # standard deviations
_GRID_POINTS = 4001


@dataclass(frozen=True, eq=False)
class Measure(Record):
    """A distance or divergence of p from q, which is 0 where they are equal.

    `range` holds its least and greatest values. It is `symmetric` if p and q can change places,
    and `invariant` if no one-to-one change of coordinates alters it. `scale_free` says less: that
    the columns' units do not.

    `term(log_p, log_q)` is its integrand, if the density ratio alone determines it: scaling both
    densities must scale the term alike, and it should be 0 where they are equal. Such a measure
    meets every `Ratio`, and gets a truth on every pair whose ratio is known. With a `link`, an
    increasing function that is 0 at 0, the measure is `link(integral)`, as Renyi's are.

    `gaussian(mean_p, covariance_p, mean_q, covariance_q)` is its value for two Gaussians.

    `term` and `gaussian` may have a parameter named `prior`, and then gets P's share of the rows.

    >>> triangular = Measure(
    ...     "triangular",
    ...     range=(0, 2),
    ...     symmetric=True,
    ...     invariant=True,
    ...     term=lambda a, b: (np.exp(a) - np.exp(b)) ** 2 / (np.exp(a) + np.exp(b)),
    ... )
    """

    _: KW_ONLY
    range: tuple[float, float] = (0.0, math.inf)
    symmetric: bool = False
    invariant: bool = False
    scale_free: bool = False
    term: Callable[..., Array] | None = None
    link: Callable[[float], float] | None = None
    gaussian: Callable[..., float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "scale_free", self.scale_free or self.invariant)

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.range[1])

    @cached_property
    def depends_on_prior(self) -> bool:
        return self.term is not None and asks_for("prior", self.term)

    def from_log_ratios(
        self, log_ratio: Array, share: float = 0.5, prior: float = 0.5, weights: Array | None = None
    ) -> float:
        """Its value, from log(p / q) at rows drawn from `share` p + (1 - `share`) q."""
        terms = self.pooled_terms(log_ratio, share, prior)
        return self.from_mean(float(np.average(terms, weights=weights)))

    def from_mean(self, mean: float) -> float:
        """Its value, from the mean of `pooled_terms`. The ends of an interval map the same way."""
        return float(mean if self.link is None else self.link(mean))

    def pooled_terms(self, log_ratio: Array, share: float = 0.5, prior: float = 0.5) -> Array:
        """The term at each row of `from_log_ratios`, for working out a standard error."""
        if self.term is None:
            raise NotApplicable(f"{self.name} is not a function of the density ratio")
        # Each density relative to the pooled one.
        log_p = -np.logaddexp(math.log(share), math.log1p(-share) - log_ratio)
        log_q = -np.logaddexp(math.log(share) + log_ratio, math.log1p(-share))
        extra = {"prior": prior} if self.depends_on_prior else {}
        return np.asarray(self.term(log_p, log_q, **extra))

    def between_gaussians(
        self, p: tuple[Array, Array], q: tuple[Array, Array], prior: float = 0.5
    ) -> float:
        """Its value for two Gaussians, each given by its mean and covariance."""
        if self.gaussian is None:
            raise NotApplicable(f"{self.name} has no formula for Gaussians")
        extra = {"prior": prior} if asks_for("prior", self.gaussian) else {}
        return float(self.gaussian(*p, *q, **extra))

    def for_unit_shift(self, shift: float, columns: int = 1) -> float:
        """Its value for two standard Gaussians whose means are `shift` apart."""
        if self.gaussian is not None or self.term is None:
            identity = np.eye(columns)
            return self.between_gaussians(
                (0 * identity[0], identity), (shift * identity[0], identity)
            )
        x = np.linspace(-_GRID_REACH - shift / 2, _GRID_REACH + shift / 2, _GRID_POINTS)
        pooled = np.exp(-((x - shift / 2) ** 2) / 2) + np.exp(-((x + shift / 2) ** 2) / 2)
        return self.from_log_ratios(shift * x, weights=pooled)


class _Family(Protocol):
    @property
    def build(self) -> Callable[[str], object]: ...


class Measures(Mapping[str, Measure]):
    """The registered measures by name. A look-up also finds those that a family builds."""

    def __init__(self) -> None:
        self.listed: dict[str, Measure] = {}
        self.families: dict[str, _Family] = {}

    def __getitem__(self, name: str) -> Measure:
        if name in self.listed:
            return self.listed[name]
        for family in self.families.values():
            if isinstance(built := family.build(name), Measure):
                return built
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.listed)

    def __len__(self) -> int:
        return len(self.listed)
