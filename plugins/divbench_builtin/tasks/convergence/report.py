"""What the report says and draws for the `convergence` task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from divbench import Figure

if TYPE_CHECKING:
    from pandas import DataFrame

PURPOSE = (
    "A divergence says how far apart two distributions are, but in practice it must be estimated"
    " from a sample of each. Here the samples come from pairs of distributions whose divergence is"
    " known, so each estimator's error can be measured. An error of 0.1 means that its estimates"
    " are typically 10% from the truth (RMSE is the root mean square error)."
)

GLOSSARY = {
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
    import pandas as pd

    spread = cells.groupby(["dataset", "entrant", "size"])["estimate"].agg(y="mean", sd="std")
    sd = spread.pop("sd").fillna(0)
    estimates = spread.assign(low=spread["y"] - sd, high=spread["y"] + sd).reset_index()
    truths = cells.groupby(["dataset", "size"])["truth"].agg(y="mean").reset_index()
    points = pd.concat([estimates, truths.assign(entrant="truth")])
    return points.rename(columns={"entrant": "series", "size": "x"})


def _bias(cells: DataFrame) -> DataFrame:
    cells = cells[cells["truth"] != 0]
    return _by_problem(cells.assign(y=(cells["estimate"] - cells["truth"]) / cells["truth"].abs()))


def _coverage(cells: DataFrame) -> DataFrame | None:
    if "lower" not in cells:
        return None
    cells = cells.dropna(subset="lower")
    return _by_problem(cells.assign(y=cells["truth"].between(cells["lower"], cells["upper"])))


def _by_problem(cells: DataFrame) -> DataFrame:
    means = cells.groupby(["size", "entrant", "dataset"])["y"].mean().reset_index()
    return means.rename(columns={"entrant": "series", "dataset": "x"})


FIGURES = (
    Figure(
        "Estimates and the truth",
        "lines",
        _estimates,
        caption="The mean estimate, shaded by one standard deviation over the repeats.",
        x_title="rows a side",
        y_title="estimate",
        log_x=True,
    ),
    Figure(
        "Bias",
        "heat",
        _bias,
        caption="The mean error as a share of the truth: blue is too low, and red too high.",
        x_title="dataset",
        y_title="bias",
        colour_range=(-1, 1),
    ),
    Figure(
        "Interval coverage",
        "heat",
        _coverage,
        caption="The share of repeats whose 95% interval holds the truth, for the entrants that"
        " give one.",
        x_title="dataset",
        y_title="coverage",
        colour_range=(0.5, 1),
    ),
)
