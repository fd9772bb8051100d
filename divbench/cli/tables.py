"""The options of every command that reads a table, and the loading behind them."""

import contextlib
import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.notes import Caveat, ordinary, routine_line
from divbench._support.outputs import write_standard_output
from divbench._support.stages import in_turn
from divbench.cli.output import tell
from divbench.report.text import printable

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

    from divbench.contracts import Indices, Sample
    from divbench.data.frames.options import ColumnOptions
    from divbench.data.frames.sheet import Sheet
    from divbench.data.matched import Matched
    from divbench.io.sources import Source


class Missing(StrEnum):
    keep = "keep"
    refuse = "refuse"
    drop = "drop"
    impute = "impute"


class Ties(StrEnum):
    auto = "auto"
    raw = "raw"
    refuse = "refuse"


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


FileArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A CSV, TSV, Parquet, xlsx or .npy file, a dataset's name, or -."
    ),
]
LabelOption = Annotated[str | None, _option("--label", "COLUMN", "The column to be predicted.")]
TargetOption = Annotated[
    str | None, _option("--target", "FILE", "Rows of the domain to be predicted; needs no labels.")
]
MaxRowsOption = Annotated[
    int | None,
    typer.Option("--max-rows", metavar="N", min=2, help="Use a random N rows of each sample."),
]
SubjectOption = Annotated[
    str | None,
    _option("--subject", "COLUMN", "Rows with one value here come from one patient, site, ..."),
]
SerialOption = Annotated[
    bool | None,
    typer.Option(
        "--serial/--no-serial",
        help="Are rows in time order, so that neighbours may be alike?  [default: detected]",
    ),
]
WeightsOption = Annotated[
    str | None, _option("--weights", "COLUMN", "How much each row counts, as in a survey.")
]
GivenOption = Annotated[
    list[str] | None, _option("--given", "A,B", "Hold these columns fixed; globs work.")
]
TiesOption = Annotated[Ties, typer.Option("--ties", help="What to do with repeats and rounding.")]


@dataclass(frozen=True)
class Data:
    """A loaded table, and perhaps a target. Row i of `sample` has the label `y[i]`."""

    matched: "Matched"
    y: "NDArray[Any]"
    label: str | None
    sheet: "Sheet"
    options: "ColumnOptions"
    seed: int
    target_sheet: "Sheet | None" = None

    @property
    def sample(self) -> "Sample":
        return self.matched.samples[0]

    @property
    def target(self) -> "Sample | None":
        return self.matched.samples[1] if self.matched.samples[1:] else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.matched.notes

    @cached_property
    def X(self) -> "DataFrame":
        """The table as plain numbers: codes for levels, and missing values filled and marked."""
        from divbench._support.context import Context
        from divbench.data.frames.inputs import ALL_FEATURES
        from divbench.data.indicators import as_numbers

        numbers = as_numbers(self.matched, Context(self.seed).rng, indicators=False)
        frame = numbers.samples[0].to_frame().reset_index(drop=True)
        frame.attrs[ALL_FEATURES] = True
        return frame

    def labels(self) -> Any:
        """`y` as floats if it holds amounts, with NaN where missing; otherwise as categories."""
        import pandas as pd

        from divbench.api.labelled import amounts_in
        from divbench.data.frames.kinds import amounts_of
        from divbench.data.frames.names import find_columns
        from divbench.io.sources import column_of

        cells = column_of(self.sheet, self.label or "", self.options)
        if cells.name not in find_columns(self.options.categorical, self.sheet.names):
            with contextlib.suppress(InputError):  # a cell is no number
                numbers = amounts_in(amounts_of(cells, cells.likely)[self.sample.rows])
                if numbers is not None:
                    return numbers
        return pd.Categorical(self.y)

    def target_labels(self) -> "list[str | None] | None":
        """The target's labels as `y` spells them, and None for a blank; or None if it has none."""
        from divbench.data.frames.labels import categories_of
        from divbench.io.sources import column_of

        if self.target is None or self.target_sheet is None or self.label is None:
            return None
        try:
            both = [column_of(e, self.label, self.options) for e in (self.sheet, self.target_sheet)]
        except InputError:
            return None
        found = categories_of(both, keep_case=self.options.keep_case)
        names = dict(enumerate(found.values))
        names |= dict(zip(found.codes[self.sample.rows].tolist(), self.y, strict=True))
        codes = found.codes[len(self.sheet) + self.target.rows]
        return list(map(names.get, codes.tolist())) if (codes >= 0).any() else None

    def write(self, outputs: "Mapping[Path, Indices]") -> None:
        """Write the file's own rows to each path, given their positions in `sample`."""
        from divbench.io.writers import write_rows

        rows = self.sample.rows
        write_rows(self.sheet, {Path(path): rows[at] for path, at in outputs.items()})


