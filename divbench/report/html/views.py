"""Rank one measure on every choice of datasets and size that the report offers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.wording import listed
from divbench.catalog.registry import Catalog
from divbench.contracts import Mask
from divbench.report import verdict
from divbench.report.html.shell import rounded
from divbench.report.ranking import Contest, Ranking, matching
from divbench.report.results import outside_datasets
from divbench.report.text import Row, display

_DIMENSION_BANDS = {
    "1 or 2 columns": (1, 2),
    "3 to 10 columns": (3, 10),
    "over 10 columns": (11, math.inf),
}
_SHOWN_DIGITS = 3
# The score is rounded again for display, so it keeps enough digits to agree with the terminal.
_SCORE_DIGITS = 7


class Views:
    """`views` has a table for each distinct set of problems, and `choices` lead to them.

    The first of each is that of every problem.
    """

    def __init__(self, contest: Contest, catalog: Catalog) -> None:
        self._contest, self._problems = contest, contest.problems
        self._sizes = self._problems["size"].to_numpy()
        self._known: dict[bytes, int] = {}
        self.views: list[dict[str, Any]] = []
        self.choices = [
            self._choice(name, description, problems & contest.entered)
            for name, description, problems in self._dataset_choices(catalog)
            if (problems & contest.entered).any()
        ]

    def _dataset_choices(self, catalog: Catalog) -> Iterator[tuple[str, str, Mask]]:
        """The name, the description and the problems of all datasets, of groups, and of each."""
        datasets = self._problems["dataset"]
        yield "", "", self._contest.entered
        outside = datasets.isin(outside_datasets(catalog)).to_numpy()
        yield "from the literature", "the problems that others designed", outside
        groups = [
            (name, "", self._problems["dimension"].between(*band).to_numpy())
            for name, band in _DIMENSION_BANDS.items()
        ]
        entered = datasets[self._contest.entered].unique()
        groups += [
            (f"suite {suite.name}", suite.description, matching(datasets, suite.datasets))
            for suite in catalog.suites.values()
            if suite.task == self._contest.task.name
            # A suite's name on a few of its datasets would claim more than they show.
            and all(matching(entered, [glob]).any() for glob in suite.datasets)
        ]
        yield from (group for group in groups if not group[2].all())
        for name in entered:
            yield name, "", (datasets == name).to_numpy()

    def _choice(self, name: str, description: str, problems: Mask) -> dict[str, Any]:
        sizes = np.unique(self._sizes[problems]).tolist()
        curve_sizes, curve_problems = self._comparable_sizes(problems)
        return {
            "name": name,
            "description": verdict.sentence(description),
            "datasets": self._problems["dataset"][problems].unique().tolist(),
            "view": self._view(problems),
            "sizes": [[size, self._view(problems & (self._sizes == size))] for size in sizes],
            "curve": [[n, self._view(curve_problems & (self._sizes == n))] for n in curve_sizes],
        }

    def _comparable_sizes(self, problems: Mask) -> tuple[list[int], Mask]:
        """The most problems that make a full grid of datasets and sizes.

        A curve over sizes must keep its datasets, or it would show their difficulty instead.
        """
        sizes_of: dict[tuple[str, str], set[int]] = {}
        series = list(zip(self._problems["dataset"], self._problems["parameters"], strict=True))
        for index in np.flatnonzero(problems & (self._sizes > 0)):
            sizes_of.setdefault(series[index], set()).add(int(self._sizes[index]))
        grids = [
            (sorted(sizes), {each for each, own in sizes_of.items() if sizes <= own})
            for sizes in dict.fromkeys(map(frozenset, sizes_of.values()))
            if len(sizes) > 1
        ]
        sizes, members = max(grids, key=lambda grid: len(grid[0]) * len(grid[1]), default=([], ()))
        return sizes, np.array([each in members for each in series])

    def _view(self, problems: Mask) -> int:
        if (key := problems.tobytes()) not in self._known:
            self._known[key] = len(self.views)
            scored = self._contest.scored(problems)
            counting = self._problems[scored if scored.any() else problems]
            unscored = sorted(set(self._problems["dataset"][problems]) - set(counting["dataset"]))
            self.views.append(_view(self._contest.rank(problems), counting, unscored))
        return self._known[key]


def _view(ranking: Ranking, problems: pd.DataFrame, unscored: list[str]) -> dict[str, Any]:
    task, scoring, podium = ranking.task, ranking.scoring, verdict.podium(ranking)
    best = ranking.rows[0]["score"]
    rows = [
        {
            "rank": row["rank"],
            "entrant": row["entrant"],
            "score": rounded(row["score"], _SCORE_DIGITS),
            "ratio to best": _cell(row["score"] / best) if min(row["score"], best) > 0 else None,
            "95% range": _span(row["score_low"], row["score_high"]),
            "could rank": _span(row["rank_low"], row["rank_high"]) if row["rank"] else None,
            "cells": f"{row['completed']} of {row['planned']}",
            "the rest": ranking.lacks.get(row["entrant"]),
        }
        | {column: _cell(row[column]) for column in ("seconds", *ranking.details)}
        for row in ranking.rows
    ]
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return {
        "columns": columns,
        "rows": [[row[name] for name in columns] for row in rows],
        "datasets": verdict.dataset_words(problems),
        "pooled": verdict.pooled(task, problems),
        "unscored": listed(unscored),
        "scoreName": scoring.score_name or task.score_name,
        "winner": _named(podium["winner"]) if "winner" in podium else None,
        "margin": verdict.margin(ranking),
        "baselines": [[role, _named(podium[role])] for role in task.baselines if role in podium],
        "fallback": scoring.metric and verdict.score_sentence(task, scoring.metric),
        "missingRule": verdict.missing_rule(ranking) if ranking.lacks else "",
        "caveat": ranking.caveat,
    }


def _named(row: Row) -> dict[str, str]:
    lacking = row["planned"] - row["completed"]
    part = f" ({lacking} of {row['planned']} cells missing)" * bool(lacking)
    return {"name": row["entrant"], "score": display(row["score"], _SHOWN_DIGITS) + part}


def _span(low: float, high: float) -> list[float] | None:
    return None if math.isnan(low + high) else [rounded(end, _SHOWN_DIGITS) for end in (low, high)]


def _cell(value: Any) -> Any:
    """A task's own columns may hold anything."""
    if isinstance(value, float) and math.isinf(value):
        return display(value)
    if not isinstance(value, list) and pd.isna(value):
        return None
    return rounded(value, _SHOWN_DIGITS) if isinstance(value, int | float | list) else str(value)
