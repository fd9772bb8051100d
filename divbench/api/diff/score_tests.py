"""Compare sums over P's and Q's rows with what chance would give. A unit's rows count as one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, gammaln, ndtr, xlogy

from divbench._support.arrays import Array, Indices, Mask

LEVEL = 0.05

# Units are merged into this many groups of each kind, which bounds the cost of a covariance.
_MOST_GROUPS = 64
# Where chance alone would all but part the samples, the rest is not scaled up any further.
_LEAST_ROOM = 0.1
# A cell is sparse if it expects fewer rows of the smaller sample than this.
_SPARSE, _MOST_IN_A_SPARSE_CELL = 5, 20


@dataclass(frozen=True)
class CellTest:
    """The Jensen-Shannon divergence over some cells, its spread by chance, and a p-value."""

    js: float
    noise: float
    p_value: float


@dataclass(frozen=True)
class Sides:
    """Whether each row is P's, and the independent unit that it belongs to."""

    in_p: Mask
    units: Indices

    def take(self, rows: Indices | Mask) -> Sides:
        return Sides(self.in_p[rows], self.units[rows])

    @cached_property
    def share(self) -> float:
        return float(self.in_p.mean())

    @cached_property
    def has_subjects(self) -> bool:
        return bool(np.bincount(self.units).max() > 1)

    def z_score(self, feature: Array | Mask) -> float:
        """Of the feature's mean in P less its mean in Q.

        The variance is the larger of the sandwich estimate and the one under relabelling. The
        first is too small for a rare feature of the larger sample, and the second for the smaller.
        """
        by_unit = np.bincount(self.units, self._signs * (feature - feature.mean()))
        variance = max(float(each @ each) for each in (by_unit, by_unit * self._relabelled))
        return float(by_unit.sum() / math.sqrt(variance)) if variance > 1e-20 else 0.0

    def test_cells(self, p: Array, q: Array, cells: Indices | None = None) -> CellTest:
        """From each cell's count in P and in Q. With subjects, it needs each row's cell too.

        It is Pearson's test, with Rao and Scott's (1981) second-order correction for subjects.
        The divergence is adjusted for chance as in Vinh, Epps and Bailey (2010), which leaves
        both 0 and log 2 in place.
        """
        both, spread = p + q, self.share * (1 - self.share)
        pearson = float(np.sum((p - self.share * both) ** 2 / both)) / spread
        if pearson < 1e-12:
            return CellTest(0.0, 0.0, 1.0)
        # Cells that expect few rows of the smaller sample add to the variance (Haldane 1940).
        sparseness = float(np.minimum(max(1 / spread - 6, 0) / both, 1).sum())
        mean = len(both) - 1.0
        freedom = 2 * mean**2 / (2 * mean + sparseness)
        if cells is not None:
            mean, estimated = self._moments(cells, both)
            freedom = min(freedom, estimated)
        # Pearson's statistic overstates a surplus in the smaller sample, and the deviance does not.
        statistic = min(pearson, float(deviance(p, q, self.share).sum()))
        plain = float(deviance(p / p.sum(), q / q.sum(), 0.5).sum()) / 4
        # With subjects the first term holds while cells are mixed, and the second once they part.
        by_chance = max(_js_by_chance(p, q) * mean / (len(both) - 1), plain * mean / pearson)
        room = max(1 - by_chance / math.log(2), _LEAST_ROOM)
        return CellTest(
            js=(plain - by_chance) / room,
            noise=by_chance * math.sqrt(2 / freedom) / room,
            p_value=float(chdtrc(freedom, statistic * freedom / mean)),
        )

    def _moments(self, cells: Indices, counts: Array) -> tuple[float, float]:
        """The mean of Pearson's statistic by chance, and Satterthwaite's degrees of freedom."""
        groups, relabelled = self._groups
        shape = len(relabelled), len(counts)
        sums = np.bincount(groups * shape[1] + cells, self._signs, math.prod(shape)).reshape(shape)
        centred = sums - np.outer(sums.sum(axis=1), counts / len(cells))
        scores = centred / np.sqrt(counts * self.share * (1 - self.share))
        scores = max(scores, scores * relabelled[:, None], key=lambda each: np.sum(each**2))
        gram = scores.T @ scores if shape[1] < shape[0] else scores @ scores.T
        return float(gram.trace()), float(gram.trace() ** 2 / np.sum(gram**2))

    @cached_property
    def _signs(self) -> Array:
        return np.asarray(self.in_p - self.share, dtype=np.float64)

    @cached_property
    def _kinds(self) -> Indices:
        """For each unit: 0 if it is in Q alone, 1 if in P alone, and 2 if in both."""
        has_p, has_q = (np.bincount(self.units, side) > 0 for side in (self.in_p, ~self.in_p))
        return has_p.astype(np.intp) + (has_p & has_q)

    @cached_property
    def _scales(self) -> Array:
        """For each kind of unit, its score's spread under relabelling over its size as it is."""
        odds = self.share / (1 - self.share)
        return np.array([odds**-0.5, odds**0.5, 1.0])

    @cached_property
    def _relabelled(self) -> Array:
        return self._scales[self._kinds]

    @cached_property
    def _groups(self) -> tuple[Indices, Array]:
        """Each row's group of units of one kind, and each group's entry of `_scales`."""
        places = np.argsort(np.argsort(self._kinds, kind="stable"))
        codes = self._kinds * _MOST_GROUPS + places % _MOST_GROUPS
        present, groups = np.unique(codes[self.units], return_inverse=True)
        return groups, self._scales[present // _MOST_GROUPS]


def _js_by_chance(p: Array, q: Array) -> float:
    """The mean plug-in divergence over these cells if independent rows were dealt at random."""
    few, many = sorted((float(p.sum()), float(q.sum())))
    share, of_a_full_cell = few / (few + many), (1 / few + 1 / many) / 8
    is_sparse = (p + q) * share < _SPARSE
    total = (np.count_nonzero(~is_sparse) - 1) * of_a_full_cell
    if is_sparse.any():  # sum over the binomial count of the smaller sample
        distinct, cells = np.unique((p + q)[is_sparse], return_counts=True)
        sizes, own = distinct[:, None], np.arange(_MOST_IN_A_SPARSE_CELL)
        other = np.maximum(sizes - own, 0)
        log_ways = gammaln(sizes + 1) - gammaln(own + 1) - gammaln(other + 1)
        chances = np.exp(log_ways + own * math.log(share) + other * math.log1p(-share))
        terms = chances * (own <= sizes) * deviance(own / few, other / many, 0.5) / 4
        total += cells @ terms.sum(axis=1)
    return float(total)


def deviance(p: ArrayLike, q: ArrayLike, share: float) -> Array:
    """Each cell's term of the G statistic, if P should have this `share` of its rows."""
    p, q = np.asarray(p, dtype=np.float64), np.asarray(q, dtype=np.float64)
    both = np.maximum(p + q, 1e-300)
    return np.asarray(2 * (xlogy(p, p / (share * both)) + xlogy(q, q / ((1 - share) * both))))


def surprise(p: ArrayLike, q: ArrayLike, n: float, m: float) -> Array:
    """The G statistic of a set with `p` of P's n rows and `q` of Q's m, against the rest."""
    share = n / (n + m)
    return deviance(p, q, share) + deviance(n - np.asarray(p), m - np.asarray(q), share)


def two_sided(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


def holm(p_values: ArrayLike) -> Array:
    """Adjusted so that the chance of any false finding is at most the level (Holm 1979)."""
    given = np.asarray(p_values, dtype=np.float64)
    order, adjusted = np.argsort(given), np.empty(len(given))
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return np.minimum(adjusted, 1)
