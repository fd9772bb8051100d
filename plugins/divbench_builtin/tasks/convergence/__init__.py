"""How close estimates come to a known truth as the samples grow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import divbench
from divbench import Estimator, Measure, Suite, Task
from divbench.toolkit import PREPARATION_REVISION
from divbench_builtin.tasks.convergence import report
from divbench_builtin.tasks.convergence.cells import TOYS, draw, measure, run
from divbench_builtin.tasks.convergence.scores import SCORING, details

__all__ = ["STUDY_ESTIMATORS", "TOYS"]

# Budka, Gabrys and Musial's estimators: Parzen with their three rules, and kNN.
STUDY_ESTIMATORS = (
    *(f"*-parzen-{rule}[12][cs]" for rule in ("rot", "ml", "amise")),
    *(f"{measure}-knn-k?" for measure in ("kl", "j", "js", "ise")),
)
STUDY_SIZES = (*range(10, 100, 10), *range(100, 1000, 100), *range(1000, 10_001, 1000))
_FIRST_MEASURES = ("kl", "j", "js", "dp", "hellinger", "tv", "cs", "ise")


@divbench.hookimpl
def divbench_tasks(measures: Sequence[Measure]) -> Iterator[Task | Suite]:
    yield Task(
        "convergence",
        description="How close estimates come to a known truth",
        revision=f"2.{PREPARATION_REVISION}",
        kinds=(Estimator,),
        draw=draw,
        run=partial(run, measures),
        measure=measure,
        takes_mixed=True,
        metric="the RMSE relative to the truth, as a geometric mean over problems",
        scoring=SCORING,
        details=details,
        purpose=report.PURPOSE,
        score_name="error",
        size_name="rows a side",
        glossary=report.GLOSSARY,
        baselines={"best of the papers": (*STUDY_ESTIMATORS, "dp-mst")},
        figures=report.FIGURES,
        datasets=TOYS,
        sizes=(100, 400),
        repeats=5,
    )
    yield Suite(
        "paper-convergence",
        description="Budka, Gabrys and Musial's convergence experiment, whole",
        estimators=STUDY_ESTIMATORS,
        datasets=TOYS,
        sizes=STUDY_SIZES,
        repeats=100,
    )
    yield Suite(
        "first-look",
        description="a mixture, heavy tails, a curved shape and two real tables, at 300 rows",
        estimators=(
            *(
                f"{measure}-{method}"
                for measure in _FIRST_MEASURES
                for method in ("auto", "gaussian")
            ),
            *STUDY_ESTIMATORS,
            "dp-mst",
            "kl-wkv",
        ),
        datasets=("mixture-2d", "student-5d", "banana-4d", "tilted-wine", "seoul_bikes-slopes"),
        sizes=(300,),
        repeats=5,
    )
