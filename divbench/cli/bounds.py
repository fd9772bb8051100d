"""`divbench bounds`: how well any classifier could do on a table."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import NotApplicable
from divbench._support.notes import caveats_in
from divbench.cli.options import Format, FormatOption, PluginOption, SeedOption
from divbench.cli.output import print_rows, say, tell
from divbench.cli.tables import (
    FileArgument,
    LabelOption,
    MaxRowsOption,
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
    from divbench import BayesError, TargetError

_ON_GAUSSIANS = "The Bhattacharyya and Chernoff bounds hold only if the classes are Gaussian."
_SMALLEST_SHOWN = 0.0005


@with_tables
def command(
    file: FileArgument,
    tables: Tables,
    label: LabelOption = None,
    target: TargetOption = None,
    subject: SubjectOption = None,
    estimator: Annotated[
        str,
        typer.Option("--estimator", "-e", metavar="NAME", help="Or dp-mst, or any of dp."),
    ] = "bayes-auto",
    gaussian: Annotated[
        bool,
        typer.Option("--gaussian", help="Add the Bhattacharyya, Chernoff, Mahalanobis bounds."),
    ] = False,
    standardize: Annotated[bool, typer.Option(help="Scale the columns for a tree.")] = True,
    ties: TiesOption = Ties.auto,
    max_rows: MaxRowsOption = None,
    seed: SeedOption = 0,
    plugin: PluginOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Bound the error of the best possible classifier on a table."""
    from divbench._support.wording import counted
    from divbench.api.bounds import bayes_error, parametric_bounds, target_error
    from divbench.catalog.registry import load_catalog

    entrant = load_catalog(plugin or ()).entrant(estimator)
    data = tables.load(
        file,
        label=label,
        target=target,
        subject=subject,
        seed=seed,
        max_rows=max_rows,
        plugins=plugin or (),
        hold_notes=True,
    )
    X, y = data.sample, data.y
    rows, columns = X.values.shape
    cost = getattr(entrant, "cost", None)
    if cost and (minutes := 1.5 * cost(rows // 2, rows // 2, columns) / 60) > 2:
        tell(f"{rows:,} rows may take {minutes:,.0f} minutes or more; --max-rows would shorten it")
    options: dict[str, Any] = {"estimator": entrant, "standardize": standardize, "ties": ties}
    shifted = None if data.target is None else target_error(X, y, data.target, seed=seed, **options)
    bounds = (shifted and shifted.bounds) or bayes_error(X, y, seed=seed, **options)
    warnings = list((shifted or bounds).warnings)
    others = []
    if gaussian:
        for name, found in parametric_bounds(X, y, ties=ties, seed=seed).items():
            if isinstance(found, NotApplicable):
                warnings.append(f"no {name} bound: {found}")
            else:
                others.append({"method": name, "lower": found[0], "upper": found[1]})
    warnings = [*data.warnings, *warnings]
    tell_notes(warnings, told=data.warnings, caveats=format is not Format.table)

    first = {"method": entrant.name, **_figures(bounds)}
    under_shift = _figures(shifted) if shifted else {}
    if format is Format.table:
        used = counted(min(columns, bounds.columns), "column")  # marks of gaps do not count
        of_subjects = f" of {bounds.subjects:,} subjects" if bounds.subjects else ""
        say(f"{bounds.rows:,} rows{of_subjects}, {used}, {bounds.classes} classes")
        say()
        cells = _with_intervals if bounds.reached is None else _with_estimate
        print_rows([cells(row) for row in (first, *others)], format)
        on_source = caveats_in([*data.warnings, *bounds.warnings])
        paragraphs = [_ON_GAUSSIANS * bool(others), " ".join([_on_bounds(bounds), *on_source])]
        if shifted:
            on_target = [text for text in caveats_in(warnings) if text not in on_source]
            paragraphs += [" ".join([*_on_reweighting(shifted), *on_target]), _on_shift(shifted)]
        print_paragraphs(paragraphs)
        return
    flat = first | {f"target_{name}": value for name, value in under_shift.items()}
    whole = {**first, "gaussian": others, "target": under_shift or None}
    print_rows([flat, *others], format, as_json=whole | {"warnings": warnings})


def _figures(result: "BayesError | TargetError") -> dict[str, Any]:
    return {
        k: v
        for k, v in asdict(result).items()
        if k not in ("warnings", "bounds", "predictions", "predict")
    }


def _with_estimate(row: dict[str, Any]) -> dict[str, str]:
    """For bounds that already allow for their sampling noise."""
    ends = {end: f"{row[end]:5.1%}" if end in row else "" for end in ("lower", "estimate", "upper")}
    return {"method": row["method"], **ends}


def _with_intervals(row: dict[str, Any]) -> dict[str, str]:
    cells = {"method": row["method"]}
    for end in ("lower", "upper"):
        interval = " to ".join(f"{value:.1%}" for value in row.get(f"{end}_interval", ()))
        cells[f"{end} (95% interval)"] = f"{row[end]:5.1%}" + (f" ({interval})" if interval else "")
    return cells


def _on_bounds(bounds: "BayesError") -> str:
    rows = "new subjects' rows" if bounds.subjects else "rows"
    guessing = f"Always answering with the largest class errs on {_about(bounds.baseline)}."
    if bounds.reached is None:
        return (
            f"By these bounds, the best classifier errs on between {_about(bounds.lower)} and"
            f" {_about(min(bounds.upper, bounds.baseline))} of {rows}. They hold in the limit of"
            f" many rows; with fewer, a classifier often beats the lower one. {guessing}"
        )
    floor = (
        f"The best possible one probably errs on between {_about(bounds.lower)} and"
        f" {_about(bounds.upper)}, unless there is a pattern that these rows are too few to show."
        if bounds.lower >= _SMALLEST_SHOWN
        else f"The best possible one probably errs on at most {_about(bounds.upper)}, and may be"
        " faultless."
    )
    unseen = rows if bounds.subjects else "the rows that it had not seen"
    luck = ", and its lead over guessing may be luck" * (
        bounds.reached < bounds.baseline <= bounds.upper
    )
    return f"A classifier erred on {_about(bounds.reached)} of {unseen}{luck}. {floor} {guessing}"


def _on_reweighting(bound: "TargetError") -> list[str]:
    if bound.reweighted_interval is None:
        return []
    interval = " to ".join(map(_about, bound.reweighted_interval))
    if bound.reweighted is None:
        return [f"On the target, that classifier's error could be anything from {interval}."]
    return [
        f"Reweighted to the target, that classifier's error is {_about(bound.reweighted)}"
        f" (95% interval {interval})."
    ]


def _on_shift(bound: "TargetError") -> str:
    verdict = ", which tells nothing" if bound.upper >= 1 else ""
    return (
        f"On the target, the source's best classifier errs on at most {bound.upper:.1%}{verdict}:"
        f" {bound.source:.1%} from the source and {bound.shift:.1%} for the shift. With no shift"
        f" at all, the tree's second term averages {bound.shift_floor:.1%} at these sizes. All"
        " figures for the target assume that the label follows the columns by the same rule there."
    )


def _about(share: float) -> str:
    return f"{share:.1%}" if share < 0.1 else f"{share:.0%}"
