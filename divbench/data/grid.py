"""The values that one column takes, and the grid they lie on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.ordering import distinct_and_codes

# Floating-point error is relative to the values. Its caps keep an offset, as in 20240101 and
# 20240102, or one vast cell from making real steps look like error.
_SINGLE_ERROR, _LARGEST_SINGLE_ERROR = 2e-7, 0.005
_DOUBLE_ERROR, _LARGEST_DOUBLE_ERROR = 1e-15, 1e-9
_TINY_BESIDE_OTHER_GAPS = 1e-3


@dataclass(frozen=True)
class Grid:
    """Row i has the value `levels[codes[i]]`, which occurs `counts[codes[i]]` times."""

    levels: Array
    codes: Indices
    counts: Indices

    @classmethod
    def of(cls, column: Array) -> Grid:
        """The grid of a column that has at least two values."""
        levels, codes = distinct_and_codes(column)
        if 2 * len(levels) > len(column):
            return cls(levels, codes, np.bincount(codes))
        # 0.3, 0.1 + 0.2 and float32(0.3) are one level.
        gaps = np.diff(levels)
        ordinary = _TINY_BESIDE_OTHER_GAPS * np.quantile(gaps, 0.75)
        of_single = np.minimum(_SINGLE_ERROR * np.abs(levels[1:]), _LARGEST_SINGLE_ERROR)
        of_double = min(_DOUBLE_ERROR * gaps.max(), _LARGEST_DOUBLE_ERROR)
        starts = np.append(True, gaps > np.minimum(np.maximum(of_single, of_double), ordinary))
        codes = (np.cumsum(starts) - 1)[codes]
        return cls(levels[starts], codes, np.bincount(codes))

    @cached_property
    def _gaps(self) -> Array:
        return np.diff(self.levels)

    @cached_property
    def widths(self) -> Array:
        """The width of each level's cell. Cells never overlap, so dithering loses nothing."""
        typical = np.sort(self._gaps)[(len(self._gaps) - 1) // 2]
        padded = np.concatenate([[typical], np.minimum(self._gaps, typical), [typical]])
        widths: Array = np.minimum(padded[:-1], padded[1:])
        return widths

    @cached_property
    def _rounding(self) -> Array | float:
        """The span of true values that each level stands for: 0 in a continuous column."""
        gaps = self._gaps
        if len(self.levels) ** 2 <= 2 * len(self.codes):
            return self.widths
        steps = gaps / gaps.min()
        if np.mean((np.abs(steps - np.rint(steps)) < 0.01) & (steps < 1e6)) > 0.75:
            return float(gaps.min())
        # A bent grid, such as the logarithms of counts, is still even from one gap to the next.
        even = np.abs(np.diff(gaps)) < 0.1 * gaps[1:]
        return self.widths if even.sum() > 3 + len(even) / 4 else 0.0

    def chance_of(self, rows: Indices, copies: Indices) -> Array:
        """The chance that a new row shares each row's value, judged without that row's copies."""
        counts = np.concatenate([[0], self.counts, [0]])
        gaps = np.concatenate([[0], self._gaps, [0]])
        from_neighbours = (counts[:-2] + counts[2:]) * self._rounding / (gaps[:-1] + gaps[1:])
        codes = self.codes[rows]
        chance: Array = np.maximum(self.counts[codes] - copies, from_neighbours[codes])
        return chance / len(self.codes)
