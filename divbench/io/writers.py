"""Write a table's rows in any format, with every value as it was read."""

from __future__ import annotations

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from divbench._support.arrays import Indices
from divbench._support.errors import InputError, describe
from divbench._support.outputs import write_outputs
from divbench.data.columns import EXACT_DIGITS, Cells, Column
from divbench.data.frames.cells import SheetColumn, as_text
from divbench.data.frames.names import as_known
from divbench.data.frames.sheet import Sheet, TextOrigin
from divbench.io.readers import COMPRESSIONS, format_of

_DELIMITER_OF = {".csv": ",", ".tsv": "\t"}
_MOST_WORKSHEET_ROWS, _LONGEST_WORKSHEET_TEXT = 1_048_575, 32_767
_ROWS_AT_ONCE = 20_000
_INSTEAD_OF_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_FORMULA, _SIGNED_NUMBER = r"^\s*[-+=@]", r"^[-+\s]*$|^\s*[-+][\d.,:]+([eE][-+]?\d+)?%?\s*$"


def write_rows(sheet: Sheet, outputs: Mapping[Path, Indices]) -> None:
    """Write each path's rows in the format of its suffix. No file appears until all are ready."""
    writers = {path: partial(_write_some, sheet, np.sort(rows)) for path, rows in outputs.items()}
    write_outputs(writers, inputs=[sheet.source])


def write_extended(
    sheets: Sequence[Sheet], added: Sequence[Mapping[str, NDArray[Any]]], path: Path
) -> None:
    """Write all rows of one sheet after another, each followed by its `added` columns.

    Columns are matched by name. An added name that a sheet has too gets a trailing underscore.
    """
    known = [as_known(sheet.names, sheets[0].names) for sheet in sheets]
    names = list(dict.fromkeys(name for each in known for name in each))
    parts = []
    for sheet, own, more in zip(sheets, known, added, strict=True):
        found = dict(zip(own, _table(sheet, format_of(path)).columns, strict=True))
        part = pa.table({name: found.get(name, pa.nulls(len(sheet))) for name in names})
        for name, values in more.items():
            while name in part.column_names:
                name += "_"
            part = part.append_column(name, pa.array(values, from_pandas=True))
        parts.append(part)
    has_commas = isinstance(sheets[0].origin, TextOrigin) and sheets[0].decimal == ","
    _write(parts, parts[0].column_names, path, decimal="," if has_commas else ".")


def _write_some(sheet: Sheet, rows: Indices, path: Path) -> None:
    origin, kind, suffix = sheet.origin, format_of(path), _text_suffix(path)
    # A text file keeps its dialect, unless the new name asks for tabs or for an end to them.
    if (
        kind == "text"
        and isinstance(origin, TextOrigin)
        and (
            suffix not in _DELIMITER_OF
            or suffix == _text_suffix(Path(sheet.source))
            or (suffix == ".tsv") == (origin.delimiter == "\t")
        )
    ):
        with _open_text(path, origin.encoding) as file:
            file.write(origin.heading)
            file.writelines(_original_lines(sheet, origin, rows))
    elif kind == "npy" and isinstance(origin, np.ndarray):
        with path.open("wb") as stream:
            np.save(stream, origin[rows])
    else:
        _write([_table(sheet, kind).take(rows)], sheet.headings, path)


def _original_lines(sheet: Sheet, origin: TextOrigin, rows: Indices) -> Iterator[str]:
    assert sheet.lines is not None
    for first, last in zip(sheet.lines[rows].tolist(), origin.last[rows].tolist(), strict=True):
        yield from origin.lines[first - 1 : last]
        if not origin.lines[last - 1].endswith(("\n", "\r")):
            before = origin.lines[first - 2]
            yield before[len(before.rstrip("\r\n")) :] or "\n"


