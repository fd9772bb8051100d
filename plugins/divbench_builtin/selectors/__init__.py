"""Feature selectors: by the Dp bound, the rivals in Berisha et al. (2016), and baselines."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

import divbench
from divbench.contracts import Array, Indices, Sample
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.selectors import popular
from divbench_builtin.selectors.rivals import (
    by_bhattacharyya,
    by_mutual_information,
    by_penalised_weights,
)


class AllColumns(divbench.Selector):
    """The baseline of no selection: the tasks keep every column, however few they asked for."""


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Selector]:
    selector = partial(divbench.Selector, revision=1, setup=_warm_up)
    by_dp = partial(selector, revision=f"1.{PREPARATION_REVISION}")
    for suffix, per_domain in ("", False), ("-fn", True):
        scaling = ", scaled per domain" if per_domain else ""
        yield by_dp(
            f"select-dp{suffix}",
            partial(_by_dp, 1.0),
            per_domain=per_domain,
            description=f"Forward on the Dp bound, alpha = 1{scaling}",
        )
        yield by_dp(
            f"select-dp0{suffix}",
            partial(_by_dp, 0.0),
            per_domain=per_domain,
            description=f"Forward on the Dp bound, alpha = 0{scaling}",
        )
        yield selector(
            f"select-bc{suffix}",
            by_bhattacharyya,
            per_domain=per_domain,
            aliases=("bcfn" if per_domain else "bc",),
            description=f"Forward on the Bhattacharyya distance{scaling}",
        )
        yield AllColumns(
            f"select-all{suffix}",
            lambda X, y, n_features, X_target: np.arange(X.shape[1]),
            per_domain=per_domain,
            description=f"Every column{scaling}",
            revision=1,
        )
    yield selector(
        "select-cpm",
        by_penalised_weights,
        aliases=("cpm",),
        description="Logistic weights penalised by shift (a reconstruction)",
    )
    yield selector(
        "select-mi", by_mutual_information, description="Each column's mutual information"
    )
    yield divbench.Selector(
        "select-random",
        lambda X, y, n_features, X_target, context: context.rng.permutation(X.shape[1])[
            :n_features
        ],
        description="Columns at random",
        revision=1,
    )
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


def _by_dp(
    alpha: float,
    X: Array,
    y: Indices,
    n_features: int,
    X_target: Array | None,
    context: divbench.Context,
) -> Indices:
    selector = divbench.DpSelector(n_features, alpha=alpha, random_state=context.rng)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(selector.fit(X, y, X_target).order_)


def _warm_up() -> None:
    """`DpSelector` brings in scikit-learn, which the other selectors need as well."""
    divbench.DpSelector(2).fit(np.random.default_rng(0).random((8, 2)), np.arange(8) % 2)
