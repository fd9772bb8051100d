"""`divbench select`: choose the columns that best separate a table's classes."""

import warnings
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import InputError
from divbench._support.notes import caveats_in
from divbench._support.wording import counted
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say, tell
from divbench.cli.tables import (
    FileArgument,
    LabelOption,
    SubjectOption,
    Tables,
    TargetOption,
    Ties,
    TiesOption,
    print_paragraphs,
    tell_notes,
    with_tables,
)

if TYPE_CHECKING:
    from divbench import AutoSelector, DpSelector


class Method(StrEnum):
    auto = "auto"
    dp = "dp"


@dataclass(frozen=True)
class _Account:
    """`steps` are for programs and `shown` for people, each by column; `fields` join the JSON."""

    steps: dict[str, Any]
    shown: dict[str, Any]
    fields: dict[str, Any]
    verdict: str = ""
    notes: list[tuple[str, str]] = field(default_factory=list)


@with_tables
def command(
    file: FileArgument,
    tables: Tables,
    label: LabelOption = None,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, metavar="N", help="How many columns to choose.  [default: 10]"),
    ] = None,
    target: TargetOption = None,
    subject: SubjectOption = None,
    method: Annotated[
        Method | None,
        typer.Option(help="By held-out information, or the Dp bound.  [default: auto]"),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(min=0, help="For dp: the weight of the shift.  [default: 1]")
    ] = None,
    standardize: Annotated[
        bool, typer.Option(help="For dp: scale each column to unit variance.")
    ] = True,
    per_domain: Annotated[
        bool,
        typer.Option("--per-domain", help="For dp: standardise table and target each by itself."),
    ] = False,
    ties: TiesOption = Ties.auto,
    max_rows: Annotated[
        int, typer.Option(metavar="N", help="Use a random subsample of at most N rows.")
    ] = 4000,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Choose the columns that best separate the classes, one at a time."""
    from divbench import AutoSelector, DpSelector

    of_dp = {"--alpha": alpha is not None, "--per-domain": per_domain}
    given = [flag for flag, on in (of_dp | {"--no-standardize": not standardize}).items() if on]
    if given and method is Method.auto:
        raise InputError(f"{given[0]} belongs to --method dp; leave out one or the other")
    method = method or (Method.dp if given else Method.auto)
    if per_domain and target is None:
        raise InputError("--per-domain needs a --target")
    data = tables.load(
        file,
        label=label,
        target=target,
        subject=subject,
        seed=seed,
        plugins=plugin or (),
        hold_notes=True,
    )
    rows, columns = data.sample.values.shape
    if k and k > columns:
        raise InputError(
            f"-k is {k}, but there are only {counted(columns, 'column')} to choose from"
        )
    selector = (AutoSelector if method is Method.auto else DpSelector)(
        k, ties=ties, max_rows=max_rows, random_state=seed
    )
    if method is Method.dp:
        weight = 1.0 if alpha is None else alpha
        selector.set_params(alpha=weight, standardize=standardize, per_domain=per_domain)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # all are in warnings_
        selector.fit(data.sample, data.y, data.target)
    notes = [*data.warnings, *selector.warnings_]
    tell_notes(notes, told=data.warnings, caveats=format is not Format.table)

    if isinstance(selector, DpSelector):
        account = _by_dp(selector)
    else:
        account = _by_auto(selector, columns, has_target=target is not None)
    features = [data.sample.names[j] for j in selector.order_]
    values = account.shown if format is Format.table else account.steps
    steps = [
        {"step": i + 1, "feature": name} | {key: each[i] for key, each in values.items()}
        for i, name in enumerate(features)
    ]
    whole = {"method": method.value, "features": features, "steps": steps, **account.fields}
    if format is Format.table:
        sizes = [counted(rows, "row"), counted(columns, "column")]
        if data.sample.subjects is not None:
            sizes[0] += f" of {counted(len(set(data.sample.subjects.tolist())), 'subject')}"
        say(", ".join(sizes))
        say()
    print_rows(steps, format, as_json=whole | {"warnings": notes})
    if format is Format.table:
        print_paragraphs([account.verdict, " ".join(caveats_in(notes))])
    for text, kind in account.notes:
        tell(text, kind)


def _by_auto(selector: "AutoSelector", columns: int, *, has_target: bool) -> _Account:
    shown = {"gain": selector.gain_, "information": selector.information_}
    steps = {"criterion": selector.loss_ + selector.shift_}
    legend = (
        "information is in nats, on held-out rows, with the classes weighted alike; perfect"
        f" prediction would reach {selector.loss_[0] + selector.information_[0]:.3f}"
    )
    if has_target:
        shown["shift"], steps["source"] = selector.shift_, selector.loss_
        legend += "; shift is how much of it the target would lose, if its rows kept their ranks"
    useful, chosen = selector.n_useful_, len(selector.order_)
    where = " in the target" if has_target else ""
    if not useful:
        verdict = f"No column clearly helps{where}, so this order may be chance."
    elif useful < chosen:
        verdict = f"More columns stop helping{where} after step {useful}: no later gain is clear."
    else:
        verdict = (
            f"The last column still helps{where}" + "; try a larger -k" * (chosen < columns) + "."
        )
    rounded = {name: [f"{x: z.3f}".rjust(len(name)) for x in each] for name, each in shown.items()}
    fields = {"useful": useful, "shift_floor": None}
    return _Account(steps | shown, rounded, fields, verdict, [(legend, "note")])


def _by_dp(selector: "DpSelector") -> _Account:
    steps, floor = {"criterion": selector.criterion_}, selector.shift_floor_
    legend = (
        "lower is better; the criterion is optimistic, as these rows chose the columns, so measure"
        " the error on others"
    )
    notes = [(legend, "note")]
    if floor:
        steps["source"] = selector.criterion_ - selector.alpha * selector.shift_
        steps["shift"] = selector.shift_
        notes += [(f"with no shift at all, that term averages {floor:.2f} at these sizes", "note")]
    if selector.criterion_[-1] >= 1:
        warning = (
            "past 1 the shift outweighs the classes and may choose columns that predict nothing;"
            " consider a smaller -k or --alpha"
        )
        notes.append((warning, "warning"))
    return _Account(steps, steps, {"shift_floor": floor or None}, notes=notes)
