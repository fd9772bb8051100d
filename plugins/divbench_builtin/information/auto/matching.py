"""Score a critic by how well it tells which Y goes with which X in a block of rows.

A critic gives a score to every pair of an X and a Y. Sinkhorn's scaling turns exp(score) into
probabilities that sum to 1 along each row and column, so only a critic's interactions matter. The
mean of log(rows x the true pair's probability) is the bound of Donsker and Varadhan, maximised over
additive terms. For a perfect critic its bias has no term in 1 / rows, as that of InfoNCE has.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from divbench.contracts import Indices

Floats: TypeAlias = NDArray[np.floating[Any]]  # single precision, where pairs are many

_LOWEST_SCORE = -30.0
_SWEEPS = 12


@dataclass(frozen=True)
class Critic:
    """Scores -|x - y|^2 / 2, of two embeddings with a row for each of the sample's."""

    x: Floats
    y: Floats

    def __call__(self, rows: Indices) -> Floats:
        return nearness(self.x[rows], self.y[rows])


def nearness(x: Floats, y: Floats) -> Floats:
    x, y = x.astype(np.float32), y.astype(np.float32)
    scores = x @ np.ascontiguousarray(y.T)
    scores -= np.sum(x**2, axis=1)[:, None] / 2
    scores -= np.sum(y**2, axis=1) / 2
    return np.asarray(scores)


def matched(scores: Floats, sweeps: int = _SWEEPS) -> tuple[Floats, Floats]:
    """From scores of shape (..., rows, rows), their probabilities and the diagonal's log ratios."""
    probabilities = scores - scores.max(axis=-1, keepdims=True)
    probabilities -= probabilities.max(axis=-2, keepdims=True)
    own = np.diagonal(probabilities, axis1=-2, axis2=-1).astype(np.float64)
    np.exp(np.maximum(probabilities, _LOWEST_SCORE, out=probabilities), out=probabilities)
    down = 1 / probabilities.sum(axis=-1, keepdims=True)
    for _ in range(sweeps):
        across = 1 / (down.mT @ probabilities)
        down = 1 / (probabilities @ across.mT)
    probabilities *= down
    probabilities *= across
    return probabilities, own + np.log(scores.shape[-1] * down[..., 0] * across[..., 0, :])
