"""`bayes-auto`: bounds on the Bayes error from a stack of cross-fitted classifiers."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

import divbench
from divbench import Context, Sample, learn
from divbench.contracts import BayesError, Indices


def _bracket(X: Sample, y: Indices, context: Context) -> BayesError:
    from divbench_builtin.bounds.stacked.readout import bracket

    return bracket(learn.cross_fit(X, learn.Classes(y), context))


def _load() -> None:
    learn.warm_up()
    import_module(f"{__name__}.readout")


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Bound]:
    yield divbench.Bound(
        "bayes-auto",
        _bracket,
        description="Both bounds and an estimate, from stacked classifiers",
        revision=f"2.{learn.REVISION}",
        takes_samples=True,
        setup=_load,
    )
