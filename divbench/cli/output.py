"""Print results to standard output, and everything else to standard error."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from divbench._support.notes import Caveat, Routine, ordinary, routine_line
from divbench._support.outputs import write_standard_output
from divbench._support.wording import listed
from divbench.cli.options import Format
from divbench.report.text import Row, display, printable, to_csv, to_json, to_markdown


def say(text: str = "") -> None:
    """A line of the result."""
    write_standard_output(f"{printable(text)}\n")


def tell(text: str, label: str = "note") -> None:
    """A note, warning or error."""
    print(f"{label}: {printable(text)}", file=sys.stderr)


def tell_notes(
    notes: Sequence[str], format: Format | None = None, told: Sequence[str] = ()
) -> None:
    """The routine notes in one line, then each warning but the ordinary ones that were `told`.

    In the `format` of a table, the caveats stand beside the verdict instead.
    """
    if line := routine_line(notes):
        tell(line)
    caveats = [e for e in dict.fromkeys(notes) if isinstance(e, Caveat) and format != Format.table]
    for warning in [note for note in ordinary(notes) if note not in told] + caveats:
        tell(warning, "warning")


def attributed(notes: Mapping[str, Sequence[str]], most_names: int) -> list[str]:
    """Each note of several results once, after the names of those it concerns if not all."""
    concerned: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in dict.fromkeys(own):
            concerned.setdefault(note, []).append(name)
    return [
        note
        if isinstance(note, Routine) or len(names) == len(notes)
        else type(note)(f"{listed(names, most_names)}: {note}")
        for note, names in concerned.items()
    ]


def print_paragraphs(paragraphs: Iterable[str]) -> None:
    for paragraph in filter(None, paragraphs):
        write_standard_output(
            f"\n{textwrap.fill(printable(paragraph), 80, break_on_hyphens=False)}\n"
        )


def records(frame: Any) -> list[dict[str, Any]]:
    """The rows of a pandas frame, or of None."""
    return [] if frame is None else list(frame.to_dict("records"))


def print_rows(rows: Sequence[Row], format: Format, *, as_json: Any = None) -> None:
    """Print rows in any format; `as_json` replaces them where the JSON has another shape."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if format is Format.json:
        write_standard_output(to_json(rows if as_json is None else as_json) + "\n")
    elif format is Format.csv:
        write_standard_output(to_csv(rows, columns) + "\n")
    elif format is Format.markdown:
        write_standard_output(to_markdown(rows, columns) + "\n")
    else:
        print_table(rows, columns)


def print_table(rows: Sequence[Row], columns: Sequence[str], *, digits: int = 4) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        numeric = any(isinstance(row.get(column), int | float) for row in rows)
        heading = Text(printable(column))
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(display(row.get(column), digits)) for column in columns))
    console = Console()
    with console.capture() as drawn:
        console.print(table)
    write_standard_output(drawn.get())
