"""Bounds on the Bayes error: from stacked classifiers, from Dp, and from Gaussians."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import divbench
from divbench import learn
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.bounds.auto import stacked_bounds
from divbench_builtin.bounds.dp import dp_bounds
from divbench_builtin.bounds.gaussian import GAUSSIAN_BOUNDS, Moments, fitted_bound

__all__ = ["GAUSSIAN_BOUNDS", "Moments"]

_DESCRIPTIONS = {
    "bhattacharyya": "Both bounds, from Gaussians fitted to the classes",
    "chernoff": "An upper bound, from Gaussians fitted to the classes",
    "mahalanobis": "An upper bound, from the classes' means and covariances",
}


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Bound]:
    yield divbench.Bound(
        "bayes-auto",
        stacked_bounds,
        description="Both bounds and an estimate, from stacked classifiers",
        revision=f"4.{learn.REVISION}",
        takes_samples=True,
        setup=learn.warm_up,
    )
    yield divbench.Bound(
        "bayes-dp",
        dp_bounds,
        description="Both bounds, from a spanning tree of the standardised table",
        revision=f"1.{PREPARATION_REVISION}",
        takes_samples=True,
        setup=lambda: import_module("divbench.kernels").warm_up(),
    )
    for name, bound in GAUSSIAN_BOUNDS.items():
        yield divbench.Bound(
            name,
            partial(fitted_bound, bound),
            description=_DESCRIPTIONS[name],
            revision=1,
            setup=partial(import_module, "scipy.optimize"),
        )
