"""Newton's method: for a generalised linear model, and for the weights of a stack."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from divbench._support.arrays import Array, Indices
from divbench.kernels import Floats, weighted_products
from divbench.learn.targets import Target

INTERCEPT_VARIANCE = 100.0
VARIANCE_RANGE = (1e-7, 1e3)
_MOST_STEPS, _MOST_HALVINGS = 25, 12
_LEAST_WEIGHT = 1e-12  # smaller ones would be slow to multiply
_ROUNDING_ERROR = 2e-5
_STACK_RIDGE, _STACK_TOLERANCE, _LEAST_SLOPE = 3.0, 1e-3, 1e-6


@dataclass(frozen=True)
class Posterior:
    """A normal approximation to the coefficients' posterior, and Laplace's `log_evidence`.

    `root` is the Cholesky factor of its precision, and `row_weights` are those of the Hessian in
    that. `scores` are the linear part's, at each row.
    """

    coefficients: Array
    variances: Array
    root: Array = field(default_factory=lambda: np.empty(0))
    log_evidence: float = 0.0
    row_weights: Array = field(default_factory=lambda: np.empty(0))
    scores: Array = field(default_factory=lambda: np.empty(0))

    @cached_property
    def covariance(self) -> Array:
        return inverse_from(self.root)


class _Point(NamedTuple):
    at: Array
    scores: Array
    loss: float


def cholesky(matrix: Array, ridges: Array | float = 0.0) -> Array:
    """The lower factor of a symmetric matrix, with `ridges` added to its diagonal."""
    ridged = matrix.copy()
    ridged.flat[:: len(matrix) + 1] = matrix.diagonal() + ridges
    root, failed = lapack.dpotrf(ridged.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(root)


def inverse_from(root: Array) -> Array:
    """Of the matrix with this `cholesky` factor."""
    half = lapack.dtrtri(root, lower=1)[0]
    return np.asarray(half.T @ half)


def combined(weights: Array, outputs: Array) -> Array:
    """The weighted sum along the first axis."""
    return np.asarray(weights @ outputs if outputs.ndim == 2 else np.tensordot(weights, outputs, 1))


def _backtracked(
    target: Target, precision: Array, old: _Point, new: Array, scores: Array
) -> _Point:
    """The step to `new`, which has these `scores`, halved until it lowers the penalised loss."""
    before = old.loss + old.at**2 @ precision / 2
    for _ in range(_MOST_HALVINGS):
        if (loss := target.loss(scores)) + new**2 @ precision / 2 <= before:
            return _Point(new, scores, loss)
        new, scores = (old.at + new) / 2, (old.scores + scores) / 2
    return old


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
    scores = times(start.coefficients, design) + rest
    point, variances = _Point(start.coefficients, scores, target.loss(scores)), start.variances
    single = design.astype(np.float32, copy=False)
    for step in range(steps):
        about = point.scores if step or near is None else near
        gradient, by_row = target.derivatives(about)
        # Single precision is ample for a Hessian, which sets a step's size and not its goal.
        hessian = weighted_products(single, by_row + _LEAST_WEIGHT, single)
        hessian.flat[:: len(hessian) + 1] *= 1 + _ROUNDING_ERROR
        if about is near:
            gradient += by_row * (near - point.scores)
        pull = times(gradient, design.T) + hessian @ point.at

        precision = 1 / variances[groups]
        half = lapack.dtrtri(cholesky(hessian, precision), lower=1, overwrite_c=1)[0]
        spreads = np.einsum("ij,ij->j", half, half)
        determined = np.bincount(groups, 1 - precision * spreads, len(variances))
        squares = np.bincount(groups, (half @ pull @ half) ** 2, len(variances))
        variances = (squares / np.maximum(determined, 1e-9)).clip(*VARIANCE_RANGE)
        variances[0] = INTERCEPT_VARIANCE

        root = cholesky(hessian, precision := 1 / variances[groups])
        goal = lapack.dpotrs(root, pull, lower=1)[0]
        point = _backtracked(target, precision, point, goal, times(goal, design) + rest)
    penalty = point.at**2 @ precision + np.log(root.diagonal() ** 2 / precision).sum()
    evidence = float(-point.loss - penalty / 2)
    return Posterior(point.at, variances, root, evidence, by_row, point.scores - rest)


def fit_ridge(
    design: Floats, target: Target, steps: int, near: Array | None = None, variance: float = 1.0
) -> Posterior:
    """`fit_linear` with the constant as its first row, and one prior variance for the others."""
    groups = np.minimum(np.arange(len(design)), 1)
    first = Posterior(np.zeros(len(design)), np.array([INTERCEPT_VARIANCE, variance]))
    return fit_linear(
        np.ascontiguousarray(design), target, first, groups, steps, target.zeros(), near
    )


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
    weights = np.zeros(len(outputs)) if start is None else start
    precision, scores = np.full(len(weights), _STACK_RIDGE), combined(weights, outputs)
    point = _Point(weights, scores, target.loss(scores))
    cost = point.loss + weights**2 @ precision / 2
    for _ in range(_MOST_STEPS if len(weights) else 0):
        gradient, hessian = target.newton_system(outputs, point.scores)
        pull = gradient + hessian @ point.at
        hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * (1 + 1e-12) + _STACK_RIDGE
        goal = _non_negative_solution(hessian, pull, point.at)
        point = _backtracked(target, precision, point, goal, combined(goal, outputs))
        before, cost = cost, point.loss + point.at**2 @ precision / 2
        if before - cost < _STACK_TOLERANCE:
            break
    return point.at, float(cost)
