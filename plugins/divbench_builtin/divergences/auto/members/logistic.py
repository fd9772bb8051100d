"""Logistic regression whose groups of weights each learn their own prior variance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from divbench.contracts import Array, Indices, Mask

INTERCEPT_VARIANCE = 100.0
VARIANCE_RANGE = (1e-7, 1e3)
_MOST_HALVINGS = 8
_LEAST_WEIGHT = 1e-12  # smaller ones would be slow to multiply
_ROUNDING_ERROR = 2e-5
_FARTHEST_LOGIT = 60.0


@dataclass(frozen=True)
class Logistic:
    """`covariance` is that of the weights' posterior, and `log_evidence` is Laplace's."""

    weights: Array
    variances: Array
    covariance: Array
    log_evidence: float = 0.0


def log_odds(in_p: Mask) -> float:
    """What a classifier's logit adds to log(p / q)."""
    count = np.count_nonzero(in_p)
    return float(np.log(count / (len(in_p) - count)))


def chances(logit: Array) -> Array:
    """The logistic function. NumPy's exp is vectorised, and SciPy's expit is not."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-logit, _FARTHEST_LOGIT))))


def log_loss(logit: Array, in_p: Mask | Array) -> Array:
    """Each row's, or its mean if `in_p` holds chances."""
    softplus = np.log1p(np.exp(-np.minimum(np.abs(logit), _FARTHEST_LOGIT))) + np.maximum(logit, 0)
    return np.asarray(softplus - in_p * logit)


def inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of a positive definite matrix."""
    root, failed = lapack.dpotrf(matrix, lower=1)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    half, _ = lapack.dtrtri(root, lower=1)
    return half.T @ half, 2 * float(np.log(root.diagonal()).sum())


def weighted_gram(single: NDArray[np.float32], weights: Array) -> Array:
    """In single precision, which is ample for a curvature: it sets a step's size, not its goal."""
    rooted = single * np.sqrt(weights + _LEAST_WEIGHT, dtype=np.float32)
    gram = (rooted @ rooted.T).astype(np.float64)
    gram.flat[:: len(gram) + 1] *= 1 + _ROUNDING_ERROR
    return gram


def fit_logistic(
    features: Array,
    in_p: Mask,
    offset: Array | float,
    groups: Indices,
    variances: Array,
    weights: Array,
    steps: int,
) -> Logistic:
    """Newton steps from `weights`, each with MacKay's (1992) update of the groups' `variances`.

    `features` has a row for each weight, and the logit is `weights @ features + offset`. Group 0
    is the intercept's, and keeps its variance.
    """
    logit, single = weights @ features + offset, features.astype(np.float32)
    loss = float(log_loss(logit, in_p).sum())
    for _ in range(steps):
        chance = chances(logit)
        curvature = weighted_gram(single, chance * (1 - chance))
        target = features @ (in_p - chance) + curvature @ weights

        precision = 1 / variances[groups]
        covariance = inverse(curvature + np.diag(precision))[0]
        determined = np.bincount(groups, 1 - precision * covariance.diagonal(), len(variances))
        squares = np.bincount(groups, (covariance @ target) ** 2, len(variances))
        variances = np.clip(squares / np.maximum(determined, 1e-9), *VARIANCE_RANGE)
        variances[0] = INTERCEPT_VARIANCE

        precision = 1 / variances[groups]
        covariance, log_determinant = inverse(curvature + np.diag(precision))
        proposal, before = covariance @ target, loss + weights**2 @ precision / 2
        for _ in range(_MOST_HALVINGS):
            logit = proposal @ features + offset
            loss = float(log_loss(logit, in_p).sum())
            if (after := loss + proposal**2 @ precision / 2) <= before:
                break
            proposal = (weights + proposal) / 2
        weights = proposal
    log_evidence = -after - (log_determinant - float(np.log(precision).sum())) / 2
    return Logistic(weights, variances, covariance, float(log_evidence))
