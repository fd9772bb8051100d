"""The kinds of column. Each holds its values as floats, and knows how to show one."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Literal, Self

from divbench._support.arrays import Indices, Mask

SECONDS_PER_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """A column of numbers, or with `levels` a `Category`."""

    name: str
    levels: tuple[str, ...] | None = None

    def __new__(cls, name: str = "", levels: tuple[str, ...] | None = None) -> Self:
        return object.__new__(cls if levels is None else Category)  # type: ignore[arg-type]

    @property
    def kind(self) -> Literal["number", "category"]:
        """What an estimator sees: durations and dates are numbers to it."""
        return "number" if self.levels is None else "category"

    def describe(self, value: float, digits: int = 3) -> str:
        """A value that is not missing, to at least `digits` significant digits.

        >>> [Column("price").describe(each) for each in (0.12345, 1999.4, 123456.7)]
        ['0.123', '1999', '123,457']
        """
        if 10**digits - 0.5 <= abs(value) < 1e15:
            return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
        return f"{value + 0.0:.{digits}g}"


class Category(Column):
    """Each value is an index into `levels`."""

    levels: tuple[str, ...]

    def describe(self, value: float, digits: int = 3) -> str:
        return self.levels[int(value)]


class Duration(Column):
    """Amounts of time, or times of day, in seconds."""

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

    def describe(self, value: float, digits: int = 3) -> str:
        """
        >>> [Date("seen").describe(each) for each in (19723, 19723.5)]
        ['2024-01-01', '2024-01-01 12:00']
        """
        moment = _EPOCH + datetime.timedelta(seconds=round(value * SECONDS_PER_DAY))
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
