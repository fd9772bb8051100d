"""The kinds of column. Each reads cells as floats, and shows a float as it would be written."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias, cast

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError
from divbench._support.wording import fold, quoted

# An Arrow array, with null where a value is missing. Arrow is imported only to read one.
Cells: TypeAlias = Any

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_FLAGS = {"false": 0.0, "true": 1.0}
EXACT_DIGITS = 15  # a float holds every number of this many

_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_CLOCK = re.compile(
    r"(?i)(?:([-+]?\d+) days?,? )?([-+]?)(\d+):([0-5]\d)(:[0-5]\d)?(\.\d+)?(?: ?([ap])m)?"
)
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_AMOUNTS = re.compile(rf"(?i)-?(?:(?:P(?:\d+D)?T)?(?:{_AMOUNT} ?)+|P\d+D)")
_AMBIGUOUS_AMOUNT = re.compile(r"(?i)-?[\d.]+ ?[dms]")  # 3D, 5 m, the 80s

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# With points, a short year needs two digits throughout, or 2.1.10 would be a date.
_DATE = re.compile(
    rf"(?i)([12]\d{{3}}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.][12]\d{{3}}"
    rf"|{_DAY}[-/]{_DAY}[-/]\d\d|(?=.{{8}}){_DAY}\.{_DAY}\.\d\d|[12]\d{{3}}-(?:0\d|1[0-2])"
    rf"|(?:{_DAY}[- ])?{_MONTH}[- ](?:{_DAY},? )?\d\d?(?:\d\d)?)(?:(?:T|,? )(\d\d?:.*))?"
)
_DATE_FORMATS = (
    *("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y"),
)
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """A column of numbers, or with `levels` a `Category`."""

    name: str
    levels: tuple[str, ...] | None = None

    noun: ClassVar[str] = "a finite number"

    def __new__(cls, name: str = "", levels: tuple[str, ...] | None = None) -> Self:
        return cast(Self, object.__new__(cls if levels is None else Category))

    @property
    def kind(self) -> Literal["number", "category"]:
        """What an estimator sees: durations and dates are numbers to it."""
        return "number" if self.levels is None else "category"

    @staticmethod
    def is_stored_as(arrow_type: Any) -> bool:
        """Whether `read` takes cells of this type as they are. It takes any others as text."""
        return bool(re.match(r"u?int\d|(half)?float|double|decimal", str(arrow_type)))

    def read(self, cells: Cells) -> Array:
        """The values, with NaN for the cells that are missing or not of this kind."""
        import pyarrow.compute as pc

        for via in ("float64", "bool"):  # True and False are 1 and 0
            with suppress(ValueError):
                cells.slice(0, 100).cast(via, safe=False)  # a long cast is slow to fail
                return _floats(cells.cast(via, safe=False))
        text = pc.replace_substring(cells, "\u2212", "-")
        return _floats(pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None))

    def describe(self, value: float, digits: int = 3) -> str:
        """A value that is not missing, to at least `digits` significant digits.

        >>> [Column("price").describe(each) for each in (0.12345, 1999.4, 123456.7)]
        ['0.123', '1999', '123,457']
        """
        if 10**digits - 0.5 <= abs(value) < 10**EXACT_DIGITS:
            return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
        return f"{value + 0.0:.{digits}g}"


class Category(Column):
    """Each value is an index into `levels`."""

    levels: tuple[str, ...]

    @staticmethod
    def is_stored_as(arrow_type: Any) -> bool:
        return False

    @staticmethod
    def key(text: str, *, keep_case: bool = False) -> tuple[float, str]:
        """Equal for two spellings of one level, and sorts numbers by value."""
        if len(text) <= EXACT_DIGITS and re.fullmatch(_NUMBER, text.replace("\u2212", "-")):
            return float(text.replace("\u2212", "-")), ""
        if text.lower() in _FLAGS:
            return _FLAGS[text.lower()], ""
        text = re.sub("^'(?=[-+=@])", "", text)  # as it is written for a spreadsheet
        return np.inf, text if keep_case else fold(text)

    def read(self, cells: Cells) -> Array:
        exact = {level: code for code, level in enumerate(self.levels)}
        alike = {self.key(level): code for level, code in exact.items()}
        return _by_spelling(
            cells, lambda texts: [exact.get(each, alike.get(self.key(each))) for each in texts]
        )

    def describe(self, value: float, digits: int = 3) -> str:
        return self.levels[int(value)]


class Duration(Column):
    """Amounts of time, or times of day, in seconds."""

    noun = "a duration such as 1:02:03"

    @staticmethod
    def is_stored_as(arrow_type: Any) -> bool:
        return str(arrow_type).startswith(("duration", "time32", "time64"))

    @staticmethod
    def is_written_as(text: str) -> bool:
        return not _AMBIGUOUS_AMOUNT.fullmatch(text) and _seconds(text) is not None

    def read(self, cells: Cells) -> Array:
        if self.is_stored_as(cells.type):
            return _floats(cells.cast(f"int{cells.type.bit_width}")) / _per_second(cells)
        return _by_spelling(cells, self._read_text)

    @staticmethod
    def _read_text(texts: list[str]) -> list[float | None]:
        # Beside 1:02:03, 59:30 could be in minutes or in hours.
        has_seconds = any(text.count(":") == 2 for text in texts)
        return [
            None if has_seconds and re.fullmatch(r"\d+:\d\d", text) else _seconds(text)
            for text in texts
        ]

    def describe(self, value: float, digits: int = 3) -> str:
        """
        >>> [Duration("wait").describe(each) for each in (0.25, 408, -90_000)]
        ['0.25 s', '0:06:48', '-1 day, 1:00:00']
        """
        if abs(value) < 60:
            return f"{super().describe(value, digits)} s"
        return f"{'-' * bool(value < 0)}{datetime.timedelta(seconds=round(abs(value)))}"


class Date(Column):
    """Moments, in days since 1970 began. One with a time zone is taken in UTC."""

    noun = "a date such as 2024-01-31 or 2024-01-31 12:30:00"

    @staticmethod
    def is_stored_as(arrow_type: Any) -> bool:
        return str(arrow_type).startswith(("date", "timestamp"))

    @staticmethod
    def is_written_as(text: str) -> bool:
        return bool(_DATE.fullmatch(text))

    def read(self, cells: Cells) -> Array:
        import pyarrow as pa

        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # text that is not all in ISO 8601
                moments = cells.cast(pa.timestamp("us", zone), safe=False)
                return _floats(moments.cast("int64")) / (_SECONDS_IN["d"] * 1e6)
        return _by_spelling(cells, self._read_text)

    def _read_text(self, texts: list[str]) -> Array:
        """By the format that fits the most, which must be the only one."""
        import pandas as pd

        found = [_DATE.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", t)) for t in texts]
        days = [
            " ".join(re.findall(r"\d+|(?i:\b[a-z]{3})", each[1])) if each else "" for each in found
        ]
        readings = [
            (pd.to_datetime(days, format=form, errors="coerce") - _EPOCH) / pd.Timedelta(days=1)
            for form in _DATE_FORMATS
        ]
        best, second, *_ = sorted(map(np.array, readings), key=lambda each: np.isnan(each).sum())
        if np.isnan(best).sum() == np.isnan(second).sum() and (np.abs(best - second) > 0).any():
            raise InputError(
                f"column {quoted(self.name)} has dates such as"
                f" {quoted(texts[np.nanargmax(np.abs(best - second))])}, whose day could be the"
                " month; write them as 2024-01-31"
            )
        times = [_seconds(each[2]) if each and each[2] else 0 for each in found]
        return np.asarray(best + np.array(times, dtype=np.float64) / _SECONDS_IN["d"])

    def describe(self, value: float, digits: int = 3) -> str:
        """
        >>> [Date("seen").describe(each) for each in (19723, 19723.5)]
        ['2024-01-01', '2024-01-01 12:00']
        """
        moment = _EPOCH + datetime.timedelta(seconds=round(value * _SECONDS_IN["d"]))
        return str(moment).removesuffix(":00").removesuffix(" 00:00")


@dataclass(frozen=True, eq=False)
class LeftOut:
    """A column that is no feature, for a `reason` such as "dates".

    missing : for each table that was read, which of its rows have no value, or None if it lacks
        the column.
    """

    name: str
    reason: str
    missing: tuple[Mask | None, ...]

    def missing_in(self, side: int, rows: Indices) -> Mask | None:
        """The same for the `rows` of sample number `side`. One table can hold all the samples."""
        missing = self.missing[side if len(self.missing) > 1 else 0]
        return None if missing is None else missing[rows]


def _floats(cells: Cells) -> Array:
    return np.asarray(cells.cast("float64", safe=False), dtype=np.float64)


def _per_second(cells: Cells) -> int:
    return round(1 / _SECONDS_IN[cells.type.unit])


def _by_spelling(text: Cells, read: Callable[[list[str]], Sequence[float | None] | Array]) -> Array:
    """Read each distinct text once. None stands for NaN."""
    import pyarrow.compute as pc

    spellings = text.drop_null().unique()
    values = np.array([*read(spellings.to_pylist()), None], dtype=np.float64)
    return np.asarray(values[np.asarray(pc.index_in(text, spellings).fill_null(-1))])


def _seconds(text: str) -> float | None:
    """
    >>> [_seconds(each) for each in ("0 days 00:06:48", "1:23.5", "1:30 pm", "PT1H2S", "2 min")]
    [408.0, 83.5, 48600.0, 3602.0, 120.0]
    """
    if clock := _CLOCK.fullmatch(text):
        days, sign, first, second, third, fraction, half = clock.groups("")
        hours = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
        whole = 60 * hours + int(second)
        if third or not fraction:  # or else those were minutes and seconds
            whole = 60 * whole + int(third[1:] or 0)
        return int(days or 0) * _SECONDS_IN["d"] + float(f"{sign}{whole}{fraction}")
    if not _AMOUNTS.fullmatch(text):
        return None
    parts = re.findall(_AMOUNT, text.lower())
    total = sum(float(count) * _SECONDS_IN.get(unit, _SECONDS_IN[unit[0]]) for count, unit in parts)
    return -total if text.startswith("-") else total
