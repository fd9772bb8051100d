"""`divbench report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from divbench._support.outputs import check_outputs, write_outputs
from divbench.cli import results
from divbench.cli.board import tell_notes
from divbench.cli.options import PluginOption, sharing
from divbench.cli.output import tell

if TYPE_CHECKING:
    from divbench.report.leaderboard import Leaderboard


@sharing(results.stored)
def command(
    board: "Leaderboard",
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")] = Path(
        "report.html"
    ),
    plugins: PluginOption = None,
) -> None:
    """Write stored results as one HTML file that works offline."""
    check_outputs([output], inputs=plugins or ())
    tell_notes(board)
    write_outputs({output: board.to_html()}, inputs=plugins or ())
    tell(str(output), "wrote")
