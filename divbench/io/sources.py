"""From the names on a command line to samples and labels."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from divbench._support.context import Context
from divbench._support.errors import InputError, unknown_name
from divbench._support.notes import Caveat, Routine
from divbench._support.stages import stage
from divbench._support.wording import check_choice, counted, listed, quoted
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.contracts import Indices, Sample, Table
from divbench.data.columns import Category, Date
from divbench.data.dependence import settle_dependence
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.features import read_columns
from divbench.data.frames.kinds import amounts_of
from divbench.data.frames.labels import Categories, categories_of
from divbench.data.frames.names import find_column
from divbench.data.frames.options import ColumnOptions, ReadOptions
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.missing import settle_missing
from divbench.io.readers import read_sheet

PAIR_ROWS = 1000
NO_LABEL = "(no label)"
# The name of the period that holds a day. Names of one kind sort in the order of time.
PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": str,
    "week": lambda day: f"{day:%G-W%V}",
    "month": lambda day: f"{day:%Y-%m}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year}",
}


@dataclass(frozen=True)
class Source:
    """A file or a registered dataset. Only the latter has a `label` or `domain` of its own."""

    sheet: Sheet
    label: str | None = None
    domain: str | None = None


@dataclass(frozen=True)
class Loaded:
    """A sample for each source, and the labels of the first one's rows."""

    matched: Matched
    labels: Categories | None


def open_source(name: str, options: ReadOptions, seed: int, plugins: PluginPaths = ()) -> Source:
    """The file of this name if there is one, or else the dataset."""
    path = Path(name)
    if name == "-" or (path.exists() and not path.is_dir()):
        return Source(read_sheet(name, options))
    datasets = load_catalog(plugins).datasets
    if name not in datasets:
        if path.is_dir():
            raise InputError(f"{name} is a folder; name a file in it")
        if path.suffix or len(path.parts) != 1:
            raise InputError(f"no such file: {name}")
        raise unknown_name("file or dataset", name, datasets)
    dataset = datasets[name]
    if isinstance(dataset, Table):
        if advice := dataset.missing():
            raise InputError(f"dataset {name} is not at hand: {advice}")
        return Source(Sheet.of_frame(name, dataset.load()), dataset.label, dataset.domain)
    import pandas as pd

    rows = min(PAIR_ROWS, dataset.max_size or PAIR_ROWS)
    p, q = dataset.sample(Context(seed, name).generator("rows"), rows, rows)
    classes = {"class": np.repeat(["p", "q"], rows)}
    if isinstance(p, Sample):
        both = p.followed_by(q)
        frame = both.to_frame()
        frame = frame if both.subjects is None else frame.assign(subject_id=both.subjects)
    elif isinstance(p, pd.DataFrame):
        frame = pd.concat([p, q], ignore_index=True)
    else:
        frame = Sample.of(np.concatenate([p, q])).to_frame()
    return Source(Sheet.of_frame(name, frame.assign(**classes)), "class")


def by_period(source: Source, name: str, every: str, options: ColumnOptions) -> Source:
    """The source with each date in the column `name` replaced by its period, such as 2024-Q1."""
    check_choice("--every", every, list(PERIODS))
    cells = column_of(source.sheet, name, options)
    days = np.floor(amounts_of(cells, Date(cells.name))).astype("datetime64[D]")
    distinct, codes = np.unique(days, return_inverse=True)
    periods = pa.array([day and PERIODS[every](day) for day in distinct.tolist()], pa.string())
    columns = list(source.sheet.columns)
    columns[cells.index] = periods.take(codes)
    return replace(source, sheet=replace(source.sheet, columns=columns))


def column_of(sheet: Sheet, name: str, options: ColumnOptions) -> SheetColumn:
    return SheetColumn(sheet, sheet.names.index(find_column(name, sheet.names)), options.na)


