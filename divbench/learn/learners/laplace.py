"""Ridge regression with Laplace's kernel on every row, under a metric that it learns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, lapack

from divbench._support.arrays import Array
from divbench.kernels import Floats, decay, weighted_products
from divbench.learn.learners.kernels import covariance_of, gradients_of, metric_of, padded_rows
from divbench.learn.solvers import cholesky
from divbench.learn.targets import Target

_MOST_ROWS, _ROWS_IN_CACHE, _ROWS_FOR_A_METRIC = 2500, 128, 250
_RIDGES = (0.5, 0.5, 0.05)  # of each pass, and large enough for single precision
_NEAREST = 2e-3  # what rounding may leave of a row's distance from itself
_INDICATOR_SLOPE = 6.0  # makes fitted indicators about as large as log likelihoods
_LEAST_VARIANCE, _JITTER = 1e-6, 1e-3
_LEAST_WEIGHT = 1e-12  # a lighter row's ridge could overflow
# Conjugate gradients beat a factorisation from so many rows, for one class against another.
_FEWEST_ROWS_TO_ITERATE, _MOST_STEPS, _TOLERANCE = 600, 100, 0.01


@dataclass(frozen=True)
class LaplaceRidge:
    """Fitted to the classes' residuals, with a variant for each pass."""

    passes: list[tuple[Array, Array, Floats]]  # the stretch, the centres and their loadings
    rows: Array  # that it was fitted to, kept so that a call on them is recognised
    fitted: Array  # at those that are centres, where the solution gives them at no cost

    @classmethod
    def fit(cls, rows: Array, target: Target) -> LaplaceRidge:
        x, target = rows[:_MOST_ROWS], target.take(np.arange(len(rows))[:_MOST_ROWS])
        residuals = (target.derivatives(target.zeros())[0].T / target.weights).T.astype(np.float32)
        metric, covariance, passes, fitted = np.eye(x.shape[1]), covariance_of(x), [], []
        weights = np.maximum(target.weights, _LEAST_WEIGHT)
        gram = np.empty((len(x), len(x)), np.float32)  # of which only the upper half is used
        for ridge in _RIDGES:
            stretch = metric / np.sqrt(2 * np.sum(covariance @ metric * metric) + _LEAST_VARIANCE)
            at, ridges = x @ stretch, (ridge / weights).astype(np.float32)
            for first, kernel in _kernels(at, at, upper=True):
                gram[first : first + len(kernel), first:] = kernel
            loadings = solved(gram, ridges, residuals)
            passes.append((stretch, at, loadings))
            fitted.append(residuals - (ridges * loadings.T).T)
            if len(passes) < len(_RIDGES):
                metric = metric_of(_gradients(at, loadings), stretch)
        return cls(passes, rows, np.array(fitted))

    def __call__(self, x: Array) -> Array:
        known = self.fitted if x is self.rows else self.fitted[:, :0]
        rest, found = x[known.shape[1] :], []
        for (stretch, at, loadings), own in zip(self.passes, known, strict=True):
            found.append(
                np.concatenate([own, *(e @ loadings for _, e in _kernels(rest @ stretch, at))])
            )
        return _INDICATOR_SLOPE * np.array(found, np.float64)


def _kernels(x: Array, centres: Array, upper: bool = False) -> Iterator[tuple[int, Floats]]:
    """For a few rows at a time, after the first one's place; if `upper`, from the diagonal on."""
    left, right = padded_rows(x, centres)
    right = np.ascontiguousarray(2 * right.T)
    for first in range(0, len(x), _ROWS_IN_CACHE):
        kernel = left[first : first + _ROWS_IN_CACHE] @ right[:, first * upper :]
        decay(kernel.ravel(), True)
        yield first, kernel


def _gradients(at: Array, loadings: Floats) -> Array:
    """Of each class's score, at the first of the centres."""
    left, right = padded_rows(some := at[:_ROWS_FOR_A_METRIC], at)
    distances = np.sqrt(np.abs(2 * left @ right.T))
    # The kernel has a cusp at its centre, which adds no slope.
    distances[distances <= _NEAREST] = np.inf
    slopes = np.exp(-distances) / distances
    return np.vstack([gradients_of(slopes, e, at, some) for e in loadings.reshape(len(at), -1).T])


def solved(gram: Floats, ridges: Floats, residuals: Floats) -> Floats:
    """The loadings, given the upper half of a kernel matrix, and its first rows whole.

    Those rows precondition the conjugate gradients (Gardner and others 2018), which then leave 1%
    of the residuals after about ten steps. The matrix is overwritten.
    """
    np.fill_diagonal(gram, 1)
    if residuals.ndim > 1 or len(gram) < _FEWEST_ROWS_TO_ITERATE:
        np.fill_diagonal(gram, 1 + ridges)
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factor, residuals, check_finite=False))
    root = cholesky(gram[:_ROWS_IN_CACHE, :_ROWS_IN_CACHE], _JITTER)
    low_rank = lapack.dtrtri(root, lower=1)[0].astype(np.float32) @ gram[:_ROWS_IN_CACHE]
    rest = 1 + ridges - np.einsum("ij,ij->j", low_rank, low_rank)
    inner = cholesky(weighted_products(low_rank, 1 / rest, low_rank), 1.0)

    loadings, direction = np.zeros((2, len(gram)), np.float32)
    left, before, least = residuals.copy(), np.inf, _TOLERANCE**2 * (residuals @ residuals)
    for _ in range(_MOST_STEPS):
        if not left @ left > least:
            break
        along = lapack.dpotrs(inner, low_rank @ (left / rest), lower=1)[0].astype(np.float32)
        guess = (left - along @ low_rank) / rest
        direction = guess + (size := left @ guess) / before * direction
        change = blas.ssymv(1, gram.T, direction, lower=1) + ridges * direction
        step, before = size / (direction @ change), size
        loadings += step * direction
        left -= step * change
    return np.asarray(loadings)
