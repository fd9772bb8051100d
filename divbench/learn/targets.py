"""What is predicted, and the likelihood that judges a prediction.

A learner gives a *score* for each row, which is added to the target's offset: a constant, and the
scores of an earlier fit if there is one. So a score of 0 says "nothing new".
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench.kernels import logistic_derivatives, sigmoid, softplus, weighted_products

# Far out, a wrong model's score is wild, so beyond this it grows only as its logarithm.
_LINEAR_UP_TO, _LINEAR_UP_TO_AMONG_MANY = 20.0, 12.0
_LEAST_SHARE, _LEAST_VARIANCE = 1e-9, 1e-12


def logistic(logit: Array) -> Array:
    return sigmoid(np.asarray(logit, np.float64).ravel()).reshape(np.shape(logit))


def log_loss(logit: Array, y: Mask | Array) -> Array:
    """Each row's, or its expectation if `y` holds probabilities."""
    logit = np.asarray(logit, np.float64)
    return np.asarray(softplus(logit.ravel()).reshape(logit.shape) - y * logit)


def log_softmax(logits: Array) -> Array:
    """Of shape (rows, classes), as `logits` is."""
    shifted = np.array(logits, order="F")  # sums along short rows are slow in the other order
    shifted -= shifted.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _damped(scores: Array, reach: float) -> Array:
    excess = np.maximum(np.abs(scores) / reach, 1)
    return np.asarray(scores if excess.max() == 1 else scores / excess * (1 + np.log(excess)))


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """`y`, with each row's `weights` in the likelihood and its `start`, an earlier fit's score."""

    y: NDArray[Any]
    _: KW_ONLY
    weights: Array = field(default_factory=lambda: np.empty(0))
    start: Array | None = None

    def __post_init__(self) -> None:
        weights = self.weights if len(self.weights) else np.ones(len(self.y))
        object.__setattr__(self, "weights", np.array(weights, np.float64))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's score."""
        return ()

    @property
    @abstractmethod
    def strata(self) -> Indices:
        """Sets of rows whose weights can be scaled at will without changing the best score."""

    @property
    @abstractmethod
    def halves(self) -> Mask:
        """A division of the rows by their target, for the steps that compare two samples."""

    @property
    @abstractmethod
    def intercept(self) -> Array | float: ...

    @abstractmethod
    def losses(self, scores: Array) -> Array:
        """Minus each row's log likelihood."""

    @abstractmethod
    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """The weighted log likelihood's gradient in each score, and minus its second derivative."""

    @abstractmethod
    def predictions(self, scores: Array) -> Array:
        """From scores that include the start."""

    @cached_property
    def offset(self) -> Array | float:
        return self.intercept if self.start is None else self.intercept + self.start

    def zeros(self) -> Array:
        return np.zeros((len(self), *self.shape))

    def loss(self, scores: Array) -> float:
        return float(self.weights @ self.losses(scores))

    def mean_loss(self, scores: Array) -> float:
        return self.loss(scores) / float(self.weights.sum())

    def newton_system(self, outputs: Array, scores: Array) -> tuple[Array, Array]:
        """The gradient and Hessian for multiples of `outputs`, of shape (variants, rows, ...)."""
        gradient, hessian = self.derivatives(scores)
        return outputs @ gradient, weighted_products(outputs, hessian, outputs)

    def damped(self, scores: Array) -> Array:
        return _damped(scores, _LINEAR_UP_TO)

    @property
    def fixed_strata(self) -> Indices:
        """Sets of rows whose sizes were chosen, and so add no noise."""
        return np.zeros(len(self), np.intp)

    def weighted(self, weights: Array) -> Self:
        return replace(self, weights=weights)

    def with_shares_of(self, whole: Target) -> Self:
        """These rows of `whole`, with each stratum weighted as it is there."""
        totals = (np.bincount(each.strata, each.weights)[self.strata] for each in (whole, self))
        return self.weighted(self.weights * np.divide(*totals))

    def take(self, rows: Indices | Mask) -> Self:
        start = None if self.start is None else self.start[rows]
        return replace(self, y=self.y[rows], weights=self.weights[rows], start=start)


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """Labels 0, 1, ..., `count` - 1.

    With two, a score is log(p(x | 1) / p(x | 0)). With more, it has an entry for each class, which
    is log p(x | class) up to a term that all share. `fixed_sizes` says that the number of rows in
    each class was chosen, as that of two samples is, and so adds no noise.
    """

    _: KW_ONLY
    count: int = 0
    fixed_sizes: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "y", np.asarray(self.y, dtype=np.intp))
        if not self.count:
            object.__setattr__(self, "count", max(int(self.y.max()) + 1, 2))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.count == 2 else (self.count,)

    @property
    def strata(self) -> Indices:
        return self.y

    @property
    def fixed_strata(self) -> Indices:
        return np.asarray(self.y * self.fixed_sizes)

    @cached_property
    def halves(self) -> Mask:
        if self.count == 2:
            return np.asarray(self.y == 1)
        ranks = np.argsort(np.argsort(-self.shares, kind="stable"))
        return np.asarray(ranks[self.y] % 2 == 0)

    @cached_property
    def shares(self) -> Array:
        totals = np.bincount(self.y, self.weights, self.count)
        return np.asarray(np.maximum(totals / totals.sum(), _LEAST_SHARE))

    @cached_property
    def indicators(self) -> Array:
        """`y` as 0 or 1, in the shape of the scores."""
        return np.asarray(self.y[:, None] == np.arange(self.count) if self.shape else self.y, float)

    @property
    def intercept(self) -> Array | float:
        logs = np.log(self.shares)
        return logs if self.shape else float(logs[1] - logs[0])

    def losses(self, scores: Array) -> Array:
        if self.shape:
            return np.asarray(-log_softmax(scores + self.offset)[np.arange(len(self)), self.y])
        return log_loss(scores + self.offset, self.indicators)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        if not self.shape:
            both = logistic_derivatives(scores + self.offset, self.indicators, self.weights)
            return both[0], both[1]
        fitted, weights = self._probabilities(scores + self.offset), self.weights[:, None]
        return weights * (self.indicators - fitted), weights * fitted * (1 - fitted)

    def predictions(self, scores: Array) -> Array:
        logits = scores + self.intercept
        return self._probabilities(logits if self.shape else np.outer(logits, [-1, 1]))

    def newton_system(self, outputs: Array, scores: Array) -> tuple[Array, Array]:
        if not self.shape:
            return super().newton_system(outputs, scores)
        fitted = self._probabilities(scores + self.offset)
        centred = outputs - np.einsum("vik,ik->vi", outputs, fitted)[..., None]
        rooted = (centred * np.sqrt(fitted * self.weights[:, None])).reshape(len(outputs), -1)
        return centred[:, np.arange(len(self)), self.y] @ self.weights, rooted @ rooted.T

    def damped(self, scores: Array) -> Array:
        if not self.shape:
            return super().damped(scores)
        return _damped(scores - scores.max(axis=-1, keepdims=True), _LINEAR_UP_TO_AMONG_MANY)

    def against_rest(self, label: int) -> Classes:
        """Whether a row is of this class."""
        start = None
        if self.start is not None:
            own = np.clip(self.predictions(self.start)[:, label], _LEAST_SHARE, 1 - _LEAST_SHARE)
            start = np.log(own / (1 - own) * (1 / self.shares[label] - 1 + _LEAST_SHARE))
        return Classes(self.y == label, weights=self.weights, start=start)

    def _probabilities(self, logits: Array) -> Array:
        return np.exp(log_softmax(logits)) if self.shape else logistic(logits)


