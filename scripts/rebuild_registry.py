"""Bring the published results up to date: python -m scripts.rebuild_registry [PART...].

Only missing and changed cells run. Each part is published as it ends, and an interrupted one
resumes. A problem keeps only the repeats that all its entrants have.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import divbench
from divbench.catalog.registry import Catalog, load_catalog
from divbench.contracts.records import is_named
from divbench.engine.revisions import Outdated
from divbench.store.database import Database, published_path
from divbench.store.queries import read_task_series
from scripts.registry import contributed_plugins, updating

LARGEST_FILE = 25_000_000
CRITICS = ("mi-smile", "mi-infonce", "mi-mine")
# These take most of the time, so they run at one size of a task.
SLOW = ("*-smile", "*-infonce", "kl-dv", "*-mlp", "*-boosting", "*-lightgbm", "*-densratio-*")
# Not the sweep, whose eleven problems differ only in a shift.
LITERATURE = ("toy?", "fukunaga?", "ga?", "syn", "clo")


@dataclass(frozen=True)
class Part:
    """A suite or a task's defaults, with some fields replaced, and some entrants more or fewer."""

    plan: str
    repeats: int
    sizes: tuple[int, ...] = ()
    datasets: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


# The most important first.
PARTS = {
    "standard": Part("standard", 5, (1000,)),
    "literature": Part("convergence", 2, (1000,), LITERATURE),
    "natural": Part("natural", 5, (1000,)),
    "power": Part("power", 20),
    "beyond-normal": Part("beyond-normal", 1, also=CRITICS),
    "conditional": Part("conditional", 2, without=CRITICS),
    "bayes-error": Part("bayes-error", 2, (500,)),
    "tables": Part("tables", 5, (1000,)),
    "hard": Part("hard", 5, (1000,)),
    "mutinfo": Part("mutinfo", 1, also=CRITICS),
    "categories": Part("categories", 1, also=CRITICS),
    "many-columns": Part("many-columns", 1, also=CRITICS),
    "bayes-natural": Part("bayes-error", 2, (500,), ("*-by-*",)),
    "feature-selection": Part("feature-selection", 2),
    "numeric-selection": Part("numeric-selection", 2),
    "domain-adaptation": Part("domain-adaptation", 2),
    "sampling": Part("sampling", 1),
    "standard-small": Part("standard", 3, (100, 300), without=SLOW),
    "natural-small": Part("natural", 3, (500,), without=SLOW),
    "standard-large": Part("standard", 2, (5000,), without=SLOW),
}


def suite_of(part: Part, only: Sequence[str], catalog: Catalog) -> divbench.Suite:
    """With the contributed entrants that its task has published; with `only`, none but those."""
    suite = catalog.suites.get(part.plan) or divbench.Suite(part.plan, task=part.plan)
    task, database = catalog.task(suite.task), Database(published_path())
    if suite.seed or suite.parameters:
        raise divbench.InputError(f"{part.plan}: published results have the task's own settings")
    published = {each.entrant for each in read_task_series(database, task.name).values()}
    contributed = [
        name
        for name, entrant in catalog.entrants.items()
        if name in published and not catalog.origin[entrant].is_builtin
    ]
    wanted = [*(suite.estimators or task.estimators), *part.also, *contributed]
    names = [
        each.name
        for each in catalog.select_entrants(wanted, task.kinds)
        if any(is_named(each.name, glob) for glob in only or ["*"])
        and not any(is_named(each.name, glob) for glob in part.without)
    ]
    if only and names and Outdated.of(database, task, catalog).datasets:
        raise divbench.InputError(f"{task.name} or its datasets have changed; run every entrant")
    sizes, datasets = part.sizes or suite.sizes, part.datasets or suite.datasets
    return replace(suite, estimators=names, datasets=datasets, sizes=sizes, repeats=part.repeats)


def check_plugins(catalog: Catalog) -> None:
    """The entrants of one that is absent or broken would be taken to have gone."""
    wanted = contributed_plugins()
    if {plugin.name for plugin in catalog.plugins if not plugin.is_builtin} != wanted.keys():
        folders = " ".join(f"./plugins/{folder.name}" for folder in wanted.values())
        raise divbench.InputError(f"install {folders}, and no other plugin")
    if any(plugin.problems for plugin in catalog.plugins):
        raise divbench.InputError("mend the plugins first")


def rebuild(parts: Sequence[str], entrants: Sequence[str] = (), repeats: int | None = None) -> None:
    catalog = load_catalog()
    check_plugins(catalog)
    if unknown := set(parts) - PARTS.keys():
        raise divbench.InputError(f"no part is named {', '.join(sorted(unknown))}")
    tasks, failed = set(), 0
    for name in parts:
        part = replace(PARTS[name], repeats=repeats or PARTS[name].repeats)
        if not (suite := suite_of(part, entrants, catalog)).estimators:
            continue
        start = time.monotonic()
        with updating("rebuilding", suite.task, catalog) as copy:
            board = divbench.compare(suite=suite, db=copy, retry=True)
        minutes = (time.monotonic() - start) / 60
        print(f"{name}: {minutes:.1f} minutes", *board.skipped, sep="\nskipped ", flush=True)
        if board.failed:
            gaps = board.missing().query("status != 'not applicable'")
            print(gaps.groupby(["status", "reason", "entrant"])["cells"].sum().to_string())
        failed += board.failed
        tasks.add(suite.task)
    for task in sorted(tasks):
        gaps = divbench.leaderboard(task=task, db=published_path()).missing()
        if len(gaps := gaps[gaps["status"] == "not run"]):
            names = ", ".join(gaps["entrant"].unique())
            print(f"{task} ranks {names} without some cells; rebuild its other parts")
    if published_path().stat().st_size > LARGEST_FILE:
        raise divbench.InputError("the published results are too large to ship; cut some repeats")
    if failed:
        sys.exit(f"{failed} cells are published as failures; the same command tries them again")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=" ".join(PARTS))
    parser.add_argument("--entrants", nargs="+", default=(), metavar="GLOB", help="only these")
    parser.add_argument("--repeats", type=int, metavar="N", help="in place of the parts' own")
    try:
        rebuild(**vars(parser.parse_args()))
    except divbench.InputError as error:
        sys.exit(f"error: {error}")
