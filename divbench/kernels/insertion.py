"""The exact minimum spanning tree in many columns, from one pass of matrix products.

Rows join the tree in blocks. The longest edge of a cycle is in no such tree, so a new edge is
measured only if no path between its ends is known to have shorter steps. With the tree's rows in
the order of its dendrogram, the longest step between two of them is the largest `gap` between
their places, and two sweeps find all of a new row's best paths.
"""

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.parallel import serial_algebra
from divbench.kernels.compiling import jit
from divbench.kernels.packets import root_of
from divbench.kernels.products import Rounded, Singles, squared_lengths
from divbench.kernels.threads import in_runs

_BLOCK_ROWS = 256
_SECONDS_PER_TERM = 3e-11


def tree_by_insertion(rows: Array) -> Indices:
    """Its edges as pairs of row indices. Of equally long ones, the first to be met wins."""
    rounded, count = Rounded.of(rows), len(rows)
    lows, highs = rounded.lows, rounded.highs
    edges, lengths = np.empty((0, 2), np.intp), np.empty(0)
    order, gaps = np.zeros(1, np.intp), np.zeros(1)
    for old in range(1, count, _BLOCK_ROWS):
        new = slice(old, min(old + _BLOCK_ROWS, count))
        products = _products(rounded.singles[: new.stop], rounded.singles[new])
        steps, is_open = np.empty(products[:old].shape), np.empty(products.shape, np.bool_)
        nearest = _sweep(products, lows, highs, order, gaps * rounded.scale**2, steps, is_open)
        # Two new rows have a path through the old row that is nearest to the first.
        paths = np.maximum(steps[nearest], steps[nearest].diagonal()[:, None])
        is_open[new] = np.triu(lows[new, None] + lows[new] - 2 * products[new] <= paths, 1)
        first, second = np.divmod(np.flatnonzero(is_open), new.stop - old)
        offered = np.column_stack([first, old + second])
        edges = np.concatenate([edges, offered])
        lengths = np.append(lengths, squared_lengths(rows, offered))
        order, gaps = np.empty(new.stop, np.intp), np.zeros(new.stop)
        kept = _kruskal(edges, lengths, np.argsort(lengths, kind="stable"), order, gaps)
        edges, lengths = edges[kept], lengths[kept]
    return edges


def _products(rows: Singles, others: Singles) -> Singles:
    products = np.empty((len(rows), len(others)), np.float32)

    def multiply(start: int, stop: int) -> None:
        np.matmul(rows[start:stop], others.T, out=products[start:stop])

    with serial_algebra():
        in_runs(multiply, len(rows), _SECONDS_PER_TERM * rows.size * len(others))
    return products


@jit
def _sweep(
    products: Singles,
    lows: Array,
    highs: Array,
    order: Indices,
    gaps: Array,
    steps: Array,
    is_open: Mask,
) -> Indices:
    """Fill in, for each old and new row, a ceiling on the longest step of their best path, and
    whether their own edge may be as short. Returns about each new row's nearest old one."""
    old, new = steps.shape
    new_lows, new_highs = lows[old:], highs[old:]
    carried, least, nearest = np.full(new, np.inf), np.full(new, np.inf), np.zeros(new, np.intp)
    for row in order:
        gap, high, dots, own = gaps[row], highs[row], products[row], steps[row]
        for j in range(new):
            direct, through = high + new_highs[j] - 2 * dots[j], max(carried[j], gap)
            carried[j] = own[j] = min(direct, through)
            nearest[j] = row if direct < least[j] else nearest[j]
            least[j] = min(direct, least[j])
    for row in order[::-1]:
        gap, low, dots, own, flags = gaps[row], lows[row], products[row], steps[row], is_open[row]
        for j in range(new):
            step = min(own[j], carried[j])
            own[j], carried[j] = step, max(step, gap)
            flags[j] = low + new_lows[j] - 2 * dots[j] <= step
    return nearest


@jit
def _kruskal(
    edges: Indices, lengths: Array, by_length: Indices, order: Indices, gaps: Array
) -> Indices:
    """Which edges form the tree. Each joins two chains of rows end to end, which at last gives
    the `order`, and each row's gap from the one before it."""
    count, joined = len(order), 0
    heads, tails, following = np.arange(count), np.arange(count), np.arange(count)
    kept, a = np.empty(count - 1, np.intp), 0
    for edge in by_length:
        a, b = root_of(heads, edges[edge, 0]), root_of(heads, edges[edge, 1])
        if a != b:
            following[tails[a]], tails[a], heads[b], gaps[b] = b, tails[b], a, lengths[edge]
            kept[joined] = edge
            joined += 1
    for place in range(count):
        order[place], a = a, following[a]
    return kept
