"""Read further rows as the columns that an earlier table was found to have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array
from divbench._support.errors import InputError
from divbench._support.wording import columns_named, counted, listed, quoted
from divbench.data.columns import Column
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.kinds import as_measurements
from divbench.data.frames.labels import label_key, spellings_of
from divbench.data.frames.names import as_known
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.sample import Sample


def conformed(sheet: Sheet, columns: Sequence[Column], *, add_levels: bool) -> Matched:
    """The sheet as one sample with these columns. See `given.read_rows`."""
    positions = _positions(sheet, [column.name for column in columns])
    values, found, notes = [], [], []
    for column, position in zip(columns, positions, strict=True):
        cells = SheetColumn(sheet, position)
        if column.levels is None:
            values.append(as_measurements([cells]))
            found.append(column)
            continue
        codes, unseen = _codes(cells, column.levels)
        if unseen and not add_levels:
            codes[codes >= len(column.levels)] = np.nan
            notes.append(
                f"column {quoted(column.name)} has {counted(len(unseen), 'new level')}"
                f" ({listed(map(quoted, unseen), 3)}), read as missing"
            )
        values.append(codes)
        found.append(Column(column.name, (*column.levels, *unseen)) if add_levels else column)
    sample = Sample(np.array(values).T, tuple(found))
    return Matched((sample,), (sheet.source,), tuple(positions), notes=tuple(notes))


def _positions(sheet: Sheet, names: list[str]) -> list[int]:
    known = as_known(sheet.names, names)
    absent = [name for name in names if name not in known]
    were_unnamed = names == [f"x{j}" for j in range(len(names))]
    if sheet.headings is not None and not (absent and were_unnamed):
        if absent:
            raise InputError(f"{sheet.source} lacks {columns_named(absent)}")
        return [known.index(name) for name in names]
    if len(known) != len(names):
        raise InputError(
            f"{sheet.source} has {counted(len(known), 'column')}, and needs"
            f" {columns_named(names)}, in that order"
        )
    return list(range(len(names)))


def _codes(cells: SheetColumn, levels: tuple[str, ...]) -> tuple[Array, list[str]]:
    """Each row's code, or NaN, and the new levels, whose codes follow those of `levels`."""
    spellings, rows = spellings_of([replace(cells, never_missing=levels)])
    exact = {level: code for code, level in enumerate(levels)}
    alike = {label_key(level): code for level, code in exact.items()}
    unseen: list[str] = []
    for spelling in sorted(set(spellings) - set(exact)):
        if (key := label_key(spelling)) not in alike:
            alike[key] = len(levels) + len(unseen)
            unseen.append(spelling)
        exact[spelling] = alike[key]
    return np.array([*(exact[each] for each in spellings), np.nan])[rows], unseen
