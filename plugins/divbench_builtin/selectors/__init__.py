"""Feature selectors: `auto`, the Dp bound, its rivals in that paper, and those in common use."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import divbench
from divbench import Context, Sample, Selection
from divbench.contracts import Array, Indices, Labels
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.selectors import popular, rivals
from divbench_builtin.selectors.dp import by_dp_bound

_BLIND = {"signal": "it is a baseline that ignores the label"}


class AllColumns(divbench.Selector):
    """The baseline of no selection: the tasks keep every column, however few they asked for."""


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Selector]:
    selector = partial(divbench.Selector, revision=1, setup=_load)
    on_samples = partial(selector, takes_samples=True, revision=f"2.{PREPARATION_REVISION}")
    for suffix, per_domain in ("", False), ("-fn", True):
        scaling = ", scaled per domain" if per_domain else ""
        yield on_samples(
            f"select-auto{suffix}",
            _by_information,
            takes_numbers=True,
            per_domain=per_domain,
            description=f"Forward on the held-out information{scaling}",
        )
        for name, alpha in ("dp", 1.0), ("dp0", 0.0):
            yield on_samples(
                f"select-{name}{suffix}",
                partial(by_dp_bound, alpha=alpha),
                per_domain=per_domain,
                description=f"Forward on the Dp bound, alpha = {alpha:g}{scaling}",
                setup=_compile_trees,
            )
        yield selector(
            f"select-bc{suffix}",
            rivals.by_bhattacharyya,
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
            weaknesses=_BLIND,
        )
    yield selector(
        "select-cpm",
        rivals.by_penalised_weights,
        aliases=("cpm",),
        description="Logistic weights penalised by shift (a reconstruction)",
    )
    for name, function, description in (
        ("f", popular.by_f_test, "Each column's F statistic"),
        ("mi", popular.by_mutual_information, "Each column's mutual information"),
        ("mrmr", popular.by_mrmr, "Forward on relevance over redundancy"),
        ("l1", popular.by_lasso_path, "The order of entry into a lasso, or its logistic form"),
        ("forest", popular.by_forest, "A random forest's importances"),
    ):
        yield selector(f"select-{name}", function, takes_numbers=True, description=description)
    yield selector("select-random", _at_random, description="Columns at random", weaknesses=_BLIND)


def _by_information(
    X: Sample,
    y: Labels,
    n_features: int,
    X_target: Sample | None,
    context: Context,
    *,
    folds: int = 0,
    max_rows: int = 4000,
) -> Selection:
    from divbench_builtin.selectors.auto import by_information

    return by_information(X, y, n_features, X_target, context.rng, folds, max_rows)


def _at_random(
    X: Array, y: Labels, n_features: int, X_target: Array | None, context: Context
) -> Indices:
    return context.rng.permutation(X.shape[1])[:n_features]


def _load() -> None:
    import sklearn.ensemble
    import sklearn.feature_selection
    import sklearn.svm  # noqa: F401

    import divbench_builtin.selectors.auto  # noqa: F401


def _compile_trees() -> None:
    _load()
    rows = Sample.of(np.random.default_rng(0).random((8, 2)))
    by_dp_bound(rows, np.arange(8) % 2, 2, None, Context())
