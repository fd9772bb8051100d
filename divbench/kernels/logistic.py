"""The logistic function and its integral, by series that the compiler can vectorise.

Without AVX-512, NumPy takes exponentials and logarithms of doubles one at a time.
"""

import math

import numpy as np

from divbench._support.arrays import Array
from divbench.kernels.compiling import inlined, jit

_FARTHEST_LOGIT = 60.0
_HALVINGS = 8
# Taylor's coefficients, the highest first, of exp(x) and of artanh(s) / s in powers of s^2.
_EXP = tuple(1 / math.factorial(k) for k in reversed(range(10)))
_ARTANH = tuple(1 / (2 * k + 1) for k in reversed(range(13)))


@inlined
def _series(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for k in range(len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inlined
def _lesser_odds(logit: float) -> float:
    """exp(-|logit|), as a power of a number near 1."""
    distance = _FARTHEST_LOGIT if abs(logit) > _FARTHEST_LOGIT else abs(logit)
    odds = _series(_EXP, -distance / 2**_HALVINGS)
    for _ in range(_HALVINGS):
        odds *= odds
    return odds


@inlined
def probability(logit: float) -> float:
    odds = _lesser_odds(logit)
    return (1.0 if logit > 0 else odds) / (1 + odds)


@jit
def sigmoid(logits: Array) -> Array:
    """1 / (1 + exp(-logits)), of a vector."""
    found = np.empty(len(logits))
    for k in range(len(logits)):
        found[k] = probability(logits[k])
    return found


@jit
def logistic_derivatives(logits: Array, y: Array, weights: Array) -> Array:
    """Two rows: the weighted log likelihood's gradient, and minus its second derivative."""
    if not len(logits) == len(y) == len(weights):
        raise ValueError("the scores, labels and weights have different lengths")
    found = np.empty((2, len(logits)))
    for k in range(len(logits)):
        fitted = probability(logits[k])
        found[0, k], found[1, k] = weights[k] * (y[k] - fitted), weights[k] * fitted * (1 - fitted)
    return found


@jit
def softplus(logits: Array) -> Array:
    """log(1 + exp(logits)), of a vector. It uses log(1 + x) = 2 artanh(x / (2 + x))."""
    found = np.empty(len(logits))
    for k in range(len(logits)):
        odds = _lesser_odds(logits[k])
        s = odds / (2 + odds)
        found[k] = 2 * s * _series(_ARTANH, s * s) + (logits[k] if logits[k] > 0 else 0.0)
    return found
