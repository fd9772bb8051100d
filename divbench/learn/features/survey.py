"""What kind of values one column holds, and so which codings it gets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.sample import Sample
from divbench.learn.features import codings
from divbench.learn.features.codings import Coding, Intervals, Listed, Roundness
from divbench.learn.features.derived import Difference
from divbench.learn.features.warps import robust_scale

# A density can be fitted to a column with this many values, none of which holds this share.
_FEWEST_VALUES, _HEAVIEST_VALUE = 10, 0.3
# Exact values get effects of their own once this share of the rows repeats one.
_LEAST_REPEATED_SHARE = 0.05
# A column is sparse if this share of its rows have a value of their own. Its rare values then get
# no effects here, but go to `recurrence`.
_LEAST_SINGLE_SHARE, MOST_ROWS_OF_A_RARE_VALUE = 0.05, 4


@dataclass(frozen=True)
class Coded:
    """A coding of the sample's column `source`."""

    source: int
    coding: Coding
    ordered: bool = False


class Survey:
    """Of column `j`. Those from `given` on were derived from the others.

    Numbers and categories of two levels have a size, and a `scale`: their median and width.
    """

    def __init__(self, pooled: Sample, given: int, j: int) -> None:
        self.binnings: list[Coded] = []
        self.groupings: list[Coded] = []
        values, is_category = pooled.values[:, j], pooled.columns[j].levels is not None
        present = values[~np.isnan(values)]
        distinct, counts = np.unique(present, return_counts=True)
        self.scale: tuple[float, ...] = ()
        self.has_density = False
        is_sparse = np.count_nonzero(counts == 1) > _LEAST_SINGLE_SHARE * len(values) and j < given
        self._is_common = counts > (MOST_ROWS_OF_A_RARE_VALUE if is_sparse else 1)
        self.has_rare_values = bool(is_sparse and (counts[~self._is_common] > 1).any())
        if isinstance(pooled.columns[j], Difference):
            edges = np.union1d(Intervals.of(distinct, counts, np.zeros(1)).edges, 0)
            self.binnings.append(Coded(j, Intervals(edges), ordered=True))
            return
        if len(distinct) == 2 or (len(distinct) > 2 and not is_category):
            self.scale = tuple(map(float, robust_scale(present)))
            heaviest = max(counts.max(), len(values) - len(present)) / len(values)
            is_spread = len(distinct) >= _FEWEST_VALUES and heaviest < _HEAVIEST_VALUE
            self.has_density = is_spread and j < given
        if j >= given and not is_category:
            self.binnings.append(Coded(j, Intervals.of(distinct, counts, distinct[:0]), True))
        elif is_category or len(distinct) < 2:
            self._code_levels(j, distinct, counts)
        else:
            self._code_numbers(j, len(values), distinct, counts)

    def _code_levels(self, j: int, distinct: Array, counts: Indices) -> None:
        commonest = np.argsort(-counts, kind="stable")[: codings.MOST_BINS - 2]
        self.binnings.append(
            Coded(j, Listed(np.sort(distinct[commonest[self._is_common[commonest]]])))
        )
        self.groupings.append(Coded(j, Listed(distinct[self._is_common])))

    def _code_numbers(self, j: int, rows: int, distinct: Array, counts: Indices) -> None:
        masses = distinct[:0]
        if len(distinct) > 2:
            masses = codings.point_masses(distinct, counts) if counts.max() > 2 else masses
            roundness = Roundness.of(distinct, counts, self.scale[1])
            if roundness.steps:
                self.binnings.append(Coded(j, roundness, ordered=True))
            if counts[self._is_common].sum() > _LEAST_REPEATED_SHARE * rows:
                self.groupings.append(Coded(j, Listed(distinct[self._is_common])))
        self.binnings.append(Coded(j, Intervals.of(distinct, counts, masses), ordered=True))
        if len(masses) or counts.sum() < rows:
            self.binnings.append(Coded(j, Listed(masses)))
