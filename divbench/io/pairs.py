"""The pairs of samples to compare: whole tables, or groups of one table's rows."""

from __future__ import annotations

import datetime
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import counted, listed, quoted
from divbench.data.columns import Date
from divbench.data.frames.kinds import amounts_of
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.precision import in_one_precision
from divbench.io.sources import column_of, label_candidates, load, read_labels

# The name of the period that holds a day. Names of one kind sort in the order of time.
PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": str,
    "week": lambda day: f"{day:%G-W%V}",
    "month": lambda day: f"{day:%Y-%m}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year}",
}


class Pairs:
    """Each later sheet against the first, or the groups `by` a column of the last sheet.

    Groups are compared with the first sheet if there are two, and else with the first group. With
    `every`, they are the periods of a column of dates. A dataset by itself is split by its label.
    """

    def __init__(
        self,
        sheets: Sequence[Sheet],
        options: Options,
        by: str | None = None,
        groups: Sequence[str] = (),
        every: str | None = None,
    ) -> None:
        self.sheets, self.every = sheets, every
        self.options = replace(options, exclude=[*options.exclude, *options.outcomes])
        first, *others = sheets
        self.by = by or (None if others or first.domain or options.label else first.label)
        if not (self.by or others):
            advice = label_candidates(first)
            raise InputError(
                f"give a second table, or a column to split this one with --by{advice}"
            )
        self._cut = by_period(sheets[-1], by, every, options) if by and every else sheets[-1]
        self.groups = groups[0].split(",") if len(groups) == 1 else groups
        self._labels = None
        if self.by and not groups:
            self._labels = labels = read_labels(self._cut, self.by, options)
            # Numbers and ISO dates rise. Others, such as months' names, stay as they first appear.
            codes = range(len(labels.values)) if _rise(labels.values) else labels.codes.tolist()
            self.groups = [labels.values[k] for k in dict.fromkeys(codes) if k >= 0]

    @property
    def in_time(self) -> bool:
        return bool(self.by) and _rise(self.groups)

    def only(self) -> tuple[Matched, tuple[str, str]]:
        """The one pair, and its names. Two groups that were not chosen are sorted."""
        if labels := self._labels:
            self.groups = groups = labels.values
            if len(groups) != 2:
                sizes = np.bincount(labels.codes[labels.codes >= 0])
                largest = ",".join(groups[k] for k in np.argsort(-sizes, kind="stable")[:2])
                advice = f"; choose two, as in --groups {shlex.quote(largest)}"
                raise InputError(
                    f"column {quoted(self.by)} has {counted(len(groups), 'value')}"
                    f" ({listed(map(quoted, groups))}){advice if len(groups) > 2 else ', not two'}"
                )
        if self.by and len(self.groups) != 2:
            raise InputError("--groups takes two values: --groups A,B or --groups A --groups B")
        return next(iter(self))[:2]

    def __iter__(self) -> Iterator[tuple[Matched, tuple[str, str], int]]:
        """Each pair, its names, and the number of the sheet that Q's rows are from."""
        for matched, names, k in self._grouped() if self.by else self._separate():
            yield replace(matched, roles=("P", "Q")), names, k

    def _separate(self) -> Iterator[tuple[Matched, tuple[str, str], int]]:
        first, *others = self.sheets
        for k, other in enumerate(others, start=1):
            yield load([first, other], self.options).matched, (first.source, other.source), k

    def _grouped(self) -> Iterator[tuple[Matched, tuple[str, str], int]]:
        *references, _ = self.sheets
        loaded = load([self._cut, *references], self.options, self.by, groups=self.groups)
        named = chain(
            zip((each.source for each in references), loaded.matched.samples[1:], strict=True),
            (
                (f"{self.by} = {value}", loaded.sample.take(loaded.labels.codes == k))
                for k, value in enumerate(loaded.labels.values)
            ),
        )
        unused = tuple(replace(each, missing=each.missing[::-1]) for each in loaded.matched.unused)
        reference, p = next(named)
        for name, q in named:
            matched = in_one_precision(replace(loaded.matched, samples=(p, q), unused=unused))
            yield matched, (reference, name), len(references)


def by_period(sheet: Sheet, name: str, every: str, options: Options) -> Sheet:
    """With each date in the column `name` replaced by its period, such as 2024-Q1."""
    cells = column_of(sheet, name, options)
    days = np.floor(amounts_of(cells, Date(cells.name))).astype("datetime64[D]")
    distinct, codes = np.unique(days, return_inverse=True)
    periods = pa.array([day and PERIODS[every](day) for day in distinct.tolist()], pa.string())
    columns = list(sheet.columns)
    columns[cells.index] = periods.take(codes)
    return replace(sheet, columns=columns)


def _rise(values: Sequence[str]) -> bool:
    """Whether they are numbers, or ISO dates or periods, in rising order."""
    if all(re.fullmatch(r"-?\d+(\.\d*)?", each) for each in values):
        return list(values) == sorted(values, key=float)
    return all(re.match(r"\d{4}-[\dQW]", e) for e in values) and list(values) == sorted(values)
