"""Distances in many columns, from matrix products: |x - y|^2 = |x|^2 + |y|^2 - 2 x.y.

A product is several times as quick as differences, but loses digits where rows are much nearer to
each other than to the origin. So rows are centred, and a distance that may still have lost too
many is computed again from differences. Blocks keep the memory linear.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench._support.parallel import in_threads, serial_algebra
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.lanes import WIDTH, load, multiply_add, splat, total
from divbench.kernels.packets import safe_unit

T = TypeVar("T")
Singles = NDArray[np.float32]

# From about this many columns, products beat differences.
MANY_COLUMNS = 128
# A tree still prunes many rows if this few directions hold this share of their spread.
_MANY_ROWS, _FEW_DIRECTIONS, _MOST_OF_THE_SPREAD = 2000, 6, 0.95
_BLOCK_ROWS, _POINTS_AT_ONCE = 850, 8192
# A squared distance under this share of |x|^2 + |y|^2 has lost over 6 of its 53 bits.
_CANCELLED = 2.0**-6
_SINGLE_ROUNDING, _SINGLE_UNDERFLOW = 2.0**-24, 2.0**-120
_LARGEST_SINGLE_NORM = 1e60
_RUN = 32


def centre_of(rows: Array) -> Array:
    """The median of a few of the rows, which no outlier moves."""
    few = np.sort(rows[:: len(rows) // 32 + 1], axis=0)
    return np.asarray(few[len(few) // 2])


def suits_a_tree(rows: Array) -> bool:
    """Whether a k-d tree would search these rows sooner than products."""
    if rows.shape[1] < MANY_COLUMNS or len(rows) < _MANY_ROWS:
        return bool(rows.shape[1] < MANY_COLUMNS)
    some = rows[:: len(rows) // 64]
    some = some / safe_unit(some)
    spreads = np.linalg.svd(some - some.mean(axis=0), compute_uv=False) ** 2
    return bool(spreads[:_FEW_DIRECTIONS].sum() > _MOST_OF_THE_SPREAD * spreads.sum())


def over_blocks(
    reduce: Callable[[Array, bool], T], queries: Array, points: Array, *, own: bool
) -> Iterator[tuple[slice, slice, T]]:
    """`reduce(squared distances, is on the diagonal)` of each block, after its rows and columns.

    If the points are the queries' `own`, the blocks below the diagonal are left out.
    """
    centre = centre_of(points)
    right = points - centre
    left = right if own else queries - centre
    left_norms, right_norms = (np.einsum("ij,ij->i", each, each) for each in (left, right))

    def work(block: tuple[slice, slice]) -> tuple[slice, slice, T]:
        i, j = block
        squared = left[i] @ right[j].T
        _complete(squared, left_norms[i], right_norms[j], queries[i], points[j])
        return i, j, reduce(squared, own and i == j)

    blocks = product(_blocks(len(queries)), _blocks(len(points)))
    with serial_algebra():
        yield from in_threads(work, ((i, j) for i, j in blocks if not own or i.start <= j.start))


def _blocks(rows: int) -> list[slice]:
    count = -(-rows // _BLOCK_ROWS)
    return [slice(*ends) for ends in pairwise(rows * k // count for k in range(count + 1))]


@jit
def _complete(
    products: Array, left_norms: Array, right_norms: Array, queries: Array, points: Array
) -> None:
    """Turn dot products into squared distances."""
    for i in range(products.shape[0]):
        row, doubtful = products[i], 0
        for j in range(len(row)):
            norms = left_norms[i] + right_norms[j]
            row[j] = norms - 2 * row[j]
            doubtful += row[j] < _CANCELLED * norms
        for j in range(len(row) if doubtful else 0):
            if row[j] < _CANCELLED * (left_norms[i] + right_norms[j]):
                row[j] = _squared_distance(queries[i], points[j])


class Rounded(NamedTuple):
    """Rows in single precision, after taking a `centre` away and multiplying by a `scale`.

    In d columns, rounding moves a squared distance by under (d + 4) u (|x|^2 + |y|^2), with u the
    unit roundoff (Higham 2002, section 3.1). `lows` and `highs` are the squared norms less and
    plus their part of that, so they turn a dot product into bounds on a squared distance.
    """

    singles: Singles
    lows: Array
    highs: Array
    centre: Array
    scale: float

    @classmethod
    def of(cls, rows: Array, like: Self | None = None) -> Self:
        centre = like.centre if like else centre_of(rows)
        # A power of two scales exactly, and keeps the points within the range of a single.
        scale = like.scale if like else math.ldexp(1.0, min(-math.frexp(np.ptp(rows))[1], 400))
        singles, norms = np.empty(rows.shape, np.float32), np.empty(len(rows))
        _round(rows, centre, scale, singles, norms)
        error = (rows.shape[1] + 4) * (1.1 * _SINGLE_ROUNDING * norms + _SINGLE_UNDERFLOW)
        too_far = norms > _LARGEST_SINGLE_NORM  # for them, every point is a candidate
        singles[too_far], norms[too_far], error[too_far] = 0, 0, np.inf
        return cls(singles, norms - error, norms + error, centre, scale)


def nearest_by_products(
    queries: Array, points: Array, rounded: Rounded, k: int, *, own: bool
) -> tuple[Array, Indices]:
    """Squared distances to the k nearest points, and their indices, given the `rounded` points.

    Every point that single precision leaves in doubt is measured again.
    """
    squared, found = np.full((len(queries), k), np.inf), np.empty((len(queries), k), np.intp)
    selves = np.arange(len(queries)) if own else np.full(len(queries), -1)

    def work(i: slice) -> None:
        asking = Rounded.of(queries[i], like=rounded)
        for start in range(0, len(points), _POINTS_AT_ONCE):
            j = slice(start, start + _POINTS_AT_ONCE)
            products = asking.singles @ rounded.singles[j].T
            left = queries[i], selves[i], asking.lows, asking.highs
            right = points[j], start, rounded.lows[j], rounded.highs[j]
            _sift(products, rounded.scale**2, *left, *right, squared[i], found[i])

    with serial_algebra():
        list(in_threads(work, _blocks(len(queries))))
    return squared, found


@jit
def squared_lengths(rows: Array, edges: Indices) -> Array:
    lengths = np.empty(len(edges))
    for i in range(len(edges)):
        lengths[i] = _squared_distance(rows[edges[i, 0]], rows[edges[i, 1]])
    return lengths


@jit
def _round(rows: Array, centre: Array, scale: float, singles: Singles, norms: Array) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            singles[i, j] = (rows[i, j] - centre[j]) * scale
        norms[i] = _squared_distance(rows[i], centre) * scale**2


@jit
def _sift(
    products: Singles,
    scale: float,
    queries: Array,
    selves: Indices,
    query_lows: Array,
    query_highs: Array,
    points: Array,
    first_point: int,
    lows: Array,
    highs: Array,
    squared: Array,
    found: Indices,
) -> None:
    """Measure the points whose lower bound is under the k-th least upper bound.

    The bounds and the `products` are `scale` times as large as the distances.
    """
    count, last = len(points), squared.shape[1] - 1
    ceilings, unused = np.empty(last + 1), np.empty(last + 1, np.intp)
    candidates = np.empty(count, np.intp)
    for i in range(len(queries)):
        row, held = products[i], 0
        for rank in range(last + 1):
            ceilings[rank] = squared[i, rank] * scale
        bar = ceilings[last] - query_lows[i]
        for start in range(0, count, _RUN):
            if start + _RUN <= count and not _any_under(bar, lows, row, start):
                continue
            for j in range(start, min(start + _RUN, count)):
                if lows[j] - 2 * row[j] <= bar and first_point + j != selves[i]:
                    candidates[held] = j
                    held += 1
                    high = query_highs[i] + highs[j] - 2 * row[j]
                    if high < ceilings[last]:
                        bar = _insert(ceilings, unused, high, j) - query_lows[i]
        for j in candidates[:held]:
            if lows[j] - 2 * row[j] <= bar:
                distance = _squared_distance(queries[i], points[j])
                if distance < squared[i, last]:
                    _insert(squared[i], found[i], distance, first_point + j)


@inlined
def _insert(squared: Array, found: Indices, distance: float, point: int) -> float:
    """Put a point in a sorted list, and return the list's last distance."""
    place = len(squared) - 1
    while place > 0 and squared[place - 1] > distance:
        squared[place], found[place] = squared[place - 1], found[place - 1]
        place -= 1
    squared[place], found[place] = distance, point
    return float(squared[-1])


@inlined
def _any_under(bar: float, lows: Array, products: Singles, start: int) -> bool:
    """Over one run of points, without a branch, so that it is vectorised."""
    found = False
    for step in range(_RUN):
        j = np.uintp(start + step)
        found |= lows[j] - 2 * products[j] <= bar
    return found


@inlined
def _squared_distance(x: Array, y: Array) -> float:
    sums = splat(0.0)
    for part in range(len(x) // WIDTH):
        gap = load(x, part) - load(y, part)
        sums = multiply_add(gap, gap, sums)
    result = total(sums)
    for j in range(len(x) // WIDTH * WIDTH, len(x)):
        result += (x[j] - y[j]) ** 2
    return float(result)
