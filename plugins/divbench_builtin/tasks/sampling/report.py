"""What the report says and draws for the `sampling` task."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from divbench import Figure
from divbench_builtin.tasks.sampling.design import STRONG_CORRELATION

if TYPE_CHECKING:
    from pandas import DataFrame

PURPOSE = (
    "Cross-validation trains a classifier many times. One test set that represents the table well"
    " might give the same answer for a single fit. Each entrant chooses such a split (an estimator"
    " takes the least divergent of many random ones), and each classifier's error on it is compared"
    " with its cross-validated error. The difference is the split's bias. A score below 1 beats a"
    " random split."
)

# The study's twenty go by their names in PRTools.
_CLASSIFIERS = {
    "fisherc": "Fisher's least-squares linear discriminant",
    "ldc": "linear discriminant analysis",
    "loglc": "logistic regression",
    "nmc": "the nearest class mean",
    "nmsc": "the nearest class mean, with scaled columns,",
    "quadrc": "a quadratic discriminant of each class against the rest",
    "qdc": "quadratic discriminant analysis",
    "udc": "Gaussian naive Bayes",
    "klldc": "a linear discriminant on the within-class principal components",
    "pcldc": "a linear discriminant on the principal components",
    "knnc": "k nearest neighbours, with k tuned,",
    "parzenc": "Parzen windows, with the width tuned,",
    "treec": "a decision tree",
    "naivebc": "naive Bayes on binned columns",
    "perlc": "a linear perceptron",
    "rbnc": "a radial basis network",
    "svc": "a linear support vector machine",
    "nusvc": "a nu support vector machine",
    "gfc": "a gravity field classifier, in which training rows attract a test row,",
    "efc": "an electrostatic field classifier, in which other classes also repel it,",
    "forest": "a random forest",
    "boosting": "boosted trees",
    "rbf-svm": "a support vector machine with a Gaussian kernel",
}

GLOSSARY = {
    "split": "one split into training and test rows, set against cross-validation",
    "signed": "The mean correlation between a split's divergence and a classifier's bias on it.",
    "absolute": "The mean correlation between a split's divergence and the size of that bias.",
    "r>=.9": f"The share of the signed correlations that reach {STRONG_CORRELATION}.",
    "like": "The score on classifiers like those that split-difficulty uses as probes.",
    "unlike": "The score on classifiers unlike any of those probes.",
    "typical": "The mean of the classifiers' own scores.",
    "bias": "The mean of the split's error rate less cross-validation's.",
    "rmse": "The root mean square of that difference, as a mean over tables.",
    "constant": "The share of correlations counted as 0, because one side never varied.",
    **{name: f"The score on {words} alone." for name, words in _CLASSIFIERS.items()},
}

_BIN_WIDTH = 0.1
_BIN_CENTRES = np.linspace(-1, 1, 21).round(1)


def _coefficients(cells: DataFrame) -> DataFrame | None:
    """A row for each correlation. A constant series counts as 0."""
    import pandas as pd

    if "signed" not in cells:
        return None
    columns = cells.filter(regex="^(signed|absolute)/").columns.tolist()
    long = cells.dropna(subset="signed").melt(["entrant", "dataset"], columns, value_name="y")
    if long.empty:
        return None
    names = long.pop("variable").str.split("/", n=1, expand=True)
    return pd.concat([long.fillna(0), names.set_axis(["bias", "classifier"], axis=1)], axis=1)


def _maps(cells: DataFrame) -> DataFrame | None:
    import pandas as pd

    if (long := _coefficients(cells)) is None:
        return None
    return pd.concat(
        long.groupby(["bias", rows, across], sort=False)["y"]
        .mean()
        .reset_index()
        .rename(columns={rows: "series", across: "x"})
        .assign(map=f"{rows} by {across}")
        for rows, across in [
            ("classifier", "dataset"),
            ("entrant", "dataset"),
            ("entrant", "classifier"),
        ]
    )


def _spread(cells: DataFrame) -> DataFrame | None:
    import pandas as pd

    if (long := _coefficients(cells)) is None:
        return None
    edges = np.append(_BIN_CENTRES - _BIN_WIDTH / 2, np.inf)
    both = pd.concat([long, long.assign(entrant="all estimators")])
    return pd.concat(
        pd.DataFrame({"bias": bias, "series": name, "x": _BIN_CENTRES, "y": counts / len(part)})
        for (bias, name), part in both.groupby(["bias", "entrant"], sort=False)
        for counts in [np.histogram(part["y"], edges)[0]]
    )


FIGURES = (
    Figure(
        "Correlation of divergence with bias",
        "heat",
        _maps,
        caption="The mean Pearson coefficient between a split's divergence and a classifier's bias"
        " on it. Near 0, the divergence is no guide to a good split.",
        x_title="dataset or classifier",
        y_title="correlation",
        colour_range=(-1, 1),
    ),
    Figure(
        "Spread of the correlations",
        "lines",
        _spread,
        caption="One coefficient for each dataset, classifier and estimator, in bins of"
        f" {_BIN_WIDTH}. A constant series counts as 0.",
        x_title="Pearson coefficient",
        y_title="share of coefficients",
    ),
)
