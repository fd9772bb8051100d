"""How close estimates of mutual information come to a known truth."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench import (
    Context,
    Estimator,
    Information,
    Joint,
    Problem,
    Scoring,
    Task,
    Truth,
)
from divbench.contracts import Dataset
from divbench.toolkit import Variables, read_variables
from divbench_builtin.tasks.estimates import BIAS, Judged, metrics_of

if TYPE_CHECKING:
    from pandas import DataFrame

_CLOSE, _SOLVED_FACTOR = 0.1, 1.5


@divbench.hookimpl
def divbench_tasks() -> Iterator[Task]:
    yield Task(
        "information",
        description="How close estimates of mutual information come to a known truth",
        purpose="Mutual information says how much one group of columns tells about another. Here"
        " the rows come from distributions where it is known, so each estimator's error can be"
        " measured.",
        revision=2,
        kinds=(Information, Estimator),
        draw=_draw,
        run=_run,
        measure=_measure,
        metric="the mean absolute error, in nats",
        scoring=Scoring.mean_of(
            "absolute_error",
            naive=lambda cells: cells.assign(absolute_error=cells["truth"]),
            naive_answer="an estimate of 0",
        ),
        score_name="absolute error",
        details=_details,
        glossary={
            "mi": "Mutual information: the mean of log p(x, y) / (p(x) p(y)), in nats.",
            "cmi": "Conditional mutual information: that of X and Y among rows that agree in Z.",
            "open": "The share of intervals with no upper end.",
            "power": "The share of p-values of at most 0.05 where X and Y are dependent. Compare"
            " it only among entrants with about 5% of alarms.",
            "bias": "The mean error, in nats. Below 0, the estimates are too low.",
            "close": "The share of estimates within 10% of the truth.",
            "solved": "The share of problems where the estimates' geometric mean is within a"
            " factor of 1.5 of the truth, which is Czyz and others' criterion.",
            "cover": "The share of 95% intervals that hold the truth.",
            "interval": "The 95% intervals' mean width, plus 40 times any miss, on the scale"
            " x / (1 + x); lower is better.",
            "alarms": "The share of p-values of at most 0.05 where X and Y are independent.",
        },
        baselines={
            "best classical estimator": ("mi-ksg*", "mi-gaussian", "mi-frenzel-pompe", "mi-gcm")
        },
        figures=(BIAS,),
        estimators=("mi-auto", "mi-ksg*", "mi-gaussian"),
        datasets=("mi-*-[12]x[12]",),
        sizes=(1000,),
        repeats=3,
        fit_sizes=_fit_sizes,
        takes_mixed=True,
    )


def _measure(dataset: Dataset, entrant: Information | Estimator) -> str | None:
    if not isinstance(dataset, Joint):
        return None
    if dataset.conditional:
        return "cmi" if isinstance(entrant, Information) and entrant.honours_given else None
    return "mi" if isinstance(entrant, Information) or entrant.measure == "kl" else None


def _fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> list[int]:
    most = getattr(dataset, "max_size", None)
    return sorted({min(size, most or size) for size in sizes})


def _draw(problem: Problem, context: Context) -> tuple[Variables, Truth]:
    joint = problem.dataset
    assert isinstance(joint, Joint)
    x, y, *given = joint.draw(context.generator("rows"), problem.size)
    variables = read_variables(x, y, context, given=given[0] if joint.conditional else None)
    return variables, joint.truth("mi")


def _run(
    entrant: Information | Estimator, drawn: tuple[Variables, Truth], context: Context
) -> dict[str, float]:
    variables, truth = drawn
    estimate = variables.estimate(entrant, context)
    return metrics_of(estimate, truth) | {"absolute_error": abs(estimate.value - truth.value)}


def _details(cells: DataFrame) -> DataFrame:
    import pandas as pd

    judged = Judged(cells, 0, np.inf)
    truth = np.where(judged.truth > 0, judged.truth, np.nan)
    ratio, independent = judged.estimate / truth, np.isnan(truth)
    each = {
        "bias": judged.estimate - judged.truth,
        "cover": judged.covers,
        "open": judged.is_open,
        "alarms": np.where(independent, judged.rejects, np.nan),
        "power": np.where(independent, np.nan, judged.rejects),
        "interval": judged.interval_score,
        "close": np.where(independent, np.nan, np.abs(ratio - 1) <= _CLOSE),
        "solved": np.log(np.maximum(ratio, np.finfo(float).tiny)),
    }
    keys = [cells[key] for key in ("entrant", "dataset", "size")]
    problems = pd.DataFrame(each, cells.index).groupby(keys).mean()
    problems["solved"] = (problems["solved"].dropna().abs() <= math.log(_SOLVED_FACTOR)) * 1.0
    return problems.groupby("entrant").mean()
