"""The estimators that a new method should also be compared with."""

from collections.abc import Iterator
from functools import partial

import divbench
from divbench_builtin.divergences.rivals.gaussian import gaussian_estimator
from divbench_builtin.divergences.rivals.neighbours import dp_ensemble, kl_bias_reduced, load
from divbench_builtin.measures import MEASURES


def _cost(n: int, m: int, d: int) -> float:
    return (n + m) ** 2 * d * 3e-10


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Estimator]:
    yield from map(gaussian_estimator, MEASURES)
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
