"""How much of a divergence the columns explain one at a time.

Each column's own log ratio is a feature of a logistic model, whose slopes stop correlated columns
from counting twice.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.api.diff.columns import Marginal
from divbench.api.diff.score_tests import Sides
from divbench.learn import Classes, log_loss, stack_weights

MOST_WEIGHTED = 30

_PRIOR_ROWS = 1.0  # of the smaller sample, shared between P and Q in each cell


def additive_js(
    changed: Sequence[Marginal],
    others: Sequence[Marginal],
    rows: Indices,
    sides: Sides,
    folds: Indices,
) -> float:
    """The Jensen-Shannon divergence that a sum of one-column log ratios reaches on these `rows`.

    It is the mean of the fit's values on seen and on held-out rows, whose biases cancel. The
    `others` did not change clearly, but may add up; they share one slope.
    """
    shared = [[each] for each in changed[:MOST_WEIGHTED]] + [changed[MOST_WEIGHTED:], others]
    features = [
        sum(_seen_and_unseen(each.cells[each.tally.codes[rows]], sides, folds) for each in some)
        for some in shared
        if some
    ]
    seen, unseen = np.array(features).swapaxes(0, 1)
    # A negative slope would exploit that a fold's chance excess is the others' deficit.
    slopes = stack_weights(unseen, Classes(sides.in_p, weights=sides.weights))[0]
    losses = np.mean([log_loss(slopes @ each, sides.in_p) for each in (seen, unseen)], axis=0)
    return max(math.log(2) - float(np.mean(sides.means(losses))), 0.0)


def log_ratios(p: Array, q: Array) -> Array:
    """log(p / q) of each cell, from counts along the last axis."""
    n, m = (np.maximum(each.sum(axis=-1, keepdims=True), 1) for each in (p, q))
    prior = _PRIOR_ROWS / (2 * np.minimum(n, m))
    return np.asarray(np.log((p / n + prior) / (q / m + prior)))


def _seen_and_unseen(cells: Indices, sides: Sides, folds: Indices) -> Array:
    """Each row's log ratio from the counts of all folds, and from those of the others."""
    shape = folds.max() + 1, cells.max() + 1
    places = folds * shape[1] + cells
    p, q = (each.reshape(shape) for each in sides.counts(places, math.prod(shape)))
    all_p, all_q = p.sum(axis=0), q.sum(axis=0)
    unseen = log_ratios(all_p - p, all_q - q).ravel()[places]
    return np.array([log_ratios(all_p, all_q)[cells], unseen])
