"""A scikit-learn classifier as a model of the density ratio: log(p / q) is its log odds, less
those of the sample sizes."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.errors import InputError, describe
from divbench.data.sample import Sample
from divbench.learn.encoding import Encoding

_STEPS_FOR_FRAMES = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


def wants_frames(estimator: Any) -> bool:
    """Whether it has a step that chooses or encodes columns by itself."""
    steps = estimator.get_params(deep=True).values()
    return any(kind.__name__ in _STEPS_FOR_FRAMES for step in steps for kind in type(step).__mro__)


@dataclass(frozen=True)
class ClassifierRatio:
    classifier: Any
    features: Callable[[Sample], Any]
    sizes: tuple[int, int]

    def __call__(self, rows: Sample) -> Array:
        X, (n, m) = self.features(rows), self.sizes
        if hasattr(self.classifier, "decision_function"):  # which does not round to 0 or 1
            return np.ravel(self.classifier.decision_function(X)) - math.log(n / m)
        # The training rows cannot show a smaller probability than one in their number.
        probabilities = np.maximum(self.classifier.predict_proba(X), 1 / (n + m))
        return np.asarray(np.log(probabilities[:, 1] / probabilities[:, 0]) - math.log(n / m))


def fit_classifier(
    estimator: Any, frames: bool, p: Sample, q: Sample, context: Context
) -> ClassifierRatio:
    """Fit a copy of it to tell P's rows, as class 1, from Q's."""
    from sklearn.base import clone

    classifier, rng = clone(estimator), context.rng
    for name, value in classifier.get_params(deep=True).items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            classifier.set_params(**{name: int(rng.integers(2**31))})
    features: Callable[[Sample], Any]
    if frames:
        order = rng.permutation(len(p) + len(q))
        features, X, in_p = _frame, _frame(p.followed_by(q).take(order)), order < len(p)
    else:
        features, pool, X = Encoding.learn(p, q, rng)
        in_p = pool.in_p
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        classifier.fit(X, in_p.astype(np.intp))
    for each in caught:
        context.warn(f"the classifier warned: {describe(each.category(each.message))}")
    if not hasattr(classifier, "decision_function") and not hasattr(classifier, "predict_proba"):
        raise InputError(
            f"{type(classifier).__name__} has neither predict_proba nor decision_function"
        )
    return ClassifierRatio(classifier, features, (len(p), len(q)))


def _frame(rows: Sample) -> Any:
    # Both samples number their rows from 0, and pandas aligns on the index.
    return rows.to_frame().reset_index(drop=True)
