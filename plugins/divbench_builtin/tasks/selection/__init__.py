"""The selection tasks: how well a support vector machine (SVM) does on chosen columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import divbench
from divbench.contracts import Dataset, Entrant
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.tasks.selection import cells
from divbench_builtin.tasks.selection.trials import draw, draw_numbers, fit_rows, fit_sizes

if TYPE_CHECKING:
    from pandas import DataFrame

_IN_COMMON_USE = ("select-f", "select-mi", "select-mrmr", "select-l1", "select-forest")
_OTHERS = tuple(f"select-{name}" for name in ("dp", "bc", "cpm", "random", "all"))
_SELECTION_PURPOSE = (
    "A wide table often has a few columns that tell its classes apart. Each entrant puts the"
    " columns in order, a support vector machine (SVM) is trained on the first few, and its"
    " accuracy is measured on rows that neither has seen."
)
_NUMERIC_PURPOSE = (
    "Each entrant puts a real table's columns in order, for predicting a number such as a price. A"
    " support vector machine (SVM) is trained on the first few, and the share of the variance that"
    " it explains is measured on rows that neither has seen."
)
_ADAPTATION_PURPOSE = (
    "A column that predicts well in one group, such as one hospital, may mislead in another. Each"
    " entrant chooses columns from the labelled rows of one group and unlabelled rows of another."
    " A support vector machine (SVM) is then trained on the first group and tested on the second."
)
_GLOSSARY = {
    "accuracy": "the share of test rows classified rightly; balanced, it weights each class alike",
    "r2": "the share of the test rows' variance that the predictions explain",
    "plain": "The ordinary accuracy, in which a large class counts for more.",
    "at *": "The score on that many columns.",
}


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Task | divbench.Suite]:
    task = partial(
        divbench.Task,
        revision=f"2.{PREPARATION_REVISION}",
        kinds=(divbench.Selector, divbench.Estimator),
        run=cells.run,
        metric="an SVM's balanced accuracy, averaged over the number of columns"
        " (select-all uses every one, and so is not ranked)",
        scoring=divbench.Scoring.mean_of(
            "balanced",
            naive=lambda found: found.assign(balanced=found["chance"]),
            naive_answer="a guess",
        ),
        higher_is_better=True,
        details=_details,
        score_name="accuracy",
        size_name="rows a class",
        takes_mixed=True,
        baselines={"best in common use": _IN_COMMON_USE},
        references=("select-all", "select-all-fn"),
        glossary=_GLOSSARY,
        figures=(
            divbench.Figure(
                "Accuracy against the number of columns",
                "lines",
                _accuracy,
                caption="An SVM's mean accuracy on the first columns that each entrant chose.",
                x_title="columns",
                y_title="accuracy",
            ),
        ),
    )
    yield task(
        "feature-selection",
        description="An SVM's accuracy on the columns that a selector chooses",
        purpose=_SELECTION_PURPOSE,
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
        parameters={"fewest": 1, "features": 20, "test_rows": 300},
    )
    yield task(
        "domain-adaptation",
        description="The accuracy on chosen columns, trained in one domain and tested in another",
        purpose=_ADAPTATION_PURPOSE,
        draw=partial(draw, across_domains=True),
        measure=partial(_measure, across_domains=True),
        fit_sizes=partial(fit_sizes, across_domains=True),
        estimators=("select-*",),
        datasets=("planted", "pd_speech", "wine_quality"),
        sizes=(300,),
        repeats=3,
        parameters={"fewest": 1, "features": 20, "test_rows": 300, "domain_pairs": 12},
    )
    yield task(
        "numeric-selection",
        description="An SVM's R squared on the columns that a selector chooses for a numeric label",
        purpose=_NUMERIC_PURPOSE,
        draw=draw_numbers,
        fit_sizes=fit_rows,
        measure=lambda dataset, entrant: "r2" if isinstance(dataset, divbench.Table) else None,
        metric="an SVM's R squared, averaged over the number of columns",
        scoring=divbench.Scoring.mean_of(
            "r2", naive=lambda found: found.assign(r2=0.0), naive_answer="the mean"
        ),
        score_name="R squared",
        size_name="rows",
        figures=(),
        estimators=("select-auto", *_IN_COMMON_USE, "select-random", "select-all"),
        datasets=(
            *("seoul_bikes-count", "telemonitoring-updrs", "adult-age", "bank-age"),
            *("shoppers-exits", "planes-year", "wine_quality-alcohol", "pd_speech-dfa"),
        ),
        sizes=(200, 600),
        repeats=5,
        parameters={"fewest": 1, "features": 10, "test_rows": 600},
    )
    # The paper's Tables III and IV score the first 10, 15 and 20 columns.
    suite = partial(divbench.Suite, datasets=("planted",), repeats=10, parameters={"fewest": 10})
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


def _details(found: DataFrame) -> DataFrame:
    """The score on the fewest, a middling number and the most columns."""
    at = found.filter(regex=r"^(balanced|r2)@").dropna(axis=1)
    names = sorted(at.columns, key=lambda name: int(name.partition("@")[2]))
    middle = names[(len(names) - 1) // 2 :][:1]
    shown = {name: f"at {name.partition('@')[2]}" for name in names[:1] + middle + names[-1:]}
    shown = {"accuracy": "plain"} | shown if "accuracy" in found else shown
    return found.groupby("entrant")[list(shown)].mean().rename(columns=shown)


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
