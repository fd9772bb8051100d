"""The findings of one comparison, or of many, in plain words. Each verdict is some paragraphs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from divbench._support.notes import caveats_in
from divbench._support.wording import counted, listed
from divbench.api.diff.changes import percent
from divbench.api.diff.columns import FEWEST_ROWS_NAMED
from divbench.api.diff.label_shift import ALL_ROWS, MEAN
from divbench.api.diff.score_tests import LEVEL
from divbench.api.estimate import Result

if TYPE_CHECKING:
    from divbench.api.diff.result import Diff, Diffs

# The additive model has bins where the fit has curves, and may fall this far short for that alone.
_ADDITIVE_EFFICIENCY = 0.8
_NAMED_IN_A_SENTENCE = 3
_NEARLY_ALL = 0.95  # with fewer labels, Q's observed and expected metrics are of different rows


def differs(result: Result | None) -> bool:
    return result is not None and result.p_value is not None and result.p_value <= LEVEL


def is_open(result: Result) -> bool:
    """Whether its interval is the whole range of js."""
    return not result.interval or result.interval[1] - result.interval[0] > math.log(2) - 1e-6


def of_one(found: Diff) -> list[str]:
    caveats = caveats_in(found.shareable_notes)
    if found.estimate.problem:
        return [f"No verdict: {found.unjudged}."]
    overall = found.estimate.verdict.removesuffix(" ".join(found.estimate.caveats)).strip()
    inputs = [overall, *_on_columns(found), *_on_subgroups(found)]
    if found.given and (found.changed or len(found.subgroups)):
        inputs.append(f"Shares and medians are at an equal mix of {_some(found.given)}.")
    if found.copies:
        inputs.insert(
            0,
            f"About {percent(found.copies)} of Q's rows are copies or near copies of P's, so Q is"
            " not a fresh sample, and its likeness to P proves little.",
        )
    paragraphs = [["Inputs:"] * bool(found.label) + inputs, _on_label(found), _on_model(found)]
    return list(filter(None, map(" ".join, [*paragraphs, caveats])))


def of_many(found: Diffs, *, hide_small: bool = False) -> list[str]:
    """With `hide_small`, a table of few rows goes without its name."""
    judged = {name: each for name, each in found.items() if not each.estimate.problem}
    notes = []
    for reason in dict.fromkeys(found.unjudged.values()):
        names = [
            "A group" if hide_small and found[name].estimate.rows[1] < FEWEST_ROWS_NAMED else name
            for name, own in found.unjudged.items()
            if own == reason
        ]
        notes.append(f"{listed(names)}: {reason}.")
    caveats = {name: caveats_in(each.shareable_notes) for name, each in judged.items()}
    for caveat in dict.fromkeys(caveat for own in caveats.values() for caveat in own):
        concerned = [name for name, own in caveats.items() if caveat in own]
        notes.append(f"In {_some(concerned)}: " * (len(concerned) < len(judged)) + caveat)
    paragraphs = [_on_tables(found, judged), _on_labels(judged), notes] if judged else [notes]
    return list(filter(None, map(" ".join, paragraphs)))


def named_changes(found: Diff) -> list[str]:
    """The columns that changed or, where none did, the pairs."""
    return found.changed or _pairs(found)


def outcome_figures(outcome: str, *values: float) -> list[str]:
    """Values of a row of `label_subgroups`: the shares of a class, or means."""
    return [f"{each:.4g}" if outcome.startswith(MEAN) else percent(each) for each in values]


def _some(names: Iterable[str]) -> str:
    return listed(names, _NAMED_IN_A_SENTENCE)


def _pairs(found: Diff) -> list[str]:
    return [f"{a} with {b}" for a, b in found.pairs[["first", "second"]].to_numpy()]


def _on_columns(found: Diff) -> Iterator[str]:
    changed, count, pairs = found.changed, len(found.columns), _pairs(found)
    if found.explained is None:
        if changed or pairs:
            yield f"Yet tests of columns and pairs do find a change in {_some(changed + pairs)}."
    elif changed and count > 1:
        yield f"{len(changed):,} of {count:,} columns changed: {_some(changed)}."
    elif count > 1:
        yield "No column changed clearly by itself."
    if changed:
        yield f"In {changed[0]}: {found.columns['change'].iloc[0]}."
    if found.explained is None or count == 1:
        return
    additive, interval = found.explained * found.estimate.value, found.estimate.interval
    if interval and additive < _ADDITIVE_EFFICIENCY * interval[0]:
        share = (
            f"about {round(20 * found.explained) / 20:.0%}" if found.explained > 0.025 else "none"
        )
        yield (
            f"One at a time, the columns explain {share} of the difference; it"
            f"{' otherwise' * (share != 'none')} lies in how they go together"
            f"{', most of all ' * bool(pairs)}{', '.join(pairs[:_NAMED_IN_A_SENTENCE])}."
        )
    elif not (changed or pairs or len(found.subgroups)):
        yield "The difference is too faint or too spread out to place."
    elif pairs and not changed:
        yield f"These go together differently: {_some(pairs)}."
    elif found.explained >= _ADDITIVE_EFFICIENCY:
        yield "One at a time, the columns explain most or all of the difference."


def _on_subgroups(found: Diff) -> Iterator[str]:
    """A rule on one changed column would only repeat that column's change."""
    for rule, p, q in found.subgroups.head(1).to_numpy():
        if " and " in rule or not found.changed:
            yield f"The rows with {rule} went from {percent(p)} to {percent(q)}."


