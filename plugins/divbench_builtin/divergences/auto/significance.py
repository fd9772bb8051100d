"""The p-value for "same distribution"."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import logsumexp

from divbench.learn import two_sample_p_value
from divbench_builtin.divergences.auto.fitting import Fit
from divbench_builtin.divergences.auto.members.logistic import log_loss

# Bonferroni's share of the level for the permutation test; the fitted models get the rest.
_PERMUTATION_SHARE = 0.9
# The weights, and when the trees stop, are chosen on all rows. That earns a fold a log likelihood
# of about 1 by chance, and it is charged this much.
_PRICE_OF_WEIGHTS = 5.0
_SMALLEST_BY_PERMUTATION = 1e-3
_SMALLEST_LOG = -700


def p_value(fit: Fit, rng: np.random.Generator) -> float:
    """Permutations find faint differences, and the models find clear ones of any shape."""
    if fit.pool.design.are_too_few:
        return 1.0
    by_models = _by_models(fit) / (1 - _PERMUTATION_SHARE)
    if by_models < _SMALLEST_BY_PERMUTATION:
        return by_models
    return min(1.0, by_models, two_sample_p_value(fit.pool, rng) / _PERMUTATION_SHARE)


def _by_models(fit: Fit) -> float:
    """A model's likelihood ratio on a fold that it never saw has mean 1 if p = q, and so has the
    folds' average (Wasserman, Ramdas and Balakrishnan 2020). Markov's inequality does the rest."""
    pool = fit.pool
    # Each unit counts once, in the prior odds too.
    weights = 1 / np.bincount(pool.units)[pool.units]
    offset = math.log(weights[pool.in_p].sum() / weights[~pool.in_p].sum())
    gains = log_loss(np.array(offset), pool.in_p) - log_loss(fit.log_ratio + offset, pool.in_p)
    by_fold = np.bincount(pool.folds, gains * weights)
    log_mean = logsumexp(by_fold) - math.log(len(by_fold)) - _PRICE_OF_WEIGHTS
    return math.exp(min(max(-log_mean, _SMALLEST_LOG), 0))
