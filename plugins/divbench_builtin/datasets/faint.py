"""Pairs whose difference is so faint that a two-sample test finds it only some of the time.

All were fixed before `test-auto` was run on any. Keep `HELD_OUT` out of its design: judge a change
on the others, or on new problems of the same kinds.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

import divbench
from divbench.contracts import Array
from divbench_builtin.datasets.mixed import table_pair
from divbench_builtin.datasets.synthetic.distributions import Gaussian, chain

HELD_OUT = (
    "faint-shift-correlated",
    "faint-shift-skewed",
    "faint-scale-sparse",
    "faint-tails-sparse",
    "faint-correlation-dense",
    "faint-capped",
    "faint-recoded",
    "faint-subgroups",
)
# A table, and a fault with the share of Q's rows that it strikes, or a tilt with its strength.
_FROM_TABLES = (
    ("bank", "missing", 0.04),
    ("telemonitoring", "rounded", 0.08),
    ("seoul_bikes", "filled", 0.05),
    ("shoppers", "capped", 0.15),
    ("coupons", "recoded", 0.08),
    ("adult", "levels", 0.4),
    ("bank", "subgroups", 0.45),
)
# Rows a side at which the figures for the published problems were taken.
PUBLISHED_SIZES = {
    "perturbed-1d": 500,
    "perturbed-2d": 500,
    "corners-narrow": 500,
    "corners-wide": 500,
    "blob": 180,
    "hdgm": 1000,
}

Rows = Callable[[Generator, int], Array]


def perturbed_uniform(rng: Generator, n: int, columns: int, amplitude: float) -> Array:
    """The unit cube, with a smooth wave of random sign in each of its 2^d cells."""
    signs = rng.choice([-1, 1], size=(2,) * columns)
    rows = np.empty((0, columns))
    while len(rows) < n:
        x = rng.random((2 * n, columns))
        quarter, within = np.divmod(4 * x, 1)
        with np.errstate(divide="ignore"):
            waves = (-1) ** quarter * np.exp(1 - 1 / (1 - (2 * within - 1) ** 2))
        density = 1 + amplitude * signs[tuple((2 * x).astype(int).T)] * waves.prod(axis=1)
        rows = np.vstack([rows, x[rng.uniform(0, 1 + amplitude, len(x)) < density]])
    return rows[:n]


def corners(rng: Generator, n: int, deviation: float = 1) -> Array:
    """Four unit normals at (+-20, +-20), but for the deviation of the one at (-20, -20)."""
    centres = rng.choice([-20.0, 20.0], size=(n, 2))
    spread = np.where((centres < 0).all(axis=1, keepdims=True), deviation, 1)
    return np.asarray(centres + spread * rng.normal(size=(n, 2)))


def blobs(rng: Generator, n: int, tilted: bool = False) -> Array:
    """Nine normals on a grid. As in the authors' code, a tilted one has covariance L'L, not LL'."""
    covariances = tilted * np.array([-20, -22, -24, -26, 0, 20, 22, 24, 26]) / 1000
    factors = np.linalg.cholesky([[[0.03, c], [c, 0.03]] for c in covariances])
    blob = rng.integers(9, size=n)
    noise = np.einsum("ni,nij->nj", rng.normal(size=(n, 2)), factors[blob])
    return np.asarray(np.column_stack(np.divmod(blob, 3)) + noise)


def two_modes(rng: Generator, n: int, correlation: float = 0) -> Array:
    """Ten columns, of which the first two correlate one way in each mode."""
    rows, mode = rng.normal(size=(n, 10)), rng.permutation(n) % 2
    rows[:, 1] *= np.sqrt(1 - correlation**2)
    rows[:, 1] += correlation * (1 - 2 * mode) * rows[:, 0]
    return np.asarray(rows + 0.5 * mode[:, None])


def _shifted(rng: Generator, x: Array, columns: int, by: float) -> Array:
    x[:, :columns] += by * rng.choice([-1, 1], columns)
    return x


def _scaled(rng: Generator, x: Array, columns: int, by: float) -> Array:
    x[:, :columns] *= by
    return x


