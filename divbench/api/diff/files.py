"""`diff` for files: the pairs to compare, and their rows written back with their scores."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError
from divbench._support.stages import in_turn
from divbench._support.wording import quoted
from divbench.api.diff.comparison import Settings, check_names, compare
from divbench.api.diff.result import Diff
from divbench.data.frames.names import as_known
from divbench.data.frames.options import ColumnOptions
from divbench.data.frames.sheet import Sheet, TextOrigin
from divbench.data.matched import Matched
from divbench.io.pairs import load_pair
from divbench.io.sources import Source, load, read_labels
from divbench.report.text import printable, spreadsheet_safe

_ROWS_AT_ONCE = 20_000
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?%?\s*")


@dataclass(frozen=True)
class Pairs:
    """Each later source with the first, or each later group of one source with its first group."""

    sources: Sequence[Source]
    options: ColumnOptions
    by: str | None
    groups: Sequence[str]
    max_rows: int | None

    def diffs(self, settings: Settings) -> Iterator[Diff]:
        names, pairs = self._read(settings.seed)
        settings = replace(settings, tables=len(names) - 1)
        for name in in_turn((each if len(names) > 2 else "", each) for each in names[1:]):
            matched, sheet = next(pairs)
            lengths = len(self.sources[0].sheet), len(sheet)
            try:
                yield compare(matched, (names[0], name), lengths, settings)
            except InputError as error:
                if len(names) == 2:
                    raise
                raise type(error)(f"with {names[0]} as P and {name} as Q: {error}") from None

    def _read(self, seed: int) -> tuple[list[str], Iterator[tuple[Matched, Sheet]]]:
        first, *others = self.sources

        def pair(*sources: Source) -> tuple[Matched, list[str]]:
            return load_pair(
                sources,
                self.options,
                by=self.by,
                groups=self.groups,
                max_rows=self.max_rows,
                seed=seed,
            )

        if others:
            names = [each.sheet.source for each in self.sources]
            check_names(names[1:])
            return names, ((pair(first, each)[0], each.sheet) for each in others)
        by = self.by or (None if first.domain else first.label)
        groups = self.groups[0].split(",") if len(self.groups) == 1 else self.groups
        if by is not None and not groups:
            groups = _in_order(first.sheet, by, self.options)
        if by is None or len(groups) <= 2:
            matched, names = pair(first)
            return names, iter([(matched, first.sheet)])
        try:
            check_names(groups[1:])
        except InputError as error:
            raise InputError(f"column {quoted(by)}: {error}; choose some with --groups") from None
        loaded = load(
            [first], self.options, label=by, groups=groups, max_rows=self.max_rows, seed=seed
        )
        assert loaded.labels is not None
        table, codes = loaded.matched.samples[0], loaded.labels.codes
        reference = table.take(codes == 0)
        return [f"{by} = {value}" for value in loaded.labels.values], (
            (
                replace(
                    loaded.matched, samples=(reference, table.take(codes == k)), roles=("P", "Q")
                ),
                first.sheet,
            )
            for k in range(1, len(groups))
        )

    def write_rows(self, diffs: Sequence[Diff], path: Path) -> None:
        """Every input row as it was read, and then its table's name and its log ratio.

        The reference has one score for each other table, so beside several it gets none.
        """
        sheets = [each.sheet for each in self.sources]
        blocks = [(diffs[0].names[0], 0, diffs[0].log_ratio[0])] if len(diffs) == 1 else []
        blocks += [
            (e.names[1], min(k + 1, len(sheets) - 1), e.log_ratio[1]) for k, e in enumerate(diffs)
        ]
        known = [as_known(sheet.names, sheets[0].names) for sheet in sheets]
        names = list(dict.fromkeys(name for each in known for name in each))
        origin = sheets[0].origin
        delimiter = ";" if sheets[0].decimal == "," and isinstance(origin, TextOrigin) else ","
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
            added = [_unused(name, names) for name in ("sample", "log_ratio")]
            writer.writerow(map(spreadsheet_safe, [*names, *added]))
            for k, (sheet, own) in enumerate(zip(sheets, known, strict=True)):
                labels = np.full(
                    len(sheet), diffs[0].names[0] if k == 0 < len(sheets) - 1 else "", object
                )
                scores = np.full(len(sheet), np.nan)
                for name, _, values in (each for each in blocks if each[1] == k):
                    scored = ~np.isnan(values)
                    labels[scored], scores[scored] = name, values[scored]
                columns = dict(zip(own, sheet.columns, strict=True))
                for start in range(0, len(sheet), _ROWS_AT_ONCE):
                    rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(sheet)))
                    cells = [_cells(columns.get(name), rows) for name in names]
                    cells += [_as_text(labels[rows]), _scores(scores[rows], delimiter)]
                    writer.writerows(zip(*cells, strict=True))


def _in_order(sheet: Sheet, by: str, options: ColumnOptions) -> list[str]:
    """Numbers and ISO dates rise. Others, such as months' names, stay as they first appear."""
    labels = read_labels(sheet, by, options)
    values = list(labels.values)
    if all(re.fullmatch(r"-?\d+(\.\d*)?", each) for each in values):
        return sorted(values, key=float)
    if all(re.match(r"\d{4}-[\dQW]\d", f"{each}0") for each in values):
        return sorted(values)
    codes, first = np.unique(labels.codes[labels.codes >= 0], return_index=True)
    return [values[k] for k in codes[np.argsort(first)]]


def _unused(name: str, names: Sequence[str]) -> str:
    return _unused(f"{name}_", names) if name in names else name


def _cells(column: Any, rows: Indices) -> list[Any]:
    if column is None:
        return [None] * len(rows)
    return _as_text(column.slice(int(rows[0]), len(rows)).to_pylist())


def _as_text(cells: Any) -> list[Any]:
    """No text can pass for a formula, and a negative number is still a number."""
    safe = {
        text: printable(text) if _NUMBER.fullmatch(text) else spreadsheet_safe(text)
        for text in {each for each in cells if isinstance(each, str)}
    }
    return [
        safe[each] if isinstance(each, str) else each if each == each else None for each in cells
    ]


def _scores(values: Array, delimiter: str) -> list[str]:
    texts = ["" if each != each else f"{each:.6g}" for each in values.tolist()]
    return [each.replace(".", ",") for each in texts] if delimiter == ";" else texts
