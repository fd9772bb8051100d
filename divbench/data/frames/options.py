"""What a user can say about how to read a table, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from divbench._support.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
MOST_BYTES = 4 * 2**30
MOST_BYTES_IN_A_LINE = 64 * 2**20


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How a file becomes cells. None leaves the choice to the reader."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    skip_lines: Sequence[range] = ()
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """How cells become features. Names may be globs, or several joined by commas."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: str = "keep"
    na: Sequence[str] = ()
    keep_case: bool = False
    subject: str | None = None
    serial: bool | None = None
    weights: str | None = None
    given: Sequence[str] = ()
    has_flags: bool = True  # whether messages may point to command-line options


def check_size(source: str, rows: int, columns: int) -> None:
    limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
    for (unit, limit), size in zip(limits.items(), (rows, columns, rows * columns), strict=True):
        if size > limit:
            raise InputError(f"{source} is over the limit of {limit:,} {unit}; use a part of it")
