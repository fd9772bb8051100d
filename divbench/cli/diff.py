"""`divbench diff`."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.outputs import Content, check_outputs, write_outputs
from divbench._support.stages import stage
from divbench._support.wording import counted, listed
from divbench.cli.estimates import p_to_read, record
from divbench.cli.options import Format, FormatOption, option
from divbench.cli.output import (
    attributed,
    print_paragraphs,
    print_rows,
    records,
    say,
    tell,
    tell_notes,
)
from divbench.cli.tables import Names, PArgument, with_tables
from divbench.report.text import Row, display

if TYPE_CHECKING:
    from divbench.api.diff.result import Diff, Diffs
    from divbench.api.estimate import Result

_MOST_PRINTED_COLUMNS, _MOST_PRINTED_PAIRS = 15, 5


@with_tables("label prediction subject serial weights given standardize ties max_rows seed")
def command(
    options: Options,
    p: PArgument,
    q: Annotated[
        Names, typer.Argument(metavar="[Q]...", help="The tables to compare with it.")
    ] = None,
    by: Annotated[
        str | None,
        option(
            "--by", "COLUMN", "Compare the last table's groups with P, or with its first group."
        ),
    ] = None,
    groups: Annotated[
        Names, option("--groups", "P,Q,...", "Which values of --by, in this order.")
    ] = None,
    every: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        typer.Option(help="Cut the dates in --by into periods of this length."),
    ] = None,
    label: Annotated[
        str | None, option("--label", "COLUMN", "What a model predicts; Q may lack it.")
    ] = None,
    output: Annotated[
        Path | None, option("--output -o", "FILE.html", "Also write a page that works offline.")
    ] = None,
    show_rows: Annotated[
        int,
        option(
            "--show-rows", "N", "Put each sample's most telling rows on the page.", min=0, max=100
        ),
    ] = 0,
    rows: Annotated[
        Path | None, option("--rows", "FILE", "Write every row with its log(p / q).")
    ] = None,
    fail_above: Annotated[
        float | None,
        option(
            "--fail-above", "JS", "Exit with 1 if an interval is wholly above this, 2 if unjudged."
        ),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Say how tables differ: in which columns, subgroups and rows."""
    from divbench.api.diff.comparison import refuse_if_none_is_estimated
    from divbench.api.diff.files import diff_files, write_scored_rows
    from divbench.io.pairs import Pairs
    from divbench.io.sources import open_sheets

    if q and (by or groups) and (len(q) > 1 or not by):
        raise InputError("give several tables, or one or two with --by, but not both")
    if every and not by:
        raise InputError("--every cuts a column of dates; name it with --by")
    if fail_above is not None and not 0 <= fail_above < math.log(2):
        raise InputError(f"--fail-above takes a js from 0 to below 0.693, not {fail_above:g}")
    if rows and rows.suffix.lower() in (".npy", ".zip", ".zst"):
        raise InputError(f"--rows writes CSV, TSV, Parquet or xlsx, not {rows.suffix}")
    if show_rows and not output:
        raise InputError("--show-rows puts rows on the page; name its file with -o")
    names = [p, *(q or ())]
    inputs = [*names, *options.plugins]
    check_outputs(filter(None, [output, rows]), inputs=inputs)
    sheets = open_sheets(names, options)
    found = diff_files(Pairs(sheets, options, by, groups or (), every))
    diffs = list(found.values())

    notes = {name: e.estimate.warnings for name, e in found.items() if not e.estimate.problem}
    tell_notes(attributed(notes, most_names=len(notes)), format)
    if str(output) != "-" and notes:
        (_print_one(diffs[0], format) if len(diffs) == 1 else _print_many(found, format))
    contents: dict[Path, Content] = {output: found.to_html(show_rows)} if output else {}
    if rows:
        contents[rows] = partial(write_scored_rows, sheets, found)
    with stage("writing"):
        write_outputs(contents, inputs=inputs)
    for path in contents:
        tell(str(path), "wrote")
    refuse_if_none_is_estimated(diffs)
    for name, reason in found.unjudged.items():
        if format is not Format.table:
            tell(f"{name}: {reason}", "warning")
    if fail_above is not None and (failed := found.above(fail_above)):
        tell(f"the interval of js lies above {fail_above:g} for {listed(failed)}", "failed")
        raise typer.Exit(1)
    if fail_above is not None and found.unjudged:
        reasons = listed((f"{name} ({why})" for name, why in found.unjudged.items()), 3)
        raise InputError(f"--fail-above cannot pass {reasons}")


