"""Stretch fitted log ratios until they carry a given information, to read any measure off them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from divbench.contracts import Array
from divbench.learn import log_loss, logistic

_QUANTILES = 1000
# In standard errors of a mean: even a flat fit needs a shape to stretch.
_BLUR = np.array([-1.0, 1.0])
_WIDEST_DEVIATION = 1000.0
_TOLERANCE, _PRECISION = 1e-10, 1e-9


def outline(log_ratio: Array, weights: Array) -> Array:
    """The distribution of the log ratios, whose weights have a mean of 1, in few numbers."""
    order = np.argsort(log_ratio)
    ordered = log_ratio[order][np.cumsum(weights[order]).searchsorted(np.arange(len(order)) + 0.5)]
    if len(ordered) > 2 * _QUANTILES:
        starts = np.arange(_QUANTILES) * len(ordered) // _QUANTILES
        ordered = np.add.reduceat(ordered, starts) / np.diff(starts, append=len(ordered))
    return np.asarray((ordered[:, None] + _BLUR / math.sqrt(len(log_ratio))).ravel())


def stretched(log_ratio: Array, share: float, information: float) -> Array:
    """A linear map of pooled log ratios that is a true ratio and carries `information`."""
    if information < _TOLERANCE:
        return np.zeros(1)
    offset = math.log(share / (1 - share))
    most = float(log_loss(np.array(offset), np.array(share)))

    def logits(log_scale: float) -> Array:
        scaled = math.exp(log_scale) * log_ratio
        reach = float(np.abs(scaled).max()) + abs(offset) + 1
        return scaled + _root(lambda c: float(logistic(scaled + c).mean()) - share, -reach, reach)

    def surplus(log_scale: float) -> float:
        logit = logits(log_scale)
        return most - float(log_loss(logit, logistic(logit)).mean()) - information

    widest = math.log(_WIDEST_DEVIATION / float(log_ratio.std()))
    narrowest = widest + math.log(_TOLERANCE)
    return logits(widest if surplus(widest) <= 0 else _root(surplus, narrowest, widest)) - offset


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """By Ridders's (1979) method. To import SciPy's takes a tenth of a small command's time."""
    at_low, at_high, guess, last = rising(low), rising(high), low, math.inf
    while abs(guess - last) > _PRECISION and at_low < 0 < at_high:
        middle = (low + high) / 2
        at_middle = rising(middle)
        step = (middle - low) * at_middle / math.sqrt(at_middle**2 - at_low * at_high)
        last, guess = guess, middle - step
        for place, value in (middle, at_middle), (guess, rising(guess)):
            if value < 0:
                low, at_low = place, value
            else:
                high, at_high = place, value
    return guess
