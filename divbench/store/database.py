"""Find, open, recognise and upgrade a results file, and run transactions on it.

It keeps SQLite's rollback journal: write-ahead logging fails on network disks, and loses commits
when the file is copied alone.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from divbench._support.errors import InputError
from divbench._support.outputs import is_read_only
from divbench.store import schema
from divbench.store.damage import find_damage

DatabasePath: TypeAlias = str | os.PathLike[str] | None

MIGRATIONS = Path(__file__).with_name("migrations")
_BUSY_SECONDS = 60
_NOT_OURS = "it is not a divbench database"
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space and run the command again",
    sqlite3.SQLITE_IOERR: "the disk is full or failing; free some space and run the command again",
    sqlite3.SQLITE_READONLY: "it is read-only; copy it, or choose another with --db",
    sqlite3.SQLITE_NOTADB: _NOT_OURS,
    sqlite3.SQLITE_CORRUPT: "it is damaged",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened as a file",
    sqlite3.SQLITE_BUSY: f"another program has kept it locked for {_BUSY_SECONDS} s",
}


def published_path() -> Path:
    """The published results: inside the package in a wheel, at the top level in a checkout."""
    in_package = Path(__file__).resolve().parents[1] / "registry.sqlite"
    return in_package if in_package.exists() else in_package.parents[1] / in_package.name


class Database:
    """A results file. Every failure of it is an `InputError` that leaves it as it was."""

    def __init__(self, path: DatabasePath = None, *, write: bool = False) -> None:
        chosen = path or os.environ.get("DIVBENCH_DB") or ".divbench/registry.sqlite"
        self.path = Path(chosen).expanduser()
        published = self.path.resolve() == published_path()
        if write:
            self._make_writable(published)
        elif not self.path.exists():
            raise InputError(
                f"no results at {self.path}; run `divbench compare`, or use --db or --published"
            )
        # Readers ask for "rw" too, as undoing a killed run's half-written commit is a write.
        mode = "ro" if published else "rwc" if write else "rw"
        uri = f"{self.path.resolve().as_uri()}?mode={mode}"
        self._engine = create_engine("sqlite://", creator=lambda: _connect(uri), poolclass=NullPool)
        with self.transaction() as connection:
            version = self._version(connection)
            if fault := find_damage(connection, current_format=version == schema.VERSION):
                raise self._error(f"it is damaged ({fault})")
        if version == 0 and not write:
            raise self._error("it holds no results")
        if version < schema.VERSION:
            self._upgrade()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                # Reading first and then writing would fail at once on a busy file.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except DBAPIError as error:
            primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            raise self._error(_CAUSES.get(primary_code, str(error.orig))) from error

    def _make_writable(self, published: bool) -> None:
        if published:
            raise self._error("it holds the published results; choose another with --db")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._error(f"its folder cannot be made ({error.strerror})") from error
        if self.path.exists() and is_read_only(self.path):
            raise self._error(_CAUSES[sqlite3.SQLITE_READONLY])

    def _version(self, connection: Connection) -> int:
        """The format version, or 0 for an empty file."""
        ask = connection.exec_driver_sql
        owner = ask("PRAGMA application_id").scalar()
        empty = not owner and not ask("SELECT count(*) FROM sqlite_master").scalar()
        if empty and self.path.stat().st_size != 1:  # SQLite takes any one byte for a database
            return 0
        if owner != schema.APPLICATION_ID:
            raise self._error(_NOT_OURS)
        version = str(ask("SELECT version_num FROM alembic_version").scalar())
        if not version.isdecimal() or int(version) > schema.VERSION:
            raise self._error(f"a newer divbench wrote it (format {version}); upgrade divbench")
        return int(version)

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.transaction(write=True) as connection:
            config.attributes["connection"] = connection
            connection.exec_driver_sql(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            command.upgrade(config, "head")

    def _error(self, cause: str) -> InputError:
        return InputError(f"cannot use {self.path}: {cause}")


def _connect(uri: str) -> sqlite3.Connection:
    # The driver's own transactions would leave CREATE TABLE outside them.
    connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection
