"""How close estimates come to a known truth as the samples grow."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench import (
    Context,
    Estimator,
    Figure,
    Measure,
    Pair,
    Problem,
    Scoring,
    Suite,
    Task,
)
from divbench.contracts import Array, Dataset
from divbench.toolkit import PREPARATION_REVISION, SamplePair, read_pair
from divbench_builtin.tasks.estimates import BIAS, Judged, metrics_of
from divbench_builtin.tasks.points import by_entrant, with_truth

if TYPE_CHECKING:
    from pandas import DataFrame

# Budka, Gabrys and Musial's problems keep their units, as in the study.
TOYS = ("toy1", "toy2", "toy3", "toy4")
# Budka, Gabrys and Musial's estimators: Parzen with their three rules, and kNN.
STUDY_ESTIMATORS = (
    *(f"*-parzen-{rule}[12][cs]" for rule in ("rot", "ml", "amise")),
    *(f"{measure}-knn-k?" for measure in ("kl", "j", "js", "ise")),
)
STUDY_SIZES = (*range(10, 100, 10), *range(100, 1000, 100), *range(1000, 10_001, 1000))
_FIRST_MEASURES = ("kl", "j", "js", "dp", "hellinger", "tv", "cs", "ise")
# No truth is trusted beyond this, so that one lucky problem cannot carry a geometric mean.
_FINEST_RELATIVE_ERROR = 1e-3
_LARGEST_ERROR = 1e150  # its square is still finite
_PROBLEM_AXES = (1, 2)


@divbench.hookimpl
def divbench_tasks(measures: Sequence[Measure]) -> Iterator[Task | Suite]:
    yield Task(
        "convergence",
        description="How close estimates come to a known truth",
        revision=f"2.{PREPARATION_REVISION}",
        kinds=(Estimator,),
        draw=_draw,
        run=partial(_run, measures),
        measure=_measure,
        takes_mixed=True,
        metric="the RMSE relative to the truth, as a geometric mean over problems",
        scoring=_SCORING,
        details=_details,
        purpose="A divergence says how far apart two distributions are, but in practice it must be"
        " estimated from a sample of each. Here the samples come from pairs of distributions whose"
        " divergence is known, so each estimator's error can be measured. An error of 0.1 means"
        " that its estimates are typically 10% from the truth (RMSE is the root mean square"
        " error).",
        score_name="error",
        size_name="rows a side",
        glossary=_GLOSSARY,
        baselines={"best of the papers": (*STUDY_ESTIMATORS, "dp-mst")},
        figures=(_ESTIMATES, BIAS, _COVERAGE),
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


def _measure(dataset: Dataset, estimator: Estimator) -> str | None:
    known = isinstance(dataset, Pair) and estimator.measure in dataset.truths
    return estimator.measure if known else None


def _draw(problem: Problem, context: Context) -> tuple[Pair, SamplePair, SamplePair]:
    """The pair, its samples as drawn, and the same for an estimator that needs common units."""
    pair = problem.dataset
    assert isinstance(pair, Pair)
    drawn = read_pair(*pair.sample(context.generator("rows"), problem.size, problem.size), context)
    return pair, drawn, replace(drawn, standardize=pair.name not in TOYS)


def _run(
    measures: Sequence[Measure],
    estimator: Estimator,
    drawn: tuple[Pair, SamplePair, SamplePair],
    context: Context,
) -> dict[str, float]:
    pair, as_drawn, standardised = drawn
    samples = standardised if _needs_common_units(estimator, measures) else as_drawn
    context.untimed(lambda: samples.offer_to(estimator))
    estimate = samples.estimate(estimator, context)
    # Some truths are simulated, so only those that are asked for are worked out.
    return metrics_of(estimate, context.untimed(lambda: pair.truth(estimator.measure)))


def _needs_common_units(estimator: Estimator, measures: Sequence[Measure]) -> bool:
    """Whether the columns' units matter to the estimator, though not to its measure."""
    known = (each for each in (*estimator.parts, *measures) if isinstance(each, Measure))
    is_free = any(each.scale_free for each in known if each.name == estimator.measure)
    return is_free and not estimator.scale_free


def _relative_terms(cells: DataFrame) -> DataFrame:
    cells = cells.reindex(columns=["estimate", "truth", "truth_se"])
    cells = cells[cells["truth"] != 0]
    return cells[[]].assign(
        squared=(cells["estimate"] / cells["truth"] - 1).abs().clip(upper=_LARGEST_ERROR) ** 2,
        floor=np.fmax(cells["truth_se"] / cells["truth"].abs(), _FINEST_RELATIVE_ERROR),
    )


def _relative_rmse(means: Mapping[str, Array]) -> Array:
    relative_rmse = np.maximum(np.sqrt(means["squared"]), means["floor"])
    return np.asarray(np.exp(np.nanmean(np.log(relative_rmse), axis=-1)))


def _plain_terms(cells: DataFrame) -> DataFrame:
    errors = (cells["estimate"] - cells["truth"]).abs().clip(upper=_LARGEST_ERROR)
    return (errors**2).to_frame("squared")


def _plain_rmse(means: Mapping[str, Array]) -> Array:
    return np.asarray(np.sqrt(np.nanmean(means["squared"], axis=-1)))


