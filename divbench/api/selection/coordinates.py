"""Columns of any kind as coordinates in which distances mean something."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from divbench.contracts import Array, Indices, Mask, Sample
from divbench.learn.scores import standardised

_MOST_LEVELS = 64


@dataclass(frozen=True)
class Coordinates:
    """Labelled rows, in which each place of `X` belongs to the column that `owners` names.

    `moved` has the same rows as a target would show them. `curved` marks the places that take over
    two values, and `subjects` is as in a `Sample`.
    """

    X: Array
    moved: Array | None
    y: Indices
    subjects: Indices | None
    classes: int
    owners: Indices
    curved: Mask

    @classmethod
    def of(cls, sample: Sample, y: Indices, moved: Array | None) -> Coordinates:
        """A number becomes its normal score, and each common level or a gap a 0/1 column."""
        values = sample.values if moved is None else np.vstack([sample.values, moved])
        blocks: list[Array] = []
        curved: list[bool] = []
        for column, is_category in zip(values.T, sample.is_category, strict=True):
            given = column[: len(y)]
            distinct, counts = np.unique(given[~np.isnan(given)], return_counts=True)
            if is_category:
                common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
                parts = [column == level for level in distinct[common[counts[common] > 1]]]
            else:
                parts = [_scores(column, distinct, counts)] if len(distinct) > 1 else []
            if counts.sum() < len(y) or not parts:
                parts.append(np.isnan(column))
            blocks.append(np.column_stack(parts))
            curved += [not is_category and len(distinct) > 2] + [False] * (len(parts) - 1)
        X = np.hstack(blocks).astype(np.float64)
        X -= X[: len(y)].mean(axis=0)
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        shifted = None if moved is None else X[len(y) :]
        return cls(X[: len(y)], shifted, y, sample.subjects, y.max() + 1, owners, np.array(curved))

    @property
    def units(self) -> Indices:
        """Each row's independent unit, counted from 0: its subject, or else itself."""
        if self.subjects is None:
            return np.arange(len(self.y))
        return np.unique(self.subjects, return_inverse=True)[1]

    def take(self, rows: Indices) -> Coordinates:
        moved = None if self.moved is None else self.moved[rows]
        subjects = None if self.subjects is None else self.subjects[rows]
        return replace(self, X=self.X[rows], moved=moved, y=self.y[rows], subjects=subjects)

    def places(self, columns: Sequence[int]) -> Indices:
        return np.flatnonzero((self.owners[:, None] == columns).any(axis=1))


def _scores(column: Array, distinct: Array, counts: Indices) -> Array:
    """Normal scores by these `counts` of the `distinct` values, and 0 for a gap."""
    scores = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
    scores = standardised(scores, by=np.repeat(scores, counts))
    return np.asarray(np.nan_to_num(np.interp(column, distinct, scores)))
