"""Decide from its cells what a column is: amounts, categories, or something that is no feature."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from divbench._support.arrays import Array
from divbench._support.errors import InputError
from divbench._support.wording import columns_named, fold, listed, quoted
from divbench.data.columns import EXACT_DIGITS, Column, Date, LeftOut
from divbench.data.frames.cells import SheetColumn, as_text, examples
from divbench.data.frames.labels import Categories, categories_of

_AN_ID, _IDS_OR_TEXT = "an id", "ids or free text"

# Up to this many different numbers, among text, are levels such as 1, 2 and 5+.
_FEW_VALUES = 20
# Text among numbers is a slip if it is in this share of the cells, or has this few spellings.
_STRAY_SHARE, _FEW_MARKERS = 0.05, 5
# The values of an id differ in more than this share of the rows.
_UNIQUE_SHARE = 0.9
# A level that one table lacks is pointed out if chance would do that less often than this.
_ONE_SIDED_LEVEL = 0.01
_SENTINELS = (-999, -9999, -99999)
# Spreadsheets and databases write dates as numbers above this.
_LEAST_DATE_NUMBER = 10_000
# Shorter numbers with a leading zero are more often months, or times such as 0830.
_SHORTEST_CODE = 5
_CELLS_QUOTED = 5

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*)|.*[a-z](Id|ID)")
_KEY_NAME = re.compile(
    r"(?i)index|idx|level_0|row(.?(no|num|number|names?))?|#"
    r"|(.*[\W_])?(number|no\.?|nr\.?|key|code|patient|subject|participant|sample|record|case)"
)
_SUBJECT_NAME = re.compile(
    r"(?i)(subject|patient|participant|person|speaker|customer|user)[\W_]*(id|no|nr|number|code)?"
)
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?((?<!to[\W_])date|datetime|timestamp)([\W_].*)?")
_FAILED_FORMULA = re.compile(r"(?i)[-+]?inf(inity)?|#\S+[!?]")
# A number with any decimal mark and digit grouping, and one with a sign or unit beside it.
_GROUPED = r"\d{1,3}(?:(?:,\d\d)*[.,' \u00a0\u202f\u2019]\d{3})+"
_MARKED = rf"(?:{_GROUPED}|\d+|(?=[.,]\d))(?:[.,]\d+)?(?:[eEdD][-+]?\d+)?"
_SEPARATED = re.compile(rf"[-+\u2212]?{_MARKED}")
_WITH_UNIT = re.compile(rf"[-+(<>~'$€£¥=\s]*{_MARKED}\s*([^\d\s\]]{{0,8}})")


@dataclass(frozen=True)
class Feature:
    """A column's values in one table after another, NaN where missing."""

    column: Column
    values: Array
    warnings: tuple[str, ...] = ()


class Refusal(InputError):
    """Why a column cannot be read, and what would mend it."""

    def __init__(self, name: str, problem: str, fix: str) -> None:
        super().__init__(name, problem, fix)
        self.name, self.problem, self.fix = name, problem, fix

    def __str__(self) -> str:
        return f"{self.problem}; {self.fix}"


def refuse(refusals: Sequence[Refusal]) -> None:
    """Raise them as one error, so that the user can mend them all at once."""
    if refusals:
        parts = [each.problem for each in refusals[:_CELLS_QUOTED]]
        if rest := [each.name for each in refusals[_CELLS_QUOTED:]]:
            parts.append(f"likewise {columns_named(rest, len(rest))}")
        raise InputError("; ".join([*parts, *dict.fromkeys(each.fix for each in refusals)]))


def judge(
    columns: Sequence[SheetColumn], *, wanted: bool, categorical: bool, keep_case: bool
) -> Feature | str:
    """One column of several tables as a feature, or the reason that it is not one.

    A column that is `wanted` or `categorical` by name becomes a feature if it possibly can.
    """
    if categorical or any(each.is_typed_category for each in columns):
        return _as_categories(columns, keep_case)
    # A table in which the column is empty says nothing about its kind.
    filled = [each for each in columns if not each.missing.all()]
    if not wanted and (reason := _not_a_feature(filled)):
        return reason
    likely = next((each.likely for each in filled if type(each.likely) is not Column), None)
    column = type(likely or columns[0].likely)(columns[0].name)
    if not _are_codes(filled) and _are_amounts(filled, column):
        values = np.concatenate([amounts_of(each, column) for each in columns])
        return Feature(column, values, () if likely else tuple(_doubts(columns, wanted)))
    return _as_categories(columns, keep_case) if wanted or _text_repeats(columns) else _IDS_OR_TEXT


