"""The HTML page of one or several `Diff`s."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from divbench._support.errors import InputError
from divbench.api.diff.chance import LEVEL
from divbench.report.html.shell import render, rounded

MOST_ROWS = 100

_DIGITS = 4


def page(tables: Sequence[dict[str, Any]], verdict: str, rows: int) -> str:
    """Each of `tables` is what the page's scripts need of one `Diff`."""
    if not 0 <= rows <= MOST_ROWS:
        raise InputError(f"a page shows from 0 to {MOST_ROWS} rows of each sample, not {rows}")
    reference, first = tables[0]["names"]
    title = f"{first if len(tables) == 1 else f'{len(tables)} tables'} compared with {reference}"
    return render("diff.html", {"level": LEVEL, "tables": tables}, title=title, verdict=verdict)


def shortened(value: Any) -> Any:
    """With few digits in each number, which keeps the page small."""
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [shortened(each) for each in value]
    return rounded(value, _DIGITS)
