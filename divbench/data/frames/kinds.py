"""Decide what a column is: numbers, categories, or something that is not a feature."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from divbench._support.arrays import Array
from divbench._support.errors import InputError
from divbench._support.wording import fold, listed, quoted
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.labels import Categories, categories_of

AN_ID, IDS_OR_TEXT = "an id", "ids or free text"

# Up to this many different numbers, among text, are levels such as 1, 2 and 5+.
_FEW_VALUES = 20
# Text among numbers is a slip if it is in this share of the cells, or has this few spellings.
_STRAY_SHARE, _FEW_MARKERS = 0.05, 5
# A level that one table lacks is pointed out if chance would do that less often than this.
_ONE_SIDED_LEVEL = 0.01
_SENTINELS = (-999, -9999, -99999)

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*|index|idx|level_0|row(.?(no|num|number|names?))?"
    r"|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)
# Ids only if nearly all their values differ.
_KEY_NAME = re.compile(
    r"(?i)(.*[\W_])?(number|no\.?|nr|key|code|patient|subject|participant|sample|record|case)"
)
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?((?<!to[\W_])date|datetime|timestamp)([\W_].*)?")
_FAILED_FORMULA = re.compile(r"(?i)[-+]?inf(inity)?|#\S+[!?]")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d{{4}}-\d\d|\d\d?:\d\d(:\d\d(\.\d+)?)?"
    rf"|(\d\d?[- ])?{_MONTH}[- ]\d[\d, ]*)([T ].*)?"
)
_ZONED = r"[T ]\d\d.*(Z|[-+]\d\d(:?\d\d)?)$"
_SEPARATED = re.compile(r"[-+]?\d[\d.,' \u00a0\u202f\u2019]*\d([eE][-+]?\d+)?")
_DECORATED = re.compile(r"[-+(<>~'$€£¥=\s]*[.,]?\d[\d.,\s]*(?:[eEdD][-+]?\d+)?\s*([^\d\]]{0,8})")


@dataclass(frozen=True)
class Feature:
    """A column's values in one table after another, NaN where missing; codes if it has levels."""

    values: Array
    levels: tuple[str, ...] | None = None
    warnings: tuple[str, ...] = ()


def judge(
    columns: Sequence[SheetColumn], *, wanted: bool, categorical: bool, keep_case: bool
) -> Feature | str:
    """One column of several tables as a feature, or the reason that it is not one.

    A column that is `wanted` or `categorical` by name becomes a feature if it possibly can.
    """
    if not wanted and not categorical and all(map(_is_index, columns)):
        return "a saved index"
    if categorical or any(column.is_typed_category for column in columns):
        return _as_categories(columns, True, keep_case)
    # A table in which the column is empty says nothing about its kind.
    filled = [column for column in columns if _filled(column)]
    if not wanted and (reason := _not_a_feature(filled)):
        return reason
    if all(map(_is_date, filled)) or _are_measurements(filled):
        return Feature(as_measurements(columns), warnings=tuple(_doubts(columns, wanted)))
    return _as_categories(columns, wanted, keep_case)


def as_measurements(columns: Sequence[SheetColumn]) -> Array:
    """The numbers of one table after another, with dates in days. Any other cell is an error."""
    filled = [column for column in columns if _filled(column)]
    if all(map(_is_date, filled)):
        return np.concatenate([_days(each) if each in filled else each.numbers for each in columns])
    for column in columns:
        if column.unreadable.any():
            raise _not_a_number(column)
    return np.concatenate([column.numbers for column in columns])


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def _is_index(column: SheetColumn) -> bool:
    return column.sheet.is_index(column.index) and _filled(column) > 0


def _not_a_feature(columns: Sequence[SheetColumn]) -> str | None:
    if not columns:
        return "empty"
    if all(map(_is_id, columns)):
        return AN_ID
    first = columns[0]
    if first.sheet.is_unnamed(first.index) and 2 * _filled(first) < len(first.sheet):
        return "unnamed and mostly empty"
    # Spreadsheets and databases write dates as large numbers.
    named = _DATE_NAME.fullmatch(first.name)
    if all(_is_date(each) or (named and np.fmin.reduce(each.numbers) > 1e4) for each in columns):
        return "dates"
    return None


def _filled(column: SheetColumn) -> int:
    return int(np.count_nonzero(~np.isnan(column.numbers) | column.unreadable))


def _is_id(column: SheetColumn) -> bool:
    if not _is_whole(column.numbers):
        return False
    values = column.numbers[~np.isnan(column.numbers)]
    if is_named_as_id(column.name) or column.sheet.is_unnamed(column.index):
        return True
    if len(column.sheet.columns) == 1 or len(values) < 20:
        return False
    if _KEY_NAME.fullmatch(column.name):
        return len(np.unique(values)) > 0.9 * len(values)
    # Row numbers under any name, in any order.
    return bool(np.ptp(values) + 1 == len(values) == len(np.unique(values)))