def _student(rng: Generator, x: Array, columns: int, by: float) -> Array:
    """Student's t with `by` degrees of freedom, and still of unit variance."""
    x[:, :columns] *= np.sqrt((by - 2) / rng.chisquare(by, (len(x), 1)))
    return x


def _correlated(rng: Generator, x: Array, columns: int, by: float) -> Array:
    x[:, 1:columns] = by * x[:, :1] + np.sqrt(1 - by**2) * x[:, 1:columns]
    return x


def _pair(
    name: str, columns: int, p: Rows, q: Rows, description: str, literature: str = ""
) -> divbench.Pair:
    return divbench.Pair(
        name,
        lambda rng, n, m: (p(rng, n), q(rng, m)),
        {},
        dimension=columns,
        description=description,
        literature=literature,
        revision=1,
    )


def _published() -> Iterator[divbench.Pair]:
    for d, amplitude in ((1, 0.3), (2, 0.6)):
        flat, wavy = (partial(perturbed_uniform, columns=d, amplitude=a) for a in (0, amplitude))
        about = f"the uniform distribution, against one with smooth bumps of height {amplitude}"
        yield _pair(f"perturbed-{d}d", d, flat, wavy, about, "Schrab et al. (2023)")
    for name, deviation in (("narrow", 0.7), ("wide", 1.8)):
        about = f"four unit Gaussians far apart; in Q, one has a deviation of {deviation}"
        q = partial(corners, deviation=deviation)
        yield _pair(f"corners-{name}", 2, corners, q, about, "Biggs, Schrab and Gretton (2023)")
    about = "nine Gaussians on a grid, round in P and tilted in Q"
    yield _pair("blob", 2, blobs, partial(blobs, tilted=True), about, "Liu et al. (2020)")
    about = "two Gaussian modes in 10 columns; in Q, two columns correlate within each"
    yield _pair(
        "hdgm", 10, two_modes, partial(two_modes, correlation=0.5), about, "Liu et al. (2020)"
    )


def _changed(
    name: str,
    columns: int,
    change: Callable[[Generator, Array, int, float], Array],
    count: int,
    by: float,
    what: str,
    correlation: float = 0,
    warp: Callable[[Array], Array] = np.asarray,
) -> divbench.Pair:
    """Normal columns, of which Q has the first `count` changed. `what` has a place for `by`."""
    normal = Gaussian(np.zeros(columns), chain(columns, correlation))
    return _pair(
        f"faint-{name}",
        columns,
        lambda rng, n: warp(normal.sample(rng, n)),
        lambda rng, n: warp(change(rng, normal.sample(rng, n), count, by)),
        what.format(by),
    )


def _generated() -> Iterator[divbench.Pair]:
    yield _changed("shift-dense", 20, _shifted, 20, 0.07, "20 columns move by {}")
    yield _changed("shift-sparse", 50, _shifted, 1, 0.3, "1 column of 50 moves by {}")
    about = "50 correlated columns move by {}"
    yield _changed("shift-correlated", 50, _shifted, 50, 0.05, about, correlation=0.5)
    about = "2 log-normal columns of 10 move by {} in the logarithm"
    yield _changed("shift-skewed", 10, _shifted, 2, 0.22, about, warp=np.exp)
    yield _changed("scale-dense", 10, _scaled, 10, 1.06, "10 columns widen by 6%")
    yield _changed("scale-sparse", 20, _scaled, 1, 1.25, "1 column of 20 widens by 25%")
    heavy = "Student's t with {} degrees of freedom"
    yield _changed("tails-dense", 5, _student, 5, 8, f"5 normal columns become {heavy}")
    yield _changed("tails-sparse", 5, _student, 1, 3.5, f"1 normal column of 5 becomes {heavy}")
    about = "2 columns of 10 gain a correlation of {}"
    yield _changed("correlation-sparse", 10, _correlated, 2, 0.32, about)
    p, q = (Gaussian(np.zeros(15), chain(15, correlation)) for correlation in (0.3, 0.42))
    about = "the correlation of neighbouring columns, of 15, grows from 0.3 to 0.42"
    yield _pair("faint-correlation-dense", 15, p.sample, q.sample, about)


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    yield from _published()
    yield from _generated()
    for table, kind, strength in _FROM_TABLES:
        yield table_pair(f"faint-{kind}", table, kind, strength, seed=1)
