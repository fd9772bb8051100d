"""Two classifiers as models of the density ratio: boosted trees and a neural network."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import divbench
from divbench.contracts import LogRatio


def _fit(
    module: str, p: divbench.Sample, q: divbench.Sample, context: divbench.Context
) -> LogRatio:
    fitted: LogRatio = import_module(module).fit(p, q, context.rng)
    return fitted


def _boosting_cost(n: int, m: int, d: int) -> float:
    return 0.5 + (n + m) * (1e-4 + 1e-5 * d)


def _network_cost(n: int, m: int, d: int) -> float:
    return 0.5 + (n + m) * (3e-4 + 2e-6 * d)


@divbench.hookimpl
def divbench_densities() -> Iterator[divbench.Ratio]:
    for name, description, cost in (
        ("boosting", "gradient-boosted trees", _boosting_cost),
        ("mlp", "a neural network", _network_cost),
    ):
        module = f"{__name__}.{name}"
        yield divbench.Ratio(
            name,
            partial(_fit, module),
            description=description,
            revision=2,
            scale_free=True,
            setup=partial(import_module, module),
            cost=cost,
        )
