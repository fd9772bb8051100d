"""Each column's own divergence, and a test of whether it changed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff import partitions
from divbench.api.diff.score_tests import LEVEL, CellTest, Sides, surprise, two_sided
from divbench.data.columns import Column
from divbench.data.ordering import distinct_and_codes

# A rarer value could identify a person, so no words, rule or chart names it.
FEWEST_ROWS_NAMED = 10
ALL_DIGITS = 12
# The divergence is read off the partition in which it is largest, less this much of its noise.
_CAUTION = 2.0


@dataclass(frozen=True)
class Tally:
    """A column's distinct `values` in order, and how many rows of P and of Q have each, by weight.

    `p` and `q` have one more entry, the last, for missing values. `codes` has each row's entry.
    `support` counts the groups that have each entry: copies of one row make no value common.
    """

    column: Column
    values: Array
    p: Array
    q: Array
    codes: NDArray[np.int32]
    support: Array

    @classmethod
    def of(cls, column: Column, cells: Array, sides: Sides) -> Tally:
        values, codes = distinct_and_codes(cells)  # NaNs come last, as one
        values = values[~np.isnan(values)]
        size = len(values) + 1
        held = codes if sides.are_plain else np.unique(sides.groups * size + codes) % size
        support = np.bincount(held, minlength=size).astype(np.float64)
        weighted = zip(sides.counts(codes, size), (sides.in_p, ~sides.in_p), strict=True)
        p, q = (counts * (np.count_nonzero(side) / counts.sum()) for counts, side in weighted)
        return cls(column, values, p, q, codes.astype(np.int32), support)

    @property
    def is_number(self) -> bool:
        return self.column.levels is None

    @property
    def counts(self) -> Array:
        """Of each value, in both samples."""
        return self.p[:-1] + self.q[:-1]

    @property
    def has_gaps(self) -> bool:
        return bool(self.support[-1])

    @cached_property
    def nameable(self) -> Mask:
        """For each value."""
        return np.bincount(self.codes, minlength=len(self.p))[:-1] >= FEWEST_ROWS_NAMED

    def name_of(self, code: int) -> str:
        return self.column.describe(self.values[code], ALL_DIGITS)


def normal_scores_of(counts: Array) -> Array:
    """Of sorted values with these counts."""
    ranks = (np.cumsum(counts) - counts / 2) / (counts.sum() or 1)
    return np.asarray(ndtri(np.clip(ranks, 1e-9, 1 - 1e-9)))


@dataclass(frozen=True)
class Marginal:
    """One column by itself. `p_value` allows for its own tests, but not for other columns.

    `cells` gives each entry of the tally its cell in the partition that `js` was read off. That
    was chosen from several, and `coarse_cells`, with its `coarse_js`, beforehand.
    """

    tally: Tally
    js: float
    p_value: float
    cells: Indices
    coarse_js: float
    coarse_cells: Indices

    @classmethod
    def of(cls, tally: Tally, sides: Sides) -> Marginal:
        tried = list(_partitions(tally))
        if not tried:
            whole = np.zeros(len(tally.p), np.intp)
            return cls(tally, 0.0, 1.0, whole, 0.0, whole)
        tests = [_test(tally, cells, sides) for cells in tried]
        p_values = [each.p_value for each in tests]
        common = np.flatnonzero(partitions.commonest(tally.support[:-1], len(tally.values)))
        if len(common) and len(tally.values) > 2:
            # One value against the rest: among many cells, a change in one is lost.
            sizes = tally.p.sum(), tally.q.sum()
            code = common[surprise(tally.p[common], tally.q[common], *sizes).argmax()]
            alone = (np.arange(len(tally.p)) == code).astype(np.intp)
            test = _test(tally, alone, sides)
            p_values.append(test.p_value * len(common))
            if p_values[-1] < LEVEL:
                tried, tests = [*tried, alone], [*tests, test]
        if tally.is_number and len(tally.values) > 2:
            scores = np.append(normal_scores_of(tally.counts), 0)  # the last for a missing value
            p_values.append(two_sided(sides.z_score(scores[tally.codes])))
        best = int(np.argmax([each.js - _CAUTION * each.noise for each in tests]))
        js, coarse_js = (min(max(tests[k].js, 0.0), math.log(2)) for k in (best, 0))
        p_value = min(min(p_values) * len(p_values), 1.0)
        return cls(tally, js, p_value, tried[best], coarse_js, tried[0])

    @property
    def name(self) -> str:
        return self.tally.column.name

    def unchanged(self) -> Marginal:
        """With no clear change, the best of the partitions would only be the luckiest."""
        return replace(self, js=self.coarse_js, cells=self.coarse_cells)


def _partitions(tally: Tally) -> Iterator[Indices]:
    """The distinct ones that have two cells or more. Missing values are a cell of each."""
    if not len(tally.values):
        return
    counts, seen, both = tally.support[:-1], set(), tally.p + tally.q
    if tally.is_number:
        fewest = min(tally.p[:-1].sum(), tally.q[:-1].sum(), counts.sum() / 2)
        merged = list(partitions.of_numbers(tally.values, counts, fewest))
    else:
        merged = list(partitions.of_levels(counts))
    if tally.has_gaps:
        merged.append(np.zeros(len(counts), np.intp))
    for known in merged:
        cells = partitions.tidied(np.append(known, known.max() + 1), tally.support)
        # Equal partitions may number their cells differently, but have cells of equal sizes.
        sizes = np.sort(np.bincount(cells, both)).tobytes()
        if cells.any() and sizes not in seen:
            seen.add(sizes)
            yield cells


def _test(tally: Tally, cells: Indices, sides: Sides) -> CellTest:
    by_row = None if sides.are_plain else cells[tally.codes]
    p, q = (np.bincount(cells, each).astype(np.float64) for each in (tally.p, tally.q))
    return sides.test_cells(p, q, by_row)
