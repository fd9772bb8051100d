"""Excel workbooks."""

from __future__ import annotations

import warnings
from itertools import islice
from typing import IO, Any

import numpy as np
import openpyxl
import pyarrow as pa

from divbench._support.errors import unknown_name
from divbench._support.options import Options
from divbench._support.wording import fold, listed, quoted
from divbench.data.frames.limits import check_size
from divbench.data.frames.sheet import Sheet
from divbench.io.layout import HEAD_ROWS, extent, find_layout


def read_workbook(source: str, stream: IO[bytes], options: Options) -> Sheet:
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        worksheet, notes = _choose(source, book.worksheets, options.sheet)
        rows = {
            number: row
            for number, row in _filled_rows(worksheet).items()
            if not any(number in skipped for skipped in options.skip_lines)
        }
    decimal = options.decimal or "."
    texts = [[_text(value, decimal) for value in row] for row in rows.values()]
    width = max(map(extent, texts), default=0)
    check_size(source, len(texts), width)
    texts = [(row + [""] * width)[:width] for row in texts]
    layout = find_layout(source, texts[:HEAD_ROWS], options)
    start = layout.start + (layout.headings is not None)
    numbers = np.array(list(rows), dtype=np.intp)
    stored = [(row + (None,) * width)[:width] for row in rows.values()]
    columns = [_stored(column) for column in zip(*stored[start:], strict=True)]
    sheet = Sheet(
        source,
        layout.headings,
        [pa.array(column, pa.string()) for column in zip(*texts[start:], strict=True)],
        numbers[start:],
        decimal=decimal,
        grouped=options.decimal is not None,
        notes=notes + layout.notes,
    )
    sheet.origin = pa.table(columns, names=sheet.names, metadata={"worksheet": worksheet.title})
    return sheet


def _stored(values: tuple[Any, ...]) -> Any:
    """A column's values, each with its own type."""
    kinds = list(dict.fromkeys(type(value) for value in values if value is not None))
    if len(kinds) < 2:
        return pa.array(values)
    codes = pa.array([0 if each is None else kinds.index(type(each)) for each in values], "int8")
    parts = [pa.array([each if type(each) is kind else None for each in values]) for kind in kinds]
    return pa.UnionArray.from_sparse(codes, parts)


def _choose(source: str, worksheets: list[Any], wanted: str | None) -> tuple[Any, list[str]]:
    """The worksheet asked for, or else the first visible one that looks like a table."""
    if wanted is not None:
        for worksheet in worksheets:
            if fold(worksheet.title) == fold(wanted):
                return worksheet, []
        raise unknown_name(f"sheet of {source}", wanted, (each.title for each in worksheets))
    if len(worksheets) == 1:
        return worksheets[0], []
    heads = {each: _filled_rows(each, HEAD_ROWS) for each in worksheets}
    filled = [each for each in worksheets if heads[each]] or worksheets

    def promise(worksheet: Any) -> tuple[bool, bool]:
        rows = heads[worksheet].values()
        numeric = sum(any(isinstance(value, int | float) for value in row) for row in rows)
        return worksheet.sheet_state == "visible", numeric >= 10

    chosen = max(filled, key=promise)
    others = listed(quoted(each.title) for each in filled if each is not chosen)
    note = f"{source}: read sheet {quoted(chosen.title)}; --sheet can choose {others}"
    return chosen, [note] if others else []


def _filled_rows(worksheet: Any, limit: int | None = None) -> dict[int, tuple[Any, ...]]:
    # Some programs record a wrong size, and openpyxl would stop there.
    worksheet.reset_dimensions()
    rows = enumerate(worksheet.iter_rows(values_only=True), start=1)
    filled = (
        (number, tuple(float(v) if isinstance(v, int) and abs(v) >> 63 else v for v in row))
        for number, row in rows
        if any(value is not None and str(value).strip() for value in row)
    )
    return dict(islice(filled, limit))


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)
