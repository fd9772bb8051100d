"""Show how a run is getting on, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from divbench._support.wording import counted


@contextmanager
def progress_bar(doing: str, cells: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with each number of newly finished cells."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    live = shown and (console.is_terminal or console.is_jupyter)
    if shown and not live:
        print(f"{doing} {counted(cells, 'cell')}", file=sys.stderr)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task(doing, total=cells)
        yield lambda count: bar.advance(task, count)
