"""The `divbench` command."""

import atexit
import functools
import gc
import importlib.util
import io
import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated, Any

import typer

from divbench import __version__
from divbench._support.errors import InputError
from divbench._support.progress import progress_shown
from divbench.cli.output import say, tell


def _put_off_numpy_extras() -> None:
    """SciPy fetches all of NumPy's names, and to import these two is a tenth of a small run."""
    import numpy as np

    for name in ("f2py", "testing"):
        spec = None if f"numpy.{name}" in sys.modules else importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)


def _with_progress(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        _put_off_numpy_extras()
        is_typed_in = "-" in sys.argv and sys.stdin.isatty()  # the bar would erase the table
        with progress_shown() if sys.stderr.isatty() and not is_typed_in else nullcontext():
            command(**given)

    return run


app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_ON_TABLES = "estimate diff information bounds select split"
COMMANDS = f"{_ON_TABLES} compare leaderboard report export merge list check"
for name in COMMANDS.split():
    command = import_module(f"divbench.cli.{name}").command
    app.command(name)(_with_progress(command) if name in _ON_TABLES.split() else command)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"divbench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Estimate how far apart two distributions are, and benchmark the estimators."""


class _Pipe(io.FileIO):
    """Once its reader has seen enough, as `head` does, the text is dropped and the work goes on."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def main() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(
                sys,
                name,
                io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True),
            )
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # Walking the objects of numba and pandas, at import and at exit, is a fifth of a small run.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="divbench")
    except InputError as error:
        tell(str(error), "error")
        sys.exit(2)
