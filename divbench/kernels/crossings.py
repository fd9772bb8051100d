"""Count the spanning tree's edges between groups as columns are added one at a time."""

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench.kernels.between_subjects import check_subjects
from divbench.kernels.compiling import jit
from divbench.kernels.packets import root_of

_ROWS_SORTED_AT_ONCE = 128
# Looking at a few neighbours too many costs less than mispredicting where to stop.
_RANKS_AT_ONCE = 4


class GrowingTree:
    """The Euclidean minimum spanning tree of grouped rows, on a growing set of columns.

    Each row keeps all the others sorted by their summed squared distance so far. One more column
    can only lengthen a distance, so a search for neighbours stops after the first few of them.
    This takes 12 bytes for each pair of rows. With `subjects`, no edge joins two rows of one.
    """

    def __init__(self, groups: Indices, subjects: Indices | None = None) -> None:
        n = len(groups)
        self._groups = groups
        self._others = np.tile(np.arange(n, dtype=np.uint32), (n, 1))
        self._summed = np.zeros((n, n))
        self._empty = True
        if subjects is not None:
            check_subjects(subjects)
            self._summed[subjects[:, None] == subjects] = np.inf
            self.add(np.zeros(n))  # sorts each row's own subject last

    def crossings_with(self, column: Array, limit: float = np.inf) -> int:
        """How many edges would join different groups, were `column` added.

        Counting may stop once it has passed `limit`.
        """
        if self._empty:
            chain = self._groups[np.argsort(column)]
            return int(np.count_nonzero(chain[1:] != chain[:-1]))
        return _boruvka_crossings(self._others, self._summed, column, self._groups, float(limit))

    def add(self, column: Array) -> None:
        for start in range(0, len(column), _ROWS_SORTED_AT_ONCE):
            rows = slice(start, start + _ROWS_SORTED_AT_ONCE)
            summed = self._summed[rows] + (column[self._others[rows]] - column[rows, None]) ** 2
            order = np.argsort(summed, axis=1)
            self._summed[rows] = np.take_along_axis(summed, order, axis=1)
            self._others[rows] = np.take_along_axis(self._others[rows], order, axis=1)
        self._empty = False


@jit
def _boruvka_crossings(
    others: NDArray[np.uint32], summed: Array, column: Array, groups: Indices, limit: float
) -> int:
    """Join each part of the forest to its nearest other part, until one is left.

    Stored row numbers are unsigned, which spares every lookup a test for negative ones.
    """
    n = len(column)
    part = np.arange(n).astype(np.uint32)
    at_least = np.zeros(n)  # no row of another part is nearer than this
    shortest = np.empty(n)
    inner, outer = np.empty_like(part), np.empty_like(part)
    parts, crossings = n, 0
    while parts > 1 and crossings <= limit:
        shortest[:] = np.inf
        for row in range(n):
            own, here = part[row], column[row]
            reach, found = shortest[own], np.uint32(n)
            if at_least[row] >= reach:
                continue
            start = 0
            while start < n and summed[row, start] < reach:
                for offset in range(_RANKS_AT_ONCE):
                    rank = np.uint64(min(start + offset, n - 1))
                    other = others[row, rank]
                    distance = summed[row, rank] + (column[other] - here) ** 2
                    distance += np.inf if part[other] == own else 0.0
                    found = other if distance < reach else found
                    reach = distance if distance < reach else reach
                start += _RANKS_AT_ONCE
            at_least[row] = reach
            if found != n:
                shortest[own], inner[own], outer[own] = reach, row, found
        before = parts
        for old in range(n):
            if shortest[old] < np.inf:
                first, second = root_of(part, inner[old]), root_of(part, outer[old])
                part[first] = second
                parts -= first != second
                crossings += (first != second) & (groups[inner[old]] != groups[outer[old]])
        if parts == before:
            raise OverflowError("the squared distances between rows are not finite")
        for row in range(n):
            part[row] = root_of(part, part[row])
    return crossings
