"""The parametric bounds on the Bayes error. Every `dp` estimator gives bounds as it is."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import divbench
from divbench_builtin.bounds.gaussian import GAUSSIAN_BOUNDS, fitted_bound

divbench_modules = ("stacked",)

_DESCRIPTIONS = {
    "bhattacharyya": "Both bounds, from Gaussians fitted to the classes",
    "chernoff": "An upper bound, from Gaussians fitted to the classes",
    "mahalanobis": "An upper bound, from the classes' means and covariances",
}


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Bound]:
    for name, bound in GAUSSIAN_BOUNDS.items():
        yield divbench.Bound(
            name,
            partial(fitted_bound, bound),
            description=_DESCRIPTIONS[name],
            revision=1,
            setup=partial(import_module, "scipy.optimize"),
        )
