"""`divbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.outputs import check_outputs, write_outputs
from divbench.cli import results
from divbench.cli.board import narrowed, tell_notes
from divbench.cli.options import PluginOption
from divbench.cli.output import tell


def command(
    estimators: results.EntrantsArgument = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")] = Path(
        "report.html"
    ),
    task: results.TaskOption = None,
    measure: results.MeasureOption = None,
    dataset: results.DatasetOption = None,
    sizes: results.SizesOption = None,
    dimensions: results.DimensionsOption = None,
    seed: results.SeedFilterOption = None,
    outside: results.OutsideOption = False,
    best_settings: results.BestSettingsOption = False,
    published: results.PublishedOption = False,
    plugin: PluginOption = None,
    db: results.DbOption = None,
) -> None:
    """Write stored results as one HTML file that works offline."""
    from divbench.report.stored import leaderboard

    check_outputs([output], inputs=plugin or ())
    board = leaderboard(
        estimators or (),
        task=task,
        measures=measure or (),
        datasets=dataset or (),
        sizes=results.whole_numbers("--sizes", sizes),
        dimensions=results.whole_numbers("--dimensions", dimensions, ranges=True),
        seed=seed,
        published=published,
        plugins=plugin or (),
        db=db,
    )
    board = narrowed(board, outside, best_settings)
    tell_notes(board)
    write_outputs({output: board.to_html()}, inputs=plugin or ())
    tell(str(output), "wrote")
