"""A k-d tree. Its order of rows also makes each packet of queries a compact group."""

from __future__ import annotations

import copy
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array, Indices
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.lanes import WIDTH
from divbench.kernels.packets import as_rows, packet_count
from divbench.kernels.products import Rounded, suits_a_tree
from divbench.kernels.threads import run_shares

# The columns of `Tree.nodes`. The right child follows the left; a leaf has LEFT = 0.
START, STOP, LEFT, AXIS = range(4)
_LARGE_NODE = 50_000


class Tree:
    """A sample indexed once, to stand for it in any number of neighbour searches.

    `rows` is `sample[order]`. Node i holds a range of them, between the corners `boxes[i]`.
    """

    def __init__(self, sample: ArrayLike) -> None:
        rows = as_rows(sample)
        self.is_flat = not suits_a_tree(rows)  # then one node holds all, and products search it
        count = max(2 * packet_count(min(len(rows), WIDTH) if self.is_flat else len(rows)) - 1, 0)
        self.order = np.arange(len(rows))
        self.nodes = np.zeros((count, 4), dtype=np.intp)
        self.boxes = np.empty((count, 2, rows.shape[1]))
        self.rows = rows.copy() if self.is_flat else np.empty_like(rows)
        if count and self.is_flat:
            self.nodes[0, STOP] = len(rows)
            self.boxes[0] = rows.min(axis=0), rows.max(axis=0)
        elif count:
            self._grow(rows)

    def _grow(self, rows: Array) -> None:
        """Split level by level while the nodes are large, and then finish each of them."""
        self.nodes[0, STOP] = len(rows)
        self.nodes[0, LEFT] = 1
        keys, level = np.empty(len(rows)), [0]

        def grow(most_nodes: int, first: int, step: int) -> None:
            stack = np.empty(64, dtype=np.intp)
            for node in level[first::step]:
                _split(
                    rows,
                    self.order,
                    keys,
                    self.nodes,
                    self.boxes,
                    self.rows,
                    stack,
                    node,
                    most_nodes,
                )

        seconds = len(rows) * (2e-8 + 3e-9 * rows.shape[1])
        while len(rows) // len(level) > _LARGE_NODE:
            run_shares(partial(grow, 1), len(level), seconds)
            level = [self.nodes[node, LEFT].item() + child for node in level for child in (0, 1)]
        run_shares(partial(grow, len(self.nodes)), len(level), 10 * seconds)

    def __len__(self) -> int:
        return len(self.order)

    @cached_property
    def rounded(self) -> Rounded:
        return Rounded.of(self.rows)

    def divided_by(self, unit: float) -> Tree:
        scaled = copy.copy(self)
        scaled.rows, scaled.boxes = self.rows / unit, self.boxes / unit
        vars(scaled).pop("rounded", None)
        return scaled


@jit
def _split(
    rows: Array,
    order: Indices,
    keys: Array,
    nodes: Indices,
    boxes: Array,
    ordered: Array,
    stack: Indices,
    top: int,
    most_nodes: int,
) -> None:
    """Work down from `top`. On arrival, a node's LEFT says where its descendants are to go."""
    stack[0], depth = top, 1
    while depth and most_nodes:
        depth, most_nodes = depth - 1, most_nodes - 1
        node = stack[depth]
        start, stop, left = nodes[node, START], nodes[node, STOP], nodes[node, LEFT]
        axis, widest = 0, -1.0
        for column in range(rows.shape[1]):
            low = high = rows[order[start], column]
            for i in range(start + 1, stop):
                value = rows[np.uintp(order[np.uintp(i)]), column]
                low = value if value < low else low
                high = value if value > high else high
            boxes[node, 0, column], boxes[node, 1, column] = low, high
            if high - low > widest:
                axis, widest = column, high - low
        if stop - start <= WIDTH:
            nodes[node, LEFT] = 0
            for i in range(start, stop):
                for column in range(rows.shape[1]):
                    ordered[i, column] = rows[order[i], column]
            continue
        for i in range(start, stop):
            keys[i] = rows[order[i], axis]
        left_leaves = (stop - start + WIDTH - 1) // WIDTH // 2
        middle = start + left_leaves * WIDTH
        _select(keys, order, start, stop, middle)
        nodes[node, AXIS] = axis
        nodes[left, START], nodes[left, STOP], nodes[left, LEFT] = start, middle, left + 2
        nodes[left + 1, START], nodes[left + 1, STOP] = middle, stop
        nodes[left + 1, LEFT] = left + 2 * left_leaves
        stack[depth], stack[depth + 1] = left + 1, left
        depth += 2


@inlined
def _select(keys: Array, order: Indices, start: int, stop: int, middle: int) -> None:
    """Quickselect: no key before `middle` ends up above one from `middle` on."""
    state = stop
    while start < middle < stop:
        # Scattered pivots keep sorted and periodic input from taking quadratic time.
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        pivot = keys[start + (state * (stop - start) >> 31)]
        cut = _partition(keys, order, start, stop, pivot)
        if cut == start:  # the pivot is the least: set all its copies aside
            start = _partition(keys, order, start, stop, np.nextafter(pivot, np.inf))
        elif cut <= middle:
            start = cut
        else:
            stop = cut


@inlined
def _partition(keys: Array, order: Indices, start: int, stop: int, pivot: float) -> int:
    """Move the keys under `pivot` to the front, without a branch to mispredict."""
    cut = start
    for position in range(start, stop):
        i, j = np.uintp(position), np.uintp(cut)  # unsigned indices skip a test for negatives
        key, row = keys[i], order[i]
        keys[i], order[i] = keys[j], order[j]
        keys[j], order[j] = key, row
        cut += key < pivot
    return cut
