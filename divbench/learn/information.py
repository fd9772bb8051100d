"""How much the features tell of the target, with an interval. For equal samples it is `js`.

The held-out gain in log likelihood a row, G, is too low by what the fit has yet to learn. To second
order, the held-out loss is too high by as much as the training loss is too low. So with half of
their difference O, the k = 2 O rows free parameters that it stands for, and the fall D in held-out
loss over the last doubling of the rows,

    value = G + O + 2.5 s sqrt(O D),    s = min(3 O / (G + O), 1) k^2 / (k^2 + 25^2)
    low   = G + O - 1.96 e
    high  = value + 1.96 sqrt(e^2 + (value - G)^2 + faint^2)

Here e is the standard error, and `faint` what a fit may miss altogether. A model of the right form
has O alone to learn, and settles: s is near 0. A real table keeps showing new terms, so it has
many parameters, its O stays a large share of its gain, and its loss keeps falling. The lower end
rests on rows that were held out. The upper end is a forecast.

Those constants suit our learners. For a user's, the value is only G + min(O, D).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr

from divbench._support.arrays import Array
from divbench.learn.growth import Progress
from divbench.learn.pooling import Pool
from divbench.learn.targets import Classes, Target

_Z = 1.96
# The three constants above, as set on 16 public tables that no suite uses, and on the parts of
# `natural`, `hard`, `tables` and `standard` that are not held out.
_UNSETTLED, _MANY_PARAMETERS, _DOUBLINGS_AHEAD = 3.0, 25.0, 2.5
# A learner that memorises rows has a vast O, so it counts up to this multiple of D's upper limit.
_MOST_OPTIMISM = 2.0
# The log likelihood that choosing models on all rows may earn by chance. A pattern worth this much
# is as likely to be missed as found, and corrections fade out below twice as much.
_CHANCE_GAIN = 4.0
# A fit is unfinished if neighbours' residuals agree by so many standard errors.
_AGREEMENT_Z = 2.5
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
    """From held-out scores. All follow the pool's rows."""
    units, rows, before = pool.unit_count, progress.rows, target.losses(target.zeros())
    gains = before - target.losses(scores)
    reached = float(np.average(gains, weights=target.weights))
    gain = reached + progress.weights_optimism / 2
    most = target.mean_loss(target.zeros()) if isinstance(target, Classes) else math.inf

    optimism, slope = progress.optimism / 2, max(progress.slope, 0)
    if progress.slope_error:
        optimism = min(optimism, _MOST_OPTIMISM * (slope + 2 * progress.slope_error))
    unsettled = min(_UNSETTLED * optimism / (max(gain, 0) + optimism), 1) if optimism else 0.0
    unsettled *= 1 - 1 / (1 + (2 * optimism * rows / _MANY_PARAMETERS) ** 2)
    ahead = optimism + _DOUBLINGS_AHEAD * unsettled * math.sqrt(optimism * slope)
    clarity = -math.expm1(-((max(gain, 0) * rows / (2 * _CHANCE_GAIN)) ** 2))
    is_unfinished = progress.agreement.z > _AGREEMENT_Z
    likely = ahead
    if progress.is_outside and progress.slope_error:
        likely = optimism = min(optimism, slope)
    unlearnt = clarity * likely + is_unfinished * progress.agreement.mean
    if math.isfinite(room := max(most - gain, 1e-9)):  # learning slows as it nears the entropy
        unlearnt = room * math.tanh(unlearnt / room)
    value = max(min(gain + unlearnt + progress.unseen, most - 0.1 / units), 0)

    # A fit with k free parameters has an O of k / (2 rows), and noise that goes with it.
    error = math.hypot(
        pool.standard_error(gains, target.fixed_strata), math.sqrt((2 * optimism + 2 / rows) / rows)
    )
    # Where no row was mistaken, about one more might have been, and each costs log(rows).
    unseen_mistake = (value / most) ** 4 * math.log(units) / units if value else 0.0
    proven = gain + clarity * optimism
    low = max(min(proven, value) - _Z * math.hypot(error, unseen_mistake), 0)
    # A faint pattern, or a small effect of every column, could have gone unnoticed.
    faint = (_CHANCE_GAIN + math.sqrt(2 * len(pool.table.columns))) / rows
    high = value + _Z * math.hypot(error, ahead, faint)
    high = most if is_unfinished else min(high + progress.most_unseen - progress.unseen, most)

    correction = max(value - reached, 0)
    if pool.design.are_too_few:
        return InformationGain(value, 0.0, most, most, correction, False, 1.0)
    p_value = _by_likelihood_ratio(target, scores, pool)
    if target.start is not None:  # no permutation test can help, so a second test shares the level
        p_value = min(2 * p_value, 2 * _by_gain(reached, error, rows), 1.0)
    return InformationGain(value, low, high, most, correction, is_unfinished, p_value)


def _by_likelihood_ratio(target: Target, scores: Array, pool: Pool) -> float:
    """A model's likelihood ratio on a fold that it never saw has mean 1 if there is nothing to
    learn, and so has the folds' average (Wasserman, Ramdas and Balakrishnan 2020). Markov's
    inequality does the rest. Each stratum counts as its effective number of units."""
    weights, strata = target.weights, target.strata
    squares = np.bincount(strata, weights * np.bincount(pool.units, weights)[pool.units])
    counted = target.weighted(weights * (np.bincount(strata, weights) / (squares + 1e-300))[strata])
    gains = counted.weights * (counted.losses(0 * scores) - counted.losses(scores))
    by_fold = np.bincount(pool.folds, gains)
    log_mean = logsumexp(by_fold) - math.log(len(by_fold)) - _CHANCE_GAIN
    return math.exp(min(max(-log_mean, _SMALLEST_LOG), 0))


def _by_gain(gain: float, error: float, rows: float) -> float:
    return float(ndtr((_CHANCE_GAIN / rows - gain) / error))
