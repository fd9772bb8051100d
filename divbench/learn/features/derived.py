"""Further columns that the pooled rows suggest, without their labels.

Where a column nearly follows from the others, the samples often differ in what is left over: in
the price for its size, or the time for its distance. No search that adds one column at a time
would find that. Two columns in one unit, such as a planned and an actual time, may matter by their
difference. And where whole rows recur in different groups, as in a timetable, each is a level of
its own.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.learn.features.warps import (
    FARTHEST,
    NormalScores,
    Warp,
    robust_scale,
)

_ROWS_TO_FIT_ON = 8000
_MOST_NUMBERS, _MOST_LEVELS = 60, 150
_FEWEST_VALUES = 20
_ROWS_A_PREDICTOR = 8
_LEAST_EXPLAINED, _MOST_EXPLAINED = 0.7, 1 - 1e-7  # beyond which only rounding is left
_MOST_RESIDUALS = 4
_RIDGE = 1e-6
_LEAST_RECURRING_SHARE = 0.05
_MOST_DIFFERENCES, _MOST_DIFFERENCES_OF_A_COLUMN, _FEWEST_COMPARED_VALUES = 6, 2, 5
# Two columns are in one unit if their difference has under this share of their variances, and
# that is so many standard errors below 1.
_MOST_UNSHARED, _SHARED_Z = 0.85, 4
_GOLDEN_BITS = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Number:
    column: int
    middle: float
    width: float
    warp: Warp
    scores: NormalScores

    @classmethod
    def of(cls, column: int, values: Array, halves: Mask) -> _Number:
        middle, width = map(float, robust_scale(values[~np.isnan(values)]))
        scaled = _scaled(values, middle, width)
        return cls(column, middle, width, Warp.of(scaled, halves), NormalScores.of(scaled))

    def __call__(self, rows: Array) -> Array:
        """Its value without skew, and then two other curves of it."""
        scaled = _scaled(rows[:, self.column], self.middle, self.width)
        warped = self.warp(scaled)
        return np.array([warped, self.scores(scaled), np.minimum(warped**2, 25) / 2])


def _scaled(values: Array, middle: float, width: float) -> Array:
    return np.asarray(np.clip(np.nan_to_num((values - middle) / width), -FARTHEST, FARTHEST))


@dataclass(frozen=True)
class _Residuals:
    """What a linear regression on curves and levels of the other columns leaves of some numbers."""

    numbers: list[_Number]
    levels: list[tuple[int, int]]
    weights: Array

    def predictors(self, rows: Array) -> Array:
        levels = [rows[:, column] == code for column, code in self.levels]
        return np.vstack([*(each(rows) for each in self.numbers), *levels, np.ones(len(rows))])

    def __call__(self, rows: Array) -> Array:
        return np.asarray(self.weights @ self.predictors(rows))


def _may_be_dependent(numbers: Array) -> bool:
    """A quick look, at the columns' ranks alone."""
    ranks = np.argsort(np.argsort(numbers, axis=0, kind="stable"), axis=0)
    precision = np.linalg.inv(np.atleast_2d(np.corrcoef(ranks.T)) + _RIDGE * np.eye(ranks.shape[1]))
    return bool(1 - 1 / precision.diagonal().max() > _LEAST_EXPLAINED / 2)


