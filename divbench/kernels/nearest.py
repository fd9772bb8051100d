"""Exact nearest neighbours.

Sixteen queries walk the tree together. Its leaves grow with the dimension, so that where
nothing can be pruned the walk is a blocked brute-force search. In many columns, matrix products
find the candidates instead.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError, NotApplicable
from divbench.kernels.compiling import jit
from divbench.kernels.kdtree import AXIS, LEFT, START, STOP, Tree
from divbench.kernels.lanes import (
    WIDTH,
    broadcast,
    count_lanes,
    first_lane,
    less,
    load,
    splat,
    store,
    unequal,
)
from divbench.kernels.packets import (
    add_distances,
    distances_to_box,
    insert,
    pack,
    packet_count,
    padded,
    safe_unit,
)
from divbench.kernels.products import nearest_by_products
from divbench.kernels.threads import run_shares

MIXED = -1.0  # the group of a node whose rows belong to several


def neighbours(
    queries: ArrayLike | Tree, points: ArrayLike | Tree, k: int
) -> tuple[Array, Indices]:
    """Distances to each query's k nearest points, nearest first, and those points' indices.

    Both have shape (queries, k). Equally distant points come in a repeatable, arbitrary order.
    """
    asking, tree = _indexed(queries), _indexed(points)
    if asking.rows.shape[1] != tree.rows.shape[1]:
        raise InputError(
            f"the samples have {asking.rows.shape[1]} and {tree.rows.shape[1]} columns"
        )
    _require_rows(k, k, len(tree))
    return _neighbours(asking, tree, k, own=False)


def own_neighbours(points: ArrayLike | Tree, k: int) -> tuple[Array, Indices]:
    """`neighbours` of a sample's own rows: each skips itself, but not its copies."""
    tree = _indexed(points)
    _require_rows(k, k + 1, len(tree))
    return _neighbours(tree, tree, k, own=True)


def _indexed(sample: ArrayLike | Tree) -> Tree:
    return sample if isinstance(sample, Tree) else Tree(sample)


def _require_rows(k: int, needed: int, rows: int) -> None:
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")
    if rows < needed:
        raise NotApplicable(f"k = {k} needs at least {needed} rows, but a sample has {rows}")


def _neighbours(asking: Tree, tree: Tree, k: int, *, own: bool) -> tuple[Array, Indices]:
    distances, indices = np.empty((len(asking), k)), np.empty((len(asking), k), dtype=np.intp)
    if len(asking) == 0:
        return distances, indices
    queries = asking.rows
    if (unit := safe_unit(asking.boxes[0], tree.boxes[0])) != 1:
        queries, tree = queries / unit, tree.divided_by(unit)

    def keep(part: slice, squared: Array, found: Indices) -> None:
        _put_back(asking.order[part], squared, found, unit, tree.order, distances, indices)

    if tree.is_flat:
        keep(slice(None), *nearest_by_products(queries, tree.rows, tree.rounded, k, own=own))
    else:
        groups, node_groups = np.arange(float(len(tree))), np.full(len(tree.nodes), MIXED)
        query_groups = groups if own else np.full(len(queries), -2.0)
        limits = np.full(len(queries), np.inf)
        search(queries, query_groups, limits, tree, groups, node_groups, k, keep)
    return distances, indices


@jit
def _put_back(
    rows: Indices,
    squared: Array,
    found: Indices,
    unit: float,
    order: Indices,
    distances: Array,
    indices: Indices,
) -> None:
    for i in range(squared.shape[0]):
        for rank in range(squared.shape[1]):
            distances[rows[i], rank] = math.sqrt(squared[i, rank]) * unit
            indices[rows[i], rank] = order[found[i, rank]]


def search(
    queries: Array,
    query_groups: Array,
    limits: Array,
    tree: Tree,
    groups: Array,
    node_groups: Array,
    k: int,
    keep: Callable[[slice, Array, Indices], None],
) -> None:
    """Find the k nearest of `tree.rows` outside each query's group and under its squared limit.

    `keep(part, squared, found)` receives, for a part of the queries, the squared distances and
    the positions in `tree.rows`. Where there are too few, these are the limit and -1.
    """
    count, columns = queries.shape
    leaf_rows = WIDTH if columns <= 4 else 2 * WIDTH if columns <= 12 else 8 * WIDTH
    indexed = (tree.rows, groups, tree.nodes, tree.boxes, node_groups, leaf_rows)
    packets = packet_count(count)

    def work(share: int, shares: int) -> None:
        # A share is a run of packets, since neighbouring ones visit the same nodes.
        part = slice(packets * share // shares * WIDTH, packets * (share + 1) // shares * WIDTH)
        squared = limits[part].repeat(k).reshape(-1, k)
        found = np.full(squared.shape, -1, dtype=np.intp)
        lanes, lane_groups = pack(queries[part]), padded(query_groups[part], MIXED)
        bounds = padded(limits[part], -1.0)
        stack, scratch = np.empty(64, dtype=np.intp), np.empty(WIDTH)
        _walk(squared, found, stack, scratch, lanes, lane_groups, bounds, *indexed)
        keep(part, squared, found)

    visited = min(len(tree), 70 * 2.0 ** min(columns, 30))
    # A packet of a few scattered queries has few nodes in common.
    scatter = min(max(math.sqrt(len(tree) / count), 1), WIDTH)
    run_shares(work, packets, scatter * count * (5e-8 * k + 9e-11 * visited * columns))


@jit
def _walk(
    squared: Array,
    found: Indices,
    stack: Indices,
    scratch: Array,
    packets: Array,
    lane_groups: Array,
    bounds: Array,
    points: Array,
    groups: Array,
    nodes: Indices,
    boxes: Array,
    node_groups: Array,
    leaf_rows: int,
) -> None:
    columns, zero = points.shape[1], splat(0.0)
    for packet in range(packets.shape[0]):
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            active = less(distances_to_box(packets, packet, boxes, node), load(bounds, packet))
            active &= unequal(load(lane_groups, packet), broadcast(node_groups, node))
            if not active:
                continue
            start, stop = nodes[node, START], nodes[node, STOP]
            if stop - start > leaf_rows:
                left, axis = nodes[node, LEFT], nodes[node, AXIS]
                split = broadcast(boxes, 2 * (left + 1) * columns + axis)
                on_left = active & less(load(packets, packet * columns + axis), split)
                right_first = 2 * count_lanes(on_left) < count_lanes(active)
                stack[depth], stack[depth + 1] = left + 1 - right_first, left + right_first
                depth += 2
                continue
            for point in range(start, stop):
                to_point = add_distances(zero, packets, packet, points, point)
                hits = less(to_point, load(bounds, packet))
                if not hits:
                    continue
                hits &= unequal(load(lane_groups, packet), broadcast(groups, point))
                store(scratch, 0, to_point)
                while hits:
                    lane = first_lane(hits)
                    hits &= hits - 1
                    row = packet * WIDTH + lane
                    bounds[row] = insert(squared, found, row, scratch[lane], point)
