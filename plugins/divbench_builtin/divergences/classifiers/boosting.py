"""Histogram gradient boosting, with native categories and missing values, and early stopping."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from divbench import Sample
from divbench.contracts import Array
from divbench.learn import Pool, log_loss
from divbench.toolkit import RareLevels, training_pool

_LEARNING_RATE = 0.25
_FIRST_TREES, _MOST_TREES = 32, 512
_PATIENCE = 0.25  # the share of the trees that must have brought no gain
_ROWS_A_LEAF = 20
_MOST_L2 = 20.0
_FEWEST_LEAVES, _MOST_LEAVES = 4, 31
_MOST_LEVELS = 254  # the trees take 255 codes, and all other levels share the last

# The trees are too small to gain from threads, which spin when the cores are busy.
_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class _Trees:
    arrange: Callable[[Sample], Sample]
    rare: RareLevels
    model: HistGradientBoostingClassifier
    offset: float

    def __call__(self, rows: Sample) -> Array:
        rows = self.arrange(rows)
        X = _matrix(rows, self.rare(rows))
        with _THREADS.limit(limits=1, user_api="openmp"):
            return np.asarray(self.model.decision_function(X) - self.offset)


def fit(p: Sample, q: Sample, rng: np.random.Generator) -> _Trees:
    """Choose the number of trees on a validation fold, then grow that many on all the rows."""
    pool = training_pool(p, q, rng)
    rare, log_odds = RareLevels.learn(pool, _MOST_LEVELS)
    X, root = _matrix(pool.sample, log_odds), math.sqrt(len(pool))
    model = HistGradientBoostingClassifier(
        learning_rate=_LEARNING_RATE,
        max_leaf_nodes=int(np.clip(root / 8, _FEWEST_LEAVES, _MOST_LEAVES)),
        min_samples_leaf=min(len(p) // 5, len(q) // 5, _ROWS_A_LEAF),
        l2_regularization=min(root / 2, _MOST_L2),
        categorical_features=np.flatnonzero(pool.sample.is_category).tolist() or None,
        early_stopping=False,  # its own would split a subject's rows, and keep the worse trees
        random_state=int(rng.integers(2**31)),
    )
    with _THREADS.limit(limits=1, user_api="openmp"):
        trees = _best_count(model, X, pool)
        model.set_params(max_iter=trees, warm_start=False).fit(_trainable(X), pool.in_p)
    return _Trees(pool.arrange, rare, model, math.log(len(p) / len(q)))


def _matrix(rows: Sample, others: list[Array]) -> Array:
    highest = np.where(rows.is_category, _MOST_LEVELS, np.inf)
    return np.column_stack([np.minimum(rows.values, highest), *others])


def _trainable(X: Array) -> Array:
    """scikit-learn cannot bin a column that is missing throughout."""
    return np.where(np.isnan(X).all(axis=0), 0, X)


def _best_count(model: HistGradientBoostingClassifier, X: Array, pool: Pool) -> int:
    training, validation = pool.validation_split()
    seen, trees = _trainable(X[training]), _FIRST_TREES
    while True:
        model.set_params(max_iter=trees, warm_start=True).fit(seen, pool.in_p[training])
        stages = model.staged_decision_function(X[validation])
        losses = np.array([log_loss(each.ravel(), pool.in_p[validation]).mean() for each in stages])
        # On samples that separate the loss falls for ever, so gains of under a nat in all go.
        best = 1 + int(np.argmax(losses <= losses.min() + 1 / len(X)))
        if best <= (1 - _PATIENCE) * trees or trees >= _MOST_TREES:
            return best
        trees *= 2
