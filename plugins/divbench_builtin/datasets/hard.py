"""The suite `hard`: ratios with edges, fine structure or twists, and exact truths.

`divbench_builtin.datasets.answers` tells the true ratios, and the columns that hold a pattern.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import divbench
from divbench.contracts import Array
from divbench_builtin.datasets.suites import with_held_out
from divbench_builtin.datasets.synthetic.distributions import Beta, Distribution, Gaussian
from divbench_builtin.datasets.synthetic.pairs import Warp, known_pair
from divbench_builtin.datasets.synthetic.regions import Regions

HELD_OUT = ("steps-6d", "boxes-4d", "parity-4-of-6d", "checkerboard-6d", "spiral-5d")
_STAIRCASE_PAIRS = 20


def _cube(dimension: int) -> Distribution:
    return Beta(np.ones(dimension), np.ones(dimension))


def _normal(dimension: int) -> Distribution:
    return Gaussian(np.zeros(dimension))


def _steps(x: Array) -> ArrayLike:
    return np.asarray(np.floor(5 * x.mean(axis=1)))


def _corner_steps(x: Array) -> ArrayLike:
    return np.asarray(np.sum(x > [-0.5, 0.0, 0.5], axis=1))


def _box(x: Array) -> ArrayLike:
    return np.asarray(np.all(np.abs(x - 0.5) < 0.25, axis=1))


def _two_boxes(x: Array) -> ArrayLike:
    first = np.all((x > [0.1, 0.0, 0.3, 0.2]) & (x < [0.5, 0.6, 1.0, 0.9]), axis=1)
    second = np.all((x > [0.5, 0.3, 0.1, 0.0]) & (x < [0.9, 0.9, 0.7, 0.8]), axis=1)
    return np.asarray(first + 2 * second)


def _parity(x: Array) -> ArrayLike:
    return np.asarray(np.sum(x > 0, axis=1) % 2)


def _squares(x: Array, across: int) -> ArrayLike:
    return np.asarray(np.floor(across * x).sum(axis=1) % 2)


def _slanted_stripes(x: Array) -> ArrayLike:
    return np.asarray(np.floor(x @ [1.2, -0.9]) % 2)


def _arms(x: Array, pitch: float) -> ArrayLike:
    return np.asarray(np.sin(pitch * np.hypot(*x.T) - np.arctan2(x[:, 1], x[:, 0])) > 0)


def _two_colours(
    base: Distribution, positions: list[int], colour: Callable[[Array], ArrayLike], share: float
) -> Regions:
    """P has `share` of its rows on one colour, and Q has as many on the other."""
    return Regions(base, positions, colour, [share, 1 - share], [1 - share, share])


def _patterns() -> Iterator[divbench.Pair]:
    yield Regions(
        _cube(1), [0], _steps, [0.35, 0.05, 0.3, 0.1, 0.2], [0.1, 0.3, 0.1, 0.4, 0.1]
    ).pair("steps-1d", "five steps of unlike heights")
    yield Regions(
        _normal(6), [0, 2, 5], _corner_steps, [0.25, 0.5, 0.22, 0.03], [0.03, 0.22, 0.5, 0.25]
    ).pair("steps-6d", "a step in each of 3 columns of 6")
    yield Regions(_cube(6), [1, 3, 4], _box, [0.5, 0.5], [0.92, 0.08]).pair(
        "box-6d", "a crowded box in 3 columns of 6"
    )
    yield Regions(_cube(4), [0, 1, 2, 3], _two_boxes, [0.55, 0.42, 0.03], [0.55, 0.05, 0.4]).pair(
        "boxes-4d", "each side crowds a box of its own"
    )
    yield _two_colours(_normal(6), [1, 4], _parity, 0.8).pair(
        "parity-2-of-6d", "whether 2 columns of 6 have the same sign"
    )
    yield _two_colours(_normal(3), [0, 1, 2], _parity, 0.85).pair(
        "parity-3d", "the parity of three signs: no two columns differ"
    )
    yield _two_colours(_normal(6), [0, 2, 3, 5], _parity, 0.9).pair(
        "parity-4-of-6d", "the parity of 4 signs of 6"
    )
    yield _two_colours(_cube(2), [0, 1], partial(_squares, across=6), 0.85).pair(
        "checkerboard-2d", "a board of 6 by 6 squares"
    )
    yield _two_colours(_cube(6), [2, 4], partial(_squares, across=4), 0.85).pair(
        "checkerboard-6d", "a board of 4 by 4 squares in 2 columns of 6"
    )
    yield _two_colours(_cube(6), [3], partial(_squares, across=16), 0.8).pair(
        "stripes-6d", "16 stripes in 1 column of 6"
    )
    yield _two_colours(_normal(6), [0, 5], _slanted_stripes, 0.85).pair(
        "stripes-slanted-6d", "slanted stripes in 2 columns of 6"
    )
    yield _two_colours(_normal(2), [0, 1], partial(_arms, pitch=5), 0.9).pair(
        "spiral-2d", "the two arms of a spiral"
    )
    yield _two_colours(_normal(5), [1, 3], partial(_arms, pitch=3), 0.85).pair(
        "spiral-5d", "the two arms of a spiral in 2 columns of 5"
    )


def _correlated(pairs: int, correlation: float) -> Array:
    """The covariance of (X, Y), where each column of X goes with one of Y."""
    return np.asarray(np.kron([[1, correlation], [correlation, 1]], np.eye(pairs)), dtype=float)


def _twist(x: Array) -> Array:
    """Turns X's plane and Y's, in opposite senses, by an angle that grows with the radius."""
    planes = x[:, ::2] + 1j * x[:, 1::2]
    turned = planes * np.exp(0.5j * np.abs(planes) ** 2 * [1, -1])
    return np.stack([turned.real, turned.imag], axis=2).reshape(x.shape)


def _rotate(x: Array) -> Array:
    axes, triangle = np.linalg.qr(np.random.default_rng(0).standard_normal((x.shape[1],) * 2))
    return np.asarray(x @ (axes * np.sign(np.diag(triangle))))


def _twisted_gaussians() -> Iterator[divbench.Pair]:
    yield known_pair(
        "spiral-twisted-4d",
        Gaussian(np.zeros(4), _correlated(2, 0.8)),
        _normal(4),
        warp=Warp(_twist),
        description="correlated planes wound into spirals, after Czyz et al. (2023)",
    )
    kl = 6
    correlation = math.sqrt(1 - math.exp(-2 * kl / _STAIRCASE_PAIRS))
    yield known_pair(
        "staircase-rotated-40d",
        Gaussian(np.zeros(2 * _STAIRCASE_PAIRS), _correlated(_STAIRCASE_PAIRS, correlation)),
        _normal(2 * _STAIRCASE_PAIRS),
        warp=Warp(_rotate),
        description="the step of 6 nats in Poole et al.'s (2019) staircase, rotated",
    )


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    yield from _patterns()
    yield from _twisted_gaussians()


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    about = "steps, boxes, parity, checkerboards, stripes, spirals and a rotated staircase"
    return with_held_out("hard", about, divbench_datasets(), HELD_OUT, sizes=(300, 1000))
