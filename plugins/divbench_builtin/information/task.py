"""How close estimates of mutual information come to a known truth."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from divbench import Context, Estimator, Figure, Information, Joint, Problem, Scoring, Task, Truth
from divbench.contracts import Dataset, interval_score
from divbench.toolkit import Variables, read_variables

if TYPE_CHECKING:
    from pandas import DataFrame

_CLOSE, _SOLVED_FACTOR, _TEST_LEVEL = 0.1, 1.5, 0.05


@dataclass(frozen=True)
class _Drawn:
    variables: Variables
    truth: Truth


def _draw(problem: Problem, context: Context) -> _Drawn:
    joint = problem.dataset
    assert isinstance(joint, Joint)
    x, y, *given = joint.draw(context.generator("rows"), problem.size)
    variables = read_variables(x, y, context, given=given[0] if joint.conditional else None)
    return _Drawn(variables, joint.truth("mi"))


def _run(entrant: Information | Estimator, drawn: _Drawn, context: Context) -> dict[str, float]:
    estimate, truth = drawn.variables.estimate(entrant, context), drawn.truth
    if not math.isfinite(estimate.value):
        raise ValueError(f"the estimate is {estimate.value}")
    metrics = {"estimate": estimate.value, "truth": truth.value}
    if truth.standard_error:
        metrics["truth_se"] = truth.standard_error
    if estimate.interval is not None:
        metrics["lower"], metrics["upper"] = estimate.interval
    if estimate.p_value is not None:
        metrics["p_value"] = estimate.p_value
    return {**metrics, "absolute_error": abs(estimate.value - truth.value)}


def _measure(dataset: Dataset, entrant: Information | Estimator) -> str | None:
    if not isinstance(dataset, Joint):
        return None
    if dataset.conditional:
        return "cmi" if isinstance(entrant, Information) and entrant.honours_given else None
    return "mi" if isinstance(entrant, Information) or entrant.measure == "kl" else None


def _fit_sizes(dataset: Dataset, sizes: Sequence[int]) -> list[int]:
    most = getattr(dataset, "max_size", None)
    return sorted({min(size, most or size) for size in sizes})


def _details(cells: DataFrame) -> DataFrame:
    import pandas as pd

    metrics = cells.reindex(columns=["estimate", "truth", "lower", "upper", "p_value"])
    estimate, truth, lower, upper, p_value = metrics.to_numpy(float).T
    with np.errstate(all="ignore"):
        ratio = np.where(truth > 0, estimate / truth, np.nan)
        rejects = np.where(np.isnan(p_value), np.nan, p_value <= _TEST_LEVEL)
        each = {
            "bias": estimate - truth,
            "cover": np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper)),
            "open": np.where(np.isnan(upper), np.nan, np.isinf(upper)),
            "alarms": np.where(truth > 0, np.nan, rejects),
            "power": np.where(truth > 0, rejects, np.nan),
            "interval": interval_score(lower, upper, truth, 0, np.inf),
            "close": np.where(truth > 0, np.abs(ratio - 1) <= _CLOSE, np.nan),
            "solved": np.log(np.maximum(ratio, np.finfo(float).tiny)),
        }
    keys = [cells[key] for key in ("entrant", "dataset", "size")]
    problems = pd.DataFrame(each, cells.index).groupby(keys).mean()
    problems["solved"] = (problems["solved"].dropna().abs() <= math.log(_SOLVED_FACTOR)) * 1.0
    return problems.groupby("entrant").mean()


def _bias(cells: DataFrame) -> DataFrame:
    cells = cells[cells["truth"] > 0]
    errors = cells.assign(y=cells["estimate"] / cells["truth"] - 1)
    means = errors.groupby(["size", "entrant", "dataset"])["y"].mean().reset_index()
    return means.rename(columns={"entrant": "series", "dataset": "x"})


TASK = Task(
    "information",
    description="How close estimates of mutual information come to a known truth",
    purpose="Mutual information says how much one group of columns tells about another. Here the"
    " rows come from distributions where it is known, so each estimator's error can be measured.",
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
        "power": "The share of p-values of at most 0.05 where X and Y are dependent. Compare it"
        " only among entrants with about 5% of alarms.",
        "bias": "The mean error, in nats. Below 0, the estimates are too low.",
        "close": "The share of estimates within 10% of the truth.",
        "solved": "The share of problems where the estimates' geometric mean is within a factor"
        " of 1.5 of the truth, which is Czyz and others' criterion.",
        "cover": "The share of 95% intervals that hold the truth.",
        "interval": "The 95% intervals' mean width, plus 40 times any miss, on the scale"
        " x / (1 + x); lower is better.",
        "alarms": "The share of p-values of at most 0.05 where X and Y are independent.",
    },
    baselines={
        "best classical estimator": ("mi-ksg*", "mi-gaussian", "mi-frenzel-pompe", "mi-gcm")
    },
    figures=(
        Figure(
            "Bias",
            "heat",
            _bias,
            caption="The mean error as a share of the truth: blue is too low, and red too high.",
            x_title="dataset",
            y_title="bias",
            colour_range=(-1, 1),
        ),
    ),
    estimators=("mi-auto", "mi-ksg*", "mi-gaussian"),
    datasets=("mi-*-[12]x[12]",),
    sizes=(1000,),
    repeats=3,
    fit_sizes=_fit_sizes,
    takes_mixed=True,
)
