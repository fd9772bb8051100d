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

# The divergence is read off the partition in which it is largest, less this much of its noise.
_CAUTION = 2.0


@dataclass(frozen=True)
class Tally:
    """A column's distinct `values` in order, and how many rows of P and of Q have each.

    `p` and `q` have one more entry, the last, for the gaps. `codes` has each row's entry.
    """

    column: Column
    values: Array
    p: Array
    q: Array
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, column: Column, cells: Array, in_p: Mask) -> Tally:
        values, codes = np.unique(cells, return_inverse=True)  # the gaps come last, as one
        values = values[~np.isnan(values)]
        p, q = (np.bincount(codes, side, len(values) + 1) for side in (in_p, ~in_p))
        return cls(column, values, p.astype(float), q.astype(float), codes.astype(np.int32))

    @property
    def is_number(self) -> bool:
        return self.column.levels is None

    @property
    def counts(self) -> Array:
        """Of each value, in both samples."""
        return self.p[:-1] + self.q[:-1]

    @property
    def has_gaps(self) -> bool:
        return bool(self.p[-1] + self.q[-1])

    @cached_property
    def normal_scores(self) -> Array:
        """Of each value's rank, and then 0 for a gap."""
        counts = self.counts
        return np.append(ndtri((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)), 0)

    def name_of(self, code: int) -> str:
        """A value as text."""
        value, levels = self.values[code], self.column.levels
        return f"{value + 0:.12g}" if levels is None else levels[int(value)]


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
        common = np.flatnonzero(partitions.commonest(tally.counts, len(tally.values)))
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
            p_values.append(two_sided(sides.z_score(tally.normal_scores[tally.codes])))
        best = int(np.argmax([each.js - _CAUTION * each.noise for each in tests]))
        js, coarse_js = (min(max(tests[k].js, 0.0), math.log(2)) for k in (best, 0))
        p_value = min(min(p_values) * len(p_values), 1.0)
        return cls(tally, js, p_value, tried[best], coarse_js, tried[0])

    def unchanged(self) -> Marginal:
        """With no clear change, the best of the partitions would only be the luckiest."""
        return replace(self, js=self.coarse_js, cells=self.coarse_cells)


def _partitions(tally: Tally) -> Iterator[Indices]:
    """The distinct ones that have two cells or more. Gaps are a cell of each, and one by itself."""
    if not len(tally.values):
        return
    counts, seen = tally.counts, set()
    if tally.is_number:
        fewest = min(tally.p[:-1].sum(), tally.q[:-1].sum())
        merged = list(partitions.of_numbers(tally.values, counts, fewest))
    else:
        merged = list(partitions.of_levels(counts))
    if tally.has_gaps:
        merged.append(np.zeros(len(counts), np.intp))
    for known in merged:
        cells = partitions.tidied(np.append(known, known.max() + 1), tally.p + tally.q)
        # Equal partitions may number their cells differently, but have cells of equal sizes.
        sizes = np.sort(np.bincount(cells, tally.p + tally.q)).tobytes()
        if cells.any() and sizes not in seen:
            seen.add(sizes)
            yield cells


def _test(tally: Tally, cells: Indices, sides: Sides) -> CellTest:
    by_row = cells[tally.codes] if sides.has_subjects else None
    p, q = (np.bincount(cells, each).astype(np.float64) for each in (tally.p, tally.q))
    return sides.test_cells(p, q, by_row)
