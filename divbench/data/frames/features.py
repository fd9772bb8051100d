"""Choose the features of one or more tables, and read them as samples."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from divbench._support.arrays import Array
from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.options import Options
from divbench._support.wording import columns_named, counted, listed, quoted
from divbench.data.columns import Category, Column, Duration, LeftOut
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.kinds import Refusal, amounts_of, judge, likely_subjects, refuse
from divbench.data.frames.names import as_known, find_column, find_columns, match_columns
from divbench.data.frames.sheet import Sheet
from divbench.data.frames.subjects import repeating_ids, with_subjects
from divbench.data.matched import Matched
from divbench.data.precision import in_one_precision
from divbench.data.sample import Sample
from divbench.data.weights import with_given, with_weights

_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?:?|sum|mean|average")


def read_columns(
    sheets: Sequence[Sheet],
    options: Options,
    *,
    label: int | None = None,
    required: Sequence[str] = (),
    every_column: bool = False,
    has_target: bool = False,
) -> Matched:
    """A sample for each sheet, with its missing values.

    `label` is a column of the first sheet that is never a feature, and the `required` ones always
    are. With `every_column`, so are ids and free text. With `has_target`, only the first sheet
    needs the subject column.
    """
    positions, notes = match_columns(sheets, label)
    names = list(positions)

    def cells_of(name: str) -> list[SheetColumn | None]:
        found = zip(sheets, positions[name], strict=True)
        return [None if j is None else SheetColumn(sheet, j, options.na) for sheet, j in found]

    chosen, excluded, categorical, given = (
        find_columns(patterns, names)
        for patterns in (options.columns, options.exclude, options.categorical, options.given)
    )
    needed = given | find_columns(required, names)
    reserved = {name for sheet in sheets for name in (sheet.label, sheet.domain)}
    subject = options.subject and find_column(options.subject, names, "subject column")
    weights = options.weights and find_column(options.weights, names, "column of weights")
    roles = [name for name in (label is not None and names[label], subject, weights) if name]
    for name in (name for name in roles if roles.count(name) > 1 or name in needed):
        raise InputError(
            f"{quoted(name)} has two roles; the label or groups, the subject, the weights and"
            " what is given each need their own column"
        )
    asked = (chosen or set(names)) - excluded - set(roles) | needed
    candidates = [name for name in names if name in asked]
    columns: list[Column] = []
    warnings: list[str] = []
    unused, refusals = [], []
    # Filled as it goes, so that no column is held twice. Columns that stay unused cost no memory.
    pooled = np.empty((sum(map(len, sheets)), len(candidates)), order="F")
    for name in candidates:
        in_each = cells_of(name)
        cells = list(filter(None, in_each))
        is_asked_for = name in chosen or name in needed or name in categorical
        is_wanted = is_asked_for or every_column
        if not is_wanted and all(each.sheet.is_index(each.index) for each in cells):
            if not cells[0].missing.all():
                notes.append(f"left out {quoted(name)} (a saved index)")
            continue
        try:
            feature = (
                "the dataset's label or domain"
                if name in reserved and not is_asked_for
                else judge(
                    cells,
                    wanted=is_wanted,
                    categorical=name in categorical,
                    keep_case=options.keep_case,
                )
            )
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        if isinstance(feature, str):
            if feature != "empty" or not cells[0].sheet.is_unnamed(cells[0].index):
                missing = tuple(None if each is None else each.missing for each in in_each)
                unused.append(LeftOut(name, feature, missing))
        elif None in in_each:
            flag = " with --exclude" if options.has_flags else ""
            fix = (
                f"the tables have different columns: rename them to match, or leave them out{flag}"
            )
            refusals.append(
                Refusal(name, f"{quoted(name)} is only in {cells[0].sheet.source}", fix)
            )
        else:
            pooled[:, len(columns)] = feature.values
            columns.append(feature.column)
            warnings += feature.warnings
    refuse(refusals)
    left_out = listed((_described(each, sheets) for each in unused), limit=20)
    if not columns:
        raise InputError(
            f"{sheets[0].source} has no column to use"
            + (f" (left out: {left_out})" if unused else "")
            + ("; check --delimiter, or name columns with --columns" if options.has_flags else "")
        )
    notes = [Routine(note) for note in (*(n for sheet in sheets for n in sheet.notes), *notes)]
    notes += [*_account(columns, left_out, options), *warnings]
    if not subject and not options.serial:
        suspects = [name for name in likely_subjects(names, unused) if name not in roles]
        doubts = (repeating_ids(cells_of(name), has_flags=options.has_flags) for name in suspects)
        notes += islice(filter(None, doubts), 1)

    pooled = pooled[:, : len(columns)]
    matrices = np.split(pooled, np.cumsum([len(sheet) for sheet in sheets])[:-1])
    samples = tuple(Sample(matrix, tuple(columns)) for matrix in matrices)
    for sheet, sample in zip(sheets, samples, strict=True):
        _refuse_row_of_dashes(sheet, options.na)
        _refuse_summary_row(sheet, sample.values[:, ~sample.is_category])
    matched = Matched(
        samples,
        tuple(sheet.source for sheet in sheets),
        tuple(positions[column.name][0] or 0 for column in columns),
        tuple(unused),
        tuple(dict.fromkeys(notes)),
    )
    matched = in_one_precision(matched)
    if subject:
        ids = cells_of(subject)
        for sheet, each in zip(sheets[:1] if has_target else sheets, ids, strict=False):
            if each is None:
                raise InputError(f"{sheet.source} lacks the subject column {quoted(subject)}")
        matched = with_subjects(matched, list(filter(None, ids)), options.keep_case)
    if weights:
        read = [
            None if each is None else amounts_of(each, Column(weights))
            for each in cells_of(weights)
        ]
        lacking = [sheet.source for sheet, own in zip(sheets, read, strict=True) if own is None]
        matched = matched.noting(
            [f"{each} has no {quoted(weights)}, so its rows count alike" for each in lacking]
        )
        matched = with_weights(matched, read, place=lambda side, row: sheets[side].place(row))
    return with_given(matched, [name for name in names if name in given]) if given else matched


def read_as(sheet: Sheet, columns: Sequence[Column]) -> Matched:
    """Further rows, as one sample with the `columns` of an earlier one. See `inputs.read_rows`."""
    names = [column.name for column in columns]
    known = as_known(sheet.names, names)
    absent = [name for name in names if name not in known]
    if sheet.headings is None or (absent and names == [f"x{j}" for j in range(len(names))]):
        if len(known) != len(names):
            raise InputError(
                f"{sheet.source} has {counted(len(known), 'column')}, and needs"
                f" {columns_named(names)}, in that order"
            )
        known = names
    elif absent:
        raise InputError(f"{sheet.source} lacks {columns_named(absent)}")
    positions = tuple(map(known.index, names))
    values, notes = [], []
    for column, position in zip(columns, positions, strict=True):
        cells = SheetColumn(sheet, position, never_missing=column.levels or ())
        if column.levels is None:
            values.append(amounts_of(cells, column))
            continue
        codes, is_new = cells.read(column)
        values.append(codes)
        if new := sorted(cells.text.filter(is_new).unique().to_pylist()):
            notes.append(
                f"column {quoted(column.name)} has {counted(len(new), 'new level')}"
                f" ({listed(map(quoted, new), 3)}), read as missing"
            )
    sample = Sample(np.array(values).T, tuple(columns))
    return Matched((sample,), (sheet.source,), positions, notes=tuple(notes))


def _described(column: LeftOut, sheets: Sequence[Sheet]) -> str:
    tables = zip(sheets, column.missing, strict=True)
    having = {sheet.source: missing for sheet, missing in tables if missing is not None}
    details = [column.reason]
    if any(missing is None for missing in column.missing):
        details.append(f"only in {listed(having)}")
    if column.reason != "empty":
        details += [f"empty in {source}" for source, missing in having.items() if missing.all()]
    return f"{quoted(column.name)} ({', '.join(details)})"


def _account(columns: Sequence[Column], left_out: str, options: Options) -> Iterator[str]:
    if left_out:
        which = f"{left_out}{'; --columns overrides' if options.has_flags else ''}"
        yield Caveat(f"left out {which}", f"not looked at: {which}")
    for kind, plural in ((Category, "categories"), (Duration, "amounts of time")):
        if names := [column.name for column in columns if isinstance(column, kind)]:
            short = counted(len(names), "column") if names[3:] else columns_named(names)
            yield Routine(f"read {columns_named(names)} as {plural}", f"read {short} as {plural}")


def _refuse_row_of_dashes(sheet: Sheet, na: Sequence[str]) -> None:
    """Under a header, it gives no units or draws a line. It would pass for missing values."""
    if sheet.lines is None or sheet.headings is None:
        return
    first = [*filter(None, (str(cells[0]).strip() for cells in sheet.columns))]
    if len(first) > 1 and all(not cell.strip("-") and cell not in na for cell in first):
        raise InputError(
            f"{sheet.place(0)} holds only dashes; if it is no observation, pass --skip-lines"
            f" {sheet.lines[0]}, and if they are missing values, --na={first[0]}"
        )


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
        _SUMMARY.fullmatch(str(cells[-1]).strip())
        and cells.index(cells[-1]).as_py() == len(sheet) - 1
        for cells in sheet.columns
    )
    if adds_up or says_so:
        raise InputError(
            f"{sheet.place(len(sheet) - 1)} looks like a row of totals, not an observation;"
            f" leave it out with --skip-lines {sheet.lines[-1]}"
        )
