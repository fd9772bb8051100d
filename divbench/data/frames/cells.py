"""One column of a sheet: its text, its missing values, and its values as some kind of column."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from divbench._support.arrays import Array, Mask
from divbench._support.wording import quoted
from divbench.data.columns import Cells, Column, Date, Duration
from divbench.data.frames.names import as_known
from divbench.data.frames.sheet import Sheet

_MISSING = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"]
# These can be categories, but among numbers they mark a missing value.
_MISSING_NUMBER = ["none", "missing", "-", "--", "\u2013", "\u2014", "."]
_PADDING = ' \t\r\n"\u00a0\u202f\u200b\ufeff'
_EXAMPLES = 1000


@dataclass(frozen=True, eq=False)
class SheetColumn:
    """Column `index` of a sheet.

    `na` lists further spellings of a missing value, and `never_missing` those that are not one.
    """

    sheet: Sheet
    index: int
    na: Sequence[str] = ()
    never_missing: Sequence[str] = ()

    @classmethod
    def named(cls, sheet: Sheet, name: str, na: Sequence[str] = ()) -> SheetColumn | None:
        (own,) = as_known([name.strip()], sheet.names)
        return cls(sheet, sheet.names.index(own), na) if own in sheet.names else None

    @property
    def name(self) -> str:
        return self.sheet.names[self.index]

    @cached_property
    def cells(self) -> Cells:
        cells = self.sheet.columns[self.index]
        return cells.cast(cells.type.value_type) if self.is_typed_category else cells

    @property
    def is_typed_category(self) -> bool:
        return bool(pa.types.is_dictionary(self.sheet.columns[self.index].type))

    @cached_property
    def written(self) -> Cells:
        """The cells as text. Padding is dropped, unless their type says that they are levels."""
        cells = as_text(self.cells)
        return cells if self.is_typed_category else pc.utf8_trim(cells, _PADDING)

    @cached_property
    def text(self) -> Cells:
        """`written`, with null where a value is missing."""
        usual = [] if self.is_typed_category else _MISSING
        text = _without(self.written, [*usual, *(token.strip().lower() for token in self.na)])
        if not self.never_missing:
            return text
        spared = pc.is_in(self.written, pa.array(self.never_missing, text.type))
        return pc.if_else(spared, self.written, text)

    @cached_property
    def amounts(self) -> Cells:
        """`text` as it is read where it is not a category: with points, and fewer markers."""
        text, decimal = _without(self.text, _MISSING_NUMBER), self.sheet.decimal
        if self.sheet.grouped:
            separator = "[{}' \u00a0\u202f\u2019]".format("," if decimal == "." else ".")
            pattern = rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?$"
            joined = pc.replace_substring_regex(text, separator, "")
            text = pc.if_else(pc.match_substring_regex(text, pattern), joined, text)
        if decimal == ",":
            # A point that is left in a number has no meaning in this file.
            text = pc.replace_substring_regex(
                text, r"^([-+\x{2212}]?\d*\.\d*([eE][-+]?\d+)?)$", r"\1!"
            )
            text = pc.replace_substring_regex(text, r"(^|[^a-z]),(\d)", r"\1.\2")
        return text

    @cached_property
    def likely(self) -> Column:
        """Durations or dates if most cells look so, and otherwise numbers."""
        for kind in (Duration, Date):
            if kind.is_stored_as(self.cells.type):
                return kind(self.name)
        if self._plain_numbers is None:
            texts = examples(self.amounts)
            for kind in (Duration, Date):
                if 2 * sum(map(kind.is_written_as, texts)) > len(texts):
                    return kind(self.name)
        return Column(self.name)

    @cached_property
    def missing(self) -> Mask:
        if self._plain_numbers is not None:
            return np.isnan(self.numbers) & ~self.unreadable
        is_typed = self.likely.is_stored_as(self.cells.type)
        return np.asarray((self.cells if is_typed else self.amounts).is_null())

    @property
    def numbers(self) -> Array:
        """The values, with NaN for the cells that are missing or `unreadable`."""
        return self._as_numbers[0]

    @property
    def unreadable(self) -> Mask:
        """The cells that are neither finite numbers nor missing."""
        return self._as_numbers[1]

    def read(self, column: Column) -> tuple[Array, Mask]:
        """The values as those of `column`, and the cells that are neither such nor missing."""
        if type(column) is Column:
            return self._as_numbers
        if column.is_stored_as(self.cells.type):
            return _values(column, self.cells)
        return _values(column, self.amounts if column.levels is None else self.text)

    def cell_at(self, row: int) -> str:
        cell = quoted(self.written[row].as_py())
        return f"{self.sheet.place(row)}, column {quoted(self.name)}: {cell}"

    @cached_property
    def _plain_numbers(self) -> Array | None:
        """The quick way, for numbers that need no tidying."""
        is_text = self.cells.type in (pa.string(), pa.large_string())
        if Column.is_stored_as(self.cells.type) or (is_text and self.sheet.decimal == "."):
            with suppress(pa.ArrowInvalid):
                self.cells.slice(0, 100).cast(pa.float64(), safe=False)  # a long cast fails slowly
                return np.asarray(self.cells.cast(pa.float64(), safe=False))
        return None

    @cached_property
    def _as_numbers(self) -> tuple[Array, Mask]:
        values, unreadable = self._plain_numbers, np.zeros(len(self.sheet), dtype=np.bool_)
        if values is None:
            values, unreadable = _values(Column(self.name), self.amounts)
        for token in self.na:
            with suppress(ValueError):
                values = np.where(values == float(token), np.nan, values)
        infinite = np.isinf(values)
        finite = np.where(infinite, np.nan, values) if infinite.any() else values
        return finite, unreadable | infinite


def as_text(cells: Cells) -> Cells:
    # Arrow would write a duration as a count of its unit.
    if not (pa.types.is_duration(cells.type) or pa.types.is_union(cells.type)):
        with suppress(pa.ArrowException):  # lists, structures and bytes
            return cells.cast(pa.large_string())
    each = (None if cell is None else str(cell) for cell in cells.to_pylist())
    return pa.array(each, pa.large_string())


def examples(text: Cells) -> list[str]:
    """Some of the distinct texts."""
    return list(text.drop_null().slice(0, _EXAMPLES).unique().to_pylist())


def _values(column: Column, cells: Cells) -> tuple[Array, Mask]:
    values = column.read(cells)
    return values, np.isnan(values) & np.asarray(cells.is_valid())


def _without(text: Cells, tokens: list[str]) -> Cells:
    missing = pc.is_in(pc.ascii_lower(text), pa.array(tokens, text.type))
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text
