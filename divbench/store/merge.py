"""Combine results files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, func, select

from divbench._support.errors import InputError
from divbench.store import schema
from divbench.store.database import Database, DatabasePath
from divbench.store.queries import read_series
from divbench.store.recorder import put_cells, put_run, put_series
from divbench.store.records import Run, Status, is_same_value


@dataclass
class Merged:
    """How many cells were new or already there, and the values that disagreed.

    `other_revisions` names entrants whose cells came from other code or data than ours.
    """

    added: int = 0
    present: int = 0
    conflicts: list[dict[str, Any]] = field(default_factory=list)
    other_revisions: set[str] = field(default_factory=set)


def merge(sources: Sequence[DatabasePath], into: DatabasePath) -> Merged:
    """Copy in every cell that is missing or failed here, in one transaction. Values here stay."""
    databases = [Database(source) for source in sources]
    target = Database(into, write=True)
    if any(database.path.samefile(target.path) for database in databases):
        raise InputError(f"{target.path} is the database being merged into; list only the others")
    merged = Merged()
    with target.transaction(write=True) as ours:
        for database in databases:
            _copy(database, ours, merged)
    keys = ["problem_key", "entrant_key"]
    hidden = read_series(target).query("not current")[keys]
    for database in databases:
        displaced = read_series(database).query("current").merge(hidden)
        merged.other_revisions.update(displaced["entrant"])
    return merged


def _copy(source: Database, ours: Connection, merged: Merged) -> None:
    with source.transaction() as theirs:
        runs, series = (_rows_by_id(theirs, table) for table in (schema.runs, schema.series))
    run_ids = {their_id: put_run(ours, Run(**row)) for their_id, row in runs.items()}
    # Dated before all of ours, so that their revisions never displace the ones we last asked for.
    oldest = ours.execute(select(func.min(schema.series.c.requested))).scalar()
    if oldest is not None and series:
        shift = max(row["requested"] for row in series.values()) - oldest + 1
        for row in series.values():
            row["requested"] -= shift
    series_ids = put_series(ours, list(series.values()))
    for their_id, one in series.items():
        our_id = series_ids[one["problem_key"], one["entrant_key"]]
        stored, new = _cells(ours, our_id), []
        with source.transaction() as theirs:
            incoming = _cells(theirs, their_id)
        for place, cell in incoming.items():
            kept = stored.get(place)
            if cell["run_id"] not in run_ids:  # written since we began; the next merge takes it
                continue
            if kept is None or (kept["status"] != Status.ok and cell["status"] == Status.ok):
                new.append({**cell, "series_id": our_id, "run_id": run_ids[cell["run_id"]]})
                continue
            merged.present += 1
            where = {name: one[name] for name in ("task", "dataset", "entrant")}
            merged.conflicts += [
                {**where, "size": place[0], "repeat": place[1], **each, "from": str(source.path)}
                for each in _differences(kept["metrics"], cell["metrics"])
            ]
        put_cells(ours, new)
        merged.added += len(new)


def _rows_by_id(connection: Connection, table: Any) -> dict[int, dict[str, Any]]:
    rows = [dict(row) for row in connection.execute(select(table)).mappings()]
    return {row.pop("id"): row for row in rows}


def _cells(connection: Connection, series_id: int) -> dict[tuple[int, int], dict[str, Any]]:
    rows = connection.execute(select(schema.cells).filter_by(series_id=series_id)).mappings()
    return {(row["size"], row["repeat"]): dict(row) for row in rows}


def _differences(kept_json: str, other_json: str) -> list[dict[str, Any]]:
    kept, other = json.loads(kept_json), json.loads(other_json)
    return [
        {"metric": name, "kept": value, "other": other[name]}
        for name, value in kept.items()
        if name in other and not is_same_value(value, other[name])
    ]
