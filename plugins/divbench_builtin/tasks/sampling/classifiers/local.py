"""Classifiers that keep the training rows and consult the near ones."""

from collections.abc import Iterator

import numpy as np

from divbench.contracts import Array, Indices
from divbench.toolkit import squared_distances
from divbench_builtin.tasks.sampling.classifiers.base import Classifier, indicators

_BLOCK = 64  # rows at a time, so that their distances stay in the processor's cache
_MOST_NEIGHBOURS, _WIDTHS, _MOST_STEPS = 50, 14, 30


def _blocks_without_self(X: Array) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows, and their squared distances to all rows; a row's own is infinite."""
    for start in range(0, len(X), _BLOCK):
        block = slice(start, start + _BLOCK)
        distances = squared_distances(X[block], X)
        np.fill_diagonal(distances[:, block], np.inf)
        yield block, distances


def _nearest(distances: Array, k: int) -> Indices:
    nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
    order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
    return np.take_along_axis(nearest, order, axis=1)


class TunedNeighbours(Classifier):
    """k nearest neighbours, with the smallest k of least leave-one-out error.

    Of classes with equal votes, the one that reached that count first wins.
    """

    def _fit(self, X: Array, y: Indices) -> None:
        self.rows_, self.labels_ = X, y
        k = min(_MOST_NEIGHBOURS, len(X) - 1)
        nearest = np.vstack([_nearest(distances, k) for _, distances in _blocks_without_self(X)])
        self.k_ = 1 + int((self._winners(nearest) == y).sum(axis=1).argmax())

    def _predict(self, X: Array) -> Indices:
        return np.asarray(self._winners(_nearest(squared_distances(X, self.rows_), self.k_))[-1])

    def _winners(self, nearest: Indices) -> Indices:
        """Each row's winning class after 1, 2, ... votes, of shape (votes, rows)."""
        rows = np.arange(len(nearest))
        votes = np.zeros((len(nearest), len(self.classes_)), dtype=np.intp)
        winners = [self.labels_[nearest[:, 0]]]
        for voted in self.labels_[nearest.T]:
            votes[rows, voted] += 1
            ahead = votes[rows, voted] > votes[rows, winners[-1]]
            winners.append(np.where(ahead, voted, winners[-1]))
        return np.array(winners[1:])


class TunedParzen(Classifier):
    """Gaussian kernels of the one width with the least leave-one-out error.

    The widths tried fall from the rows' root mean square radius by factors of sqrt(2).
    """

    def _fit(self, X: Array, y: Indices) -> None:
        self.rows_, self.members_ = X, indicators(y)
        widest = np.sum(X**2) / len(X) or 1.0
        members, correct = self.members_.astype(np.float32), np.zeros(_WIDTHS)
        for block, distances in _blocks_without_self(X):
            weights = self._weights(distances, widest).astype(np.float32)
            for step in range(_WIDTHS):
                np.maximum(weights, 1e-18, out=weights)  # subnormal numbers are slow
                correct[step] += np.count_nonzero((weights @ members).argmax(axis=1) == y[block])
                weights *= weights  # which halves the variance
        self.width_ = np.sqrt(widest / 2 ** correct.argmax())

    def _predict(self, X: Array) -> Indices:
        weights = self._weights(squared_distances(X, self.rows_), self.width_**2)
        return np.asarray((weights @ self.members_).argmax(axis=1))

    @staticmethod
    def _weights(distances: Array, variance: float) -> Array:
        """Relative to each row's nearest, so that they never all underflow."""
        excess = distances - distances.min(axis=1, keepdims=True)
        return np.asarray(np.exp(np.maximum(excess / (-2 * variance), -40)))


class FieldClassifier(Classifier):
    """A test point falls through the training rows' 1/r potential until one class captures it.

    With `repulsion`, classes that exert less than an even share of the pull push the point away
    instead. Both forms are reconstructions from the abstracts of Ruta and Gabrys' papers.
    """

    def __init__(self, repulsion: bool = False) -> None:
        self.repulsion = repulsion

    def _fit(self, X: Array, y: Indices) -> None:
        self.rows_, self.labels_, self.members_ = X, y, indicators(y)
        self.contact_ = 1e-12 * (np.sum(X**2) / len(X) or 1.0)

    def _predict(self, X: Array) -> Indices:
        predicted = np.empty(len(X), dtype=np.intp)
        moving, points = np.arange(len(X)), X
        for _ in range(_MOST_STEPS):
            distances = squared_distances(points, self.rows_) + self.contact_
            predicted[moving] = self.labels_[distances.argmin(axis=1)]
            pulls = 1 / (distances * np.sqrt(distances))  # a force is pull x displacement
            shares = pulls @ self.members_
            shares /= shares.sum(axis=1, keepdims=True)
            free = shares[np.arange(len(moving)), predicted[moving]] < 0.9
            moving, points, pulls, shares = moving[free], points[free], pulls[free], shares[free]
            if not len(moving):
                break
            if self.repulsion:
                pulls *= (shares - 1 / shares.shape[1])[:, self.labels_]
            force = pulls @ self.rows_ - pulls.sum(axis=1, keepdims=True) * points
            # This step lands on a lone attractor, and never overshoots it.
            total = np.abs(pulls).sum(axis=1, keepdims=True)
            points = points + force / np.where(total > 0, total, 1)
        return predicted
