"""The chances of the classes given some columns, by a kernel ridge regression.

The kernel is Gaussian and is spanned by a few landmark rows (the Nystrom method), so a fit takes
time in proportion to the rows. Linear terms stand beside it. Leaving a row out needs no new fit.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from divbench.api.selection.coordinates import Coordinates
from divbench.contracts import Array, Indices
from divbench.learn.stratified import random_folds

_LANDMARKS = 64
_DECAY = 0.5  # of the kernel, with the mean squared distance along a column
_KERNEL_RIDGE, _LINEAR_RIDGE = 3.0, 10.0
_JITTER = 1e-6
_FOLDS_OF_SUBJECTS = 10
_NEWTON_STEPS, _NEWTON_TOLERANCE, _LONGEST_STEP = 8, 0.03, 4
# Rows' worth of doubt, which keeps the chances off 0 and 1 where the classes are apart.
_PRIOR_ROWS = 2
_SHARE_OF_A_GUESS = 0.001


@dataclass(frozen=True)
class Features:
    """The kernel at each of the `centres`, the coordinates at `places`, and a constant."""

    places: Indices
    centres: Array
    decay: float

    def __call__(self, rows: Array) -> Array:
        X, count = rows[:, self.places], len(self.centres)
        exponents = X @ (2 * self.decay * self.centres.T)
        exponents -= self.decay * np.einsum("ij,ij->i", X, X)[:, None]
        exponents -= self.decay * np.einsum("ij,ij->i", self.centres, self.centres)
        features = np.ones((len(X), count + X.shape[1] + 1))
        np.exp(exponents, out=features[:, :count])
        features[:, count:-1] = X
        return features


@dataclass(frozen=True)
class Fit:
    """`merit` is the held-out information, less what a shift would cost.

    `residuals` are held out too, and have the shape (rows, classes).
    """

    columns: list[int]
    merit: float
    residuals: Array
    features: Features
    coefficients: Array

    def information_in(self, X: Array, y: Indices) -> Array:
        """For each of some further rows. A little of a guess is mixed in, to bound a mistake."""
        own = _information(self.features(X) @ self.coefficients, y)
        return np.asarray(np.log((1 - _SHARE_OF_A_GUESS) * np.exp(own) + _SHARE_OF_A_GUESS))


class Posterior:
    """Regresses each class's indicator on any columns of `rows`, weighting the classes alike."""

    def __init__(self, rows: Coordinates, rng: np.random.Generator) -> None:
        self.weights = balancing_weights(rows.y)
        self.effective_rows = 1 / float(self.weights @ self.weights)
        self.targets = np.eye(rows.classes)[rows.y] - 1 / rows.classes
        self._rows, self._roots = rows, np.sqrt(self.weights * self.effective_rows)[:, None]
        self._landmarks = classes_in_turn(rows.y, rng)[:_LANDMARKS]
        self._parts = [] if rows.subjects is None else random_parts(rows, _FOLDS_OF_SUBJECTS, rng)

    def fit(self, columns: list[int], width: float = 1.0) -> Fit:
        """`width` multiplies the kernel's variance."""
        rows, places, count = self._rows, self._rows.places(columns), len(self._landmarks)
        centres = rows.X[np.ix_(self._landmarks, places)]
        features = Features(places, centres, _DECAY / (len(columns) * width))
        design = features(rows.X)
        gram = np.diag(np.repeat([_JITTER, _LINEAR_RIDGE, _JITTER], [count, len(places), 1]))
        gram[:count, :count] += _KERNEL_RIDGE * design[self._landmarks, :count]
        design *= self._roots
        gram += design.T @ design
        # In these coordinates the penalised Gram matrix is the identity.
        whiten = dtrtri(np.linalg.cholesky(gram).T)[0]
        design = design @ whiten
        coefficients = design.T @ (self._roots * self.targets)

        asked = [design / self._roots]
        asked += [] if rows.moved is None else [features(rows.moved) @ whiten]
        scores, *moved = self._held_out(design, coefficients, asked)
        sharpness = self._sharpness(scores)
        merit = self.weights @ _information(sharpness * (moved[0] if moved else scores), rows.y)
        coefficients = sharpness * whiten @ coefficients
        return Fit(columns, float(merit), self.targets - scores, features, coefficients)

    def _held_out(self, design: Array, coefficients: Array, asked: list[Array]) -> list[Array]:
        """The scores at each of `asked`, each row's from the fit without it, or its subject."""
        errors = self._roots * self.targets - design @ coefficients
        scores = [each @ coefficients for each in asked]
        if not self._parts:
            errors /= np.maximum(1 - np.einsum("ij,ij->i", design, design), _JITTER)[:, None]
            for own, each in zip(scores, asked, strict=True):
                own -= np.einsum("ij,ij->i", each, design)[:, None] * errors
        for part in self._parts:
            rest = (1 + _JITTER) * np.eye(design.shape[1]) - design[part].T @ design[part]
            change = np.linalg.solve(rest, design[part].T @ errors[part])
            for own, each in zip(scores, asked, strict=True):
                own[part] -= each[part] @ change
        return scores

    def _sharpness(self, scores: Array) -> float:
        """The factor, 0 or more, at which the scores' softmax has the least log loss."""
        trust = self.effective_rows / (self.effective_rows + _PRIOR_ROWS)
        goal = trust * self.weights @ scores[np.arange(len(scores)), self._rows.y]
        if goal <= 0:
            return 0.0
        by_class, factor = np.ascontiguousarray(scores.T), float(scores.shape[1])
        below_best = by_class - by_class.max(axis=0)
        for _ in range(_NEWTON_STEPS):
            chances = np.exp(factor * below_best)
            terms = by_class * chances / chances.sum(axis=0)
            mean = terms.sum(axis=0)
            curvature = self.weights @ ((terms * by_class).sum(axis=0) - mean**2)
            step = (goal - self.weights @ mean) / max(curvature, _JITTER**2)
            factor = min(max(factor + step, factor / _LONGEST_STEP), factor * _LONGEST_STEP)
            if abs(step) < _NEWTON_TOLERANCE * factor:
                break
        return factor


def balancing_weights(y: Indices) -> Array:
    """They sum to 1, and each class that has rows has an equal part of that."""
    weights = 1 / np.bincount(y)[y]
    return np.asarray(weights / weights.sum())


def classes_in_turn(y: Indices, rng: np.random.Generator) -> Indices:
    """All rows in a random order: one of each class, then a second of each, and so on."""
    order = rng.permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    place_in_class = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return order[np.argsort(place_in_class, kind="stable")]


def random_parts(rows: Coordinates, count: int, rng: np.random.Generator) -> list[Indices]:
    """At most `count` stratified folds, which keep a subject's rows together."""
    units = rows.units
    labels = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(labels, units, rows.y)
    dealt = random_folds(labels, min(count, len(labels)), rng)
    return [np.flatnonzero(np.isin(units, each)) for each in dealt]


def _information(scores: Array, y: Indices) -> Array:
    """For each row, the log of its class's softmax chance over that of a guess."""
    behind = np.ascontiguousarray(scores.T)
    behind = behind - behind.max(axis=0)
    return np.asarray(behind[y, np.arange(len(y))] - np.log(np.exp(behind).mean(axis=0)))
