"""`divbench split`: a training and a test file that both resemble the table."""

from pathlib import Path
from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench._support.wording import counted
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say
from divbench.cli.tables import (
    FileArgument,
    LabelOption,
    SubjectOption,
    Tables,
    tell_notes,
    with_tables,
)


@with_tables
def command(
    file: FileArgument,
    tables: Tables,
    train: Annotated[Path, typer.Option(metavar="OUT", help="Where to write the training rows.")],
    test: Annotated[Path, typer.Option(metavar="OUT", help="Where to write the test rows.")],
    label: LabelOption = None,
    subject: SubjectOption = None,
    test_size: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows to test on.")
    ] = 0.125,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="Any splitter, such as kernel, dps or random.")
    ] = "difficulty",
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Split a table so that one fit estimates the cross-validated error.

    The default method reads every label, so the test file is not an untouched final test set.
    """
    from divbench import Splitter, split_rows
    from divbench.api.methods import method_of

    if train == test:
        raise InputError(f"{train} is named for two outputs; give each its own file")
    splitter = method_of(Splitter, method, plugin or ())
    data = tables.load(
        file,
        label=label,
        subject=subject,
        need_label=False,
        keep_rows=True,
        seed=seed,
        plugins=plugin or (),
    )
    y = data.labels() if data.label else None
    found = split_rows(data.sample, y, test_size=test_size, method=splitter, seed=seed)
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
