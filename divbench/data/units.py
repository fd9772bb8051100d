"""The independent units of two samples: rows, subjects, sets of copies, or blocks of a series."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.notes import Caveat
from divbench._support.wording import counted
from divbench.data.contrasts import contrasts, effective_count, memory
from divbench.data.sample import Sample

# With fewer units in a sample, their own spread is unknown: no test or interval can be had.
# A block is worth a little more than one observation.
_FEWEST_SUBJECTS, _FEWEST_BLOCKS = 5, 4
# Below this many, the user is told why the interval is wide.
_FEW_UNITS = 15
# In memories: the shortest block, and the gap on each side of an edge between folds.
_SHORTEST_BLOCK, _GAP = 3.0, 1.0
# A memory too faint to see still adds noise, so at least this much is assumed.
_LEAST_MEMORY = 0.05


@dataclass(frozen=True)
class Timeline:
    """Pooled rows in time order, and how many of them must lie between two folds."""

    rows: Indices
    gap: int


@dataclass(frozen=True)
class Units:
    """`codes` gives the unit, from 0, of P's rows followed by Q's. Blocks are numbered in time."""

    codes: Indices
    in_p: Mask
    timelines: tuple[Timeline, ...] = ()
    noun: str = "row"
    weights: Array | None = None

    @classmethod
    def of(cls, p: Sample, q: Sample) -> Units:
        in_p = np.arange(len(p) + len(q)) < len(p)
        weights = None if p.weights is None or q.weights is None else np.r_[p.weights, q.weights]
        if p.groups is not None and q.groups is not None:
            codes = np.unique(np.append(p.groups, q.groups), return_inverse=True)[1]
            noun = "distinct row" if p.subjects is None else "subject"
            return cls(codes, in_p, (), noun, weights)
        if p.serial or q.serial:
            return replace(cls._blocks(p.followed_by(q), in_p), weights=weights)
        return cls(np.arange(len(in_p)), in_p, weights=weights)

    @classmethod
    def _blocks(cls, both: Sample, in_p: Mask) -> Units:
        """On the rows' own clock, or with the samples side by side if that gives more blocks.

        It does where they drift alike, as over two years' seasons or along a key that both are
        sorted by, since that drift then cancels within a block.
        """
        series, p, q = list(contrasts(both, in_p)), np.flatnonzero(in_p), np.flatnonzero(~in_p)
        p, q = (each[np.argsort(both.rows[each], kind="stable")] for each in (p, q))
        pooled, progress = np.append(p, q), [(np.arange(len(e)) + 0.5) / len(e) for e in (p, q)]
        side_by_side = [pooled[np.argsort(np.concatenate(progress), kind="stable")]]
        # Two groups of one table's rows share its clock, and may alternate.
        one_table = not np.isin(both.rows[p], both.rows[q]).any()
        own = [np.argsort(both.rows, kind="stable")] if one_table else [p, q]
        cuts = (cls._cut(lines, series, in_p) for lines in (own, side_by_side))
        return max(cuts, key=lambda each: int(each.codes.max()))

    @classmethod
    def _cut(cls, lines: list[Indices], series: list[Array], in_p: Mask) -> Units:
        codes, timelines, used = np.empty(len(in_p), np.intp), [], 0
        for rows in lines:
            reach = memory([each[rows] for each in series])
            count = _block_count(len(rows), reach, samples=2 // len(lines))
            codes[rows] = used + np.arange(len(rows)) * count // len(rows)
            used += count
            timelines.append(
                Timeline(rows, int(_GAP * min(reach, len(rows) / count / _SHORTEST_BLOCK)))
            )
        return cls(codes, in_p, tuple(timelines), "independent block")

    @cached_property
    def counts(self) -> tuple[int, int]:
        """In P and in Q. A unit that is in both counts in each."""
        p, q = (np.count_nonzero(np.bincount(self.codes[e])) for e in (self.in_p, ~self.in_p))
        return int(p), int(q)

    @cached_property
    def worth(self) -> tuple[float, float]:
        """`counts`, less for units of unequal size or weight: Kish's effective sample size."""
        mass = np.ones(len(self.codes)) if self.weights is None else self.weights
        sides = self.in_p, ~self.in_p
        p, q = (effective_count(np.bincount(self.codes[e], mass[e])) for e in sides)
        return p, q

    @property
    def are_rows(self) -> bool:
        return int(self.codes.max()) + 1 == len(self.codes)

    @property
    def _are_plain(self) -> bool:
        return self.are_rows and self.weights is None

    @property
    def are_too_few(self) -> bool:
        fewest = _FEWEST_BLOCKS if self.timelines else _FEWEST_SUBJECTS
        few = min(self.counts) < fewest or min(self.worth) < fewest / 2
        return few and not self._are_plain

    @property
    def shortage(self) -> Caveat | None:
        """Why the interval is wide, if it is for want of units."""
        side = int(np.argmin(self.worth))
        count, worth = self.counts[side], self.worth[side]
        if self._are_plain or min(count, 2 * worth) >= _FEW_UNITS:
            return None
        role, units = "PQ"[side], counted(count, self.noun)
        found = f"{role} has only {units}"
        if worth < count / 2:
            found = f"most of {role} rests on a few of its {units}"
        elif self.timelines:
            found = f"{role} changes so slowly that it has only {units}"
        if not self.are_too_few:
            return Caveat(f"{found}, so the interval is wide and only a plain difference can show")
        return Caveat(
            f"{found}: too few to tell a difference from chance, so the interval is the whole range"
            " and the value describes only these rows"
        )


def _block_count(rows: int, reach: float, samples: int) -> int:
    """With sqrt(rows / memory) blocks a sample, the share of the variance that they miss is one
    over their number, like the cost of having few (Sun, Phillips and Jin 2008)."""
    balanced = math.sqrt(samples * rows / max(reach, _LEAST_MEMORY))
    most = rows / max(_SHORTEST_BLOCK * reach, 1)
    return max(int(min(max(balanced, samples * _FEWEST_SUBJECTS), most)), 1)
