"""Score bounds on a real table by redrawing its labels, as the FeeBee benchmark does.

With a share of the labels redrawn uniformly, the Bayes error is at least that share of the error
of guessing, and at most what the best known classifier's error becomes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from divbench import Bound, Column, Context, Estimator, NotApplicable, Sample, Table
from divbench.contracts import Array, Indices
from divbench.toolkit import Labelled, prepare_labelled
from divbench_builtin.tasks.bayes_error.entrants import bounds_by

if TYPE_CHECKING:
    from pandas import DataFrame

_SHARES = np.arange(11) / 10
_MOST_ROWS_TO_CLASSIFY = 3000


@dataclass(frozen=True)
class LabelNoise:
    """`labels` has a row for each share of redrawn labels."""

    X: Array
    exact: Sample
    labels: Indices
    classes: int
    best_known: float

    def score(self, entrant: Bound | Estimator, context: Context) -> dict[str, float]:
        lower, upper = np.transpose(
            [
                bounds_by(entrant, self.X, self.exact, y, context.child(i))
                for i, y in enumerate(self.labels)
            ]
        )
        least = _SHARES * (1 - 1 / self.classes)
        most = least + (1 - _SHARES) * self.best_known
        outside = [np.abs(end - np.clip(end, least, most)) for end in (lower, upper)]
        metrics = {
            "loss": np.mean(outside),
            "holds": np.mean((lower <= most + 1e-9) & (upper >= least - 1e-9)),
            "width": np.mean(upper - lower),
            "lower": lower[0],
            "upper": upper[0],
            "best_known": self.best_known,
        }
        for share, low, high in zip(_SHARES[1:], lower[1:], upper[1:], strict=True):
            metrics |= {f"lower@{share:g}": low, f"upper@{share:g}": high}
        return metrics


def draw(table: Table, rows: int, rng: np.random.Generator) -> LabelNoise:
    """That many of the table's rows, or all of them at 0."""
    whole, exact, best_known = _prepared(table)
    chosen = rng.permutation(len(whole.y))[: rows or None]
    classes = len(whole.classes)
    shape = (len(_SHARES), len(chosen))
    redrawn = rng.random(shape) < _SHARES[:, None]
    labels = np.where(redrawn, rng.integers(classes, size=shape), whole.y[chosen])
    return LabelNoise(whole.X[chosen], exact.take(chosen), labels, classes, best_known)


@lru_cache(maxsize=32)
def _prepared(table: Table) -> tuple[Labelled, Sample, float]:
    import pandas as pd

    frame, rng = table.load(), np.random.default_rng(0)
    features = frame.drop(columns=[name for name in (table.label, table.domain) if name])
    numbers = pd.get_dummies(features, dtype=float)
    sample = prepare_labelled(numbers.fillna(numbers.median()), frame[table.label], rng=rng)
    if len(sample.classes) < 2:
        raise NotApplicable("the label has one class")
    rows = rng.permutation(len(sample.y))[:_MOST_ROWS_TO_CLASSIFY]
    return (
        sample,
        _exact(features).take(sample.rows),
        _best_known_error(sample.X[rows], sample.y[rows]),
    )


def _exact(features: DataFrame) -> Sample:
    """With any column that is not numbers as a category."""
    values, columns = [], []
    for name, cells in features.items():
        if cells.dtype.kind in "biuf":
            values.append(cells.to_numpy(np.float64))
            columns.append(Column(str(name)))
        else:
            codes, levels = cells.factorize()
            values.append(np.where(codes < 0, np.nan, codes))
            columns.append(Column(str(name), tuple(map(str, levels))))
    return Sample(np.column_stack(values), tuple(columns))


def _best_known_error(X: Array, y: Indices) -> float:
    """The lowest error of a few unlike classifiers under five-fold cross-validation."""
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.svm import SVC

    classifiers = [
        DummyClassifier(),
        LogisticRegression(max_iter=1000),
        SVC(C=10),
        ExtraTreesClassifier(random_state=0),
    ]
    return float(1 - max(cross_val_score(each, X, y, cv=KFold(5)).mean() for each in classifiers))
