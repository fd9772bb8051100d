"""Stretch fitted log ratios until they carry a given information, to read any measure off them."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import brentq

from divbench.contracts import Array
from divbench.learn import log_loss, logistic

_QUANTILES = 1000
# In standard errors of a mean: even a flat fit needs a shape to stretch.
_BLUR = np.array([-1.0, 1.0])
_WIDEST_DEVIATION = 1000.0
_TOLERANCE = 1e-10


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
        return scaled + brentq(
            lambda c: logistic(scaled + c).mean() - share, -reach, reach, xtol=1e-9
        )

    def surplus(log_scale: float) -> float:
        logit = logits(log_scale)
        return most - float(log_loss(logit, logistic(logit)).mean()) - information

    widest = math.log(_WIDEST_DEVIATION / float(log_ratio.std()))
    narrowest = widest + math.log(_TOLERANCE)
    return (
        logits(widest if surplus(widest) <= 0 else brentq(surplus, narrowest, widest, xtol=1e-8))
        - offset
    )
