"""`divbench estimate`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError, describe
from divbench._support.notes import ordinary
from divbench._support.options import Options
from divbench._support.stages import in_turn, stage
from divbench._support.wording import counted
from divbench.cli.containment import plugins_contained
from divbench.cli.estimates import evidence, flat, record
from divbench.cli.options import Format, FormatOption, option
from divbench.cli.output import attributed, print_paragraphs, print_rows, say, tell, tell_notes
from divbench.cli.tables import Names, PArgument, with_tables

if TYPE_CHECKING:
    from divbench.api.estimate import Estimation, Result


@with_tables("subject serial weights given standardize ties max_rows seed")
def command(
    options: Options,
    p: PArgument,
    q: Annotated[
        str | None, typer.Argument(metavar="Q", help="The table to compare it with.")
    ] = None,
    estimators: Annotated[
        Names,
        option(
            "--estimator -e",
            "NAME",
            "A name or glob (repeatable).  [default: js-auto, kl-auto, dp-auto]",
        ),
    ] = None,
    by: Annotated[
        str | None, option("--by", "COLUMN", "Compare two groups of one table's rows.")
    ] = None,
    groups: Annotated[
        Names, option("--groups", "P,Q", "Which two values of --by, in this order.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Estimate how far apart two tables are."""
    from divbench.api import estimate as analysis
    from divbench.io.pairs import Pairs
    from divbench.io.sources import open_sheets

    if q is not None and (by or groups):
        raise InputError("give two tables, or one table with --by, but not both")
    with plugins_contained():
        wanted = estimators or analysis.DEFAULT_ESTIMATORS
        chosen = analysis.choose_estimators(wanted, options.plugins)
    matched, titles = Pairs(open_sheets([p, q], options), options, by, groups or ()).only()
    tell_notes(ordinary(matched.notes))
    estimation = analysis.Estimation(matched, options)
    if wait := estimation.long_wait(chosen):
        tell(f"{wait}; use --max-rows 10000, or a faster estimator with -e", "warning")
    results, crashed = [], False
    for estimator in in_turn((each.name, each) for each in chosen):
        try:
            with plugins_contained():
                results.append(estimation.run(estimator))
        except InputError:
            raise
        except Exception as error:  # one faulty plugin must not cost the other results
            results.append(estimation.failure(estimator, describe(error)))
            crashed = True
    if not crashed:
        analysis.refuse_if_none_applies(results)

    notes = attributed({each.estimator: each.warnings for each in results}, most_names=2)
    tell_notes(notes, format, told=matched.notes)
    first = results[0]
    columns = counted(min(len(first.columns), len(matched.names)), "column")  # not the 0/1 ones
    for role, title, rows, units in zip("PQ", titles, first.rows, first.units, strict=True):
        rests_on = "" if units == rows else f", in {counted(units, first.unit)}"
        line = f"{role}: {title} ({counted(rows, 'row')} and {columns} used{rests_on})"
        (say if format is Format.table else tell)(line)
    if format is Format.table:
        say()
    as_json = [record(each, "units columns given") | {"samples": titles} for each in results]
    print_rows([_row(each, results, format) for each in results], format, as_json=as_json)
    if format is Format.table:
        print_paragraphs(_explain(estimation, results, options))
    if crashed or any(math.isnan(each.value) and not each.problem for each in results):
        raise typer.Exit(1)


def _row(result: "Result", among: Sequence["Result"], format: Format) -> dict[str, Any]:
    if format is Format.csv:
        (n, m), (units_p, units_q) = result.rows, result.units
        sizes = {"rows_p": n, "rows_q": m, "columns": len(result.columns)}
        return flat(result) | sizes | {"units_p": units_p, "units_q": units_q}
    row = {"estimator": result.estimator, "measure": result.measure}
    value = "n/a" if result.problem else result.value
    return {**row, "value": value, **evidence(result, among, "same")}


def _explain(estimation: "Estimation", results: Sequence["Result"], options: Options) -> list[str]:
    from divbench.api.diff.findings import differing_columns
    from divbench.api.estimate import verdict
    from divbench.api.explanation import NO_DIFFERENCE
    from divbench.catalog.registry import load_catalog

    columns = []
    with stage("comparing columns"), suppress(InputError):  # the estimators have said why
        columns = differing_columns(estimation)
    said, lead = (
        verdict(results, load_catalog(options.plugins).measures),
        "The columns that differ most",
    )
    if said and said[0].startswith(NO_DIFFERENCE):
        lead = "Yet tests of single columns and of pairs do find differences, most of all in"
    return [" ".join(said), f"{lead}: {', '.join(columns)}." if columns else ""]
