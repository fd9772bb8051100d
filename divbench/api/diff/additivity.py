"""How much of a divergence the columns explain one at a time.

Each column's own log ratio is a feature of a logistic model, whose weights stop correlated
columns from counting twice.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.columns import Marginal

MOST_WEIGHTED = 30

_PRIOR_ROWS = 1.0  # of the smaller sample, shared between P and Q in each cell
_NEWTON_STEPS, _HALVINGS, _TOLERANCE, _RIDGE = 25, 20, 1e-6, 1e-6


def additive_js(
    changed: Sequence[Marginal],
    others: Sequence[Marginal],
    rows: Indices,
    in_p: Mask,
    folds: Indices,
) -> float:
    """The Jensen-Shannon divergence that a sum of one-column log ratios reaches on these `rows`.

    It is the mean of the fit's values on seen and on held-out rows, whose biases cancel. The
    `others` did not change clearly, but may add up; they share one weight.
    """
    groups = [[each.cells[each.tally.codes[rows]]] for each in changed]
    groups[MOST_WEIGHTED:] = [[cells for group in groups[MOST_WEIGHTED:] for cells in group]]
    groups.append([each.cells[each.tally.codes[rows]] for each in others])
    seen, unseen = np.transpose(
        [sum(_seen_and_unseen(cells, in_p, folds) for cells in each) for each in groups if each],
        (1, 2, 0),
    )
    weights = np.where(in_p, 0.5 / in_p.sum(), 0.5 / (~in_p).sum())
    # A negative weight would exploit that a fold's chance excess is the others' deficit.
    used = np.arange(seen.shape[1])
    while (slopes := logistic_fit(unseen[:, used], in_p, weights)).min(initial=0) < 0:
        used = used[slopes > 0]
    losses = [_loss(each[:, used] @ slopes, in_p, weights) for each in (seen, unseen)]
    return max(math.log(2) - float(np.mean(losses)), 0.0)


def cell_log_ratios(cells: Indices, in_p: Mask) -> Array:
    """log(p / q) of each row's cell."""
    p, q = (np.bincount(cells, side) for side in (in_p, ~in_p))
    return _log_ratios(p, q)[cells]


def logistic_fit(features: Array, in_p: Mask, weights: Array) -> Array:
    """The slopes, by Newton's method: scikit-learn's import alone takes longer than all of diff."""
    slopes, ridge = np.zeros(features.shape[1]), _RIDGE * np.eye(features.shape[1])
    loss = math.log(2)
    for _ in range(_NEWTON_STEPS):
        chances = expit(features @ slopes)
        curvature = (features.T * (weights * chances * (1 - chances))) @ features
        step = np.linalg.solve(curvature + ridge, features.T @ (weights * (in_p - chances)))
        for _ in range(_HALVINGS):
            if (reached := _loss(features @ (slopes + step), in_p, weights)) <= loss:
                break
            step /= 2
        slopes, gain, loss = slopes + step, loss - reached, reached
        if gain < _TOLERANCE:
            break
    return slopes


def _loss(logits: Array, in_p: Mask, weights: Array) -> float:
    return float(weights @ np.logaddexp(0, np.where(in_p, -logits, logits)))


def _seen_and_unseen(cells: Indices, in_p: Mask, folds: Indices) -> Array:
    shape = folds.max() + 1, cells.max() + 1
    places = folds * shape[1] + cells
    p, q = (np.bincount(places, side, math.prod(shape)).reshape(shape) for side in (in_p, ~in_p))
    all_p, all_q = p.sum(axis=0), q.sum(axis=0)
    unseen = _log_ratios(all_p - p, all_q - q).ravel()[places]
    return np.array([_log_ratios(all_p, all_q)[cells], unseen])


def _log_ratios(p: NDArray[Any], q: NDArray[Any]) -> Array:
    """From counts along the last axis."""
    n, m = (np.maximum(each.sum(axis=-1, keepdims=True), 1) for each in (p, q))
    prior = _PRIOR_ROWS / (2 * np.minimum(n, m))
    return np.asarray(np.log((p / n + prior) / (q / m + prior)))