def _fit_residuals(pooled: Sample, halves: Mask) -> _Residuals | None:
    rows, halves = pooled.values[:_ROWS_TO_FIT_ON], halves[:_ROWS_TO_FIT_ON]
    room = len(rows) // _ROWS_A_PREDICTOR
    sized = np.flatnonzero(~pooled.is_category & ~np.isnan(rows).all(axis=0)).tolist()
    if not 0 < len(sized) <= min(_MOST_NUMBERS, room // 3):
        return None
    if len(sized) == rows.shape[1] and not _may_be_dependent(rows):
        return None
    numbers = [_Number.of(j, rows[:, j], halves) for j in sized]
    counted = [
        (-count, j, code)
        for j in np.flatnonzero(pooled.is_category).tolist()
        for code, count in enumerate(np.bincount(np.nan_to_num(rows[:, j] + 1).astype(int))[1:])
        if count >= _ROWS_A_PREDICTOR
    ]
    levels = [each[1:] for each in sorted(counted)[: min(_MOST_LEVELS, room - 3 * len(sized))]]
    model = _Residuals(numbers, levels, np.empty(0))
    predictors = model.predictors(rows)
    gram = predictors @ predictors.T / len(rows)
    precision = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
    found = []
    for k, number in enumerate(numbers):
        own = slice(3 * k, 3 * k + 3)
        # The residuals of its three curves on all the other predictors, by block inversion.
        weights = np.linalg.solve(precision[own, own], precision[own])[0]
        explained = 1 - weights @ gram @ weights
        if len(number.scores.knots) >= _FEWEST_VALUES:
            found.append((explained, weights))
    chosen: list[Array] = []
    for explained, weights in sorted(found, key=lambda each: -each[0]):
        # Two columns that follow from each other have one residual.
        weights = weights / np.sqrt(max(1 - explained, 1e-12))
        is_new = all((weights @ gram @ other) ** 2 < 1 / 2 for other in chosen)
        if _LEAST_EXPLAINED < explained < _MOST_EXPLAINED and is_new:
            chosen.append(weights)
    return replace(model, weights=np.array(chosen[:_MOST_RESIDUALS])) if chosen else None


@dataclass(frozen=True)
class _Recurring:
    """The rows that occur more than once, numbered as they first appear. Others get NaN."""

    hashes: NDArray[np.uint64]
    codes: Indices

    @classmethod
    def of(cls, pooled: Sample) -> _Recurring | None:
        rows = pooled.values
        hashes, first, counts = np.unique(_hashed(rows), return_index=True, return_counts=True)
        again = counts > 1
        if rows.shape[1] < 2 or counts[again].sum() < _LEAST_RECURRING_SHARE * len(rows):
            return None
        return cls(hashes[again], np.argsort(np.argsort(first[again])))

    def __call__(self, rows: Array) -> Array:
        hashes = _hashed(rows)
        places = np.searchsorted(self.hashes[:-1], hashes)
        return np.where(self.hashes[places] == hashes, self.codes[places], np.nan)


def _hashed(rows: Array) -> NDArray[np.uint64]:
    hashes = np.zeros(len(rows), np.uint64)
    for column in np.where(np.isnan(rows), np.inf, rows + 0.0).view(np.uint64).T:
        hashes = (hashes ^ column) * _GOLDEN_BITS
        hashes ^= hashes >> np.uint64(32)
    return hashes


class Difference(Column):
    """One column less another. Only rules and trees see it."""


def _comparable_pairs(pooled: Sample) -> list[tuple[int, int]]:
    """The columns whose difference varies least, beside the two themselves."""
    rows = pooled.values[:_ROWS_TO_FIT_ON]
    numbers = np.flatnonzero(~pooled.is_category)
    if not 1 < len(numbers) <= _MOST_NUMBERS:
        return []
    numbers = numbers[[len(np.unique(rows[:, j])) >= _FEWEST_COMPARED_VALUES for j in numbers]]
    if len(numbers) < 2:
        return []
    low, middle, high = np.nanquantile(rows[:, numbers], [0.005, 0.5, 0.995], axis=0)
    covariance = np.cov(np.nan_to_num(np.clip(rows[:, numbers], low, high) - middle).T)
    unshared = 1 - 2 * covariance / (np.add.outer(*[covariance.diagonal()] * 2) + 1e-300)
    most = min(_MOST_UNSHARED, 1 - _SHARED_Z / np.sqrt(len(rows)))
    candidates = np.argwhere(np.triu(unshared < most, 1))
    pairs, uses = [], np.zeros(len(numbers), np.intp)
    for pair in candidates[np.argsort(unshared[*candidates.T], kind="stable")]:
        if uses[pair].max() < _MOST_DIFFERENCES_OF_A_COLUMN:
            uses[pair] += 1
            pairs.append((int(numbers[pair[0]]), int(numbers[pair[1]])))
    return pairs[:_MOST_DIFFERENCES]


def _difference(one: Array, other: Array) -> Array:
    """In single precision, so that equal differences tie whatever their terms."""
    return np.asarray(np.clip(one - other, -1e38, 1e38).astype(np.float32), np.float64)


class Derivation:
    """Appends the derived columns to any rows."""

    def __init__(self, pooled: Sample, halves: Mask) -> None:
        self._residuals = _fit_residuals(pooled, halves)
        self._pairs = _comparable_pairs(pooled)
        self._recurring = _Recurring.of(pooled) if pooled.copies is None else None

    def __call__(self, rows: Sample) -> Sample:
        values, columns = [rows.values], list(rows.columns)
        if self._residuals:
            # Rounded, so that equal rows tie however the sums were grouped.
            values.append(self._residuals(rows.values).T.round(6))
            columns += [Column(f"residual {k}") for k in range(values[-1].shape[1])]
        if self._recurring:
            values.append(self._recurring(rows.values)[:, None])
            columns.append(Column("whole row", tuple(map(str, range(len(self._recurring.codes))))))
        for one, other in self._pairs:
            values.append(_difference(rows.values[:, one], rows.values[:, other])[:, None])
            columns.append(Difference(f"{one} less {other}"))
        if len(values) == 1:
            return rows
        return replace(rows, values=np.hstack(values), columns=tuple(columns))
