"""`divbench split`: a training and a test file that both resemble the table."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import counted
from divbench.cli.options import Format, FormatOption
from divbench.cli.output import print_rows, say, tell_notes
from divbench.cli.tables import FileArgument, with_tables


@with_tables("label subject seed")
def command(
    options: Options,
    file: FileArgument,
    train: Annotated[Path, typer.Option(metavar="OUT", help="Where to write the training rows.")],
    test: Annotated[Path, typer.Option(metavar="OUT", help="Where to write the test rows.")],
    test_size: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows to test on.")
    ] = 0.125,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="Any splitter, such as kernel, dps or random.")
    ] = "difficulty",
    format: FormatOption = Format.table,
) -> None:
    """Split a table so that one fit estimates the cross-validated error.

    The default method reads every label, so the test file is not an untouched final test set.
    """
    from divbench import Splitter, split_rows
    from divbench.api.methods import method_of
    from divbench.io.sources import load_labelled

    if train == test:
        raise InputError(f"{train} is named for two outputs; give each its own file")
    splitter = method_of(Splitter, method, options.plugins)
    data = load_labelled(file, None, options, need_label=False, keep_unlabelled=True)
    tell_notes(data.matched.notes)
    found = split_rows(
        data.sample, data.y(), test_size=test_size, method=splitter, seed=options.seed
    )
    data.write({train: found.train, test: found.test})
    tell_notes(found.warnings)

    rows, columns = data.sample.values.shape
    classes = [{"class": c, "train": a, "test": b} for c, (a, b) in found.classes.items()]
    summary = {
        "method": found.method,
        "columns": columns,
        "train": len(found.train),
        "test": len(found.test),
    }
    parts = [f"{len(found.train):,} to {train}", f"{len(found.test):,} to {test}"]
    if (subjects := data.sample.subjects) is not None:
        for k, (name, part) in enumerate({"train": found.train, "test": found.test}.items()):
            summary[f"{name}_subjects"] = count = len(set(subjects[part]))
            parts[k] += f" ({counted(count, 'subject')})"
    if format is not Format.table:
        print_rows(classes or [summary], format, as_json=summary | {"classes": classes})
        return
    say(f"{counted(rows, 'row')}, split by {found.method} on {counted(columns, 'column')}")
    say(", ".join(parts))
    if classes:
        say()
        print_rows(classes, format)
