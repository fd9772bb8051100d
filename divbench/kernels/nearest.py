"""Exact nearest neighbours.

Sixteen queries walk the tree together. Its leaves grow with the dimension, so that where
nothing can be pruned the walk is a blocked brute-force search. In many columns, matrix products
find the candidates instead.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError, NotApplicable
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.kdtree import AXIS, LEFT, START, STOP, Tree
from divbench.kernels.lanes import (
    WIDTH,
    broadcast,
    count_lanes,
    less,
    load,
    maximum,
    minimum,
    splat,
    store,
    unequal,
    where,
)
from divbench.kernels.packets import (
    add_distances,
    aligned,
    distances_to_box,
    pack,
    packet_count,
    padded,
    safe_unit,
)
from divbench.kernels.products import nearest_by_products
from divbench.kernels.threads import in_runs

MIXED = -1.0  # the group of a node whose rows belong to several
_STRIDE = 10  # through a long list of neighbours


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
    return _neighbours(asking, tree, k, own=False)


def own_neighbours(points: ArrayLike | Tree, k: int) -> tuple[Array, Indices]:
    """`neighbours` of a sample's own rows: each skips itself, but not its copies."""
    tree = _indexed(points)
    return _neighbours(tree, tree, k, own=True)


def own_box_radii(points: ArrayLike | Tree, k: int) -> Array:
    """Each row's distance to its k-th nearest other row in the maximum norm, of shape (rows,).

    >>> own_box_radii([[0, 0], [3, 4], [4, 4]], 1)
    array([4., 1., 1.])
    """
    tree = _indexed(points)
    return _neighbours(tree, tree, k, own=True, maximum_norm=True)[0][:, -1]


def _indexed(sample: ArrayLike | Tree) -> Tree:
    return sample if isinstance(sample, Tree) else Tree(sample)


def _neighbours(
    asking: Tree, tree: Tree, k: int, *, own: bool, maximum_norm: bool = False
) -> tuple[Array, Indices]:
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")
    if len(tree) < k + own:
        raise NotApplicable(f"k = {k} needs at least {k + own} rows, but a sample has {len(tree)}")
    distances, indices = np.empty((len(asking), k)), np.empty((len(asking), k), dtype=np.intp)
    if len(asking) == 0:
        return distances, indices
    queries = asking.rows
    if (unit := safe_unit(asking.boxes[0], tree.boxes[0])) != 1:
        queries, tree = queries / unit, tree.divided_by(unit)

    def keep(part: slice, squared: Array, found: Indices) -> None:
        _put_back(asking.order[part], squared, found, unit, tree.order, distances, indices)

    if tree.is_flat and not maximum_norm:
        keep(slice(None), *nearest_by_products(queries, tree.rows, tree.rounded, k, own=own))
    else:
        groups, node_groups = np.arange(float(len(tree))), np.full(len(tree.nodes), MIXED)
        query_groups = groups if own else np.full(len(queries), -2.0)
        limits = np.full(len(queries), np.inf)
        search(queries, query_groups, limits, tree, groups, node_groups, k, keep, maximum_norm)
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
    maximum_norm: bool = False,
) -> None:
    """Find the k nearest of `tree.rows` outside each query's group and under its squared limit.

    `keep(part, squared, found)` receives, for a part of the queries, the squared distances and
    the positions in `tree.rows`. Where there are too few, these are the limit and -1.
    """
    count, columns = queries.shape
    leaf_rows = WIDTH if columns <= 4 else 2 * WIDTH if columns <= 12 else 8 * WIDTH
    indexed = tree.rows, groups, tree.nodes, tree.boxes, node_groups, leaf_rows, maximum_norm

    def work(start: int, stop: int) -> None:
        part = slice(start * WIDTH, stop * WIDTH)  # neighbouring packets visit the same nodes
        squared = np.empty(((stop - start) * WIDTH, k))
        found = np.empty(squared.shape, dtype=np.intp)
        lanes, lane_groups = pack(queries[part]), padded(query_groups[part], MIXED)
        bounds, least, names = padded(limits[part], -1.0), aligned(k * WIDTH), aligned(k * WIDTH)
        _walk(squared, found, least, names, lanes, lane_groups, bounds, *indexed)
        keep(part, squared[: count - part.start], found[: count - part.start])

    visited = min(len(tree), 70 * 2.0 ** min(columns, 30))
    # A packet of a few scattered queries has few nodes in common.
    scatter = min(max(math.sqrt(len(tree) / count), 1), WIDTH)
    in_runs(work, packet_count(count), scatter * count * (5e-8 * k + 9e-11 * visited * columns))


