"""The HTML page of one or several `Diff`s. Unless rows are asked for, it names no rare value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from divbench._support.errors import InputError
from divbench._support.notes import ordinary, routine_line
from divbench.api.diff import verdicts
from divbench.api.diff.label_shift import MEAN
from divbench.api.diff.score_tests import LEVEL
from divbench.report.html.shell import render

if TYPE_CHECKING:
    from pandas import DataFrame

    from divbench.api.diff.result import Diff
    from divbench.api.estimate import Result

MOST_ROWS = 100


def page(diffs: Sequence[Diff], verdict: Sequence[str], rows: int) -> str:
    """`verdict` is in paragraphs. There may be no `diffs`, if no table could be judged."""
    if not 0 <= rows <= MOST_ROWS:
        raise InputError(f"a page shows from 0 to {MOST_ROWS} rows of each sample, not {rows}")
    title = "Nothing could be compared"
    if diffs:
        reference, first = diffs[0].names
        title = f"{first if len(diffs) == 1 else f'{len(diffs)} tables'} compared with {reference}"
    data = {"level": LEVEL, "tables": [_table(each, rows) for each in diffs]}
    return render("diff.html", data, title=title, verdict=verdict)


def _table(found: Diff, rows: int) -> dict[str, Any]:
    moved = found.label_subgroups
    return {
        "names": found.names,
        "rows": found.estimate.rows,
        "inputs": _estimate(found.estimate),
        "given": found.given,
        "explained": found.explained,
        "copies": found.copies if found.can_tell_copies else None,
        "verdict": verdicts.of_one(found),
        "changes": verdicts.named_changes(found),
        "warnings": ordinary(found.shareable_notes),
        "routine": routine_line(found.shareable_notes),
        "columns": _rows(found.columns),
        "pairs": _rows(found.pairs[["between", "correlation_p", "correlation_q"]]),
        "subgroups": _rows(found.subgroups),
        "label": found.label,
        "labelShift": found.label_shift and _estimate(found.label_shift),
        "labelSubgroups": _rows(moved),
        "labelIsNumber": any(outcome.startswith(MEAN) for outcome in moved["outcome"]),
        "performance": [] if found.performance is None else _rows(found.performance),
        "outlines": [{**asdict(each), "column": name} for name, each in found._outlines.items()],
        "telling": [_telling(each.head(rows), found) for each in found._telling_rows if rows],
    }


def _estimate(result: Result) -> dict[str, Any]:
    return {"js": result.value, "interval": result.interval, "pValue": result.p_value}


def _telling(frame: DataFrame, found: Diff) -> dict[str, Any]:
    """After each row's place and score come the columns that changed."""
    order = sorted(
        range(frame.shape[1]), key=lambda j: j > 1 and frame.columns[j] not in found.changed
    )
    return {"columns": list(frame.columns[order]), "rows": _rows(frame.iloc[:, order])}


def _rows(frame: DataFrame) -> list[list[Any]]:
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return [[c if isinstance(c, int | float | None) else str(c) for c in row] for row in cells]
