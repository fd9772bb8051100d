"""What the report says and draws for the `bayes-error` task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from divbench import Figure, Scoring

if TYPE_CHECKING:
    from pandas import DataFrame

PURPOSE = (
    "The Bayes error is the lowest error rate that any classifier can reach on a problem, so it"
    " tells you when to stop looking for a better model. Each entrant bounds it from below and"
    " above, from a labelled sample. Good bounds are close together and still enclose it."
)

SCORING = Scoring.mean_of(
    "loss",
    naive=lambda cells: cells[cells["measure"] == "known-truth"].assign(loss=0.5),
    naive_answer="the bounds 0 and 1/2, or under label noise as the problem's worst cell",
)

GLOSSARY = {
    "known-truth": "generated classes, whose Bayes error is known",
    "label-noise": "real tables with a growing share of their labels redrawn at random, which"
    " confines the unknown Bayes error to a known range",
    "holds": "How often the bounds enclose the Bayes error, or under label noise meet its range.",
    "width": "The mean gap between the two bounds.",
    "lower": "The mean lower bound; under label noise, with no label redrawn.",
    "upper": "The mean upper bound; under label noise, with no label redrawn.",
}

# Datasets whose names differ only in a closing decimal are a sweep over that number.
_SWEEP = r"^(?P<family>.*?\D)(?P<x>\d+\.\d+)$"


def _along_sweeps(cells: DataFrame) -> DataFrame | None:
    names = cells["dataset"].str.extract(_SWEEP)
    swept = cells.assign(sweep=names["family"], x=names["x"].astype(float)).dropna(subset="x")
    return _bounds(swept, ["sweep", "size"])


def _on_other_datasets(cells: DataFrame) -> DataFrame | None:
    others = cells[~cells["dataset"].str.match(_SWEEP)]
    return _bounds(others.assign(x=others["dataset"]), ["size"])


def _bounds(cells: DataFrame, menus: list[str]) -> DataFrame | None:
    import pandas as pd

    if "truth" not in cells:
        return None
    bounds = cells.groupby([*menus, "entrant", "x"]).agg(
        low=("lower", "mean"), high=("upper", "mean")
    )
    truths = cells.groupby([*menus, "x"])["truth"].agg(y="mean").reset_index()
    points = pd.concat([bounds.reset_index(), truths.assign(entrant="Bayes error")])
    return points.rename(columns={"entrant": "series"})


_CAPTION = "Each entrant's mean lower and upper bound, which should enclose the truth."
FIGURES = (
    Figure(
        "Error bounds against separation",
        "bands",
        _along_sweeps,
        caption=_CAPTION,
        x_title="separation of the classes",
        y_title="error rate",
    ),
    Figure(
        "Error bounds by dataset",
        "bands",
        _on_other_datasets,
        caption=_CAPTION,
        x_title="dataset",
        y_title="error rate",
    ),
)
