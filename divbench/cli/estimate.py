"""`divbench estimate`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError, describe
from divbench._support.notes import ordinary
from divbench._support.stages import in_turn, stage
from divbench.cli.containment import plugins_contained
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say, tell
from divbench.cli.tables import (
    GivenOption,
    MaxRowsOption,
    SerialOption,
    SubjectOption,
    Tables,
    Ties,
    TiesOption,
    WeightsOption,
    print_paragraphs,
    tell_notes,
    with_tables,
)
from divbench.report.text import display

if TYPE_CHECKING:
    from divbench.api.estimate import Estimation, Result
    from divbench.data.matched import Matched


@with_tables
def command(
    tables: Tables,
    p: Annotated[
        str,
        typer.Argument(
            metavar="P", help="A CSV, TSV, Parquet, xlsx or .npy file, a dataset's name, or -."
        ),
    ],
    q: Annotated[
        str | None, typer.Argument(metavar="Q", help="The table to compare it with.")
    ] = None,
    estimators: Annotated[
        list[str] | None,
        typer.Option(
            "--estimator",
            "-e",
            metavar="NAME",
            help="A name or glob (repeatable).  [default: js-auto, kl-auto, dp-auto]",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option("--by", metavar="COLUMN", help="Compare two groups of one table's rows."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option("--groups", metavar="P,Q", help="Which two values of --by, in this order."),
    ] = None,
    subject: SubjectOption = None,
    serial: SerialOption = None,
    weights: WeightsOption = None,
    given: GivenOption = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give every column unit variance first.")
    ] = False,
    ties: TiesOption = Ties.auto,
    max_rows: MaxRowsOption = None,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Estimate how far apart two tables are."""
    from divbench.api import estimate as analysis
    from divbench.io.pairs import load_pair

    if q is not None and (by or groups):
        raise InputError("give two tables, or one table with --by, but not both")
    with plugins_contained():
        chosen = analysis.choose_estimators(estimators or analysis.DEFAULT_ESTIMATORS, plugin or ())
    matched, titles = load_pair(
        tables.open([p] if q is None else [p, q], seed, plugin or ()),
        tables.column_options(subject=subject, serial=serial, weights=weights, given=given),
        by=by,
        groups=groups or (),
        max_rows=max_rows,
        seed=seed,
    )
    tell_notes(ordinary(matched.notes))
    estimation = analysis.Estimation(matched, standardize, ties, seed)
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

    _tell_warnings(results, matched.notes, caveats=format is not Format.table)
    for line in _describe_samples(results[0], titles, matched):
        (say if format is Format.table else tell)(line)
    if format is Format.table:
        say()
        print_rows([_row_to_read(result, results) for result in results], format)
        print_paragraphs(_explain(estimation, results, plugin or ()))
    elif format is Format.markdown:
        print_rows([_row_to_read(result, results) for result in results], format)
    else:
        records = [_record(result, titles) for result in results]
        print_rows([_flat_row(result) for result in results], format, as_json=records)
    if crashed or any(math.isnan(each.value) and not each.problem for each in results):
        raise typer.Exit(1)


def _tell_warnings(results: Sequence["Result"], told: Sequence[str], *, caveats: bool) -> None:
    """Each warning once, with the estimators it concerns unless that is all of them."""
    from divbench._support.wording import listed

    concerned: dict[str, list[str]] = {}
    for result in results:
        for warning in dict.fromkeys(result.warnings):
            concerned.setdefault(warning, []).append(result.estimator)
    plain = set(ordinary(concerned))
    notes = [
        f"{listed(names, 2)}: {note}" if note in plain and len(names) < len(results) else note
        for note, names in concerned.items()
    ]
    tell_notes(notes, told=told, caveats=caveats)


def _describe_samples(result: "Result", titles: Sequence[str], matched: "Matched") -> list[str]:
    from divbench._support.wording import counted

    # 0/1 columns do not count.
    columns = counted(min(len(result.columns), len(matched.names)), "column")
    lines = []
    for role, title, rows, units in zip("PQ", titles, result.rows, result.units, strict=True):
        rests_on = "" if units == rows else f", in {counted(units, result.unit)}"
        lines.append(f"{role}: {title} ({counted(rows, 'row')} and {columns} used{rests_on})")
    return lines


def _row_to_read(result: "Result", results: Sequence["Result"]) -> dict[str, Any]:
    row: dict[str, Any] = {"estimator": result.estimator, "measure": result.measure}
    row["value"] = "n/a" if result.problem else result.value
    if any(each.interval for each in results):
        row["95% interval"] = _interval_to_read(result.interval)
    if any(each.p_value is not None for each in results):
        tiny = result.p_value is not None and result.p_value < 1e-4
        row["p (same)"] = "<0.0001" if tiny else display(result.p_value, 2)
    return row


def _interval_to_read(interval: tuple[float, float] | None) -> str:
    if interval and interval[1] == math.inf:
        return f"at least {display(interval[0], 3)}" if interval[0] > -math.inf else "unbounded"
    return display(interval, 3)


def _flat_row(result: "Result") -> dict[str, Any]:
    low, high = result.interval or (None, None)
    return {
        "estimator": result.estimator,
        "measure": result.measure,
        "value": result.value,
        "low": low,
        "high": high,
        "p_value": result.p_value,
        "rows_p": result.rows[0],
        "rows_q": result.rows[1],
        "columns": len(result.columns),
        "units_p": result.units[0],
        "units_q": result.units[1],
    }


def _record(result: "Result", titles: Sequence[str]) -> dict[str, Any]:
    return {
        "estimator": result.estimator,
        "measure": result.measure,
        "value": result.value,
        "interval": result.interval,
        "p_value": result.p_value,
        "warnings": result.warnings,
        "caveats": result.caveats,
        "left_out": result.left_out,
        "samples": titles,
        "rows": result.rows,
        "units": result.units,
        "columns": result.columns,
        "given": result.given,
    }


def _explain(
    estimation: "Estimation", results: Sequence["Result"], plugins: Sequence[Path]
) -> list[str]:
    from divbench.api.diff.findings import differing_columns
    from divbench.api.estimate import verdict
    from divbench.api.explanation import NO_DIFFERENCE
    from divbench.catalog.registry import load_catalog

    columns = []
    with stage("comparing columns"), suppress(InputError):  # the estimators have said why
        columns = differing_columns(estimation)
    said, lead = verdict(results, load_catalog(plugins).measures), "The columns that differ most"
    if said and said[0].startswith(NO_DIFFERENCE):
        lead = "Yet tests of single columns and of pairs do find differences, most of all in"
    return [" ".join(said), f"{lead}: {', '.join(columns)}." if columns else ""]
