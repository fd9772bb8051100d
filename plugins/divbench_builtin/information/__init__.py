"""Estimators of mutual information."""

from collections.abc import Iterator
from importlib import import_module

import divbench
import divbench.learn
from divbench_builtin.information.frenzel_pompe import frenzel_pompe
from divbench_builtin.information.gaussian import gaussian_information
from divbench_builtin.information.gcm import generalised_covariance
from divbench_builtin.information.ksg import KSG


def _load_auto() -> None:
    divbench.learn.warm_up()
    import_module("divbench_builtin.information.auto.estimator")


def _auto(
    x: divbench.Sample,
    y: divbench.Sample,
    context: divbench.Context,
    given: divbench.Sample | None = None,
) -> divbench.Estimate:
    from divbench_builtin.information.auto.estimator import estimate

    return estimate(x, y, x.select([]) if given is None else given, context)


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Information | divbench.Family]:
    yield divbench.Information(
        "mi-auto",
        _auto,
        description="the chain rule over held-out likelihoods, with an interval and a test",
        revision=f"3.{divbench.learn.REVISION}",
        takes_samples=True,
        honours_dependence=True,
        honours_weights=True,
        setup=_load_auto,
    )
    yield KSG
    yield divbench.Information(
        "mi-gaussian",
        gaussian_information,
        description="from the canonical correlations; given Z, from the partial ones",
        revision=2,
    )
    yield divbench.Information(
        "mi-frenzel-pompe",
        frenzel_pompe,
        description="nearest neighbours given other columns, with Runge's local permutations",
        revision=1,
    )
    yield divbench.Information(
        "mi-gcm",
        generalised_covariance,
        description="the generalised covariance measure: the correlation of residuals given Z",
        revision=f"2.{divbench.learn.REVISION}",
        setup=divbench.learn.warm_up,
    )
