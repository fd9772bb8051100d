"""What a ranking shows, in words. The terminal and the report both say it from here."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import pandas as pd

from divbench._support.wording import counted, listed
from divbench.contracts import Task
from divbench.report.ranking import Ranking, matching
from divbench.report.text import Row

PODIUM = ("winner", "runner-up")
UNDECIDED = "there is no winner, as the leading entrants finished no problem in common"
_MOST_TIED_NAMES = 2
_LEAST_RATIO_IN_TIMES = 1.1


def sentence(text: str) -> str:
    """With a full stop, and a capital unless the first word may be a name, as kNN is."""
    text = text.strip()
    if re.match(r"(a|[a-z]{2}|[a-z]{3}[a-z-]*)[ ,:]", text):
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def meaning(task: Task, name: str) -> str:
    """A name's entry in the task's glossary, or nothing."""
    matches = (text for glob, text in task.glossary.items() if fnmatchcase(name, glob))
    return sentence(task.glossary.get(name) or next(matches, ""))


def score_sentence(task: Task, metric: str = "") -> str:
    better = "higher" if task.higher_is_better else "lower"
    return f"the score is {metric or task.metric}; {better} is better."


def missing_rule(ranking: Ranking) -> str:
    answer = ranking.scoring.naive_answer or "the worst cell of any entrant on that problem"
    return f"A missing cell is scored as {answer}."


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
    ranked = [row for row in ranking.rows if row["rank"]]
    places: dict[str, Row] = {} if ranking.undecided else dict(zip(PODIUM, ranked, strict=False))
    for label, globs in ranking.task.baselines.items():
        for index in matching([row["entrant"] for row in ranked], globs).nonzero()[0][:1]:
            places[label] = ranked[index]
    return places


def margin(ranking: Ranking) -> str:
    """How far the first entrant leads, and no further than the cells show."""
    ranked = [row for row in ranking.rows if row["rank"]]
    if len(ranked) < 2:
        return "the only ranked entrant" if ranked else "no entrant is ranked"
    if ranking.undecided:
        return UNDECIDED
    if not ranking.evidence:
        return "not shown to be better: one repeat cannot tell"
    best, *others = ranked
    if tied := [row["entrant"] for row in others if row["rank"] == best["rank"]]:
        return f"tied with {listed(tied, _MOST_TIED_NAMES)}"
    second = others[0]
    lacking = second["planned"] - second["completed"]
    rival = second["entrant"] + f", which lacks {counted(lacking, 'cell')}" * bool(lacking)
    if not ranking.task.higher_is_better and best["score"] > 0:
        ratio = second["score"] / best["score"]
        small = ratio < _LEAST_RATIO_IN_TIMES
        lead = f"{100 * (1 - 1 / ratio):.2g}%" if small else f"{float(f'{ratio:.3g}'):g} times"
        return f"{lead} better than {rival}"
    return f"{abs(best['score'] - second['score']):.2g} ahead of {rival}"


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