def _table(sheet: Sheet, kind: str) -> pa.Table:
    """The sheet's columns in the types that a file of this `kind` should get."""
    origin = sheet.origin
    table = origin if isinstance(origin, pa.Table) else pa.table(sheet.columns, names=sheet.names)
    for j, field in enumerate(table.schema):
        is_mixed = pa.types.is_union(field.type) and kind != "xlsx"
        if kind != "text" and (is_mixed or isinstance(origin, TextOrigin)):
            table = table.set_column(j, field.name, _typed(SheetColumn(sheet, j)))
        elif (plain := _without_views(field)) != field:  # Arrow cannot take rows from these
            table = table.set_column(j, plain, table[j].cast(plain.type))
    return table


def _typed(column: SheetColumn) -> Cells:
    """Text as whole numbers, flags or floats, if its spelling says no more than those do."""
    text = column.amounts

    def some(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())

    if not column.unreadable.any() and not some(r"^(\+|-?0\d)"):
        for kind in (pa.int64(), pa.bool_()):
            with suppress(pa.ArrowInvalid):
                return text.cast(kind)
        values = pa.array(column.numbers, from_pandas=True)
        spellings = text.unique().drop_null().to_pylist()
        places = {len(each.partition(".")[2]) for each in spellings}
        # Versions such as 1.9 and 1.10 recur, and are not padded to one width as amounts are.
        are_versions = some(r"\.\d+0$") and len(places) > 1 and 2 * len(spellings) <= len(text)
        stay_apart = len(values.unique().drop_null()) == len(spellings)
        if stay_apart and not are_versions and not some(rf"^-?\d{{{EXACT_DIGITS + 1},}}$"):
            return values
    return pc.if_else(pc.equal(column.cells, ""), None, column.cells)


def _without_views(field: Any) -> Any:
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        listed = pa.list_ if pa.types.is_list(kind) else pa.large_list
        kind = listed(_without_views(kind.value_field))
    return field.with_type(_INSTEAD_OF_VIEW.get(kind, kind))


def _write(
    parts: Sequence[pa.Table], headings: Sequence[str] | None, path: Path, decimal: str = "."
) -> None:
    try:
        match format_of(path):
            case "text":
                _write_text(parts, headings, path, decimal)
            case "xlsx":
                _write_workbook(parts, headings, path)
            case "parquet":
                import pyarrow.parquet

                pyarrow.parquet.write_table(_joined(parts), path)
            case _:
                _write_array(_joined(parts), path)
    except InputError:
        raise
    except (ValueError, pa.ArrowException) as error:
        raise InputError(describe(error)) from None


def _joined(parts: Sequence[pa.Table]) -> pa.Table:
    """One table, with text in any column whose parts have no type in common."""
    if len(parts) == 1:
        return parts[0]
    columns = []
    for pieces in zip(*(part.columns for part in parts), strict=True):
        try:
            tables = [pa.table({"cells": piece}) for piece in pieces]
            columns.append(pa.concat_tables(tables, promote_options="permissive")[0])
        except pa.ArrowException:
            columns.append(pa.concat_tables(pa.table({"cells": as_text(p)}) for p in pieces)[0])
    return pa.table(columns, names=parts[0].column_names)


def _blocks(parts: Sequence[pa.Table], headings: Sequence[str] | None) -> Iterator[list[Cells]]:
    """The columns of a few rows at a time, with plain types and null for NaN."""
    if headings is not None:
        yield [pa.array([heading]) for heading in headings]
    for part in parts:
        for batch in part.to_batches(_ROWS_AT_ONCE):
            yield list(map(_plain, batch.columns))


def _plain(cells: Cells) -> Cells:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if not pa.types.is_floating(cells.type):
        return cells
    if cells.type != pa.float64():  # by way of text, so that 0.1 gains no digits
        cells = as_text(cells).cast(pa.float64())
    return pc.if_else(pc.is_nan(cells), None, cells)


def _text_suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def _open_text(path: Path, encoding: str) -> IO[str]:
    if path.suffix.lower() in (".zip", ".zst"):
        raise InputError(f"{path.suffix} files are only read; use .gz, .bz2 or .xz")
    stream = COMPRESSIONS.get(path.suffix.lower(), open)(path, "wb")
    return io.TextIOWrapper(stream, encoding, newline="")


