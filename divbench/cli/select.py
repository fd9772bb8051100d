"""`divbench select`: choose the columns that best predict a table's label."""

from typing import Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.notes import caveats_in, ordinary
from divbench._support.options import Options
from divbench._support.wording import counted
from divbench.cli.options import Format, FormatOption, flag, option
from divbench.cli.output import print_paragraphs, print_rows, say, tell, tell_notes
from divbench.cli.tables import FileArgument, TargetOption, with_tables


@with_tables("label subject ties seed")
def command(
    options: Options,
    file: FileArgument,
    k: Annotated[
        int | None, option("-k", "N", "How many columns to choose.  [default: 10]", min=1)
    ] = None,
    target: TargetOption = None,
    method: Annotated[
        str, option("--method", "NAME", "Any selector, such as dp, l1, forest or f.")
    ] = "auto",
    alpha: Annotated[
        float | None, typer.Option(min=0, help="For dp: the weight of the shift.  [default: 1]")
    ] = None,
    standardize: Annotated[bool, typer.Option(help="Scale each column to unit variance.")] = True,
    per_domain: Annotated[
        bool, flag("--per-domain", "Standardise table and target each by itself.")
    ] = False,
    max_rows: Annotated[
        int | None,
        option("--max-rows", "N", "Use at most N random rows.  [default: 4000 for auto, dp]"),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Choose the columns that best predict a class or a number, best first."""
    from divbench import Selector, select_columns
    from divbench.api.methods import method_of, short_name
    from divbench.io.sources import load_labelled

    if per_domain and target is None:
        raise InputError("--per-domain needs a --target")
    selector = method_of(Selector, method, options.plugins)
    data = load_labelled(file, target, options)
    tell_notes(ordinary(read := data.matched.notes))
    rows, columns = data.sample.values.shape
    if k and k > columns:
        raise InputError(
            f"-k is {k}, but there are only {counted(columns, 'column')} to choose from"
        )
    own: dict[str, Any] = {} if alpha is None else {"alpha": alpha}
    found = select_columns(
        data.sample,
        data.y(),
        k,
        X_target=data.target,
        method=selector,
        standardize=standardize,
        per_domain=per_domain,
        ties=options.ties,
        max_rows=max_rows,
        seed=options.seed,
        **own,
    )
    notes = [*read, *found.warnings]
    tell_notes(notes, format, told=read)

    def shown(name: str, value: float) -> float | str:
        return f"{value: z.3f}".rjust(len(name)) if format is Format.table else value

    features = [data.sample.names[j] for j in found.order]
    steps = [
        {"step": i + 1, "feature": feature}
        | {name: shown(name, values[i]) for name, values in found.steps.items()}
        for i, feature in enumerate(features)
    ]
    if format is Format.table:
        subjects = data.sample.subjects
        of_subjects = "" if subjects is None else f" of {counted(len(set(subjects)), 'subject')}"
        say(f"{counted(rows, 'row')}{of_subjects}, {counted(columns, 'column')}")
        say()
    whole = {"method": short_name(selector), "features": features, "steps": steps}
    print_rows(steps, format, as_json=whole | {"useful": found.useful, "warnings": notes})
    if format is Format.table:
        verdict = _verdict(found.useful, len(features), columns, target is not None)
        print_paragraphs([verdict, " ".join(caveats_in(notes))])
    if found.legend:
        tell(found.legend)


def _verdict(useful: int | None, chosen: int, columns: int, has_target: bool) -> str:
    where = " in the target" * has_target
    if useful is None:
        return ""
    if not useful:
        return f"No column clearly helps{where}, so this order may be chance."
    if useful < chosen:
        return f"More columns stop helping{where} after step {useful}: no later gain is clear."
    return f"The last column still helps{where}" + "; try a larger -k" * (chosen < columns) + "."
