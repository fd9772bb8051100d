"""CSV, TSV and their kin."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from divbench._support.arrays import Indices, Mask
from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import counted, quoted
from divbench.data.columns import Cells
from divbench.data.frames.limits import check_size
from divbench.data.frames.sheet import Sheet, TextOrigin
from divbench.io.layout import HEAD_ROWS, extent, find_layout, has_decimal_commas, is_number

# Commas come last because they also occur inside numbers.
_DELIMITERS = "\t;|,"
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_NO_PAIR_OF_INTEGERS = re.compile(r"\s*(-0,|[-+]?\d+,0\d)")
_CELLS_PER_BLOCK = 1_000_000


class _Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


def read_delimited(source: str, lines: list[str], options: Options) -> Sheet:
    """The table in `lines`, which keep their line ends."""
    check_size(source, len(lines) - 1, 1)
    mark = "\ufeff" if lines and lines[0].startswith("\ufeff") else ""
    if lines:
        lines[0], lines[-1] = lines[0].lstrip("\ufeff"), lines[-1].lstrip("\ufeff").rstrip("\x1a")
    for skipped in options.skip_lines:
        for line in skipped[: max(0, len(lines) + 1 - skipped.start)]:
            lines[line - 1] = "\n"
    delimiter = options.delimiter
    if lines and lines[0].startswith("sep=") and len(hint := lines[0].rstrip("\r\n")) == 5:
        delimiter, mark, lines[0] = delimiter or hint[4], mark + lines[0], "\n"
    delimiter = delimiter or _find_delimiter(lines, options.decimal)

    head = list(islice(_records(source, lines, 0, delimiter), HEAD_ROWS))
    if _has_unheaded_row_names(head, lines):
        head[0].cells.insert(0, "")
    layout = find_layout(source, [record.cells for record in head], options)
    if not options.delimiter and not options.decimal and _may_be_decimals(lines):
        hint = f"{source}: if each line is one number with a decimal comma, pass --decimal ','"
        if any(_NO_PAIR_OF_INTEGERS.match(lines[record.first_line - 1]) for record in head):
            raise InputError(f"{hint}; if it is two, --delimiter ','")
        layout.notes.append(hint)
    top = head[layout.start]
    start = top.first_line - 1 if layout.headings is None else top.last_line
    check_size(source, len(lines) - start, len(top.cells))
    # The header and the data may disagree about a trailing separator.
    written = max(len(head[-1].cells), extent(top.cells))
    parsed = _parse_plain(lines, start, delimiter, written, len(top.cells))
    table, first, last = parsed or _parse_any(source, lines, start, delimiter, top)
    headings = layout.headings and layout.headings[: table.num_columns]

    decimal = options.decimal or "."
    body = [record.cells for record in head[layout.start + 1 :]]
    if not options.decimal and delimiter != "," and has_decimal_commas(body):
        decimal = ","
        layout.notes.append(f"{source}: read commas in numbers as decimal marks")
    heading = mark + "".join(lines[top.first_line - 1 : start])
    origin = TextOrigin(lines, last, heading, delimiter, options.encoding)
    grouped = options.decimal is not None
    return Sheet(source, headings, table.columns, first, origin, decimal, grouped, layout.notes)


def _has_unheaded_row_names(head: list[_Record], lines: list[str]) -> bool:
    """R writes a quoted name before each row, and no heading above them."""
    names = {record.cells[0] for record in head[1:]}
    return 1 < len(names) == len(head) - 1 and all(
        lines[record.first_line - 1].startswith('"')
        and extent(record.cells) == len(head[0].cells) + bool(row)
        for row, record in enumerate(head)
    )


def _may_be_decimals(lines: list[str]) -> bool:
    head = list(islice(filter(None, map(str.strip, lines)), HEAD_ROWS))
    return all(map(_COMMA_NUMBER.fullmatch, head)) and "," in "".join(head)


def _find_delimiter(lines: list[str], decimal: str | None) -> str:
    if decimal == "," and _may_be_decimals(lines):
        return ";"
    head = [line[:100_000] for line in islice(filter(str.strip, lines), HEAD_ROWS)]
    agreement = {}
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            widths = [len(row) for row in csv.reader(head, delimiter=delimiter)]
            for width, rows in Counter(widths).most_common(1):
                if width > 1 and not (delimiter == decimal and widths[0] == 1):
                    agreement[delimiter] = rows / len(widths)
    if not set(agreement) - {"\t"} and _is_aligned(head, has_tabs=bool(agreement)):
        return " "
    if agreement:
        return max(agreement, key=agreement.__getitem__)
    # One column, or lines so long that the cut above hid how they agree.
    return max(";\t|" if decimal == "," else ",;\t|", key="".join(head[:1]).count)


def _is_aligned(head: list[str], *, has_tabs: bool) -> bool:
    """Whether blanks divide the rows into cells, mostly numbers, that tabs alone would not."""
    rows = [re.findall(r'"[^"]*"|\S+', line) for line in head[1:]]
    if has_tabs and not all(re.search(r"[\d.]  +[-\d]", line) for line in head[1:]):
        return False
    return bool(rows) and all(
        len(row) > 1 and 2 * sum(map(is_number, row)) > len(row) for row in rows
    )


def _records(source: str, lines: list[str], start: int, delimiter: str) -> Iterator[_Record]:
    """The records after line `start` that are not blank."""
    # The extra line ends up inside a record only if a quote was left open.
    rest = chain(islice(lines, start, None), ["\n"])
    spaced = (line.replace("\t", " ") for line in rest) if delimiter == " " else rest
    reader = csv.reader(spaced, delimiter=delimiter, skipinitialspace=True)
    first = start + 1
    try:
        for cells in reader:
            last = start + reader.line_num
            if last > len(lines) >= first:
                raise csv.Error("the file ends inside it")
            if extent(cells):
                yield _Record(first, last, cells)
            first = last + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {first}: a quote is not closed ({error})") from None


def _parse_plain(
    lines: list[str], start: int, delimiter: str, width: int, used: int
) -> tuple[pa.Table, Indices, Indices] | None:
    """The rows at Arrow's speed, if each line is blank or has `width` cells, empty past `used`."""
    names = [str(j) for j in range(width)]
    blocks, step = [], _CELLS_PER_BLOCK // width
    for begin in range(start, len(lines), step):
        block = ["\r\n" if line.isspace() else line for line in lines[begin : begin + step]]
        text = "".join(block)
        if delimiter == " " or ('"' in text and (text.count('"') % 2 or f'{delimiter} "' in text)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text.encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
                pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != len(block):
            return None
        blocks.append(table)
    if not blocks:
        return None
    table = pa.concat_tables(blocks)
    if any(_filled(column).any() for column in table.columns[used:]):
        return None
    table = table.select(names[:used])
    filled = np.zeros(len(table), dtype=np.bool_)
    for column in table.columns:
        filled |= _filled(column)
        if filled.all():
            break
    numbers = start + 1 + np.flatnonzero(filled)
    return (table if filled.all() else table.filter(filled)), numbers, numbers


def _filled(column: Cells) -> Mask:
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))


