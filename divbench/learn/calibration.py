"""Turn held-out scores into log density ratios, by Platt scaling with optional bends."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from divbench._support.arrays import Array
from divbench.learn.pooling import Pool

# Forests, neighbours and naive Bayes are too sure at the ends, which one slope cannot mend.
_BENDS = ((), (-3.0, 3.0), (-6.0, -2.0, 2.0, 6.0))


@dataclass(frozen=True)
class Calibration:
    """A piecewise linear map that never falls, with a slope on either side of each bend."""

    bends: tuple[float, ...]
    slopes: Array
    intercept: float

    def __call__(self, scores: Array) -> Array:
        return np.asarray(_pieces(scores, self.bends) @ self.slopes + self.intercept)

    @classmethod
    def of(cls, scores: Array, pool: Pool) -> Calibration:
        """By logistic regression, with as many bends as the Bayesian information criterion allows.

        Its sample size is the number of units, since a subject's rows are not independent.
        """
        units = pool.unit_count
        fits = [_fitted(scores, pool, bends) for bends in _BENDS]
        criteria = [2 * units * loss + len(fit.bends) * math.log(units) for fit, loss in fits]
        return fits[int(np.argmin(criteria))][0]


def _pieces(scores: Array, bends: tuple[float, ...]) -> Array:
    edges = pairwise((-math.inf, *bends, math.inf))
    return np.column_stack([np.clip(scores, low, high) for low, high in edges])


def _fitted(scores: Array, pool: Pool, bends: tuple[float, ...]) -> tuple[Calibration, float]:
    """The map and its mean log loss."""
    from scipy.optimize import minimize
    from scipy.special import expit

    pieces = _pieces(scores, bends)
    centres = pieces.mean(axis=0)
    spreads = np.where(np.ptp(pieces, axis=0) > 0, pieces.std(axis=0), np.inf)
    design = np.column_stack([(pieces - centres) / spreads, np.ones(len(pool))])
    # Half a unit of each sample is given to the other, so the slopes stay finite if they separate.
    share = pool.in_p.mean()
    doubts = 0.5 / (pool.unit_count * np.where(pool.in_p, share, 1 - share) + 1)
    targets = np.where(pool.in_p, 1 - doubts, doubts)
    offset = math.log(share / (1 - share))

    def loss(weights: Array) -> tuple[float, Array]:
        logits = design @ weights + offset
        mean = np.mean(np.logaddexp(0, logits) - targets * logits)
        return float(mean), (expit(logits) - targets) @ design / len(pool)

    bounds = [(0, math.inf)] * len(centres) + [(-math.inf, math.inf)]
    best = minimize(
        loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12
    )
    slopes = best.x[:-1] / spreads
    # A flat ratio is 1.
    intercept = float(best.x[-1] - centres @ slopes) if slopes.any() else 0.0
    return Calibration(bends, slopes, intercept), float(best.fun)
