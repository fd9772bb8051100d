"""One cell: how well a support vector machine does on the columns that an entrant chose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from divbench import Context, Estimator, Sample, Selector
from divbench.contracts import Array, Labels
from divbench.toolkit import run_selector, scaled, standardised
from divbench_builtin.selectors import AllColumns
from divbench_builtin.tasks.selection.trials import Trial


def run(
    entrant: Selector | Estimator, trials: Sequence[Trial], context: Context
) -> dict[str, float]:
    """The scores on each number of columns, and their means, each averaged over the trials."""
    curves = [_curve(entrant, trial, context.child(i)) for i, trial in enumerate(trials)]
    metrics = {}
    for name in curves[0][0]:
        means = np.mean([[point[name] for point in curve] for curve in curves], axis=0)
        metrics[name] = means.mean()
        metrics |= {f"{name}@{k}": mean for k, mean in zip(trials[0].counts, means, strict=True)}
    if "balanced" in metrics:
        metrics["chance"] = np.mean([1 / len(np.unique(trial.y_test)) for trial in trials])
    return metrics


def _curve(entrant: Selector | Estimator, trial: Trial, context: Context) -> list[dict[str, float]]:
    per_domain = trial.across_domains and getattr(entrant, "per_domain", False)
    given = Sample(trial.X, trial.columns), Sample(trial.X_test, trial.columns)
    training, test = scaled(*given, per_domain=per_domain)
    assert test is not None
    order, widths = np.arange(len(trial.columns)), [len(trial.columns)] * len(trial.counts)
    if not isinstance(entrant, AllColumns):
        widths = [min(count, len(order)) for count in trial.counts]
        target = test if trial.across_domains else None
        order = run_selector(entrant, training, trial.y, widths[-1], target, context).order
    pooled, scores = training.followed_by(test), {}
    blocks = [_for_the_svm(pooled.select([j]), len(training)) for j in order.tolist()]
    for width in set(widths):
        X, X_test = np.split(np.hstack(blocks[:width]), [len(training)])
        scores[width] = _scores(X, trial.y, X_test, trial.y_test)
    return [scores[width] for width in widths]


def _for_the_svm(column: Sample, training_rows: int) -> Array:
    """A number as it is, or a 0/1 column for each level; and one for any missing values."""
    values, seen = column.values, column.values[:training_rows]
    own = values == np.unique(seen[seen >= 0]) if column.is_category[0] else np.nan_to_num(values)
    return np.hstack([own, np.isnan(values)] if np.isnan(seen).any() else [own], dtype=np.float64)


def _scores(X: Array, y: Labels, X_test: Array, y_test: Labels) -> dict[str, float]:
    from sklearn.svm import SVC, SVR

    if y.dtype.kind == "f":
        fit = SVR().fit(X, standardised(y))
        return {"r2": fit.score(X_test, standardised(y_test, by=y))}
    right = SVC(class_weight="balanced").fit(X, y).predict(X_test) == y_test
    recalls = [right[y_test == k].mean() for k in np.unique(y_test)]
    return {"accuracy": right.mean(), "balanced": float(np.mean(recalls))}
