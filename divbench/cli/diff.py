"""`divbench diff`."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.outputs import Content, check_outputs, write_outputs
from divbench._support.stages import stage
from divbench._support.wording import counted, listed
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say, tell
from divbench.cli.tables import (
    MaxRowsOption,
    SerialOption,
    SubjectOption,
    Tables,
    Ties,
    TiesOption,
    print_paragraphs,
    tell_notes,
    with_tables,
)
from divbench.report.text import Row, display

if TYPE_CHECKING:
    from divbench.api.diff.result import Diff, Diffs

_MOST_PRINTED_COLUMNS, _MOST_PRINTED_PAIRS = 15, 5


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(*name.split(), metavar=metavar, help=help)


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
        list[str] | None, typer.Argument(metavar="[Q]...", help="The tables to compare with it.")
    ] = None,
    by: Annotated[
        str | None, _option("--by", "COLUMN", "Compare one table's groups with its first group.")
    ] = None,
    groups: Annotated[
        list[str] | None, _option("--groups", "P,Q,...", "Which values of --by, in this order.")
    ] = None,
    output: Annotated[
        Path | None, _option("--output -o", "FILE.html", "Also write a page that works offline.")
    ] = None,
    show_rows: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=100, help="Put each sample's most telling rows on the page."
        ),
    ] = 0,
    rows: Annotated[
        Path | None, _option("--rows", "FILE.csv", "Write every row with its log(p / q).")
    ] = None,
    fail_above: Annotated[
        float | None,
        _option("--fail-above", "JS", "Exit with 1 if an interval lies wholly above this."),
    ] = None,
    subject: SubjectOption = None,
    serial: SerialOption = False,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give every column unit variance first.")
    ] = False,
    ties: TiesOption = Ties.auto,
    max_rows: MaxRowsOption = None,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Say how tables differ: in which columns, subgroups and rows."""
    from divbench.api.diff.comparison import Settings
    from divbench.api.diff.files import Pairs
    from divbench.api.diff.result import Diffs

    if q and (by or groups):
        raise InputError("give several tables, or one table with --by, but not both")
    if fail_above is not None and not 0 <= fail_above < math.log(2):
        raise InputError(f"--fail-above takes a js from 0 to below 0.693, not {fail_above:g}")
    if rows and rows.suffix.lower() != ".csv":
        raise InputError(f"--rows writes a CSV file, so its name must end in .csv, unlike {rows}")
    if show_rows and not output:
        raise InputError("--show-rows puts rows on the page; name its file with -o")
    names, plugins = [p, *(q or ())], plugin or ()
    inputs = [*names, *plugins]
    check_outputs(filter(None, [output, rows]), inputs=inputs)
    options = tables.column_options(subject=subject, serial=serial)
    pairs = Pairs(tables.open(names, seed, plugins), options, by, groups or (), max_rows)
    diffs = list(pairs.diffs(Settings(standardize, ties, seed, plugins)))
    found = Diffs({each.names[1]: each for each in diffs})

    _tell_warnings(diffs, caveats=format is not Format.table)
    if str(output) != "-":
        (_print_one(diffs[0], format) if len(diffs) == 1 else _print_many(found, format))
    files: dict[Path, Content] = {output: found.to_html(show_rows)} if output else {}
    if rows:
        files[rows] = partial(pairs.write_rows, diffs)
    with stage("writing"):
        write_outputs(files, inputs=inputs)
    for path in files:
        tell(str(path), "wrote")
    if fail_above is not None and (failed := found.above(fail_above)):
        tell(f"the interval of js lies above {fail_above:g} for {listed(failed)}", "failed")
        raise typer.Exit(1)


def _tell_warnings(diffs: Sequence["Diff"], *, caveats: bool) -> None:
    """Each warning once, with the tables it concerns unless that is all of them."""
    from divbench._support.notes import ordinary

    concerned: dict[str, list[str]] = {}
    for each in diffs:
        for warning in dict.fromkeys(each.estimate.warnings):
            concerned.setdefault(warning, []).append(each.names[1])
    plain = set(ordinary(concerned))
    notes = [
        f"{listed(names, 2)}: {note}" if note in plain and len(names) < len(diffs) else note
        for note, names in concerned.items()
    ]
    tell_notes(notes, caveats=caveats)


def _print_one(found: "Diff", format: Format) -> None:
    if format is not Format.table:
        print_rows(_records(found.columns), format, as_json=_record(found))
        return
    from divbench.api.diff.changes import percent

    estimate = found.estimate
    for role, name, rows in zip("PQ", found.names, estimate.rows, strict=True):
        say(f"{role}: {name} ({counted(rows, 'row')} and {counted(len(found.columns), 'column')})")
    say()
    interval = display(estimate.interval, 3) or "n/a"
    p_value = _p_to_read(estimate.p_value) or "n/a"
    say(f"js {display(estimate.value, 3)}, 95% interval {interval}, p (same) {p_value}")
    print_paragraphs([found.verdict])
    columns = [
        {**row, "js": float(f"{row['js']:.3g}"), "p_value": _p_to_read(row["p_value"])}
        for row in _records(found.columns.head(min(len(found.changed), _MOST_PRINTED_COLUMNS)))
    ]
    _print_table(columns, {"p_value": "p (adjusted)", "change": "change from P to Q"})
    if (more := len(found.changed) - len(columns)) > 0:
        say(f"and {more:,} more; -o and --format csv give them all")
    pairs = found.pairs.head(_MOST_PRINTED_PAIRS).drop(columns=["first", "second"]).round(2)
    headings = {"between": "correlation of", "correlation_p": "in P", "correlation_q": "in Q"}
    _print_table(_records(pairs), headings)
    _print_table(
        [
            {"subgroup": e["rule"], "of P": percent(e["share_p"]), "of Q": percent(e["share_q"])}
            for e in _records(found.subgroups)
        ]
    )


def _print_many(found: "Diffs", format: Format) -> None:
    if format is not Format.table:
        records = [_record(each) for each in found.values()]
        print_rows(_records(found.to_frame()), format, as_json=records)
        return
    first = next(iter(found.values()))
    say(f"P: {first.names[0]} ({counted(first.estimate.rows[0], 'row')})")
    print_paragraphs([found.verdict])
    rows = [
        {
            "Q": name,
            "js": float(f"{each.estimate.value:.3g}"),
            "95% interval": display(each.estimate.interval, 2),
            "p (same)": _p_to_read(each.estimate.p_value),
            "changed most": listed(each.changed, 1),
        }
        for name, each in found.items()
    ]
    _print_table(rows)
    say(f"Intervals and p-values allow for {len(found)} comparisons.")


def _print_table(rows: Sequence[Row], headings: dict[str, str] | None = None) -> None:
    if rows:
        say()
        named = [{(headings or {}).get(key, key): row[key] for key in row} for row in rows]
        print_rows(named, Format.table)


def _p_to_read(p_value: float | None) -> str:
    return "<0.0001" if p_value is not None and p_value < 1e-4 else display(p_value, 2)


def _records(frame: Any) -> list[Row]:
    return list(frame.to_dict("records"))


def _record(found: "Diff") -> dict[str, Any]:
    estimate = found.estimate
    shared = "estimator measure value interval p_value warnings caveats left_out rows units"
    return {
        "samples": found.names,
        "verdict": found.verdict,
        "estimate": {name: getattr(estimate, name) for name in shared.split()},
        "explained": found.explained,
        "columns": _records(found.columns),
        "pairs": _records(found.pairs),
        "subgroups": _records(found.subgroups),
        "copies": found.copies,
    }
