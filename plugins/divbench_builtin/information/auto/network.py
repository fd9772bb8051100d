"""A small network for each side, trained on all the pairs in a batch."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from divbench.contracts import Indices
from divbench_builtin.information.auto.matching import Critic, Floats, matched, nearness

_HIDDEN, _EMBEDDING = (48, 48), 12
_BATCH, _SWEEPS = 128, 3
_RATE, _MOMENTUM, _MEMORY, _AVERAGING = 0.006, 0.9, 0.99, 0.96
_STEPS_A_CHECK, _MOST_CHECKS, _PATIENCE, _LEAST_GAIN = 40, 16, 2, 0.002
_CHECKED_SHARE, _MOST_CHECKED = 0.125, 600


class _Network:
    """Rectified layers beside a linear map, with all the parameters in one vector for Adam."""

    def __init__(self, inputs: Floats, start: Floats, rng: np.random.Generator) -> None:
        """At first the outputs are the leading inputs times `start`."""
        self.inputs = inputs.astype(np.float32)
        widths = (inputs.shape[1], *_HIDDEN, max(_EMBEDDING, len(start)))
        layers = [rng.normal(size=(a + 1, b)) / np.sqrt(a + 1) for a, b in pairwise(widths)]
        layers[-1] *= 0.1
        layers.append(np.zeros((widths[0], widths[-1])))
        layers[-1][: len(start), : len(start)] = np.diag(start)
        self.shapes = [layer.shape for layer in layers]
        self.parameters = np.concatenate([layer.ravel() for layer in layers], dtype=np.float32)
        self.layers, self.average = self._layers(self.parameters), self.parameters.copy()
        self.mean, self.square, self.steps = 0 * self.average, 0 * self.average, 0

    def _layers(self, parameters: Floats) -> list[Floats]:
        pieces = np.split(parameters, np.cumsum([a * b for a, b in self.shapes[:-1]]))
        return [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]

    def forward(self, rows: Indices | slice, parameters: Floats | None = None) -> Floats:
        *hidden, last, linear = self.layers if parameters is None else self._layers(parameters)
        self.active = [self.inputs[rows]]
        for layer in hidden:
            self.active.append(np.maximum(self.active[-1] @ layer[:-1] + layer[-1], 0))
        return np.asarray(self.active[-1] @ last[:-1] + last[-1] + self.active[0] @ linear)

    def ascend(self, slope: Floats) -> None:
        """One step, from the objective's slope in the outputs of the last `forward`."""
        slopes = [(self.active[0].T @ slope).ravel()]
        for layer, active in zip(self.layers[-2::-1], self.active[::-1], strict=True):
            slopes = [(active.T @ slope).ravel(), slope.sum(axis=0), *slopes]
            slope = slope @ layer[:-1].T * (active > 0)
        gradient, self.steps = np.concatenate(slopes), self.steps + 1
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _MEMORY) * (gradient**2 - self.square)
        self.parameters += (
            _RATE * self.mean / np.sqrt(self.square / (1 - _MEMORY**self.steps) + 1e-8)
        )
        self.average += (1 - _AVERAGING) * (self.parameters - self.average)


def network_critic(
    x: Floats, y: Floats, start: Floats, training: Indices, rng: np.random.Generator
) -> Critic:
    """Trained from the nearness of the leading columns times `start`, and stopped early."""
    checked, rest = np.split(training, [min(int(_CHECKED_SHARE * len(training)), _MOST_CHECKED)])
    first, second = networks = _Network(x, start, rng), _Network(y, start, rng)
    best, kept, waited = -np.inf, [each.average.copy() for each in networks], 0
    for _ in range(_MOST_CHECKS * max(1, round(np.sqrt(len(training) / 4000)))):
        scores = nearness(*(each.forward(checked, each.average) for each in networks))
        found = matched(scores)[1].mean()
        waited = 0 if found > best + _LEAST_GAIN else waited + 1
        if found > best:
            best, kept = found, [each.average.copy() for each in networks]
        if waited == _PATIENCE:
            break
        for _ in range(_STEPS_A_CHECK):
            rows = rng.choice(rest, min(_BATCH, len(rest)), replace=False)
            a, b = first.forward(rows), second.forward(rows)
            probabilities = matched(nearness(a, b), _SWEEPS)[0]
            first.ascend(b - probabilities @ b)
            second.ascend(a - probabilities.T @ a + (probabilities.sum(axis=0)[:, None] - 1) * b)
    return Critic(first.forward(slice(None), kept[0]), second.forward(slice(None), kept[1]))
