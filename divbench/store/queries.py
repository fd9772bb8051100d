"""Read stored cells into frames."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd
from sqlalchemy import Column, Connection, Select, Text, exists, func, select

from divbench.store import schema
from divbench.store.database import Database
from divbench.store.recorder import among
from divbench.store.records import CELL_COLUMNS, FAILURES, Outcome, Series, Status

_BATCHES = 16


def read_series(database: Database) -> pd.DataFrame:
    """The series that have cells, indexed by id. `current` is False for a superseded revision."""
    has_cells = exists().where(schema.cells.c.series_id == schema.series.c.id)
    query = select(schema.series).where(has_cells).order_by(schema.series.c.requested)
    with database.transaction() as connection:
        series = _frame(connection, query)
    problem = series.groupby(["task", "dataset", "seed", "parameters"])["problem_key"]
    entrant = series.groupby(["task", "measure", "entrant"])["entrant_key"]
    series["current"] = (series["problem_key"] == problem.transform("last")) & (
        series["entrant_key"] == entrant.transform("last")
    )
    return series


def read_runs(database: Database) -> pd.DataFrame:
    """The commands that wrote the cells, oldest first, indexed by id."""
    with database.transaction() as connection:
        query = select(schema.runs).order_by(schema.runs.c.started)
        return _frame(connection, query)


def read_task_series(database: Database, task: str) -> dict[int, Series]:
    """Every series of a task by its id, with those last asked for last."""
    series = schema.series.c
    columns = (series[field.name] for field in fields(Series))
    query = select(series.id, *columns).filter_by(task=task).order_by(series.requested)
    with database.transaction() as connection:
        return {number: Series(*row) for number, *row in connection.execute(query)}


def read_outcomes(
    database: Database, series_ids: Collection[int], repeats: int
) -> dict[int, list[Outcome]]:
    """By series, the cells among the first `repeats` that did not fail."""
    cells, series = schema.cells.c, schema.series.c
    query = (
        select(schema.cells, series.dataset, series.entrant)
        .join(schema.series)
        .where(cells.series_id.in_(among(series_ids)), cells.repeat < repeats)
        .where(cells.status.not_in(FAILURES))
    )
    found = defaultdict(list)
    with database.transaction() as connection:
        for row in connection.execute(query):
            place = (row.dataset, row.entrant, row.size, row.repeat)
            result = (Status(row.status), row.reason, row.seconds, json.loads(row.metrics))
            found[row.series_id].append(Outcome(*place, "", *result))
    return found


def read_cells(database: Database, series_ids: Collection[int]) -> pd.DataFrame:
    """A row per cell of these series: `CELL_COLUMNS`, then a column per metric."""
    stored = schema.cells.c
    plain = [column for column in stored if column is not stored.metrics]
    # A JSON array for each column of a series: far quicker than a Python object for each row.
    query = (
        select(*map(func.json_group_array, plain), func.group_concat(stored.metrics))
        .where(stored.series_id.in_(among(series_ids)))
        .group_by(stored.series_id, stored.size)
    )
    with database.transaction() as connection:
        groups = connection.execute(query).all()
    if not groups:
        return pd.DataFrame(columns=list(CELL_COLUMNS))
    *arrays, objects = zip(*groups, strict=True)
    cells = pd.DataFrame(
        {
            column.name: pd.Series(_joined(part[1:-1] for part in parts), dtype=_dtype(column))
            for column, parts in zip(plain, arrays, strict=True)
        }
    )
    metrics = (pd.DataFrame(_joined(parts), dtype=float) for parts in _batches(objects))
    cells = cells.join(pd.concat(metrics, ignore_index=True))
    series = read_series(database).astype({"dimension": float})
    series["revision"] = series["problem_key"].str[:4] + series["entrant_key"].str[:4]
    described = series.filter(CELL_COLUMNS).loc[cells.pop("series_id")].reset_index(drop=True)
    described["machine"] = cells.pop("run_id").map(read_runs(database)["machine"])
    cells = pd.concat([described, cells], axis=1)
    return cells[[*CELL_COLUMNS, *cells.columns.drop(list(CELL_COLUMNS))]]


def _frame(connection: Connection, query: Select[Any]) -> pd.DataFrame:
    # Not `read_sql`, as each pandas asks for its own lowest version of SQLAlchemy.
    rows = connection.execute(query)
    return pd.DataFrame(list(map(tuple, rows)), columns=list(rows.keys())).set_index("id")


def _joined(json_items: Iterable[str]) -> list[Any]:
    return list(json.loads(f"[{','.join(json_items)}]"))


def _dtype(column: Column[Any]) -> type:
    return float if column.nullable else str if isinstance(column.type, Text) else int


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Parsed all at once, a million small objects would take most of a gigabyte."""
    step = -(-len(texts) // _BATCHES)
    return (texts[start : start + step] for start in range(0, len(texts), step))
