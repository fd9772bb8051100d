"""`auto`: the density ratio by the default learners. `cs` and `ise` need densities as well."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import divbench
from divbench import Context, Estimate, Estimator, Measure, learn
from divbench.contracts import Array
from divbench_builtin.measures import CS, ISE

AUTO = divbench.Ratio(
    "auto",
    learn.fit_ratio,
    description="stacked models of the density ratio",
    revision=learn.REVISION,
    cross_fits=True,
    scale_free=True,
    setup=learn.warm_up,
    cost=learn.cost,
)


def _from_densities(measure: Measure, p: Array, q: Array, context: Context) -> Estimate:
    from divbench_builtin.divergences.overlap import Overlaps

    fit = context.shared(Overlaps, lambda: Overlaps(p, q, context.generator("auto folds")))
    return replace(fit.estimate(measure), p_value=AUTO(p, q, context).p_value)


@divbench.hookimpl
def divbench_densities() -> Iterator[divbench.Ratio]:
    yield AUTO


@divbench.hookimpl
def divbench_estimators() -> Iterator[Estimator]:
    for measure in (CS, ISE):
        yield Estimator(
            f"{measure.name}-auto",
            measure.name,
            partial(_from_densities, measure),
            description="cross-fitted Gaussian mixtures, with an interval",
            revision=1,
            parts=(AUTO, measure),
            scale_free=measure is CS,
            setup=learn.warm_up,
            cost=learn.cost,
        )
