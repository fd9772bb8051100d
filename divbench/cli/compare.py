"""`divbench compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench.cli import results
from divbench.cli.board import DEFAULT_TOP, print_board
from divbench.cli.options import Format, FormatOption, flag, option
from divbench.cli.output import tell, tell_notes
from divbench.cli.summary import print_summary
from divbench.cli.tables import Names, with_tables

if TYPE_CHECKING:
    from divbench.contracts import Dataset
    from divbench.report.leaderboard import Leaderboard

DEFAULT_SUITE = "first-look"
_LARGEST_OWN_SIZE = 1000
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".npy"}


@with_tables("label")
def command(
    options: Options,
    estimators: results.EntrantsArgument = None,
    task: results.TaskOption = None,
    dataset: results.DatasetOption = None,
    data: Annotated[
        str | None, option("--data", "FILE", "Rank on problems made from this table of your own.")
    ] = None,
    sizes: results.SizesOption = None,
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Draws of each size.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seed of the draws.")] = None,
    settings: Annotated[
        Names, option("--set", "NAME=VALUE", "A parameter of the task (repeatable).")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME|FILE.toml", help="Take the defaults from a suite.")
    ] = None,
    published: Annotated[
        bool, flag("--published", "Run on the published cells, and rank among them.")
    ] = False,
    db: results.DbOption = None,
    retry: Annotated[bool, flag("--retry", "Run failed cells again.")] = False,
    rerun: Annotated[bool, flag("--rerun", "Run stored cells again too.")] = False,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Workers.  [default: all cores]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Time for a cell.  [default: 600]")
    ] = None,
    memory: Annotated[float | None, typer.Option(metavar="GB", help="Memory for a worker.")] = None,
    top: results.TopOption = DEFAULT_TOP,
    show_all: results.AllOption = False,
    outside: results.OutsideOption = False,
    best_settings: results.BestSettingsOption = False,
    per_problem: results.PerProblemOption = False,
    format: FormatOption = Format.table,
) -> None:
    """Benchmark estimators, and print the leaderboard.

    With no plan, it runs a small varied suite and prints the winners. Results are stored, so the
    same command again runs only what is missing.
    """
    _refuse_files(estimators or [])
    from divbench.api.compare import compare

    choices = (estimators, task, dataset, data, sizes, settings, suite, published, options.plugins)
    # Programs read the other formats, and keep the task's own defaults.
    bare = format is Format.table and not any(choices) and repeats is None and seed is None
    datasets: list[str | Dataset] = [*(dataset or ())]
    chosen_sizes = results.whole_numbers("--sizes", sizes)
    if data:
        own, own_sizes = _own_datasets(data, options, _takes_only_pairs(task, suite, options))
        datasets += own
        chosen_sizes = chosen_sizes or ([] if suite else own_sizes)
    try:
        board = compare(
            estimators or (),
            task=task,
            datasets=datasets,
            sizes=chosen_sizes,
            repeats=repeats,
            seed=seed,
            parameters=dict(map(_parameter, settings or ())),
            suite=DEFAULT_SUITE if bare else suite,
            published=published,
            plugins=options.plugins,
            db=db,
            retry=retry,
            rerun=rerun,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            memory=memory,
        )
    except KeyboardInterrupt:
        then = "--rerun starts again" if rerun else "the same command goes on from there"
        tell(f"what finished is stored, and {then}", "interrupted")
        raise typer.Exit(130) from None
    board = results.narrowed(board, outside, best_settings)
    if bare and top == DEFAULT_TOP and not (show_all or per_problem):
        print_summary(board, db)
    else:
        shown = [*(estimators or ()), *_own_entrants(board)]
        print_board(board, format, None if show_all else top, per_problem, shown)
    if published:
        tell("after `divbench merge --published`, your reports show these entrants together")
    if board.failed:
        tell("some cells failed; --retry runs them again")
        raise typer.Exit(1)


def _own_entrants(board: "Leaderboard") -> list[str]:
    """Those of plugins other than the builtins, however they were chosen."""
    return [record.name for record, by in board.catalog.origin.items() if not by.is_builtin]


def _takes_only_pairs(task: str | None, suite: str | None, options: Options) -> bool:
    """Judged by the datasets that the task runs on by default."""
    from divbench.catalog.registry import load_catalog
    from divbench.contracts import Pair
    from divbench.engine.suites import find_suite

    catalog = load_catalog(options.plugins)
    defaults = catalog.task(task or find_suite(suite, catalog).task).datasets
    return all(isinstance(dataset, Pair) for dataset in catalog.select_datasets(defaults))


def _own_datasets(file: str, options: Options, tilt: bool) -> "tuple[list[Dataset], list[int]]":
    """The user's table as pairs with a known truth, or else as it is; and the sizes that suit."""
    from divbench.api.tilting import tilted_pairs
    from divbench.contracts import Table
    from divbench.io.sources import load_labelled

    name = "stdin" if file == "-" else Path(file).name.lstrip(".").partition(".")[0]
    loaded = load_labelled(file, None, options, need_label=not tilt).in_content_order()
    tell_notes(loaded.matched.notes)
    if not tilt:
        assert loaded.label is not None
        frame = loaded.as_numbers().assign(**{loaded.label: loaded.classes})
        return [Table(f"{name}-own", frame.copy, label=loaded.label)], []
    pairs = tilted_pairs(name, loaded.sample)
    rows, columns = loaded.sample.values.shape
    tell(f"made {len(pairs)} problems with a known truth from {rows:,} rows and {columns} columns")
    sizes = [pair.max_size for pair in pairs if pair.max_size]
    return [*pairs], [min([_LARGEST_OWN_SIZE, *sizes])]


def _refuse_files(names: list[str]) -> None:
    for name in names:
        suffixes = {suffix.lower() for suffix in Path(name).suffixes}
        if suffixes & _TABLE_SUFFIXES:
            raise InputError(
                f"`compare` ranks estimators, and {name} is a table: use `divbench estimate P Q`"
                " for the distance between two tables, or --data to rank estimators on one"
            )
        if ".py" in suffixes:
            raise InputError(f"give the estimator's name, and its file as --plugin {name}")


def _parameter(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
    try:
        return name.strip(), json.loads(text)
    except ValueError:
        return name.strip(), text.strip()
