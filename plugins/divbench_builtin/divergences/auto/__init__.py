"""The `auto` estimators: a stack of cross-fitted models of the ratio, with nothing to tune.

fitting       pools the samples, and enters the `members` into a stack (`stacking`, `weighting`)
views         the coordinates that the members work in
refining      adds flexible models where the members missed something
progress      the signs of how much they have yet to learn
information   corrects the held-out log loss, and gives it an interval
readout       turns that into each measure (`measuring`), with a p-value and warnings
overlap       `cs` and `ise`, which need densities
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import divbench
from divbench import Context, Estimate, Estimator, Measure, Sample
from divbench.contracts import Array
from divbench_builtin.measures import CS, ISE

if TYPE_CHECKING:
    from divbench_builtin.divergences.auto.readout import Reading

REVISION = 2


def _read(p: Sample, q: Sample, context: Context) -> divbench.RatioFit:
    from divbench_builtin.divergences.auto.readout import Reading

    return Reading.of(p, q, context)


def load() -> None:
    """Import and compile what a fit uses."""
    from divbench.kernels import warm_up_binned
    from divbench_builtin.divergences.auto import overlap, readout  # noqa: F401

    warm_up_binned()


def cost(n: int, m: int, d: int) -> float:
    fitted = min(n, 20_000) + min(m, 20_000)
    return 0.3 + fitted * (5e-5 + 3e-6 * min(d, 120) + 2e-7 * d) + (n + m) * (1e-6 + 4e-7 * d)


AUTO = divbench.Ratio(
    "auto",
    _read,
    description="stacked models of the density ratio",
    revision=REVISION,
    cross_fits=True,
    scale_free=True,
    setup=load,
    cost=cost,
)


def reading(p: Sample | Array, q: Sample | Array, context: Context) -> Reading:
    """The fit that all the measures on these samples share."""
    from divbench_builtin.divergences.auto.readout import Reading

    found = AUTO(p, q, context)
    assert isinstance(found, Reading)
    return found


def _from_ratio(measure: Measure, p: Sample, q: Sample, context: Context) -> Estimate:
    return reading(p, q, context).estimate(measure)


def _from_densities(measure: Measure, p: Array, q: Array, context: Context) -> Estimate:
    from divbench_builtin.divergences.auto.overlap import Overlaps

    fit = context.shared(Overlaps, lambda: Overlaps(p, q, context.generator("auto folds")))
    return replace(fit.estimate(measure), p_value=reading(p, q, context).p_value)


def auto_estimator(measure: Measure) -> Estimator:
    by_ratio = measure.term is not None
    model = AUTO.description if by_ratio else "cross-fitted Gaussian mixtures"
    return Estimator(
        f"{measure.name}-auto",
        measure.name,
        partial(_from_ratio if by_ratio else _from_densities, measure),
        description=f"{model}, with an interval",
        revision=REVISION,
        parts=(measure,),
        takes_samples=by_ratio,
        honours_dependence=by_ratio,
        scale_free=by_ratio or measure is CS,
        setup=load,
        cost=cost,
    )


@divbench.hookimpl
def divbench_densities() -> Iterator[divbench.Ratio]:
    yield AUTO


@divbench.hookimpl
def divbench_estimators(measures: Sequence[Measure]) -> Iterator[Estimator]:
    yield from (auto_estimator(each) for each in measures if each.term or each in (CS, ISE))
