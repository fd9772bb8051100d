"""What the report says and draws for the two selection tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from divbench import Figure

if TYPE_CHECKING:
    from pandas import DataFrame

SELECTION_PURPOSE = (
    "A wide table often has a few columns that tell its classes apart. Each entrant puts the"
    " columns in order, a support vector machine (SVM) is trained on the first few, and its"
    " accuracy is measured on rows that neither has seen."
)
NUMERIC_PURPOSE = (
    "Each entrant puts a real table's columns in order, for predicting a number such as a price. A"
    " support vector machine (SVM) is trained on the first few, and the share of the variance that"
    " it explains is measured on rows that neither has seen."
)
ADAPTATION_PURPOSE = (
    "A column that predicts well in one group, such as one hospital, may mislead in another. Each"
    " entrant chooses columns from the labelled rows of one group and unlabelled rows of another."
    " A support vector machine (SVM) is then trained on the first group and tested on the second."
)

GLOSSARY = {
    "accuracy": "the share of test rows classified rightly; balanced, it weights each class alike",
    "r2": "the share of the test rows' variance that the predictions explain",
    "plain": "The ordinary accuracy, in which a large class counts for more.",
    "at *": "The score on that many columns.",
}


def _accuracy(cells: DataFrame) -> DataFrame:
    problem = ["dataset", "size", "entrant"]
    columns = sorted(cells.filter(regex=r"^(balanced|accuracy)@\d+$").columns, reverse=True)
    means = cells.groupby(problem)[columns].mean().reset_index()
    points = means.melt(problem, value_name="y").dropna(subset="y")
    names = points.pop("variable").str.partition("@")
    kinds = names[0].replace("accuracy", "plain")
    return points.assign(accuracy=kinds, x=names[2].astype(int)).rename(
        columns={"entrant": "series"}
    )


FIGURES = (
    Figure(
        "Accuracy against the number of columns",
        "lines",
        _accuracy,
        caption="An SVM's mean accuracy on the first columns that each entrant chose.",
        x_title="columns",
        y_title="accuracy",
    ),
)
