"""Ways to merge a column's values into cells, from the number of groups that have each value.

None looks at which sample a row is in.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.grid import UNROUNDED, roundness

_BINS = (4, 8, 16, 64, 256)
_ROWS_A_BIN = 8  # of the smaller sample
_BINS_BY_ROUNDNESS = 8
_LEVELS = (8, 64)
_MOST_CELLS = 10_000
_FEWEST_GROUPS = 3  # rarer cells are pooled


def of_levels(counts: Array) -> Iterator[Indices]:
    """Each level's cell, for the commonest few, for more, and for all."""
    yield from (commonest(counts, most) for most in (*_LEVELS, _MOST_CELLS))


def of_numbers(values: Array, counts: Array, fewest: float) -> Iterator[Indices]:
    """Each of the sorted values' cell: by size, by its exact value, and by how round it is.

    `fewest` is the number of rows with a value in the sample that has fewer.
    """
    for bins in _BINS:
        if bins == _BINS[0] or bins * _ROWS_A_BIN <= fewest:
            yield _ranges(counts, bins)
    yield commonest(counts, _MOST_CELLS)
    steps = roundness(values)
    if steps.min() < steps.max():
        steps -= UNROUNDED
        yield steps
        ranges = _ranges(counts, _BINS_BY_ROUNDNESS)
        yield steps * (ranges[-1] + 1) + ranges


def commonest(counts: Array, most: int) -> Indices:
    """A cell for each of the commonest values, and cell 0 for the rest."""
    common = np.flatnonzero(counts >= _FEWEST_GROUPS)
    common = np.sort(common[np.argsort(-counts[common], kind="stable")[:most]])
    cells = np.zeros(len(counts), np.intp)
    cells[common] = np.arange(1, len(common) + 1)
    return cells


def tidied(cells: Indices, counts: Array) -> Indices:
    """Numbered from 0 without holes, and with the rare ones pooled."""
    sizes = np.bincount(cells, counts)
    is_common = sizes >= _FEWEST_GROUPS
    has_rare = bool(sizes[~is_common].any())
    # Narrow: the cells are few, but a column may have as many values as rows.
    numbers = np.where(is_common, np.cumsum(is_common) - (not has_rare), 0)
    return np.asarray(numbers.astype(np.int16)[cells])


def _ranges(counts: Array, bins: int) -> Indices:
    """Ranges of rank, narrower in the tails. A point mass of half a bin gets one to itself."""
    total = counts.sum()
    edges = (1 - np.cos(np.pi * np.arange(1, bins) / bins)) / 2
    starts = np.zeros(len(counts) + 1, np.bool_)
    starts[np.searchsorted(np.cumsum(counts) - counts / 2, edges * total)] = True
    masses = np.flatnonzero(counts >= total / (2 * bins))
    starts[masses] = starts[masses + 1] = True
    return np.cumsum(starts[:-1])
