"""`divbench list`."""

from typing import Annotated

import typer

from divbench.cli.options import Format, FormatOption, PluginOption
from divbench.cli.output import print_rows


def command(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="estimators, measures, densities, ratios, bandwidths, datasets, tasks, suites"
            " or plugins.",
        ),
    ] = "estimators",
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Show what is registered."""
    from divbench.catalog.listing import list_registered

    print_rows(list_registered(kind, plugins=plugin or ()), format)
