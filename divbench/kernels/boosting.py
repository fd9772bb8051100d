"""Gradient-boosted trees, grown on the `histograms` of binned columns."""

import math

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.histograms import Codes, Pairs, fill, lay_out, mark, partition, rank_bins
from divbench.kernels.logistic import probability

# The squared z-score that sorting the levels by chance alone brings, for each level: 2 / pi.
_CHANCE_GAIN_A_LEVEL = 0.64
_LEAST_LEAF_HESSIAN = 1.0
# Knuth's linear congruential generator, which is ample for choosing rows.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@inlined
def _best_split(
    sums: Pairs, order: Indices, count: int, whole: complex, ridge: float, least: float
) -> tuple[float, int, complex]:
    """The gain of the best cut if it is over `least`, the bins below that cut, and their sum."""
    best_cut, best_below, below = 0, 0j, 0j
    for cut in range(1, count):
        below += sums[np.uint64(order[cut - 1])]
        above = whole - below
        low, high = below.imag + ridge, above.imag + ridge
        gain = below.real**2 * high + above.real**2 * low  # times low * high, to spare a division
        if gain > (least + 1e-9) * low * high and min(below.imag, above.imag) > _LEAST_LEAF_HESSIAN:
            least, best_cut, best_below = gain / (low * high), cut, below
    return least, best_cut, best_below


@inlined
def _add_tree(scores: Array, codes: Codes, columns: Indices, masks: Mask, leaves: Array) -> None:
    nodes, first = np.zeros(len(codes), np.uint64), 1
    nodes.fill(1)
    while first < len(leaves):
        for row in range(len(codes)):
            node = nodes[row]
            nodes[row] = node + node + masks[node, codes[row, np.uint64(columns[node])]]
        first *= 2
    for row in range(len(codes)):
        scores[row] += leaves[nodes[row] - np.uint64(len(leaves))]


@jit
def grow_trees(
    codes: Codes,
    sizes: Indices,
    ordered: Mask,
    y: Array,
    weights: Array,
    logistic: bool,
    scores: Array,
    training: Indices,
    offered: Indices,
    bag_share: float,
    seed: int,
    rate: float,
    ridge: float,
    columns: Indices,
    masks: Mask,
    leaves: Array,
) -> None:
    """Boost all `scores` in place, by one complete tree for each row of `offered` columns.

    The loss, on the `training` rows, is the log loss if `logistic`, or else half the squared error.
    Node k, from 1, sends the bins in `masks[tree, k]` of `columns[tree, k]` on to node 2 k + 1, and
    the others to 2 k. The three outputs must start as zeros.
    """
    n, (trees, leaf_count, width), tried = len(y), masks.shape, offered.shape[1]
    depth = round(math.log2(leaf_count))
    # Depth first, a level needs only the histograms of two siblings.
    histograms = np.zeros((depth + 1, 2, tried * width), np.complex128)
    starts, order, keys = np.zeros(tried + 1, np.intp), np.zeros(width, np.intp), np.zeros(width)
    derivatives, bag, state = np.zeros(n, np.complex128), np.zeros(n, np.intp), np.uint64(seed)
    for tree in range(trees):
        for row in range(n):  # all of them, since that is vectorised
            fitted = probability(scores[row]) if logistic else scores[row]
            hessian = fitted * (1 - fitted) + 1e-6 if logistic else 1.0
            derivatives[row] = complex(weights[row] * (y[row] - fitted), weights[row] * hessian)
        size, total = 0, 0j
        for drawn in training:
            state = state * _MULTIPLIER + _INCREMENT
            bag[np.uint64(size)] = drawn
            size += int((state >> np.uint64(40)) < bag_share * 2**24)
        for row in bag[:size]:
            total += derivatives[np.uint64(row)]
        lay_out(starts, sizes, offered[tree])
        fill(histograms[0, 1, : starts[-1]], codes, offered[tree], starts, bag[:size], derivatives)
        waiting = [(1, 0, 0, size, total)]
        while waiting:
            node, level, first, last, whole = waiting.pop()
            own, split, high = histograms[level, node % 2], False, 0j
            best = whole.real**2 / (whole.imag + ridge)
            for k in range(tried if level < depth and whole.imag > 2 * _LEAST_LEAF_HESSIAN else 0):
                j, sums = offered[tree, k], own[starts[k] : starts[k + 1]]
                count = rank_bins(sums, ordered[j], order, keys)
                by_chance = 0.0 if ordered[j] else _CHANCE_GAIN_A_LEVEL * max(count - 4, 0)
                gain, cut, below = _best_split(sums, order, count, whole, ridge, best + by_chance)
                if cut:
                    best, split, high, columns[tree, node] = gain - by_chance, True, below, j
                    mark(masks[tree, node], order, count, cut, ordered[j], True)
            if not split:
                leaf = (node << depth - level) - leaf_count
                leaves[tree, leaf] = rate * whole.real / (whole.imag + ridge)
                continue
            middle = first
            if level + 1 < depth:  # the larger child's histograms are what the smaller leaves
                middle += partition(bag[first:last], codes, columns[tree, node], masks[tree, node])
                smaller = int(middle - first < last - middle)
                rows = bag[first:middle] if smaller else bag[middle:last]
                sums, rest = histograms[level + 1, smaller], histograms[level + 1, 1 - smaller]
                fill(sums[: starts[-1]], codes, offered[tree], starts, rows, derivatives)
                for place in range(starts[-1]):
                    rest[place] = own[place] - sums[place]
            waiting.append((2 * node + 1, level + 1, first, middle, high))
            waiting.append((2 * node, level + 1, middle, last, whole - high))
        _add_tree(scores, codes, columns[tree], masks[tree], leaves[tree])


@jit
def sum_trees(codes: Codes, columns: Indices, masks: Mask, leaves: Array) -> Array:
    """What the trees of `grow_trees` add to each row's score."""
    total = np.zeros(len(codes))
    for tree in range(len(leaves)):
        _add_tree(total, codes, columns[tree], masks[tree], leaves[tree])
    return total
