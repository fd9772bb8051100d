"""How much the features tell of the target, with an interval. For equal samples it is `js`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from divbench._support.arrays import Array
from divbench.learn.growth import Progress
from divbench.learn.pooling import Pool
from divbench.learn.targets import Classes, Target

Z = 1.96
_CLEAR_GAIN = 8.0
_FAINT_GAIN = 4.0
_AGREEMENT_Z = 3.0
# Models, and when the trees stop, are chosen on all rows. That earns a fold a log likelihood of
# about 1 by chance, and it is charged this much.
_PRICE_OF_CHOICES = 4.0
_SMALLEST_LOG = -700


@dataclass(frozen=True)
class InformationGain:
    """The mutual information between the target and the features, in nats, given the start.

    It is at `most` the target's entropy. `correction` is the part of `value` that the fit has not
    reached. If the fit `is_unfinished`, nothing bounds what it missed, and `high` is `most`.
    `p_value` is for "the features tell nothing".
    """

    value: float
    low: float
    high: float
    most: float
    correction: float
    is_unfinished: bool
    p_value: float


def information_gain(
    target: Target, scores: Array, pool: Pool, progress: Progress
) -> InformationGain:
    rows, fitted = pool.unit_count, progress.rows
    before = target.losses(target.zeros())
    gains = before - target.losses(scores)
    gain = float(np.average(gains, weights=target.weights))
    most = (
        float(np.average(before, weights=target.weights))
        if isinstance(target, Classes)
        else math.inf
    )
    real = 1 - math.exp(-((max(gain, 0) * fitted / _CLEAR_GAIN) ** 2))
    slope, error = max(progress.slope, 0), progress.slope_error
    likely = min(max(progress.optimism / 2, slope - 2 * error), 1.5 * (slope + 2 * error))
    correction = real * likely + progress.unseen
    missed = progress.agreement.mean if progress.agreement.z > _AGREEMENT_Z else 0.0
    value = max(
        min(
            gain + correction + missed * (1 - (gain + correction) / (most or 1)), most - 0.1 / rows
        ),
        0,
    )
    noise = (
        pool.standard_error(gains, target.fixed_strata) ** 2 + (2 * likely + 2 / fitted) / fitted
    )
    unnoticed = (_FAINT_GAIN + math.sqrt(2 * len(pool.sample.columns))) / fitted
    unseen_mistake = (value / (most or 1)) ** 4 * math.log(rows) / rows
    below = Z * math.hypot(math.sqrt(noise), 0.3 * real * likely, unseen_mistake, missed / 2)
    above = Z * math.hypot(math.sqrt(noise), 0.9 * likely, max(slope - error, 0), unnoticed)
    high = most if missed else min(value + above + progress.most_unseen - progress.unseen, most)
    if pool.design.are_too_few:
        return InformationGain(value, 0.0, most, most, correction, False, 1.0)
    low = max(value - progress.unseen - below, 0)
    return InformationGain(
        value, low, high, most, correction, missed > 0, _p_value(target, scores, pool)
    )


def _p_value(target: Target, scores: Array, pool: Pool) -> float:
    """A model's likelihood ratio on a fold that it never saw has mean 1 if there is nothing to
    learn, and so has the folds' average (Wasserman, Ramdas and Balakrishnan 2020). Markov's
    inequality does the rest. No unit counts for more than one row, in the prior odds either."""
    totals = np.bincount(pool.units, target.weights)[pool.units]
    if (
        pool.sample.groups is not None and pool.sample.subjects is None
    ) or pool.sample.weights is not None:
        squares = np.bincount(target.strata, target.weights * totals) + 1e-300
        weights = (
            target.weights * (np.bincount(target.strata, target.weights) / squares)[target.strata]
        )
    else:
        weights = target.weights / totals
    counted = target.weighted(weights)
    by_fold = np.bincount(
        pool.folds, weights * (counted.losses(0 * scores) - counted.losses(scores))
    )
    log_mean = logsumexp(by_fold) - math.log(len(by_fold)) - _PRICE_OF_CHOICES
    return math.exp(min(max(-log_mean, _SMALLEST_LOG), 0))
