"""Mutual information: its estimators, its problems and its task."""

from collections.abc import Iterator
from importlib import import_module

import divbench
from divbench_builtin.divergences.auto import AUTO, load
from divbench_builtin.information.beyond_normal import problems
from divbench_builtin.information.gaussian import gaussian_information
from divbench_builtin.information.ksg import NEIGHBOURS, ksg
from divbench_builtin.information.task import TASK


def _load() -> None:
    from divbench.kernels import own_box_radii

    own_box_radii([[0.0], [1.0]], 1)
    for module in ("scipy.special", "sklearn.neighbors"):
        import_module(module)


def _load_auto() -> None:
    load()
    import_module("divbench_builtin.information.auto.estimator")


def _auto(x: divbench.Sample, y: divbench.Sample, context: divbench.Context) -> divbench.Estimate:
    from divbench_builtin.information.auto.estimator import estimate

    return estimate(x, y, context)


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Information]:
    yield divbench.Information(
        "mi-auto",
        _auto,
        description="stacked models of the dependence, with an interval",
        revision=1,
        parts=(AUTO,),
        takes_samples=True,
        setup=_load_auto,
    )
    yield divbench.Information(
        "mi-ksg",
        ksg,
        description=f"nearest neighbours, k = {NEIGHBOURS} (Kraskov, Stogbauer and Grassberger)",
        revision=1,
        takes_samples=True,
        setup=_load,
    )
    yield divbench.Information(
        "mi-gaussian",
        gaussian_information,
        description="that of the Gaussian with the sample's covariance",
        revision=1,
    )


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Joint]:
    yield from problems()


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Task | divbench.Suite]:
    yield TASK
    yield divbench.Suite(
        "beyond-normal",
        description="Czyz and others' forty problems of mutual information",
        task=TASK.name,
        datasets=tuple(each.name for each in problems()),
        sizes=(4000,),
        repeats=3,
    )
