"""Distributions with a sampler and an exact log density. Building one costs next to nothing."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from divbench.contracts import Array


class Distribution(ABC):
    """`continuous` is false where `log_density` is a log probability in some column."""

    dimension: int
    continuous = True

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> Array:
        """Independent rows, of shape (n, dimension)."""

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """One value per row."""


def _vector(values: ArrayLike) -> Array:
    return np.atleast_1d(np.asarray(values, dtype=np.float64))


def chain(dimension: int, correlation: float) -> Array:
    """The covariance in which columns i and j have the correlation^|i - j|."""
    index = np.arange(dimension)
    return np.asarray(correlation ** np.abs(index[:, None] - index), dtype=np.float64)


class _Elliptical(Distribution):
    def __init__(self, mean: ArrayLike, covariance: ArrayLike = 1.0) -> None:
        self.mean = _vector(mean)
        self.dimension = len(self.mean)
        given = np.asarray(covariance, dtype=np.float64)
        self.covariance = given if given.ndim == 2 else np.eye(self.dimension) * given

    @cached_property
    def _root(self) -> Array:
        return np.asarray(np.linalg.cholesky(self.covariance), dtype=np.float64)

    def _noise(self, rng: np.random.Generator, n: int) -> Array:
        return rng.standard_normal((n, self.dimension)) @ self._root.T

    def _squared_distance(self, x: Array) -> Array:
        white = (x - self.mean) @ np.linalg.inv(self._root).T
        return np.asarray(np.einsum("ij,ij->i", white, white))

    def _log_volume(self) -> float:
        return float(np.log(np.diag(self._root)).sum())


class Gaussian(_Elliptical):
    """`covariance` is a matrix, one variance per column, or one variance for all."""

    @property
    def moments(self) -> tuple[Array, Array]:
        return self.mean, self.covariance

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return self.mean + self._noise(rng, n)

    def log_density(self, x: Array) -> Array:
        constant = self._log_volume() + self.dimension * math.log(2 * math.pi) / 2
        return -self._squared_distance(x) / 2 - constant


class StudentT(_Elliptical):
    """The multivariate t; `scale` takes the place of a Gaussian's covariance."""

    def __init__(self, mean: ArrayLike, scale: ArrayLike = 1.0, *, df: float) -> None:
        super().__init__(mean, scale)
        self.df = df

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return self.mean + self._noise(rng, n) / np.sqrt(rng.chisquare(self.df, (n, 1)) / self.df)

    def log_density(self, x: Array) -> Array:
        df, d = self.df, self.dimension
        constant = math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d * math.log(df * math.pi) / 2
        decay = (df + d) / 2 * np.log1p(self._squared_distance(x) / df)
        return constant - self._log_volume() - decay


class Beta(Distribution):
    """Independent beta columns on (0, 1)."""

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = _vector(a), _vector(b)
        self.dimension = len(self.a)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return rng.beta(self.a, self.b, (n, self.dimension))

    def log_density(self, x: Array) -> Array:
        from scipy.special import betaln

        constant = float(betaln(self.a, self.b).sum())
        return np.asarray(np.log(x) @ (self.a - 1) + np.log1p(-x) @ (self.b - 1) - constant)


class Gamma(Distribution):
    """Independent gamma columns."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape, self.scale = _vector(shape), _vector(scale)
        self.dimension = len(self.shape)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return rng.gamma(self.shape, self.scale, (n, self.dimension))

    def log_density(self, x: Array) -> Array:
        constant = sum(map(math.lgamma, self.shape)) + self.shape @ np.log(self.scale)
        return np.asarray(np.log(x) @ (self.shape - 1) - x @ (1 / self.scale) - constant)


class Bernoulli(Distribution):
    """Independent 0/1 columns."""

    continuous = False

    def __init__(self, chance: ArrayLike) -> None:
        self.chance = _vector(chance)
        self.dimension = len(self.chance)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return (rng.random((n, self.dimension)) < self.chance).astype(np.float64)

    def log_density(self, x: Array) -> Array:
        return np.asarray(x @ np.log(self.chance) + (1 - x) @ np.log1p(-self.chance))


class RoundedNormal(Distribution):
    """Independent normal columns, rounded to multiples of `step`."""

    continuous = False

    def __init__(self, mean: ArrayLike, deviation: ArrayLike, step: ArrayLike) -> None:
        self.mean, self.deviation, self.step = _vector(mean), _vector(deviation), _vector(step)
        self.dimension = len(self.mean)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        exact = rng.normal(self.mean, self.deviation, (n, self.dimension))
        return np.round(exact / self.step) * self.step

    def log_density(self, x: Array) -> Array:
        from scipy.special import ndtr

        # Mirrored into the lower tail, where the difference keeps its digits.
        centre, half = -np.abs(x - self.mean) / self.deviation, self.step / self.deviation / 2
        return np.asarray(np.log(ndtr(centre + half) - ndtr(centre - half)).sum(axis=1))


class Mixture(Distribution):
    """`weights` sum to 1; without them the components are equally likely."""

    def __init__(
        self, components: Sequence[Distribution], weights: Sequence[float] | None = None
    ) -> None:
        self.components = tuple(components)
        self.weights = _vector(weights or [1 / len(components)] * len(components))
        self.dimension = components[0].dimension
        self.continuous = all(each.continuous for each in components)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        counts = rng.multinomial(n, self.weights)
        parts = [each.sample(rng, k) for each, k in zip(self.components, counts, strict=True)]
        return rng.permutation(np.vstack(parts))

    def log_density(self, x: Array) -> Array:
        parts = np.array([each.log_density(x) for each in self.components])
        return np.asarray(np.logaddexp.reduce(parts + np.log(self.weights)[:, None]))


class Independent(Distribution):
    """Independent blocks of columns, side by side."""

    def __init__(self, *blocks: Distribution) -> None:
        self.blocks = blocks
        self.dimension = sum(block.dimension for block in blocks)
        self.continuous = all(block.continuous for block in blocks)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return np.hstack([block.sample(rng, n) for block in self.blocks])

    def log_density(self, x: Array) -> Array:
        parts = np.split(x, np.cumsum([block.dimension for block in self.blocks])[:-1], axis=1)
        logs = [block.log_density(part) for block, part in zip(self.blocks, parts, strict=True)]
        return np.asarray(np.sum(logs, axis=0))
