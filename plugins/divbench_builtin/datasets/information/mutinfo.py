"""The families of the MUTINFO benchmark of Butakov and others, at 2, 5 and 8 nats.

X and Y have 1, 2 or 3 columns each. Each draw shares the information among the pairs of columns
anew, uniformly over the simplex.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from divbench import Joint
from divbench.contracts import Array
from divbench_builtin.datasets.information.formulas import of_common_scale, of_uniform_noise

_NATS, _COLUMNS = (2, 5, 8), (1, 2, 3)
_Rows = tuple[Array, Array]


def _root(function: Callable[[float], float], value: float, low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(lambda x: function(x) - value, low, high, xtol=1e-15))


def _shares(nats: float, columns: int, rng: np.random.Generator) -> Array:
    return nats * rng.dirichlet(np.ones(columns))


def _correlated(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    unexplained = np.exp(-2 * _shares(nats, columns, rng))
    x, noise = rng.standard_normal((2, n, columns))
    return x, np.sqrt(1 - unexplained) * x + np.sqrt(unexplained) * noise


def _normal(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    from scipy.linalg import polar

    x, y = _correlated(nats, columns, rng, n)
    turn_x, turn_y = (polar(each)[0] for each in rng.standard_normal((2, columns, columns)))
    return x @ turn_x, y @ turn_y


def _uniform(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    from scipy.special import ndtr

    x, y = _correlated(nats, columns, rng, n)
    return ndtr(x), ndtr(y)


def _student(freedom: int, nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    x, y = _normal(nats - of_common_scale(columns, freedom), columns, rng, n)
    scale = np.sqrt(freedom / rng.chisquare(freedom, (n, 1)))
    return scale * x, scale * y


def _log_gamma(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    from scipy.special import digamma

    def information(shape: float) -> float:
        return float(digamma(shape + 1)) - math.log(shape)

    shapes = np.array([_root(information, e, 1e-9, 1e12) for e in _shares(nats, columns, rng)])
    # Gamma(a) is Gamma(a + 1) U^(1 / a), whose logarithm does not underflow for a small a.
    x = np.log(rng.gamma(shapes + 1, size=(n, columns)))
    x -= rng.exponential(size=(n, columns)) / shapes
    return x, np.log(rng.exponential(size=(n, columns))) - x


def _smoothed(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    widths = [_root(of_uniform_noise, each, 1e-9, 1e12) for each in _shares(nats, columns, rng)]
    x, noise = rng.random((2, n, columns))
    return x, x + (noise - 0.5) * widths


def _quantised(nats: float, columns: int, rng: np.random.Generator, n: int) -> _Rows:
    """All bins but the last are equally likely, and the last makes the entropy exact."""
    from scipy.special import entr, ndtr

    full = math.floor(math.exp(nats / columns))

    def entropy(share: float) -> float:
        return float(full * entr(share) + entr(max(1 - full * share, 0)))

    x = rng.standard_normal((n, columns))
    return x, np.floor(ndtr(x) / _root(entropy, nats / columns, 1 / (full + 1), 1 / full))


_FAMILIES: dict[str, tuple[Callable[..., _Rows], str]] = {
    "normal": (_normal, "correlated normal pairs, with each side rotated at random"),
    "uniform": (_uniform, "correlated normal pairs, made uniform"),
    "student1": (partial(_student, 1), "Student's t(1), correlated and rotated"),
    "student2": (partial(_student, 2), "Student's t(2), correlated and rotated"),
    "loggamma": (_log_gamma, "the logarithms of a gamma rate and of an exponential at that rate"),
    "smoothed": (_smoothed, "uniform, and the same plus uniform noise"),
    "quantised": (_quantised, "normal, and its bin"),
}


def problems() -> Iterator[Joint]:
    for turn, (family, (draw, description)) in enumerate(_FAMILIES.items()):
        # In a Latin order, so that every third problem is a fair sample of them all.
        for columns, k in product(_COLUMNS, range(len(_NATS))):
            nats = _NATS[(turn + columns + k) % len(_NATS)]
            yield Joint.of(
                f"mutinfo-{family}-{columns}x{columns}-{nats}nats",
                partial(draw, nats, columns),
                nats,
                description=f"X and Y share {nats} nats: {description}",
                dimension=2 * columns,
                literature="Butakov et al., MUTINFO",
                revision=1,
            )
