"""Read one column's cells as numbers or as text."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from divbench._support.arrays import Array, Mask
from divbench._support.errors import InputError
from divbench._support.wording import quoted
from divbench.data.frames.sheet import Cells, Sheet

_MISSING = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "\\n"]
# These can be categories, but among numbers they mark a gap.
_MISSING_NUMBER = ["none", "missing", "-", "--", "\u2013", "\u2014", "."]
_PADDING = ' \t\r\n"\u00a0\u202f\u200b\ufeff'
_FIRST_CELLS = 1000
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True, eq=False)
class SheetColumn:
    """Column `index` of a sheet.

    `na` lists further spellings of a missing value, and `never_missing` those that are not one.
    """

    sheet: Sheet
    index: int
    na: Sequence[str] = ()
    never_missing: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.sheet.names[self.index]

    @cached_property
    def cells(self) -> Cells:
        cells = self.sheet.columns[self.index]
        return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells

    @property
    def is_typed_category(self) -> bool:
        return bool(pa.types.is_dictionary(self.sheet.columns[self.index].type))

    @property
    def is_typed_number(self) -> bool:
        kind = self.cells.type
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind)) or bool(
            pa.types.is_decimal(kind)
        )

    @cached_property
    def written(self) -> Cells:
        """The cells as text. Padding is dropped, unless their type says that they are levels."""
        try:
            cells = self.cells.cast(pa.large_string())
        except pa.ArrowException:  # lists, structures and bytes
            each = (None if cell is None else str(cell) for cell in self.cells.to_pylist())
            cells = pa.array(each, pa.large_string())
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

    @property
    def numbers(self) -> Array:
        """The values, with NaN for the cells that are missing or `unreadable`."""
        return self._parsed[0]

    @property
    def unreadable(self) -> Mask:
        """The cells that are neither finite numbers nor missing."""
        return self._parsed[1]

    @property
    def has_codes(self) -> bool:
        """Whether some cell has leading zeros or more digits than a float can hold."""
        return bool(pc.any(pc.match_substring_regex(self.text, r"^(0\d+|\d{16,})$")).as_py())

    def examples(self, rows: Mask | None = None) -> list[str]:
        """Some of the distinct texts, of all rows or of `rows`."""
        text = self.text if rows is None else self.text.filter(rows)
        return list(text.drop_null().slice(0, 1000).unique().to_pylist())

    def error_at(self, row: int, problem: str) -> InputError:
        cell = quoted(self.text[row].as_py())
        return InputError(f"{self.sheet.place(row)}, column {quoted(self.name)}: {cell} {problem}")

    @cached_property
    def _parsed(self) -> tuple[Array, Mask]:
        values, unreadable = self._parse()
        for token in self.na:
            with suppress(ValueError):
                values = np.where(values == float(token), np.nan, values)
        infinite = np.isinf(values)
        if infinite.any():
            values = np.where(infinite, np.nan, values)
        return values, unreadable | infinite

    def _parse(self) -> tuple[Array, Mask]:
        all_read = np.zeros(len(self.sheet), dtype=np.bool_)
        if self.is_typed_number:
            return _floats(self.cells), all_read
        plain = self.sheet.decimal == "." and pa.types.is_string(self.cells.type)
        if plain and (values := _floats_if_all(self.cells)) is not None:
            return values, all_read
        if 2 * len(self.text.slice(0, _FIRST_CELLS).unique()) > _FIRST_CELLS:
            return _parse_text(self.text, self.sheet)
        spellings = self.text.unique()  # they repeat, so read each once
        values, unreadable = _parse_text(spellings, self.sheet)
        found = np.asarray(pc.index_in(self.text, spellings))
        return values[found], unreadable[found]


def _parse_text(text: Cells, sheet: Sheet) -> tuple[Array, Mask]:
    text = _with_decimal_point(_without(text, _MISSING_NUMBER), sheet)
    for read in (_floats_if_all, _flags_if_all):
        if (values := read(text)) is not None:
            return values, np.zeros(len(text), dtype=np.bool_)
    text = pc.replace_substring(text, "\u2212", "-")
    readable = pc.match_substring_regex(text, _NUMBER)
    unreadable = np.asarray(pc.invert(readable).fill_null(False))
    return _floats(pc.if_else(readable, text, None)), unreadable


def _without(text: Cells, tokens: list[str]) -> Cells:
    missing = pc.is_in(pc.ascii_lower(text), pa.array(tokens, text.type))
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text


def _floats(cells: Cells) -> Array:
    return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)


def _floats_if_all(text: Cells) -> Array | None:
    try:
        # A failing cast is slow, so try a few cells first.
        _floats(text.slice(0, 100))
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _flags_if_all(text: Cells) -> Array | None:
    """True and False as 1 and 0, which is Arrow's reading of all four."""
    try:
        text.slice(0, 100).cast(pa.bool_())
        return _floats(text.cast(pa.bool_()))
    except pa.ArrowInvalid:
        return None


def _with_decimal_point(text: Cells, sheet: Sheet) -> Any:
    if sheet.grouped:
        separator = "[{}' \u00a0\u202f\u2019]".format("," if sheet.decimal == "." else ".")
        pattern = rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{sheet.decimal}]\d*)?$"
        joined = pc.replace_substring_regex(text, separator, "")
        text = pc.if_else(pc.match_substring_regex(text, pattern), joined, text)
    if sheet.decimal == ",":
        # A point that is left has no meaning in this file, and must not be read as a number.
        text = pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")
    return text
