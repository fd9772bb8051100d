"""Levels as cross-fitted means of a target (Micci-Barreca 2001), for methods that take numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.learn.folds import assign_folds
from divbench.learn.pooling import Pool
from divbench.learn.scores import standardised

FEWEST_ROWS_OF_A_LEVEL = 10  # that is not rare
_PRIOR_ROWS, _PRIOR_ROWS_IF_RARE = 10, 2


@dataclass(frozen=True)
class RareLevels:
    """For each category that has rare levels, about their log odds of P; and 0 for the others."""

    log_odds: dict[int, Array]

    @classmethod
    def learn(cls, pool: Pool, most_common: int) -> tuple[RareLevels, list[Array]]:
        """With the columns of the pool's own rows, each by the other folds, so as not to leak."""
        log_odds, columns, newton_steps = {}, [], (pool.in_p / pool.in_p.var())[:, None]
        for j, column in enumerate(pool.sample.columns):
            if column.levels is None:
                continue
            size = len(column.levels) + 1
            codes = _codes(pool.sample.values[:, j], size)
            is_rare = np.bincount(codes, minlength=size) < FEWEST_ROWS_OF_A_LEVEL
            is_rare[most_common:-1] = True  # a pool numbers the levels from the commonest down
            if is_rare[codes].any():
                means, own = _level_means(
                    codes, size, newton_steps, pool.folds, _PRIOR_ROWS_IF_RARE
                )
                log_odds[j] = means[:, 0] * is_rare
                columns.append(own[:, 0] * is_rare[codes])
        return cls(log_odds), columns

    def __call__(self, rows: Sample) -> list[Array]:
        """For rows that are arranged as the pool's."""
        return [each[_codes(rows.values[:, j], len(each))] for j, each in self.log_odds.items()]


def _codes(values: Array, size: int) -> Indices:
    """The last is that of a missing value."""
    return np.asarray(np.fmin(values, size - 1), np.intp)


def scaled(
    source: Sample, target: Sample | None, *, per_domain: bool = False
) -> tuple[Sample, Sample | None]:
    """Both with their numbers standardised by the source's, or else each by its own."""
    return _scaled(source, source), target and _scaled(target, target if per_domain else source)


def target_encoded(
    source: Sample, y: Indices | Array, target: Sample | None
) -> tuple[Sample, Sample | None, Indices]:
    """Both as finite numbers, and the column behind each new one.

    A level becomes its mean of the label, or of each class's indicator. A category is then judged
    whole, where 0/1 columns would divide its merit among its levels. A missing number becomes the
    mean, and a 1 in a further column.
    """
    pooled, rows = source.followed_by(target) if target else source, np.arange(len(y))
    responses = np.asarray(y[:, None], np.float64)
    if y.dtype.kind != "f":
        responses = np.eye(int(y.max()) + 1)[y.astype(np.intp), int(y.max() == 1) :]
    folds = assign_folds(np.zeros_like(rows), source.groups)
    blocks = []
    for values, is_category in zip(pooled.values.T, pooled.is_category, strict=True):
        missing = np.isnan(values)
        if is_category:
            levels, codes = np.unique(values, return_inverse=True)
            by_level, held_out = _level_means(
                codes[rows], len(levels), responses, folds, _PRIOR_ROWS
            )
            means = np.vstack([held_out, by_level[codes[len(y) :]]])
            blocks.append(standardised(means, by=means[rows]))
        elif missing.any():
            filled = np.where(missing, np.nanmean(values[rows]), values)
            mark = standardised(1.0 * missing, by=1.0 * missing[rows])
            blocks.append(np.column_stack([filled, mark] if missing[rows].any() else [filled]))
        else:
            blocks.append(values[:, None])
    sources = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    columns, matrix = tuple(Column(source.names[j]) for j in sources), np.hstack(blocks)
    encoded = replace(source, values=matrix[rows], columns=columns)
    return encoded, target and replace(target, values=matrix[len(y) :], columns=columns), sources


def _level_means(
    codes: Indices, levels: int, responses: Array, folds: Indices, prior_rows: float
) -> tuple[Array, Array]:
    """How far each level's mean response departs from the whole, shrunk towards 0.

    Second come the means of each row's own level, by the rows outside its fold.
    """
    totals = np.zeros((folds.max() + 1, levels, responses.shape[1]))
    counts = np.zeros((folds.max() + 1, levels, 1))
    np.add.at(totals, (folds, codes), responses - responses.mean(axis=0))
    np.add.at(counts, (folds, codes), 1)
    total, count = totals.sum(axis=0), counts.sum(axis=0) + prior_rows
    return total / count, ((total - totals) / (count - counts))[folds, codes]


def _scaled(rows: Sample, by: Sample) -> Sample:
    known = by.values
    if by.gaps.any():
        known = np.where(by.gaps, np.ma.masked_invalid(known).mean(axis=0).filled(0), known)
    values = standardised(rows.values, by=known, negligible=0)
    return replace(rows, values=np.where(rows.is_category, rows.values, values))
