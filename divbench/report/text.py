"""Write tables so that names from users and plugins stay text, whatever reads them."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)")


def printable(text: str) -> str:
    """`text` with the characters that a terminal would obey spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_safe(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet takes for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def display(value: Any, digits: int = 4) -> str:
    """A cell as people read it; a tuple is an interval."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, tuple | list):
        joint = "; " if any(isinstance(each, str) for each in value) else " to "
        return joint.join(display(each, digits) for each in value)
    return printable(str(value))


def strict(value: Any, written: Callable[[str], str] = str) -> Any:
    """For strict JSON: NaN and the infinities become None, and each text is `written`."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [strict(each, written) for each in value]
    if isinstance(value, Mapping):
        return {strict(key, written): strict(each, written) for key, each in value.items()}
    return written(value) if isinstance(value, str) else value


def to_json(value: Any) -> str:
    return json.dumps(strict(value), indent=2, allow_nan=False)


def to_csv(rows: Iterable[Row], columns: Sequence[str]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, columns))
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue().removesuffix("\n")


def frame_to_csv(frame: pd.DataFrame) -> str:
    """As `to_csv`, for millions of rows that hold few distinct texts."""
    safe = frame.rename(columns=spreadsheet_safe)
    for name, column in safe.select_dtypes(exclude="number").items():
        safe[name] = column.map({text: spreadsheet_safe(text) for text in column.dropna().unique()})
    return safe.to_csv(index=False, lineterminator="\n").removesuffix("\n")


def to_markdown(rows: Iterable[Row], columns: Sequence[str]) -> str:
    def line(cells: Iterable[Any]) -> str:
        escaped = (_MARKDOWN_SPECIAL.sub(r"\\\g<0>", display(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    body = [line(row.get(column) for column in columns) for row in rows]
    return "\n".join([line(columns), "|" + "---|" * len(columns), *body])


def _csv_cell(value: Any) -> Any:
    if isinstance(value, int | float):
        return "" if math.isnan(value) else value
    return spreadsheet_safe(display(value))
