"""What a ranking shows, in words. The terminal and the report both say it from here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from divbench._support.wording import counted, listed
from divbench.contracts import Task
from divbench.report.ranking import Ranking

Row = Mapping[str, Any]

PODIUM = ("winner", "runner-up")
INCOMPLETE_RULE = (
    "An entrant that lacks some cells ranks below all that finished every one, since its score"
    " covers other problems."
)
# An entrant that finished this share of the leader's cells is pointed out if it scores well.
_CONTENDING_SHARE = 0.5
_MOST_TIED_NAMES = 2
_LEAST_RATIO_IN_TIMES = 1.1


def score_sentence(task: Task, fallback: str = "") -> str:
    better = "higher" if task.higher_is_better else "lower"
    return f"the score is {fallback or task.metric}; {better} is better."


def size_words(task: Task, sizes: Iterable[int]) -> str:
    """Such as "100 and 300 rows a side"."""
    sizes = sorted(set(sizes))
    rows = [_joined([str(size) for size in sizes if size]) + f" {task.size_name}"] * any(sizes)
    return ", or ".join(rows + ["the whole table"] * (0 in sizes))


def dataset_words(problems: pd.DataFrame) -> str:
    names = problems["dataset"].unique()
    return str(names[0]) if len(names) == 1 else counted(len(names), "dataset")


def pooled(task: Task, problems: pd.DataFrame) -> str:
    """Which datasets and sizes a ranking pools."""
    sizes = size_words(task, problems["size"].tolist())
    present = problems[["dataset", "size"]].drop_duplicates()
    uneven = len(present) < present["dataset"].nunique() * present["size"].nunique()
    return f"{dataset_words(problems)}, with {sizes}{' (not each at every size)' * bool(uneven)}"


def podium(ranking: Ranking) -> dict[str, Row]:
    """The winner, the runner-up and the best of each of the task's baselines, where they exist."""
    scored = [row for row in ranking.rows if row["rank"]]
    places: dict[str, Row] = dict(zip(PODIUM, scored, strict=False))
    for label, globs in ranking.task.baselines.items():
        for row in scored:
            if any(fnmatchcase(row["entrant"], glob) for glob in globs):
                places.setdefault(label, row)
    return places


def margin(ranking: Ranking) -> str:
    """How far the first entrant leads, and no further than the cells show."""
    scored = [row for row in ranking.rows if row["rank"]]
    if len(scored) < 2:
        return "the only ranked entrant" if scored else "no entrant is ranked"
    best, *others = scored
    if best["entrant"] in ranking.standings:
        return "no entrant finished every cell, so the scores cannot be compared"
    if not ranking.evidence:
        return "not shown to be better: one repeat cannot tell"
    if tied := [row["entrant"] for row in others if row["rank"] == best["rank"]]:
        return f"tied with {listed(tied, _MOST_TIED_NAMES)}"
    second = others[0]
    if second["entrant"] in ranking.standings:
        return "the rest did not finish every cell"
    if not ranking.task.higher_is_better and best["score"] > 0:
        ratio = second["score"] / best["score"]
        small = ratio < _LEAST_RATIO_IN_TIMES
        lead = f"{100 * (1 - 1 / ratio):.2g}%" if small else f"{float(f'{ratio:.3g}'):g} times"
        return f"{lead} better than {second['entrant']}"
    return f"{abs(best['score'] - second['score']):.2g} ahead of {second['entrant']}"


def contenders(ranking: Ranking) -> dict[str, str]:
    """A sentence on each entrant that might be first or second, but for its missing cells."""
    first, *others = ranking.rows
    sign = -1 if ranking.task.higher_is_better else 1
    return {
        row["entrant"]: f"{row['entrant']} finished only {row['completed']} of {row['planned']}"
        f" cells; on those, its score places {standing}. The rest: {ranking.lacks[row['entrant']]}."
        for row in others
        if (standing := ranking.standings.get(row["entrant"]))
        and (
            standing.place <= min(len(PODIUM), standing.among - 1)
            or sign * row["score"] < sign * first["score"]
        )
        and row["completed"] >= _CONTENDING_SHARE * first["completed"]
    }


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
