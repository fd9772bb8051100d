"""Random effects: one for each level or exact value of a column, shrunk by a learnt amount."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from divbench._support.arrays import Array, Indices
from divbench.kernels import Floats
from divbench.learn.learners.terms.factors import Curve, Factors

# The prior variances that are tried.
VARIANCES = np.geomspace(1e-3, 30, 10)
_LONGEST_STEP = 3.0


@dataclass(eq=False)
class Effects:
    """A value for each cell of some `groupings`, or with a `slope`, a multiple of that curve.

    They are drawn from a normal prior about `mean`.
    """

    groupings: tuple[int, ...]
    slope: Curve | None
    values: Array
    mean: float = 0.0

    def __call__(self, factors: Factors) -> Array:
        values = self.values.take(factors.cells(self.groupings))
        return values if self.slope is None else values * factors[self.slope]

    def sums(self, factors: Factors, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """The log likelihood's gradient and hessian for each code."""
        if self.slope is not None:
            slope = factors[self.slope]
            gradient, hessian = gradient * slope, hessian * slope * slope
        codes, size = factors.cells(self.groupings), len(self.values)
        sums = [np.asarray(np.bincount(codes, each, size), float) for each in (gradient, hessian)]
        return sums[0], sums[1]

    def step(self, gradient: Array, hessian: Array, variance: float) -> tuple[float, float]:
        """A Newton step. Gives the sum of squares about the mean, and its degrees of freedom."""
        target, shrinkage = gradient + hessian * self.values, 1 / (1 + hessian * variance)
        self.mean = float(target @ shrinkage / (hessian @ shrinkage + 1e-9))
        about_mean = variance * shrinkage * (target - hessian * self.mean)
        self.values += np.clip(self.mean + about_mean - self.values, -_LONGEST_STEP, _LONGEST_STEP)
        determined = hessian * variance * shrinkage
        freedom = determined.sum() - determined @ determined / (determined.sum() + 1e-9)
        return float(np.sum((self.values - self.mean) ** 2)), float(freedom)


def evidence(gradient: Floats, hessian: Floats, starts: Indices) -> Array:
    """Twice the log Bayes factor of new effects, with their common mean left free.

    The sums have a row for each code, and each set of effects begins at one of `starts`. The result
    has a row for each set, and a last axis over `VARIANCES`.
    """
    # The codes go last, where NumPy adds fastest, and only singles have a vectorised logarithm.
    gradient, hessian = (np.array(each.T[..., None, :], np.float32) for each in (gradient, hessian))
    variances = VARIANCES.astype(np.float32)[:, None]
    shrinkage = 1 / (1 + hessian * variances)

    def total(values: Floats) -> Array:
        return np.add.reduceat(values, starts, axis=-1).astype(np.float64)

    shrunk = gradient * shrinkage
    within = total(shrunk * gradient * variances + np.log(shrinkage))
    weight, shrunk_weight = total(hessian) + 1e-9, total(hessian * shrinkage) + 1e-9
    by_mean = total(shrunk) ** 2 / shrunk_weight - total(gradient) ** 2 / weight
    return np.moveaxis(within + by_mean + np.log(weight / shrunk_weight), -1, 0)


class Indicators:
    """A sparse matrix with a row for every code of some groupings, to sum by all at once."""

    def __init__(self, factors: Factors, groupings: list[int]) -> None:
        features, self.groupings = factors.features, groupings
        sizes = factors.sizes(tuple(groupings))
        self.starts = np.cumsum([0, *sizes[:-1]])
        codes = features["groups"][:, groupings] + self.starts
        by_row = (np.ones(codes.size), codes.ravel(), np.arange(len(features) + 1) * len(groupings))
        self._matrix = csr_array(by_row, shape=(len(features), sum(sizes))).T

    def evidence(self, gradient: Array, hessian: Array) -> Array:
        return evidence(self._matrix @ gradient, self._matrix @ hessian, self.starts)
