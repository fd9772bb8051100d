"""`divbench bounds`: how well any classifier could do on a table."""

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from divbench._support.errors import NotApplicable
from divbench._support.notes import caveats_in, ordinary
from divbench._support.options import Options
from divbench._support.wording import counted
from divbench.cli.options import Format, FormatOption, flag, option
from divbench.cli.output import (
    print_paragraphs,
    print_rows,
    say,
    tell,
    tell_notes,
)
from divbench.cli.tables import FileArgument, TargetOption, with_tables

if TYPE_CHECKING:
    from divbench import BayesError, TargetError

_ON_GAUSSIANS = "The Bhattacharyya and Chernoff bounds hold only if the classes are Gaussian."
_DEFAULT_GAUSSIAN_BOUNDS = ("bhattacharyya", "chernoff", "mahalanobis")
_NOT_FIGURES = ("warnings", "bounds", "predictions", "predict")
_SMALLEST_SHOWN = 0.0005


@with_tables("label subject ties max_rows seed")
def command(
    options: Options,
    file: FileArgument,
    target: TargetOption = None,
    estimator: Annotated[
        str, option("--estimator -e", "NAME", "Any bound, or any estimator of dp.")
    ] = "bayes-auto",
    gaussian: Annotated[
        bool, flag("--gaussian", "Add the Bhattacharyya, Chernoff, Mahalanobis bounds.")
    ] = False,
    standardize: Annotated[bool, typer.Option(help="Scale the columns for a tree.")] = True,
    format: FormatOption = Format.table,
) -> None:
    """Bound the error of the best possible classifier on a table."""
    from divbench import Bound, bayes_error, target_error
    from divbench.api.methods import entrant_named
    from divbench.io.sources import load_labelled

    entrant: Any = entrant_named(Bound, estimator, options.plugins)
    data = load_labelled(file, target, options)
    X, y, read = data.sample, data.y(), data.matched.notes
    tell_notes(ordinary(read))
    rows, columns = X.values.shape
    cost = getattr(entrant, "cost", None)
    if cost and (minutes := 1.5 * cost(rows // 2, rows // 2, columns) / 60) > 2:
        tell(f"{rows:,} rows may take {minutes:,.0f} minutes or more; --max-rows would shorten it")
    how: dict[str, Any] = {"standardize": standardize, "ties": options.ties, "seed": options.seed}
    shifted = None
    if data.target is not None:
        shifted = target_error(X, y, data.target, data.y_target(), estimator=entrant, **how)
    bounds = shifted.bounds if shifted else bayes_error(X, y, estimator=entrant, **how)
    warnings = [*read, *(shifted or bounds).warnings]
    others = []
    for name in _DEFAULT_GAUSSIAN_BOUNDS * gaussian:
        try:
            found = bayes_error(X, y, estimator=name, **how)
            others.append({"method": name, "lower": found.lower, "upper": found.upper})
        except NotApplicable as reason:
            warnings.append(f"no {name} bound: {reason}")
    tell_notes(warnings, format, told=read)

    first = {"method": entrant.name, **_figures(bounds)}
    under_shift = _figures(shifted) if shifted else {}
    if format is Format.table:
        used = counted(columns, "column")
        of_subjects = f" of {bounds.subjects:,} subjects" if bounds.subjects else ""
        say(f"{bounds.rows:,} rows{of_subjects}, {used}, {bounds.classes} classes")
        say()
        cells = _with_intervals if bounds.reached is None else _with_estimate
        print_rows([cells(row) for row in (first, *others)], format)
        on_source = caveats_in([*read, *bounds.warnings])
        assumes_gaussians = bool(others) or entrant.name in _DEFAULT_GAUSSIAN_BOUNDS
        paragraphs = [_ON_GAUSSIANS * assumes_gaussians, " ".join([_on_bounds(bounds), *on_source])]
        if shifted:
            on_target = [text for text in caveats_in(warnings) if text not in on_source]
            paragraphs += [" ".join([*_on_target(shifted), *on_target])]
        print_paragraphs(paragraphs)
        return
    in_one_row = first | {f"target_{name}": value for name, value in under_shift.items()}
    whole = {**first, "gaussian": others, "target": under_shift or None}
    print_rows([in_one_row, *others], format, as_json=whole | {"warnings": warnings})


def _figures(result: "BayesError | TargetError") -> dict[str, Any]:
    return {f.name: getattr(result, f.name) for f in fields(result) if f.name not in _NOT_FIGURES}


def _with_estimate(row: dict[str, Any]) -> dict[str, str]:
    """For bounds that already allow for their sampling noise."""
    ends = {end: f"{row[end]:5.1%}" if end in row else "" for end in ("lower", "estimate", "upper")}
    return {"method": row["method"], **ends}


def _with_intervals(row: dict[str, Any]) -> dict[str, str]:
    cells = {"method": row["method"]}
    for end in ("lower", "upper"):
        low, high = row.get(f"{end}_interval", (0, 1))
        interval = f" ({low:.1%} to {high:.1%})" * ((low, high) != (0, 1))
        cells[f"{end} (95% interval)"] = f"{row[end]:5.1%}{interval}"
    return cells


def _on_bounds(bounds: "BayesError") -> str:
    rows = "new subjects' rows" if bounds.subjects else "rows"
    guessing = f"Always answering with the largest class errs on {_about(bounds.baseline)}."
    if bounds.reached is None:
        return (
            f"By these bounds, the best classifier errs on between {_about(bounds.lower)} and"
            f" {_about(min(bounds.upper, bounds.baseline))} of {rows}. With few rows or many"
            f" columns, a classifier often beats the lower one. {guessing}"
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


def _on_target(found: "TargetError") -> list[str]:
    said, expected = [], found.reweighted_interval
    if found.observed is not None and (seen := found.observed_interval):
        said.append(
            f"On the target's own labels, a classifier learnt on the source errs on"
            f" {_about(found.observed)} (95% interval {_span(seen)})."
        )
        if expected and found.reweighted is not None:
            differs = seen[0] > expected[1] or seen[1] < expected[0]
            so = ", so the label seems to follow another rule there" * differs
            said.append(f"The change in the columns alone would give {_span(expected)}{so}.")
    elif expected and found.reweighted is None:
        said.append(f"On the target, its error could be anything from {_span(expected)}.")
    elif expected and found.reweighted is not None:
        said.append(
            f"Reweighted to the target, that classifier's error is {_about(found.reweighted)}"
            f" (95% interval {_span(expected)})."
        )
    if found.is_informative:
        terms = f"{found.source:.1%} from the source and {found.shift:.1%} for the shift"
        rest = found.upper - found.source - found.shift
        terms += f", and {rest:.1%} for the label's rule" * (rest >= _SMALLEST_SHOWN)
        said.append(f"The paper's bound there is {found.upper:.1%}: {terms}.")
    if found.observed is None and said:
        said.append("This assumes that the label follows the columns by the same rule there.")
    return said or ["The target differs too much for these bounds to say anything of it."]


def _span(interval: tuple[float, float]) -> str:
    return " to ".join(map(_about, interval))


def _about(share: float) -> str:
    return f"{share:.1%}" if share < 0.1 else f"{share:.0%}"