def _parse_any(
    source: str, lines: list[str], start: int, delimiter: str, top: _Record
) -> tuple[pa.Table, Indices, Indices]:
    """The rows, however they are padded, quoted or ended."""
    width, needed = len(top.cells), extent(top.cells)
    schema = pa.schema([(str(j), pa.string()) for j in range(width)])
    records = _records(source, lines, start, delimiter)
    batches, first, last = [], [], []
    while block := list(islice(records, _CELLS_PER_BLOCK // width)):
        for first_line, last_line, cells in block:
            if len(cells) != width:
                if len(cells) < needed or extent(cells) > width:
                    raise _ragged(source, lines, first_line, cells, top)
                cells[:] = (cells + [""] * width)[:width]
            first.append(first_line)
            last.append(last_line)
        columns = zip(*(record.cells for record in block), strict=True)
        batches.append(pa.record_batch(list(columns), schema=schema))
    table = pa.Table.from_batches(batches, schema)
    return table, np.array(first, dtype=np.intp), np.array(last, dtype=np.intp)


def _ragged(source: str, lines: list[str], line: int, cells: list[str], top: _Record) -> InputError:
    cause = "fill in the separators"
    if len(cells) > len(top.cells):
        cause = "quote cells that hold the separator (decimal commas too), check --delimiter"
    return InputError(
        f"{source}, line {line}: {quoted(lines[line - 1].strip())} has"
        f" {counted(len(cells), 'cell')} but line {top.first_line} has {len(top.cells)};"
        f" {cause}, or leave out whichever is not part of the table with --skip-lines {line}"
    )
