"""The `feature-selection` and `domain-adaptation` tasks: an SVM's accuracy on chosen columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench.contracts import Array, Dataset, Entrant, Indices, Sample
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.selectors import AllColumns
from divbench_builtin.tasks.selection import codings, report
from divbench_builtin.tasks.selection.guided import guided_by
from divbench_builtin.tasks.selection.trials import Trial, draw, fit_sizes

if TYPE_CHECKING:
    from pandas import DataFrame

_SCORED_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20)
_IN_COMMON_USE = ("select-f", "select-mi", "select-mrmr", "select-l1", "select-forest")
_OTHERS = tuple(f"select-{name}" for name in ("dp", "bc", "cpm", "random", "all"))


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Task | divbench.Suite]:
    task = partial(
        divbench.Task,
        revision=f"1.{PREPARATION_REVISION}",
        kinds=(divbench.Selector, divbench.Estimator),
        run=_run,
        metric="an SVM's balanced accuracy, averaged over the number of columns"
        " (select-all uses every one, and so is not ranked)",
        scoring=divbench.Scoring.mean_of("balanced"),
        higher_is_better=True,
        details=_details,
        score_name="accuracy",
        size_name="rows a class",
        takes_mixed=True,
        baselines={"best in common use": _IN_COMMON_USE},
        references=("select-all", "select-all-fn"),
        glossary=report.GLOSSARY,
        figures=report.FIGURES,
    )
    yield task(
        "feature-selection",
        description="An SVM's accuracy on the columns that a selector chooses",
        purpose=report.SELECTION_PURPOSE,
        draw=partial(draw, across_domains=False),
        measure=partial(_measure, across_domains=False),
        fit_sizes=partial(fit_sizes, across_domains=False),
        estimators=("select-auto", *_IN_COMMON_USE, *_OTHERS),
        datasets=(
            *("planted", "pd_speech", "wine_quality", "can", "ion", "son", "veh"),
            *("adult", "bank", "coupons", "shoppers", "rare", "shoppers-rare", "skewed"),
        ),
        sizes=(100, 300),
        repeats=5,
        parameters={"features": 20, "test_rows": 300},
    )
    yield task(
        "domain-adaptation",
        description="The accuracy on chosen columns, trained in one domain and tested in another",
        purpose=report.ADAPTATION_PURPOSE,
        draw=partial(draw, across_domains=True),
        measure=partial(_measure, across_domains=True),
        fit_sizes=partial(fit_sizes, across_domains=True),
        estimators=("select-*",),
        datasets=("planted", "pd_speech", "wine_quality"),
        sizes=(300,),
        repeats=3,
        parameters={"features": 20, "test_rows": 300, "domain_pairs": 12},
    )
    suite = partial(divbench.Suite, datasets=("planted",), repeats=10)
    yield suite(
        "berisha-selection",
        description="The paper's selection protocol, on planted columns",
        task="feature-selection",
        estimators=("select-dp", "select-bc"),
        sizes=(100, 200, 300, 400, 500),
    )
    yield suite(
        "berisha-adaptation",
        description="The paper's adaptation protocol, on planted columns",
        task="domain-adaptation",
        estimators=("select-dp", "select-bc", "select-bc-fn", "select-cpm"),
        sizes=(300,),
    )


def _measure(dataset: Dataset, entrant: Entrant, *, across_domains: bool) -> str | None:
    suits = isinstance(dataset, divbench.Table) and (dataset.domain or not across_domains)
    return "accuracy" if suits else None


def _run(
    entrant: divbench.Selector | divbench.Estimator,
    trials: Sequence[Trial],
    context: divbench.Context,
) -> dict[str, float]:
    """Accuracies on up to K columns, and their means over K, each averaged over the trials."""
    most = trials[0].n_features
    counts = [*(count for count in _SCORED_COUNTS if count < most), most]
    curves = [_curve(entrant, trial, counts, context.child(i)) for i, trial in enumerate(trials)]
    metrics = {}
    for name, curve in zip(("accuracy", "balanced"), np.mean(curves, axis=0).T, strict=True):
        metrics[name] = curve.mean()
        metrics |= {f"{name}@{count}": value for count, value in zip(counts, curve, strict=True)}
    return metrics


def _curve(
    entrant: divbench.Selector | divbench.Estimator,
    trial: Trial,
    counts: Sequence[int],
    context: divbench.Context,
) -> list[tuple[float, float]]:
    training, test = codings.scaled(trial, per_domain=getattr(entrant, "per_domain", False))
    wanted = min(trial.n_features, len(trial.columns))
    order = _order(entrant, trial, training, test, wanted, context)
    X, X_test, sources = codings.with_indicators(training, test)
    widths = [len(order) if isinstance(entrant, AllColumns) else min(k, wanted) for k in counts]
    scores = {}
    for width in set(widths):
        used = np.concatenate([np.flatnonzero(sources == j) for j in order[:width]])
        scores[width] = _accuracies(X[:, used], trial.y, X_test[:, used], trial.y_test)
    return [scores[width] for width in widths]


def _order(
    entrant: divbench.Selector | divbench.Estimator,
    trial: Trial,
    training: Sample,
    test: Sample,
    wanted: int,
    context: divbench.Context,
) -> list[int]:
    """At least `wanted` of the trial's columns, best first."""
    if isinstance(entrant, divbench.Selector) and entrant.takes_samples:
        sources = np.arange(len(trial.columns))
        order = entrant(training, trial.y, wanted, test if trial.across_domains else None, context)
    else:
        X, X_test, sources = codings.target_encoded(training, trial.y, test)
        wanted += len(sources) - len(trial.columns)
        select = partial(guided_by, entrant) if isinstance(entrant, divbench.Estimator) else entrant
        order = select(X, trial.y, wanted, X_test if trial.across_domains else None, context)
    _check_order(order, wanted, len(sources))
    order = order if isinstance(entrant, AllColumns) else order[:wanted]
    return list(dict.fromkeys(sources[order].tolist()))


def _check_order(order: Indices, wanted: int, columns: int) -> None:
    if order.ndim != 1 or len(np.intersect1d(order[:wanted], np.arange(columns))) < wanted:
        raise ValueError(f"it must give {wanted} different column indices below {columns}")


def _accuracies(X: Array, y: Indices, X_test: Array, y_test: Indices) -> tuple[float, float]:
    """The plain and the balanced accuracy."""
    from sklearn.svm import SVC

    right = SVC(class_weight="balanced").fit(X, y).predict(X_test) == y_test
    return right.mean(), float(np.mean([right[y_test == k].mean() for k in np.unique(y_test)]))


def _details(cells: DataFrame) -> DataFrame:
    most = max(int(name.partition("@")[2]) for name in cells.columns if "@" in name)
    shown = {"accuracy": "plain"} | {f"balanced@{k}": f"at {k}" for k in (1, 5, most) if k <= most}
    return cells.groupby("entrant")[[n for n in shown if n in cells]].mean().rename(columns=shown)
