"""From the held-out log ratios to an estimate and its interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from divbench.contracts import Array, Indices
from divbench_builtin.information.auto.fitting import Fit

Z = 1.96
# Chance alone gives a stack about this much held-out log likelihood, and an optimism with it.
_CHANCE_GAIN = 6.0
# Held out, a parametric fit falls short by half of its optimism. A flexible one is also biased.
_FLEXIBLE_SHORTFALL = 0.8
# The standard error of each of those corrections, as a share of it.
_ELLIPTICAL_DOUBT, _DOUBT_BELOW, _DOUBT_ABOVE = 0.15, 0.3, 0.5
# The more a flexible fit has to be corrected, the less is known of what it missed.
_DOUBT_A_NAT = 4.0
# Where only flexible models find the dependence, they may miss this share of it.
_UNREACHED_SHARE = 0.02
# The rivals are too few if half as many would lose this much.
_CROWDED = 0.06
# The flexible models' resolution is the limit if they gained a notable amount of a sharp
# dependence, or still need a notable correction in a strong one.
_SHARP, _STRONG, _NOTABLE = 2.5, 1.5, 0.1
# The fit has far to go if the correction is this share of the gain, or the flexible one this much.
_UNSETTLED_SHARE, _UNSETTLED = 0.4, 0.2

TOO_STRONG = "the dependence is too strong to measure from this many rows"
TOO_INTRICATE = "the dependence is too intricate to learn in full from this many rows"
RARE_LEVELS = "many rows have a level that is too rare to learn from"


@dataclass(frozen=True)
class Finding:
    """A `limit` says why nothing bounds what the fit missed."""

    value: float
    low: float
    high: float
    p_value: float
    limit: str | None = None


def standard_error(terms: Array, units: Indices) -> float:
    """Of the mean, with each unit counted whole, and widened by Student's t if they are few."""
    count = int(units.max()) + 1
    widening = math.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1) / Z
    return float(widening * np.linalg.norm(np.bincount(units, terms - terms.mean())) / len(terms))


def read(fit: Fit, units: Indices, pairs: int) -> Finding:
    """`pairs` counts the pairs of a column of X and one of Y, each of which may hide a little.

    The p-value is that of the held-out gain, which is conservative.
    """
    full, rows, count = fit.full, len(units), int(units.max()) + 1
    gain = full.gain - full.weights / (2 * count)
    real = -math.expm1(-((max(gain, 0) * count / _CHANCE_GAIN) ** 2))
    flexible_gain = max(full.gain - fit.elliptical.gain, 0.0)
    simple = min(fit.elliptical.optimism, full.optimism)
    elliptical = real * simple / 2
    # Flexible models also memorise rows, so they count no more than they gained.
    flexible = real * min(_FLEXIBLE_SHORTFALL * (full.optimism - simple), 2 * flexible_gain)
    crowding = max(full.gain - float(full.halved.mean()), 0.0)
    value = gain + elliptical + flexible + crowding

    spread = standard_error(full.unseen, units)
    # A fit with k free parameters has an optimism of k / rows, and noise that goes with it.
    noise = math.hypot(spread, math.sqrt((full.optimism + 2 / count) / count))
    p_value = float(stats.t.sf(gain / noise, count - 1))
    # The stack's weights, and the corrections with them, are only as sure as the gain is.
    by_weights = (elliptical + flexible) * noise / (2 * max(gain, noise))
    noise = math.hypot(noise, _ELLIPTICAL_DOUBT * elliptical, by_weights)
    unnoticed = (1 + math.sqrt(2 * pairs)) / rows
    low = value - crowding - Z * math.hypot(noise, _DOUBT_BELOW * flexible)
    doubt = (_DOUBT_ABOVE + _DOUBT_A_NAT * flexible) * flexible
    missed = math.hypot(doubt, _UNREACHED_SHARE * flexible_gain, unnoticed)
    high = max(value, 0) + Z * math.hypot(noise, missed, crowding)

    is_too_strong = (
        crowding > _CROWDED
        or (gain > _SHARP and flexible_gain > _NOTABLE)
        or (gain > _STRONG and flexible > _NOTABLE)
    )
    if crowding > _CROWDED and flexible_gain < _NOTABLE:
        value = max(value, fit.gaussian)
    is_unfinished = gain > Z * noise and (
        elliptical + flexible > _UNSETTLED_SHARE * gain or flexible > _UNSETTLED
    )
    limit = TOO_STRONG if is_too_strong else TOO_INTRICATE if is_unfinished else None
    return Finding(value, low, high, p_value, limit)
