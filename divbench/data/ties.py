"""Tied values in arrays, and the noise that parts them for methods that measure distances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError
from divbench._support.wording import columns_named, counted
from divbench.data.copies import has_equal_rows
from divbench.data.grid import Grid

# A column's ties matter from this share of its rows, and are coarse from this share of its pairs.
_TIED_ROWS, _TIED_PAIRS = 0.01, 0.002


@dataclass(frozen=True)
class Ties:
    """The ties in pooled rows. Equal rows have equal `row_ids`; `grids` has one per column.

    `order` sorts the rows, and `column_order` the columns, by content alone. Random numbers are
    drawn in those orders, so that shuffling a table changes nothing.
    """

    grids: list[Grid]
    column_order: list[int]
    row_ids: Indices
    order: Indices

    @classmethod
    def of(cls, pooled: Array, groups: Indices, names: Sequence[str] = ()) -> Ties:
        """`groups` holds each row's sample or class, and only orders rows that are equal.

        `names` only order columns with equal counts of the same values.
        """
        grids = [Grid.of(column) for column in np.ascontiguousarray(pooled.T)]
        column_order = sorted(
            range(len(grids)), key=lambda j: (_content_key(grids[j]), names[j : j + 1])
        )
        row_ids = _rank_rows([grids[j] for j in column_order])
        # Stable, as NumPy's default sort orders equal keys differently on each kind of processor.
        order = np.argsort(row_ids * (groups.max() + 1) + groups, kind="stable")
        return cls(grids, column_order, row_ids, order)

    def repeats(self, keep: Mask) -> int:
        """How many of the kept rows repeat another."""
        return int(keep.sum() - np.count_nonzero(np.bincount(self.row_ids[keep])))

    def refuse(self, tied_names: list[str]) -> None:
        """Stop if a row repeats or some columns are tied."""
        if repeats := self.repeats(np.ones(len(self.row_ids), dtype=np.bool_)):
            cause = counted(repeats, "repeated row")
        elif tied_names:
            cause = f"tied values in {columns_named(tied_names, limit=3)}"
        else:
            return
        raise InputError(f"found {cause}, and ties is 'refuse'; 'auto' would handle them")

    def tied_columns(self, keep: Mask, *, fine_too: bool) -> list[int]:
        """The columns whose ties matter. A fine grid does not, unless it makes whole rows equal."""
        rows, repeats, tied = int(keep.sum()), self.repeats(keep), []
        for j, grid in enumerate(self.grids):
            counts = np.bincount(grid.codes[keep])
            ties = rows - np.count_nonzero(counts)
            coarse = counts @ (counts - 1) > _TIED_PAIRS * rows**2
            if repeats or (ties > max(1, _TIED_ROWS * rows) and (coarse or fine_too)):
                tied.append(j)
        return tied

    def dithered(
        self, pooled: Array, columns: list[int], spread: float, rng: np.random.Generator
    ) -> Array:
        """The rows with each value of `columns` moved at random within `spread` of its cell."""
        result = pooled.T.copy()
        noise = np.empty(len(pooled))
        for j in filter(set(columns).__contains__, self.column_order):
            grid = self.grids[j]
            noise[self.order] = rng.uniform(-spread / 2, spread / 2, len(pooled))
            result[j] = grid.levels[grid.codes] + noise * grid.widths[grid.codes]
        return result.T


def may_matter(pooled: Array, tied_rows: Indices) -> bool:
    """False for the few ties of float32: no column is coarse, and no row repeats."""
    return bool((tied_rows > _TIED_ROWS * len(pooled)).any()) or has_equal_rows(pooled)


def _content_key(grid: Grid) -> tuple[int, bytes, float, float]:
    return -len(grid.levels), grid.counts.tobytes(), grid.levels[0], grid.levels[-1]


def _rank_rows(grids: list[Grid]) -> Indices:
    """Each row's place among the distinct rows in dictionary order."""
    keys, span = grids[0].codes, len(grids[0].levels)
    for grid in grids[1:]:
        if span * len(grid.levels) >= 2**62:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
            if span == len(keys):
                return keys
        keys, span = keys * len(grid.levels) + grid.codes, span * len(grid.levels)
    return np.unique(keys, return_inverse=True)[1]
