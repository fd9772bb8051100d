"""Add an entrant's cells to the published results: python -m scripts.add_entrant NAME...

It runs on the published samples, and nobody else's cells run or change.
"""

import argparse
import sys

import divbench
from divbench.catalog.registry import load_catalog
from divbench.cli.board import DEFAULT_TOP, print_board
from divbench.cli.options import Format
from divbench.store.database import Database, published_path
from divbench.store.queries import read_task_series
from scripts.registry import contributed_plugins, updating


def add(names: list[str], task: str, replace: bool = False) -> None:
    catalog, contributed = load_catalog(), contributed_plugins()
    entrants = catalog.select_entrants(names, catalog.task(task).kinds)
    taken = {each.entrant for each in read_task_series(Database(published_path()), task).values()}
    for entrant in entrants:
        plugin = catalog.origin[entrant]
        if not plugin.is_builtin and plugin.name not in contributed:
            raise divbench.InputError(
                f"CI could not install {entrant.name}: put its plugin in plugins/divbench-NAME"
            )
        if entrant.name in taken and not replace:
            raise divbench.InputError(
                f"{entrant.name} is already published; if it is yours, give --replace"
            )
    names = [entrant.name for entrant in entrants]
    with updating("adding", None, catalog) as copy:
        board = divbench.compare(names, task=task, published=True, db=copy, retry=True)
        print_board(board, Format.table, DEFAULT_TOP, False, names)
        statuses = set(board.missing().query("entrant in @names")["status"])
        if statuses & {"error", "crash"}:
            raise divbench.InputError(
                "nothing was published: mend the cells that failed, or raise NotApplicable in them"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME", help="a name or a quoted glob")
    parser.add_argument("--task", default="convergence")
    parser.add_argument("--replace", action="store_true", help="publish a new revision")
    try:
        add(**vars(parser.parse_args()))
    except divbench.InputError as error:
        sys.exit(f"error: {error}")