@stage("checking columns")
def load(
    sources: Sequence[Source],
    options: ColumnOptions,
    *,
    label: str | None = None,
    groups: Sequence[str] = (),
    keep_unlabelled: bool = False,
    max_rows: int | None = None,
    seed: int = 0,
) -> Loaded:
    """Read the sources' common features, and the column `label` of the first.

    With `groups`, only rows with those labels remain, and `max_rows` caps each group and not the
    table.
    """
    sheets = [source.sheet for source in sources]
    first = sheets[0]
    position = None if label is None else column_of(first, label, options).index
    reserved = {name for source in sources for name in (source.label, source.domain) if name}
    matched = read_columns(
        sheets, options, label=position, reserved=reserved, has_target=label is not None
    )
    rows = [np.arange(len(sheet)) for sheet in sheets]
    codes, group_names = np.zeros(len(first), dtype=np.intp), [first.source]
    labels = None
    notes: list[str] = []
    if position is not None:
        labels = read_labels(first, first.names[position], options)
        labels = _settle_unlabelled(labels, first, options, keep_unlabelled)
        if groups:
            labels = _only(labels, groups, options.keep_case)
        codes, group_names = labels.codes, [quoted(value) for value in labels.values]
        rows[0] = np.flatnonzero(codes >= 0)

    context = Context(seed)
    if max_rows is not None:
        rng, before = context.generator("max rows"), sum(map(len, rows))
        parts = [rows[0][codes[rows[0]] == k] for k in range(len(groups))] or rows[:1]
        rows[0] = np.sort(np.concatenate([_at_most(max_rows, part, rng) for part in parts]))
        rows[1:] = [_at_most(max_rows, each, rng) for each in rows[1:]]
        if (after := sum(map(len, rows))) < before:
            notes.append(Routine(f"--max-rows kept a random {after:,} of {before:,} rows"))
    samples = tuple(
        sample if len(kept) == len(sample) else sample.take(kept)
        for sample, kept in zip(matched.samples, rows, strict=True)
    )
    matched = replace(matched, samples=samples).noting(
        [*(labels.warnings if labels else ()), *notes]
    )
    later = [np.full(len(each), len(group_names) + i) for i, each in enumerate(rows[1:])]
    parts_of_rows = np.concatenate([codes[rows[0]], *later])
    matched = settle_dependence(matched, serial=options.serial)
    matched, _ = settle_missing(
        matched,
        options.missing,
        parts_of_rows,
        group_names + [sheet.source for sheet in sheets[1:]],
        context.generator("missing"),
    )
    return Loaded(matched, labels and replace(labels, codes=codes[matched.samples[0].rows]))


def read_labels(sheet: Sheet, name: str, options: ColumnOptions) -> Categories:
    column = column_of(sheet, name, options)
    labels = categories_of([column], keep_case=options.keep_case)
    if not labels.values:
        raise InputError(f"{sheet.source}: column {quoted(column.name)} has no values")
    for code, value in enumerate(labels.values):
        if value.startswith("#") and value.endswith(("!", "?")):
            row = int(np.argmax(labels.codes == code))
            raise InputError(f"{column.cell_at(row)} is not a label; correct it")
    return labels


def label_candidates(sheet: Sheet) -> str:
    """Advice that names the columns with few values."""
    few = [
        quoted(name)
        for name, cells in zip(sheet.names, sheet.columns, strict=True)
        if 1 < len(set(map(str, cells.slice(0, 500).to_pylist()))) <= min(30, len(sheet) // 2)
    ]
    return f" (such as {listed(few[::-1], limit=4)})" if few else ""


def _settle_unlabelled(
    labels: Categories, sheet: Sheet, options: ColumnOptions, keep: bool
) -> Categories:
    unlabelled = np.flatnonzero(labels.codes < 0)
    if not len(unlabelled):
        return labels
    found = f"{counted(len(unlabelled), 'row')} with a missing label"
    found += f" (first: {sheet.place(int(unlabelled[0]))})"
    if options.missing == "refuse":
        raise InputError(f"found {found}; --missing drop leaves them out")
    if not keep:
        return replace(labels, warnings=(*labels.warnings, Caveat(f"dropped {found}")))
    return Categories(
        (*labels.values, NO_LABEL),
        np.where(labels.codes < 0, len(labels.values), labels.codes),
        (*labels.warnings, f"kept {found} as a class of their own"),
    )


def _only(labels: Categories, groups: Sequence[str], keep_case: bool) -> Categories:
    """`labels` with `groups` numbered in the order given, and -1 for the other rows."""
    known = {Category.key(value, keep_case=keep_case): k for k, value in enumerate(labels.values)}
    recode = np.full(len(labels.values) + 1, -1, dtype=np.intp)
    values: list[str] = []
    for group in groups:
        code = known.get(Category.key(group.strip(), keep_case=keep_case))
        if code is None:
            raise unknown_name("group", group, labels.values)
        if recode[code] >= 0:
            raise InputError(f"group {quoted(group)} is named twice; choose two different ones")
        recode[code] = len(values)
        values.append(labels.values[code])
    return Categories(tuple(values), recode[labels.codes], labels.warnings)


def _at_most(limit: int, rows: Indices, rng: np.random.Generator) -> Indices:
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))
