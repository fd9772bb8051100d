"""Histograms of binned columns, and the best condition or grid that they show.

`codes` has a row of bin numbers for each row of a table. Each row's `derivatives` are a pair: the
first two of its log likelihood with respect to its score, signed as y - p and p (1 - p) are for two
classes. A pair is held as one complex number, so that one instruction adds it to a histogram.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels.compiling import inlined, jit

Codes = NDArray[np.uint8]
Pairs = NDArray[np.complex128]

# Added to a level's hessian before levels are ranked, so that rare ones stay near the middle.
_LEVEL_SMOOTHING = 2.0
# Neighbouring thresholds give nearly the same rows, so a column offers about this many choices.
_DISTINCT_THRESHOLDS = 8
_TIE = 1e-6
_EMPTY = 1e-10  # what rounding may leave in a bin, once its rows are subtracted


def _pair_adder(typing: Any, sums: Any, place: Any, pair: Any) -> Any:
    """`sums.flat[place] += pair`, which numba would do one half at a time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, position, halves = arguments
        vector = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
        for k in range(2):
            half = builder.extract_value(halves, k)
            vector = builder.insert_element(vector, half, ir.IntType(32)(k))
        data = context.make_array(signature.args[0])(context, builder, array).data
        address = builder.bitcast(builder.gep(data, [position]), vector.type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)
        return context.get_dummy_value()

    return types.none(sums, types.intp, pair), emit


_add_pair: Any = intrinsic(_pair_adder)


@inlined
def fill(
    sums: Pairs, codes: Codes, columns: Indices, starts: Indices, rows: Indices, derivatives: Pairs
) -> None:
    """With a histogram of the `rows` for each of the `columns`, which begins at its start."""
    sums.fill(0)
    for signed in rows:
        row = np.uint64(signed)  # unsigned, which spares a test of each index
        pair = derivatives[row]
        for k in range(len(columns)):
            _add_pair(sums, starts[k] + codes[row, np.uint64(columns[k])], pair)


@inlined
def lay_out(starts: Indices, sizes: Indices, columns: Indices) -> None:
    for k, j in enumerate(columns):
        starts[k + 1] = starts[k] + sizes[j]


@inlined
def rank_bins(sums: Pairs, ordered: bool, order: Indices, keys: Array) -> int:
    """Fill `order` with the bins that hold rows, a category's by mean gradient. Gives the count."""
    count = 0
    for code in range(len(sums)):
        order[np.uint64(count)] = code
        count += sums[code].imag > _EMPTY
    for last in range(0 if ordered else count):
        code, place = order[last], last
        key = sums[code].real / (sums[code].imag + _LEVEL_SMOOTHING)
        while place and keys[place - 1] > key + 1e-9:
            keys[place], order[place] = keys[place - 1], order[place - 1]
            place -= 1
        keys[place], order[place] = key, code
    return count


@inlined
def mark(mask: Mask, order: Indices, count: int, cut: int, ordered: bool, low: bool) -> None:
    """Mark the first `cut` ranked bins if `low`, and otherwise the rest."""
    for code in range(len(mask)):
        mask[code] = ordered and (2 * code <= order[cut - 1] + order[cut] - 1) == low
    if not ordered:
        for place in range(count):
            mask[order[place]] = (place < cut) == low


@jit
def best_conditions(
    codes: Codes,
    sizes: Indices,
    ordered: Mask,
    searched: Indices,
    rows: Indices,
    derivatives: Pairs,
    whole_hessian: float,
    price: float,
) -> tuple[Array, Array, Mask, int]:
    """For each `searched` column, the bins in which `rows` stand out most from the whole table.

    Gives their squared z-scores, the logs of the numbers of like conditions, the bins, and the best
    column. The best has the most of the first less `price` times the second.
    """
    columns, width = len(sizes), sizes.max()
    masks, leader, lead = np.zeros((columns, width), np.bool_), 0, -np.inf
    starts, found = np.zeros(len(searched) + 1, np.intp), np.zeros((2, columns))
    lay_out(starts, sizes, searched)
    histograms = np.zeros(starts[-1], np.complex128)
    fill(histograms, codes, searched, starts, rows, derivatives)
    found[0].fill(-np.inf)
    order, keys, whole = np.zeros(width, np.intp), np.zeros(width), 0j
    for pair in histograms[: starts[1]]:
        whole += pair
    for k, j in enumerate(searched):
        sums = histograms[starts[k] : starts[k + 1]]
        count, found[0, j] = rank_bins(sums, ordered[j], order, keys), 0.0
        choices = math.log(2 * min(max(count - 1, 1), _DISTINCT_THRESHOLDS)) if ordered[j] else 0.0
        best, best_cut, best_low, below = -np.inf, 0, True, 0j
        for cut in range(1, count):
            below += sums[np.uint64(order[cut - 1])]
            if not ordered[j]:
                choices += math.log((count - cut + 1) / cut)
            for side in range(2):
                inside = whole - below if side else below
                variance = inside.imag * (1 - inside.imag * (1 / whole_hessian)) + 1
                if inside.real**2 > (best + 1e-9 + price * choices) * variance:
                    found[0, j], found[1, j] = inside.real**2 / variance, choices
                    best, best_cut, best_low = found[0, j] - price * choices, cut, not side
        if best_cut:
            mark(masks[j], order, count, best_cut, ordered[j], best_low)
        found[1, j] += math.log(columns)
        if found[0, j] - price * found[1, j] > lead + _TIE:
            leader, lead = j, found[0, j] - price * found[1, j]
    return found[0], found[1], masks, leader


@jit
def rows_inside(
    codes: Codes, column: int, mask: Mask, rows: Indices, derivatives: Pairs
) -> tuple[Indices, complex]:
    """Those of the `rows` whose bin is marked, and the sum of their derivatives."""
    inside, total = rows.copy(), 0j
    inside = inside[: partition(inside, codes, column, mask)]
    for row in inside:
        total += derivatives[np.uint64(row)]
    return inside, total


@inlined
def partition(rows: Indices, codes: Codes, column: int, mask: Mask) -> int:
    """Move the rows whose bin is marked to the front. Gives their count."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[np.uint64(count)] = rows[np.uint64(count)], row
        count += mask[codes[np.uint64(row), np.uint64(column)]]
    return count


@jit
def grid_evidence(by_column: Codes, size: int, subsets: Indices, derivatives: Pairs) -> Array:
    """How far gradients cluster in the grid of each subset of columns, which have `size` bins.

    It is minus the log of Chernoff's bound on the tail of the cells' chi-squared statistic.
    """
    n, order, evidence = len(derivatives), subsets.shape[1], np.zeros(len(subsets))
    # The cells of each subset's first so many columns, which the next subset mostly shares.
    sums, cells = np.zeros(size**order, np.complex128), np.zeros((order + 1, n), np.uint16)
    for number in range(len(subsets)):
        shared = 0
        while number and shared < order and subsets[number, shared] == subsets[number - 1, shared]:
            shared += 1
        for k in range(shared, order):
            before, after, column = cells[k], cells[k + 1], by_column[subsets[number, k]]
            for row in range(n):
                after[row] = before[row] * np.uint16(size) + column[row]
        sums.fill(0)
        for row, cell in enumerate(cells[order]):
            _add_pair(sums, cell, derivatives[np.uint64(row)])
        statistic, freedom = 0.0, 0
        for pair in sums:
            statistic += pair.real**2 / (pair.imag + 1e-300)
            freedom += pair.imag > 0
        if statistic > freedom:
            evidence[number] = (statistic - freedom * (1 + math.log(statistic / freedom))) / 2
    return evidence
