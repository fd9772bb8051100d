"""The suite `standard`: problems with a known truth that are not two plain Gaussians."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import divbench
from divbench.contracts import Array
from divbench.toolkit import PREPARATION_REVISION, TILTING_REVISION, Tilt, independent_rows
from divbench_builtin.datasets.suites import with_held_out
from divbench_builtin.datasets.synthetic.distributions import (
    Bernoulli,
    Beta,
    Gamma,
    Gaussian,
    Independent,
    Mixture,
    RoundedNormal,
    StudentT,
    chain,
)
from divbench_builtin.datasets.synthetic.pairs import Warp, known_pair
from divbench_builtin.datasets.tables.sources import DOMAIN, LABEL, credit_for, from_package

HELD_OUT = (
    "mixture-6d",
    "cauchy-2d",
    "skewed-8d",
    "swirl-3d",
    "dense-40d",
    "survey-12d",
    "tilted-shuttle",
    "equal-skewed-5d",
)


def _bend(x: Array) -> Array:
    bent = x.copy()
    bent[:, 1::2] += 0.8 * x[:, ::2] ** 2
    return bent


def _swirl(x: Array) -> Array:
    plane = x[:, 0] + 1j * x[:, 1]
    turned = plane * np.exp(1.2j * np.abs(plane))
    return np.column_stack([turned.real, turned.imag, x[:, 2:]])


def _generated() -> Iterator[divbench.Pair]:
    yield known_pair(
        "mixture-1d",
        Mixture([Gaussian([-1.2], 0.3), Gaussian([1.0], 0.15)], [0.6, 0.4]),
        Gaussian([0], 1.5),
        description="two modes against one",
    )
    corners = [(-1.5, -1.5), (1.5, 1.5), (-1.5, 1.5), (1.5, -1.5)]
    blobs = [Gaussian(corner, 0.5) for corner in corners]
    yield known_pair(
        "mixture-2d",
        Mixture(blobs, [0.4, 0.4, 0.1, 0.1]),
        Mixture(blobs, [0.15, 0.15, 0.35, 0.35]),
        description="the same four clusters with other weights",
    )
    centres = 2.5 * np.eye(6)[:3]
    yield known_pair(
        "mixture-6d",
        Mixture([Gaussian(centre) for centre in centres]),
        Mixture(
            [
                Gaussian(centres[0] + 0.5),
                Gaussian(centres[1], chain(6, 0.5)),
                Gaussian(centres[2], 0.6),
            ]
        ),
        description="three clusters, each changed in its own way",
    )
    yield known_pair(
        "student-5d",
        StudentT(np.zeros(5), df=3),
        StudentT(np.full(5, 0.5), 1.5 * chain(5, 0.4), df=3),
        description="Student's t with 3 degrees of freedom; Q is shifted, wider and correlated",
    )
    yield known_pair(
        "cauchy-2d",
        StudentT([0, 0], df=1),
        StudentT([1.2, 0], [1, 3], df=1),
        description="Cauchy tails, with no mean; Q is shifted, and wider in one column",
    )
    yield known_pair(
        "bounded-4d",
        Beta([1, 2, 0.8, 3], [1, 2, 1.5, 1]),
        Beta([1.6, 3, 1.2, 2], [1.6, 1.8, 1, 1.2]),
        description="beta columns on the unit cube, with other shapes in Q",
    )
    yield known_pair(
        "lognormal-3d",
        Gaussian(np.zeros(3), chain(3, 0.5)),
        Gaussian([0.6, -0.3, 0.2], 1.3 * chain(3, 0.2)),
        warp=Warp(np.exp, partial(np.sum, axis=1)),
        description="log-normal columns; Q is shifted, wider and less correlated",
    )
    yield known_pair(
        "skewed-8d",
        Gamma([1, 1, 2, 2, 3, 3, 5, 0.8], np.ones(8)),
        Gamma([1.4, 1, 2, 3, 2.2, 3, 5, 0.8], [1, 1.5, 0.7, 0.7, 1, 1, 1.2, 1]),
        description="gamma columns, 6 of 8 with another shape or scale in Q",
    )
    yield known_pair(
        "banana-4d",
        Gaussian(np.zeros(4)),
        Gaussian([0.3, 0.9, 0, -0.5], [1, 0.7, 1.4, 1]),
        warp=Warp(_bend),
        description="two unlike Gaussians, bent along parabolas",
    )
    yield known_pair(
        "swirl-3d",
        Gaussian(np.zeros(3)),
        Gaussian([1.2, 0, 0.4], [1, 0.6, 1]),
        warp=Warp(_swirl),
        description="two unlike Gaussians, wound into a spiral",
    )
    yield known_pair(
        "correlation-10d",
        Gaussian(np.zeros(10), chain(10, 0.5)),
        Gaussian(np.zeros(10), chain(10, 0.1)),
        description="only the correlations differ",
    )
    yield known_pair(
        "sparse-100d",
        Gaussian(np.zeros(100)),
        Gaussian([0.8, -0.8, 0.8, *[0] * 97]),
        description="a shift in 3 columns of 100",
    )
    yield known_pair(
        "dense-40d",
        Gaussian(np.zeros(40), chain(40, 0.3)),
        Gaussian(0.25 * np.cos(np.arange(40)), 1.1 * chain(40, 0.3)),
        description="a small change in every column",
    )
    units = 10.0 ** np.array([-3, -1, 0, 1, 3, 5])
    yield known_pair(
        "units-6d",
        Gaussian(5 * units, chain(6, 0.4) * np.outer(units, units)),
        Gaussian(
            (5 + np.array([0.9, 0, -0.5, 0, 0.2, 0])) * units,
            1.2 * chain(6, 0.4) * np.outer(units, units),
        ),
        description="Gaussians whose units span eight powers of ten; Q is shifted and wider",
    )
    yield known_pair(
        "rounded-5d",
        Independent(RoundedNormal([0, 10, 3], [1, 2, 1], [0.1, 1, 1]), Bernoulli([0.5, 0.2])),
        Independent(RoundedNormal([0.5, 11, 3], [1, 2, 1.5], [0.1, 1, 1]), Bernoulli([0.3, 0.4])),
        description="three rounded columns and two of 0/1, each changed in Q",
    )
    yield known_pair(
        "survey-12d",
        Independent(
            Bernoulli(np.linspace(0.1, 0.8, 8)),
            RoundedNormal([40, 3], [12, 1], [1, 1]),
            Gamma([2, 2], [1000, 1]),
        ),
        Independent(
            Bernoulli([0.25, 0.2, 0.3, 0.6, 0.5, 0.4, 0.7, 0.7]),
            RoundedNormal([46, 3], [12, 1], [1, 1]),
            Gamma([2, 2], [1400, 1]),
        ),
        description="0/1 answers, whole numbers and skewed amounts; 6 of 12 change in Q",
    )


def _equal() -> Iterator[divbench.Pair]:
    plain = Gaussian(np.zeros(20), chain(20, 0.5))
    yield known_pair("equal-20d", plain, plain, description="one Gaussian twice")
    heavy = Mixture([StudentT([-2, 0], df=3), StudentT([2, 1], 0.3, df=3)])
    yield known_pair("equal-heavy-2d", heavy, heavy, description="one heavy-tailed mixture twice")
    skewed = Independent(Gamma([0.7, 2, 4], [1, 10, 100]), Bernoulli([0.3, 0.5]))
    yield known_pair("equal-skewed-5d", skewed, skewed, description="gamma and 0/1 columns twice")


@cache
def _rows(table: str) -> Array:
    return independent_rows(from_package(table).drop(columns=[LABEL, DOMAIN], errors="ignore"), 0)


def _tilted() -> Iterator[divbench.Pair]:
    about = {
        "wine_quality": "Chemical tests of wines (wine_quality, 6,497 rows)",
        "let": "Measurements of printed letters (let, 20,000 rows)",
        "shu": "Sensors of the space shuttle (shu, 58,000 rows)",
    }
    for name, table, dimension, max_size, shape, strength in [
        ("tilted-wine", "wine_quality", 11, 2500, "shift", "strong"),
        ("tilted-wine-weak", "wine_quality", 11, 2500, "spread", "weak"),
        ("tilted-letters", "let", 16, 9000, "interaction", "strong"),
        ("tilted-shuttle", "shu", 9, 28000, "wave", "strong"),
    ]:
        tilt = Tilt(partial(_rows, table), shape, strength, seed=0)
        yield tilt.pair(
            name,
            revision=f"{TILTING_REVISION}-{PREPARATION_REVISION}",
            dimension=dimension,
            max_size=max_size,
            description=f"{about[table]}; {tilt.description}",
            credit=credit_for(table),
        )


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    for group in (_generated, _tilted, _equal):
        yield from group()


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    about = "every estimator on hard problems of 1 to 100 columns"
    return with_held_out("standard", about, divbench_datasets(), HELD_OUT, sizes=(100, 300, 1000))
