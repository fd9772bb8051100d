"""Which columns, pairs and subgroups differ. `estimate` and `diff` both give this answer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from divbench._support.arrays import Array
from divbench._support.parallel import in_threads, serial_algebra
from divbench.api.diff.additivity import additive_js
from divbench.api.diff.changes import change_in_words
from divbench.api.diff.columns import Marginal, Tally
from divbench.api.diff.contrast import Contrast
from divbench.api.diff.pairs import Pair, changed_pairs
from divbench.api.diff.score_tests import LEVEL, holm
from divbench.api.diff.subgroups import Subgroup, subgroups
from divbench.api.estimate import Estimation
from divbench.catalog.registry import load_catalog
from divbench.contracts import RatioFit
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.data.units import Units
from divbench.learn import Encoder, Pool

DEFAULT_RATIO = "auto"
_MOST_NAMED = 5


@dataclass(frozen=True)
class ColumnFinding:
    """`change` is empty unless the adjusted `p_value` is at most 0.05."""

    column: str
    js: float
    p_value: float
    change: str


def differing_columns(estimation: Estimation) -> list[str]:
    """The columns that changed most, and then the pairs whose dependence did."""
    return Findings(estimation).named()[:_MOST_NAMED]


class Findings:
    """On an estimation that has run. The error rates hold for so many `tables` at once.

    Where some columns are given, the samples are first weighted to agree in those. A `pool` of
    them, if there is one already, saves time.
    """

    def __init__(self, estimation: Estimation, tables: int = 1, pool: Pool | None = None) -> None:
        self._estimation, self._tables = estimation, tables
        self._p, self._q = estimation.matched.samples
        rng = estimation.context.generator("diff pool")
        self.contrast = Contrast.of(self._p, self._q, rng, pool)
        self.uncovered = 0.0
        self.can_test = not Units.of(self._p, self._q).are_too_few
        if self.given_ratio:
            rows, both = self.contrast, self._given(self._p).followed_by(self._given(self._q))
            both = both.take(rows.origin)
            log_ratio = rows.pooled(self.given_ratio.p, self.given_ratio.q)
            log_ratio = rows.calibrated(log_ratio, Encoder(both)(both)["matrix"])
            overlapping, self.uncovered = rows.overlapping(log_ratio)
            self.contrast, self.can_test = overlapping or rows, bool(self.can_test and overlapping)

    @cached_property
    def given_ratio(self) -> RatioFit | None:
        """Of the given columns alone."""
        if not self._p.given:
            return None
        ratio = load_catalog().ratios[DEFAULT_RATIO]
        return ratio(self._given(self._p), self._given(self._q), self._estimation.context)

    @cached_property
    def columns(self) -> list[ColumnFinding]:
        """Those that changed first, each kind by its divergence."""
        found = [
            ColumnFinding(each.name, each.js, p, change_in_words(each.tally) if p <= LEVEL else "")
            for each, p in self._tested
        ]
        for left in self._estimation.matched.unused:
            has = [left.missing_in(side, np.arange(0)) is not None for side in (0, 1)]
            if has[0] != has[1]:
                found.append(ColumnFinding(left.name, math.log(2), 0.0, f"only in {'PQ'[has[1]]}"))
        return sorted(found, key=lambda each: (not each.change, -round(each.js, 9)))

    @property
    def changed(self) -> list[Marginal]:
        return [each for each, p_value in self._tested if p_value <= LEVEL]

    @property
    def least_left_out(self) -> float:
        """A lower confidence limit of the largest js among the columns that no model saw.

        The root of js is about proportional to its z-score.
        """
        left_out = [e for e in self.columns if e.change and e.column not in self._p.names]
        limits = (e.js * (1 - ndtri(LEVEL / 2) / ndtri(e.p_value / 2)) ** 2 for e in left_out)
        return float(max(limits, default=0.0))

    @cached_property
    def pairs(self) -> list[Pair]:
        if not self.can_test:
            return []
        rows, tallies = self.contrast.modelled, [each.tally for each in self._features]
        found = changed_pairs(tallies, rows, self.contrast.sides.take(rows), self._tables)
        return [each for each in found if not {each.first, each.second} <= {*self._p.given}]

    def subgroups(self) -> list[Subgroup]:
        if not self.can_test:
            return []
        return subgroups(self._features, len(self._changed_features), self.contrast, self._tables)

    def additive_js(self) -> float:
        changed, rows = self._changed_features, self.contrast.modelled
        sides, folds = self.contrast.sides.take(rows), self.contrast.folds[rows]
        together = additive_js(changed, self._features[len(changed) :], rows, sides, folds)
        return max([together, *(each.js for each in changed)])

    def named(self) -> list[str]:
        pairs = [f"{each.first} with {each.second}" for each in self.pairs]
        return [each.column for each in self.columns if each.change] + pairs

    def common_levels(self) -> Iterator[str]:
        for tally in (each.tally for each in self._features if not each.tally.is_number):
            yield from map(tally.name_of, np.flatnonzero(tally.nameable).tolist())

    def _given(self, sample: Sample) -> Sample:
        positions = [j for j, name in enumerate(sample.names) if name in sample.given]
        return replace(sample.select(positions), given=())

    @cached_property
    def _marginals(self) -> list[Marginal]:
        """Of the features, and of being missing in each left-out column where a value is."""
        read, sides = self._estimation.pair.matched, self.contrast.sides  # in the table's units
        p, q = read.samples
        cells: list[tuple[Column, Array, Array]] = [
            *zip(read.columns, p.values.T, q.values.T, strict=True)
        ]
        for left in read.unused:
            in_p, in_q = left.missing_in(0, p.rows), left.missing_in(1, q.rows)
            if in_p is not None and in_q is not None and (in_p.any() or in_q.any()):
                filled = (np.where(each, np.nan, 0.0) for each in (in_p, in_q))
                cells.append((Column(left.name, ("(filled)",)), next(filled), next(filled)))

        def marginal(own: tuple[Column, Array, Array]) -> Marginal:
            return Marginal.of(Tally.of(own[0], self.contrast.pooled(*own[1:]), sides), sides)

        with serial_algebra():
            return list(in_threads(marginal, cells, len(cells) * len(self.contrast.origin)))

    @cached_property
    def _tested(self) -> list[tuple[Marginal, float]]:
        """All but the given columns, with their adjusted p-values, in the order of `columns`."""
        found = [each for each in self._marginals if each.name not in self._p.given]
        adjusted = np.minimum(holm([each.p_value for each in found]) * self._tables, 1)
        p_values = adjusted.tolist() if self.can_test else [1.0] * len(found)
        tested = [
            (e if p <= LEVEL else e.unchanged(), p) for e, p in zip(found, p_values, strict=True)
        ]
        return sorted(tested, key=lambda each: (each[1] > LEVEL, -round(each[0].js, 9)))

    @property
    def _changed_features(self) -> list[Marginal]:
        return [each for each in self.changed if each.name in self._p.names]

    @cached_property
    def _features(self) -> list[Marginal]:
        """Those that changed first. A given column may be part of a pair or a rule."""
        given = [each.unchanged() for each in self._marginals if each.name in self._p.given]
        return [each for each, _ in self._tested if each.name in self._p.names] + given
