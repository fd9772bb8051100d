"""`divbench merge`."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench.cli import results
from divbench.cli.options import Format, FormatOption
from divbench.cli.output import print_rows, print_table, tell


def command(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="DB...", help="Results files to add.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add the results that come with divbench.")
    ] = False,
    db: results.DbOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Add other people's results to yours.

    Where two values of a cell conflict, yours stays, both are printed, and the exit status is 1.
    """
    from divbench.store.database import published_path
    from divbench.store.merge import merge

    if not sources and not published:
        raise InputError("name the results files to add, or give --published")
    merged = merge([*(sources or ()), *[published_path()] * published], db)
    tell(
        f"{merged.added:,} cells added, {merged.present:,} already there,"
        f" {len(merged.conflicts):,} conflicting values",
        "merged",
    )
    if merged.other_revisions:
        tell(
            f"their cells of {', '.join(sorted(merged.other_revisions))} come from other code or"
            " data than yours; yours stay on the leaderboard, and `export --superseded` has both",
            "warning",
        )
    if format is not Format.table:
        print_rows(merged.conflicts, format)
    elif merged.conflicts:
        columns = ["dataset", "entrant", "size", "repeat", "metric", "kept", "other"]
        print_table(merged.conflicts, columns, digits=10)
    if merged.conflicts:
        raise typer.Exit(1)
