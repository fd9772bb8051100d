"""A critic scores rows of p and their contrasts from q, in the shapes that `bounds` takes.

The critics of all folds are trained at once, so every tensor has a first axis for the folds.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from divbench.contracts import Indices

Weights = list[Tensor]

_HIDDEN = (64, 64)


@dataclass(frozen=True)
class OfRows:
    """T(x), for rows of P and rows of Q among `inputs`. All the latter are contrasts."""

    inputs: Tensor

    def __call__(self, weights: Weights, rows: list[Indices], _: int) -> tuple[Tensor, Tensor]:
        scores, n = _forward(weights, self.inputs[np.hstack(rows)]), rows[0].shape[1]
        return scores[:, :n], scores[:, None, n:]


@dataclass(frozen=True)
class OfPairs:
    """T(x, y), where `inputs` has X's columns and then Y's. Each x also meets other rows' ys."""

    inputs: Tensor
    x_columns: int

    def __call__(
        self, weights: Weights, rows: list[Indices], contrasts: int
    ) -> tuple[Tensor, Tensor]:
        batch, n = self.inputs[rows[0]], rows[0].shape[1]
        x, y = batch.tensor_split([self.x_columns], 2)
        pairs = [torch.cat([x, y.roll(shift, 1)], 2) for shift in range(min(1 + contrasts, n))]
        scores = _forward(weights, torch.cat(pairs, 1)).view(len(x), -1, n)
        return scores[:, 0], scores[:, 1:].mT


def initial_weights(inputs: int, folds: int, rng: np.random.Generator) -> Weights:
    """Each layer's matrix and then its biases, drawn as PyTorch would but from `rng`."""
    return [
        torch.tensor(rng.uniform(-1, 1, (folds, rows, width)) / math.sqrt(fan_in)).float()
        for fan_in, width in pairwise((inputs, *_HIDDEN, 1))
        for rows in (fan_in, 1)
    ]


def _forward(weights: Weights, values: Tensor) -> Tensor:
    for layer, (matrix, biases) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        values = biases.baddbmm(torch.nn.functional.silu(values) if layer else values, matrix)
    return values[..., 0]
