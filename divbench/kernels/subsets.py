"""Kernel sums over the pairs within each of many subsets of the rows, for permutation tests.

Between two groups of four rows, a subset can take only 256 forms. Tabulating those sums first
replaces sixteen products by one look-up (the method of Arlazarov, Dinic, Kronrod and Faradzev).
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Mask
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.lanes import WIDTH, half_to_the, load, splat, store
from divbench.kernels.packets import aligned

_GROUP = 4
_FORMS = 2**_GROUP
_TABLE = _FORMS * _FORMS
_TABLES_AT_ONCE = 4


class PairSums(NamedTuple):
    """Over unordered pairs, with a column for each rate.

    The kernel `within` each subset, the kernel `by_row`, and its `squares` over all pairs.
    """

    within: Array
    by_row: Array
    squares: Array


def decaying_sums(
    bands: Iterable[tuple[int, NDArray[np.float32]]], power: int, rates: Array, subsets: Mask
) -> PairSums:
    """Of exp(-rate * distance ** power), for up to 16 `rates` and a `power` of 1 or 2.

    A band is a `start`, which is a multiple of 4, and the distances from some rows from there on
    to all rows from there on. `subsets` has the shape (subsets, rows).
    """
    count, rows = subsets.shape
    groups = -(-rows // _GROUP) + _TABLES_AT_ONCE
    forms = np.zeros((groups, count), np.uint8)
    for bit in range(_GROUP):
        members = subsets[:, bit::_GROUP].T
        forms[: len(members)] |= members.view(np.uint8) << bit
    halvings, within, by_row, squares, tables = (
        _zeros(size) for size in (1, count, rows, 1, _TABLES_AT_ONCE * _TABLE)
    )
    halvings[0, : len(rates)] = rates / math.log(2)
    for start, band in bands:
        own = forms[start // _GROUP :], by_row[start:]
        _add_band(band, power == 2, halvings, *own, within, squares, tables)
    return PairSums(within[:, : len(rates)], by_row[:, : len(rates)], squares[0, : len(rates)])


def _zeros(rows: int) -> Array:
    zeros = aligned(rows * WIDTH).reshape(rows, WIDTH)
    zeros[:] = 0
    return zeros


@jit
def _add_band(
    band: NDArray[np.float32],
    squared: bool,
    halvings: Array,
    forms: NDArray[np.uint8],
    by_row: Array,
    within: Array,
    squares: Array,
    tables: Array,
) -> None:
    for top in range(0, band.shape[0], _GROUP):
        for left in range(top, band.shape[1], _GROUP * _TABLES_AT_ONCE):
            for k in range(_TABLES_AT_ONCE):
                for i in range(_GROUP):
                    for j in range(_GROUP):
                        row, other, value = top + i, left + k * _GROUP + j, splat(0.0)
                        if row < band.shape[0] and row < other < band.shape[1]:
                            distance = np.float64(band[row, other])
                            distance *= distance if squared else 1.0
                            value = half_to_the(splat(distance) * load(halvings, 0))
                            store(by_row, row, load(by_row, row) + value)
                            store(by_row, other, load(by_row, other) + value)
                            store(squares, 0, load(squares, 0) + value * value)
                        store(tables, k * _TABLE + (_FORMS << i) + (1 << j), value)
                _complete(tables, k * _TABLE)
            own, others = np.uintp(top // _GROUP), left // _GROUP
            for subset in range(np.uintp(within.shape[0])):
                sums, first = load(within, subset), _FORMS * forms[own, subset]
                for k in range(_TABLES_AT_ONCE):
                    sums += load(tables, k * _TABLE + first + forms[np.uintp(others + k), subset])
                store(within, subset, sums)


@inlined
def _complete(tables: Array, first: int) -> None:
    """From the entries for one row of each group, those for any rows. No rows give 0."""
    for a in range(1, _FORMS):
        line, rest = first + a * _FORMS, a & (a - 1)
        for b in range(1, _FORMS):
            if rest:
                one, other = first + rest * _FORMS + b, line - rest * _FORMS + b
            else:
                one, other = line + (b & (b - 1)), line + (b & -b)
            store(tables, line + b, load(tables, one) + load(tables, other))
