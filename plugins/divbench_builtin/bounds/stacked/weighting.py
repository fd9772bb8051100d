"""A multinomial stack: non-negative weights for the members' held-out scores."""

from __future__ import annotations

import numpy as np

from divbench.contracts import Array, Indices
from divbench_builtin.divergences.auto.newton import descend

_RIDGE = 3.0
_TOLERANCE = 1e-2
# A variant stays only if it adds this much log likelihood, as chance alone gives most a little.
_PRICE = 1.5


def log_chances(logits: Array) -> Array:
    """Of shape (rows, classes), as `logits` is."""
    shifted = np.array(logits, order="F")  # sums along short rows are slow in the other order
    shifted -= shifted.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def losses(logits: Array, y: Indices) -> Array:
    """Each row's log loss."""
    return np.asarray(-log_chances(logits)[np.arange(len(y)), y])


def stacked(weights: Array, scores: Array, prior: Array) -> Array:
    """The logits, from scores of shape (variants, rows, classes) and the classes' log shares."""
    return np.asarray(np.tensordot(weights, scores, 1) + prior)


def design_effect(scores: Array, y: Indices, prior: Array, units: Indices) -> float:
    """How many rows tell as much about the weights as one independent row would (Kish 1965).

    It is 1 where each row is a unit, and a unit's rows where those are all alike.
    """
    slopes = scores[:, np.arange(len(y)), y] - scores @ np.exp(prior)
    slopes -= slopes.mean(axis=1, keepdims=True)
    together = sum(np.sum(np.bincount(units, each) ** 2) for each in slopes)
    return max(float(together / (np.sum(slopes**2) or 1)), 1.0)


def best_weights(
    scores: Array, y: Indices, prior: Array, effect: float, start: Array | None = None
) -> Array:
    """The weights with the least log loss, without the variants that do not earn their price.

    Each row counts as one over the design `effect`.
    """
    price, ridge = effect * _PRICE, effect * _RIDGE
    start = np.zeros(len(scores)) if start is None else start
    weights, curvature = _newton(scores, y, prior, start, ridge)
    earned = np.zeros(len(scores), np.bool_)
    while len(used := np.flatnonzero(weights)):
        # Wald's approximation to what each adds finds the suspects. It cannot convict them, as it
        # is far too low for a variant that separates the classes (Hauck and Donner 1977).
        gains = weights[used] ** 2 / np.linalg.inv(curvature[np.ix_(used, used)]).diagonal() / 2
        gains[earned[used]] = np.inf
        if gains.min() >= price:
            break
        rest, without, its_curvature = (
            np.delete(used, gains.argmin()),
            0 * weights,
            curvature.copy(),
        )
        if len(rest):
            without[rest], its_curvature[np.ix_(rest, rest)] = _newton(
                scores[rest], y, prior, weights[rest], ridge
            )
        before, after = (losses(stacked(w, scores, prior), y).sum() for w in (weights, without))
        if after - before < price:
            weights, curvature = without, its_curvature
        else:
            earned[used[gains.argmin()]] = True
    return weights


def rescaled_loss(weights: Array, scores: Array, y: Indices, prior: Array) -> float:
    """The mean log loss at the best multiple of the weights."""
    blend = np.tensordot(weights, scores, 1)[None]
    multiple = _newton(blend, y, prior, np.ones(1), _RIDGE)[0]
    return float(losses(stacked(multiple, blend, prior), y).mean())


def _newton(
    scores: Array, y: Indices, prior: Array, weights: Array, ridge: float
) -> tuple[Array, Array]:
    """The best non-negative weights, and the loss's second derivatives there."""

    own = scores[:, np.arange(len(y)), y]

    def loss(w: Array) -> float:
        return float(losses(stacked(w, scores, prior), y).sum())

    def derivatives(w: Array) -> tuple[Array, Array]:
        chances = np.exp(log_chances(stacked(w, scores, prior)))
        means = np.einsum("vik,ik->vi", scores, chances)
        spread = ((scores - means[:, :, None]) * np.sqrt(chances)).reshape(len(scores), -1)
        return (own - means).sum(axis=1), spread @ spread.T

    weights, _, curvature = descend(loss, derivatives, weights, ridge, _TOLERANCE)
    return weights, curvature
