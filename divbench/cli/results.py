"""Options for choosing stored results."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.errors import InputError

EntrantsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ESTIMATOR]...", help="Names or quoted globs, such as 'kl-*'."),
]
DbOption = Annotated[
    Path | None,
    typer.Option(
        "--db",
        metavar="FILE",
        help="The results file.  [default: $DIVBENCH_DB, else .divbench/registry.sqlite]",
    ),
]
PublishedOption = Annotated[
    bool, typer.Option("--published", help="Use the results that come with divbench.")
]
TaskOption = Annotated[str | None, typer.Option("--task", metavar="NAME", help="The task.")]
DatasetOption = Annotated[
    list[str] | None,
    typer.Option("--dataset", metavar="NAME", help="A dataset or a glob (repeatable)."),
]
MeasureOption = Annotated[
    list[str] | None, typer.Option("--measure", metavar="NAME", help="A measure (repeatable).")
]
SizesOption = Annotated[
    str | None, typer.Option("--sizes", metavar="N,N", help="Rows a side, such as 100,1000.")
]
DimensionsOption = Annotated[
    str | None,
    typer.Option("--dimensions", metavar="D,D", help="Numbers of columns, such as 1,2 or 10-100."),
]
SeedFilterOption = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="Only the results of this seed.")
]
TopOption = Annotated[
    int, typer.Option("--top", min=1, metavar="N", help="Entrants to show in each table.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Show every entrant.")]
PerProblemOption = Annotated[
    bool, typer.Option("--per-problem", help="Rank on each dataset and size apart.")
]
OutsideOption = Annotated[
    bool, typer.Option("--outside", help="Rank on only the problems from the literature.")
]
BestSettingsOption = Annotated[
    bool,
    typer.Option(
        "--best-settings", help="Fold each grid of entrants to its best, chosen afterwards."
    ),
]

_WIDEST_RANGE = 1_000_000


def whole_numbers(option: str, text: str | None, *, ranges: bool = False) -> list[int]:
    numbers: list[int] = []
    for item in [] if text is None else text.strip(", ").split(","):
        ends = [end.strip() for end in (item.split("-", 1) if ranges else [item])]
        # A leading zero is what "1,000" leaves behind.
        if not all(end.isdecimal() and len(end) < 19 and end == str(int(end)) for end in ends):
            raise InputError(f"{option} takes whole numbers such as 100,1000, not {text!r}")
        low, high = min(map(int, ends)), max(map(int, ends))
        numbers += range(low, min(high, low + _WIDEST_RANGE) + 1)
    return numbers
