"""Two samples as one table, divided into folds for cross-fitting."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import NotApplicable
from divbench.data.arrangement import Arrangement, content_order, levels_by_frequency
from divbench.data.contrasts import design_effect, effective_count
from divbench.data.sample import Sample
from divbench.data.units import Units
from divbench.learn.folds import FOLDS, assign_folds, by_first_row

FEWEST_ROWS = 10
# Student's 97.5% point is about 1 + this / (degrees of freedom) times the normal one.
_STUDENT = 1.4


@dataclass(frozen=True)
class Pool:
    """The rows of P and Q, shuffled in a way that depends only on their content and the seed.

    table : P's rows followed by Q's. `sample` has them shuffled, with columns and levels in the
        order that `arrange` gives new rows.
    in_p : whether each row is P's.
    units : the independent unit, from 0, that each row belongs to: its subject, its block of a
        series, or else itself.
    folds : each row's fold. A unit lies in one fold.
    trainable : False for the rows of a series that lie so near another fold as to resemble it.
    origin : each row's position in the `table`.
    design : the units in that order, with their counts and whether they are too few.
    by_content : the order that was shuffled, which depends on the content alone.
    """

    table: Sample
    in_p: Mask
    units: Indices
    folds: Indices
    origin: Indices
    arrange: Arrangement
    trainable: Mask
    design: Units
    by_content: Indices

    @classmethod
    def of(
        cls,
        p: Sample,
        q: Sample,
        rng: np.random.Generator,
        folds: int = FOLDS,
        strata: Indices | None = None,
        *,
        earlier: Pool | None = None,
    ) -> Pool:
        """Each fold has its share of P and of Q, or of the `strata` of their rows in turn.

        An `earlier` pool of the same samples spares most of the work.
        """
        if strata is None:
            check_sizes(p, q)
        both = p.followed_by(q)
        order, by_content = (
            (earlier.by_content, earlier.arrange)
            if earlier
            else content_order(both, np.arange(len(both)) < len(p))
        )
        origin = order[rng.permutation(len(order))]
        # The content's own order of levels would let a code tell which sample its rows are in.
        arrange = Arrangement(by_content.columns, levels_by_frequency(both, origin))
        design, trainable = Units.of(p, q), np.ones(len(origin), np.bool_)
        units = np.arange(len(origin)) if design.are_rows else by_first_row(design.codes[origin])
        strata = design.in_p.astype(np.intp) if strata is None else strata
        if design.timelines:
            in_time = assign_folds(design.in_p.astype(np.intp), design.codes, folds, in_runs=True)
            trainable, assigned = _away_from_edges(in_time, design)[origin], in_time[origin]
        else:
            assigned = assign_folds(by_first_row(strata[origin]), units, folds)
        return cls(
            both, origin < len(p), units, assigned, origin, arrange, trainable, design, order
        )

    @classmethod
    def of_halves(
        cls, table: Sample, halves: Mask, rng: np.random.Generator, folds: int, strata: Indices
    ) -> tuple[Pool, Indices]:
        """One table, as two `halves` that differ in a target; and where each pooled row is."""
        by_half, count = np.argsort(~halves, kind="stable"), np.count_nonzero(halves)
        table = table if halves[:count].all() else table.take(by_half)
        p, q = table.take(slice(count)), table.take(slice(count, None))
        pool = cls.of(p, q, rng, folds, strata[by_half])
        return pool, by_half[pool.origin]

    @classmethod
    def of_table(
        cls, table: Sample, halves: Mask, rng: np.random.Generator, folds: int = FOLDS
    ) -> tuple[Pool, Indices]:
        """As `of_halves`. If the groups are too few, `design` says so, and the folds go by row."""
        pool, order = cls.of_halves(table, halves, rng, folds, halves * 1)
        if table.is_independent or not pool.design.are_too_few:
            return pool, order
        alone = replace(table, subjects=None, copies=None, serial=False)
        found, order = cls.of_table(alone, halves, rng, folds)
        return replace(found, design=pool.design), order

    def __len__(self) -> int:
        return len(self.in_p)

    @cached_property
    def sample(self) -> Sample:
        return self.arrange(self.table.take(self.origin))

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def weights(self) -> Array:
        """Each row's, with a mean of 1."""
        given = (
            np.ones(len(self)) if self.table.weights is None else self.table.weights[self.origin]
        )
        return np.asarray(given / given.mean())

    @cached_property
    def design_effect(self) -> float:
        """How many rows are worth one independent row, in comparing the samples."""
        if self.design.are_rows:
            return 1.0
        return design_effect(self.arrange(self.table), self.design.in_p, self.design.codes)

    def splits(self, most: int | None = None) -> list[tuple[Indices, Indices]]:
        """For each fold, the rows to train on and the rows left out.

        With `most`, a fold trains on at most that many rows a side, and each on different ones.
        """
        found, folds = [], np.unique(self.folds).tolist()
        for fold in folds:
            outside = np.flatnonzero((self.folds != fold) & self.trainable)
            outside = np.roll(outside, -fold * len(self) // len(folds))
            sides = [outside[self.in_p[outside] == side][:most] for side in (True, False)]
            found.append((np.sort(np.concatenate(sides)), np.flatnonzero(self.folds == fold)))
        return found

    def validation_split(self, fold: int = 0) -> tuple[Indices, Indices]:
        """For early stopping: the rows to train on, and those that say when to stop."""
        splits = self.splits()
        training, validation = splits[fold % len(splits)]
        if len(np.unique(self.in_p[training])) < 2:
            raise NotApplicable("too few subjects to train on some and stop early by others")
        return training, validation

    def standard_error(self, terms: Array, fixed: Indices | None = None) -> float:
        """Of the weighted mean of one term a row, with units counted whole.

        The sizes of the `fixed` strata, or else of P and Q, add no noise. With few units it is
        widened, so that 1.96 of it is about Student's 95% interval.
        """
        strata, weights = self.in_p.astype(np.intp) if fixed is None else fixed, self.weights
        means = np.bincount(strata, weights * terms) / np.maximum(
            np.bincount(strata, weights), 1e-300
        )
        deviations = np.bincount(self.units, weights * (terms - means[strata]))
        error = float(np.linalg.norm(deviations) / len(terms))
        if self.design.are_rows:
            return error
        units = effective_count(np.bincount(self.units))
        freedom = max(min(units - 2, 2 * min(self.design.worth) - 2), 1)
        return error * math.sqrt(1 + 2 / freedom) * (1 + _STUDENT / freedom)


def check_sizes(p: Sample, q: Sample) -> None:
    for name, side in (("P", p), ("Q", q)):
        if len(side) < FEWEST_ROWS:
            raise NotApplicable(
                f"{name} has only {len(side)} rows, and cross-fitting needs {FEWEST_ROWS}"
            )


def _away_from_edges(folds: Indices, design: Units) -> Mask:
    away = np.ones(len(folds), np.bool_)
    for line in design.timelines:
        for edge in np.flatnonzero(np.diff(folds[line.rows])) + 1:
            away[line.rows[max(edge - line.gap, 0) : edge + line.gap]] = False
    return away
