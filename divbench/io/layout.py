"""Find the table among the first rows of a text file or worksheet: titles, header, decimal mark."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import quoted
from divbench.data.frames.limits import check_size

HEAD_ROWS = 100

_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# What a numeric column may hold by mishap, and no header would.
_FAILED_NUMBER = re.compile(r"(?i)|na|n/a|nan|null|\?|-?inf|#\S+[!?]|#n/a|[-+]?\d*\.\d+\s*\S+")


@dataclass(frozen=True)
class Layout:
    """The table begins at row `start` of those examined, with `headings` if it has any."""

    start: int
    headings: list[str] | None
    notes: list[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def bare(cell: str) -> str:
    """A cell without padding, nor the quotes that padding hid from the parser."""
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def extent(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that is filled."""
    return next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)


def find_layout(source: str, head: Sequence[Sequence[str]], options: Options) -> Layout:
    """`head` holds the first rows that are not blank."""
    if not head:
        raise InputError(f"{source} is empty")
    check_size(source, 0, max(map(len, head)))
    rows = [[bare(cell) for cell in row] for row in head]
    start = _count_titles(rows)
    first, body = rows[start], rows[start + 1 :]
    header = _is_header(first, body) if options.header is None else options.header
    notes = []
    if start:
        title = quoted(next(filter(None, rows[0]), ""))
        if not header and options.header is None:
            raise InputError(
                f"{source}: the first row, {title}, has fewer cells than the data; if it is a"
                " title pass --no-header, and if numbers have decimal commas, --decimal ','"
            )
        notes.append(f"{source}: skipped the {start}-row title {title}")
    if options.header is None and not header:
        notes.append(f"{source} has no header (else pass --header); columns are x0, x1, ...")
    elif options.header is None and any(map(is_number, first)):
        notes.append(f"{source}: took the first row for a header (else pass --no-header)")
    if header and first[0].startswith("# "):
        first[0] = first[0][2:]
    return Layout(start, first if header else None, notes)


def has_decimal_commas(body: Sequence[Sequence[str]]) -> bool:
    """Whether some number can only be read with a decimal comma, and none has a point."""
    cells = [cell.strip() for row in body for cell in row]
    return not any(map(_WITH_POINT.fullmatch, cells)) and any(
        _WITH_COMMA.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells
    )


def _count_titles(rows: list[list[str]]) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    typical, width = median_high(filled), median_high(map(extent, rows))
    wordy = [not any(map(is_number, row)) for row in rows]
    for i, row in enumerate(rows[:-1]):
        heads_an_index = not row[0] and extent(row) >= width
        sparse = wordy[i] and 2 * filled[i] <= typical and not heads_an_index
        comment = row[0].startswith("#") and wordy[i + 1]
        above_a_header = filled[i] < typical and any(
            wordy[k]
            and filled[k] >= typical
            and not all(map(_FAILED_NUMBER.fullmatch, rows[k]))
            and not any(wordy[k + 1 : k + 4])
            for k in range(i + 1, min(i + 10, len(rows) - 1))
        )
        if not (sparse or comment or (above_a_header and not heads_an_index)):
            return i
    return 0


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    over_numbers: list[tuple[str, list[str]]] = []
    over_text: list[tuple[str, list[str]]] = []
    for j, cell in enumerate(first):
        cells = (row[j] for row in body if j < len(row))
        below = [each for each in cells if is_number(each) or not _FAILED_NUMBER.fullmatch(each)]
        if below:
            numeric = 2 * sum(map(is_number, below)) > len(below)
            (over_numbers if numeric else over_text).append((cell, below))
    recurs = [cell in below for cell, below in over_text]
    numbers = [(cell, below) for cell, below in over_numbers if is_number(cell)]
    if not numbers:
        return bool(over_numbers) or not recurs or not all(recurs)
    if any(not is_number(cell) and not _FAILED_NUMBER.fullmatch(cell) for cell, _ in over_numbers):
        return True
    if any(recurs):
        return False
    if any(cell and 10 * len(set(below)) <= len(below) for cell, below in over_text):
        return True
    return _are_numbered_columns(numbers)


def _are_numbered_columns(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether the top cells count up evenly, as years and the default names of pandas do."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell, _ in columns):
        return False
    tops = [int(cell) for cell, _ in columns]
    steps = {later - earlier for earlier, later in pairwise(tops)}
    below = [cell for _, cells in columns for cell in cells]
    fractional = 2 * sum(not cell.lstrip("-").isdecimal() for cell in below) > len(below)
    fractional = fractional and not any(cell in cells for cell, cells in columns)
    if tops == list(range(len(tops))):
        return fractional or len(tops) > 3
    return fractional and len(steps) == 1 and min(steps) > 0 and (len(tops) > 2 or steps == {1})