_SCORING = Scoring(
    _relative_terms,
    _relative_rmse,
    naive=lambda cells: cells.assign(estimate=0.0),
    naive_answer="an estimate of 0, which has an error of 1",
    # An estimate of 0 would be perfect here, so the worst cell stands in for a missing one.
    fallback=Scoring(
        _plain_terms,
        _plain_rmse,
        metric="the RMSE in the measure's own units, as the truth is 0",
        score_name="RMSE",
    ),
)


def _details(cells: DataFrame) -> DataFrame:
    """Columns in the order of their interest; the glossary defines them.

    A report calls this for every choice of dataset and size, so it keeps to NumPy.
    """
    import pandas as pd

    codes, levels = zip(
        *(pd.factorize(cells[key]) for key in ("entrant", "dataset", "size")), strict=True
    )
    shape = tuple(map(len, levels))
    problem = np.asarray(np.ravel_multi_index(codes, shape))

    def total(values: Array) -> Array:
        known = ~np.isnan(values)
        totals = np.bincount(problem[known], values[known], math.prod(shape))
        return totals.reshape(shape).astype(float)

    def mean(values: Array) -> Array:
        """Shaped (entrant, dataset, size)."""
        return total(values) / total(np.where(np.isnan(values), 0.0, 1.0))

    judged = Judged(cells, *cells[["least", "greatest"]].iloc[0])
    estimate, truth = judged.estimate, judged.truth
    # A wild estimate may overflow, an exact one has no error, and gaps are NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        errors, scale, repeats = estimate - truth, mean(np.abs(truth)), total(np.ones(len(cells)))
        apart, equal = np.where(scale != 0, 1, np.nan), np.where(scale == 0, 1, np.nan)
        bias, squared = mean(errors) * apart, mean(errors**2)
        sd = np.sqrt(total((errors - bias.ravel()[problem]) ** 2) / (repeats - 1)) * apart
        rmse = np.sqrt(squared) * apart
        weighted = np.nansum(bias**2 * levels[2].to_numpy(), axis=2)
        study_score = np.where(np.isnan(bias).all(axis=2), np.nan, 1 / weighted)
        columns = {
            "bias": np.nanmedian(bias / scale, _PROBLEM_AXES),
            "sd": np.nanmedian(sd / scale, _PROBLEM_AXES),
            "null": np.sqrt(np.nanmean(squared * equal, _PROBLEM_AXES)),
            "cover": np.nanmean(mean(judged.covers) * apart, _PROBLEM_AXES),
            "interval": np.nanmean(mean(judged.interval_score), _PROBLEM_AXES),
            "open": np.nanmean(mean(judged.is_open), _PROBLEM_AXES),
            "S": np.exp(np.nanmean(np.log(study_score), axis=1)),
            "rmse": np.exp(np.nanmean(np.log(rmse), _PROBLEM_AXES)),
            "width": np.nanmean(mean(judged.finite_width) / rmse, _PROBLEM_AXES),
            "alarms": np.nanmean(mean(judged.rejects) * equal, _PROBLEM_AXES),
        }
    return pd.DataFrame(columns, levels[0].rename("entrant"))


_GLOSSARY = {
    "bias": "The mean error as a share of the truth, as a median over problems."
    " Below 0, the estimates are too low.",
    "sd": "The estimates' standard deviation as a share of the truth, as a median over problems.",
    "null": "The RMSE where the two distributions are equal, in the measure's own units.",
    "cover": "The share of 95% intervals that hold the truth, where that is not 0.",
    "interval": "The 95% intervals' mean width, plus 40 times any miss; lower is better. An open"
    " end is cut at the measure's range, and an unbounded measure is scored as x / (1 + x).",
    "open": "The share of intervals that run to the measure's greatest value.",
    "S": "Budka, Gabrys and Musial's score: 1 over the sum of size times squared mean error, as a"
    " geometric mean over datasets. Higher is better, and it ignores variance.",
    "rmse": "The RMSE in the measure's own units, as a geometric mean over problems.",
    "width": "The mean width of the finite intervals, in RMSEs. About 4 suits a 95% interval.",
    "alarms": "The share of p-values of at most 0.05 where the two distributions are equal."
    " It should be at most 0.05.",
}


def _estimates(cells: DataFrame) -> DataFrame:
    points = by_entrant(cells, cells["estimate"], "size", ["dataset"])
    sd = cells.groupby(["dataset", "entrant", "size"])["estimate"].std().fillna(0).to_numpy()
    points = points.assign(low=points["y"] - sd, high=points["y"] + sd)
    return with_truth(points, cells, "truth", "size", ["dataset"])


def _coverage(cells: DataFrame) -> DataFrame | None:
    if "lower" not in cells:
        return None
    cells = cells.dropna(subset="lower")
    covers = cells["truth"].between(cells["lower"], cells["upper"])
    return by_entrant(cells, covers, "dataset", ["size"])


_ESTIMATES = Figure(
    "Estimates and the truth",
    "lines",
    _estimates,
    caption="The mean estimate, shaded by one standard deviation over the repeats.",
    x_title="rows a side",
    y_title="estimate",
    log_x=True,
)
_COVERAGE = Figure(
    "Interval coverage",
    "heat",
    _coverage,
    caption="The share of repeats whose 95% interval holds the truth, for the entrants that"
    " give one.",
    x_title="dataset",
    y_title="coverage",
    colour_range=(0.5, 1),
)
