"""The HTML page of one or several `Diff`s."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from divbench._support.errors import InputError
from divbench._support.notes import ordinary, routine_line
from divbench.api.diff.score_tests import LEVEL
from divbench.report.html.shell import render, rounded

if TYPE_CHECKING:
    from divbench.api.diff.result import Diff

MOST_ROWS = 100

_DIGITS = 4


def page(diffs: Sequence[Diff], verdict: str, rows: int) -> str:
    if not 0 <= rows <= MOST_ROWS:
        raise InputError(f"a page shows from 0 to {MOST_ROWS} rows of each sample, not {rows}")
    tables = [_table(each, rows) for each in diffs]
    title = "No table could be judged"
    if diffs:
        reference, first = diffs[0].names
        title = f"{first if len(diffs) == 1 else f'{len(diffs)} tables'} compared with {reference}"
    return render("diff.html", {"level": LEVEL, "tables": tables}, title=title, verdict=verdict)


def _table(found: Diff, rows: int) -> dict[str, Any]:
    estimate = found.estimate
    summary = {
        "names": found.names,
        "rows": estimate.rows,
        "js": estimate.value,
        "interval": estimate.interval,
        "pValue": estimate.p_value,
        "explained": found.explained,
        "copies": found.copies,
        "verdict": found.verdict,
        "warnings": ordinary(found.shareable_notes),
        "routine": routine_line(found.shareable_notes),
        "columns": found.columns.to_numpy().tolist(),
        "pairs": found.pairs[["between", "correlation_p", "correlation_q"]].to_numpy().tolist(),
        "subgroups": found.subgroups.to_numpy().tolist(),
    }
    outlines = [
        {**shortened(asdict(each)), "edges": each.edges, "column": name}
        for name, each in found._outlines.items()
    ]
    telling = [each.head(rows) for each in found._telling_rows] if rows else []
    shown = [{"columns": list(e.columns), "rows": e.to_numpy().tolist()} for e in telling]
    return {**shortened(summary), "outlines": outlines, "telling": shown}


def shortened(value: Any) -> Any:
    """With few digits in each number, which keeps the page small."""
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [shortened(each) for each in value]
    return rounded(value, _DIGITS)