@jit
def _walk(
    squared: Array,
    found: Indices,
    least: Array,
    names: Array,
    packets: Array,
    lane_groups: Array,
    limits: Array,
    points: Array,
    groups: Array,
    nodes: Indices,
    boxes: Array,
    node_groups: Array,
    leaf_rows: int,
    maximum_norm: bool,
) -> None:
    """Each lane's `least` distances so far, and their points' `names`, are kept in rising order."""
    columns, zero = points.shape[1], splat(0.0)
    stack, k = np.empty(64, np.intp), squared.shape[1]
    for packet in range(packets.shape[0]):
        bound, own = load(limits, packet), load(lane_groups, packet)
        for rank in range(k):
            store(least, rank, bound)
            store(names, rank, splat(-1.0))
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if maximum_norm:
                to_box = _widest_gaps(packets, packet, boxes, 2 * node, 2 * node + 1)
            else:
                to_box = distances_to_box(packets, packet, boxes, node)
            active = less(to_box, bound) & unequal(own, broadcast(node_groups, node))
            if not active:
                continue
            start, stop = nodes[node, START], nodes[node, STOP]
            if stop - start > leaf_rows and nodes[node, LEFT]:
                left, axis = nodes[node, LEFT], nodes[node, AXIS]
                split = broadcast(boxes, 2 * (left + 1) * columns + axis)
                on_left = active & less(load(packets, packet * columns + axis), split)
                right_first = 2 * count_lanes(on_left) < count_lanes(active)
                stack[depth], stack[depth + 1] = left + 1 - right_first, left + right_first
                depth += 2
                continue
            for point in range(start, stop):
                if maximum_norm:
                    to_point = _widest_gaps(packets, packet, points, point, point)
                else:
                    to_point = add_distances(zero, packets, packet, points, point)
                if not less(to_point, bound):
                    continue
                to_point = where(unequal(own, broadcast(groups, point)), to_point, splat(np.inf))
                moved, name = to_point, splat(float(point))
                first = 0
                while first + _STRIDE < k and not less(to_point, load(least, first + _STRIDE)):
                    first += _STRIDE
                for rank in range(first, k):  # from its place on, each passes to the next
                    held, held_name = load(least, rank), load(names, rank)
                    is_nearer, bound = less(to_point, held), minimum(moved, held)
                    store(least, rank, bound)
                    store(names, rank, where(is_nearer, name, held_name))
                    moved, name = maximum(moved, held), where(is_nearer, held_name, name)
        for lane in range(WIDTH):
            for rank in range(k):
                squared[packet * WIDTH + lane, rank] = least[rank * WIDTH + lane]
                found[packet * WIDTH + lane, rank] = names[rank * WIDTH + lane]


@inlined
def _widest_gaps(packets: Array, packet: int, corners: Array, low: int, high: int) -> Any:
    """Squared distances in the maximum norm, to the box between two rows of `corners`."""
    columns, widest = packets.shape[1], splat(0.0)
    for column in range(columns):
        query = load(packets, packet * columns + column)
        below = broadcast(corners, low * columns + column) - query
        above = query - broadcast(corners, high * columns + column)
        widest = maximum(widest, maximum(below, above))
    return widest * widest
