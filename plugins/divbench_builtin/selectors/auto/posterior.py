"""The distribution of the label given some columns, by a kernel ridge regression.

The kernel is Gaussian and is spanned by a few landmark rows (the Nystrom method), so a fit takes
time in proportion to the rows. Linear terms stand beside it. Leaving a row out needs no new fit.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from divbench.contracts import Array, Indices
from divbench.learn import stack_weights
from divbench_builtin.selectors.auto.coordinates import Coordinates, classes_in_turn

_LANDMARKS = 64
_DECAY = 0.5  # of the kernel, with the mean squared distance along a column
_KERNEL_RIDGE, _LINEAR_RIDGE = 3.0, 10.0
_JITTER = 1e-6
_FOLDS_OF_GROUPS = 10
# A Newton step from 0 falls short, so the scores are stretched. The solver's prior suits stretches
# of about 1, and this much is applied beforehand.
_USUAL_STRETCH = 2.0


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

    `residuals` are held out too, and have the shape of the responses.
    """

    columns: list[int]
    merit: float
    residuals: Array
    features: Features
    coefficients: Array

    def scores_at(self, X: Array) -> Array:
        return self.features(X) @ self.coefficients


class Posterior:
    """Regresses the responses on any columns of `rows`."""

    def __init__(self, rows: Coordinates, rng: np.random.Generator) -> None:
        self._rows, self._roots = rows, np.sqrt(rows.weights * rows.effective_rows)[:, None]
        self._prior_loss = rows.target.mean_loss(rows.target.zeros())
        self._landmarks = classes_in_turn(rows.y, rng)[:_LANDMARKS]
        self._parts = [] if rows.sample.groups is None else rows.folds(_FOLDS_OF_GROUPS, rng)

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
        coefficients = design.T @ (self._roots * self._rows.responses)

        asked = [design / self._roots]
        asked += [] if rows.moved is None else [features(rows.moved) @ whiten]
        scores, *moved = self._held_out(design, coefficients, asked)
        target, shape = rows.target, (len(rows.y), *rows.target.shape)
        outputs = _USUAL_STRETCH * scores.reshape(1, *shape)
        stretch = _USUAL_STRETCH * stack_weights(outputs, target, np.full(1, 1 / _USUAL_STRETCH))[0]
        loss = target.mean_loss(stretch * (moved[0] if moved else scores).reshape(shape))
        coefficients = stretch * whiten @ coefficients
        return Fit(
            columns, self._prior_loss - loss, rows.responses - scores, features, coefficients
        )

    def _held_out(self, design: Array, coefficients: Array, asked: list[Array]) -> list[Array]:
        """The scores at each of `asked`, each row's from the fit without it, or its group."""
        errors = self._roots * self._rows.responses - design @ coefficients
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
