"""Bring the published results up to date: python -m scripts.rebuild_registry [PART...].

A part is a task, a suite or a suite's file. Only missing and changed cells run, and it resumes.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import divbench
from divbench.catalog.registry import Catalog, load_catalog
from divbench.engine.plan import Request, make_plan
from divbench.engine.provenance import describe_run, machine
from divbench.engine.suites import find_suite
from divbench.store.database import Database, published_path
from divbench.store.reading import read_task_series
from divbench.store.records import Outcome, Status
from divbench.store.writing import Recorder
from scripts.registry import contributed_plugins, installed, is_contributed, updating

PARTS = (
    *("standard", "tables", "hard", "power", "information"),
    *("bayes-error", "feature-selection", "domain-adaptation", "sampling"),
)
# The repeats at each size, where they are not the part's own. Time and the file's size limit them.
REPEATS = {"standard": {100: 5, 300: 5, 1000: 10, 5000: 2}, "tables": {1000: 3}, "hard": {1000: 3}}
# The size from which an entrant is not run, as it alone would take a third of the time.
TOO_SLOW_FROM = {"kl-densratio-ulsif": 5000}


def suite_of(part: str, catalog: Catalog) -> divbench.Suite:
    """With the contributed entrants that its task has published."""
    suite = divbench.Suite(part, task=part) if part in catalog.tasks else find_suite(part, catalog)
    if suite.seed or suite.parameters:
        raise divbench.InputError(f"{part}: published results have the task's own settings")
    series = read_task_series(Database(published_path()), suite.task).values()
    published = installed({each.entrant for each in series}, catalog)
    contributed = [name for name, each in published.items() if is_contributed(each, catalog)]
    own = suite.estimators or catalog.task(suite.task).estimators
    return replace(suite, estimators=(*own, *contributed))


def by_size(suite: divbench.Suite) -> list[divbench.Suite]:
    repeats = REPEATS.get(suite.name, {})
    return [replace(suite, sizes=(size,), repeats=n) for size, n in repeats.items()] or [suite]


def mark_too_slow(suite: divbench.Suite, db: Path, catalog: Catalog) -> None:
    """Store those cells as timed out, so that they do not run and every leaderboard says why."""
    for name, least in TOO_SLOW_FROM.items():
        if name in suite.estimators and (sizes := [n for n in suite.sizes if n >= least]):
            task = catalog.task(suite.task)
            request = Request(task, [name], suite.datasets, sizes, suite.repeats, None, {}, True)
            plan, reason = make_plan(request, catalog), f"too slow to run at {least} rows"
            run = describe_run("python -m scripts.rebuild_registry", catalog)
            outcomes = [
                Outcome(e.dataset, name, e.size, e.repeat, machine(), Status.timeout, reason)
                for e in plan.pending({})
            ]
            Recorder(Database(db, write=True), plan.series, run).add(outcomes)


def rebuild(parts: list[str]) -> None:
    catalog, wanted = load_catalog(), contributed_plugins()
    if {plugin.name for plugin in catalog.plugins if not plugin.is_builtin} != wanted.keys():
        folders = " ".join(f"./plugins/{folder.name}" for folder in wanted.values())
        raise divbench.InputError(f"install {folders}, and no other plugin")
    for plugin in catalog.plugins:
        if plugin.problems:  # its entrants would be taken to have gone
            raise divbench.InputError(f"plugin {plugin.name}: {plugin.problems[0]}")
    suites = [each for part in parts for each in by_size(suite_of(part, catalog))]
    with updating("rebuilding", {suite.task for suite in suites}, catalog) as copy:
        for suite in suites:
            mark_too_slow(suite, copy, catalog)
            board = divbench.compare(suite=suite, db=copy)
            done = f"{suite.name}, sizes {suite.sizes or 'as usual'}: {board.failed} cells failed"
            print(done, *board.skipped, sep="\nskipped ", flush=True)
            if len(failures := board.missing()):
                print(failures.to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"default: {' '.join(PARTS)}")
    try:
        rebuild(parser.parse_args().parts)
    except divbench.InputError as error:
        sys.exit(f"error: {error}")