def amounts_of(cells: SheetColumn, column: Column) -> Array:
    """The cells as numbers, durations or dates. One that is neither such nor missing is refused."""
    values, unreadable = cells.read(column)
    if not len(rows := np.flatnonzero(unreadable)):
        return values
    row, sheet = int(rows[0]), cells.sheet
    fix = "correct it, or use --na, --categorical or --exclude"
    if sheet.origin is None:
        fix = "correct it, or leave the column out"
    elif type(column) is Column and _SEPARATED.fullmatch(cells.written[row].as_py()):
        fix = "name the decimal mark with --decimal ',' or --decimal '.', or correct it"
    elif sheet.lines is not None and all(np.isnan(each.numbers[row]) for each in _beside(cells)):
        what = "a second header" if _is_heading(cells, row) else "units, a title or a note"
        fix = f"if that row holds {what}, pass --skip-lines {sheet.lines[row]}; else {fix}"
    more = f" (nor are {len(rows) - 1:,} more in this column)" if len(rows) > 1 else ""
    raise Refusal(cells.name, f"{cells.cell_at(row)} is not {column.noun}{more}", fix)


def likely_subjects(names: Sequence[str], unused: Sequence[LeftOut]) -> list[str]:
    """The columns that could name subjects if their values repeat, the likeliest first."""
    named = [name for form in (_SUBJECT_NAME, _ID_NAME) for name in names if form.fullmatch(name)]
    return named + [each.name for each in unused if each.reason in (_AN_ID, _IDS_OR_TEXT)]


def _not_a_feature(columns: Sequence[SheetColumn]) -> str | None:
    if not columns:
        return "empty"
    first = columns[0]
    if first.sheet.is_unnamed(first.index) and first.missing.mean() > 0.5:
        return "unnamed and mostly empty"
    if all(map(_is_date, columns)):
        return "dates"
    return _AN_ID if all(map(_is_id, columns)) else None


def _is_date(cells: SheetColumn) -> bool:
    if type(cells.likely) is Column and _DATE_NAME.fullmatch(cells.name):
        return bool(np.fmin.reduce(cells.numbers) > _LEAST_DATE_NUMBER)
    return isinstance(cells.likely, Date)


def _is_id(cells: SheetColumn) -> bool:
    """Whole numbers that do not repeat, and that are named as ids or only count the rows."""
    if type(cells.likely) is not Column or not _are_whole(cells.numbers):
        return False
    sheet, values = cells.sheet, cells.numbers[~np.isnan(cells.numbers)]
    if 2 * len(values) <= np.count_nonzero(~cells.missing):
        return False
    is_telling = len(sheet.columns) > 1 and len(values) >= _FEW_VALUES
    is_named = _ID_NAME.fullmatch(cells.name) or sheet.is_unnamed(cells.index)
    if not (is_named or (is_telling and _KEY_NAME.fullmatch(cells.name))):
        return is_telling and bool(np.ptp(values) + 1 == len(values) == len(np.unique(values)))
    distinct = len(cells.text.drop_null().unique())
    if distinct > _UNIQUE_SHARE * len(values):
        return True
    # An id repeats where its whole row does. The other columns then say all that it says.
    if not is_telling or distinct <= _FEW_VALUES:
        return False
    table = pa.table({str(j): as_text(each) for j, each in enumerate(sheet.columns)})
    others = [name for name in table.column_names if name != str(cells.index)]
    rows, without = (len(table.group_by(by).aggregate([])) for by in (table.column_names, others))
    return min(distinct, without) > _UNIQUE_SHARE * rows


