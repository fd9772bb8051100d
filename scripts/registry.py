"""What the scripts that change the published results share."""

from __future__ import annotations

import shutil
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from divbench.catalog.registry import Catalog
from divbench.engine.revisions import Outdated
from divbench.store.database import Database, published_path
from divbench.store.publication import publish
from divbench.store.queries import read_task_series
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


@contextmanager
def updating(job: str, task: str | None, catalog: Catalog) -> Iterator[Path]:
    """A working copy of the published results, which replaces them if the block ends well.

    An interrupted job finds its copy again. `task` then loses its entrants that are gone, and its
    datasets of an earlier revision, which one leaderboard could not rank beside the new ones.
    """
    published = published_path()
    copy = published.parent / ".divbench" / f"{job}.sqlite"
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(published, copy.with_suffix(".part")).replace(copy)
    yield copy
    database, dropped = Database(copy), []
    if task:
        outdated = Outdated.of(database, catalog.task(task), catalog)
        for number, series in read_task_series(database, task).items():
            is_fresh = without_version(series.problem_key) in outdated.keys
            if (
                series.dataset in outdated.datasets and not is_fresh
            ) or series.entrant in outdated.absent:
                dropped.append(number)
    publish(database, published, without=dropped)
    copy.unlink()
    print(f"published {published.name}: {published.stat().st_size / 1e6:.1f} MB", file=sys.stderr)
