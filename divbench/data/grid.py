"""The values that one column takes, and the grid that they are rounded to."""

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
# A column is rounded if over this share of its gaps are this near a multiple of the smallest.
_ON_GRID, _OFF_GRID = 0.75, 0.01
_FINEST_STEP = 1e-6  # of the widest gap
_BEND = 0.1
# A number is round if it needs at most seven of its first twelve digits.
_DIGITS, _FEWEST_ZEROS, _SINGLE_DIGITS = 12, 5, 6
UNROUNDED = -1000


@dataclass(frozen=True)
class Grid:
    """Row i has the value `levels[codes[i]]`, which occurs `counts[codes[i]]` times."""

    levels: Array
    codes: Indices
    counts: Indices

    @classmethod
    def of(cls, column: Array) -> Grid:
        """The grid of a column with no missing values."""
        levels, codes = distinct_and_codes(column)
        if 2 * len(levels) > len(column) or len(levels) == 1:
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

    def coincidence(self, repeats: Indices) -> float:
        """The probability that two independent rows have one value.

        `repeats` counts each row's equals, which may be its copies. So a value's probability is
        told by the other rows that have it, or else by the values beside it and their rounding.
        """
        if len(self.levels) == 1:
            return 1.0
        counts = np.concatenate([[0], self.counts, [0]])
        gaps = np.concatenate([[0], self._gaps, [0]])
        from_neighbours = (counts[:-2] + counts[2:]) * self._spans / (gaps[:-1] + gaps[1:])
        others = np.maximum(self.counts[self.codes] - repeats, from_neighbours[self.codes])
        return float(others.mean() / len(self.codes))

    @cached_property
    def _spans(self) -> Array | float:
        """The span of true values that each level stands for: 0 in a continuous column."""
        if len(self.levels) ** 2 <= 2 * len(self.codes):
            return self.widths
        # A bent grid, such as the logarithms of counts, is still even from one gap to the next.
        even = np.abs(np.diff(self._gaps)) < _BEND * self._gaps[1:]
        return step_of(self.levels) or (self.widths if even.sum() > 3 + len(even) / 4 else 0.0)


def step_of(levels: Array) -> float:
    """What sorted, distinct values are rounded to, in any units and from any origin; else 0.

    >>> round(step_of(np.array([0.3, 0.4, 1.2, 2.9])), 9)
    0.1
    """
    if not len(gaps := np.diff(levels)) or gaps.min() <= _FINEST_STEP * gaps.max():
        return 0.0
    steps = gaps / gaps.min()
    on_grid = np.abs(steps - np.rint(steps)) < _OFF_GRID
    if on_grid.mean() <= _ON_GRID:
        return 0.0
    return float(gaps[on_grid].sum() / np.rint(steps[on_grid]).sum())


def roundness(values: Array) -> Indices:
    """The largest step that divides each number: 2k stands for 10^k, and 2k + 1 for 5 * 10^k.

    Zero is as round as the roundest of the others.
    """
    is_zero = np.abs(values) < 1e-290
    sizes = np.where(is_zero, 1, np.abs(values))
    last_place = np.floor(np.log10(sizes)).astype(np.intp) - (_DIGITS - 1)
    digits = np.rint(sizes * 10.0**-last_place).astype(np.int64)
    with np.errstate(over="ignore"):  # float32 holds 22.78 as 22.780000686
        short = np.round(digits, _SINGLE_DIGITS - _DIGITS)
        digits = np.where((short * 10.0**last_place).astype(np.float32) == sizes, short, digits)
    rounded = np.flatnonzero((digits % 10**_FEWEST_ZEROS == 0) & ~is_zero)
    digits, places = digits[rounded], last_place[rounded]
    for zeros in (8, 4, 2, 1):
        divides = digits % 10**zeros == 0
        digits, places = np.where(divides, digits // 10**zeros, digits), places + zeros * divides
    steps = np.full(len(values), UNROUNDED)
    steps[rounded] = 2 * places + (digits % 10 == 5)
    steps[is_zero] = steps.max()
    return steps


def step_size(step: int) -> float:
    """What a value of `roundness` stands for."""
    return float(f"{5 if step % 2 else 1}e{step // 2}")
