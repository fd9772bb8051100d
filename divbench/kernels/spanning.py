"""The exact Euclidean minimum spanning tree, by Boruvka's algorithm, in linear memory.

Each row's few nearest neighbours are found once. They settle most components' shortest way out;
only a row whose list is used up, and which might still beat that way, searches again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divbench._support.arrays import Array, Indices
from divbench.data.ordering import sorting_order
from divbench.kernels.compiling import jit
from divbench.kernels.insertion import tree_by_insertion
from divbench.kernels.kdtree import LEFT, START, STOP, Tree
from divbench.kernels.nearest import MIXED, search
from divbench.kernels.packets import as_rows, root_of, safe_unit
from divbench.kernels.threads import in_runs

T = TypeVar("T")
# Each round reads all the rows, so narrow numbers save time. Unsigned, they index sooner too.
Rows = NDArray[np.uint32]
Slots = NDArray[np.uint8]

_SCOUT_SPACING = 64
_SECONDS_PER_ROW = 2e-8  # in one pass over them


def spanning_tree(points: ArrayLike, rng: np.random.Generator | None = None) -> Indices:
    """The tree's edges as pairs of row indices, of shape (rows - 1, 2).

    Equal distances are settled by the coordinates, never by row order. Copies of one row form a
    chain in random order, drawn from `rng` or a fixed seed, so sorted labels do not show in it.
    """
    rows = as_rows(points)
    if len(rows) < 2:
        return np.empty((0, 2), dtype=np.intp)
    order, chains = sorting_order(rows[:, 0]), np.empty((0, 2), dtype=np.intp)
    first = _taken(rows[:, 0].copy(), order)
    if (is_tied := first[1:] == first[:-1]).any():
        tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
        order, chains = _chain_copies(rows, order, tied, rng or np.random.default_rng(0))
    distinct = _taken(rows, order)
    distinct /= safe_unit(distinct)
    tree = Tree(distinct)
    places = tree_by_insertion(distinct) if tree.is_flat else _boruvka(tree)
    edges = _taken(_taken(order, tree.order), places)
    return np.concatenate([edges, chains]) if len(chains) else edges


def _in_runs(work: Callable[[int, int], T], count: int) -> list[T]:
    """`work(start, stop)` for runs of `count` rows, on all cores."""
    return in_runs(work, count, count * _SECONDS_PER_ROW)


def _taken(values: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    taken = np.empty(indices.shape + values.shape[1:], values.dtype)
    # Only in this mode does NumPy write straight to its output.
    _in_runs(lambda a, b: values.take(indices[a:b], 0, taken[a:b], mode="clip"), len(indices))
    return taken


def _chain_copies(
    rows: Array, order: Indices, tied: Indices, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """One index for each distinct row, in sorted order, and the edges that attach its copies.

    `order` sorts the first column, which is `tied` at some of its places.
    """
    among = np.sort(order[tied])
    order[tied] = among[np.lexsort(rows[among].T[::-1])]
    ordered, is_new = rows[order[tied]], np.ones(len(rows), dtype=np.bool_)
    is_new[tied[1:]] = (ordered[1:] != ordered[:-1]).any(axis=1)
    order = order[np.lexsort((rng.permutation(len(rows)), np.cumsum(is_new)))]
    copies = np.flatnonzero(~is_new)
    return order[is_new], np.column_stack([order[copies - 1], order[copies]])


class _State(NamedTuple):
    """Components of the rows, each named by its root row, which is the `parent` of them all.

    Column i of `found` and `squared` lists row i's neighbours, and `cursor[i]` is the first that
    may be an outsider. A root's `shortest` way out starts at the row `exits[root]`.
    """

    parent: Rows
    squared: Array
    found: Rows
    cursor: Slots
    shortest: Array
    exits: Rows


def _boruvka(tree: Tree) -> Rows:
    count, columns = tree.rows.shape
    listed = min(count - 1, 4 if columns <= 3 else 8)
    parent, shortest = np.arange(count, dtype=np.uint32), np.full(count, np.inf)
    squared, found = np.empty((listed, count)), np.empty((listed, count), np.uint32)
    cursor, edges = np.zeros(count, np.uint8), np.empty((count - 1, 2), np.uint32)
    state = _State(parent, squared, found, cursor, shortest, np.zeros(count, np.uint32))
    # The search needs each row's parent as a float.
    groups, node_groups = np.arange(float(count)), np.full(len(tree.nodes), MIXED)

    def list_neighbours(part: slice, lengths: Array, others: Indices) -> None:
        squared[:, part], found[:, part] = lengths.T, others.T

    def rows_from(kernel: Callable[[int, int, _State], Rows]) -> Rows:
        return np.concatenate(_in_runs(lambda start, stop: kernel(start, stop, state), count))

    def search_again(rows: Rows) -> None:
        """Each row's last slot gets its nearest outsider, or else a floor on that distance."""
        limits = shortest.take(parent.take(rows))
        promising = squared[-1].take(rows) < limits
        rows, limits = rows[promising], limits[promising]

        def keep(part: slice, lengths: Array, others: Indices) -> None:
            asked = rows[part].astype(np.intp)
            squared[-1][asked], found[-1][asked] = lengths[:, 0], others[:, 0]
            cursor[asked] = listed - (others[:, 0] >= 0)

        if len(rows):
            queries = tree.rows.take(rows, axis=0), groups.take(rows), limits
            search(*queries, tree, groups, node_groups, 1, keep)
            _offer_exits(rows, False, state)

    if listed:
        search(tree.rows, groups, shortest, tree, groups, node_groups, listed, list_neighbours)
    roots, sizes, largest = parent.copy(), np.ones(count, np.uint32), 0
    while len(roots) > 1:
        _offer_exits(rows_from(_offer_own_exits), True, state)
        # The largest component has the most rows to ask, and the others will reach it anyway.
        shortest[largest] = -1.0
        if len(pending := rows_from(_unsettled)):
            _label_nodes(tree.nodes, groups, node_groups)
            if len(pending) > _SCOUT_SPACING:  # a few rows first, to tighten the limits
                search_again(pending[::_SCOUT_SPACING])
            search_again(pending)
        left, largest = _join(roots, sizes, edges[count - len(roots) :], state)
        roots = roots[:left]
        _in_runs(lambda start, stop: _rename(start, stop, parent, groups), count)
    return edges