def _is_whole(values: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def _doubts(columns: Sequence[SheetColumn], wanted: bool) -> Iterator[str]:
    """Warnings about numbers that may not be measurements."""
    name, values = quoted(columns[0].name), columns[0].numbers
    rises = len(values) >= 20 and _is_whole(values) and (np.diff(values) > 0).all()
    if rises and not wanted:
        yield f"column {name} rises with every row; if it is an id or a time, leave it out"
    for column in columns:
        values, lowest = column.numbers, np.fmin.reduce(column.numbers)
        if lowest in _SENTINELS and not (values[values > lowest] < lowest / 2).any():
            yield (
                f"column {name} holds {lowest:g}, far below its other values;"
                f" if that stands for missing, blank it or pass --na={lowest:g}"
            )
            break


def _is_date(column: SheetColumn) -> bool:
    if pa.types.is_temporal(column.cells.type):
        return True
    return 2 * int(column.unreadable.sum()) > _filled(column) and _mostly(_DATE, column.examples())


def _are_measurements(columns: Sequence[SheetColumn]) -> bool:
    """Whether the cells are meant as numbers, even if some or all cannot be read as such."""
    bad = sum(int(column.unreadable.sum()) for column in columns)
    if not bad:
        return True
    texts = list({text: None for each in columns for text in each.examples(each.unreadable)})
    if all(map(_FAILED_FORMULA.fullmatch, texts)) or _mostly(_SEPARATED, texts):
        return True
    numbers = np.concatenate([column.numbers[~np.isnan(column.numbers)] for column in columns])
    stray = bad <= min(len(numbers), max(2, _STRAY_SHARE * len(numbers)))
    distinct = len(np.unique(numbers))
    numbers_are_slips = distinct <= _FEW_VALUES and len(numbers) <= _STRAY_SHARE * bad
    if _are_many(distinct, len(numbers)) and not numbers_are_slips:
        # Codes such as a ticket's are whole where they are numbers, and varied where they are not.
        fractional = 2 * len(numbers) > bad and not _is_whole(numbers)
        if stray or fractional or len(texts) <= _FEW_MARKERS:
            return True
    elif stray:
        return bad < 2 * len(texts) or fold(columns[0].name) in map(fold, texts)
    # "12.5 kg" and "7%" are measurements, but "36 months" and "2nd" can be categories.
    matches = [match for match in map(_DECORATED.fullmatch, texts) if match]
    one_unit = len({match[1] for match in matches}) <= 3
    return 2 * len(matches) > len(texts) and one_unit and _are_many(len(texts), bad)


def _are_many(distinct: int, cells: int) -> bool:
    return distinct > _FEW_VALUES or not _repeat(distinct, cells)


def _repeat(distinct: int, cells: int) -> bool:
    """Whether values are used twice on average. Many used just twice are ids in two tables."""
    return distinct <= 2 or 2 * distinct + (distinct > _FEW_VALUES) <= cells


def _mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)


def _days(column: SheetColumn) -> Array:
    try:
        moments = column.cells
        if not pa.types.is_timestamp(moments.type):
            zoned = pc.any(pc.match_substring_regex(column.text, _ZONED)).as_py()
            moments = column.text.cast(pa.timestamp("us", "UTC" if zoned else None))
        microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    except pa.ArrowException:
        raise InputError(
            f"{column.sheet.source}, column {quoted(column.name)}: only dates written as"
            " 2024-01-31 or 2024-01-31 12:30:00, all with a time zone or all without, can be a"
            " feature"
        ) from None
    return np.asarray(microseconds, dtype=np.float64) / 86_400e6


def _as_categories(columns: Sequence[SheetColumn], wanted: bool, keep_case: bool) -> Feature | str:
    if not wanted and not _values_repeat(columns):
        return IDS_OR_TEXT
    found = categories_of(columns, keep_case=keep_case)
    values = np.where(found.codes < 0, np.nan, found.codes)
    return Feature(values, found.values or None, (*found.warnings, *_one_sided(columns, found)))


def _values_repeat(columns: Sequence[SheetColumn]) -> bool:
    """In all the tables together, or in one with enough cells to tell."""
    texts = [pc.utf8_lower(column.text.unique().drop_null()) for column in columns]
    cells = [len(column.text) - column.text.null_count for column in columns]
    parts = [(pa.concat_arrays(texts), sum(cells))]
    parts += [(text, n) for text, n in zip(texts, cells, strict=True) if n > _FEW_VALUES]
    return any(_repeat(len(text.unique()), n) for text, n in parts)


def _one_sided(columns: Sequence[SheetColumn], found: Categories) -> Iterator[str]:
    """A warning of common levels in one table only, which are often two codings of one thing."""
    if len(columns) != 2:
        return
    sides = np.split(found.codes, [len(columns[0].sheet)])
    counts = [np.bincount(side[side >= 0], minlength=len(found.values)) for side in sides]
    alone = []
    for column, own, other in zip(columns, counts, counts[::-1], strict=True):
        chance = (own.sum() / max(own.sum() + other.sum(), 1)) ** own
        if len(only := np.flatnonzero((other == 0) & (chance * len(own) < _ONE_SIDED_LEVEL))):
            levels = listed((quoted(found.values[k]) for k in only), 3)
            alone.append(f"{levels} only in {column.sheet.source}")
    if alone:
        yield f"column {quoted(columns[0].name)} has {'; '.join(alone)}"


def _not_a_number(column: SheetColumn) -> InputError:
    rows = np.flatnonzero(column.unreadable)
    row, sheet = int(rows[0]), column.sheet
    cell = column.text[row].as_py()
    fix = "correct it, or use --na, --categorical or --exclude"
    if sheet.origin is None:
        fix = "correct it, or leave the column out"
    elif _SEPARATED.fullmatch(cell):
        fix = "name the decimal mark with --decimal ',' or --decimal '.', or correct it"
    elif sheet.lines is not None and _is_stray_row(column, row):
        what = "a second header" if fold(cell) == fold(column.name) else "units, a title or a note"
        fix = f"if that row holds {what}, pass --skip-lines {sheet.lines[row]}; else {fix}"
    more = f" (nor are {len(rows) - 1:,} more in this column)" if len(rows) > 1 else ""
    return column.error_at(row, f"is not a finite number{more}; {fix}")


def _is_stray_row(column: SheetColumn, row: int) -> bool:
    others = (SheetColumn(column.sheet, j) for j in range(min(len(column.sheet.columns), 20)))
    return all(np.isnan(other.numbers[row]) for other in others)
