"""The coordinates of one side, X or Y. They never see the other, so all rows may shape them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from divbench import Sample
from divbench.contracts import Array
from divbench.toolkit import normal_scores, standardised

FARTHEST = 6.0  # in standard deviations
_MOST_LEVELS, _FEWEST_ROWS_A_LEVEL = 300, 3
_ATOM_SHARE = 0.1
_ROWS_A_COLUMN, _MOST_COLUMNS = 8, 400
_BUMPS_A_SIDE, _BUMPS_OF_RADIUS, _BUMPS_A_COLUMN = 100, 9, (3, 24)


@dataclass(frozen=True)
class Side:
    """Standardised columns, with a row for each of the sample's.

    scores : the normal scores of the first `numbers` columns, and then indicators of levels, of
        gaps, and of any value that many rows share.
    values : the same with the numbers as they were, which keeps a linear relation linear.
    radius : the normal score of a row's Mahalanobis distance from the centre.
    curves : the squares of the numbers' scores and of the radius, and bumps along each.
    """

    scores: Array
    values: Array
    radius: Array
    curves: Array
    numbers: int

    @classmethod
    def of(cls, sample: Sample) -> Side:
        scores, values, marks = [], [], []
        for column, is_category in zip(sample.values.T, sample.is_category, strict=True):
            known = ~np.isnan(column)
            distinct, counts = np.unique(column[known], return_counts=True)
            marks += [] if known.all() else [~known]
            commonest = np.argsort(-counts, kind="stable")
            if is_category or len(distinct) <= 2:
                others = commonest[1:_MOST_LEVELS]
                marks += [
                    column == distinct[k] for k in others if counts[k] >= _FEWEST_ROWS_A_LEVEL
                ]
                continue
            if counts.max() > max(_ATOM_SHARE * len(column), _FEWEST_ROWS_A_LEVEL):
                marks.append(column == distinct[commonest[0]])
            scores.append(np.zeros(len(column)))
            values.append(np.zeros(len(column)))
            scores[-1][known] = normal_scores(column[known, None])[:, 0]
            values[-1][known] = _tamed(column[known])
        ranked, plain = (_table([*each, *marks], len(sample)) for each in (scores, values))
        numbers = len(scores)
        radius = normal_scores(np.sum(_whitened(plain[:, :numbers]) ** 2, axis=1)[:, None].round(4))
        curves = [_curves(ranked[:, :numbers], _BUMPS_A_SIDE), _curves(radius, _BUMPS_OF_RADIUS)]
        return cls(ranked, plain, radius, np.hstack(curves), numbers)

    @property
    def most_columns(self) -> int:
        """How many a model may take all at once."""
        return min(len(self.scores) // _ROWS_A_COLUMN, _MOST_COLUMNS)

    @cached_property
    def broad_scores(self) -> Array:
        return _leading_components(self.scores, self.most_columns)

    @cached_property
    def broad_values(self) -> Array:
        return _leading_components(self.values, self.most_columns)


def has_rare_levels(sample: Sample) -> bool:
    """Whether many rows have a level that gets no column, so that what it tells goes unseen."""
    for column in sample.values.T[sample.is_category]:
        counts = np.sort(np.unique(column, return_counts=True)[1])[::-1][:_MOST_LEVELS]
        if counts[counts >= _FEWEST_ROWS_A_LEVEL].sum() < (1 - _ATOM_SHARE) * len(column):
            return True
    return False


def _leading_components(columns: Array, most: int) -> Array:
    if columns.shape[1] <= most:
        return columns
    return standardised(columns @ np.linalg.eigh(columns.T @ columns).eigenvectors[:, -most:])


def _table(columns: list[Array], rows: int) -> Array:
    return standardised(np.array(columns or [np.zeros(rows)], dtype=np.float64).T)


def _tamed(column: Array) -> Array:
    """Centred and scaled, with far values drawn in logarithmically."""
    centred = column - np.median(column)
    scaled = centred / np.quantile(np.abs(centred[centred != 0]), 2 / 3)
    excess = np.maximum(np.abs(scaled) / FARTHEST, 1)
    return np.asarray(scaled / excess * (1 + np.log(excess)))


def _whitened(columns: Array) -> Array:
    variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
    return np.asarray(columns @ axes / np.sqrt(variances + 1e-6))


def _curves(scores: Array, bumps: int) -> Array:
    count = int(np.clip(bumps // max(scores.shape[1], 1), *_BUMPS_A_COLUMN))
    quantiles, curves = ndtr(scores), [scores**2]
    while count >= _BUMPS_A_COLUMN[0]:
        curves += [np.exp(-((count * quantiles - k - 0.5) ** 2)) for k in range(count)]
        count //= 3
    return standardised(np.hstack(curves), negligible=1e-3)
