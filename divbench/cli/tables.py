"""The options of the commands that read tables."""

import re
from collections.abc import Callable
from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench._support.options import Missing, Options, Ties
from divbench.cli.options import Command, PluginOption, flag, option, sharing

_TABLE = "A CSV, TSV, Parquet, xlsx or .npy file, a dataset's name, or -."
_NOT_FOR_ALL = "label prediction subject serial weights given standardize ties max_rows seed"

FileArgument = Annotated[str, typer.Argument(metavar="FILE", help=_TABLE)]
PArgument = Annotated[str, typer.Argument(metavar="P", help=_TABLE)]
TargetOption = Annotated[
    str | None, option("--target", "FILE", "Rows of the domain to be predicted; needs no labels.")
]
Names = list[str] | None


def with_tables(taken: str) -> Callable[[Command], Command]:
    """Pass a command the `Options` that all tables have, and any others that are `taken`."""
    return sharing(table_options, without={*_NOT_FOR_ALL.split()} - {*taken.split()})


def table_options(
    label: Annotated[str | None, option("--label", "COLUMN", "The column to be predicted.")] = None,
    prediction: Annotated[
        str | None,
        option("--prediction", "COLUMN", "A model's output: an amount, class or probability."),
    ] = None,
    subject: Annotated[
        str | None,
        option("--subject", "COLUMN", "Rows with one value here come from one patient, site, ..."),
    ] = None,
    serial: Annotated[
        bool | None,
        flag(
            "--serial/--no-serial",
            "Are rows in time order, so that neighbours may be alike?  [default: detected]",
        ),
    ] = None,
    weights: Annotated[
        str | None, option("--weights", "COLUMN", "How much each row counts, as in a survey.")
    ] = None,
    given: Annotated[
        Names, option("--given", "A,B", "Hold these columns fixed; globs work.")
    ] = None,
    standardize: Annotated[
        bool, flag("--standardize", "Give every column unit variance first.")
    ] = False,
    ties: Annotated[Ties, typer.Option(help="What to do with repeats and rounding.")] = "auto",
    max_rows: Annotated[
        int | None, option("--max-rows", "N", "Use a random N rows of each sample.", min=2)
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of all random choices.")] = 0,
    plugins: PluginOption = None,
    columns: Annotated[
        Names, option("--columns", "A,B", "Use just these columns; globs work.")
    ] = None,
    exclude: Annotated[Names, option("--exclude", "A,B", "Leave these out.")] = None,
    categorical: Annotated[
        Names, option("--categorical", "A,B", "Read these columns as categories.")
    ] = None,
    missing: Annotated[Missing, typer.Option(help="What to do with missing values.")] = "keep",
    na: Annotated[
        Names, option("--na", "TEXT", "This also marks a missing value (repeatable).")
    ] = None,
    keep_case: Annotated[
        bool, flag("--keep-case", "Keep labels such as 'a' and 'A' apart.")
    ] = False,
    delimiter: Annotated[
        str | None, option("--delimiter", "CHAR", "The separator, or 'tab'.  [default: detected]")
    ] = None,
    decimal: Annotated[
        str | None, option("--decimal", ".|,", "The decimal mark; digits may then be grouped.")
    ] = None,
    encoding: Annotated[str, option("--encoding", "NAME", "The encoding of text files.")] = "utf-8",
    header: Annotated[
        bool | None, flag("--header/--no-header", "Is there a header?  [default: detected]")
    ] = None,
    skip_lines: Annotated[
        str | None, option("--skip-lines", "1-3,9", "Ignore these lines: titles, units, totals.")
    ] = None,
    sheet: Annotated[str | None, option("--sheet", "NAME", "The worksheet to read.")] = None,
) -> Options:
    delimiter = {"tab": "\t", r"\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    if delimiter is not None and not re.fullmatch(r"[\t !#-~]", delimiter):
        raise InputError(f"--delimiter takes one character or 'tab', not {delimiter!r}")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {decimal!r}")
    return Options.among({**locals(), "skip_lines": _line_ranges(skip_lines), "has_flags": True})


def _line_ranges(text: str | None) -> list[range]:
    ranges = []
    for part in text.split(",") if text else ():
        match = re.fullmatch(r"\s*([1-9]\d{0,9})(?:-(\d{1,10}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"--skip-lines takes line numbers such as 1-3,9, not {text!r}")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return ranges
