"""The error bounds of Berisha, Wisler, Hero and Spanias (2016), for any number of classes.

All rest on the crossing rate: the share of a minimum spanning tree's edges that join rows of
different groups, or the limit of that share as estimated through Dp.
"""

from __future__ import annotations

import math

import numpy as np

from divbench._support.context import Context
from divbench.contracts import Array, Estimate, Estimator, Indices

# The mean of sqrt(max(Z, 0)) for a standard normal Z.
_MEAN_ROOT = 2**-0.75 * math.gamma(0.75) / math.sqrt(math.pi)


def error_bounds(rate: float, classes: int) -> tuple[float, float]:
    """The lower and upper bounds on the Bayes error at this crossing rate."""
    guessing = 1 - 1 / classes
    upper = min(max(float(rate), 0.0), guessing)
    return guessing * (1 - math.sqrt(1 - upper / guessing)), upper


def shift_term(rate: float) -> float:
    """What a shift can add to the error, at this crossing rate between domains of equal size."""
    return 2 * math.sqrt(min(max(1 - 2 * rate, 0.0), 1.0))


def shift_floor(rows: int) -> float:
    """The mean of `shift_term` from a tree on this many rows in all, where nothing has shifted.

    The estimate under the root is then close to normal, with mean 0 and variance 1 / rows.
    """
    return 2 * _MEAN_ROOT * math.pow(rows, -0.25)


def stacked_domains(
    source: Array, target: Array, rng: np.random.Generator, most: int | None = None
) -> tuple[Array, Indices]:
    """Equally many rows of each domain, at most `most` in all, and each row's domain."""
    each = min(len(source), len(target), most // 2 if most else len(source))
    rows = [x[np.sort(rng.permutation(len(x))[:each])] for x in (source, target)]
    return np.vstack(rows), np.repeat(np.arange(2), each)


def estimated_rate(estimator: Estimator, X: Array, groups: Indices, context: Context) -> Estimate:
    """The crossing rate by a `dp` estimator, with an interval if the estimator gives them.

    It is the sum over groups of a (1 - a) (1 - Dp(the group, the rest)), where a is the group's
    share of the rows (Sekeh, Oselio and Hero 2020).
    """
    if estimator.crossing_rate is not None:
        return Estimate(estimator.crossing_rate(X, groups))
    labels, counts = np.unique(groups, return_counts=True)
    estimates = [
        estimator(X[groups == label], X[groups != label], context.child("group", int(label)))
        for label in (labels[:1] if len(labels) == 2 else labels)
    ]
    if len(labels) == 2:  # Dp is symmetric
        estimates *= 2
    shares = counts / len(X)
    weights = shares * (1 - shares)
    rate = float(weights @ [1 - each.value for each in estimates])
    warnings = tuple(dict.fromkeys(text for each in estimates for text in each.warnings))
    if any(each.interval is None for each in estimates):
        return Estimate(rate, warnings=warnings)
    high, low = weights @ (1 - np.clip(np.array([each.interval for each in estimates]), 0, 1))
    return Estimate(rate, (float(low), float(high)), warnings=warnings)
