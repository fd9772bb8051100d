"""Register a plan's series, find what is done, and store outcomes."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from divbench.store import schema
from divbench.store.database import Database
from divbench.store.records import FAILURES, Outcome, Run, Series, Status


class Recorder:
    """Stores the outcomes of one plan."""

    def __init__(self, database: Database, planned: Sequence[Series], run: Run) -> None:
        self._database, self._run = database, run
        now = time.time()
        with database.transaction(write=True) as connection:
            ids = put_series(connection, [{**vars(each), "requested": now} for each in planned])
        self.series_ids = {(each.dataset, each.entrant): ids[each.keys] for each in planned}

    def finished(self, *, retry: bool) -> dict[tuple[str, str, int], set[int]]:
        """The stored repeats by dataset, entrant and size; with `retry`, less the failed ones."""
        cells = schema.cells.c
        query = (
            select(cells.series_id, cells.size, func.json_group_array(cells.repeat))
            .where(cells.series_id.in_(among(self.series_ids.values())))
            .where(cells.status.not_in(FAILURES if retry else ()))
            .group_by(cells.series_id, cells.size)
        )
        names = {series_id: pairing for pairing, series_id in self.series_ids.items()}
        with self._database.transaction() as connection:
            return {
                (*names[series_id], size): set(json.loads(repeats))
                for series_id, size, repeats in connection.execute(query)
            }

    def add(self, outcomes: Sequence[Outcome], *, overwrite: bool = False) -> None:
        """Store all of these or none, as `put_cells` does. Doing so twice is harmless."""
        if not outcomes:
            return
        with self._database.transaction(write=True) as connection:
            run_ids = {
                machine: put_run(connection, replace(self._run, machine=machine))
                for machine in {outcome.machine for outcome in outcomes}
            }
            rows = [self._row(each, run_ids[each.machine]) for each in outcomes]
            put_cells(connection, rows, overwrite=overwrite)

    def _row(self, outcome: Outcome, run_id: int) -> dict[str, Any]:
        return {
            "series_id": self.series_ids[outcome.dataset, outcome.entrant],
            "size": outcome.size,
            "repeat": outcome.repeat,
            "run_id": run_id,
            "status": outcome.status.value,
            "reason": outcome.reason,
            "seconds": outcome.seconds,
            "metrics": _metrics_json(outcome.metrics),
        }


def among(ids: Collection[int]) -> Any:
    """The right side of an IN. One JSON parameter, as SQLite caps the number of parameters."""
    return select(func.json_each(json.dumps(list(ids))).table_valued("value").c.value)


def put_series(
    connection: Connection, rows: Sequence[Mapping[str, Any]]
) -> dict[tuple[str, str], int]:
    """Add the series that are new, and return every series' id by its two keys."""
    series = schema.series.c
    statement = insert(schema.series)
    latest = func.max(series.requested, statement.excluded.requested)
    if rows:
        keys = [series.problem_key, series.entrant_key]
        upsert = statement.on_conflict_do_update(index_elements=keys, set_={"requested": latest})
        connection.execute(upsert, rows)
    known = connection.execute(select(series.problem_key, series.entrant_key, series.id))
    return {(problem, entrant): series_id for problem, entrant, series_id in known}


def put_run(connection: Connection, run: Run) -> int:
    connection.execute(insert(schema.runs).on_conflict_do_nothing(), vars(run))
    same = select(schema.runs.c.id).filter_by(
        started=run.started, command=run.command, machine=run.machine
    )
    return int(connection.execute(same).scalar_one())


def put_cells(
    connection: Connection, rows: Sequence[Mapping[str, Any]], *, overwrite: bool = False
) -> None:
    """Add cells. A stored failure gives way to a new outcome; a value, only to `overwrite`."""
    statement = insert(schema.cells)
    replaced = ("run_id", "status", "reason", "seconds", "metrics")
    upsert = statement.on_conflict_do_update(
        index_elements=list(schema.cells.primary_key),
        set_={name: statement.excluded[name] for name in replaced},
        where=None if overwrite else schema.cells.c.status != Status.ok.value,
    )
    if rows:
        connection.execute(upsert, rows)


def _metrics_json(metrics: Mapping[str, float]) -> str:
    # JSON has no word for infinity, but every reader takes an overflowing number for it.
    pairs = (
        f"{json.dumps(name)}:{repr(value).replace('inf', '9e999')}"
        for name, value in metrics.items()
    )
    return f"{{{','.join(pairs)}}}"
