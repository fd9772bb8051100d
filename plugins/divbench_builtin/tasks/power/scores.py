"""From p-values to power and false alarms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from divbench import Scoring

if TYPE_CHECKING:
    from pandas import DataFrame, Series

LEVEL = 0.05
# The chance that an entrant which holds the level exactly is marked all the same.
_WRONGLY_MARKED = 0.001


def _rejections(cells: DataFrame) -> DataFrame:
    """`power` on the cells of unequal pairs and `alarms` on the others, each 0 or 1."""
    metrics = cells.reindex(columns=["p_value", "equal"])
    rejected = (metrics["p_value"] <= LEVEL).astype(float)
    return cells[[]].assign(
        power=rejected.where(metrics["equal"] == 0), alarms=rejected.where(metrics["equal"] == 1)
    )


def _exceeds_level(cells: DataFrame) -> Series[bool]:
    """For each entrant, by a binomial test of all its false alarms."""
    from scipy.special import bdtrc

    alarms = _rejections(cells)["alarms"].groupby(cells["entrant"]).agg(["sum", "count"])
    chance = bdtrc(alarms["sum"].to_numpy() - 1, alarms["count"].to_numpy(), LEVEL)
    return alarms.assign(chance=chance)["chance"] < _WRONGLY_MARKED


def _marked_power(cells: DataFrame) -> DataFrame:
    marked = cells["entrant"].isin(_exceeds_level(cells).loc[lambda exceeds: exceeds].index)
    # A little more than 1, so that one which always rejects ranks after one which never does.
    return _rejections(cells)[["power"]].sub(np.nextafter(1, 2) * marked, axis=0)


SCORING = Scoring(
    _marked_power,
    lambda means: np.nanmean(means["power"], axis=-1),
    naive=lambda cells: cells[cells["equal"] == 0].assign(p_value=1.0),
    naive_answer="a test that finds nothing",
    fallback=Scoring(
        lambda cells: _rejections(cells)[["alarms"]],
        lambda means: 1 - np.nanmean(means["alarms"], axis=-1),
        metric="the specificity, or share of trials with no false alarm",
        score_name="specificity",
    ),
)


def details(cells: DataFrame) -> DataFrame:
    problem = [cells[key] for key in ("entrant", "dataset", "size")]
    rates = _rejections(cells).groupby(problem).mean()
    best = rates["power"].groupby(["dataset", "size"]).transform("max")
    summary = rates.groupby("entrant").mean()
    level = _exceeds_level(cells).map({True: "exceeded", False: "held"})
    return summary.assign(
        level=level.where(summary["alarms"].notna(), ""),
        behind=(best - rates["power"]).groupby("entrant").max(),
    )
