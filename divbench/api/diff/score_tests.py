"""Score tests of "same distribution", by group and by weight.

Each row has the residual r = w (1[in P] - s), where w is its weight and s is P's share of all the
weight. The sum of r times a feature compares the feature's two means, and its variance is read off
the sums within groups. The p-values have no floor, so they survive a correction for thousands of
columns and tables.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc, gammaln, ndtr, xlogy

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.contrasts import effective_count

LEVEL = 0.05

# Groups are merged into this many batches of each kind, which bounds the cost of a covariance.
_MOST_BATCHES = 64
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
    """Whether each row is P's, the independent group that it belongs to, and its weight."""

    in_p: Mask
    groups: Indices
    weights: Array

    @classmethod
    def of(cls, in_p: Mask, groups: Indices, weights: Array | None = None) -> Sides:
        """The samples' total weights are made proportional to their effective numbers of groups.

        Neither then exceeds its sample's effective number of rows (Kish 1965).
        """
        scaled = np.ones(len(in_p)) if weights is None else weights / weights.max()
        sides = in_p, ~in_p
        rows = np.array([effective_count(scaled[e]) for e in sides])
        worth = np.array([effective_count(np.bincount(groups[e], scaled[e])) for e in sides])
        for side, total in zip(sides, worth * (rows / worth).min(), strict=True):
            scaled[side] *= total / scaled[side].sum()
        return cls(in_p, groups, scaled)

    def take(self, rows: Indices | Mask) -> Sides:
        return Sides(self.in_p[rows], self.groups[rows], self.weights[rows])

    @cached_property
    def share(self) -> float:
        return self._totals[0] / sum(self._totals)

    @cached_property
    def _totals(self) -> tuple[float, float]:
        return float(self.weights @ self.in_p), float(self.weights @ ~self.in_p)

    @cached_property
    def are_plain(self) -> bool:
        """Whether the rows are independent and count alike."""
        return bool(np.bincount(self.groups).max() == 1 and np.allclose(self.weights, 1))

    def means(self, feature: Array | Mask) -> tuple[float, float]:
        """In P and in Q."""
        p, q = (np.average(feature[e], weights=self.weights[e]) for e in (self.in_p, ~self.in_p))
        return float(p), float(q)

    def counts(self, cells: NDArray[np.integer], size: int = 0) -> tuple[Array, Array]:
        """The weight in each cell, in P and in Q."""
        p, q = (np.bincount(cells, self.weights * e, size) for e in (self.in_p, ~self.in_p))
        return p.astype(np.float64), q.astype(np.float64)

    def z_score(self, feature: Array | Mask) -> float:
        """Of the feature's mean in P less its mean in Q; 0 if a sample has no rows.

        The variance is the larger of the sandwich estimate and the one under relabelling. The
        first is too small for a rare feature of the larger sample, and the second for the smaller.
        """
        if self.in_p.all() or not self.in_p.any():
            return 0.0
        centred = feature - np.average(feature, weights=self.weights)
        by_group = np.bincount(self.groups, self.residuals * centred)
        relabelled = by_group * self._scales[self._kinds]
        variance = max(by_group @ by_group, relabelled @ relabelled)
        return float(by_group.sum() / math.sqrt(variance)) if variance > 1e-20 else 0.0

    def test_cells(self, p: Array, q: Array, cells: Indices | None = None) -> CellTest:
        """From each sample's weight in each cell, and unless the rows `are_plain`, their cells.

        It is Pearson's test, with Rao and Scott's (1981) second-order correction for groups and
        weights. The divergence is adjusted for chance as in Vinh, Epps and Bailey (2010), which
        leaves both 0 and log 2 in place.
        """
        p, q = (e * total / e.sum() for e, total in zip((p, q), self._totals, strict=True))
        both, spread = p + q, self.share * (1 - self.share)
        pearson = float(np.sum((p - self.share * both) ** 2 / both)) / spread
        if pearson < 1e-12:
            return CellTest(0.0, 0.0, 1.0)
        # Cells that expect few rows of the smaller sample add to the variance (Haldane 1940).
        sparseness = float(np.minimum(max(1 / spread - 6, 0) / both, 1).sum())
        mean = len(both) - 1.0
        freedom = 2 * mean**2 / (2 * mean + sparseness)
        if cells is not None:
            mean, variance = self._moments(cells, both)
            freedom = 2 * mean**2 / max(variance, 2 * mean**2 / freedom)
        # Pearson's statistic overstates a surplus in the smaller sample, and the deviance does not.
        statistic = min(pearson, float(deviance(p, q, self.share).sum()))
        plain = float(deviance(p / p.sum(), q / q.sum(), 0.5).sum()) / 4
        # With groups the first term holds while cells are mixed, and the second once they part.
        by_chance = max(_js_by_chance(p, q) * mean / (len(both) - 1), plain * mean / pearson)
        room = max(1 - by_chance / math.log(2), _LEAST_ROOM)
        return CellTest(
            js=(plain - by_chance) / room,
            noise=by_chance * math.sqrt(2 / freedom) / room,
            p_value=float(chdtrc(freedom, statistic * freedom / mean)),
        )

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(self.weights * (self.in_p - self.share))

    def _moments(self, cells: Indices, counts: Array) -> tuple[float, float]:
        """The mean and variance of Pearson's statistic if each batch's sign were random."""
        batches, scales = self._batches
        shape = len(scales), len(counts)
        places = batches * shape[1] + cells
        sums = np.bincount(places, self.residuals, math.prod(shape)).reshape(shape)
        centred = sums - np.outer(sums.sum(axis=1), counts / counts.sum())
        scores = centred / np.sqrt(counts * self.share * (1 - self.share))
        scores = max(scores, scores * scales[:, None], key=lambda each: np.sum(each**2))
        gram = scores.T @ scores if shape[1] < shape[0] else scores @ scores.T
        own = np.sum(scores**2, axis=1)
        return float(own.sum()), float(2 * (np.sum(gram**2) - own @ own))

    @cached_property
    def _kinds(self) -> Indices:
        """For each group: 0 if it is in Q alone, 1 if in P alone, and 2 if in both."""
        has_p, has_q = (np.bincount(self.groups, side) > 0 for side in (self.in_p, ~self.in_p))
        return has_p.astype(np.intp) + (has_p & has_q)

    @cached_property
    def _scales(self) -> Array:
        """For each kind of group, its score's spread under relabelling over its size as it is."""
        odds = self.share / (1 - self.share)
        return np.array([odds**-0.5, odds**0.5, 1.0])

    @cached_property
    def _batches(self) -> tuple[Indices, Array]:
        """Each row's batch of groups of one kind, and each batch's entry of `_scales`."""
        places = np.argsort(np.argsort(self._kinds, kind="stable"))
        codes = self._kinds * _MOST_BATCHES + places % _MOST_BATCHES
        present, batches = np.unique(codes[self.groups], return_inverse=True)
        return batches, self._scales[present // _MOST_BATCHES]


def _js_by_chance(p: Array, q: Array) -> float:
    """The mean plug-in divergence over these cells if independent rows were split at random."""
    few, many = sorted((float(p.sum()), float(q.sum())))
    share, of_a_full_cell = few / (few + many), (1 / few + 1 / many) / 8
    is_sparse = (p + q) * share < _SPARSE
    total = (np.count_nonzero(~is_sparse) - 1) * of_a_full_cell
    if is_sparse.any():  # sum over the binomial count of the smaller sample
        distinct, cells = np.unique((p + q)[is_sparse], return_counts=True)
        sizes, own = distinct[:, None], np.arange(_MOST_IN_A_SPARSE_CELL)
        other = np.maximum(sizes - own, 0)
        log_ways = gammaln(sizes + 1) - gammaln(own + 1) - gammaln(other + 1)
        probabilities = np.exp(log_ways + own * math.log(share) + other * math.log1p(-share))
        terms = probabilities * (own <= sizes) * deviance(own / few, other / many, 0.5) / 4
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