@jit
def _offer_own_exits(start: int, stop: int, state: _State) -> Rows:
    """Move each row's cursor to its first listed outsider, and keep each component's best.

    So that no two threads meet, the rows whose roots lie outside the run are returned instead.
    """
    parent, squared, found, cursor, shortest, exits = state
    others, count, listed = np.empty(stop - start, np.uint32), 0, np.uintp(found.shape[0])
    for row in range(np.uintp(start), np.uintp(stop)):
        root, slot = parent[row], np.uintp(cursor[row])
        while slot < listed and parent[found[slot, row]] == root:
            slot += np.uintp(1)
        cursor[row] = slot
        if slot == listed:
            continue
        if not start <= root < stop:
            others[count] = row
            count += 1
        elif squared[slot, row] < shortest[root]:
            shortest[root], exits[root] = squared[slot, row], row
    return others[:count]


@jit
def _offer_exits(rows: Rows, first_row_wins: bool, state: _State) -> None:
    """For rows whose cursors are in place. A tie goes to the earlier row, or the earlier offer."""
    parent, squared, found, cursor, shortest, exits = state
    for i in range(rows.shape[0]):
        row = rows[i]
        if cursor[row] < found.shape[0]:
            root, length = parent[row], squared[cursor[row], row]
            wins_tie = first_row_wins and length == shortest[root] and row < exits[root]
            if length < shortest[root] or wins_tie:
                shortest[root], exits[root] = length, row


@jit
def _unsettled(start: int, stop: int, state: _State) -> Rows:
    """The rows whose lists are used up, and which might still beat their component's best."""
    parent, squared, found, cursor, shortest, _ = state
    unsettled, count, listed = np.empty(stop - start, np.uint32), 0, found.shape[0]
    for row in range(np.uintp(start), np.uintp(stop)):
        unsettled[np.uintp(count)] = row
        count += (cursor[row] == listed) & (squared[listed - 1, row] < shortest[parent[row]])
    return unsettled[:count]


@jit
def _label_nodes(nodes: Indices, groups: Array, node_groups: Array) -> None:
    for node in range(nodes.shape[0] - 1, -1, -1):
        left = nodes[node, LEFT]
        if left:
            group = node_groups[left] if node_groups[left] == node_groups[left + 1] else MIXED
        else:
            group = groups[nodes[node, START]]
            for row in range(nodes[node, START], nodes[node, STOP]):
                group = group if groups[row] == group else MIXED
        node_groups[node] = group


@jit
def _join(roots: Rows, sizes: Rows, edges: Rows, state: _State) -> tuple[int, int]:
    """Add each component's exit. Exits can close a cycle only if equally long: one is dropped.

    The roots that remain move to the front. Returns their number, and the largest one's root.
    """
    parent, _, found, cursor, shortest, exits = state
    joined = 0
    for i in range(roots.shape[0]):
        if shortest[roots[i]] >= 0:
            row = exits[roots[i]]
            outsider = found[cursor[row], row]
            a, b = root_of(parent, roots[i]), root_of(parent, outsider)
            if a != b:
                if sizes[a] < sizes[b]:
                    a, b = b, a
                parent[b] = a
                sizes[a] += sizes[b]
                edges[joined, 0], edges[joined, 1] = row, outsider
                joined += 1
    left, largest = 0, root_of(parent, roots[0])
    for i in range(roots.shape[0]):
        row = roots[i]
        parent[row] = root_of(parent, row)
        if parent[row] == row:
            if not left or sizes[row] > sizes[largest]:
                largest = row
            roots[left], shortest[row] = row, np.inf
            left += 1
    return left, int(largest)


@jit
def _rename(start: int, stop: int, parent: Rows, groups: Array) -> None:
    """Each former root points straight at its new one, and so keeps its value in here."""
    for row in range(np.uintp(start), np.uintp(stop)):
        parent[row] = parent[parent[row]]
        groups[row] = parent[row]