def _print_one(found: "Diff", format: Format) -> None:
    if format is not Format.table:
        print_rows(records(found.columns), format, as_json=_record(found))
        return
    from divbench.api.diff.changes import percent
    from divbench.api.diff.verdicts import of_one, outcome_figures

    estimate = found.estimate
    width = counted(len(estimate.columns), "column")
    for role, name, rows in zip("PQ", found.names, estimate.rows, strict=True):
        say(f"{role}: {name} ({counted(rows, 'row')} and {width})")
    say()
    say(f"{'inputs: ' * bool(found.label)}{_figures(estimate)}")
    if found.label_shift:
        say(f"label given inputs: {_figures(found.label_shift)}")
    print_paragraphs(of_one(found))
    columns = [
        {**row, "js": float(f"{row['js']:.3g}"), "p_value": p_to_read(row["p_value"])}
        for row in records(found.columns.head(min(len(found.changed), _MOST_PRINTED_COLUMNS)))
    ]
    _print_table(columns, {"p_value": "p (adjusted)", "change": "change from P to Q"})
    if (more := len(found.changed) - len(columns)) > 0:
        say(f"and {more:,} more; -o and --format csv give them all")
    pairs = found.pairs.head(_MOST_PRINTED_PAIRS).drop(columns=["first", "second"]).round(2)
    headings = {"between": "correlation of", "correlation_p": "in P", "correlation_q": "in Q"}
    _print_table(records(pairs), headings)
    subgroups = found.subgroups.to_numpy()
    _print_table([{"subgroup": e, "of P": percent(p), "of Q": percent(q)} for e, p, q in subgroups])
    _print_table(
        [
            {f"{outcome} moved in": rule, "of Q": percent(share)}
            | dict(zip(["expected", "seen"], outcome_figures(outcome, *figures), strict=True))
            for rule, share, outcome, *figures in found.label_subgroups.to_numpy()
        ]
    )
    if found.performance is not None:
        headings = {"p": "on P", "expected": "expected on Q", "q": "on Q"}
        _print_table(records(found.performance.dropna(axis=1, how="all")), headings)


def _print_many(found: "Diffs", format: Format) -> None:
    if format is not Format.table:
        print_rows(records(found.to_frame()), format, as_json=[*map(_record, found.values())])
        return
    from divbench.api.diff.changes import percent
    from divbench.api.diff.verdicts import named_changes, of_many

    say(f"P: {found.reference} ({counted(next(iter(found.values())).estimate.rows[0], 'row')})")
    print_paragraphs(of_many(found))
    inputs, labels = [], []
    for name, each in found.items():
        copies = percent(each.copies) if each.copies else "none" if each.can_tell_copies else "?"
        changed = listed(named_changes(each), 1)
        if each.estimate.problem:
            copies, changed = "", "too few to judge"
        inputs.append(
            {"Q": name, **_cells(each.estimate), "copies": copies, "changed most": changed}
        )
        row = _cells(each.label_shift, "label ") if each.label_shift else {}
        for metric, _, expected, _, _, q in (
            () if each.performance is None else each.performance.to_numpy()[:1]
        ):
            row |= {f"expected {metric}": round(expected, 3), metric: round(q, 3)}
        labels += [{"Q": name, **row}] * bool(row)
    _print_table(inputs)
    _print_table(labels)
    say(f"Intervals and p-values allow for {len(found)} comparisons.")
    if not all(each.can_tell_copies or each.estimate.problem for each in found.values()):
        say("?: P is too coarse or too small for copies to be told from fresh rows.")


def _figures(result: "Result") -> str:
    interval, p_value = display(result.interval, 3) or "n/a", p_to_read(result.p_value) or "n/a"
    return f"js {display(result.value, 3)}, 95% interval {interval}, p (same) {p_value}"


def _cells(result: "Result", prefix: str = "") -> dict[str, Any]:
    return {
        f"{prefix}js": float(f"{result.value:.3g}"),
        "95% interval": display(result.interval, 2),
        "p (same)": p_to_read(result.p_value),
    }


def _print_table(rows: Sequence[Row], headings: dict[str, str] | None = None) -> None:
    if rows:
        say()
        named = [{(headings or {}).get(key, key): row[key] for key in row} for row in rows]
        print_rows(named, Format.table)


def _record(found: "Diff") -> dict[str, Any]:
    frames = "columns pairs subgroups label_subgroups performance"
    return {
        "samples": found.names,
        "verdict": found.verdict,
        "unjudged": found.unjudged,
        "estimate": record(found.estimate, "units"),
        "label_shift": found.label_shift and record(found.label_shift, "units"),
        "explained": found.explained,
        **{name: records(getattr(found, name)) for name in frames.split()},
        "copies": found.copies,
        "can_tell_copies": found.can_tell_copies,
    }
