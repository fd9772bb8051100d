"""Labelled rows as coordinates in which distances mean something."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from divbench.contracts import Array, Indices, Labels, Mask, Sample
from divbench.learn import Classes, Encoder, Numbers, assign_folds
from divbench.toolkit import normal_scores, strata

# A smaller class gets less than an equal share of the weight, or a few rows would decide all.
_FEWEST_ROWS_FOR_A_FULL_SHARE = 10


@dataclass(frozen=True)
class Coordinates:
    """Each column of `X` belongs to the column of `sample` that `owners` names.

    moved : the same rows as a target domain would show them.
    y : the classes, or a number's normal scores.
    classes : how many there are, though some of these rows may lack one; 0 for a number.
    is_amount : marks the columns of X that take over two values.
    """

    sample: Sample
    X: Array
    moved: Array | None
    y: Labels
    owners: Indices
    is_amount: Mask
    classes: int

    @classmethod
    def of(cls, sample: Sample, y: Labels, moved: Array | None) -> Coordinates:
        """An amount becomes its normal score, and each common level or a missing value 0 or 1."""
        encoder = Encoder(sample)
        both = sample.values if moved is None else np.vstack([sample.values, moved])
        features = encoder(Sample(both, sample.columns))
        amounts = len(encoder.sources) - features["marks"].shape[1]
        # A column with no common level gets zeros, so that it can still be chosen last.
        bare = np.setdiff1d(np.arange(len(sample.columns)), encoder.sources)
        X = np.hstack([features["normal matrix"], np.zeros((len(both), len(bare)))])
        owners = np.append(encoder.sources, bare)
        order = np.argsort(owners, kind="stable")
        X = (X - X[: len(y)].mean(axis=0))[:, order]
        y = normal_scores(y[:, None])[:, 0] if y.dtype.kind == "f" else y
        shifted = None if moved is None else X[len(y) :]
        classes = 0 if y.dtype.kind == "f" else int(y.max()) + 1
        return cls(sample, X[: len(y)], shifted, y, owners[order], order < amounts, classes)

    @cached_property
    def weights(self) -> Array:
        """They sum to 1, of which each class has an equal part."""
        weights = np.ones(len(self.y)) if self.sample.weights is None else self.sample.weights
        if self.classes:
            totals = np.bincount(self.y, weights / weights.mean())
            shares = np.minimum(totals / _FEWEST_ROWS_FOR_A_FULL_SHARE, 1) ** 2
            weights = weights * (shares / np.maximum(totals, 1))[self.y]
        return np.asarray(weights / weights.sum())

    @cached_property
    def effective_rows(self) -> float:
        """Kish's (1965) count, with the copies of a row as one."""
        copies = self.sample.copies
        weights = self.weights if copies is None else np.bincount(copies, self.weights)
        return 1 / float(weights @ weights)

    @cached_property
    def target(self) -> Classes | Numbers:
        weights = self.weights * self.effective_rows
        if self.classes:
            return Classes(self.y, weights=weights, count=self.classes)
        return Numbers(self.y, weights=weights, unit=1.0)

    @cached_property
    def responses(self) -> Array:
        """What is regressed on X: a Newton step from 0, with the classes' mean Hessian."""
        by_row = self.target.derivatives(self.target.zeros())
        gradient, hessian = (np.reshape(each, (len(self.y), -1)) for each in by_row)
        return np.asarray(gradient / (hessian.mean(axis=1, keepdims=True) + np.finfo(float).tiny))

    @property
    def groups(self) -> Indices:
        """Each row's group, or else the row itself, counted from 0."""
        if self.sample.groups is None:
            return np.arange(len(self.y))
        return np.unique(self.sample.groups, return_inverse=True)[1]

    def folds(self, count: int, rng: np.random.Generator) -> list[Indices]:
        """The rows of each of at most `count` folds."""
        folds = assign_folds(strata(self.y), self.groups, count, rng)
        return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def take(self, rows: Indices) -> Coordinates:
        moved = None if self.moved is None else self.moved[rows]
        sample = self.sample.take(rows)
        return replace(self, sample=sample, X=self.X[rows], moved=moved, y=self.y[rows])

    def places(self, columns: Sequence[int]) -> Indices:
        """The columns of X that these own."""
        return np.flatnonzero((self.owners[:, None] == columns).any(axis=1))


def classes_in_turn(y: Labels, rng: np.random.Generator) -> Indices:
    """All rows in a random order: one of each class, then a second of each, and so on."""
    order = rng.permutation(len(y))
    if y.dtype.kind == "f":
        return order
    order = order[np.argsort(y[order], kind="stable")]
    place_in_class = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return order[np.argsort(place_in_class, kind="stable")]
