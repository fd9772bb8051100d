"""Orders for columns, and their values, that do not depend on how a file arranged them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask

_FEWEST_TO_PACK = 10_000
_FEWEST_GLIMPSED = 600


def sorting_order(values: Array) -> Indices:
    """A stable `argsort`. Sorting is quicker, so each index rides in its value's last bits."""
    if len(values) < _FEWEST_TO_PACK:
        return np.argsort(values, kind="stable")
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.fmin(values + 0.0, np.inf).view(np.int64)  # with no -0 and no NaN
    order = keys >> 63
    order &= np.iinfo(np.int64).max
    keys ^= order  # the bits of negative floats count backwards
    keys &= ~low_bits
    keys |= np.arange(len(values))
    keys.sort()
    np.bitwise_and(keys, low_bits, out=order)
    keys ^= order
    alike = keys[1:] == keys[:-1]
    unsettled = np.flatnonzero(np.append(alike, False) | np.append(False, alike))
    rows = order[unsettled]
    order[unsettled] = rows[np.argsort(values[rows], kind="stable")]
    return order


def distinct_and_codes(values: Array) -> tuple[Array, Indices]:
    """As `np.unique` with `return_inverse`, and sooner for a long column."""
    if len(values) < _FEWEST_TO_PACK:
        return np.unique(values, return_inverse=True)
    values = np.ascontiguousarray(values)
    if 2 * len(np.unique(values[:_FEWEST_GLIMPSED])) < _FEWEST_GLIMPSED:  # few to bisect among
        distinct = np.unique(values)
        return distinct, np.searchsorted(distinct, values)
    order = sorting_order(values)
    ordered = values.take(order)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1]))
    codes = np.empty(len(values), np.intp)
    codes[order] = np.cumsum(is_new) - 1
    return ordered[is_new], codes


def sorted_columns(rows: Array) -> Array:
    """Of shape (columns, rows): each column's values in order, and then its NaNs."""
    ordered = rows.T.copy()
    ordered.sort()
    return ordered


def glimpse(rows: Array) -> Array:
    """`sorted_columns` of enough random rows to show which columns need a closer look.

    It misses with a probability under 1e-10 the ties of a column in which half the rows repeat
    others, or in which one pair in 500 is equal.
    """
    count = max(_FEWEST_GLIMPSED, 8 * math.isqrt(len(rows)))
    if count < len(rows):
        rows = rows[np.random.default_rng(0).choice(len(rows), count, replace=False)]
    return sorted_columns(rows)


def count_ties(ordered: NDArray[Any]) -> Indices:
    """How many values repeat the one before, along the last axis. NaNs, which come last, do."""
    is_tied: Mask = (ordered[..., 1:] == ordered[..., :-1]) | np.isnan(ordered[..., :-1])
    return np.asarray(np.count_nonzero(is_tied, axis=-1))


def in_content_order(rows: Array) -> Array:
    """`rows` with the columns sorted by the shape of their values, whatever their units.

    A randomised method that starts with this gives one result for any order of the columns.
    """

    def shape(column: Array) -> tuple[float, list[float]]:
        scores = (column - column.mean()) / (column.std() or 1)
        return round(float(np.mean(np.square(scores**2))), 6), scores[:100].round(4).tolist()

    keys = [shape(column) for column in rows.T]
    return rows.take(sorted(range(len(keys)), key=keys.__getitem__), axis=1)
