"""Options that several commands have, and how a command takes a set of them as one argument."""

import inspect
from collections.abc import Callable, Collection
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


def option(names: str, metavar: str, help: str, **limits: Any) -> Any:
    return typer.Option(*names.split(), metavar=metavar, help=help, **limits)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
PluginOption = Annotated[
    list[Path] | None, option("--plugin", "FILE.py", "Also load this plugin file (repeatable).")
]


def sharing(
    shared: Callable[..., Any], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command the options that `shared` declares, and pass it what `shared` makes of them.

    That is its first argument. If it declares an option of the same name, both get the value.
    """
    declared = inspect.signature(shared).parameters
    added = {name: each for name, each in declared.items() if name not in without}

    def decorate(command: Command) -> Command:
        own = dict(list(inspect.signature(command).parameters.items())[1:])

        @wraps(command)
        def run(**given: Any) -> None:
            made = shared(**{name: given[name] for name in added})
            command(made, **{name: given[name] for name in own})

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (own | added | own).values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
