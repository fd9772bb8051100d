"""The functions of a row that terms are products of, in single precision."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array
from divbench.kernels import Floats, Rule
from divbench.learn.features import Features
from divbench.learn.features.warps import FARTHEST, NormalScores, robust_scale

_PROCESS_LENGTH, _PROCESS_REACH = 1.5, 4.5  # in normal scores
_LINEAR_WIDTHS = 4  # beyond which a value grows only as its logarithm


# The constants in these give each about mean 0 and variance 1, for a standard normal column.


def _line(z: Array, x: Array) -> Array:
    return z


def _parabola(z: Array, x: Array) -> Array:
    return (z * z - 1) / 1.4


def _size(z: Array, x: Array) -> Array:
    far = np.abs(x) / _LINEAR_WIDTHS  # NumPy's own arcsinh is not vectorised
    return np.asarray(np.copysign(_LINEAR_WIDTHS * np.log(far + np.sqrt(far * far + 1)), x))


def _sigmoid(z: Array, x: Array) -> Array:
    return np.asarray(1.3 * np.tanh(1.5 * z))


def _bell(z: Array, x: Array) -> Array:
    return np.asarray(3 * (np.exp(-z * z) - 0.58))


def _squared_size(z: Array, x: Array) -> Array:
    return (_size(z, x) ** 2 - 1) / 1.4


def _capped_size(z: Array, x: Array) -> Array:
    return np.asarray(1.5 * np.tanh(x))


def _wave(z: Array, x: Array) -> Array:
    return np.asarray(np.sin(1.5 * z))


def _harmonic(number: int, z: Array, x: Array) -> Array:
    """One term of Solin and Sarkka's (2020) expansion of a Gaussian process, here Matern's 5/2."""
    frequency = number * np.pi / (2 * _PROCESS_REACH)
    amplitude = (1 + (frequency * _PROCESS_LENGTH) ** 2 / 5) ** -1.5
    return np.asarray(amplitude * np.sin(frequency * (z + _PROCESS_REACH)))


# Curves of a column's normal score z and scaled value x.
SHAPES: tuple[Callable[[Array, Array], Array], ...] = (
    *(_line, _parabola, _size, _sigmoid, _bell, _squared_size, _capped_size, _wave),
    *(partial(_harmonic, number) for number in range(1, 9)),
)
LINE = 0
# These are multiplied together.
PLAIN_SHAPES = range(8)
# With one prior variance, these make any smooth curve.
HARMONICS = range(8, len(SHAPES))
# These may be given to every column at once.
SHARED_SHAPES = (0, 1, 2, 3)
# A column that matters may turn out to act through these.
RELATED_SHAPES = (0, 1, 3, 4)
# These may serve as a category's slope.
RISING_SHAPES = (0, 2, 3, 6)


@dataclass(frozen=True, eq=False)
class Quotient:
    """One positive column over another, as a further column."""

    over: int
    under: int
    scores: NormalScores
    middle: float
    width: float

    @classmethod
    def of(cls, features: Features, over: int, under: int) -> Quotient:
        logs = features["logs"][:, over] - features["logs"][:, under]
        logs = logs.round(9)  # equal quotients must tie, whatever their terms
        return cls(over, under, NormalScores.of(logs), *map(float, robust_scale(logs)))

    def __call__(self, features: Features) -> tuple[Array, Array]:
        logs = (features["logs"][:, self.over] - features["logs"][:, self.under]).round(9)
        return self.scores(logs), np.clip((logs - self.middle) / self.width, -FARTHEST, FARTHEST)


class Curve(NamedTuple):
    """One of `SHAPES`, of a column with a size or of a quotient."""

    shape: int
    column: int | Quotient


Factor: TypeAlias = Curve | Rule
Term: TypeAlias = tuple[Factor, ...]


class Factors:
    """The values of factors and terms at some rows. Each factor is computed once."""

    def __init__(self, features: Features) -> None:
        self.features, self.ones = features, np.ones(len(features), np.float32)
        self._values: dict[Factor, Floats] = {}
        self._cells: dict[tuple[int, ...], NDArray[np.int32]] = {}
        self._quotients: dict[Quotient, Floats] = {}

    def __getitem__(self, factor: Factor) -> Floats:
        if (values := self._values.get(factor)) is None:
            if isinstance(factor, Rule):
                values = factor.holds(self.features["bins"]).astype(np.float32)
            else:
                values = SHAPES[factor.shape](*self._column(factor.column))
            self._values[factor] = values
        return values

    def curves(self, shapes: Sequence[int], columns: list[int]) -> Floats:
        """Many at once, with the shape (shapes, columns, rows)."""
        z, x = self._column(columns)
        values = np.array([SHAPES[shape](z, x) for shape in shapes])
        for shape, own in zip(shapes, values, strict=True):
            self._values.update(zip((Curve(shape, j) for j in columns), own, strict=True))
        return values

    def _column(self, column: int | list[int] | Quotient) -> Floats:
        """The normal scores and the scaled values."""
        if not isinstance(column, Quotient):
            return np.array([self.features[e].T[column] for e in ("normal", "scaled")], np.float32)
        if column not in self._quotients:
            self._quotients[column] = np.array(column(self.features), np.float32)
        return self._quotients[column]

    def sizes(self, groupings: tuple[int, ...]) -> list[int]:
        return [self.features.encoder.groupings[k].coding.size for k in groupings]

    def cells(self, groupings: tuple[int, ...]) -> NDArray[np.int32]:
        """Each row's cell in the table that these groupings span."""
        if groupings not in self._cells:
            codes = tuple(self.features["groups"][:, k] for k in groupings)
            self._cells[groupings] = np.ravel_multi_index(codes, self.sizes(groupings)).astype(
                np.int32
            )
        return self._cells[groupings]

    def of_terms(self, terms: list[Term]) -> Floats:
        """A row for each term. The empty term is the constant."""
        values = np.empty((len(terms), len(self.features)), np.float32)
        for row, term in zip(values, terms, strict=True):
            row[:] = self[term[0]] if term else 1
            for factor in term[1:]:
                row *= self[factor]
        return values
