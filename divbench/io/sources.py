"""From the names on a command line to samples and labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.context import Context
from divbench._support.errors import InputError, unknown_name
from divbench._support.notes import Caveat, Routine
from divbench._support.options import Options
from divbench._support.stages import in_turn, stage
from divbench._support.wording import counted, listed, quoted
from divbench.catalog.registry import load_catalog
from divbench.contracts import Indices, Sample, Table
from divbench.data.arrangement import content_order
from divbench.data.columns import Category
from divbench.data.dependence import settle_dependence
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.features import read_columns
from divbench.data.frames.inputs import ALL_FEATURES, amounts_in
from divbench.data.frames.kinds import amounts_of
from divbench.data.frames.labels import Categories, categories_of
from divbench.data.frames.names import find_column, find_columns
from divbench.data.frames.sheet import Sheet
from divbench.data.indicators import as_numbers
from divbench.data.matched import Matched
from divbench.data.missing import settle_missing
from divbench.io.readers import read_sheet
from divbench.io.writers import write_rows

if TYPE_CHECKING:
    from pandas import DataFrame

PAIR_ROWS = 1000
NO_LABEL = "(no label)"


@dataclass(frozen=True)
class Loaded:
    """A sample for each sheet, and the first one's `labels`, from its column `label`."""

    matched: Matched
    sheets: Sequence[Sheet]
    options: Options
    label: str | None
    labels: Categories

    @property
    def sample(self) -> Sample:
        return self.matched.samples[0]

    @property
    def target(self) -> Sample | None:
        return self.matched.samples[1] if self.matched.samples[1:] else None

    @property
    def classes(self) -> NDArray[np.object_]:
        """Each row's label as text."""
        return np.array(self.labels.values, dtype=object)[self.labels.codes]

    def y(self) -> Any:
        """The labels as floats if they are amounts, with NaN where missing; else as categories."""
        import pandas as pd

        if self.label is None:
            return None
        cells = column_of(self.sheets[0], self.label, self.options)
        if cells.name not in find_columns(self.options.categorical, cells.sheet.names):
            with suppress(InputError):  # a cell is no number
                numbers = amounts_in(amounts_of(cells, cells.likely)[self.sample.rows])
                if numbers is not None:
                    return numbers
        return pd.Categorical(self.classes)

    def y_target(self) -> list[str | None] | None:
        """The target's labels as `y` spells them, and None for a blank; or None if it has none."""
        both = [SheetColumn.named(each, self.label or "", self.options.na) for each in self.sheets]
        if self.target is None or None in both:
            return None
        found = categories_of([*filter(None, both)], keep_case=self.options.keep_case)
        names = dict(enumerate(found.values))
        names |= dict(zip(found.codes[self.sample.rows].tolist(), self.classes, strict=True))
        codes = found.codes[len(self.sheets[0]) + self.target.rows]
        return list(map(names.get, codes.tolist())) if (codes >= 0).any() else None

    def as_numbers(self) -> DataFrame:
        """The first table with codes for levels, and missing values filled and marked."""
        numbers = as_numbers(self.matched, Context(self.options.seed).rng, indicators=False)
        frame = numbers.samples[0].to_frame().reset_index(drop=True)
        frame.attrs[ALL_FEATURES] = True
        return frame

    def in_content_order(self) -> Loaded:
        """The one table's columns that vary, they and their levels in an order of their content."""
        values = np.nan_to_num(self.sample.values, nan=np.inf)
        if not len(varying := np.flatnonzero((values != values[0]).any(axis=0))):
            raise InputError(f"every column of {self.sheets[0].source} is constant")
        sample = self.sample.select(varying)
        arrange = content_order(sample, np.zeros(len(sample), np.bool_))[1]
        return replace(self, matched=replace(self.matched, samples=(arrange(sample),)))

    def write(self, outputs: Mapping[Path, Indices]) -> None:
        """Write the file's own rows to each path, given their positions in `sample`."""
        write_rows(self.sheets[0], {path: self.sample.rows[at] for path, at in outputs.items()})


def open_sheets(names: Sequence[str | None], options: Options) -> list[Sheet]:
    """Of the names that are given."""
    if names.count("-") > 1:
        raise InputError("only one table can come from standard input")
    files = in_turn((f"reading {name}", name) for name in names if name is not None)
    return [_open(name, options) for name in files]


