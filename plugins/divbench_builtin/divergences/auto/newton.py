"""Newton's method for weights that may not be negative."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from divbench.contracts import Array

_MOST_STEPS, _MOST_HALVINGS = 25, 20


def descend(
    loss: Callable[[Array], float],
    derivatives: Callable[[Array], tuple[Array, Array]],
    weights: Array,
    ridge: float,
    tolerance: float,
) -> tuple[Array, float, Array]:
    """The weights with the least loss plus ridge penalty, that cost, and its last curvature.

    `derivatives` gives the loss's downhill gradient and its second derivatives.
    """

    def cost(w: Array) -> float:
        return float(loss(w) + ridge * w @ w / 2)

    before, penalty = cost(weights), ridge * np.eye(len(weights))
    for _ in range(_MOST_STEPS):
        downhill, curvature = derivatives(weights)
        target = downhill + curvature @ weights
        root = np.linalg.cholesky(curvature + penalty)
        proposal = nnls(root.T, np.linalg.solve(root, target), maxiter=100 * len(weights))[0]
        for _ in range(_MOST_HALVINGS):
            if (after := cost(proposal)) <= before:
                break
            proposal = (weights + proposal) / 2
        weights, gain, before = proposal, before - after, after
        if gain < tolerance:
            break
    return weights, before, curvature + penalty
