"""Fixed nonlinear features of a table, for linear models and for score tests."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from divbench._support.arrays import Array
from divbench.learn.scores import standardised

_CENTRES, _BUMP_WIDTH = np.linspace(-2.8, 2.8, 9).tolist(), 0.8
_TYLER_STEPS = 6
_LEAST_VARIANCE = 1e-13


def cosines(scores: Array, count: int) -> Array:
    """Of the ranks of each column of normal scores: so many, uncorrelated and of variance 1."""
    angles = (np.pi * ndtr(scores)).astype(np.float32)
    return np.hstack([2**0.5 * np.cos(k * angles) for k in range(1, count + 1)], dtype=float)


def bumps(scores: Array) -> Array:
    """Of each column of normal scores: bells side by side, which add up to any smooth curve."""
    single = scores.astype(np.float32)
    return np.hstack(
        [np.exp(-np.minimum(((single - c) / _BUMP_WIDTH) ** 2, 20)) for c in _CENTRES], dtype=float
    )


def waves(columns: Array, count: int, rng: np.random.Generator) -> Array:
    """Random Fourier features (Rahimi and Recht 2007), of long and of short wavelengths."""
    rates = rng.normal(size=(columns.shape[1], count)) * np.geomspace(0.5, 3, count)
    angles = columns @ rates / np.sqrt(max(columns.shape[1], 1)) + rng.uniform(0, 2 * np.pi, count)
    return np.asarray(np.cos(angles.astype(np.float32)), np.float64)


def squared_radii(centred: Array) -> Array:
    """Mahalanobis distances under Tyler's (1987) scatter, as multiples of their median."""
    radii = np.sum(centred**2, axis=1)
    for _ in range(_TYLER_STEPS if centred.shape[1] > 1 else 0):
        weighted = centred / np.sqrt(radii + np.median(radii) / 10 + 1e-300)[:, None]
        radii = np.sum((centred @ whitening(weighted)) ** 2, axis=1)
    return np.asarray(radii / (np.median(radii) or 1))


def whitening(rows: Array, least: float = _LEAST_VARIANCE) -> Array:
    """The map to uncorrelated columns of mean square 1, less those under `least` of the largest."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    kept = variances > least * variances.max(initial=0)
    return np.asarray(axes[:, kept] / np.sqrt(variances[kept]))


def leading_components(columns: Array, most: int) -> Array:
    """Standardised columns as they are or, if they are more than `most`, their principal ones."""
    if columns.shape[1] <= most:
        return columns
    return standardised(
        columns @ np.linalg.eigh(columns.T @ columns).eigenvectors[:, : -most - 1 : -1]
    )
