"""Take the bends out of curved data, so that Gaussians fit it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array

_ROWS_TO_FIT_ON = 4000
_MOST_COLUMNS = 120
_BUMP_CENTRES = np.linspace(-2, 2, 7)[:, None]
_PARABOLA_TERMS = 3
_PRICE_OF_A_TERM = 6  # in deviance
_RIDGE = 1e-3
# A bend must explain this share of a column's variance, and this many rows' worth of it.
_LEAST_SHARE, _LEAST_ROWS = 0.08, 40


@dataclass(frozen=True)
class _Step:
    source: int
    target: int
    weights: Array
    deviation: float

    def apply(self, x: Array) -> None:
        curve = self.weights @ _basis(x[:, self.source])[: len(self.weights)]
        x[:, self.target] = (x[:, self.target] - curve) / self.deviation


@dataclass(frozen=True)
class Straightening:
    """Steps that each subtract from one column a curve of another.

    Every step can be undone, so no divergence changes.
    """

    means: Array
    deviations: Array
    steps: tuple[_Step, ...]

    @classmethod
    def of(cls, pooled: Array) -> Straightening:
        """A step is taken while a curve explains clearly more than a line does."""
        x = pooled[:_ROWS_TO_FIT_ON]
        (rows, d), means, deviations = x.shape, x.mean(axis=0), x.std(axis=0) + 1e-12
        x = (x - means) / deviations
        steps: list[_Step] = []
        if not 1 < d <= _MOST_COLUMNS:
            return cls(means, deviations, ())
        bends = np.array([_bends(column) for column in x.T])
        shares = np.sum((bends @ x) ** 2, axis=1) / rows
        for _ in range(2 * d):
            np.fill_diagonal(shares, 0)
            source, target = divmod(int(np.argmax(shares)), d)
            if shares[source, target] < max(_LEAST_SHARE, _LEAST_ROWS / rows):
                break
            steps.append(_Step(source, target, *_curve(x[:, source], x[:, target])))
            steps[-1].apply(x)
            bends[target] = _bends(x[:, target])
            shares[target] = np.sum((bends[target] @ x) ** 2, axis=0) / rows
            shares[:, target] = np.sum((bends @ x[:, target]) ** 2, axis=1) / rows
        return cls(means, deviations, tuple(steps))

    def __call__(self, rows: Array) -> Array:
        x = (rows - self.means) / self.deviations
        for step in self.steps:
            step.apply(x)
        return x


def _basis(column: Array) -> Array:
    """A constant, a line, a parabola and some bumps, one a row."""
    bumps = np.exp(-np.minimum((column - _BUMP_CENTRES) ** 2, 100))
    return np.vstack([np.ones_like(column), column, column**2, bumps])


def _bends(column: Array) -> Array:
    """Nearly orthonormal rows that span what the basis adds to a line."""
    basis = _basis(column)
    gram = basis @ basis.T
    root = np.linalg.cholesky(gram + np.diag(_RIDGE + 1e-9 * np.diag(gram)))
    return np.asarray(np.linalg.inv(root)[2:] @ basis)


def _curve(source: Array, target: Array) -> tuple[Array, float]:
    """The weights of a parabola, with the bumps if they earn their place, and what is left."""
    basis, fits = _basis(source), []
    for size in (_PARABOLA_TERMS, len(basis)):
        part = basis[:size]
        weights = np.linalg.solve(part @ part.T + _RIDGE * np.eye(size), part @ target)
        variance = float(np.mean((target - weights @ part) ** 2)) + 1e-12
        fits.append((len(target) * np.log(variance) + _PRICE_OF_A_TERM * size, weights, variance))
    _, weights, variance = min(fits, key=lambda fit: fit[0])
    return np.asarray(weights, np.float64), float(np.sqrt(variance))
