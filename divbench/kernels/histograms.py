"""Compiled searches over binned columns: for the best condition, a tree, or a telling grid.

`codes` has a row of bin numbers for each row of a table. `gradient` and `hessian` are the first
two derivatives of each row's log likelihood with respect to its score, signed as y - p and
p (1 - p) are for two classes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels.compiling import inlined, jit

Codes = NDArray[np.uint8]

# Added to a level's hessian before levels are ranked, so that rare ones stay near the middle.
_LEVEL_SMOOTHING = 2.0
# Neighbouring thresholds give nearly the same rows, so a column offers about this many choices.
_DISTINCT_THRESHOLDS = 8
# The squared z-score that sorting the levels by chance alone brings, for each level: 2 / pi.
_CHANCE_GAIN_A_LEVEL = 0.64
_LEAST_LEAF_HESSIAN = 1.0
# Knuth's linear congruential generator, which is ample for choosing rows.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@inlined
def _rank_bins(sums: Array, size: int, ordered: bool, order: Indices, keys: Array) -> int:
    """Fill `order` with the bins that hold rows, a category's by mean gradient. Gives the count."""
    count = 0
    for code in range(size):
        if sums[code, 1] > 0:
            place = count
            if not ordered:
                key = sums[code, 0] / (sums[code, 1] + _LEVEL_SMOOTHING)
                while place and keys[place - 1] > key + 1e-9:
                    keys[place], order[place] = keys[place - 1], order[place - 1]
                    place -= 1
                keys[place] = key
            order[place] = code
            count += 1
    return count


@inlined
def _mark(mask: Mask, order: Indices, count: int, cut: int, ordered: bool, low: bool) -> None:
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
    gradient: Array,
    hessian: Array,
    whole_hessian: float,
    price: float,
    masks: Mask,
) -> Array:
    """For each `searched` column, the bins in which `rows` stand out most from the whole table.

    Fills `masks`. The result has a row of squared z-scores, and a row with the log of the number
    of like conditions; the best condition has the most of the first less `price` times the second.
    """
    columns, width = masks.shape
    sums, found = np.zeros((len(searched), width, 2)), np.zeros((2, columns))
    found[0].fill(-np.inf)
    order, keys = np.zeros(width, np.intp), np.zeros(width)
    all_gradient = all_hessian = 0.0
    for row in rows:
        all_gradient += gradient[row]
        all_hessian += hessian[row]
        own_gradient, own_hessian = gradient[row], hessian[row]
        for k in range(len(searched)):
            code = codes[row, np.uint64(searched[k])]  # unsigned, which spares a test of the index
            sums[k, code, 0] += own_gradient
            sums[k, code, 1] += own_hessian
    for k, j in enumerate(searched):
        count, found[0, j] = _rank_bins(sums[k], sizes[j], ordered[j], order, keys), 0.0
        choices = math.log(2 * min(max(count - 1, 1), _DISTINCT_THRESHOLDS)) if ordered[j] else 0.0
        best, best_cut, best_low, low_gradient, low_hessian = -np.inf, 0, True, 0.0, 0.0
        for cut in range(1, count):
            low_gradient += sums[k, order[cut - 1], 0]
            low_hessian += sums[k, order[cut - 1], 1]
            if not ordered[j]:
                choices += math.log((count - cut + 1) / cut)
            for low in (True, False):
                inside = low_gradient if low else all_gradient - low_gradient
                weight = low_hessian if low else all_hessian - low_hessian
                squared = inside * inside / (weight * (1 - weight / whole_hessian) + 1)
                if squared - price * choices > best + 1e-9:
                    best, best_cut, best_low = squared - price * choices, cut, low
                    found[0, j], found[1, j] = squared, choices
        if best_cut:
            _mark(masks[j], order, count, best_cut, ordered[j], best_low)
    return found