def _write_text(
    parts: Sequence[pa.Table], headings: Sequence[str] | None, path: Path, decimal: str
) -> None:
    delimiter = "\t" if _text_suffix(path) == ".tsv" else ";" if decimal == "," else ","
    with _open_text(path, "utf-8") as file:
        # The module quotes a carriage return only while that is part of its line end.
        lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
        writer = csv.writer(lines, delimiter=delimiter)
        for block in _blocks(parts, headings):
            writer.writerows(zip(*(_for_text(cells, decimal) for cells in block), strict=True))


def _for_text(cells: Cells, decimal: str) -> Any:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    if pa.types.is_floating(cells.type) and decimal != ".":
        cells = pc.replace_substring(as_text(cells), ".", decimal)
    elif pa.types.is_union(cells.type) or cells.type in (pa.string(), pa.large_string()):
        text = as_text(cells)
        is_formula, is_number = (
            pc.match_substring_regex(text, each) for each in (_FORMULA, _SIGNED_NUMBER)
        )
        cells = pc.if_else(
            pc.and_not(is_formula, is_number), pc.utf8_replace_slice(text, 0, 0, "'"), text
        )
    return cells.to_pylist()


def _write_workbook(parts: Sequence[pa.Table], headings: Sequence[str] | None, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.utils.exceptions import IllegalCharacterError

    if sum(map(len, parts)) > _MOST_WORKSHEET_ROWS:
        raise InputError(f"a worksheet holds {_MOST_WORKSHEET_ROWS:,} rows; use CSV or Parquet")
    book, saved = Workbook(), io.BytesIO()
    worksheet = book.worksheets[0]
    worksheet.title = (parts[0].schema.metadata or {}).get(b"worksheet", b"Sheet1").decode()
    blocks = ([cells.to_pylist() for cells in block] for block in _blocks(parts, headings))
    try:
        for row, record in enumerate((r for each in blocks for r in zip(*each, strict=True)), 1):
            for column, value in enumerate(record, start=1):
                _fill(worksheet.cell(row, column), value)
    except IllegalCharacterError as error:
        raise InputError(f"a worksheet cannot hold one of the cells ({describe(error)})") from None
    book.save(saved)
    with zipfile.ZipFile(saved) as draft, zipfile.ZipFile(path, "w") as archive:
        for member in draft.infolist():  # XML would read a bare carriage return as a line feed
            archive.writestr(member, draft.read(member).replace(b"\r", b"&#13;"))


def _fill(cell: Any, value: Any) -> None:
    """Set a worksheet's cell. What it would round or cannot hold, it gets as text."""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        is_exact = not re.search(r"\.\d{3}0*[1-9]|[-+]\d\d:\d\d$", str(value))  # whole ms, no zone
        is_held = is_exact and getattr(value, "year", 1900) >= 1900
    else:
        is_held = value is None or isinstance(value, bool)
    if is_held:
        cell.value = value
        return
    if len(text := str(value)) > _LONGEST_WORKSHEET_TEXT:
        raise InputError(f"a worksheet's cell holds {_LONGEST_WORKSHEET_TEXT:,} characters")
    is_short = isinstance(value, int | Decimal) and sum(map(str.isdigit, text)) <= EXACT_DIGITS
    # openpyxl would keep 16 digits of a float, and take text that begins with "=" for a formula.
    cell.value = text
    cell.data_type = "n" if is_short or (isinstance(value, float) and np.isfinite(value)) else "s"


def _write_array(table: pa.Table, path: Path) -> None:
    if not all(Column.is_stored_as(kind) or kind == pa.bool_() for kind in table.schema.types):
        raise InputError("an array cannot hold this table's text; use CSV or Parquet")
    columns = [np.asarray(cells.cast(pa.float64())) for cells in table.columns]  # or it would round
    with path.open("wb") as stream:
        np.save(stream, np.column_stack(columns))
