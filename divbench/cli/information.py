"""`divbench information`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from divbench._support.errors import InputError
from divbench._support.options import Missing, Options
from divbench._support.stages import in_turn
from divbench._support.wording import counted, listed
from divbench.cli.estimates import evidence, flat, record
from divbench.cli.options import Format, FormatOption, option
from divbench.cli.output import (
    print_paragraphs,
    print_rows,
    say,
    tell_notes,
)
from divbench.cli.tables import FileArgument, Names, with_tables

if TYPE_CHECKING:
    from divbench.api.estimate import Result


@with_tables("subject serial weights given max_rows seed")
def command(
    options: Options,
    file: FileArgument,
    x: Annotated[
        Names, option("--x", "A,B", "X's columns; globs work.  [default: all others]")
    ] = None,
    y: Annotated[Names, option("--y", "A,B", "Y's columns.")] = None,
    estimators: Annotated[
        Names, option("--estimator -e", "NAME", "An mi- or kl- estimator (repeatable).")
    ] = None,
    lag: Annotated[
        int, option("--lag", "N", "Take X and the given columns from N rows before Y.", min=0)
    ] = 0,
    format: FormatOption = Format.table,
) -> None:
    """Estimate the mutual information between some of a table's columns and others."""
    from divbench.api.information import DEFAULT_ESTIMATOR, mutual_information
    from divbench.api.variables import about_one_side
    from divbench.io.sources import load_variables

    if x and options.columns:
        raise InputError("--x and --columns both choose X; give one of them")
    if lag and options.max_rows:
        raise InputError("--lag needs consecutive rows, and --max-rows keeps random ones")
    table, (of_x, of_y, of_z) = load_variables(file, x or (), y or (), options)
    results = []
    for name in in_turn((each, each) for each in estimators or [DEFAULT_ESTIMATOR]):
        found = mutual_information(
            of_x,
            of_y,
            name,
            given=of_z if of_z.columns else None,
            missing=cast(Missing, options.missing),
            serial=of_x.serial,
            lag=lag,
            seed=options.seed,
            plugins=options.plugins,
        )
        warnings = (*about_one_side(table.notes), *found.warnings)
        results.append(replace(found, warnings=warnings, left_out=table.left_out))
    notes = tuple(note for each in results for note in each.warnings)
    tell_notes(notes, format)
    if format is Format.table:
        say(counted(results[0].rows[0], "row"))
        earlier = f", {counted(lag, 'row')} earlier" * bool(lag)
        say(f"X: {listed(of_x.names)}{earlier}")
        say(f"Y: {listed(of_y.names)}")
        if of_z.columns:
            say(f"given: {listed(of_z.names)}{earlier}")
        say()
    rows = [_row(each, results, format) for each in results]
    as_json = [record(each, "x_columns y_columns given y_entropy") for each in results]
    print_rows(rows, format, as_json=as_json)
    if format is Format.table:
        print_paragraphs([replace(results[0], warnings=notes).verdict])


def _row(result: "Result", among: Sequence["Result"], format: Format) -> dict[str, Any]:
    if format is Format.csv:
        return flat(result) | {"rows": result.rows[0]}
    row = {"estimator": result.estimator, "nats": result.value}
    return {**row, **evidence(result, among, "independent")}