@jit
def grow_trees(
    codes: Codes,
    sizes: Indices,
    ordered: Mask,
    y: Array,
    weights: Array,
    logistic: bool,
    scores: Array,
    offered: Indices,
    bag_share: float,
    seed: int,
    rate: float,
    ridge: float,
    columns: Indices,
    masks: Mask,
    leaves: Array,
) -> None:
    """Boost `scores` in place, by one complete tree for each row of `offered` columns.

    The loss is the weighted log loss of logits if `logistic`, and otherwise half the squared error.
    Node k, from 1, sends the bins in `masks[tree, k]` of `columns[tree, k]` on to node 2 k + 1, and
    the others to 2 k. The three outputs must start as zeros.
    """
    n, (trees, leaf_count, width), tried = len(y), masks.shape, offered.shape[1]
    sums = np.zeros((leaf_count, tried, width, 2))
    totals, order, keys = np.zeros((2 * leaf_count, 2)), np.zeros(width, np.intp), np.zeros(width)
    gradient, hessian = np.zeros(n), np.zeros(n)
    nodes, in_bag = np.zeros(n, np.intp), np.zeros(n, np.bool_)
    state = np.uint64(seed)
    for tree in range(trees):
        for row in range(n):
            state = state * _MULTIPLIER + _INCREMENT
            in_bag[row], nodes[row] = (state >> np.uint64(40)) < bag_share * 2**24, 1
            if in_bag[row]:
                fitted = 1 / (1 + math.exp(-scores[row])) if logistic else scores[row]
                gradient[row] = weights[row] * (y[row] - fitted)
                hessian[row] = weights[row] * (fitted * (1 - fitted) + 1e-6 if logistic else 1.0)
        totals.fill(0)
        for row in range(n):
            totals[1, 0] += in_bag[row] * gradient[row]
            totals[1, 1] += in_bag[row] * hessian[row]
        first = 1
        while first < leaf_count:
            sums[first : 2 * first].fill(0)
            for row in range(n):
                if in_bag[row]:
                    place = np.uint64(nodes[row])  # unsigned, which spares a test of each index
                    own_gradient, own_hessian = gradient[row], hessian[row]
                    for k in range(tried):
                        code = codes[row, np.uint64(offered[tree, k])]
                        sums[place, k, code, 0] += own_gradient
                        sums[place, k, code, 1] += own_hessian
            for node in range(first, 2 * first):
                whole, weight = totals[node, 0], totals[node, 1]
                best = whole * whole / (weight + ridge)
                for k in range(tried):
                    j = offered[tree, k]
                    count = _rank_bins(sums[node, k], sizes[j], ordered[j], order, keys)
                    by_chance = 0.0 if ordered[j] else _CHANCE_GAIN_A_LEVEL * max(count - 4, 0)
                    best_cut, low, low_weight = 0, 0.0, 0.0
                    for cut in range(1, count):
                        low += sums[node, k, order[cut - 1], 0]
                        low_weight += sums[node, k, order[cut - 1], 1]
                        gain = low * low / (low_weight + ridge) - by_chance
                        gain += (whole - low) * (whole - low) / (weight - low_weight + ridge)
                        lightest = min(low_weight, weight - low_weight)
                        if gain > best + 1e-9 and lightest > _LEAST_LEAF_HESSIAN:
                            best, best_cut = gain, cut
                            totals[2 * node + 1, 0], totals[2 * node + 1, 1] = low, low_weight
                    if best_cut:
                        columns[tree, node] = j
                        _mark(masks[tree, node], order, count, best_cut, ordered[j], True)
                totals[2 * node, 0] = whole - totals[2 * node + 1, 0]
                totals[2 * node, 1] = weight - totals[2 * node + 1, 1]
            for row in range(n):
                node = nodes[row]
                nodes[row] = 2 * node + masks[tree, node, codes[row, columns[tree, node]]]
            first *= 2
        for leaf in range(leaf_count):
            node = leaf_count + leaf
            leaves[tree, leaf] = rate * totals[node, 0] / (totals[node, 1] + ridge)
        for row in range(n):
            scores[row] += leaves[tree, nodes[row] - leaf_count]


@jit
def sum_trees(codes: Codes, columns: Indices, masks: Mask, leaves: Array) -> Array:
    """What the trees of `grow_trees` add to each row's score."""
    total, nodes = np.zeros(len(codes)), np.zeros(len(codes), np.intp)
    trees, leaf_count = leaves.shape
    for tree in range(trees):
        nodes.fill(1)
        first = 1
        while first < leaf_count:
            for row in range(len(codes)):
                node = nodes[row]
                nodes[row] = 2 * node + masks[tree, node, codes[row, columns[tree, node]]]
            first *= 2
        for row in range(len(codes)):
            total[row] += leaves[tree, nodes[row] - leaf_count]
    return total


@jit
def grid_evidence(
    by_column: Codes, size: int, subsets: Indices, residuals: Array, variances: Array
) -> Array:
    """How far residuals cluster in the grid of each subset of columns, which have `size` bins.

    It is minus the log of Chernoff's bound on the tail of the cells' chi-squared statistic.
    """
    n, evidence = len(residuals), np.zeros(len(subsets))
    sums, cells = np.zeros((size ** subsets.shape[1], 2)), np.zeros(n, np.uint16)
    for number in range(len(subsets)):
        cells.fill(0)
        sums.fill(0)
        for j in subsets[number]:
            for row in range(n):
                cells[row] = cells[row] * size + by_column[j, row]
        for row in range(n):
            sums[cells[row], 0] += residuals[row]
            sums[cells[row], 1] += variances[row]
        statistic, freedom = 0.0, 0
        for cell in range(len(sums)):
            if sums[cell, 1] > 0:
                statistic += sums[cell, 0] * sums[cell, 0] / sums[cell, 1]
                freedom += 1
        if statistic > freedom:
            evidence[number] = (statistic - freedom * (1 + math.log(statistic / freedom))) / 2
    return evidence
