"""Classifiers that are linear in the columns, or in fixed functions of them."""

from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import NuSVC

from divbench.contracts import Array, Indices
from divbench.toolkit import squared_distances
from divbench_builtin.tasks.sampling.classifiers.base import Classifier, indicators

_BINS = 10


def least_squares() -> Any:
    """Fisher's classifier. The penalty is only there to settle collinear columns."""
    return RidgeClassifier(alpha=1e-6)


class BinnedNaiveBayes(Classifier):
    """Naive Bayes on histograms of equal bins, with one added to every count."""

    def _fit(self, X: Array, y: Indices) -> None:
        self.lowest_, spans = X.min(axis=0), np.ptp(X, axis=0)
        # A constant column would otherwise vote for the larger classes, through the smoothing.
        self.varying_ = spans > 0
        self.widths_ = np.where(self.varying_, spans, 1) / _BINS
        sizes, cells = np.bincount(y), X.shape[1] * _BINS
        found = (self._cells(X) * len(sizes) + y[:, None]).ravel()
        counts = np.bincount(found, minlength=cells * len(sizes)).reshape(cells, len(sizes))
        self.log_shares_ = np.log((counts + 1) / (sizes + _BINS))
        self.log_priors_ = np.log(sizes)

    def _predict(self, X: Array) -> Indices:
        scores = self.log_shares_[self._cells(X)].sum(axis=1) + self.log_priors_
        return np.asarray(scores.argmax(axis=1))

    def _cells(self, X: Array) -> Indices:
        bins = np.clip((X - self.lowest_) / self.widths_, 0, _BINS - 1).astype(np.intp)
        return np.asarray(bins + _BINS * np.arange(X.shape[1]))[:, self.varying_]


class RadialBasisNetwork(Classifier):
    """min(n / 5, 100) Gaussian units on randomly chosen rows, and a least-squares output.

    The units' width is twice the root mean square distance from a row to its nearest unit.
    """

    def _fit(self, X: Array, y: Indices) -> None:
        count = np.clip(len(X) // 5, 1, 100)
        self.units_ = np.random.default_rng(0).choice(X, count, replace=False)
        distances = squared_distances(X, self.units_)
        self.variance_ = 4 * distances.min(axis=1).mean() + 1e-12 * distances.mean() or 1.0
        hidden = self._activations(distances)
        gram = hidden.T @ hidden + 1e-3 * np.eye(count + 1)
        self.weights_ = np.linalg.solve(gram, hidden.T @ indicators(y))

    def _predict(self, X: Array) -> Indices:
        hidden = self._activations(squared_distances(X, self.units_))
        return np.asarray((hidden @ self.weights_).argmax(axis=1))

    def _activations(self, distances: Array) -> Array:
        # The cap keeps products clear of subnormal numbers, which are slow.
        exponents = np.minimum(distances / (2 * self.variance_), 100)
        return np.column_stack([np.exp(-exponents), np.ones(len(distances))])


class NeighbourNuSVC(Classifier):
    """A linear nu-SVM whose nu is the leave-one-out error of the nearest neighbour.

    Nu is at least 0.01, unless the sizes of the largest and smallest classes allow only less.
    """

    def _fit(self, X: Array, y: Indices) -> None:
        distances = squared_distances(X, X)
        np.fill_diagonal(distances, np.inf)
        sizes = np.bincount(y)
        feasible = 0.99 * 2 * sizes.min() / (sizes.min() + sizes.max())
        self.nu_ = min(max(np.mean(y[distances.argmin(axis=1)] != y), 0.01), feasible)
        # Where no line has an error as low as nu the optimum is w = 0, and is approached slowly.
        self.machine_ = NuSVC(nu=self.nu_, kernel="linear", max_iter=5 * len(X)).fit(X, y)

    def _predict(self, X: Array) -> Indices:
        return np.asarray(self.machine_.predict(X))