def _are_whole(values: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def _are_codes(columns: Sequence[SheetColumn]) -> bool:
    """Digits of one width that a number would spoil, as 02134, or more than a float holds."""
    for cells in columns:
        if type(cells.likely) is Column and _are_whole(cells.numbers):
            head = map(str.strip, examples(as_text(cells.cells.slice(0, 1000))))
            texts = [text for text in head if text.isdecimal()]
            width = len(texts[0]) if len(set(map(len, texts))) == 1 else 0
            if width > EXACT_DIGITS or (width >= _SHORTEST_CODE and min(texts)[0] == "0"):
                return True
    return False


def _are_amounts(columns: Sequence[SheetColumn], column: Column) -> bool:
    """Whether the cells are meant as those of `column`, even if some or all cannot be read so."""
    read = [each.read(column) for each in columns]
    spoilt = [(cells, bad) for cells, (_, bad) in zip(columns, read, strict=True) if bad.any()]
    if not spoilt:
        return True
    bad = sum(int(rows.sum()) for _, rows in spoilt)
    texts = list({text for cells, rows in spoilt for text in examples(cells.text.filter(rows))})
    separated = [text for text in texts if _SEPARATED.fullmatch(text)]
    if all(map(_FAILED_FORMULA.fullmatch, texts)) or 2 * len(separated) > len(texts):
        return True
    values = np.concatenate([each[~np.isnan(each)] for each, _ in read])
    are_stray = bad <= min(len(values), max(2, _STRAY_SHARE * len(values)))
    distinct = len(np.unique(values))
    values_are_slips = distinct <= _FEW_VALUES and len(values) <= _STRAY_SHARE * bad
    if _are_many(distinct, len(values)) and not values_are_slips:
        # Codes such as a ticket's are whole where they are numbers, and varied where they are not.
        are_measured = type(column) is not Column or not _are_whole(values)
        if are_stray or len(texts) <= _FEW_MARKERS or (are_measured and 2 * len(values) > bad):
            return True
    elif are_stray:  # a few whole numbers and a word are categories, however rare the word
        cells, row = spoilt[0][0], int(spoilt[0][1].argmax())
        beside = _beside(cells)
        is_a_note = bool(beside) and all(each.missing[row] for each in beside)
        is_a_slip = bad < 2 * len(texts) and not _are_whole(values)
        return is_a_note or is_a_slip or _is_heading(cells, row)
    # "12.5 kg" and "7%" are measurements, but "36 months" and "2nd" can be categories.
    matches = [match for match in map(_WITH_UNIT.fullmatch, texts) if match]
    one_unit = len({match[1] for match in matches}) <= 3
    return 2 * len(matches) > len(texts) and one_unit and _are_many(len(texts), bad)


def _beside(cells: SheetColumn) -> list[SheetColumn]:
    """Some other columns of its sheet."""
    first = range(min(len(cells.sheet.columns), _FEW_VALUES))
    return [SheetColumn(cells.sheet, j) for j in first if j != cells.index]


def _is_heading(cells: SheetColumn, row: int) -> bool:
    return fold(cells.written[row].as_py()) == fold(cells.name)


def _are_many(distinct: int, cells: int) -> bool:
    return distinct > _FEW_VALUES or not _repeat(distinct, cells)


def _repeat(distinct: int, cells: int) -> bool:
    """Whether values are used twice on average. Many used just twice are ids in two tables."""
    return distinct <= 2 or 2 * distinct + (distinct > _FEW_VALUES) <= cells


def _text_repeats(columns: Sequence[SheetColumn]) -> bool:
    """In all the tables together, or in one with enough cells to tell."""
    texts = [pc.utf8_lower(column.text.unique().drop_null()) for column in columns]
    cells = [len(column.text) - column.text.null_count for column in columns]
    parts = [(pa.concat_arrays(texts), sum(cells))]
    parts += [(text, n) for text, n in zip(texts, cells, strict=True) if n > _FEW_VALUES]
    return any(_repeat(len(text.unique()), n) for text, n in parts)


def _as_categories(columns: Sequence[SheetColumn], keep_case: bool) -> Feature:
    found = categories_of(columns, keep_case=keep_case)
    values = np.where(found.codes < 0, np.nan, found.codes)
    column = Column(columns[0].name, found.values or None)
    return Feature(column, values, (*found.warnings, *_one_sided(columns, found)))


def _doubts(columns: Sequence[SheetColumn], wanted: bool) -> Iterator[str]:
    """Warnings about numbers that may not be measurements."""
    name, values = quoted(columns[0].name), columns[0].numbers
    rises = len(values) >= _FEW_VALUES and _are_whole(values) and (np.diff(values) > 0).all()
    if rises and not wanted:
        yield f"column {name} rises with every row; if it is an id or a time, leave it out"
    for column in columns:
        values, lowest = column.numbers, np.fmin.reduce(column.numbers)
        if lowest in _SENTINELS and not (values[values > lowest] < lowest / 2).any():
            yield (
                f"column {name} holds {lowest:g}, far below its other values;"
                f" if that stands for missing, blank it or pass --na={lowest:g}"
            )


def _one_sided(columns: Sequence[SheetColumn], found: Categories) -> Iterator[str]:
    """A warning of common levels in one table only, which are often two codings of one thing."""
    if len(columns) != 2:
        return
    sides = np.split(found.codes, [len(columns[0].sheet)])
    counts = [np.bincount(side[side >= 0], minlength=len(found.values)) for side in sides]
    alone = []
    for column, own, other in zip(columns, counts, counts[::-1], strict=True):
        probability = (own.sum() / max(own.sum() + other.sum(), 1)) ** own
        if len(only := np.flatnonzero((other == 0) & (probability * len(own) < _ONE_SIDED_LEVEL))):
            levels = listed((quoted(found.values[k]) for k in only), 3)
            alone.append(f"{levels} only in {column.sheet.source}")
    if alone:
        yield f"column {quoted(columns[0].name)} has {'; '.join(alone)}"
