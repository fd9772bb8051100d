"""Samples as a matrix for a classifier, by a coding that is learnt on training rows alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import NotApplicable
from divbench.data.arrangement import Arrangement
from divbench.data.sample import Sample
from divbench.learn.pooling import Pool

_FEWEST_ROWS_OF_A_LEVEL = 10
_MOST_INDICATORS = 64
_MOST_CODES = 254  # histogram trees take 255, and the rare levels share one


@dataclass(frozen=True)
class Encoding:
    """Call it on a `Sample` for a finite matrix, whose `is_code` columns hold categories.

    A number is standardised; a gap in it becomes the median, and a 1 in a further column. Each
    common level of a category, a gap included, gets a 0/1 column, or without `one_hot` a code.
    Rare levels share a column that holds their smoothed log odds (target encoding).
    """

    arrange: Arrangement
    coders: list[_Number | _Category]
    is_code: Mask

    @classmethod
    def learn(
        cls, p: Sample, q: Sample, rng: np.random.Generator, *, one_hot: bool = True
    ) -> tuple[Encoding, Pool, Array]:
        """The encoding, the pool of both samples, and the matrix of the pool's rows.

        In that matrix a row's target encoding comes from the other folds, so as not to leak.
        """
        try:
            pool = Pool.of(p, q, rng)
        except NotApplicable as error:
            raise NotApplicable(f"too few rows to train on: without a fold, {error}") from error
        coders: list[_Number | _Category] = []
        blocks, is_code = [], []
        for values, column in zip(pool.sample.values.T, pool.sample.columns, strict=True):
            if column.levels is None:
                coders.append(_Number.of(values))
                blocks.append(coders[-1](values))
            else:
                coder = _Category.of(values, len(column.levels), pool.in_p, one_hot)
                coders.append(coder)
                blocks.append(coder.out_of_fold(values, pool))
            is_code += [column.levels is not None and not one_hot]
            is_code += [False] * (blocks[-1].shape[1] - 1)
        return cls(pool.arrange, coders, np.array(is_code)), pool, np.hstack(blocks)

    def __call__(self, rows: Sample) -> Array:
        columns = zip(self.coders, self.arrange(rows).values.T, strict=True)
        return np.hstack([coder(values) for coder, values in columns])


@dataclass(frozen=True)
class _Number:
    median: float
    spread: float
    has_gaps: bool

    @classmethod
    def of(cls, values: Array) -> _Number:
        known = values[~np.isnan(values)]
        median = float(np.median(known)) if len(known) else 0.0
        # Unlike a sum of squares, hypot neither overflows nor vanishes.
        spread = np.hypot.reduce(known - median, initial=0) / math.sqrt(len(values))
        return cls(median, float(spread) or math.inf, len(known) < len(values))

    def __call__(self, values: Array) -> Array:
        gaps = np.isnan(values)
        scaled = np.where(gaps, 0, (values - self.median) / self.spread)
        return np.column_stack([scaled, gaps] if self.has_gaps else [scaled])


@dataclass(frozen=True)
class _Category:
    """`is_common` and `log_odds` have an entry for each level, and a last one for a gap."""

    is_common: Mask
    log_odds: Array | None
    one_hot: bool

    @classmethod
    def of(cls, values: Array, levels: int, in_p: Mask, one_hot: bool) -> _Category:
        codes = _codes(values, levels)
        counts = np.bincount(codes, minlength=levels + 1)
        most = _MOST_INDICATORS if one_hot else _MOST_CODES
        crowded_out = np.sort(counts)[:-most].max(initial=0)
        is_common = (counts >= _FEWEST_ROWS_OF_A_LEVEL) & (counts > crowded_out)
        has_rare = counts[~is_common].any()
        return cls(is_common, _log_odds(codes, in_p, is_common) if has_rare else None, one_hot)

    def __call__(self, values: Array) -> Array:
        codes = _codes(values, len(self.is_common) - 1)
        if self.one_hot:
            block = codes[:, None] == np.flatnonzero(self.is_common)
        else:
            block = (np.cumsum(self.is_common) * self.is_common)[codes, None]
        rare = [] if self.log_odds is None else [self.log_odds[codes]]
        return np.column_stack([block, *rare]).astype(np.float64)

    def out_of_fold(self, values: Array, pool: Pool) -> Array:
        block, codes = self(values), _codes(values, len(self.is_common) - 1)
        if self.log_odds is not None:
            for training, held_out in pool.splits():
                log_odds = _log_odds(codes[training], pool.in_p[training], self.is_common)
                block[held_out, -1] = log_odds[codes[held_out]]
        return block


def _codes(values: Array, gap: int) -> Indices:
    return np.nan_to_num(values, nan=gap).astype(np.intp)


def _log_odds(codes: Indices, in_p: Mask, is_common: Mask) -> Array:
    """Of each rare level against the whole, with one row of prior weight; 0 for a common one."""
    p, q = (
        np.log1p(np.bincount(codes[side], minlength=len(is_common)) / (side.mean() or 1))
        for side in (in_p, ~in_p)
    )
    return np.where(is_common, 0, p - q)
