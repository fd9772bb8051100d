"""Write some of a table's rows back, as they were read."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from divbench._support.arrays import Indices
from divbench._support.errors import InputError, describe
from divbench._support.outputs import write_outputs
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.sheet import Sheet, TextOrigin, WorkbookOrigin
from divbench.io.readers import COMPRESSIONS, format_of

_DELIMITER_OF = {".csv": ",", ".tsv": "\t"}
_MOST_WORKSHEET_ROWS = 1_048_575
_INSTEAD_OF_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def write_rows(sheet: Sheet, outputs: Mapping[Path, Indices]) -> None:
    """Write each path's rows in the format of its suffix. No file appears until all are ready."""
    writers = {path: partial(_write, sheet, np.sort(rows)) for path, rows in outputs.items()}
    write_outputs(writers, inputs=[sheet.source])


def _write(sheet: Sheet, rows: Indices, path: Path) -> None:
    if path.suffix.lower() in (".zip", ".zst"):
        raise InputError(f"{path.suffix} files are only read; use .gz, .bz2 or .xz")
    try:
        _WRITERS[format_of(path)](sheet, rows, path)
    except InputError:
        raise
    except (ValueError, pa.ArrowException) as error:
        raise InputError(describe(error)) from None


def _write_text(sheet: Sheet, rows: Indices, path: Path) -> None:
    origin, suffix = sheet.origin, _text_suffix(path)
    encoding = origin.encoding if isinstance(origin, TextOrigin) else "utf-8"
    stream = COMPRESSIONS.get(path.suffix.lower(), open)(path, "wb")
    with io.TextIOWrapper(stream, encoding, newline="") as file:
        # A text file keeps its dialect, unless the new name asks for tabs or for an end to them.
        if isinstance(origin, TextOrigin) and (
            suffix not in _DELIMITER_OF
            or suffix == _text_suffix(Path(sheet.source))
            or (suffix == ".tsv") == (origin.delimiter == "\t")
        ):
            file.write(origin.heading)
            file.writelines(_original_lines(sheet, origin, rows))
        else:
            writer = csv.writer(file, delimiter=_DELIMITER_OF.get(suffix, ","), lineterminator="\n")
            writer.writerows(_records(sheet, rows, typed=False))


def _text_suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def _original_lines(sheet: Sheet, origin: TextOrigin, rows: Indices) -> Iterator[str]:
    assert sheet.lines is not None
    for first, last in zip(sheet.lines[rows].tolist(), origin.last[rows].tolist(), strict=True):
        yield from origin.lines[first - 1 : last]
        if not origin.lines[last - 1].endswith(("\n", "\r")):
            before = origin.lines[first - 2]
            yield before[len(before.rstrip("\r\n")) :] or "\n"


def _write_workbook(sheet: Sheet, rows: Indices, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(rows) > _MOST_WORKSHEET_ROWS:
        raise InputError(f"a worksheet holds {_MOST_WORKSHEET_ROWS:,} rows; use CSV or Parquet")
    book = Workbook()
    worksheet = book.worksheets[0]
    worksheet.title = sheet.origin.title if isinstance(sheet.origin, WorkbookOrigin) else "Sheet1"
    try:
        for number, record in enumerate(_records(sheet, rows, typed=True), start=1):
            for column, value in enumerate(record, start=1):
                cell = worksheet.cell(number, column, value)
                if cell.data_type == "f":  # text that begins with "=" stays text
                    cell.data_type = "s"
        book.save(path)
    except (IllegalCharacterError, TypeError) as error:
        raise InputError(f"a worksheet cannot hold one of the cells ({describe(error)})") from None


def _write_parquet(sheet: Sheet, rows: Indices, path: Path) -> None:
    import pyarrow.parquet

    table = sheet.origin
    if not isinstance(table, pa.Table):
        table = pa.table(_typed_columns(sheet), names=sheet.names)
    # Arrow cannot take rows from its view types.
    plain = pa.schema(map(_without_views, table.schema), table.schema.metadata)
    pyarrow.parquet.write_table(table.cast(plain).take(rows), path)


def _without_views(field: Any) -> Any:
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        listed = pa.list_ if pa.types.is_list(kind) else pa.large_list
        kind = listed(_without_views(kind.value_field))
    return field.with_type(_INSTEAD_OF_VIEW.get(kind, kind))


def _write_array(sheet: Sheet, rows: Indices, path: Path) -> None:
    array = sheet.origin
    if not isinstance(array, np.ndarray):
        columns = [SheetColumn(sheet, j) for j in range(len(sheet.columns))]
        if any(column.unreadable.any() for column in columns):
            raise InputError("an array cannot hold this table's text; use CSV or Parquet")
        array = np.column_stack([column.numbers for column in columns])
    with path.open("wb") as file:
        np.save(file, array[rows])


def _records(sheet: Sheet, rows: Indices, *, typed: bool) -> Iterator[Sequence[Any]]:
    origin = sheet.origin
    if isinstance(origin, WorkbookOrigin) and sheet.lines is not None:
        header = [] if origin.header_row is None else [origin.header_row]
        width = len(sheet.columns)
        for number in [*header, *sheet.lines[rows].tolist()]:
            yield (origin.rows[number] + (None,) * width)[:width]
        return
    if sheet.headings is not None:
        yield sheet.headings
    columns = _typed_columns(sheet) if typed else sheet.columns
    yield from zip(*(cells.take(rows).to_pylist() for cells in columns), strict=True)


def _typed_columns(sheet: Sheet) -> list[Any]:
    """The columns, with text turned into numbers wherever that loses nothing."""
    if sheet.lines is None:
        return sheet.columns
    typed = []
    for j, cells in enumerate(sheet.columns):
        column = SheetColumn(sheet, j)
        numbers = column.numbers
        if column.unreadable.any() or column.has_codes:
            typed.append(cells)
        else:
            whole = not np.nansum(numbers % 1) and not (np.abs(numbers) > 2**53).any()
            values = pa.array(numbers, from_pandas=True)
            typed.append(values.cast(pa.int64()) if whole else values)
    return typed


_WRITERS = {
    "text": _write_text,
    "xlsx": _write_workbook,
    "parquet": _write_parquet,
    "npy": _write_array,
}
