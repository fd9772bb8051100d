"""Notice a difference that every model missed.

If the fitted chances were right, a row's residual would say nothing about its neighbours'. Where
they agree, the mean of their product estimates the squared error of the chances, without any model
and rather too low.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench.contracts import Array, Indices
from divbench_builtin.divergences.auto.views import Views

_MOST_ROWS = 2000
_FEWEST_ROWS = 60
_NEIGHBOURS = 3
_MOST_LEVELS = 8  # of each category


@dataclass(frozen=True)
class Agreement:
    """The mean product of neighbours' residuals, and its standard error if the fit is right."""

    mean: float = 0.0
    standard_error: float = 1.0

    @property
    def z(self) -> float:
        return self.mean / self.standard_error

    @classmethod
    def of(cls, views: Views, residuals: Array, units: Indices) -> Agreement:
        """The rows must be in a random order. Those of one unit are never neighbours."""
        n = min(len(views), _MOST_ROWS)
        if n < _FEWEST_ROWS:
            return cls()
        x, residuals, units = _positions(views.take(np.arange(n))), residuals[:n], units[:n]
        # Rounded, so that equal distances tie. The first of them is as good as random.
        x = np.rint(x * 32).astype(np.float32)
        nearness = x @ x.T
        nearness -= np.einsum("ij,ij->i", x, x) / 2
        rows, pairs = np.arange(n), []
        nearness[(rows, rows) if len(np.unique(units)) == n else units[:, None] == units] = -np.inf
        for _ in range(_NEIGHBOURS):
            nearest = nearness.argmax(axis=1)
            nearness[rows, nearest] = -np.inf
            pairs.append(np.minimum(rows, nearest) * n + np.maximum(rows, nearest))
        one, other = np.divmod(np.unique(pairs), n)
        products = residuals[one] * residuals[other]
        return cls(float(products.mean()), math.sqrt(products @ products + 1e-3) / len(products))


def _positions(views: Views) -> Array:
    """Normal scores, and a 0/1 column for each common level. The commonest levels come first."""
    unsized = np.setdiff1d(np.flatnonzero(views.is_category), views.coordinates.numbers)
    levels = views.values[:, unsized, None] == np.arange(_MOST_LEVELS)
    return np.hstack([views["normal"], levels.reshape(len(views), -1)])
