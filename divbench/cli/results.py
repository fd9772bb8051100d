"""The options of the commands that run or read a benchmark."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from divbench._support.errors import InputError
from divbench.cli.options import PluginOption, flag, option

if TYPE_CHECKING:
    from divbench.report.leaderboard import Leaderboard

EntrantsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ESTIMATOR]...", help="Names or quoted globs, such as 'kl-*'."),
]
DbOption = Annotated[
    Path | None,
    option(
        "--db", "FILE", "The results file.  [default: $DIVBENCH_DB, else .divbench/registry.sqlite]"
    ),
]
PublishedOption = Annotated[bool, flag("--published", "Use the results that come with divbench.")]
TaskOption = Annotated[str | None, option("--task", "NAME", "The task.")]
DatasetOption = Annotated[
    list[str] | None, option("--dataset", "NAME", "A dataset or a glob (repeatable).")
]
SizesOption = Annotated[str | None, option("--sizes", "N,N", "Rows a side, such as 100,1000.")]
TopOption = Annotated[int, option("--top", "N", "Entrants to show in each table.", min=1)]
AllOption = Annotated[bool, flag("--all", "Show every entrant.")]
PerProblemOption = Annotated[bool, flag("--per-problem", "Rank on each dataset and size apart.")]
OutsideOption = Annotated[bool, flag("--outside", "Rank on only the problems from the literature.")]
BestSettingsOption = Annotated[
    bool, flag("--best-settings", "Fold each grid of entrants to its best, chosen afterwards.")
]

_WIDEST_RANGE = 1_000_000


def stored(
    estimators: EntrantsArgument = None,
    task: TaskOption = None,
    measure: Annotated[
        list[str] | None, option("--measure", "NAME", "A measure (repeatable).")
    ] = None,
    dataset: DatasetOption = None,
    sizes: SizesOption = None,
    dimensions: Annotated[
        str | None, option("--dimensions", "D,D", "Numbers of columns, such as 1,2 or 10-100.")
    ] = None,
    seed: Annotated[int | None, option("--seed", "N", "Only the results of this seed.")] = None,
    outside: OutsideOption = False,
    best_settings: BestSettingsOption = False,
    published: PublishedOption = False,
    plugins: PluginOption = None,
    db: DbOption = None,
) -> "Leaderboard":
    """The stored results that these options choose."""
    from divbench.report.stored import leaderboard

    board = leaderboard(
        estimators or (),
        task=task,
        measures=measure or (),
        datasets=dataset or (),
        sizes=whole_numbers("--sizes", sizes),
        dimensions=whole_numbers("--dimensions", dimensions, ranges=True),
        seed=seed,
        published=published,
        plugins=plugins or (),
        db=db,
    )
    return narrowed(board, outside, best_settings)


def narrowed(board: "Leaderboard", outside: bool, best_settings: bool) -> "Leaderboard":
    board = board.outside() if outside else board
    return board.best_settings() if best_settings else board


def whole_numbers(name: str, text: str | None, *, ranges: bool = False) -> list[int]:
    numbers: list[int] = []
    for item in [] if text is None else text.strip(", ").split(","):
        ends = [end.strip() for end in (item.split("-", 1) if ranges else [item])]
        # A leading zero is what "1,000" leaves behind.
        if not all(end.isdecimal() and len(end) < 19 and end == str(int(end)) for end in ends):
            raise InputError(f"{name} takes whole numbers such as 100,1000, not {text!r}")
        low, high = min(map(int, ends)), max(map(int, ends))
        numbers += range(low, min(high, low + _WIDEST_RANGE) + 1)
    return numbers
