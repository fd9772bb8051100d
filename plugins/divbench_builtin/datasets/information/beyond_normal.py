"""The forty problems of Czyz, Grabowski, Vogt, Beerenwinkel and Marx (2023), "Beyond Normal".

Nineteen have a formula for their information. The others map X and Y separately and one to one,
which leaves it as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from divbench import Joint, Truth
from divbench.contracts import Array
from divbench_builtin.datasets.information.formulas import of_common_scale, of_uniform_noise

Draw = Callable[[np.random.Generator, int], tuple[Array, Array]]
Map = Callable[[Array], Array]

_BISECTIONS = 60


@dataclass(frozen=True)
class _Problem:
    name: str
    description: str
    columns: int
    draw: Draw
    information: Callable[[], Truth]

    def mapped(self, name: str, how: str, of_x: Map, of_y: Map | None = None) -> _Problem:
        def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
            x, y = self.draw(rng, n)
            return of_x(x), (of_y or of_x)(y)

        description = f"{self.description}, {how}"
        return replace(self, name=f"{name}-{self.name}", description=description, draw=draw)


def _gaussian(name: str, description: str, covariance: Array) -> _Problem:
    k = len(covariance) // 2

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        rows = rng.standard_normal((n, 2 * k)) @ np.linalg.cholesky(covariance).T
        return rows[:, :k], rows[:, k:]

    def information() -> Truth:
        blocks = (covariance[:k, :k], covariance[k:, k:], covariance)
        x, y, both = (np.linalg.slogdet(each).logabsdet for each in blocks)
        return Truth(float(x + y - both) / 2)

    return _Problem(f"{name}-{k}x{k}", description, 2 * k, draw, information)


def _dense(k: int) -> _Problem:
    return _gaussian("dense", "normal with every correlation 0.5", (np.eye(2 * k) + 1) / 2)


def _two_pairs(k: int) -> _Problem:
    links = np.diag(0.8 * (np.arange(k) < 2))
    covariance = np.block([[np.eye(k), links], [links, np.eye(k)]])
    return _gaussian("2pair", "normal with two correlations of 0.8", covariance)


def _additive(noise: float) -> _Problem:
    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        x = rng.random((n, 1))
        return x, x + rng.uniform(-noise, noise, (n, 1))

    value = of_uniform_noise(2 * noise)
    description = f"uniform, plus uniform noise of up to {noise}"
    return _Problem(f"additive{noise}-1x1", description, 2, draw, partial(Truth, value))


def _student(k: int, freedom: int) -> _Problem:
    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        rows = rng.standard_normal((n, 2 * k)) / np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)
        return rows[:, :k], rows[:, k:]

    description = f"Student's t({freedom}), linked only by a common scale"
    name = f"student{freedom}-{k}x{k}"
    return _Problem(name, description, 2 * k, draw, lambda: Truth(of_common_scale(k, freedom)))


def _cdf(x: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(ndtr(x))


def _half_cube(x: Array) -> Array:
    return np.asarray(x * np.sqrt(np.abs(x)))


def _wiggle(waves: list[tuple[float, float, float]], x: Array) -> Array:
    return x + sum(height * np.sin(rate * x + phase) for height, rate, phase in waves)


def _to_two_modes(share: float, first: float, second: float, x: Array) -> Array:
    """The same quantile of a mixture of two unit normals, which lies between theirs."""
    low, high, wanted = x + first, x + second, _cdf(x)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        below = share * _cdf(middle - first) + (1 - share) * _cdf(middle - second) < wanted
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low


def _swiss_roll(x: Array) -> Array:
    angle = 1.5 * np.pi * (1 + 2 * _cdf(x))
    return np.asarray(np.hstack([np.cos(angle), np.sin(angle)]) * angle / 21)


def _spiral(column: int, x: Array) -> Array:
    """Turn this column and the next anticlockwise, by the row's mean square."""
    plane = (x[:, column] + 1j * x[:, column + 1]) * np.exp(1j * np.mean(x**2, axis=1))
    return np.column_stack([x[:, :column], plane.real, plane.imag, x[:, column + 2 :]])


def _all() -> Iterator[_Problem]:
    normal = _gaussian("normal", "normal with correlation 0.75", np.array([[1, 0.75], [0.75, 1]]))
    yield normal
    yield from map(_additive, (0.1, 0.75))
    yield from map(_dense, (2, 3, 5, 25, 50))
    yield from map(_two_pairs, (2, 3, 5, 25))
    for k, freedom in ((1, 1), (2, 1), (2, 2), (3, 2), (3, 3), (5, 2), (5, 3)):
        yield _student(k, freedom)
    for k, freedom in ((1, 1), (2, 1), (3, 2), (5, 2)):
        yield _student(k, freedom).mapped("asinh", "with its tails pulled in", np.arcsinh)
    for base in (normal, *map(_two_pairs, (3, 5, 25))):
        uniform = base.mapped("cdf", "made uniform", _cdf)
        yield uniform
        yield base.mapped("halfcube", "with its tails stretched", _half_cube)
        for each in () if base is normal else (base, uniform):
            yield each.mapped("spiral", "in a spiral", partial(_spiral, 0), partial(_spiral, 1))
    yield normal.mapped(
        "wiggly",
        "with ripples",
        partial(_wiggle, [(0.4, 1, 0), (0.2, 1.7, 1), (0.03, 3.3, -2.5)]),
        partial(_wiggle, [(-0.4, 0.4, 0), (0.17, 1.3, 3.5), (0.02, 4.3, -2.5)]),
    )
    yield normal.mapped(
        "bimodal",
        "given two modes",
        partial(_to_two_modes, 0.3, 0, 5),
        partial(_to_two_modes, 0.5, -1, 3),
    )
    rolled = normal.mapped("swissroll", "with X rolled up in a plane", _swiss_roll, _cdf)
    yield replace(rolled, name="swissroll-normal-2x1", columns=3)


def problems() -> Iterator[Joint]:
    for each in _all():
        yield Joint.of(
            f"mi-{each.name}",
            each.draw,
            each.information,
            description=f"X and Y: {each.description}",
            literature="Czyz et al. (2023)",
            dimension=each.columns,
            revision=1,
        )
