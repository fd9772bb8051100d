"""Can one well-chosen split replace cross-validation? (Budka, Gabrys and Musial, section 5.)"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench import Estimator, Scoring, Splitter, Suite, Task
from divbench.contracts import Array
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.tasks.convergence import STUDY_ESTIMATORS
from divbench_builtin.tasks.sampling import report
from divbench_builtin.tasks.sampling.cells import run
from divbench_builtin.tasks.sampling.design import (
    DESIGN_HALF,
    REPORT_HALF,
    SHIPPED_DATASETS,
    STUDY_DATASETS,
)
from divbench_builtin.tasks.sampling.samples import draw

if TYPE_CHECKING:
    import pandas as pd

_SPLITTERS = "split-*"


def combine(means: Mapping[str, Array]) -> Array:
    return np.asarray(np.sqrt(np.nanmean(means["ratio"], axis=-1)))


def details(cells: pd.DataFrame) -> pd.DataFrame:
    """Columns in the order of their interest; the glossary defines them."""
    each = [column for column in cells.columns if column.startswith("ratio/")]
    names = {"strong": "r>=.9", "ratio_like": "like", "ratio_unlike": "unlike"}
    columns = ["signed", "absolute", *names, "bias", "rmse", "constant", *each]
    means = cells.reindex(columns=columns).groupby(cells["entrant"]).mean()
    ratios = ["ratio_like", "ratio_unlike", *each]
    means[ratios] **= 0.5
    means.insert(len(names) + 2, "typical", means[each].mean(axis=1))
    return means.rename(columns=names | {name: name.removeprefix("ratio/") for name in each})


@divbench.hookimpl
def divbench_tasks() -> Iterator[Task | Suite]:
    yield Task(
        "sampling",
        description="Whether one chosen split can replace cross-validation",
        revision=f"1.{PREPARATION_REVISION}",
        kinds=(Estimator, Splitter),
        draw=draw,
        run=run,
        measure=lambda dataset, entrant: "split",
        metric="the RMSE against cross-validation, over a random split's",
        scoring=Scoring(
            lambda cells: cells.reindex(columns=["ratio"]),
            combine,
            naive=lambda cells: cells.assign(ratio=1.0),
            naive_answer="a random split",
        ),
        details=details,
        purpose=report.PURPOSE,
        score_name="error",
        size_name="rows at most",
        glossary=report.GLOSSARY,
        figures=report.FIGURES,
        estimators=(_SPLITTERS, "kl-knn-k3", "kl-parzen-rot1s", "cs-parzen-rot1s", "dp-mst"),
        datasets=SHIPPED_DATASETS,
        sizes=(1000,),
        repeats=1,
        parameters={
            "splits": 400,
            "cv_repeats": 10,
            "draws": 8,
            "classifiers": "study",
            "keep_negative": False,
        },
    )
    yield Suite(
        "paper-sampling",
        description="Budka, Gabrys and Musial's sampling experiment, whole, and the splitters",
        task="sampling",
        estimators=(*STUDY_ESTIMATORS, _SPLITTERS),
        datasets=STUDY_DATASETS,
        timeout=3600,
    )
    yield Suite(
        "paper-sampling-quick",
        description="The same on four small tables, with 50 splits and 12 of the estimators",
        task="sampling",
        estimators=("*-parzen-rot1s", "kl-parzen-*1c", "*-knn-k3", _SPLITTERS),
        datasets=("gla", "iri", "liv", "thy"),
        parameters={"splits": 50, "draws": 4},
    )
    for name, half in {"design": DESIGN_HALF, "report": REPORT_HALF}.items():
        yield Suite(
            f"splitters-{name}",
            description=f"The splitters on the {name} half of the study's tables",
            task="sampling",
            estimators=(_SPLITTERS,),
            datasets=half,
        )
    yield Suite(
        "splitters-modern",
        description="A forest, boosting and an RBF SVM on the report half",
        task="sampling",
        estimators=("split-difficulty*",),
        datasets=REPORT_HALF,
        parameters={"classifiers": "modern", "cv_repeats": 5},
    )