def _open(name: str, options: Options) -> Sheet:
    """The file of this name if there is one, or else the dataset."""
    path = Path(name)
    if name == "-" or (path.exists() and not path.is_dir()):
        return read_sheet(name, options)
    datasets = load_catalog(options.plugins).datasets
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
        sheet = Sheet.of_frame(name, dataset.load())
        return replace(sheet, label=dataset.label, domain=dataset.domain)
    import pandas as pd

    rows = min(PAIR_ROWS, dataset.max_size or PAIR_ROWS)
    p, q = dataset.sample(Context(options.seed, name).generator("rows"), rows, rows)
    classes = {"class": np.repeat(["p", "q"], rows)}
    if isinstance(p, Sample):
        both = p.followed_by(q)
        frame = both.to_frame()
        frame = frame if both.subjects is None else frame.assign(subject_id=both.subjects)
    elif isinstance(p, pd.DataFrame):
        frame = pd.concat([p, q], ignore_index=True)
    else:
        frame = Sample.of(np.concatenate([p, q])).to_frame()
    return replace(Sheet.of_frame(name, frame.assign(**classes)), label="class")


def column_of(sheet: Sheet, name: str, options: Options) -> SheetColumn:
    return SheetColumn(sheet, sheet.names.index(find_column(name, sheet.names)), options.na)


def load_labelled(
    file: str,
    target: str | None,
    options: Options,
    *,
    need_label: bool = True,
    keep_unlabelled: bool = False,
) -> Loaded:
    """A table and perhaps a target. A dataset brings its own label."""
    sheets = open_sheets([file, target], options)
    label = options.label or sheets[0].label
    if need_label and label is None:
        raise InputError(f"name the class column with --label{label_candidates(sheets[0])}")
    return load(sheets, options, label, keep_unlabelled=keep_unlabelled)


def load_variables(
    file: str, x: Sequence[str], y: Sequence[str], options: Options
) -> tuple[Matched, list[Sample]]:
    """A table, and its columns that are X, Y and given. By default, X is all the others."""
    (sheet,) = sheets = open_sheets([file], options)
    if not (y := y or [*filter(None, [sheet.label])]):
        raise InputError("name Y's columns with --y")
    # Missing values are dropped or filled later, once any lag has paired the rows.
    missing = "refuse" if options.missing == "refuse" else "keep"
    reading = replace(options, columns=x or options.columns, given=(), missing=missing)
    table = load(sheets, reading, required=[*y, *options.given]).matched
    in_x, in_y, in_z = (find_columns(each, sheet.names) for each in (x, y, options.given))
    if not (in_x := (in_x or {*table.names} - in_y - in_z) & {*table.names}):
        raise InputError(f"{sheet.source} has no column to use as X; name one with --x")
    chosen = ([j for j, e in enumerate(table.names) if e in each] for each in (in_x, in_y, in_z))
    return table, [*map(table.samples[0].select, chosen)]


@stage("checking columns")
def load(
    sheets: Sequence[Sheet],
    options: Options,
    label: str | None = None,
    *,
    groups: Sequence[str] = (),
    required: Sequence[str] = (),
    keep_unlabelled: bool = False,
) -> Loaded:
    """Read the sheets' common features, and the column `label` of the first.

    With `groups`, only rows with those labels remain, and `max_rows` caps each group and not the
    table. With `keep_unlabelled`, rows without a label form a class instead of being dropped.
    """
    first, context = sheets[0], Context(options.seed)
    position = None if label is None else column_of(first, label, options).index
    has_target = label is not None and not groups
    matched = read_columns(
        sheets, options, label=position, required=required, has_target=has_target
    )
    labels = Categories((first.source,), np.zeros(len(first), np.intp), ())
    if label is not None:
        labels = _settle_unlabelled(
            read_labels(first, label, options), first, options, keep_unlabelled
        )
        labels = _only(labels, groups, options.keep_case) if groups else labels
    matched = matched.noting(labels.warnings)
    # Each pooled row's class or later sheet, and -1 for a row that is not wanted.
    names = [*(map(quoted, labels.values) if label else labels.values), *matched.roles[1:]]
    parts = np.append(labels.codes, matched.sides[len(first) :] + len(labels.values) - 1)
    keep = parts >= 0
    if options.max_rows is not None:
        rng, capped = context.generator("max rows"), parts if groups else matched.sides
        for part in np.unique(capped[keep]):
            if len(rows := np.flatnonzero(keep & (capped == part))) > options.max_rows:
                keep[np.setdiff1d(rows, rng.choice(rows, options.max_rows, replace=False))] = False
        if (after := keep.sum()) < (before := np.count_nonzero(parts >= 0)):
            note = Routine(f"--max-rows kept a random {after:,} of {before:,} rows")
            matched = matched.noting([note])
    matched = settle_dependence(
        matched if keep.all() else matched.take(keep), serial=options.serial
    )
    rng = context.generator("missing")
    matched, _ = settle_missing(matched, options.missing, parts[keep], names, rng)
    labels = replace(labels, codes=labels.codes[matched.samples[0].rows])
    return Loaded(matched, sheets, options, label, labels)


def read_labels(sheet: Sheet, name: str, options: Options) -> Categories:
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
    labels: Categories, sheet: Sheet, options: Options, keep: bool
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
