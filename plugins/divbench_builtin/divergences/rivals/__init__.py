"""The estimators that a new method should also be compared with."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import divbench
from divbench import Context, Sample
from divbench.contracts import Array
from divbench.learn import as_points
from divbench_builtin.divergences.rivals.distances import energy_unbiased, mmd_unbiased, w2_exact
from divbench_builtin.divergences.rivals.gaussian import gaussian_estimator
from divbench_builtin.divergences.rivals.neighbours import dp_ensemble, kl_bias_reduced, load
from divbench_builtin.divergences.rivals.renyi import renyi_knn_named
from divbench_builtin.measures import ENERGY, LISTED, MMD, W2


def _on_points(
    function: Callable[[Array, Array], float], p: Sample, q: Sample, context: Context
) -> float:
    return function(*as_points(p, q, context))


def _transport(p: Sample, q: Sample, context: Context) -> float:
    x, y = as_points(p, q, context)
    if x.shape[1] > 2:
        context.warn(
            "this is the distance between the rows themselves: in three or more columns it stays"
            " well above that between their distributions, even where those are equal"
        )
    return w2_exact(x, y)


def _load(function: Callable[[Array, Array], float]) -> None:
    """Import and compile whatever it uses."""
    function(np.eye(2), -np.eye(2))


def _cost_of_pairs(n: int, m: int, d: int) -> float:
    return (n + m) ** 2 * (5e-10 + 3e-11 * d)


def _cost(n: int, m: int, d: int) -> float:
    return (n + m) ** 2 * d * 3e-10


@divbench.hookimpl
def divbench_estimators(
    measures: Sequence[divbench.Measure],
) -> Iterator[divbench.Estimator | divbench.Family]:
    yield from (gaussian_estimator(each) for each in measures if each.gaussian)
    by_neighbours = partial(divbench.Estimator, revision=1, setup=load, cost=_cost)
    yield by_neighbours(
        "kl-wkv",
        "kl",
        kl_bias_reduced,
        description="bias-reduced nearest neighbours (Wang, Kulkarni and Verdu)",
    )
    yield by_neighbours(
        "dp-ensemble",
        "dp",
        dp_ensemble,
        description="nearest neighbours at many k, weighted to cancel bias (Moon and Hero)",
        revision=2,
    )
    members = tuple(f"{name}-knn-k5" for name in LISTED)
    yield divbench.Family("renyiORDER-knn-kN", renyi_knn_named, members=members, revision=1)
    for measure, function in ((MMD, mmd_unbiased), (ENERGY, energy_unbiased)):
        yield divbench.Estimator(
            f"{measure.name}-unbiased",
            measure.name,
            partial(_on_points, function),
            description="the U-statistic over all pairs of rows",
            revision=1,
            parts=(measure,),
            takes_samples=True,
            setup=partial(_load, function),
            cost=_cost_of_pairs,
        )
    yield divbench.Estimator(
        "w2-exact",
        W2.name,
        _transport,
        description="optimal transport between the rows, by POT's network simplex",
        revision=1,
        parts=(W2,),
        takes_samples=True,
        setup=partial(_load, w2_exact),
    )
