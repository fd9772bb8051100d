"""Newton's method: for a generalised linear model, and for the weights of a stack."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from divbench._support.arrays import Array, Indices
from divbench.learn.targets import Target

Floats = NDArray[Any]  # of either precision

INTERCEPT_VARIANCE = 100.0
VARIANCE_RANGE = (1e-7, 1e3)
_MOST_STEPS, _MOST_HALVINGS = 25, 12
_LEAST_WEIGHT = 1e-12  # smaller ones would be slow to multiply
_ROUNDING_ERROR = 2e-5
_STACK_RIDGE, _STACK_TOLERANCE, _LEAST_SLOPE = 3.0, 1e-3, 1e-6


@dataclass(frozen=True)
class Posterior:
    """A normal approximation to the coefficients' posterior, and Laplace's `log_evidence`.

    `row_weights` are those of the Hessian behind the `covariance`.
    """

    coefficients: Array
    variances: Array
    covariance: Array
    log_evidence: float = 0.0
    row_weights: Array = field(default_factory=lambda: np.empty(0))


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


def times(vector: Array, matrix: Floats) -> Array:
    """Computed in the matrix's precision."""
    return np.asarray(vector.astype(matrix.dtype) @ matrix, np.float64)


def fit_linear(
    design: Floats,
    target: Target,
    start: Posterior,
    groups: Indices,
    steps: int,
    rest: Array,
    near: Array | None = None,
) -> Posterior:
    """Newton steps, each with MacKay's (1992) update of each group's prior variance.

    `design` has a row for each coefficient, and the score is `coefficients @ design + rest`.
    Group 0 is the intercept's, and keeps its variance. The first step expands the likelihood about
    the scores `near`, if another model has found some.
    """

    def loss(coefficients: Array) -> float:
        return target.loss(times(coefficients, design) + rest)

    coefficients, variances = start.coefficients, start.variances
    single = design.astype(np.float32, copy=False)
    for step in range(steps):
        scores = times(coefficients, design) + rest
        about = scores if step or near is None else near
        gradient, by_row = target.derivatives(about)
        hessian = weighted_gram(single, by_row)
        pull = times(gradient + by_row * (about - scores), design.T) + hessian @ coefficients

        precision = 1 / variances[groups]
        covariance = inverse(hessian + np.diag(precision))[0]
        determined = np.bincount(groups, 1 - precision * covariance.diagonal(), len(variances))
        squares = np.bincount(groups, (covariance @ pull) ** 2, len(variances))
        variances = (squares / np.maximum(determined, 1e-9)).clip(*VARIANCE_RANGE)
        variances[0] = INTERCEPT_VARIANCE

        precision = 1 / variances[groups]
        covariance, log_determinant = inverse(hessian + np.diag(precision))
        coefficients, reached = _backtracked(
            loss, precision, coefficients, covariance @ pull, target.loss(scores)
        )
    penalty = coefficients**2 @ precision + log_determinant - np.log(precision).sum()
    return Posterior(coefficients, variances, covariance, float(-reached - penalty / 2), by_row)


def fit_ridge(
    design: Floats, target: Target, steps: int, near: Array | None = None, variance: float = 1.0
) -> Posterior:
    """`fit_linear` with the constant as its first row, and one prior variance for the others."""
    groups = np.minimum(np.arange(len(design)), 1)
    first = Posterior(np.zeros(len(design)), np.array([INTERCEPT_VARIANCE, variance]), np.empty(0))
    return fit_linear(design, target, first, groups, steps, target.zeros(), near)


def _non_negative_solution(matrix: Array, pull: Array, start: Array) -> Array:
    """Minimise x' matrix x / 2 - pull' x, by Lawson and Hanson's (1974) active sets.

    SciPy's `nnls` cannot begin at `start`, from which a step or two are enough.
    """
    x, is_free = start, start > 0
    for _ in range(_MOST_STEPS * len(x)):
        free, goal = np.flatnonzero(is_free), np.zeros(len(x))
        if len(free):
            goal[free] = lapack.dposv(matrix[free[:, None], free], pull[free])[1]
        if len(blocked := np.flatnonzero(goal < 0)):
            reach = x[blocked] / (x[blocked] - goal[blocked])
            x = np.maximum(x + reach.min() * (goal - x), 0)
            is_free[blocked[reach.argmin()]] = False
            continue
        x, slopes = goal, (pull - matrix @ goal) / np.sqrt(matrix.diagonal()) * ~is_free
        if slopes.max() < _LEAST_SLOPE:
            break
        is_free[slopes.argmax()] = True
    return x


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
        pull = gradient + hessian @ weights
        hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * (1 + 1e-12) + _STACK_RIDGE
        proposal = _non_negative_solution(hessian, pull, weights)
        weights, reached = _backtracked(loss, precision, weights, proposal, reached)
        before, cost = cost, reached + weights**2 @ precision / 2
        if before - cost < _STACK_TOLERANCE:
            break
    return weights, float(cost)
