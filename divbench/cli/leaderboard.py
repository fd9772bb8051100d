"""`divbench leaderboard`."""

from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench.cli import results
from divbench.cli.board import DEFAULT_TOP, narrowed, print_board, records
from divbench.cli.options import Format, FormatOption, PluginOption
from divbench.cli.output import print_rows, print_table, say


def command(
    estimators: results.EntrantsArgument = None,
    task: results.TaskOption = None,
    measure: results.MeasureOption = None,
    dataset: results.DatasetOption = None,
    sizes: results.SizesOption = None,
    dimensions: results.DimensionsOption = None,
    seed: results.SeedFilterOption = None,
    outside: results.OutsideOption = False,
    best_settings: results.BestSettingsOption = False,
    head_to_head: Annotated[
        bool, typer.Option("--head-to-head", help="Set two entrants side by side on each dataset.")
    ] = False,
    published: results.PublishedOption = False,
    plugin: PluginOption = None,
    db: results.DbOption = None,
    top: results.TopOption = DEFAULT_TOP,
    show_all: results.AllOption = False,
    per_problem: results.PerProblemOption = False,
    format: FormatOption = Format.table,
) -> None:
    """Rank stored results without running anything."""
    from divbench.report.stored import leaderboard

    names = estimators or []
    if head_to_head and len(set(names)) != 2:
        raise InputError("--head-to-head takes the names of two entrants")
    board = leaderboard(
        names,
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
    if not head_to_head:
        print_board(board, format, None if show_all else top, per_problem, names)
        return
    first, second = dict.fromkeys(names)
    duel = board.head_to_head(first, second)
    if format is not Format.table:
        print_rows(records(duel), format)
        return
    for (task_name, measure_name), rows in duel.groupby(["task", "measure"], sort=False):
        say(f"{task_name}, {measure_name}: scores on the cells that both finished")
        named = rows.rename(columns={"first": first, "second": second})
        print_table(records(named), ["dataset", first, second, "better"], digits=3)
