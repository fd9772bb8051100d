"""A labelled sample in the coordinates that the classifiers work in, dealt into folds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from divbench import NotApplicable, Sample
from divbench.contracts import Array, Indices
from divbench_builtin.divergences.auto.views import Coordinates, Views

# The rows to train on, in a random order, and the rows to score.
Split: TypeAlias = tuple[Indices, Indices]

_FOLDS = 5
_MOST_INDICATORS, _FEWEST_ROWS_OF_A_LEVEL = 40, 3
# Scaled values are drawn in beyond about this many widths, so that no wild cell sets a variance.
_KNEE = 5.0


@dataclass(frozen=True)
class Table:
    """Rows in a random order. A unit is a subject, or else a row, and lies in one fold.

    `scaled` and `warped` are finite matrices: the numbers, as they are or without their skew,
    and then a 0/1 column for each common level and for each column's gaps.
    """

    views: Views
    scaled: Array
    warped: Array
    y: Indices
    units: Indices
    folds: Indices

    @classmethod
    def of(cls, sample: Sample, y: Indices) -> Table:
        units = _units(sample)
        if units.max() < 1:
            raise NotApplicable("all rows are of one subject, so none can be held out")
        coordinates = Coordinates(sample, y == np.argmax(np.bincount(y)))
        views = coordinates(sample)
        scaled = _KNEE * np.arcsinh(views["scaled"] / _KNEE)
        warped = views["normal"].copy()
        warped[:, coordinates.continuous] = views["warped"]
        is_size = coordinates.value_counts > 2
        marks = _indicators(sample, coordinates.numbers[is_size])
        scaled, warped = (np.hstack([each[:, is_size], marks]) for each in (scaled, warped))
        binned = coordinates(sample)
        binned["bins"]  # computed once, for all subsets
        return cls(binned, scaled, warped, y, units, _dealt(units, y))

    @property
    def counts(self) -> Indices:
        """The rows of each class."""
        return np.bincount(self.y)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def log_shares(self) -> Array:
        return np.asarray(np.log(self.counts / len(self.y)))

    def indicators(self, rows: Indices) -> Array:
        """A 0/1 column for each class."""
        return np.asarray(self.y[rows, None] == np.arange(len(self.counts)), dtype=np.float64)

    def splits(self) -> list[Split]:
        """Each training set starts at another row, so that a cap keeps other rows of it."""
        count = self.folds.max() + 1
        return [
            (
                np.roll(np.flatnonzero(self.folds != fold), -fold * len(self.y) // count),
                np.flatnonzero(self.folds == fold),
            )
            for fold in range(count)
        ]

    def halved(self, splits: list[Split]) -> list[Split]:
        """The same splits, each trained on only half of the other folds."""
        found = []
        for fold, (training, held_out) in enumerate(splits):
            later = (self.folds[training] - fold) % len(splits)
            found.append((training[later <= len(splits) // 2], held_out))
        return found


def _units(sample: Sample) -> Indices:
    """Numbered in order of first appearance."""
    if sample.subjects is None:
        return np.arange(len(sample))
    _, first, inverse = np.unique(sample.subjects, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])


def _dealt(units: Indices, y: Indices) -> Indices:
    """Each row's fold. The units are dealt in turn, by the class of their first row."""
    classes = y[np.unique(units, return_index=True)[1]]
    return np.asarray(np.argsort(np.argsort(classes, kind="stable"))[units] % _FOLDS)


def _indicators(sample: Sample, sized: Indices) -> Array:
    marks = [np.empty((len(sample), 0), np.bool_)]
    for j, values in enumerate(sample.values.T):
        gaps = np.isnan(values)
        if gaps.any():
            marks.append(gaps[:, None])
        if j not in sized:
            levels, counts = np.unique(values[~gaps], return_counts=True)
            common = np.argsort(-counts, kind="stable")[
                : 1 if len(levels) < 3 else _MOST_INDICATORS
            ]
            marks.append(
                values[:, None] == levels[common[counts[common] >= _FEWEST_ROWS_OF_A_LEVEL]]
            )
    return np.hstack(marks).astype(np.float64)
