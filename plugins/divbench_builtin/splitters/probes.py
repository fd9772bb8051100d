"""Cheap models whose mistakes show which rows are hard.

A probe is built on the whole table. Called with some rows, it yields their scores under each of
its models as trained on all the other rows: a column for each class, or one for a number.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from sklearn.utils.extmath import randomized_svd

from divbench.contracts import Array, Indices, Labels
from divbench.kernels import neighbours
from divbench.toolkit import rows_by_class, squared_distances

Probe = Callable[[Indices], Iterator[Array]]

# These caps keep the cost linear in the rows and in the columns.
_AXES = 48
_LANDMARKS = 200
_NEIGHBOUR_POOL = 16_000
_ROWS_PER_TREE = 10_000
_TREE_ROWS = 5_000_000
_SEARCHED_VALUES = 2_000_000
_CHUNK = 10_000


def basic_probes(X: Array, y: Labels, rng: np.random.Generator) -> list[Probe]:
    """Least squares and nearest neighbours of centred rows; for classes, Gaussian models too."""
    _, _, axes = randomized_svd(X, min(_AXES, *X.shape), n_iter=2, random_state=0)
    scores = X @ axes.T
    least_squares = Ridge(scores, y, lambda rows: rows, 0.01 * np.eye(len(axes)))
    # Many rows and many columns together would make the search the slowest step by far.
    searched = X if X.size <= _SEARCHED_VALUES else scores
    found: list[Probe] = [] if y.dtype.kind == "f" else [Columnwise(X, y), Discriminants(scores, y)]
    return [*found, least_squares, Neighbours(searched, y, rng)]


def _responses(y: Labels, rows: Indices) -> Array:
    """At these rows: the number itself, or each class's indicator."""
    if y.dtype.kind == "f":
        return y[rows, None]
    return np.asarray(y[rows, None] == np.arange(y.max() + 1), dtype=np.float64)


class _ClassSums:
    """`summarise(rows)` for each class, from which held-out rows are cheap to subtract."""

    def __init__(self, X: Array, y: Indices, summarise: Callable[[Any], Any]) -> None:
        self.X, self.y, self.summarise = X, y, summarise
        self.totals = np.array([summarise(X[rows]) for rows in rows_by_class(y)])

    def without(self, held: Indices) -> Array:
        sums = self.totals.copy()
        for label in np.unique(self.y[held]):
            sums[label] -= self.summarise(self.X[held[self.y[held] == label]])
        return sums


class Columnwise:
    """Models that take the columns one at a time: nearest means, and naive Bayes."""

    _BINS = 8

    def __init__(self, X: Array, y: Indices) -> None:
        self.X, self.y = X, y
        self.moments = _ClassSums(X, y, lambda rows: np.array([rows.sum(0), (rows**2).sum(0)]))
        spans = np.ptp(X, axis=0) + 1e-9
        bins = ((X - X.min(axis=0)) / spans * self._BINS).astype(np.intp)
        self.cells = np.minimum(bins, self._BINS - 1) + self._BINS * np.arange(X.shape[1])
        count = partial(np.bincount, minlength=self._BINS * X.shape[1])
        self.histograms = _ClassSums(self.cells, y, lambda cells: count(cells.ravel()))

    def __call__(self, held: Indices) -> Iterator[Array]:
        rows, sizes = self.X[held], _training_sizes(self.y, held)[:, None]
        log_priors = np.log(sizes[:, 0])
        means, squares = self.moments.without(held).transpose(1, 0, 2) / sizes
        variances = np.maximum(squares - means**2, 0) + 1e-6
        pooled = (sizes * variances).sum(axis=0) / sizes.sum()
        yield rows @ means.T - 0.5 * (means**2).sum(axis=1)
        for spread in (np.broadcast_to(pooled, means.shape), variances):
            constant = log_priors - 0.5 * (means**2 / spread + np.log(spread)).sum(axis=1)
            yield rows @ (means / spread).T - 0.5 * rows**2 @ (1 / spread).T + constant
        log_shares = np.log((self.histograms.without(held) + 1) / (sizes + self._BINS))
        cells = self.cells[held]
        yield np.column_stack([each[cells].sum(axis=1) for each in log_shares]) + log_priors


