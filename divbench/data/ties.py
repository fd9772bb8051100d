"""The tie policy: collapse the repeats that are copies, and dither those that rounding made.

Either half alone fails. Dithered copies are each other's nearest neighbours, which gives a
negative divergence between identical tables; collapsing rounded rows flattens the densities.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.wording import columns_named, counted
from divbench.data.grid import Grid

TIE_POLICIES = ("auto", "raw", "refuse")

# Repeats are copies when there are this many times more of them than the grid would make. So
# collapsing takes at most about one row in this many from data that has no copies.
_SURPRISE = 50
# That this many counts all have a common factor by chance is under one in a million.
_CELLS_TO_TRUST_A_MULTIPLE = 20
# Collapsing more than this share of the rows is said beside the verdict.
_ROUTINE_LOSS = 0.05


@dataclass(frozen=True)
class Ties:
    """The ties in pooled rows. Equal rows have equal `row_ids`; `grids` has one per column.

    `order` sorts the rows, and `column_order` the columns, by content alone. Random numbers are
    dealt in those orders, so that shuffling a table changes nothing.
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

    def independent(self, in_p: Mask, rng: np.random.Generator, *, collapse: bool = True) -> Mask:
        """The rows to keep, so that each is an observation of its own.

        Without `collapse`, only a sample pasted several times and rows in both samples are thinned.
        """
        sides = {flag: self.counts(side) for flag, side in ((True, in_p), (False, ~in_p))}
        common = np.any([each > max(20, each.sum() / 20) for each in sides.values()], axis=0)
        keep = self._without_copies(np.asarray(common | (not collapse)), rng)
        for flag, counts in sides.items():
            # A whole sample pasted several times: on a coarse grid, no single row would show it.
            times, cells = int(np.gcd.reduce(counts)), np.count_nonzero(counts)
            if times > 1 and cells >= _CELLS_TO_TRUST_A_MULTIPLE and cells**2 > counts.sum():
                rows = self.order[(in_p == flag)[self.order]]
                # Not always the first: equal rows are in the order of their labels.
                chosen = np.random.default_rng(0).integers(times, size=(len(rows) // times, 1))
                keep[rows] = (np.arange(times) == chosen).ravel()
        return self._without_shared(keep, in_p, rng)

    def are_one_table(self, in_p: Mask) -> bool:
        return np.array_equal(self.counts(in_p), self.counts(~in_p))

    def counts(self, rows: Mask) -> Indices:
        """How often each distinct row occurs among `rows`."""
        return np.bincount(self.row_ids[rows], minlength=int(self.row_ids.max()) + 1)

    def _without_copies(self, common: Mask, rng: np.random.Generator) -> Mask:
        """The `common` rows, those the grid explains, and one at random of each set of copies."""
        counts = np.bincount(self.row_ids)
        starts = np.cumsum(counts) - counts
        repeated = np.flatnonzero((counts > 1) & ~common)
        keep = np.ones(len(self.row_ids), dtype=np.bool_)
        if len(repeated):
            copied = repeated[~self._explained(self.order[starts[repeated]], counts[repeated])]
            keep[np.isin(self.row_ids, copied)] = False
            keep[self.order[starts[copied] + rng.integers(counts[copied])]] = True
        return keep

    def _without_shared(self, keep: Mask, in_p: Mask, rng: np.random.Generator) -> Mask:
        """`keep`, less one side of each row that the two samples have from a common source.

        On a coarse grid no single match is suspect. But rows of independent samples cannot match
        across the samples more often than within them, so any excess counts the shared rows.
        """
        p, q = self.counts(keep & in_p), self.counts(keep & ~in_p)
        n, m, matched = int(p.sum()), int(q.sum()), np.minimum(p, q)
        if min(n, m) < 2 or not matched.any():
            return keep
        within = np.sqrt(float(p @ (p - 1)) * float(q @ (q - 1)) * n * m / ((n - 1) * (m - 1)))
        excess = float(p @ q) - within
        if np.array_equal(p, q):
            shared = matched
        elif excess > 5 * np.sqrt(2 * within + 1):
            shared = rng.binomial(matched, min(1.0, excess / matched.sum()))
        else:
            return keep
        from_p = rng.binomial(shared, 0.5)
        keep = keep.copy()
        for side, leaving in (in_p, from_p), (~in_p, shared - from_p):
            rows = self.order[(keep & side)[self.order]]
            ids = self.row_ids[rows]
            place_in_cell = np.arange(len(rows)) - np.searchsorted(ids, ids)
            keep[rows[place_in_cell < leaving[ids]]] = False
        return keep

    def repeats(self, keep: Mask) -> int:
        """How many of the kept rows repeat another."""
        return int(keep.sum() - np.count_nonzero(np.bincount(self.row_ids[keep])))

    def collapsed(self, keep: Mask, first: Mask, roles: tuple[str, str]) -> list[str]:
        """A note of the rows that are not kept, if there are any. `first` marks one sample."""
        lost = [int((side & ~keep).sum()) for side in (first, ~first)]
        if not sum(lost):
            return []
        rows = counted(sum(lost), "repeated row")
        text = f"ties=auto collapsed {rows} that rounding does not explain"
        if not first.all():
            text += f" ({lost[0]:,} from {roles[0]}, {lost[1]:,} from {roles[1]})"
            in_both = np.intersect1d(self.row_ids[first], self.row_ids[~first])
            if shared := int(np.isin(self.row_ids[~keep], in_both).sum()):
                text += f"; rows found in both samples ({shared:,}) went to one of them at random"
        if sum(lost) > _ROUTINE_LOSS * len(keep):
            return [Caveat(text, f"{rows} were left out as copies (ties=raw keeps them)")]
        return [Routine(text, f"collapsed {rows}")]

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
            coarse = counts @ (counts - 1) > 0.002 * rows**2
            if repeats or (ties > max(1, rows / 100) and (coarse or fine_too)):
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

    def _explained(self, rows: Indices, copies: Indices) -> Mask:
        """Whether each of `rows` could occur `copies` times in a sample without copying."""
        total, distinct = len(self.row_ids), int(self.row_ids.max()) + 1
        if distinct**2 <= total:
            return np.ones(len(rows), dtype=np.bool_)
        chances = np.array([grid.chance_of(rows, copies) for grid in self.grids])
        in_step = all(len(grid.levels) == distinct for grid in self.grids)
        expected = total * (chances.min(axis=0) if in_step else chances.prod(axis=0))
        explained: Mask = (copies - 1 <= _SURPRISE * expected) | self._point_masses(rows, copies)
        if not explained.all() and chances[:, ~explained].any():
            # Columns that depend on each other repeat more than their product says.
            odds = chances / np.maximum(1 - chances, 1 / total)
            expected = ((self._matches_but_for_one(rows) - copies) * odds).max(axis=0)
            explained |= copies - 1 <= _SURPRISE * expected
        return explained

    def _point_masses(self, rows: Indices, copies: Indices) -> Mask:
        """Rows that are part of the distribution, being all zeros, floors and caps."""
        at_limit = copies >= 5
        for grid in self.grids:
            values = grid.levels[grid.codes[rows]]
            at_limit &= (values == 0) | (values == grid.levels[0]) | (values == grid.levels[-1])
        return at_limit

    def _matches_but_for_one(self, rows: Indices) -> Indices:
        """For each column, how many rows agree with each of `rows` on all the other columns."""
        weights = np.random.default_rng(0).integers(2**62, size=len(self.grids))
        hashes = np.zeros(len(self.row_ids), dtype=np.int64)
        for grid, weight in zip(self.grids, weights, strict=True):
            hashes += grid.codes * weight
        matches = []
        for grid, weight in zip(self.grids, weights, strict=True):
            others = hashes - grid.codes * weight
            wanted = others[rows]
            others.sort()
            matches.append(others.searchsorted(wanted, "right") - others.searchsorted(wanted))
        return np.array(matches)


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
