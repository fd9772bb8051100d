"""Choose stored results, and rank or export them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import pandas as pd

from divbench._support.errors import InputError, unknown_name
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.engine.revisions import Outdated
from divbench.report.leaderboard import Leaderboard
from divbench.report.ranking import matching
from divbench.report.results import TaskResults
from divbench.store.database import Database, DatabasePath, published_path
from divbench.store.queries import read_cells, read_runs, read_series
from divbench.store.records import CELL_COLUMNS


@dataclass(frozen=True)
class Filters:
    """Which cells to read. Names may be globs, and what is empty keeps everything."""

    task: str | None = None
    entrants: Sequence[str] = ()
    measures: Sequence[str] = ()
    datasets: Sequence[str] = ()
    sizes: Sequence[int] = ()
    dimensions: Sequence[int] = ()
    seed: int | None = None
    superseded: bool = False


def open_results(db: DatabasePath, published: bool) -> Database:
    if published and db:
        raise InputError("choose either --published or --db")
    return Database(published_path() if published else db)


def read_current(database: Database, filters: Filters) -> dict[str, pd.DataFrame]:
    """The cells that pass the filters, by task."""
    series = read_series(database)
    if series.empty:
        raise InputError(f"{database.path} holds no results yet; run `divbench compare`")
    series = series[series["current"] | filters.superseded]
    for column, patterns in (
        ("task", [filters.task] if filters.task else []),
        ("seed", [] if filters.seed is None else [str(filters.seed)]),
        ("measure", filters.measures),
        ("dataset", filters.datasets),
        ("entrant", filters.entrants),
    ):
        if patterns:
            series = series[series[column].isin(_matching(column, patterns, set(series[column])))]
    if filters.dimensions:
        series = series[series["dimension"].isin(filters.dimensions)]
    by_task, sizes = {}, set()
    for task, part in series.groupby("task"):
        cells = read_cells(database, part.index.tolist())
        sizes.update(cells["size"].unique().tolist())
        if len(cells := cells[cells["size"].isin(filters.sizes)] if filters.sizes else cells):
            by_task[str(task)] = cells
    if not by_task:
        wanted = f"size; it has {', '.join(map(str, sorted(sizes)))}" if sizes else "dimension"
        raise InputError(f"no result in {database.path} has that {wanted}")
    return by_task


def _mixtures(results: TaskResults) -> Iterator[str]:
    """Cells of other settings count as further problems, which may surprise."""
    name, cells = results.task.name, results.cells
    if (seeds := cells["seed"].nunique()) > 1:
        yield f"{name} has results for {seeds} seeds, ranked together; --seed chooses one"
    if (settings := cells["parameters"].nunique()) > 1:
        yield (
            f"{name} has results for {settings} sets of parameters, ranked together;"
            " the `compare` command for one of them ranks it alone"
        )


def leaderboard(
    estimators: Sequence[str] = (),
    *,
    task: str | None = None,
    measures: Sequence[str] = (),
    datasets: Sequence[str] = (),
    sizes: Sequence[int] = (),
    dimensions: Sequence[int] = (),
    seed: int | None = None,
    published: bool = False,
    plugins: PluginPaths = (),
    db: DatabasePath = None,
) -> Leaderboard:
    """Rank the stored results, or the `published` ones, without running anything."""
    filters = Filters(task, estimators, measures, datasets, sizes, dimensions, seed)
    database, catalog = open_results(db, published), load_catalog(plugins)
    by_task, tasks = read_current(database, filters), catalog.tasks
    skipped = [
        f"the task {name}: its plugin scores it, so install that or give --plugin"
        for name in by_task
        if name not in tasks
    ]
    largest_first = sorted(by_task, key=lambda name: -len(by_task[name]))
    results = [TaskResults(tasks[name], by_task[name]) for name in largest_first if name in tasks]
    if not results:
        raise InputError(f"cannot rank {skipped[0]}")
    notes = [note for each in results for note in _mixtures(each)]
    for each in results if published else ():
        notes += Outdated.of(database, each.task, catalog).notes(each.cells)
    runs, one_size = read_runs(database), published and not sizes
    return Leaderboard(results, catalog, tuple(skipped), notes, runs=runs, one_size=one_size)


def export(
    *,
    task: str | None = None,
    superseded: bool = False,
    published: bool = False,
    db: DatabasePath = None,
) -> pd.DataFrame:
    """A row per stored value, and one without a value for each cell that gave none.

    `superseded` adds the results of earlier revisions, which the `revision` column tells apart.
    """
    by_task = read_current(open_results(db, published), Filters(task, superseded=superseded))
    return pd.concat(map(_one_row_per_value, by_task.values()), ignore_index=True)


def _one_row_per_value(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.sort_values(["dataset", "entrant", "size", "repeat"], ignore_index=True)
    described = [*CELL_COLUMNS, "truth", "truth_se"]
    values = cells.drop(columns=described, errors="ignore").sort_index(axis=1)
    long = values.melt(var_name="metric", ignore_index=False).dropna(subset="value")
    rows = cells.reindex(columns=described).join(long).sort_index(kind="stable")
    leading = ["task", "dataset", "entrant", "size", "repeat", "metric", "value", "status"]
    return rows[[*leading, *rows.columns.drop(leading)]].astype({"dimension": "Int64"})


def _matching(kind: str, patterns: Sequence[str], names: set[str]) -> set[str]:
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = set(compress(names, matching(names, [pattern])))
        if not matches:
            raise unknown_name(f"{kind} among these results:", pattern, sorted(names))
        found |= matches
    return found
