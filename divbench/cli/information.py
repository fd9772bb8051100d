"""`divbench information`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.stages import in_turn
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say
from divbench.cli.tables import (
    FileArgument,
    GivenOption,
    MaxRowsOption,
    SerialOption,
    SubjectOption,
    Tables,
    WeightsOption,
    print_paragraphs,
    tell_notes,
    with_tables,
)
from divbench.report.text import display

if TYPE_CHECKING:
    from divbench.api.information import InformationResult


@with_tables
def command(
    file: FileArgument,
    tables: Tables,
    x: Annotated[
        list[str] | None,
        typer.Option("--x", metavar="A,B", help="X's columns; globs work.  [default: all others]"),
    ] = None,
    y: Annotated[list[str] | None, typer.Option("--y", metavar="A,B", help="Y's columns.")] = None,
    estimators: Annotated[
        list[str] | None,
        typer.Option(
            "--estimator", "-e", metavar="NAME", help="An mi- or kl- estimator (repeatable)."
        ),
    ] = None,
    given: GivenOption = None,
    subject: SubjectOption = None,
    serial: SerialOption = None,
    lag: Annotated[
        int,
        typer.Option(metavar="N", min=0, help="Take X and the given columns from N rows before Y."),
    ] = 0,
    weights: WeightsOption = None,
    max_rows: MaxRowsOption = None,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Estimate the mutual information between some of a table's columns and others."""
    from divbench._support.wording import counted, listed
    from divbench.api.information import DEFAULT_ESTIMATOR, mutual_information
    from divbench.api.variables import about_one_side
    from divbench.io.sources import load

    if x and tables.columns:
        raise InputError("--x and --columns both choose X; give one of them")
    if lag and max_rows:
        raise InputError("--lag needs consecutive rows, and --max-rows keeps random ones")
    sources = tables.open([file], seed, plugin or ())
    if not (y := y or ([sources[0].label] if sources[0].label else None)):
        raise InputError("name Y's columns with --y")
    # Rows must stay in step, so missing values are dropped or filled later, for all sides at once.
    options = tables.column_options(subject=subject, weights=weights)
    options = options if options.missing == "refuse" else replace(options, missing="keep")
    others = replace(options, exclude=[*options.exclude, *y, *(given or ())])
    named = [replace(options, columns=each) for each in (y, given, x) if each]
    sides = [
        load(sources, each, max_rows=max_rows, seed=seed).matched
        for each in (named if x else [*named, others])
    ]
    of_y, *of_z, of_x = (side.samples[0] for side in sides)
    results = [
        mutual_information(
            of_x,
            of_y,
            name,
            given=of_z[0] if of_z else None,
            missing=tables.missing.value,
            serial=serial,
            lag=lag,
            seed=seed,
            plugins=plugin or (),
        )
        for name in in_turn((each, each) for each in estimators or [DEFAULT_ESTIMATOR])
    ]
    read = dict.fromkeys(note for side in sides for note in about_one_side(side.notes))
    results = [
        replace(each, warnings=(*read, *each.warnings), left_out=sides[-1].left_out)
        for each in results
    ]
    first = results[0]
    tell_notes([note for each in results for note in each.warnings], caveats=format != "table")
    if format is Format.table:
        say(counted(first.rows[0], "row"))
        earlier = f", {counted(lag, 'row')} earlier" * bool(lag)
        say(f"X: {listed(of_x.names)}{earlier}")
        say(f"Y: {listed(of_y.names)}")
        for each in of_z:
            say(f"given: {listed(each.names)}{earlier}")
        say()
    to_read = format in (Format.table, Format.markdown)
    rows = list(map(_row_to_read if to_read else _flat_row, results))
    print_rows(rows, format, as_json=list(map(_record, results)))
    if format is Format.table:
        caveats = tuple(note for each in results for note in each.warnings)
        print_paragraphs([replace(first, warnings=caveats).verdict])


def _row_to_read(result: "InformationResult") -> dict[str, Any]:
    row = {"estimator": result.estimator, "nats": result.value}
    if result.interval:
        row["95% interval"] = display(result.interval, 3)
    if result.p_value is not None:
        row["p (independent)"] = "<0.0001" if result.p_value < 1e-4 else display(result.p_value, 2)
    return row


def _flat_row(result: "InformationResult") -> dict[str, Any]:
    low, high = result.interval or (None, None)
    row = {"estimator": result.estimator, "measure": result.measure, "value": result.value}
    return {**row, "low": low, "high": high, "p_value": result.p_value, "rows": result.rows[0]}


def _record(result: "InformationResult") -> dict[str, Any]:
    fields = "estimator measure value interval p_value warnings caveats left_out"
    fields += " rows x_columns y_columns given y_entropy"
    return {name: getattr(result, name) for name in fields.split()}
