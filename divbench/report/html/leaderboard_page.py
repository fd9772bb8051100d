"""The report on stored results."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import pandas as pd

from divbench.catalog.registry import Catalog
from divbench.contracts import Task
from divbench.report import verdict
from divbench.report.html import glossary
from divbench.report.html.figures import figure_data
from divbench.report.html.shell import render
from divbench.report.html.views import Views
from divbench.report.results import TaskResults, missing_cells, status_words
from divbench.store.records import Status


def leaderboard_page(
    results: Sequence[TaskResults],
    catalog: Catalog,
    runs: pd.DataFrame | None,
    notes: Sequence[str],
) -> str:
    tasks = [_task(each, catalog) for each in results]
    every_run = [] if runs is None else runs.to_dict("records")
    sections = [
        {
            "task": each.task,
            "measures": data["measures"],
            "score": glossary.sentence(verdict.score_sentence(each.task)),
            "seeds": each.cells["seed"].unique().tolist(),
            "parameters": [json.loads(text) for text in each.cells["parameters"].unique()],
            "runs": [run for run in every_run if _ran(run["command"], each.task)],
        }
        for each, data in zip(results, tasks, strict=True)
    ]
    sentences = list(map(glossary.sentence, notes))
    return render("leaderboard.html", tasks, sections=sections, notes=sentences)


def _ran(command: str, task: Task) -> bool:
    return ("--task", task.name) in pairwise(shlex.split(command))


def _task(results: TaskResults, catalog: Catalog) -> dict[str, Any]:
    task, cells = results.task, results.cells
    # The report opens on the first: registered measures in their order, then the largest.
    order = {name: place for place, name in enumerate(catalog.measures)}
    boards = sorted(results.measures(), key=lambda b: (order.get(b[0], len(order)), -len(b[1])))
    measures = [_measure(task, name, part, catalog) for name, part in boards]
    columns = {name for each in measures for view in each["views"] for name in view["columns"]}
    return {
        "name": task.name,
        "scoreName": task.score_name,
        "sizeName": task.size_name,
        "higherIsBetter": task.higher_is_better,
        "incompleteRule": verdict.INCOMPLETE_RULE,
        "sizes": [[n, verdict.size_words(task, [n])] for n in cells["size"].unique().tolist()],
        "columns": [[name, glossary.explain_column(task, name)] for name in sorted(columns)],
        "entrants": [[n, glossary.explain_entrant(n, catalog)] for n in cells["entrant"].unique()],
        "datasets": [[n, glossary.explain_dataset(n, catalog)] for n in cells["dataset"].unique()],
        "credits": [[name, glossary.credit(name, catalog)] for name in cells["dataset"].unique()],
        "measures": measures,
    }


def _measure(task: Task, name: str, cells: pd.DataFrame, catalog: Catalog) -> dict[str, Any]:
    views = Views(task, cells, [each for each in catalog.suites.values() if each.task == task.name])
    finished = cells[cells["status"] == Status.ok.value].dropna(axis=1, how="all")
    missing = missing_cells(cells)
    figures = [figure_data(each, finished) for each in task.figures if len(finished)]
    return {
        "name": name,
        "summary": glossary.explain_measure(task, name, catalog),
        "reach": glossary.measure_range(task, name, catalog),
        "views": views.views,
        "choices": views.choices,
        "figures": [each for each in figures if each],
        "missing": missing.assign(status=missing["status"].map(status_words)).to_dict("records"),
    }
