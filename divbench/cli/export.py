"""`divbench export`."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.outputs import write_outputs
from divbench.cli import results
from divbench.cli.options import Format, FormatOption
from divbench.cli.output import print_rows, records, tell


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.csv", help="[default: standard output]"),
    ] = None,
    task: results.TaskOption = None,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Include the results of earlier revisions.")
    ] = False,
    published: results.PublishedOption = False,
    db: results.DbOption = None,
    format: FormatOption = Format.csv,
) -> None:
    """Write one row per stored value."""
    from divbench.report.stored import export
    from divbench.report.text import frame_to_csv, to_json, to_markdown

    frame = export(task=task, superseded=superseded, published=published, db=db)
    if output and output.suffix.lower() == ".json":
        format = Format.json
    if format is Format.table and not output:
        print_rows(records(frame.loc[:, :"status"]), format)
        return
    if format is Format.json:
        text = to_json(records(frame))
    elif format is Format.markdown:
        text = to_markdown(records(frame), list(frame.columns))
    else:
        text = frame_to_csv(frame)
    write_outputs({output or Path("-"): text + "\n"})
    if output:
        tell(f"{len(frame):,} rows to {output}", "wrote")
