"""Notice a pattern that every model missed.

If the fit were right, a row's residual would say nothing about its neighbours'. Where they agree,
the mean of their product estimates the fit's squared error, without any model and rather too low.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.learn.features import Features

_MOST_ROWS, _ROWS_IN_CACHE = 2000, 100
_FEWEST_ROWS = 60
_NEIGHBOURS = 3
_MOST_LEVELS = 8  # of each category


@dataclass(frozen=True)
class Agreement:
    """The log likelihood a row that the fit missed, and its standard error if the fit is right."""

    mean: float = 0.0
    standard_error: float = 1.0

    @property
    def z(self) -> float:
        return self.mean / self.standard_error

    @classmethod
    def of(cls, features: Features, gradient: Array, hessian: Array, units: Indices) -> Agreement:
        """The rows must be in a random order. Those of one unit are never neighbours."""
        if len(units) < _FEWEST_ROWS:
            return cls()
        learnt = features.encoder.learnt
        if "neighbours" not in learnt:
            learnt["neighbours"] = _neighbours(features, units[:_MOST_ROWS])
        one, other = learnt["neighbours"]
        products = (gradient[one] * gradient[other]).reshape(len(one), -1).sum(axis=1)
        scale = 2 * len(products) * float(hessian.sum()) / len(hessian) + 1e-12
        return cls(float(products.sum()) / scale, math.sqrt(products @ products + 1e-3) / scale)


def _neighbours(features: Features, units: Indices) -> tuple[Indices, Indices]:
    """Each pair once, among as many of the first rows as there are `units`."""
    n = len(units)
    # Rounded, so that equal distances tie. The first of them is as good as random.
    x = np.rint(_positions(features.take(np.arange(n))) * 32).astype(np.float32)
    halves, transposed, pairs = np.einsum("ij,ij->i", x, x) / 2, x.T.copy(), []
    are_rows = len(np.unique(units)) == n
    for rows in np.array_split(np.arange(n), 1 + n // _ROWS_IN_CACHE):
        nearness, places = x[rows] @ transposed, np.arange(len(rows))
        nearness -= halves
        nearness[(places, rows) if are_rows else units[rows, None] == units] = -np.inf
        for _ in range(_NEIGHBOURS):
            nearest = nearness.argmax(axis=1)
            nearness[places, nearest] = -np.inf
            pairs.append(np.minimum(rows, nearest) * n + np.maximum(rows, nearest))
    return np.divmod(np.unique(np.concatenate(pairs)), n)


def _positions(features: Features) -> Array:
    """Normal scores, and a 0/1 column for each common level. The commonest levels come first."""
    unsized = np.setdiff1d(np.flatnonzero(features.encoder.is_category), features.encoder.numbers)
    levels = features["values"][:, unsized, None] == np.arange(_MOST_LEVELS)
    return np.hstack([features["normal"], levels.reshape(len(features), -1)])