@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """Amounts. A score is their mean, in `unit`s from the `centre`, with normal residuals.

    Their one variance is profiled out: it is always the residuals' own.
    """

    _: KW_ONLY
    centre: float = 0.0
    unit: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "y", np.asarray(self.y, dtype=np.float64))
        if not self.unit:
            object.__setattr__(self, "centre", float(np.average(self.y, weights=self.weights)))
            object.__setattr__(self, "unit", float(self.y.std()) or 1.0)

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self), np.intp)

    @cached_property
    def halves(self) -> Mask:
        middle = np.median(self.y)
        return np.asarray(max(self.y > middle, self.y >= middle, key=lambda half: half.var()))

    @property
    def intercept(self) -> float:
        return self.centre / self.unit

    def losses(self, scores: Array) -> Array:
        residuals, variance = self.residuals(scores)
        constant = math.log(2 * math.pi * variance) / 2 + math.log(self.unit)
        return np.asarray(constant + residuals**2 / (2 * variance))

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        residuals, variance = self.residuals(scores)
        return self.weights * residuals / variance, self.weights / variance

    def predictions(self, scores: Array) -> Array:
        return np.asarray((scores + self.intercept) * self.unit)

    def residuals(self, scores: Array) -> tuple[Array, float]:
        """In `unit`s, with their variance."""
        residuals = self.y / self.unit - self.offset - scores
        return residuals, float(self.weights @ residuals**2 / self.weights.sum()) + _LEAST_VARIANCE
