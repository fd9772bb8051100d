"""The mean of two multilayer perceptrons, each with averaged weights and early stopping."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.neural_network import MLPClassifier

from divbench import Sample
from divbench.contracts import Array, Indices, Mask
from divbench.learn import log_loss
from divbench.toolkit import Encoding

_HIDDEN = (64,)
_LEARNING_RATE = 0.04
_DECAYS = (2.0, 15.0)  # one network for intricate differences, and one for faint ones
_BATCHES = 5
_FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS = 32, 512
_AVERAGING = 0.3  # the latest epoch's share of the running mean
_MOST_EPOCHS, _PATIENCE = 200, 8
_LEAST_GAIN = 1e-4
_CLIP = 4.0  # robust standard deviations
_WEIGHT_OF_SQUARES = 0.5
_LEAST_MASS, _FEWEST_ROWS_OF_A_MASS = 0.05, 10

Layers = list[Array]  # each one's weights, with the biases as a last row


@dataclass(frozen=True)
class _Inputs:
    """The centred columns, smoothly clipped (Holzmuller, Grinsztajn and Steinwart 2024).

    Rectifiers are slow to learn a change of spread or a spike, so each number's square is an input
    too, and so is a flag for each of its point masses.
    """

    centres: Array
    is_flag: Mask
    masses: list[tuple[int, float]]  # each one's column and value

    @classmethod
    def of(cls, X: Array) -> _Inputs:
        is_flag = np.asarray(np.isin(X, (0, 1)).all(axis=0))
        fewest = max(_LEAST_MASS * len(X), _FEWEST_ROWS_OF_A_MASS)
        masses = []
        for j in np.flatnonzero(~is_flag).tolist():
            values, counts = np.unique(X[:, j], return_counts=True)
            masses += [(j, value) for value in values[counts >= fewest]]
        return cls(X.mean(axis=0), is_flag, masses)

    def __call__(self, X: Array) -> Array:
        scaled = X - self.centres
        scaled /= np.hypot(1, scaled / _CLIP)
        squares = _WEIGHT_OF_SQUARES * (scaled[:, ~self.is_flag] ** 2 - 1)
        flags = [X[:, j] == value for j, value in self.masses]
        return np.column_stack([scaled, squares, *flags]).astype(np.float32)


@dataclass(frozen=True)
class _Networks:
    encoding: Encoding
    inputs: _Inputs
    networks: list[Layers]
    offset: float

    def __call__(self, rows: Sample) -> Array:
        X = self.inputs(self.encoding(rows))
        return np.asarray(np.mean([_logits(each, X) for each in self.networks], 0) - self.offset)


def fit(p: Sample, q: Sample, rng: np.random.Generator) -> _Networks:
    encoding, pool, X = Encoding.learn(p, q, rng, "matrix")
    inputs = _Inputs.of(X)
    X = inputs(X)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        networks = [
            _trained(X, pool.in_p, *pool.validation_split(fold), decay, rng)
            for fold, decay in enumerate(_DECAYS)
        ]
    return _Networks(encoding, inputs, networks, math.log(len(p) / len(q)))


def _trained(
    X: Array,
    in_p: Mask,
    training: Indices,
    validation: Indices,
    decay: float,
    rng: np.random.Generator,
) -> Layers:
    """The running mean of the weights, at the epoch where its validation loss was least."""
    batch = int(np.clip(math.ceil(len(training) / _BATCHES), _FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS))
    batch = min(batch, len(training))
    model = MLPClassifier(
        _HIDDEN,
        alpha=decay * batch / len(training),  # scikit-learn applies it in full to every batch
        batch_size=batch,
        learning_rate_init=_LEARNING_RATE,
        # A plain seed would shuffle every epoch alike.
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    mean: Layers = []
    best, least, waited = mean, math.inf, 0
    for _ in range(_MOST_EPOCHS):
        model.partial_fit(X[training], in_p[training], classes=None if mean else [False, True])
        layers = [np.vstack(each) for each in zip(model.coefs_, model.intercepts_, strict=True)]
        mean = [a + _AVERAGING * (b - a) for a, b in zip(mean or layers, layers, strict=True)]
        loss = log_loss(_logits(mean, X[validation]), in_p[validation]).mean()
        waited = 0 if loss < least - _LEAST_GAIN else waited + 1
        if loss < least:
            best, least = mean, loss
        if waited >= _PATIENCE:
            break
    return best


def _logits(layers: Layers, X: Array) -> Array:
    """The model's own probabilities would round to 0 or 1."""
    for layer in layers[:-1]:
        X = np.maximum(X @ layer[:-1] + layer[-1], 0)
    return np.asarray(X @ layers[-1][:-1] + layers[-1][-1], dtype=np.float64).ravel()