class Discriminants:
    """Linear and quadratic discriminants, plain and regularised, on principal scores."""

    def __init__(self, scores: Array, y: Indices) -> None:
        self.X, self.y = scores, y
        extended = np.column_stack([scores, np.ones(len(y))])
        self.moments = _ClassSums(extended, y, lambda rows: rows.T @ rows)
        variances = np.cumsum(scores.var(axis=0))
        self.leading = 1 + int(np.searchsorted(variances, 0.9 * variances[-1]))

    def __call__(self, held: Indices) -> Iterator[Array]:
        rows, sizes = self.X[held], _training_sizes(self.y, held)
        moments = self.moments.without(held) / sizes[:, None, None]
        means = moments[:, -1, :-1]
        covariances = moments[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
        pooled = np.tensordot(sizes / sizes.sum(), covariances, 1)
        identity = np.eye(len(pooled))
        for axes, ridge in [(None, 1e-4), (None, 0.3), (self.leading, 1e-4)]:
            shared, centres = (pooled + ridge * identity)[:axes, :axes], means[:, :axes].T
            weights = np.linalg.solve(shared, centres)
            yield rows[:, :axes] @ weights - 0.5 * (centres * weights).sum(axis=0) + np.log(sizes)
        for own in (
            covariances + 1e-5 * identity,
            0.7 * covariances + 0.3 * pooled + 0.03 * identity,
        ):
            columns = []
            for mean, factor in zip(means, np.linalg.cholesky(own), strict=True):
                whitened = (rows - mean) @ dtrtri(factor, lower=True)[0].T
                columns.append(-0.5 * (whitened**2).sum(axis=1) - np.log(factor.diagonal()).sum())
            yield np.column_stack(columns) + np.log(sizes)


def _training_sizes(y: Indices, held: Indices) -> Array:
    """A class that is held out whole keeps half a row, so that it is unlikely but not undefined."""
    sizes = np.bincount(y)
    return np.asarray(np.maximum(sizes - np.bincount(y[held], minlength=len(sizes)), 0.5))


class Ridge:
    """Penalised least squares from `design(rows)` to the responses."""

    def __init__(
        self, X: Array, y: Labels, design: Callable[[Array], Array], penalty: Array
    ) -> None:
        self.X, self.y, self.design = X, y, design
        self.gram = np.pad(penalty, (0, 1)) + 1e-6 * np.eye(len(penalty) + 1)
        self.targets = np.zeros((len(self.gram), _responses(y, np.arange(1)).shape[1]))
        for chunk in np.array_split(np.arange(len(y)), 1 + len(y) // _CHUNK):
            _, gram, targets = self._terms(chunk)
            self.gram += gram
            self.targets += targets

    def __call__(self, held: Indices) -> Iterator[Array]:
        rows, gram, targets = self._terms(held)
        factor = cho_factor(self.gram - gram, check_finite=False)
        yield rows @ cho_solve(factor, self.targets - targets, check_finite=False)

    def _terms(self, indices: Indices) -> tuple[Array, Array, Array]:
        rows = np.column_stack([self.design(self.X[indices]), np.ones(len(indices))])
        return rows, rows.T @ rows, rows.T @ _responses(self.y, indices)


def kernel_ridges(X: Array, y: Labels, rng: np.random.Generator) -> list[Probe]:
    """Gaussian-kernel ridge regression at three widths, on random landmarks."""

    def design(rows: Array, landmarks: Array, sharpness: float) -> Array:
        exponents = squared_distances(rows, landmarks) * (sharpness / X.shape[1])
        return np.asarray(np.exp(-np.minimum(exponents, 100)))  # subnormal numbers are slow

    ridges: list[Probe] = []
    for sharpness, penalty in [(0.3, 0.03), (1, 0.5), (3, 0.1)]:
        landmarks = rng.choice(X, min(len(X), _LANDMARKS), replace=False)
        features = partial(design, landmarks=landmarks, sharpness=sharpness)
        ridges.append(Ridge(X, y, features, penalty * features(landmarks)))
    return ridges


class Neighbours:
    """Votes, or the mean number, of the nearest rows that are not held out, at four scales."""

    _LISTED = 40

    def __init__(self, X: Array, y: Labels, rng: np.random.Generator) -> None:
        pool = rng.permutation(len(X))[:_NEIGHBOUR_POOL]
        self.y = y
        self.nearest = pool[neighbours(X, X[pool], min(self._LISTED, len(pool)))[1]]

    def __call__(self, held: Indices) -> Iterator[Array]:
        usable = np.ones(len(self.y), dtype=bool)
        usable[held] = False
        nearest = self.nearest[held]
        ranks = np.cumsum(usable[nearest], axis=1)
        # At 0.45 the nearest row outvotes all the rest.
        for decay in (0.45, 0.75, 0.9, 0.97):
            weights = (decay ** np.arange(self._LISTED + 1))[ranks] * usable[nearest]
            if self.y.dtype.kind == "f":
                weights /= weights.sum(axis=1, keepdims=True) + np.finfo(float).tiny
                yield np.sum(weights * self.y[nearest], axis=1, keepdims=True)
            else:
                shape = len(held), self.y.max() + 1
                cells = (self.y[nearest] + shape[1] * np.arange(len(held))[:, None]).ravel()
                yield np.bincount(cells, weights.ravel(), np.prod(shape)).reshape(shape)


def tree_votes(X: Array, y: Labels, rng: np.random.Generator) -> Array:
    """Each row's mean answer from the randomised trees that did not see it."""
    rows, is_number = X.astype(np.float32), y.dtype.kind == "f"
    votes, voters = np.zeros((len(y), 1 if is_number else y.max() + 1)), np.zeros((len(y), 1))
    size = min(2 * len(y) // 3, _ROWS_PER_TREE)
    columns = int(np.ceil(min(X.shape[1] / 2, 2 * np.sqrt(X.shape[1]))))
    trees = int(np.clip(_TREE_ROWS // len(y), 50, 200))
    state = np.random.RandomState(rng.integers(2**32))
    for _ in range(trees):
        seen, unseen = np.split(rng.permutation(len(y)), [size])
        kind = ExtraTreeRegressor if is_number else ExtraTreeClassifier
        tree = kind(max_features=columns, random_state=state)
        tree.fit(rows[seen], y[seen], check_input=False)
        answers = tree.predict(rows[unseen], check_input=False)
        votes[unseen, 0 if is_number else answers] += answers if is_number else 1
        voters[unseen] += 1
    return np.asarray(votes / np.maximum(voters, 1))
