"""What the scripts that change the published results share."""

from __future__ import annotations

import shutil
import sys
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import divbench
from divbench.catalog.registry import Catalog
from divbench.contracts import Entrant
from divbench.engine.plan import Request, make_plan
from divbench.store.database import Database, published_path
from divbench.store.publishing import publish
from divbench.store.reading import read_task_series
from divbench.store.records import without_version

PLUGINS = Path(__file__).parents[1] / "plugins"
_UNPUBLISHED = "divbench-example"


def contributed_plugins() -> dict[str, Path]:
    """The folder of each plugin that may stand on the published leaderboard, by entry point."""
    return {
        name: file.parent
        for file in sorted(PLUGINS.glob("divbench-*/pyproject.toml"))
        if file.parent.name != _UNPUBLISHED
        for name in tomllib.loads(file.read_text("utf-8"))["project"]["entry-points"]["divbench"]
    }


def installed(names: Collection[str], catalog: Catalog) -> dict[str, Entrant]:
    """The entrants of these names that the catalog has, or can build."""
    found = {}
    for name in sorted(names):
        with suppress(divbench.InputError):
            found[name] = catalog.entrant(name)
    return found


def is_contributed(entrant: Entrant, catalog: Catalog) -> bool:
    return not catalog.origin[entrant].is_builtin


@contextmanager
def updating(job: str, tasks: Collection[str], catalog: Catalog) -> Iterator[Path]:
    """A working copy of the published results, which replaces them if the block ends well.

    An interrupted job finds its copy again. What is outdated in `tasks` is not published.
    """
    published = published_path()
    copy = published.parent / ".divbench" / f"{job}.sqlite"
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(published, copy.with_suffix(".part")).replace(copy)
    yield copy
    database = Database(copy)
    outdated = [number for task in tasks for number in _outdated(database, task, catalog)]
    publish(database, published, without=outdated)
    copy.unlink()
    print(f"published {published.name}: {published.stat().st_size / 1e6:.1f} MB", file=sys.stderr)


def _outdated(database: Database, task: str, catalog: Catalog) -> list[int]:
    """The series that today's code would not give: a record or a default has changed or gone."""
    stored = read_task_series(database, task)
    entrants = installed({each.entrant for each in stored.values()}, catalog)
    datasets = {each.dataset for each in stored.values()} & catalog.datasets.keys()
    request = Request(
        catalog.task(task),
        list(entrants),
        sorted(datasets),
        sizes=(),
        repeats=1,
        seed=None,
        parameters={},
        skip_missing=True,
        exact_sizes=dict.fromkeys(datasets, (1,)),  # sizes are no part of a key
    )
    plan = make_plan(request, catalog)
    today = {each.keys for each in plan.series}
    # A table that is not at hand cannot be judged.
    absent = {name for name in datasets if _is_absent(catalog.datasets[name])}
    return [
        number
        for number, each in stored.items()
        if tuple(map(without_version, each.keys)) not in today and each.dataset not in absent
    ]


def _is_absent(dataset: divbench.Pair | divbench.Table) -> bool:
    return isinstance(dataset, divbench.Table) and bool(dataset.missing())
