"""Classifiers that model each class as a Gaussian."""

from typing import Literal

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from divbench.contracts import Array, Indices
from divbench_builtin.tasks.sampling.classifiers.base import Classifier, class_means
from divbench_builtin.tasks.sampling.classifiers.linear import least_squares

# A variance below this share of the mean column variance counts as none.
_NEGLIGIBLE = 1e-6
_KEPT_VARIANCE = 0.9


def _variance_floor(X: Array) -> float:
    return _NEGLIGIBLE * (float(np.mean(X**2)) or 1.0)


class _Gaussians:
    """One Gaussian for each group of rows, with no variance below `floor`."""

    def __init__(self, groups: list[Array], floor: float) -> None:
        self.means = np.array([rows.mean(axis=0) for rows in groups])
        centred = [rows - mean for rows, mean in zip(groups, self.means, strict=True)]
        variances, axes = np.linalg.eigh([c.T @ c / max(len(c) - 1, 1) for c in centred])
        self.singular = bool(variances.min() < floor)
        variances = np.maximum(variances, floor)
        self.whiteners = axes / np.sqrt(variances)[:, None, :]
        self.log_determinants = np.log(variances).sum(axis=1)

    def log_densities(self, X: Array) -> Array:
        """Up to a constant, with one column per group."""
        whitened = (X - self.means[:, None, :]) @ self.whiteners
        return np.asarray(-0.5 * ((whitened**2).sum(axis=2).T + self.log_determinants))


class SeparateCovariances(Classifier):
    """Quadratic discriminant analysis that, unlike scikit-learn's, accepts singular classes."""

    def _fit(self, X: Array, y: Indices) -> None:
        self.log_priors_ = np.log(np.bincount(y))
        self.gaussians_ = _Gaussians([X[y == c] for c in range(y.max() + 1)], _variance_floor(X))

    def _predict(self, X: Array) -> Indices:
        return np.asarray((self.gaussians_.log_densities(X) + self.log_priors_).argmax(axis=1))


class QuadraticAgainstRest(Classifier):
    """The largest Gaussian likelihood ratio of a class to the rest, without priors.

    If any covariance is singular, least squares decides instead.
    """

    def _fit(self, X: Array, y: Indices) -> None:
        classes, floor = range(y.max() + 1), _variance_floor(X)
        self.own_ = _Gaussians([X[y == c] for c in classes], floor)
        self.fallback_ = None
        if self.own_.singular or len(classes) == 1:
            self.fallback_ = least_squares().fit(X, y)
        else:
            self.rest_ = _Gaussians([X[y != c] for c in classes], floor)

    def _predict(self, X: Array) -> Indices:
        if self.fallback_ is not None:
            return np.asarray(self.fallback_.predict(X))
        return np.asarray((self.own_.log_densities(X) - self.rest_.log_densities(X)).argmax(axis=1))


class ScaledNearestMean(Classifier):
    """Gaussians that share one diagonal covariance."""

    def _fit(self, X: Array, y: Indices) -> None:
        means = class_means(X, y)
        variances = np.maximum(np.mean((X - means[y]) ** 2, axis=0), _variance_floor(X))
        self.coef_ = means / variances
        self.intercept_ = np.log(np.bincount(y)) - 0.5 * (self.coef_ * means).sum(axis=1)

    def _predict(self, X: Array) -> Indices:
        return np.asarray((X @ self.coef_.T + self.intercept_).argmax(axis=1))


class ReducedLinearDiscriminant(Classifier):
    """Linear discriminant analysis on the leading eigenvectors that hold most of `scatter`."""

    def __init__(self, scatter: Literal["within", "total"] = "total") -> None:
        self.scatter = scatter

    def _fit(self, X: Array, y: Indices) -> None:
        centred = X - class_means(X, y)[y] if self.scatter == "within" else X
        variances, axes = np.linalg.eigh(centred.T @ centred)
        kept = 1 + np.searchsorted(np.cumsum(variances[::-1]), _KEPT_VARIANCE * variances.sum())
        self.axes_ = axes[:, ::-1][:, :kept]
        self.discriminant_ = LinearDiscriminantAnalysis().fit(X @ self.axes_, y)

    def _predict(self, X: Array) -> Indices:
        return np.asarray(self.discriminant_.predict(X @ self.axes_))
