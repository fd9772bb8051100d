"""X and Y that both depend on Z. Given Z, they share only what their noises a and b do.

X is one to one in a for each Z, and so is Y in b, so I(X; Y | Z) = I(a; b | Z).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from divbench import Joint
from divbench.contracts import Array
from divbench_builtin.datasets.information.categories import as_levels
from divbench_builtin.datasets.information.formulas import (
    of_common_scale,
    of_correlation,
    of_uniform_noise,
)

_FAINT, _SWITCHED, _STRONG = 0.13, 0.25, 0.8  # correlations
_FREEDOM, _WIDTH, _LEVELS = 4, 0.3, 8
_Pair = tuple[Array, Array]


def _correlated(correlation: float | Array, z: Array, rng: np.random.Generator) -> _Pair:
    a, noise = rng.standard_normal((2, len(z)))
    return a, correlation * a + np.sqrt(1 - correlation**2) * noise


def _switched(z: Array, rng: np.random.Generator) -> _Pair:
    return _correlated(_SWITCHED * np.sign(z[:, 0]), z, rng)


def _common_scale(z: Array, rng: np.random.Generator) -> _Pair:
    a, b = rng.standard_normal((2, len(z))) / np.sqrt(rng.chisquare(_FREEDOM, len(z)) / _FREEDOM)
    return a, b


def _uniform(z: Array, rng: np.random.Generator) -> _Pair:
    a, noise = math.sqrt(12) * (rng.random((2, len(z))) - 0.5)
    return a, a + _WIDTH * noise


# The noises, their information, and what they are
_LINKS: dict[str, tuple[Callable[[Array, np.random.Generator], _Pair], Callable[[], float], str]]
_LINKS = {
    "none": (partial(_correlated, 0.0), lambda: 0.0, "independent"),
    "faint": (partial(_correlated, _FAINT), lambda: of_correlation(_FAINT), "faintly correlated"),
    "switched": (_switched, lambda: of_correlation(_SWITCHED), "correlated with a sign set by Z"),
    "scale": (_common_scale, lambda: of_common_scale(1, _FREEDOM), "linked by a common scale"),
    "strong": (partial(_correlated, _STRONG), lambda: of_correlation(_STRONG), "correlated"),
    "uniform": (_uniform, lambda: of_uniform_noise(_WIDTH), "uniform and close"),
}


def _index(z: Array, rng: np.random.Generator) -> Array:
    """A standard normal combination of all the columns."""
    direction = rng.standard_normal(z.shape[1])
    return np.asarray(z @ direction / np.linalg.norm(direction))


def _linear(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    common = _index(z, rng)
    return common + a, common + 0.5 * _index(z, rng) + b, z


def _curved(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    common = np.sin(2 * z[:, 0]) + np.abs(z[:, -1]) + np.tanh(2 * _index(z, rng))
    return common + a, common + 0.5 * z[:, 0] ** 2 + b, z


def _product(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    common = z[:, 0] * z[:, -1] + np.cos(1.5 * _index(z, rng))
    return common + a, b - common, z


def _spread(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    common, scale = np.abs(_index(z, rng)), np.exp(z[:, -1] / 2)
    return common + scale * a, np.sin(z[:, 0]) - common + scale * b, z


def _warped(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    common = _index(z, rng) + np.cos(2 * z[:, 0])
    return np.exp(common + a), (common + b) ** 3, z


def _mixed(z: Array, a: Array, b: Array, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    level = rng.integers(_LEVELS, size=len(z))
    shifts, slopes = rng.standard_normal((2, _LEVELS))[:, level]
    common = shifts + slopes * z[:, 0]
    frame = as_levels("kind", level).assign(**{f"z{j}": each for j, each in enumerate(z.T)})
    return common + a, np.tanh(common) + shifts + b, frame


# How Z acts, in words, and its numbers of columns
_CONDITIONS = {
    "linear": (_linear, "linearly", (20,)),
    "curved": (_curved, "through curves", (1, 10)),
    "product": (_product, "through a product and a wave", (3, 10)),
    "spread": (_spread, "on their means and spreads", (5,)),
    "warped": (_warped, "beneath a steep transformation", (3,)),
    "mixed": (_mixed, "through a category and its own slopes", (2,)),
}


def _draw(
    condition: str, columns: int, link: str, rng: np.random.Generator, n: int
) -> tuple[Any, Any, Any]:
    z = rng.standard_normal((n, columns))
    return _CONDITIONS[condition][0](z, *_LINKS[link][0](z, rng), rng)


def problems() -> Iterator[Joint]:
    conditions = [(name, d) for name, (*_, widths) in _CONDITIONS.items() for d in widths]
    for link, (_, information, noises) in _LINKS.items():
        for condition, columns in conditions:
            yield Joint.of(
                f"given-{condition}{columns}-{link}",
                partial(_draw, condition, columns, link),
                information,
                description=f"Z acts on X and Y {_CONDITIONS[condition][1]}, with {columns} normal"
                f" columns. Their noises are {noises}",
                dimension=2 + columns + (condition == "mixed"),
                mixed=condition == "mixed",
                conditional=True,
                revision=1,
            )
