"""`select-auto`, and the selectors in common use."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

import divbench
from divbench.contracts import Indices, Sample
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.selectors import popular


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Selector]:
    for suffix, scaling in ("", ""), ("-fn", ", scaled per domain"):
        yield divbench.Selector(
            f"select-auto{suffix}",
            _by_auto,
            takes_samples=True,
            per_domain=bool(suffix),
            description=f"Forward on the held-out information{scaling}",
            revision=f"1.{PREPARATION_REVISION}",
            setup=_load,
        )
    for name, function, description in (
        ("f", popular.by_f_test, "Each column's F statistic"),
        ("mrmr", popular.by_mrmr, "Forward on relevance over redundancy"),
        ("l1", popular.by_lasso_path, "The order of entry into an L1 logistic regression"),
        ("forest", popular.by_forest, "A random forest's importances"),
    ):
        yield divbench.Selector(
            f"select-{name}", function, description=description, revision=1, setup=_load
        )


def _by_auto(
    X: Sample, y: Indices, n_features: int, X_target: Sample | None, context: divbench.Context
) -> Indices:
    selector = divbench.AutoSelector(n_features, folds=0, random_state=context.rng)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(selector.fit(X, y, X_target).order_)


def _load() -> None:
    import sklearn.ensemble
    import sklearn.svm  # noqa: F401

    divbench.AutoSelector()
