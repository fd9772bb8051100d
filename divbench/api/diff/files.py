"""`diff` for files: each pair compared, and their rows written back with their scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from divbench._support.errors import InputError
from divbench._support.notes import Caveat
from divbench._support.stages import in_turn
from divbench._support.wording import counted, listed, quoted
from divbench.api.diff.comparison import TablePair, check_names, compare
from divbench.api.diff.outcomes import Outcomes
from divbench.api.diff.result import Diffs, Scores
from divbench.data.frames.names import as_known
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.io.pairs import Pairs
from divbench.io.writers import write_extended


def diff_files(pairs: Pairs) -> Diffs:
    titles, sheets, options = _titles(pairs), pairs.sheets, pairs.options
    outcomes, found = Outcomes.read(sheets, options), {}
    shown = in_turn((title * (len(titles) > 1), title) for title in titles)
    for _, (matched, names, k) in zip(shown, pairs, strict=True):
        pair = TablePair(
            matched.noting(_on_exclusions(matched, pairs)),
            names,
            (len(sheets[0]), len(sheets[k])),
            outcomes and outcomes.of_rows((0, k), matched.samples),
            [*sheets[0].names, *sheets[k].names],
        )
        each = compare(pair, options, len(titles))
        if len(titles) > 1:  # to keep P's scores against each table would take much memory
            each = replace(each, _scores=(Scores(0), each._scores[1]))
        found[names[1]] = each
    return Diffs(found, in_time=pairs.in_time, are_levels=bool(pairs.by and not pairs.every))


def write_scored_rows(sheets: Sequence[Sheet], diffs: Diffs, path: Path) -> None:
    """Every input row as it was read, and then its table's name and its log ratio.

    The reference has one score for each other table, so beside several it gets none.
    """
    names = [np.full(len(sheet), None) for sheet in sheets]
    ratios = [np.full(len(sheet), np.nan) for sheet in sheets]
    if len(sheets) > 1:
        names[0][:] = diffs.reference
    for k, each in enumerate(diffs.values(), start=1):
        places = 0, min(k, len(sheets) - 1)
        for place, name, scores in zip(places, each.names, each._scores, strict=True):
            names[place][scores.rows], ratios[place][scores.rows] = name, scores.values.round(6)
    added = [{"sample": a, "log_ratio": b} for a, b in zip(names, ratios, strict=True)]
    write_extended(sheets, added, path)


def _titles(pairs: Pairs) -> list[str]:
    """Of the tables or groups that are compared with the first. There may be too few or many."""
    if not pairs.by:
        return check_names([each.source for each in pairs.sheets[1:]])
    groups, by, every = pairs.groups, pairs.by, pairs.every
    if not (compared := groups[len(pairs.sheets) == 1 :]):
        raise InputError(
            f"column {quoted(by)} gives {counted(len(groups), every or 'group')}"
            f" ({listed(map(quoted, groups))}), and a comparison needs two"
        )
    try:
        return check_names([f"{by} = {each}" for each in compared])
    except InputError as error:
        fix = (
            "use a longer period"
            if every
            else "choose some with --groups, or cut dates with --every"
        )
        raise InputError(f"column {quoted(by)}: {error}; {fix}") from None


def _on_exclusions(matched: Matched, pairs: Pairs) -> list[str]:
    first, options = pairs.sheets[0], pairs.options
    roles = filter(None, [pairs.by, options.subject, options.weights, *options.outcomes])
    seen = {*matched.names, *matched.left_out, *as_known([*roles], first.names)}
    named = (e for j, e in enumerate(first.names) if not (first.is_index(j) or first.is_unnamed(j)))
    excluded = [name for name in named if name not in seen]
    note = Caveat(f"excluded, and so not compared: {listed(map(quoted, excluded), 10)}")
    return [note] if excluded else []