@dataclass(frozen=True, kw_only=True)
class Tables:
    """The table options as given. `with_tables` turns each field into a command's option."""

    columns: Annotated[
        list[str] | None, _option("--columns", "A,B", "Use just these columns; globs work.")
    ] = None
    exclude: Annotated[list[str] | None, _option("--exclude", "A,B", "Leave these out.")] = None
    categorical: Annotated[
        list[str] | None, _option("--categorical", "A,B", "Read these columns as categories.")
    ] = None
    missing: Annotated[Missing, typer.Option(help="What to do with missing values.")] = Missing.keep
    na: Annotated[
        list[str] | None, _option("--na", "TEXT", "This also marks a missing value (repeatable).")
    ] = None
    keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Keep labels such as 'a' and 'A' apart.")
    ] = False
    delimiter: Annotated[
        str | None, _option("--delimiter", "CHAR", "The separator, or 'tab'.  [default: detected]")
    ] = None
    decimal: Annotated[
        str | None, _option("--decimal", ".|,", "The decimal mark; digits may then be grouped.")
    ] = None
    encoding: Annotated[str, _option("--encoding", "NAME", "The encoding of text files.")] = "utf-8"
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Is there a header?  [default: detected]"),
    ] = None
    skip_lines: Annotated[
        str | None, _option("--skip-lines", "1-3,9", "Ignore these lines: titles, units, totals.")
    ] = None
    sheet: Annotated[str | None, _option("--sheet", "NAME", "The worksheet to read.")] = None

    def load(
        self,
        file: str | Path,
        *,
        label: str | None = None,
        target: str | Path | None = None,
        subject: str | None = None,
        serial: bool | None = None,
        weights: str | None = None,
        need_label: bool = True,
        keep_rows: bool = False,
        max_rows: int | None = None,
        seed: int = 0,
        plugins: Sequence[Path] = (),
        hold_notes: bool = False,
    ) -> Data:
        """Load a table and perhaps a target, and tell the user what was done to them.

        With `keep_rows`, rows without a label form a class instead of being dropped. With
        `hold_notes`, only warnings are told, and the caller passes the rest to `tell_notes`.
        """
        import numpy as np

        from divbench.io.sources import label_candidates, load

        sources = self.open([file] if target is None else [file, target], seed, plugins)
        sheet = sources[0].sheet
        label = label or sources[0].label
        if need_label and label is None:
            raise InputError(f"name the class column with --label{label_candidates(sheet)}")
        options = self.column_options(subject=subject, serial=serial, weights=weights)
        loaded = load(
            sources,
            options,
            label=label,
            keep_unlabelled=keep_rows,
            max_rows=max_rows,
            seed=seed,
        )
        matched, labels = loaded.matched, loaded.labels
        tell_notes(ordinary(matched.notes) if hold_notes else matched.notes)
        y = np.array(labels.values, dtype=object)[labels.codes] if labels else np.empty(0)
        return Data(matched, y, label, sheet, options, seed, sources[-1].sheet if target else None)

    def open(
        self, names: Sequence[str | Path], seed: int, plugins: Sequence[Path]
    ) -> "list[Source]":
        from divbench.data.frames.options import ReadOptions
        from divbench.io.sources import open_source

        if list(map(str, names)).count("-") > 1:
            raise InputError("only one table can come from standard input")
        delimiter = {"tab": "\t", r"\t": "\t", "space": " "}.get(
            self.delimiter or "", self.delimiter
        )
        if delimiter is not None and not re.fullmatch(r"[\t !#-~]", delimiter):
            raise InputError(f"--delimiter takes one character or 'tab', not {delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        options = ReadOptions(
            delimiter=delimiter,
            decimal=self.decimal,
            encoding=self.encoding,
            header=self.header,
            skip_lines=_line_ranges(self.skip_lines),
            sheet=self.sheet,
        )
        files = in_turn((f"reading {name}", str(name)) for name in names)
        return [open_source(file, options, seed, plugins) for file in files]

    def column_options(
        self,
        *,
        subject: str | None = None,
        serial: bool | None = None,
        weights: str | None = None,
        given: Sequence[str] | None = None,
    ) -> "ColumnOptions":
        from divbench.data.frames.options import ColumnOptions

        return ColumnOptions(
            columns=self.columns or (),
            exclude=self.exclude or (),
            categorical=self.categorical or (),
            missing=self.missing,
            na=self.na or (),
            keep_case=self.keep_case,
            subject=subject,
            serial=serial,
            weights=weights,
            given=given or (),
        )


def with_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the table options in place of its parameter `tables`."""
    own = inspect.signature(command, eval_str=True).parameters
    added = inspect.signature(Tables).parameters
    parameters = [each for each in own.values() if each.name != "tables"] + list(added.values())

    @functools.wraps(command)
    def run(**given: Any) -> None:
        tables = Tables(**{name: given.pop(name) for name in added})
        command(tables=tables, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def tell_notes(notes: Sequence[str], *, told: Sequence[str] = (), caveats: bool = True) -> None:
    """The routine notes in one line, then each warning that was not `told` before.

    Leave out the `caveats` only where they are printed beside the verdict.
    """
    if line := routine_line(notes):
        tell(line)
    graver = [note for note in dict.fromkeys(notes) if caveats and isinstance(note, Caveat)]
    for warning in [note for note in ordinary(notes) if note not in told] + graver:
        tell(warning, "warning")


def print_paragraphs(paragraphs: Iterable[str]) -> None:
    for paragraph in filter(None, paragraphs):
        write_standard_output(
            f"\n{textwrap.fill(printable(paragraph), 80, break_on_hyphens=False)}\n"
        )


def _line_ranges(text: str | None) -> list[range]:
    ranges = []
    for part in text.split(",") if text else ():
        match = re.fullmatch(r"\s*([1-9]\d{0,9})(?:-(\d{1,10}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"--skip-lines takes line numbers such as 1-3,9, not {text!r}")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return ranges
