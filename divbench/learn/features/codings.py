"""Ways to give each value of one column a whole number, fitted to the pooled rows.

They let the models see what a smooth curve cannot: levels, missing values, point masses,
and rounding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.grid import UNROUNDED, roundness, step_size
from divbench.kernels import places_among

MOST_BINS = 255
_FEWEST_BINS = 32
_ROWS_A_BIN = 8
_MOST_POINT_MASSES = 6
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
_POINT_MASS_Z = 4
# Rounding finer than this share of a column's width is how a file was saved, not what it holds.
_FINEST_STEP = 5e-4
_SINGLE_PRECISION = 1.2e-7
_LEAST_ROUND_SHARE = 0.01


class Coding(Protocol):
    """Maps values, with NaN for a missing value, to codes below `size`."""

    @property
    def size(self) -> int: ...

    def __call__(self, values: Array) -> Indices: ...


@dataclass(frozen=True)
class Listed:
    """Code 0 is missing, codes from 2 are `values` in their order, and 1 is any other value."""

    values: Array

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def __call__(self, values: Array) -> Indices:
        known = np.append(self.values, np.inf)
        places = places_among(self.values, values)
        return np.where(known[places] == values, places + 2, ~np.isnan(values))


@dataclass(frozen=True)
class Intervals:
    """Code 0 is a missing value, and the rest count the `edges` below a value."""

    edges: Array

    @classmethod
    def of(cls, distinct: Array, counts: Indices, alone: Array) -> Intervals:
        """Bins of about equal counts, with one for each value in `alone`."""
        rows = counts.sum()
        most = min(max(rows // _ROWS_A_BIN, _FEWEST_BINS), MOST_BINS - 2 * _MOST_POINT_MASSES - 2)
        bins = (2 * np.cumsum(counts) - counts) * most // (2 * rows)
        special = np.isin(distinct, alone)
        cut = (np.diff(bins) > 0) | special[1:] | special[:-1] | (len(distinct) <= most)
        return cls(distinct[:-1][cut] / 2 + distinct[1:][cut] / 2)

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def __call__(self, values: Array) -> Indices:
        return np.where(np.isnan(values), 0, 1 + places_among(self.edges, values))


@dataclass(frozen=True)
class Roundness:
    """How many of the `steps`, from the chain ..., 0.5, 1, 5, 10, ..., divide a value.

    They are numbered as `roundness` does.
    """

    steps: tuple[int, ...]

    @classmethod
    def of(cls, distinct: Array, counts: Indices, width: float) -> Roundness:
        """With the steps that divide some of the values, and not all."""
        largest = float(np.abs(distinct[counts.cumsum() <= 0.99 * counts.sum()]).max(initial=0))
        finest = max(_FINEST_STEP * width, 1000 * _SINGLE_PRECISION * largest)
        own, steps = _roundness(distinct), []
        chain = range(2 * math.floor(math.log10(finest)), 2 * math.ceil(math.log10(width)) + 2)
        for step in (each for each in chain if finest <= step_size(each) <= 2 * width):
            divided = own >= step
            share = counts @ divided / counts.sum()
            # A single round value is a point mass, or one level of a few.
            if _LEAST_ROUND_SHARE < share < 1 - _LEAST_ROUND_SHARE and divided.sum() > 2:
                steps.append(step)
        return cls(tuple(steps))

    @property
    def size(self) -> int:
        return len(self.steps) + 1

    def __call__(self, values: Array) -> Indices:
        return np.searchsorted(self.steps, _roundness(values), "right")


def _roundness(values: Array) -> Indices:
    """Every step divides 0, and none a missing value."""
    steps = np.where(values == 0, -UNROUNDED, roundness(np.nan_to_num(values)))
    return np.where(np.isnan(values), UNROUNDED, steps)


def point_masses(distinct: Array, counts: Indices) -> Array:
    """The values that are far commoner than their neighbours, in order."""
    commonest = np.argsort(-counts, kind="stable")[: 5 * _MOST_POINT_MASSES]
    around = np.pad(counts, 3, "reflect")[3 + commonest[:, None] + _NEIGHBOURS]
    usual = np.median(around, axis=1)
    excess = (counts[commonest] - 2 * usual) / np.sqrt(usual)
    chosen = np.argsort(-excess, kind="stable")[:_MOST_POINT_MASSES]
    return np.sort(distinct[commonest[chosen[excess[chosen] > _POINT_MASS_Z]]])