def _on_label(found: Diff) -> Iterator[str]:
    shift = found.label_shift
    if found.label is None:
        return
    if shift is None:
        yield f"Label: Q has too few values of {found.label} to say whether its rule moved."
        return
    if shift.interval is None or is_open(shift):
        yield f"Label: these rows cannot show whether the rule of {found.label} moved."
        return
    size = f"js {shift.value:.2g} ({shift.interval[0]:.2g} to {shift.interval[1]:.2g})"
    if not differs(shift):
        yield f"Label: no change was found in how {found.label} follows from the inputs, {size}."
        return
    yield f"Label: the rule by which {found.label} follows from the inputs moved, {size}."
    for rule, _, outcome, expected, q in found.label_subgroups.head(2).to_numpy():
        seen, due = outcome_figures(outcome, q, expected)
        rows = "all Q's rows" if rule == ALL_ROWS else f"Q's rows with {rule}"
        yield f"In {rows}, {outcome} is {seen}, where P's rule gives {due}."


def _on_model(found: Diff) -> Iterator[str]:
    if found.performance is None:
        return
    metric, p, expected, low, high, q = found.performance.iloc[0]
    yield (
        f"Model: its {metric} is {p:.3g} on P, and from the inputs alone should be {expected:.3g}"
        f" ({low:.3g} to {high:.3g}) on Q."
    )
    shift = found.label_shift
    if shift is None:
        return
    if shift.rows[1] < _NEARLY_ALL * found.estimate.rows[1]:
        yield f"It is {q:.3g} on the {shift.rows[1]:,} rows with a label."
    elif is_open(shift):
        yield f"It is {q:.3g}."
    else:
        rest = "the rule" if differs(shift) else "chance" if low <= q <= high else "something else"
        yield (
            f"It is {q:.3g}: of the change of {q - p:+.2g}, the inputs explain {expected - p:+.2g},"
            f" and {rest} {q - expected:+.2g}."
        )


def _on_tables(found: Diffs, judged: dict[str, Diff]) -> Iterator[str]:
    differing = [name for name, each in judged.items() if differs(each.estimate)]
    told = [name for name, e in judged.items() if name in differing or not is_open(e.estimate)]
    tables, reference = counted(len(told), "table"), found.reference
    if (first := next(iter(judged.values()))).label:
        yield "Inputs:"
    if differing:
        most = max(differing, key=lambda name: judged[name].estimate.value)
        yield (
            f"{len(differing):,} of {tables} differ{'s' * (len(differing) == 1)} from {reference}"
            f" by more than chance would explain{f', {most} the most' * (len(differing) > 1)}."
        )
        lead = "The drift began at" if found.in_time else "The first that differs is"
        changes = named_changes(judged[differing[0]])
        yield f"{lead} {differing[0]}{', in ' * bool(changes)}{_some(changes)}."
    elif told:
        yield f"No difference from {reference} was found in {tables}."
    else:
        yield f"These rows cannot show whether any table differs from {reference}."
    if first.given and told:
        yield f"This is beyond any change in {_some(first.given)}."
    if others := [name for name, each in judged.items() if each.changed and name not in differing]:
        columns = dict.fromkeys(column for name in others for column in judged[name].changed)
        yield f"Yet single columns ({_some(columns)}) changed in {_some(others)}."
    if copied := [name for name, each in judged.items() if each.copies]:
        yield (
            f"Rows of {_some(copied)} are copies or near copies of those of {reference}, so a small"
            " js proves little there."
        )


def _on_labels(judged: dict[str, Diff]) -> Iterator[str]:
    labelled = {
        name: each
        for name, each in judged.items()
        if each.label_shift and not is_open(each.label_shift)
    }
    label = next(iter(judged.values())).label
    if moved := [name for name, each in labelled.items() if differs(each.label_shift)]:
        yield (
            f"Label: the rule by which {label} follows from the inputs moved in {len(moved):,} of"
            f" {counted(len(labelled), 'table')}, first in {moved[0]}."
        )
    elif labelled:
        where = f", in {len(labelled):,} of {len(judged):,} tables" * (len(labelled) < len(judged))
        yield f"Label: no change was found in how {label} follows from the inputs{where}."
    first = {n: e.performance.iloc[0] for n, e in judged.items() if e.performance is not None}
    if clear := [name for name, e in first.items() if not e["low"] <= e["p"] <= e["high"]]:
        name = max(clear, key=lambda name: abs(first[name]["expected"] - first[name]["p"]))
        metric, p, expected, low, high, _ = first[name]
        yield (
            f"Model: the inputs should move its {metric} most in {name}, from {p:.3g} to"
            f" {expected:.3g} ({low:.3g} to {high:.3g})."
        )
    elif first:
        name = max(first, key=lambda name: first[name]["high"] - first[name]["low"])
        metric, p, _, low, high, _ = first[name]
        yield (
            f"Model: no table's inputs clearly move its {metric} from {p:.3g}; the least is known"
            f" of {name} ({low:.3g} to {high:.3g})."
        )
