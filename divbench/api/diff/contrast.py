"""The rows of two samples as they are compared: shuffled, with their groups, weights and folds."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.score_tests import Sides
from divbench.data.sample import Sample
from divbench.learn import Classes, fit_ridge
from divbench.learn.pooling import FEWEST_ROWS, Pool

# The samples do not overlap where one is this many times as dense as the other.
NO_OVERLAP = 50.0
MOSTLY_UNCOVERED = 0.5  # with more of Q's rows than this outside the overlap, it is not judged

_MOST_MODELLED = 20_000  # rows a side, for the models and searches
_SEARCHED_FOLDS = 3  # of the pool's five; the others confirm
_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Contrast:
    """`origin` has each row's place among P's rows followed by Q's. No weight is 0."""

    origin: Indices
    sides: Sides
    folds: Indices

    @classmethod
    def of(
        cls, p: Sample, q: Sample, rng: np.random.Generator, earlier: Pool | None = None
    ) -> Contrast:
        pool = Pool.of(p, q, rng, earlier=earlier)
        whole = cls(pool.origin, Sides(pool.in_p, pool.units, pool.weights), pool.folds)
        return whole.weighted(pool.weights)

    def pooled(self, p: NDArray[Any], q: NDArray[Any]) -> NDArray[Any]:
        """From an entry for each row of P and of Q, one for each of these rows."""
        return np.concatenate([p, q])[self.origin]

    def weighted(self, weights: Array) -> Contrast:
        kept, sides = weights > 0, self.sides
        sides = Sides.of(sides.in_p[kept], sides.groups[kept], weights[kept])
        return replace(self, origin=self.origin[kept], sides=sides, folds=self.folds[kept])

    def calibrated(self, log_ratio: Array, features: Array) -> Array:
        """The log ratio, corrected by a logistic model so that it balances the features' means."""
        logits = logits_given(np.column_stack([log_ratio, features]), self.sides, log_ratio)
        return np.asarray(logits - logit(self.sides.share))

    def overlapping(self, log_ratio: Array) -> tuple[Contrast | None, float]:
        """The rows, weighted to agree in the columns behind `log_ratio`, if enough overlap.

        With e(z) the probability of P, the weights are 1 - e in P and e in Q (Li, Morgan and
        Zaslavsky 2018). The number is the share of Q's rows that lie outside the overlap.
        """
        sides, overlap = self.sides, np.abs(log_ratio) < math.log(NO_OVERLAP)
        if not self.are_enough(overlap):
            return None, 1.0
        logits = np.where(sides.in_p, -1, 1) * (log_ratio + logit(sides.share))
        return self.weighted(sides.weights * overlap * expit(logits)), sides.means(~overlap)[1]

    def are_enough(self, rows: Indices | Mask) -> bool:
        return bool(np.bincount(self.sides.in_p[rows], minlength=2).min() >= FEWEST_ROWS)

    @cached_property
    def modelled(self) -> Indices:
        sides = (self.sides.in_p, ~self.sides.in_p)
        return np.sort(np.concatenate([np.flatnonzero(each)[:_MOST_MODELLED] for each in sides]))

    @property
    def searched(self) -> Indices:
        return self.modelled[self.folds[self.modelled] < _SEARCHED_FOLDS]

    @property
    def confirming(self) -> Indices:
        """They share no group with the `searched` rows."""
        return self.modelled[self.folds[self.modelled] >= _SEARCHED_FOLDS]


def logits_given(features: Array, sides: Sides, start: Array | None = None) -> Array:
    """The log odds of P at each row, by a logistic model that adds the features to `start`."""
    design = np.vstack([np.ones(len(features)), features.T])
    target = Classes(sides.in_p, weights=sides.weights, start=start)
    return np.asarray(
        fit_ridge(design, target, _NEWTON_STEPS).coefficients @ design + target.offset
    )
