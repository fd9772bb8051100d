"""`divbench leaderboard`."""

from typing import TYPE_CHECKING, Annotated

from divbench._support.errors import InputError
from divbench.cli import results
from divbench.cli.board import DEFAULT_TOP, print_board
from divbench.cli.options import Format, FormatOption, flag, sharing
from divbench.cli.output import print_rows, print_table, records, say

if TYPE_CHECKING:
    from divbench.report.leaderboard import Leaderboard


@sharing(results.stored)
def command(
    board: "Leaderboard",
    estimators: results.EntrantsArgument = None,
    head_to_head: Annotated[
        bool, flag("--head-to-head", "Set two entrants side by side on each dataset.")
    ] = False,
    top: results.TopOption = DEFAULT_TOP,
    show_all: results.AllOption = False,
    per_problem: results.PerProblemOption = False,
    format: FormatOption = Format.table,
) -> None:
    """Rank stored results without running anything."""
    names = estimators or []
    if head_to_head and len(set(names)) != 2:
        raise InputError("--head-to-head takes the names of two entrants")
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
