"""What the classifiers that scikit-learn lacks have in common."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from divbench.contracts import Array, Indices


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Checks the input. Subclasses see centred rows, and classes coded 0, 1, 2, ..."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.centre_ = rows.mean(axis=0)
        self._fit(rows - self.centre_, codes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.classes_[self._predict(rows - self.centre_)])

    def _fit(self, X: Array, y: Indices) -> None:
        raise NotImplementedError

    def _predict(self, X: Array) -> Indices:
        raise NotImplementedError


def indicators(y: Indices) -> Array:
    """One column of zeros and ones per class."""
    return np.eye(y.max() + 1)[y]


def class_means(X: Array, y: Indices) -> Array:
    return indicators(y).T @ X / np.bincount(y)[:, None]
