"""Rank one measure on every choice of datasets and size that the report offers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.wording import listed
from divbench.contracts import Mask, Suite, Task
from divbench.report import verdict
from divbench.report.html.glossary import sentence
from divbench.report.html.shell import rounded
from divbench.report.ranking import Contest, Ranking
from divbench.report.text import display

_DIMENSION_BANDS = {
    "1 or 2 columns": (1, 2),
    "3 to 10 columns": (3, 10),
    "over 10 columns": (11, math.inf),
}
_SHOWN_DIGITS = 3
# The score is rounded again for display, so it keeps enough digits to agree with the terminal.
_SCORE_DIGITS = 10


class Views:
    """`views` has a table for each distinct set of problems, and `choices` lead to them.

    The first of each is that of every problem.
    """

    def __init__(self, task: Task, cells: pd.DataFrame, suites: Sequence[Suite]) -> None:
        self._task, self._contest = task, Contest(task, cells)
        self._problems = self._contest.problems
        self._sizes = self._problems["size"].to_numpy()
        self._known: dict[bytes, int] = {}
        self.views: list[dict[str, Any]] = []
        self.choices = [self._choice(*each) for each in self._dataset_choices(suites)]

    def _dataset_choices(self, suites: Sequence[Suite]) -> Iterator[tuple[str, str, Mask]]:
        """The name, the description and the problems of all datasets, of groups, and of each."""
        datasets = self._problems["dataset"]
        yield "", "", np.ones(len(datasets), dtype=bool)
        groups = [
            (name, "", self._problems["dimension"].between(*band).to_numpy())
            for name, band in _DIMENSION_BANDS.items()
        ]
        for suite in suites:
            globs = suite.datasets
            members = [any(fnmatchcase(name, glob) for glob in globs) for name in datasets]
            # A suite's name on a few of its datasets would claim more than they show.
            if all(any(fnmatchcase(name, glob) for name in datasets) for glob in globs):
                groups.append((f"suite {suite.name}", suite.description, np.array(members)))
        yield from (group for group in groups if group[2].any() and not group[2].all())
        for name in datasets.unique():
            yield name, "", (datasets == name).to_numpy()

    def _choice(self, name: str, description: str, problems: Mask) -> dict[str, Any]:
        sizes = np.unique(self._sizes[problems]).tolist()
        curve_sizes, curve_problems = self._comparable_sizes(problems)
        return {
            "name": name,
            "description": sentence(description),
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
    task, contenders = ranking.task, verdict.contenders(ranking)
    podium = verdict.podium(ranking)
    rows = [
        {
            "rank": row["rank"],
            "entrant": row["entrant"],
            "score": rounded(row["score"], _SCORE_DIGITS),
            "ratio to best": rounded(ratio, _SHOWN_DIGITS),
            "95% range": _span(row["score_low"], row["score_high"]),
            "could rank": _span(row["rank_low"], row["rank_high"]) if row["rank"] else None,
            "cells": f"{row['completed']} of {row['planned']}",
            "the rest": ranking.lacks.get(row["entrant"]),
            "on its cells": str(ranking.standings.get(row["entrant"], "")) or None,
        }
        | {name: rounded(row[name], _SHOWN_DIGITS) for name in ("seconds", *ranking.details)}
        for row, ratio in zip(ranking.rows, ranking.ratios().tolist(), strict=True)
    ]
    columns = [name for name in rows[0] if name == "rank" or any(_is_set(r[name]) for r in rows)]
    return {
        "columns": columns,
        "rows": [[_cell(row[name]) for name in columns] for row in rows],
        "datasets": verdict.dataset_words(problems),
        "pooled": verdict.pooled(task, problems),
        "unscored": listed(unscored),
        "winner": _named(podium["winner"]) if podium else None,
        "margin": verdict.margin(ranking),
        "baselines": [
            [label, _named(podium[label])] for label in task.baselines if label in podium
        ],
        "contenders": list(contenders.items()),
        "fallback": ranking.fallback and verdict.score_sentence(task, ranking.fallback),
        "evidence": ranking.evidence,
        "caveat": ranking.caveat,
    }


def _named(row: verdict.Row) -> dict[str, str]:
    part = f" on {row['completed']} of {row['planned']} cells" * (row["completed"] < row["planned"])
    return {"name": row["entrant"], "score": display(row["score"], _SHOWN_DIGITS) + part}


def _span(low: float, high: float) -> list[float] | None:
    return None if math.isnan(low + high) else [rounded(end, _SHOWN_DIGITS) for end in (low, high)]


def _is_set(value: Any) -> bool:
    return isinstance(value, list) or not pd.isna(value)


def _cell(value: Any) -> Any:
    """A task's own columns may hold anything."""
    if isinstance(value, float) and math.isinf(value):
        return display(value)
    if not _is_set(value):
        return None
    return value if isinstance(value, str | int | float | list) else str(value)
