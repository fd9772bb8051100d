"""Kernel machines that learn which directions matter.

The metric is refitted to the mean outer product of the fitted score's gradients (Radhakrishnan,
Beaglehole, Pandit and Belkin 2024), so columns that carry nothing stop blurring the distances.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from divbench._support.arrays import Array
from divbench.kernels import LARGEST_DECAY, Floats, decay
from divbench.learn.solvers import fit_ridge, times
from divbench.learn.targets import Numbers, Target

_MOST_PASSES, _FEWEST_PASSES = 8, 3
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 1.5, 0.01  # in log evidence, for another pass
_LANDMARKS_A_ROOT_ROW = 2.5
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 40, 200
_ROWS_TO_LEARN_A_METRIC_ON = 4000
_FIRST_STEPS = 2  # of Newton's method; each later pass takes one more
_LEAST_VARIANCE = 0.01
_JITTER = 1e-6
# That a landmark must add, in each precision. Single suits log odds, but a number may follow from
# the columns to several digits.
_LEAST_NEW_VARIANCE = {np.float32: 1e-4, np.float64: 1e-8}


def padded_rows(centres: Array, x: Array, precision: type = np.float32) -> tuple[Floats, Floats]:
    """With two more columns, so that a product of their rows is minus half a squared distance."""
    left, right = (np.ones((len(e), e.shape[1] + 2), precision) for e in (centres, x))
    for padded, rows, place in ((left, centres, 0), (right, x, 1)):
        padded[:, 2:], padded[:, place] = rows, np.einsum("ij,ij->i", rows, rows) / -2
    return left, right


def covariance_of(x: Array) -> Array:
    centred = x - x.mean(axis=0)
    return np.asarray(centred.T @ centred / len(x))


def gaussian_kernel(centres: Array, x: Array, precision: type) -> Floats:
    """A row for each centre."""
    left, right = padded_rows(centres, x, precision)
    kernel: Floats = left @ right.T
    if precision is np.float64:
        return np.asarray(np.exp(kernel.clip(-LARGEST_DECAY, 0, out=kernel), out=kernel))
    decay(kernel.ravel(), False)
    return kernel


@dataclass(frozen=True)
class KernelMachine:
    stretch: Array
    centres: Array
    loadings: Array
    intercept: float
    precision: type

    def __call__(self, x: Array) -> Array:
        similarity = gaussian_kernel(self.centres, x @ self.stretch, self.precision)
        return times(self.loadings, similarity) + self.intercept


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
    metric, best, fit, null_loss = np.eye(d), -np.inf, None, part.loss(part.zeros())
    covariance = covariance_of(rows)
    for number in range(1, _MOST_PASSES + 1):
        stretch = metric * np.sqrt(reach / (np.sum(covariance @ metric * metric) + 1e-12))
        fit = _Pass(rows, part, stretch, landmarks, fit)
        needed = max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * (best + null_loss))
        stalled = number >= _FEWEST_PASSES and fit.log_evidence < best + needed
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
        precision = np.float64 if isinstance(target, Numbers) else np.float32
        # Landmarks that the others nearly span are left out: many, once few directions matter.
        among = gaussian_kernel(centres, centres, np.float64)
        root, pivots, rank, _ = lapack.dpstrf(among, tol=_LEAST_NEW_VARIANCE[precision], lower=1)
        centres = centres[pivots[:rank] - 1]
        whitening = lapack.dtrtri(np.tril(root[:rank, :rank]), lower=1)[0]
        self._similarity = gaussian_kernel(centres, self._at, precision)
        design = np.ones((len(centres) + 1, len(x)), precision)
        design[1:] = self._similarity
        triangular_product = blas.get_blas_funcs("trmm", dtype=precision)
        triangular_product(1, whitening, design[1:].T, side=1, lower=1, trans_a=1, overwrite_b=1)
        if earlier is None:
            fit = fit_ridge(design, target, _FIRST_STEPS)
        else:
            fit = fit_ridge(design, target, 1, earlier.scores, earlier.variance)
        intercept, slopes = fit.coefficients[0], fit.coefficients[1:]
        self.scores: Array = fit.scores
        self.variance: float = max(fit.variances[1], _LEAST_VARIANCE)
        self.log_evidence = fit.log_evidence
        self.machine = KernelMachine(stretch, centres, slopes @ whitening, intercept, precision)

    def metric(self) -> Array:
        machine = self.machine
        gradients = gradients_of(self._similarity.T, machine.loadings, machine.centres, self._at)
        return metric_of(gradients, machine.stretch)


def gradients_of(slopes: Floats, loadings: Array, centres: Array, at: Array) -> Array:
    """Of a weighted sum of radial functions, whose derivatives over the distance are `slopes`."""
    pulls = times(loadings * centres.T, slopes.T).T
    return np.asarray(pulls - times(loadings, slopes.T)[:, None] * at)


def metric_of(gradients: Array, stretch: Array) -> Array:
    """The root of the mean outer product of the gradients, in the unstretched columns."""
    gradients = gradients @ stretch.T
    values, axes = np.linalg.eigh(gradients.T @ gradients)
    return np.asarray(axes * np.sqrt(np.maximum(values / (values[-1] + 1e-300), 0) + _JITTER))
