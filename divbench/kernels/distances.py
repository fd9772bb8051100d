"""Distances over all pairs of rows, and their mean."""

import math
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array
from divbench._support.errors import NotApplicable
from divbench.kernels.compiling import jit
from divbench.kernels.lanes import WIDTH, broadcast, load, maximum, splat, store, total, where
from divbench.kernels.packets import add_distances, aligned, as_rows, pack, safe_unit
from divbench.kernels.products import MANY_COLUMNS, over_blocks
from divbench.kernels.threads import in_shares, run_shares

_TILE = 64


def mean_distance(points: ArrayLike, others: ArrayLike | None = None) -> float:
    """The mean distance from a row of `points` to one of `others`, or else to another of its own.

    >>> mean_distance([[0, 0], [3, 4]])
    5.0
    """
    rows = as_rows(points)
    own = others is None
    other = rows if others is None else as_rows(others, rows.shape[1])
    pairs = len(rows) * (len(other) - own) / (1 + own)
    if not pairs:
        raise NotApplicable("a mean distance needs a pair of rows")
    unit = safe_unit(rows, other)
    if unit != 1:
        rows, other = rows / unit, other / unit
    if rows.shape[1] >= MANY_COLUMNS:
        sums = over_blocks(_sum_of_roots, rows, other, own=own)
        return sum(each for _, _, each in sums) / pairs * unit
    packets = pack(rows)

    def work(first: int, step: int) -> float:
        return _add_roots(packets, len(rows), other, own, aligned(WIDTH * _TILE), first, step)

    seconds = pairs * (8e-10 + 4e-11 * rows.shape[1])
    return sum(in_shares(work, len(packets), seconds)) / pairs * unit


def _sum_of_roots(squared: Array, is_on_diagonal: bool) -> float:
    return float(np.sqrt(squared, out=squared).sum()) / (1 + is_on_diagonal)


def distance_matrix(
    points: ArrayLike,
    others: ArrayLike,
    metric: Literal["euclidean", "sqeuclidean", "cityblock"] = "euclidean",
) -> Array:
    """SciPy's `cdist`, but quicker.

    >>> distance_matrix([[0, 0]], [[3, 4]], "cityblock")
    array([[7.]])
    """
    rows = as_rows(points)
    other = as_rows(others, rows.shape[1])
    matrix = np.empty((len(rows), len(other)))
    if not matrix.size:
        return matrix
    if rows.shape[1] < MANY_COLUMNS or metric == "cityblock":
        work = partial(_add_gaps, rows, pack(other), metric != "cityblock", matrix)
        run_shares(work, -(-len(rows) // _TILE), matrix.size * (5e-10 + 5e-11 * rows.shape[1]))
    else:
        for i, j, squared in over_blocks(lambda squared, _: squared, rows, other, own=False):
            matrix[i, j] = squared
    return np.sqrt(matrix, out=matrix) if metric == "euclidean" else matrix


@jit
def _add_gaps(
    rows: Array, packets: Array, squared: bool, sums: Array, first: int, step: int
) -> None:
    columns, zero, spare = rows.shape[1], splat(0.0), np.empty(WIDTH)
    for top in range(first * _TILE, len(rows), step * _TILE):
        for packet in range(len(packets)):
            for row in range(top, min(top + _TILE, len(rows))):
                lanes = zero
                for j in range(columns):
                    gap = load(packets, packet * columns + j) - broadcast(rows, row * columns + j)
                    lanes += gap * gap if squared else maximum(gap, zero - gap)
                if (packet + 1) * WIDTH <= sums.shape[1]:
                    store(sums[row], packet, lanes)
                else:
                    store(spare, 0, lanes)
                    for lane in range(sums.shape[1] % WIDTH):
                        sums[row, packet * WIDTH + lane] = spare[lane]


@jit
def _add_roots(
    packets: Array, queries: int, points: Array, own: bool, tile: Array, first: int, step: int
) -> float:
    """If `own`, the sum covers only the pairs above the diagonal."""
    count, result, zero = points.shape[0], 0.0, splat(0.0)
    for packet in range(first, packets.shape[0], step):
        base, sums = packet * WIDTH, zero
        for low in range(base if own else 0, count, _TILE):
            size = _TILE if low + _TILE < count else count - low
            for i in range(size):
                store(tile, i, add_distances(zero, packets, packet, points, low + i))
            if own and low == base:  # only the rows before each point count
                for i in range(WIDTH):
                    store(tile, i, where((1 << i) - 1, load(tile, i), zero))
            for i in range(size * WIDTH):
                tile[np.uintp(i)] = math.sqrt(tile[np.uintp(i)])
            for i in range(size):
                sums += load(tile, i)
        in_use = (1 << (queries - base)) - 1 if queries - base < WIDTH else -1
        result += total(where(in_use, sums, zero))
    return result
