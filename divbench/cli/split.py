"""`divbench split`: a training and a test file that both resemble the table."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from divbench._support.errors import InputError
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say, tell
from divbench.cli.tables import FileArgument, LabelOption, SubjectOption, Tables, with_tables


class Method(StrEnum):
    difficulty = "difficulty"
    kernel = "kernel"
    dps = "dps"
    random = "random"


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
        Method, typer.Option(help="How to choose them; without classes, difficulty is kernel.")
    ] = Method.difficulty,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Split a table so that one fit estimates the cross-validated error.

    The default method reads every label, so the test file is not an untouched final test set.
    """
    from divbench._support.wording import counted, listed, quoted
    from divbench.api.splitting import RepresentativeSplit
    from divbench.data.copies import copy_groups

    if train == test:
        raise InputError(f"{train} is named for two outputs; give each its own file")
    data = tables.load(
        file,
        label=label,
        subject=subject,
        need_label=False,
        keep_rows=True,
        seed=seed,
        plugins=plugin or (),
    )
    y = data.y if data.label else None
    if method is Method.difficulty and len(set(data.y)) < 2:
        method = Method.kernel
    splitter = RepresentativeSplit(test_size, method=method.value, random_state=seed)
    train_rows, test_rows = next(splitter.split(data.sample, y))
    data.write({train: train_rows, test: test_rows})

    classes = []
    if y is not None:
        in_train, in_test = Counter(y[train_rows]), Counter(y[test_rows])
        classes = [{"class": c, "train": in_train[c], "test": in_test[c]} for c in sorted(in_train)]
        if untested := [quoted(name) for name in sorted(in_train) if not in_test[name]]:
            tell(f"too rare to have a test row: {listed(untested, limit=5)}", "warning")
    if data.sample.subjects is None and (groups := copy_groups(data.matched)) is not None:
        copies = counted(len(groups) - len(set(groups.tolist())), "repeated row")
        tell(f"found {copies} that chance does not explain; copies stay on one side", "warning")
    if method is Method.difficulty:
        tell("the split was chosen using every label, so it is not an untouched final test set")
    rows, columns = data.sample.values.shape
    summary = {
        "method": method.value,
        "columns": columns,
        "train": len(train_rows),
        "test": len(test_rows),
    }
    parts = [f"{len(train_rows):,} to {train}", f"{len(test_rows):,} to {test}"]
    if (subjects := data.sample.subjects) is not None:
        for k, (name, part) in enumerate({"train": train_rows, "test": test_rows}.items()):
            summary[f"{name}_subjects"] = count = len(set(subjects[part]))
            parts[k] += f" ({counted(count, 'subject')})"
    if format is not Format.table:
        print_rows(classes or [summary], format, as_json=summary | {"classes": classes})
        return
    say(f"{counted(rows, 'row')}, split by {method} on {counted(columns, 'column')}")
    say(", ".join(parts))
    if classes:
        say()
        print_rows(classes, format)
