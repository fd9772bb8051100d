"""Generated classification problems: pairs of classes with a known Bayes error, and one table."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench.contracts import Array
from divbench_builtin.bounds import GAUSSIAN_BOUNDS, Moments
from divbench_builtin.datasets.synthetic.distributions import Gaussian, Mixture
from divbench_builtin.datasets.synthetic.pairs import known_pair

if TYPE_CHECKING:
    from pandas import DataFrame

_FUKUNAGA_MEAN = [3.86, 3.10, 0.84, 0.84, 1.64, 1.08, 0.26, 0.01]
_FUKUNAGA_SPREAD = np.array([8.41, 12.06, 0.12, 0.22, 1.49, 1.77, 0.35, 2.73])
_FUKUNAGA, _BERISHA = "Fukunaga (1990)", "Berisha, Wisler, Hero and Spanias (2016)"
_ELENA = "the ELENA project's benchmarks (1995)"
_SEPARATIONS = np.arange(11) / 2

# For each kind of planted column: how many, the gap between the class means in domains a and b,
# and how far the whole column moves from a to b. The noise has unit variance.
_PLANTED = {
    "invariant": (15, 1.0, 1.0, 0.0),
    "shifted_both": (5, 1.5, 1.5, 3.0),
    "shifted_only_a": (5, 1.5, 0.0, 3.0),
    "shifted_only_b": (5, 0.0, 1.5, 3.0),
    "useless": (720, 0.0, 0.0, 0.0),
}
_PLANTED_ROWS = 1000  # of each class in each domain


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair | divbench.Table]:
    yield _against_standard(
        "fukunaga1", Gaussian([2.56, *[0] * 7]), "8-d Gaussians, shifted", _FUKUNAGA
    )
    yield _against_standard(
        "fukunaga2",
        Gaussian(_FUKUNAGA_MEAN, _FUKUNAGA_SPREAD),
        "8-d Gaussians of unlike shapes",
        _FUKUNAGA,
    )
    yield _against_standard(
        "fukunaga2-sd",
        Gaussian(_FUKUNAGA_MEAN, _FUKUNAGA_SPREAD**2),
        "fukunaga2, its variances read as deviations",
        _BERISHA,
    )
    for gap in _SEPARATIONS:
        description = f"2-d unit Gaussians, {gap:g} apart"
        yield _against_standard(f"sweep{gap:.1f}", Gaussian([gap, 0]), description, _BERISHA)
    for d in (2, 4, 8):
        description = f"{d}-d Gaussians, one twice as wide"
        yield _against_standard(f"ga{d}", Gaussian(np.zeros(d), 4), description, _ELENA)
    yield known_pair(
        "syn",
        Mixture([Gaussian([-0.7, 0.3], 0.03), Gaussian([0.3, 0.3], 0.03)]),
        Mixture([Gaussian([-0.3, 0.7], 0.03), Gaussian([0.4, 0.7], 0.03)]),
        description="Ripley's mixtures, drawn afresh",
        literature="Ripley (1994)",
    )
    clouds = [Gaussian([0, 0], 0.04), Gaussian([0, 2], 0.04), Gaussian([2, 1], [0.04, 1])]
    yield known_pair(
        "clo",
        Gaussian([0, 0]),
        Mixture(clouds, [0.25, 0.25, 0.5]),
        description="Clouds, drawn afresh; parameters unconfirmed",
        literature=_ELENA,
    )
    yield divbench.Pair(
        "cnc",
        lambda rng, n, m: (_ring(rng, n, 0, 0.3), _ring(rng, m, 0.3, 0.5)),
        {"bayes_error": 0.0, "dp": 1.0, "js": math.log(2)},
        dimension=2,
        description="A disc within a ring, drawn afresh",
        literature=_ELENA,
        revision=1,
    )
    yield divbench.Table(
        "planted",
        _planted,
        domain="domain",
        description="750 invariant, shifted and useless columns",
        credit="generated",
        revision=1,
    )


def _against_standard(name: str, q: Gaussian, description: str, literature: str) -> divbench.Pair:
    """N(0, I) against q. Its truths include the Gaussian bounds at the true parameters."""
    p = Gaussian(np.zeros(q.dimension))

    def exact(bound: str, end: int) -> float:
        return GAUSSIAN_BOUNDS[bound](*(Moments(0.5, g.mean, g.covariance) for g in (p, q)))[end]

    pair = known_pair(name, p, q, description=description, literature=literature)
    bounds = {
        f"{bound}_{side}": partial(exact, bound, end)
        for bound in GAUSSIAN_BOUNDS
        for end, side in enumerate(("lower", "upper"))
    }
    return replace(pair, truths={**pair.truths, **bounds})


def _ring(rng: np.random.Generator, n: int, inner: float, outer: float) -> Array:
    radius = np.sqrt(rng.uniform(inner**2, outer**2, n))
    angle = rng.uniform(0, 2 * np.pi, n)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _planted() -> DataFrame:
    import pandas as pd

    rng = np.random.default_rng(0)
    in_b, label = np.divmod(np.arange(4 * _PLANTED_ROWS) // _PLANTED_ROWS, 2)
    columns: dict[str, Array] = {}
    for kind, (count, gap_a, gap_b, shift) in _PLANTED.items():
        mean = (label - 0.5) * np.where(in_b, gap_b, gap_a) + shift * in_b
        columns |= {f"{kind}_{i + 1}": rng.normal(mean) for i in range(count)}
    # Shuffled, as selectors break ties by column order.
    frame = pd.DataFrame({name: columns[name] for name in rng.permutation(list(columns)).tolist()})
    return frame.assign(**{"domain": np.where(in_b, "b", "a"), "class": label})
