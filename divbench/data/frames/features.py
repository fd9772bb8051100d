"""Choose the features of one or more tables, and read them as samples."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.wording import columns_named, counted, listed, quoted
from divbench.data.columns import Column, LeftOut
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.kinds import AN_ID, IDS_OR_TEXT, Feature, is_named_as_id, judge
from divbench.data.frames.names import Positions, find_columns, match_columns
from divbench.data.frames.options import ColumnOptions
from divbench.data.frames.sheet import Sheet
from divbench.data.frames.subjects import (
    is_named_as_subjects,
    repeating_ids,
    subject_column,
    with_subjects,
)
from divbench.data.matched import Matched
from divbench.data.sample import Sample

_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?:?|sum|mean|average")


def read_columns(
    sheets: Sequence[Sheet],
    options: ColumnOptions,
    *,
    label: int | None = None,
    reserved: Collection[str] = (),
    every_column: bool = False,
    has_target: bool = False,
) -> Matched:
    """A sample for each sheet, with its gaps.

    `label` is a column of the first sheet that is never a feature. `reserved` columns are features
    only if asked for. With `every_column`, ids and free text are too. With `has_target`, only
    the first sheet needs the subject column.
    """
    matched, notes = match_columns(sheets, label)
    wanted, excluded, categorical = (
        find_columns(patterns, list(matched))
        for patterns in (options.columns, options.exclude, options.categorical)
    )
    if label is not None:
        excluded.add(sheets[0].names[label])
    ids: list[SheetColumn] = []
    if options.subject is not None:
        subject, ids = subject_column(sheets, matched, options, 1 if has_target else len(sheets))
        if ids[0].index == label:
            raise InputError(f"{quoted(subject)} cannot name both the subjects and their groups")
        excluded.add(subject)
    features: dict[str, Feature] = {}
    reasons: dict[str, str] = {}
    lopsided, kept_aside = [], []
    # Filled as it goes, so that no column is held twice. Rows that stay unused cost no memory.
    by_column = np.empty((len(wanted or matched), sum(map(len, sheets))))
    for name, positions in matched.items():
        if name in excluded or (wanted and name not in wanted):
            continue
        if name in reserved and name not in wanted | categorical:
            kept_aside.append(name)
            continue
        found = zip(sheets, positions, strict=True)
        columns = [SheetColumn(sheet, j, options.na) for sheet, j in found if j is not None]
        feature = judge(
            columns,
            wanted=every_column or name in wanted,
            categorical=name in categorical,
            keep_case=options.keep_case,
        )
        only = f"only in {columns[0].sheet.source}" if None in positions else ""
        if isinstance(feature, str):
            if feature != "empty" or not columns[0].sheet.is_unnamed(columns[0].index):
                details = [feature, only, *_empty_in(columns)]
                reasons[name] = ", ".join(filter(None, details))
        elif only:
            lopsided.append(f"{quoted(name)} is {only}")
        else:
            by_column[len(features)] = feature.values
            features[name] = replace(feature, values=by_column[len(features)])
    if lopsided:
        raise InputError(
            f"the tables have different columns: {listed(lopsided)}; rename them to match,"
            f" or leave them out{' with --exclude' if options.has_flags else ''}"
        )
    reasons |= dict.fromkeys(kept_aside, "the dataset's label or domain")
    left_out = [f"{quoted(name)} ({reason})" for name, reason in reasons.items()]
    if not features:
        raise InputError(
            f"{sheets[0].source} has no column to use"
            + (f" (left out: {listed(left_out)})" if left_out else "")
            + ("; check --delimiter, or name columns with --columns" if options.has_flags else "")
        )
    notes = [Routine(note) for note in (*(n for sheet in sheets for n in sheet.notes), *notes)]
    if left_out:
        override = "; --columns overrides" if options.has_flags else ""
        which = f"{listed(left_out, limit=20)}{override}"
        notes.append(Caveat(f"left out {which}", f"not looked at: {which}"))
    if categories := [name for name, each in features.items() if each.levels is not None]:
        short = counted(len(categories), "column") if categories[3:] else columns_named(categories)
        notes.append(
            Routine(
                f"read {columns_named(categories)} as categories", f"read {short} as categories"
            )
        )
    notes += [warning for feature in features.values() for warning in feature.warnings]
    if not ids and not options.serial:
        unused = {name: reasons.get(name) for name in matched if name not in features}
        notes += _subject_warnings(sheets, matched, unused, label, options)

    kinds = tuple(Column(name, feature.levels) for name, feature in features.items())
    pooled = by_column[: len(features)].T
    matrices = np.split(pooled, np.cumsum([len(sheet) for sheet in sheets])[:-1])
    samples = tuple(Sample(matrix, kinds) for matrix in matrices)
    for sheet, sample in zip(sheets, samples, strict=True):
        _refuse_summary_row(sheet, sample.values[:, ~sample.is_category])
    read = Matched(
        samples,
        tuple(sheet.source for sheet in sheets),
        tuple(matched[name][0] or 0 for name in features),
        tuple(
            LeftOut(name, why, _missing(sheets, matched[name], options))
            for name, why in reasons.items()
            if name not in kept_aside
        ),
        tuple(dict.fromkeys(notes)),
    )
    return with_subjects(read, ids, options.keep_case) if ids else read


def _subject_warnings(
    sheets: Sequence[Sheet],
    matched: dict[str, Positions],
    unused: dict[str, str | None],
    label: int | None,
    options: ColumnOptions,
) -> list[str]:
    """One caveat at most, on the likeliest column of subjects. `unused` gives any reason."""
    suspects = [name for name in matched if is_named_as_subjects(name)]
    suspects += [name for name, why in unused.items() if why == AN_ID or is_named_as_id(name)]
    suspects += [name for name, why in unused.items() if why == IDS_OR_TEXT]
    for name in dict.fromkeys(suspects):
        found = zip(sheets, matched[name], strict=True)
        columns = [SheetColumn(sheet, j, options.na) for sheet, j in found if j is not None]
        if matched[name][0] in (None, label) or sheets[0].is_index(columns[0].index):
            continue
        if warning := repeating_ids(columns, has_flags=options.has_flags):
            return [warning]
    return []


def _missing(
    sheets: Sequence[Sheet], positions: Positions, options: ColumnOptions
) -> tuple[Mask | None, ...]:
    found = (
        None if j is None else SheetColumn(sheet, j, options.na)
        for sheet, j in zip(sheets, positions, strict=True)
    )
    return tuple(each and np.isnan(each.numbers) & ~each.unreadable for each in found)


def _empty_in(columns: Sequence[SheetColumn]) -> list[str]:
    """Where a column is empty, unless it is so everywhere."""
    empty = [each.sheet.source for each in columns if each.text.null_count == len(each.sheet)]
    return [f"empty in {source}" for source in empty] if len(empty) < len(columns) else []


def _refuse_summary_row(sheet: Sheet, numbers: Array) -> None:
    """A spreadsheet's last row of totals would pass for one wild observation."""
    if sheet.lines is None or len(sheet) < 5:
        return
    last = numbers[-1]
    given = ~np.isnan(last) & (last != 0)
    sums = np.nansum(numbers[:-1], axis=0)[given]
    adds_up = np.allclose(last[given], sums, rtol=1e-3, atol=0) and bool(
        (np.abs(last) > 2 * np.fmax.reduce(np.abs(numbers[:-1]))).any()
    )
    says_so = any(
        _SUMMARY.fullmatch(cells[-1].as_py().strip())
        and cells.index(cells[-1]).as_py() == len(sheet) - 1
        for cells in sheet.columns
    )
    if adds_up or says_so:
        raise InputError(
            f"{sheet.place(len(sheet) - 1)} looks like a row of totals, not an observation;"
            f" leave it out with --skip-lines {sheet.lines[-1]}"
        )
