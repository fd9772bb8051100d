"""The report on stored results."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import pandas as pd

from divbench.catalog.registry import Catalog
from divbench.report import verdict
from divbench.report.html import glossary
from divbench.report.html.figures import figure_data
from divbench.report.html.shell import packed, render
from divbench.report.html.views import Views
from divbench.report.ranking import Contest
from divbench.report.results import status_words


def leaderboard_page(
    contests: Sequence[Contest], catalog: Catalog, runs: pd.DataFrame | None, notes: Sequence[str]
) -> str:
    every_run = [] if runs is None else runs.to_dict("records")
    tasks, sections = [], []
    for task, group in groupby(contests, key=lambda each: each.task):
        # The report opens on the first: registered measures in their order, then the largest.
        order = {name: place for place, name in enumerate(catalog.measures)}
        own = sorted(group, key=lambda c: (order.get(c.measure, len(order)), -c.entered.sum()))
        problems = pd.concat(each.problems[each.entered] for each in own)
        tasks.append(_task(own, problems, catalog))
        sections.append(
            {
                "task": task,
                "score": verdict.sentence(verdict.score_sentence(task)),
                "seeds": sorted({seed for each in own for seed in each.seeds}),
                "parameters": [json.loads(text) for text in problems["parameters"].unique()],
                "runs": [
                    run
                    for run in every_run
                    if ("--task", task.name) in pairwise(shlex.split(run["command"]))
                ],
            }
        )
    sentences = list(map(verdict.sentence, notes))
    return render("leaderboard.html", tasks, sections=sections, notes=sentences)


def _task(contests: list[Contest], problems: pd.DataFrame, catalog: Catalog) -> dict[str, Any]:
    task, measures = contests[0].task, [_measure(each, catalog) for each in contests]
    columns = {name for each in measures for view in each["views"] for name in view["columns"]}
    entrants = {name for each in contests for name in each.entrants}
    datasets = {n: glossary.explain_dataset(n, catalog) for n in problems["dataset"].unique()}
    return {
        "name": task.name,
        "sizeName": task.size_name,
        "higherIsBetter": task.higher_is_better,
        "sizes": [[n, verdict.size_words(task, [n])] for n in problems["size"].unique().tolist()],
        "columns": [[name, glossary.explain_column(task, name)] for name in sorted(columns)],
        "entrants": [[name, glossary.explain_entrant(name, catalog)] for name in sorted(entrants)],
        "datasets": [[name, about] for name, (about, _) in datasets.items()],
        "credits": [[name, credit] for name, (_, credit) in datasets.items()],
        "measures": packed(measures),
    }


def _measure(contest: Contest, catalog: Catalog) -> dict[str, Any]:
    task, views, missing = contest.task, Views(contest, catalog), contest.missing(contest.entered)
    finished = contest.finished_cells(contest.entered).dropna(axis=1, how="all")
    figures = [figure_data(each, finished) for each in task.figures if len(finished)]
    summary, reach = glossary.explain_measure(task, contest.measure, catalog)
    missing["status"] = missing["status"].map(status_words)
    return {
        "name": contest.measure,
        "summary": summary,
        "reach": reach,
        "usualSize": contest.usual_size,
        "views": views.views,
        "choices": views.choices,
        "figures": [each for each in figures if each],
        "missing": missing.to_dict("records"),
    }
