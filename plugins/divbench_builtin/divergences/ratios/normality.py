"""KL in closed form, for samples that show no sign of being anything but Gaussian.

KL leans on the tails, where a classifier has few rows to learn from and a density model has all.
"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc, digamma

from divbench.contracts import Array

_LEVEL = 0.003
_MOST_COLUMNS = 120
_FEWEST_ROWS = 30
_MOST_WORK = 4e9


def trusted_kl(p: Array, q: Array) -> tuple[float, float] | None:
    """KL(p, q) and KL(q, p), if both samples look Gaussian and the noise does not drown them."""
    d, fewest = p.shape[1], min(len(p), len(q))
    if d > _MOST_COLUMNS or fewest < max(2 * d + 10, _FEWEST_ROWS):
        return None
    try:
        both_ways = unbiased_kl(p, q), unbiased_kl(q, p)
    except np.linalg.LinAlgError:
        return None
    # The closed form has d^2 parameters.
    if not min(both_ways) > (3 * d**2 + 20) / fewest:
        return None
    return both_ways if looks_gaussian(p) and looks_gaussian(q) else None


def looks_gaussian(x: Array) -> bool:
    """Mardia's (1970) skewness and kurtosis, and the kurtosis of each column."""
    d = x.shape[1]
    x = x[: int(_MOST_WORK / d**3)]
    n, centred = len(x), x - x.mean(axis=0)
    values, axes = np.linalg.eigh(centred.T @ centred / n)
    if values[0] <= 1e-10 * values[-1]:
        return False
    white = centred @ (axes / np.sqrt(values))
    skewness = sum(np.sum(((white.T * column) @ white) ** 2) for column in white.T) / n**2
    skewness *= (d + 1) * (n + 1) * (n + 3) / ((n + 1) * (d + 1) - 6) / 6
    kurtosis = np.mean(np.sum(white**2, axis=1) ** 2) - d * (d + 2) * (n - 1) / (n + 1)
    own = np.mean(centred**4, axis=0) / np.mean(centred**2, axis=0) ** 2 - 3
    p_values = (
        chdtrc(d * (d + 1) * (d + 2) / 6, skewness),
        chdtrc(1, kurtosis**2 * n / (8 * d * (d + 2))),
        chdtrc(d, own @ own * n / 24),
    )
    return bool(min(p_values) > _LEVEL)


def unbiased_kl(p: Array, q: Array) -> float:
    """KL(p, q) for Gaussians, with the Wishart bias of every term taken out."""
    (n, d), m = p.shape, len(q)
    own, other = (np.atleast_2d(np.cov(x.T)) for x in (p, q))
    precision = np.linalg.inv(other) * (m - d - 2) / (m - 1)
    shift = p.mean(axis=0) - q.mean(axis=0)
    quadratic = np.sum(precision * own) * (1 - 1 / n) + shift @ precision @ shift - d / m
    return float(quadratic - d + _log_determinant(other, m) - _log_determinant(own, n)) / 2


def _log_determinant(covariance: Array, rows: int) -> float:
    halves = (rows - 1 - np.arange(len(covariance))) / 2
    bias = np.sum(digamma(halves) - np.log((rows - 1) / 2))
    return float(np.linalg.slogdet(covariance)[1] - bias)
