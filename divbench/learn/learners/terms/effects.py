"""Random effects: one for each level or exact value of a column, shrunk by a learnt amount."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array
from divbench.kernels import Floats, Pairs, effects_evidence, level_sums
from divbench.learn.learners.terms.factors import Curve, Factors

# The prior variances that are tried.
VARIANCES = np.geomspace(1e-3, 30, 10)


@dataclass(eq=False)
class Effects:
    """A value for each cell of some `groupings`, or with a `slope`, a multiple of that curve."""

    groupings: tuple[int, ...]
    slope: Curve | None
    values: Array

    def __call__(self, factors: Factors) -> Array:
        values = self.values.take(factors.cells(self.groupings))
        return values if self.slope is None else values * factors[self.slope]

    def sums(self, factors: Factors, gradient: Array, hessian: Array) -> Pairs:
        """The log likelihood's derivatives for each cell."""
        slope = factors.ones if self.slope is None else factors[self.slope]
        codes, ends = factors.cells(self.groupings)[:, None], np.array([0, len(self.values)])
        return np.asarray(level_sums(codes, ends, gradient, hessian, slope[None])[0])

    def evidence(self, factors: Factors, gradient: Array, hessian: Array) -> Array:
        """For each of `VARIANCES`, as `effects_evidence` gives it."""
        sums, ends = self.sums(factors, gradient, hessian), np.array([0, len(self.values)])
        return np.asarray(effects_evidence(sums[None], ends, VARIANCES)[0, 0])


class Groupings:
    """Several groupings, to weigh the effects of all at once, as multiples of some `slopes`."""

    def __init__(self, factors: Factors, groupings: list[int], slopes: Floats) -> None:
        self.groupings, self._slopes = groupings, slopes
        self._starts = np.cumsum([0, *factors.sizes(tuple(groupings))])
        self._codes = factors.features["groups"].take(groupings, axis=1)

    def evidence(self, gradient: Array, hessian: Array) -> Array:
        sums = level_sums(self._codes, self._starts, gradient, hessian, self._slopes)
        return effects_evidence(sums, self._starts, VARIANCES)
