"""`divbench check`."""

from typing import Annotated

import typer

from divbench.cli.options import Format, FormatOption, PluginOption
from divbench.cli.output import print_rows, print_table, say


def command(
    estimators: Annotated[
        list[str], typer.Argument(metavar="ENTRANT...", help="Names or quoted globs.")
    ],
    plugin: PluginOption = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Time for a check.  [default: 600]")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Test entrants of any kind for the faults that published ones have shipped with.

    The exit status is 1 if one fails a check that it does not declare as a weakness.
    """
    from collections import Counter

    from divbench.engine.checks import check_in_sandbox

    findings = check_in_sandbox(estimators, plugins=plugin or (), timeout=timeout)
    rows = [vars(finding) for finding in findings]
    statuses = Counter(row["status"] for row in rows)
    if format is not Format.table:
        print_rows(rows, format)
    else:
        if len({finding.estimator for finding in findings}) == 1:
            print_table(rows, ["check", "status", "detail"])
        elif notable := [row for row in rows if row["status"] != "passed"]:
            print_table(notable, ["estimator", "check", "status", "detail"])
        say(", ".join(f"{count} {status}" for status, count in statuses.items()))
    if statuses["failed"]:
        raise typer.Exit(1)
