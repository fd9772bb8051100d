"""`bayes-auto`: bounds on the Bayes error from a stack of cross-fitted classifiers.

table       the coordinates and the folds, which serve all classes
members     the classifiers; with two classes, the stack of `auto` joins them
weighting   their weights
fitting     the held-out chances, and how much the models have yet to learn
readout     turns those into bounds
"""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

import divbench
from divbench import Context, Sample
from divbench.contracts import BayesError, Indices
from divbench_builtin.divergences import auto


def _bracket(X: Sample, y: Indices, context: Context) -> BayesError:
    from divbench_builtin.bounds.stacked.fitting import Fit
    from divbench_builtin.bounds.stacked.readout import bracket

    return bracket(Fit.of(X, y, context))


def _load() -> None:
    auto.load()
    import_module(f"{__name__}.readout")


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Bound]:
    yield divbench.Bound(
        "bayes-auto",
        _bracket,
        description="Both bounds and an estimate, from stacked classifiers",
        revision=f"2.{auto.REVISION}",
        takes_samples=True,
        setup=_load,
    )
