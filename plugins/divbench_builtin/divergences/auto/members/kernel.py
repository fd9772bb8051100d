"""Kernel logistic regression that learns which directions matter.

The metric is refitted to the mean outer product of the fitted ratio's gradients (Radhakrishnan,
Beaglehole, Pandit and Belkin 2024), so columns that carry nothing stop blurring the distances.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from divbench.contracts import Array, Mask
from divbench_builtin.divergences.auto.members.logistic import (
    INTERCEPT_VARIANCE,
    fit_logistic,
    log_odds,
    weighted_gram,
)

_MOST_PASSES, _FEWEST_PASSES = 8, 3
_LEAST_GAIN = 1.5  # in log evidence, for another pass
_LANDMARKS_A_ROOT_ROW = 2.5
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 40, 200
_ROWS_TO_LEARN_A_METRIC_ON = 4000
_NEWTON_STEPS = 2
_LEAST_VARIANCE = 0.01
_JITTER = 1e-6
_LEAST_EXPONENT = -25.0


def gaussian_kernel(centres: Array, x: Array) -> Array:
    """A row for each centre."""
    exponent = centres @ x.T
    exponent -= np.einsum("ij,ij->i", x, x) / 2
    exponent -= np.einsum("ij,ij->i", centres, centres)[:, None] / 2
    return np.asarray(np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent))


@dataclass(frozen=True)
class KernelRatio:
    stretch: Array
    centres: Array
    loadings: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        return self.loadings @ gaussian_kernel(self.centres, x @ self.stretch) + self.intercept


def fit_kernel(
    x: Array, in_p: Mask, rng: np.random.Generator, reach: float, density: float = 1.0
) -> KernelRatio:
    """`reach` is the rows' total variance in units of the kernel's squared width.

    The kernel is approximated on some of the rows (Nystrom's method), `density` times as many as
    a smooth ratio needs.
    """
    n, d = x.shape
    count = np.clip(_LANDMARKS_A_ROOT_ROW * np.sqrt(n), _FEWEST_LANDMARKS, _MOST_LANDMARKS)
    order = rng.permutation(n)
    landmarks, some = x[order[: int(density * count)]], order[:_ROWS_TO_LEARN_A_METRIC_ON]
    rows, labels = x[some], in_p[some]
    metric, best, fit = np.eye(d), -np.inf, None
    for number in range(1, _MOST_PASSES + 1):
        stretch = metric * np.sqrt(reach / (np.sum((rows @ metric).var(axis=0)) + 1e-12))
        fit = _Pass(rows, labels, stretch, landmarks, fit)
        stalled = number >= _FEWEST_PASSES and fit.log_evidence < best + _LEAST_GAIN
        if fit.log_evidence > best:
            best, kept = fit.log_evidence, fit
        if stalled:
            break
        metric = fit.metric()
    if len(some) < n:
        kept.log_ratio = kept.ratio(x)
        kept = _Pass(x, in_p, kept.ratio.stretch, landmarks, kept)
    return kept.ratio


class _Pass:
    """The fit under one metric, which starts from the `earlier` one's log ratios."""

    def __init__(
        self, x: Array, in_p: Mask, stretch: Array, landmarks: Array, earlier: _Pass | None
    ) -> None:
        self._at, centres = x @ stretch, landmarks @ stretch
        among = gaussian_kernel(centres, centres) + _JITTER * np.eye(len(centres))
        whitening = lapack.dtrtri(np.linalg.cholesky(among), lower=1)[0]
        self._similarity = gaussian_kernel(centres, self._at)
        groups = np.minimum(np.arange(len(centres) + 1), 1)
        features = np.ones((len(groups), len(x)))
        np.matmul(whitening, self._similarity, out=features[1:])
        start, variances = np.zeros(len(groups)), np.array([INTERCEPT_VARIANCE, 1.0])
        if earlier is not None:
            variances[1] = earlier.variance
            gram = weighted_gram(features.astype(np.float32), np.ones(len(x)))
            gram += np.eye(len(groups)) / earlier.variance
            start[:] = np.linalg.solve(gram, features @ earlier.log_ratio)
        fit = fit_logistic(features, in_p, log_odds(in_p), groups, variances, start, _NEWTON_STEPS)
        self.log_ratio: Array = fit.weights @ features
        self.variance: float = max(fit.variances[1], _LEAST_VARIANCE)
        self.log_evidence = fit.log_evidence
        self.ratio = KernelRatio(stretch, centres, fit.weights[1:] @ whitening, fit.weights[0])

    def metric(self) -> Array:
        """The root of the mean outer product of the fitted ratio's gradients."""
        ratio, similarity = self.ratio, self._similarity
        pulls = similarity.T @ (ratio.loadings[:, None] * ratio.centres)
        gradients = (pulls - (ratio.loadings @ similarity)[:, None] * self._at) @ ratio.stretch.T
        values, axes = np.linalg.eigh(gradients.T @ gradients)
        return np.asarray(axes * np.sqrt(np.maximum(values / (values[-1] + 1e-300), 0) + _JITTER))
