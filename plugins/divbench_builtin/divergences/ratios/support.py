"""Signs that one sample has rows where the other has none, so that its ratio has no known limit."""

from __future__ import annotations

import numpy as np

from divbench.contracts import Array, Mask
from divbench.learn import Features

_LEVEL = 0.01
# The share of a sample that may score above all of the other, with or without a Gaussian fit.
_MOST_BEYOND, _MOST_BEYOND_GAUSSIAN = 0.3, 0.65
# A tail thins out gradually, so an edge shows as nearly as many rows past the other sample's last
# few as past its last many.
_FEW, _MANY, _EDGE_RATIO = 3, 31, 0.72
_LEAST_PILE, _LEAST_PILE_SHARE = 20, 0.04
_FEWEST_ROWS_FOR_AN_EDGE = 100


def scores_outrun(own: Array, other: Array, gaussian: bool) -> bool:
    """Whether much of one sample scores higher than the other ever does."""
    top = np.sort(other)[::-1]
    beyond = int(np.sum(own > top[0]))
    if (len(own) / (len(own) + len(other))) ** beyond > _LEVEL:
        return False
    if beyond > (_MOST_BEYOND_GAUSSIAN if gaussian else _MOST_BEYOND) * len(own):
        return True
    if gaussian or len(other) < _FEWEST_ROWS_FOR_AN_EDGE:
        return False
    past_few, past_many = np.sum(own > top[_FEW - 1]), np.sum(own > top[_MANY - 1])
    return bool(past_few > max(_LEAST_PILE_SHARE * len(own), _LEAST_PILE, _EDGE_RATIO * past_many))


def has_own_value(features: Features, own: Mask) -> bool:
    """Whether a level, a missing or exact value is common in these rows and not in the rest."""
    tried, most = 1, 0
    for codes in features["groups"].T:
        counts, in_own = np.bincount(codes), np.bincount(codes, own)
        tried += int(np.count_nonzero(counts))
        most = max(most, counts[counts == in_own].max(initial=0))
    return bool(tried * own.mean() ** most < _LEVEL)
