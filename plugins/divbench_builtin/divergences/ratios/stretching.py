"""Stretch fitted log ratios until they carry a given information, to read any measure off them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from divbench.contracts import Array
from divbench.learn import log_loss, logistic

_QUANTILES = 1000
# In standard errors of a mean: even a flat fit needs a shape to stretch.
_BLUR = np.array([-1.0, 1.0])
_WIDEST_DEVIATION = 1000.0
_TOLERANCE, _MOST_STEPS = 1e-10, 200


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

    centred: Array = (log_ratio - log_ratio.mean()) / log_ratio.std()
    shift = offset

    def excess(at: float, scaled: Array) -> tuple[float, float]:
        fitted = logistic(scaled + at)
        return fitted.mean() - share, float(fitted @ (1 - fitted)) / len(fitted)

    def surplus(scale: float) -> tuple[float, float]:
        nonlocal shift
        scaled = scale * centred
        reach = float(np.abs(scaled).max()) + abs(offset) + 1
        shift = _root(partial(excess, scaled=scaled), -reach, reach, shift)
        fitted = logistic(logit := scaled + shift)
        weights = fitted * (1 - fitted)
        moved = centred - weights @ centred / weights.sum()  # as the shift follows the scale
        slope = scale * (weights @ moved**2) / len(moved)
        return most - log_loss(logit, fitted).mean() - information, slope

    # Faint log ratios of deviation s carry share (1 - share) s^2 / 2.
    guess = math.sqrt(2 * information / (share * (1 - share)))
    return _root(surplus, 0, _WIDEST_DEVIATION, guess) * centred + shift - offset


def _root(
    function: Callable[[float], tuple[float, float]], low: float, high: float, x: float
) -> float:
    """Of a rising function that gives its slope too, or else the end that is nearest to one.

    Newton's steps, or bisection where they leave the bracket. The last call is at the result.
    To import SciPy's solvers would take a tenth of a small command's time.
    """
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        low, high = (x, high) if value < 0 else (low, x)
        step = x - value / (slope + 1e-300)
        if min(abs(step - x), high - low) < _TOLERANCE * (1 + abs(x)):
            break
        x = step if low < step < high else (low + high) / 2
    return x
