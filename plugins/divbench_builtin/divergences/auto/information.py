"""How much a row says about its sample, with an interval. At equal sizes this is `js`.

The log loss is what a classifier estimates best, since errors in the ratio enter it only squared.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from divbench.contracts import Array
from divbench.toolkit import Pool
from divbench_builtin.divergences.auto.calibration import Calibration
from divbench_builtin.divergences.auto.members.logistic import chances, log_loss, log_odds
from divbench_builtin.divergences.auto.progress import Progress

Z = 1.96
# Chance alone gives a stack a little held-out log likelihood, and an optimism with it. The
# correction fades out below about this much.
_CLEAR_GAIN = 8.0
# The log likelihood of a pattern that the models are as likely to miss as to find.
_FAINT_GAIN = 4.0
# A fit is unfinished if neighbours' residuals agree by so many standard errors, or if flexible
# models brought this share of its gain and this much log likelihood.
_AGREEMENT_Z = 3.0
_FLEXIBLE_SHARE, _FLEXIBLE_GAIN = 0.1, 20.0


def entropy(chance: Array | float) -> Array:
    return np.asarray(entr(chance) + entr(1 - chance))


@dataclass(frozen=True)
class Information:
    """The mutual information between a row and its sample, in nats, which is at most `most`.

    `correction` is the part of `value` that the fitted ratio has not reached. If the fit
    `is_unfinished`, nothing bounds what it missed, and `high` is `most`.
    """

    value: float
    low: float
    high: float
    most: float
    correction: float
    is_unfinished: bool

    @classmethod
    def of(
        cls, pool: Pool, log_ratio: Array, progress: Progress, constants: Calibration
    ) -> Information:
        rows, fitted = pool.unit_count, progress.rows
        most, logit = float(entropy(pool.in_p.mean())), log_ratio + log_odds(pool.in_p)
        losses = log_loss(logit, pool.in_p)
        gain = most - float(losses.mean())

        # To second order, the loss on held-out rows is too high by as much as that on training
        # rows is too low: exactly so for maximum likelihood, and for a posterior mean. Trees also
        # memorise rows, so they count only in proportion to what they gained.
        by_trees = min(progress.tree_optimism / 2, constants.tree_reach * progress.tree_gain)
        real = 1 - math.exp(-((max(gain, 0) * fitted / _CLEAR_GAIN) ** 2))
        correction = real * (progress.optimism / 2 + by_trees)
        # Weights fitted to the held-out rows flatter the loss, as far as any is left to flatter.
        flattery = progress.weights / (2 * fitted) * min(1 - gain / most, 1)
        value = gain + correction - flattery
        missed = 0.0
        if progress.agreement.z > _AGREEMENT_Z:
            chance = chances(logit)
            missed = progress.agreement.mean / (2 * float(np.mean(chance * (1 - chance))))
        value = float(np.clip(value + missed * (most - value) / most, 0, most - 0.1 / rows))

        # A fit with k free parameters has an optimism of k / rows, and noise that goes with it.
        noise = pool.standard_error(losses) ** 2 + (progress.optimism + 2 / fitted) / fitted
        # A faint pattern, or a change in every column's mean or spread, could have gone unnoticed.
        unnoticed = (_FAINT_GAIN + math.sqrt(2 * len(pool.sample.columns))) / fitted
        # Where no row was mistaken, about one more might have been, and each costs log(rows).
        unseen_mistake = (value / most) ** 4 * math.log(rows) / rows
        below = Z * math.hypot(
            math.sqrt(noise), constants.correction_below * correction, unseen_mistake, missed / 2
        )
        above = Z * math.hypot(
            math.sqrt(noise),
            constants.correction_above * (progress.optimism / 2 + by_trees),
            constants.flexible_above * progress.flexible_gain,
            constants.trees_above * by_trees,
            unnoticed,
        )
        flexible = max(_FLEXIBLE_SHARE * gain, _FLEXIBLE_GAIN / fitted)
        is_unfinished = missed > 0 or progress.flexible_gain > flexible
        high = most if is_unfinished else min(value + above, most)
        if pool.design.are_too_few:
            below, high = value, most
        return cls(value, max(value - below, 0), high, most, correction, is_unfinished)
