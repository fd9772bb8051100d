"""The limits on a table's size."""

from divbench._support.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
MOST_BYTES = 4 * 2**30
MOST_BYTES_IN_A_LINE = 64 * 2**20


def check_size(source: str, rows: int, columns: int) -> None:
    limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
    for (unit, limit), size in zip(limits.items(), (rows, columns, rows * columns), strict=True):
        if size > limit:
            raise InputError(f"{source} is over the limit of {limit:,} {unit}; use a part of it")
