"""Non-negative weights for the models' held-out log ratios."""

from __future__ import annotations

import numpy as np

from divbench.contracts import Array, Mask
from divbench_builtin.divergences.auto.members.logistic import chances, log_loss, log_odds
from divbench_builtin.divergences.auto.newton import descend

_RIDGE = 3.0
_TOLERANCE = 1e-3
# A model that brings more free parameters than this must earn so much log likelihood for each,
# up to a limit.
_FREE_BURDEN, _PRICE_A_PARAMETER, _HIGHEST_PRICE = 8, 0.1, 5


def best_weights(outputs: Array, in_p: Mask, start: Array | None = None) -> tuple[Array, float]:
    """The weights, one for each row of `outputs`, with the least log loss; and that loss."""
    offset, weights = log_odds(in_p), np.zeros(len(outputs)) if start is None else start

    def loss(w: Array) -> float:
        return float(log_loss(w @ outputs + offset, in_p).sum())

    def derivatives(w: Array) -> tuple[Array, Array]:
        chance = chances(w @ outputs + offset)
        weighted = outputs * np.sqrt(chance * (1 - chance))
        return outputs @ (in_p - chance), weighted @ weighted.T

    weights, cost, _ = descend(loss, derivatives, weights, _RIDGE, _TOLERANCE)
    return weights, cost


def pruned_weights(outputs: Array, in_p: Mask, parameters: Array, start: Array) -> Array:
    """`best_weights` without the models that bring many free `parameters` and little gain.

    By chance, a badly overfitted model often earns a sliver of weight. That is harmless to the
    fit, but its optimism would be taken for a difference that the fit has yet to reach.
    """
    kept, unjudged = np.ones((2, len(outputs)), dtype=np.bool_)
    weights, cost = best_weights(outputs, in_p, start)
    while (burdens := weights * parameters * unjudged).max() > _FREE_BURDEN and kept.sum() > 1:
        worst = int(np.argmax(burdens))
        kept[worst] = unjudged[worst] = False
        without = np.zeros(len(kept))
        without[kept], cost_without = best_weights(outputs[kept], in_p, weights[kept])
        lighter = without @ parameters < weights @ parameters + 1
        price = min(_HIGHEST_PRICE, _PRICE_A_PARAMETER * burdens[worst])
        if lighter and cost_without - cost < price:
            weights, cost = without, cost_without
        else:
            kept[worst] = True
    return weights
