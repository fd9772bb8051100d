"""Kernel machines that learn which directions matter.

The metric is refitted to the mean outer product of the fitted score's gradients (Radhakrishnan,
Beaglehole, Pandit and Belkin 2024), so columns that carry nothing stop blurring the distances.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from divbench._support.arrays import Array
from divbench.learn.distances import squared_distances
from divbench.learn.solvers import fit_ridge, weighted_gram
from divbench.learn.targets import Target

_MOST_PASSES, _FEWEST_PASSES = 8, 3
_LEAST_GAIN = 1.5  # in log evidence, for another pass
_LANDMARKS_A_ROOT_ROW = 2.5
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 40, 200
_ROWS_TO_LEARN_A_METRIC_ON = 4000
_NEWTON_STEPS = 2
_LEAST_VARIANCE = 0.01
_JITTER = 1e-6
_LEAST_EXPONENT = -25.0
# The exact machine. Its ridge is large enough for single precision.
_MOST_EXACT_ROWS, _ROWS_FOR_GRADIENTS = 2500, 250
_RIDGES = (0.5, 0.5, 0.05)  # of each pass
_INDICATOR_SLOPE = 6.0  # makes fitted indicators about as large as log likelihoods


def gaussian_kernel(centres: Array, x: Array) -> Array:
    """A row for each centre."""
    exponent = centres @ x.T
    exponent -= np.einsum("ij,ij->i", x, x) / 2
    exponent -= np.einsum("ij,ij->i", centres, centres)[:, None] / 2
    return np.asarray(np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent))


@dataclass(frozen=True)
class KernelMachine:
    stretch: Array
    centres: Array
    loadings: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        return self.loadings @ gaussian_kernel(self.centres, x @ self.stretch) + self.intercept


def fit_kernel(
    x: Array, target: Target, rng: np.random.Generator, reach: float, density: float = 1.0
) -> KernelMachine:
    """`reach` is the rows' total variance in units of the kernel's squared width.

    The kernel is approximated on some of the rows (Nystrom's method), `density` times as many as
    a smooth score needs.
    """
    n, d = x.shape
    count = np.clip(_LANDMARKS_A_ROOT_ROW * np.sqrt(n), _FEWEST_LANDMARKS, _MOST_LANDMARKS)
    order = rng.permutation(n)
    landmarks, some = x[order[: int(density * count)]], order[:_ROWS_TO_LEARN_A_METRIC_ON]
    rows, part = x[some], target.take(some)
    metric, best, fit = np.eye(d), -np.inf, None
    for number in range(1, _MOST_PASSES + 1):
        stretch = metric * np.sqrt(reach / (np.sum((rows @ metric).var(axis=0)) + 1e-12))
        fit = _Pass(rows, part, stretch, landmarks, fit)
        stalled = number >= _FEWEST_PASSES and fit.log_evidence < best + _LEAST_GAIN
        if fit.log_evidence > best:
            best, kept = fit.log_evidence, fit
        if stalled:
            break
        metric = fit.metric()
    if len(some) < n:
        kept.scores = kept.machine(x)
        kept = _Pass(x, target, kept.machine.stretch, landmarks, kept)
    return kept.machine


class _Pass:
    """The fit under one metric, which starts from the `earlier` one's scores."""

    def __init__(
        self, x: Array, target: Target, stretch: Array, landmarks: Array, earlier: _Pass | None
    ) -> None:
        self._at, centres = x @ stretch, landmarks @ stretch
        among = gaussian_kernel(centres, centres) + _JITTER * np.eye(len(centres))
        whitening = lapack.dtrtri(np.linalg.cholesky(among), lower=1)[0]
        self._similarity = gaussian_kernel(centres, self._at)
        design = np.ones((len(centres) + 1, len(x)))
        np.matmul(whitening, self._similarity, out=design[1:])
        start, variance = np.zeros(len(design)), 1.0
        if earlier is not None:
            variance, gram = (
                earlier.variance,
                weighted_gram(design.astype(np.float32), np.ones(len(x))),
            )
            start[:] = np.linalg.solve(
                gram + np.eye(len(design)) / variance, design @ earlier.scores
            )
        fit = fit_ridge(design, target, _NEWTON_STEPS, start, variance)
        intercept, slopes = fit.coefficients[0], fit.coefficients[1:]
        self.scores: Array = fit.coefficients @ design
        self.variance: float = max(fit.variances[1], _LEAST_VARIANCE)
        self.log_evidence = fit.log_evidence
        self.machine = KernelMachine(stretch, centres, slopes @ whitening, intercept)

    def metric(self) -> Array:
        machine = self.machine
        slopes = self._similarity.T * machine.loadings
        return _metric(_gradients(slopes, machine.centres, self._at), machine.stretch)


def _gradients(slopes: Array, centres: Array, at: Array) -> Array:
    """Of a sum of radial functions, whose derivatives over the distance are `slopes`."""
    return np.asarray(slopes @ centres - slopes.sum(axis=1)[:, None] * at)


def _metric(gradients: Array, stretch: Array) -> Array:
    """The root of the mean outer product of the gradients, in the unstretched columns."""
    gradients = gradients @ stretch.T
    values, axes = np.linalg.eigh(gradients.T @ gradients)
    return np.asarray(axes * np.sqrt(np.maximum(values / (values[-1] + 1e-300), 0) + _JITTER))


@dataclass(frozen=True)
class LaplaceRidge:
    """Exact ridge regression on the classes' residuals, with a variant for each pass."""

    passes: list[tuple[Array, Array, Array]]  # the stretch, the centres and their loadings

    @classmethod
    def fit(cls, x: Array, target: Target) -> LaplaceRidge:
        x, target = x[:_MOST_EXACT_ROWS], target.take(np.arange(len(x))[:_MOST_EXACT_ROWS])
        residuals = (target.derivatives(target.zeros())[0].T / target.weights).T
        metric, passes = np.eye(x.shape[1]), []
        for ridge in _RIDGES:
            stretch = metric / np.sqrt(2 * np.sum((x @ metric).var(axis=0)) + _JITTER)
            at = (x @ stretch).astype(np.float32)
            distances = _distances(at, at)
            near, gram = distances[:_ROWS_FOR_GRADIENTS].copy(), _decayed(distances)
            np.fill_diagonal(gram, 1 + ridge / target.weights)
            factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            loadings = cho_solve(factor, residuals.astype(np.float32), check_finite=False)
            passes.append((stretch, at, _INDICATOR_SLOPE * loadings))
            if len(passes) < len(_RIDGES):
                # The kernel has a cusp at its centre, which adds no slope.
                slopes = np.exp(-near) / np.where(near > 1e-5, near, np.inf)
                by_class = loadings.reshape(len(x), -1).T
                gradients = [_gradients(slopes * each, at, at[: len(near)]) for each in by_class]
                metric = _metric(np.vstack(gradients), stretch)
        return cls(passes)

    def __call__(self, x: Array) -> Array:
        return np.array(
            [
                _decayed(_distances((x @ stretch).astype(np.float32), at)) @ each
                for stretch, at, each in self.passes
            ],
            np.float64,
        )


def _distances(rows: Array, centres: Array) -> Array:
    squared = squared_distances(rows, centres)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def _decayed(distances: Array) -> Array:
    """In place."""
    return np.exp(np.negative(distances, out=distances), out=distances)
