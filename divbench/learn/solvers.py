"""Newton's method: for a generalised linear model, and for the weights of a stack."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import nnls

from divbench._support.arrays import Array, Indices
from divbench.learn.targets import Target

INTERCEPT_VARIANCE = 100.0
VARIANCE_RANGE = (1e-7, 1e3)
_MOST_STEPS, _MOST_HALVINGS = 25, 12
_LEAST_WEIGHT = 1e-12  # smaller ones would be slow to multiply
_ROUNDING_ERROR = 2e-5
_STACK_RIDGE, _STACK_TOLERANCE = 3.0, 1e-3


@dataclass(frozen=True)
class Posterior:
    """A normal approximation to the coefficients' posterior, and Laplace's `log_evidence`."""

    coefficients: Array
    variances: Array
    covariance: Array
    log_evidence: float = 0.0


def inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of a positive definite matrix."""
    root, failed = lapack.dpotrf(matrix, lower=1)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    half, _ = lapack.dtrtri(root, lower=1)
    return half.T @ half, 2 * float(np.log(root.diagonal()).sum())


def weighted_gram(single: NDArray[np.float32], weights: Array) -> Array:
    """In single precision, which is ample for a Hessian: it sets a step's size, not its goal."""
    rooted = single * np.sqrt(weights + _LEAST_WEIGHT, dtype=np.float32)
    gram = (rooted @ rooted.T).astype(np.float64)
    gram.flat[:: len(gram) + 1] *= 1 + _ROUNDING_ERROR
    return gram


def combined(weights: Array, outputs: Array) -> Array:
    """The weighted sum along the first axis."""
    return np.asarray(weights @ outputs if outputs.ndim == 2 else np.tensordot(weights, outputs, 1))


def _backtracked(
    loss: Callable[[Array], float], precision: Array, old: Array, new: Array, old_loss: float
) -> tuple[Array, float]:
    """The step from `old` to `new`, halved until it lowers the penalised loss; and its own loss."""
    before = old_loss + old**2 @ precision / 2
    for _ in range(_MOST_HALVINGS):
        if (new_loss := loss(new)) + new**2 @ precision / 2 <= before:
            return new, new_loss
        new = (old + new) / 2
    return old, old_loss


def fit_linear(
    design: Array, target: Target, start: Posterior, groups: Indices, steps: int, rest: Array
) -> Posterior:
    """Newton steps, each with MacKay's (1992) update of each group's prior variance.

    `design` has a row for each coefficient, and the score is `coefficients @ design + rest`.
    Group 0 is the intercept's, and keeps its variance.
    """

    def loss(coefficients: Array) -> float:
        return target.loss(coefficients @ design + rest)

    coefficients, variances, single = start.coefficients, start.variances, design.astype(np.float32)
    reached = loss(coefficients)
    for _ in range(steps):
        gradient, by_row = target.derivatives(coefficients @ design + rest)
        hessian = weighted_gram(single, by_row)
        pull = design @ gradient + hessian @ coefficients

        precision = 1 / variances[groups]
        covariance = inverse(hessian + np.diag(precision))[0]
        determined = np.bincount(groups, 1 - precision * covariance.diagonal(), len(variances))
        squares = np.bincount(groups, (covariance @ pull) ** 2, len(variances))
        variances = np.clip(squares / np.maximum(determined, 1e-9), *VARIANCE_RANGE)
        variances[0] = INTERCEPT_VARIANCE

        precision = 1 / variances[groups]
        covariance, log_determinant = inverse(hessian + np.diag(precision))
        proposal = covariance @ pull
        coefficients, reached = _backtracked(loss, precision, coefficients, proposal, reached)
    penalty = coefficients**2 @ precision + log_determinant - np.log(precision).sum()
    return Posterior(coefficients, variances, covariance, float(-reached - penalty / 2))


def fit_ridge(
    design: Array, target: Target, steps: int, start: Array | None = None, variance: float = 1.0
) -> Posterior:
    """`fit_linear` with the constant as its first row, and one prior variance for the others."""
    groups = np.minimum(np.arange(len(design)), 1)
    coefficients = np.zeros(len(design)) if start is None else start
    first = Posterior(coefficients, np.array([INTERCEPT_VARIANCE, variance]), np.empty(0))
    return fit_linear(design, target, first, groups, steps, target.zeros())


def stack_weights(
    outputs: Array, target: Target, start: Array | None = None
) -> tuple[Array, float]:
    """The non-negative multiples of `outputs` with the least penalised loss, and that loss.

    `outputs` has the shape (variants, rows), or (variants, rows, classes) for over two classes.
    """

    def loss(weights: Array) -> float:
        return target.loss(combined(weights, outputs))

    weights = np.zeros(len(outputs)) if start is None else start
    precision, reached = np.full(len(weights), _STACK_RIDGE), loss(weights)
    cost = reached + weights**2 @ precision / 2
    for _ in range(_MOST_STEPS if len(weights) else 0):
        gradient, hessian = target.newton_system(outputs, combined(weights, outputs))
        root = np.linalg.cholesky(hessian + np.diag(precision + 1e-12 * hessian.diagonal()))
        pull = np.linalg.solve(root, gradient + hessian @ weights)
        proposal = nnls(root.T, pull, maxiter=100 * len(weights))[0]
        weights, reached = _backtracked(loss, precision, weights, proposal, reached)
        before, cost = cost, reached + weights**2 @ precision / 2
        if before - cost < _STACK_TOLERANCE:
            break
    return weights, float(cost)
