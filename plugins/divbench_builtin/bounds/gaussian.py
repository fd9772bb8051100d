"""Bayes-error bounds that need only each class's prior, mean and covariance.

Bhattacharyya's and Chernoff's hold where the classes are Gaussian. Mahalanobis's holds for any.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array, Indices

_NEGLIGIBLE_VARIANCE = 1e-10


class Moments(NamedTuple):
    prior: float
    mean: Array
    covariance: Array


TwoClassBound = Callable[[Moments, Moments], tuple[float, float]]


def bhattacharyya(first: Moments, second: Moments) -> tuple[float, float]:
    upper = float(np.exp(_log_chernoff(first, second)(0.5)))
    return (1 - max(1 - 4 * upper**2, 0) ** 0.5) / 2, upper


def chernoff(first: Moments, second: Moments) -> tuple[float, float]:
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(_log_chernoff(first, second), bounds=(0, 1), method="bounded")
    return 0.0, min(float(np.exp(best.fun)), first.prior, second.prior)


def mahalanobis(first: Moments, second: Moments) -> tuple[float, float]:
    gap = first.mean - second.mean
    within = _invertible(first.prior * first.covariance + second.prior * second.covariance)
    priors = first.prior * second.prior
    return 0.0, float(2 * priors / (1 + priors * gap @ np.linalg.solve(within, gap)))


GAUSSIAN_BOUNDS: dict[str, TwoClassBound] = {
    "bhattacharyya": bhattacharyya,
    "chernoff": chernoff,
    "mahalanobis": mahalanobis,
}


def fitted_bound(bound: TwoClassBound, X: Array, y: Indices) -> tuple[float, float]:
    """(lower, upper) from the moments of a table's classes."""
    X = _whitened(X)
    classes = [X[y == label] for label in np.unique(y)]
    if min(map(len, classes)) < 2:
        raise NotApplicable("a class of one row has no covariance")
    moments = [
        Moments(len(rows) / len(X), rows.mean(axis=0), np.atleast_2d(np.cov(rows.T)))
        for rows in classes
    ]
    return _over_pairs(bound, moments)


def _over_pairs(bound: TwoClassBound, classes: Sequence[Moments]) -> tuple[float, float]:
    """With K classes the error lies between 2 / K and 1 times the pairs' weighted errors."""
    total = np.zeros(2)
    for first, second in combinations(classes, 2):
        weight = first.prior + second.prior
        pair = (each._replace(prior=each.prior / weight) for each in (first, second))
        total += weight * np.array(bound(*pair))
    return float(total[0] * 2 / len(classes)), float(min(total[1], 1 - 1 / len(classes)))


def _log_chernoff(first: Moments, second: Moments) -> Callable[[float], float]:
    """The log of a^s b^(1 - s) times the integral of p^s q^(1 - s), as a function of s."""
    from scipy.linalg import eigh

    # In these axes the first covariance is the identity and the second is diagonal.
    variances, axes = eigh(_invertible(second.covariance), _invertible(first.covariance))
    gap = axes.T @ (first.mean - second.mean)

    def at(s: float) -> float:
        mixed = 1 - s + s * variances
        distance = np.sum(s * (1 - s) * gap**2 / mixed + np.log(mixed) - s * np.log(variances))
        return float(s * np.log(first.prior) + (1 - s) * np.log(second.prior) - distance / 2)

    return at


def _whitened(X: Array) -> Array:
    """The rows on uncorrelated unit axes, without the redundant ones. No bound here changes."""
    X = X[:, np.ptp(X, axis=0) > 0]
    axes, lengths, _ = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0), full_matrices=False)
    kept = lengths**2 > _NEGLIGIBLE_VARIANCE * len(X)
    return np.asarray(axes[:, kept] * np.sqrt(len(X)))


def _invertible(covariance: Array) -> Array:
    if np.linalg.eigvalsh(covariance)[0] < _NEGLIGIBLE_VARIANCE:
        raise NotApplicable(
            "a class's covariance is singular: it has too few rows for the columns,"
            " or a column is constant within it"
        )
    return covariance
