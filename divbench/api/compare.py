"""Run what a comparison is missing, store it, and rank it."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from copy import copy
from typing import Any, TypeAlias

import pandas as pd

from divbench._support.progress import progress_shown
from divbench._support.stages import stage
from divbench._support.wording import counted
from divbench.api.published import Published
from divbench.catalog.registry import Catalog, PluginPaths, load_catalog
from divbench.contracts import Dataset, Entrant, Record, Suite, Task
from divbench.engine.cluster import ClusterWorkers
from divbench.engine.job import Job, Limits
from divbench.engine.plan import Batch, Plan, Request, make_plan
from divbench.engine.pool import LocalWorkers, Save
from divbench.engine.probes import Probes
from divbench.engine.provenance import describe_run
from divbench.engine.rechecks import Recheck
from divbench.engine.suites import find_suite, whole_number
from divbench.report.leaderboard import Leaderboard
from divbench.report.results import TaskResults
from divbench.report.text import printable
from divbench.store.database import Database, DatabasePath
from divbench.store.queries import read_cells
from divbench.store.recorder import Recorder
from divbench.store.records import FAILURES, Outcome

Workers: TypeAlias = LocalWorkers | ClusterWorkers


def compare(
    estimators: Sequence[str | Entrant] | str | Entrant = (),
    *,
    task: str | Task | None = None,
    datasets: Sequence[str | Dataset] | str | Dataset = (),
    sizes: Sequence[int] = (),
    repeats: int | None = None,
    seed: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    suite: str | os.PathLike[str] | Suite | None = None,
    published: bool = False,
    plugins: PluginPaths = (),
    db: DatabasePath = None,
    retry: bool = False,
    rerun: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    progress: bool = True,
) -> Leaderboard:
    """Run the cells that are not yet stored, and return the leaderboard of those asked for.

    Estimators and datasets are names, globs or records. What is not given comes from `suite`,
    and then from the task. `published` runs the estimators on the published cells and ranks them
    among the published entrants. `retry` runs failed cells again, and `rerun` all of them. Each
    cell may take `timeout` seconds and `memory` gigabytes. It runs in `jobs` processes (by default
    one for each core), or on the Dask cluster at `scheduler`.

    Whatever has no `revision` has one stored cell recomputed first. If the value has moved, its
    earlier cells are superseded, and the leaderboard's `notes` say so.
    """
    catalog = load_catalog(plugins)
    base = find_suite(suite, catalog)
    chosen = task if isinstance(task, Task) else catalog.task(task or base.task)
    asked = Request(
        task=chosen,
        estimators=_listed(estimators) or base.estimators,
        datasets=_listed(datasets) or base.datasets,
        sizes=_listed(sizes) or base.sizes,
        repeats=base.repeats if repeats is None else repeats,
        seed=base.seed if seed is None else seed,
        parameters={**base.parameters, **(parameters or {})},
        skip_missing=not _listed(datasets),
    )
    limits = Limits.of(base.timeout if timeout is None else timeout, memory)
    jobs = None if jobs is None else whole_number("jobs", jobs, 1, 4096)
    rivals = Published(asked, catalog) if published else None
    asked = rivals.request if rivals else asked
    plan = make_plan(asked, catalog)
    if rivals:
        rivals.narrow(plan)

    database = Database(db, write=True)
    recheck = Recheck(Probes(plan, catalog, database, every_cell=rerun))
    plans = [*recheck.plans().values(), plan]
    sources = {module: files for each in plans for module, files in each.sources.items()}
    job = Job.of((record for each in plans for record in each.records), sources, catalog, limits)
    run = describe_run(_command(asked, plan, catalog), catalog)
    workers = ClusterWorkers(job, scheduler) if scheduler else LocalWorkers(job, jobs)
    with closing(workers):
        try:
            _run(workers, recheck.batches(), recheck.record, "rechecking", progress)
            workers.run(recheck.repeats(), recheck.record)
        finally:  # an interrupted rerun keeps what it found
            verdict = recheck.verdict()
            plan.series = verdict.series
            recorder = Recorder(database, plan.series, run)
            recorder.add(verdict.recomputed, overwrite=rerun)
        if progress and verdict.renewed:
            print(f"changed: {printable(', '.join(verdict.renewed))}", file=sys.stderr)
        batches = list(plan.pending(recorder.finished(retry=retry or rerun)))
        _run(workers, batches, recorder.add, "running", progress)

    cells = _within(plan, read_cells(database, recorder.series_ids.values()))
    failed = int(cells["status"].isin(FAILURES).sum())
    cells, notes = rivals.beside(cells, plan) if rivals else (cells, [])
    known = copy(catalog)  # with the records that were given directly, for their descriptions
    known.datasets = catalog.datasets | plan.datasets
    known.entrants = catalog.entrants | plan.entrants
    return Leaderboard(
        [TaskResults(plan.task, cells)],
        known,
        skipped=tuple(plan.skipped),
        remarks=[*verdict.notes, *notes],
        failed=failed,
        one_size=published and not _listed(sizes),
    )


def _run(workers: Workers, batches: Sequence[Batch], save: Save, doing: str, shown: bool) -> None:
    if not batches:
        return
    cells = sum(len(batch.entrants) for batch in batches)
    if shown and not sys.stderr.isatty():  # a log gets no bar
        print(f"{doing} {counted(cells, 'cell')}", file=sys.stderr)
    with progress_shown() if shown else nullcontext(), stage(doing, cells) as begun:

        def save_and_show(outcomes: Sequence[Outcome]) -> None:
            save(outcomes)
            begun.done += len(outcomes)

        workers.run(batches, save_and_show)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int | Record) else list(value)


def _within(plan: Plan, cells: pd.DataFrame) -> pd.DataFrame:
    problems = [(dataset, size) for dataset, sizes in plan.sizes.items() for size in sizes]
    repeats = pd.Series({problem: plan.repeats_at(*problem) for problem in problems})
    planned = repeats.reindex(pd.MultiIndex.from_frame(cells[["dataset", "size"]]), fill_value=0)
    return cells[cells["repeat"].to_numpy() < planned.to_numpy()]


def _command(asked: Request, plan: Plan, catalog: Catalog) -> str:
    """The command line that runs this plan, whichever way it was asked for."""
    words = [getattr(each, "name", str(each)) for each in asked.estimators or plan.task.estimators]
    words += ["--task", plan.task.name]
    registered = [name for name in plan.datasets if name in catalog.datasets]
    for dataset in registered:
        words += ["--dataset", dataset]
    if len(registered) < len(plan.datasets):
        words += ["--data", "YOUR_TABLE"]
    words += ["--sizes", ",".join(map(str, asked.sizes or plan.task.sizes))]
    words += ["--repeats", str(plan.repeats), "--seed", str(plan.seed)]
    for name, value in asked.parameters.items():
        words += ["--set", f"{name}={json.dumps(value)}"]
    for file in catalog.files:
        words += ["--plugin", file.path.name]
    return shlex.join(["divbench", "compare", *words])
