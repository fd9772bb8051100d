"""P and Q, from two tables or from two groups of one table's rows."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from divbench._support.errors import InputError
from divbench._support.wording import counted, listed, quoted
from divbench.data.frames.options import ColumnOptions
from divbench.data.matched import Matched
from divbench.data.precision import in_one_precision
from divbench.io.sources import Source, label_candidates, load, read_labels

_ROLES = ("P", "Q")


def load_pair(
    sources: Sequence[Source],
    options: ColumnOptions,
    *,
    by: str | None,
    groups: Sequence[str],
    max_rows: int | None,
    seed: int,
) -> tuple[Matched, list[str]]:
    """P and Q, and a title for each."""
    if len(sources) == 2:
        loaded = load(sources, options, max_rows=max_rows, seed=seed)
        return replace(loaded.matched, roles=_ROLES), [source.sheet.source for source in sources]
    (source,) = sources
    if by is None and source.domain is None:
        by = source.label
    if by is None:
        advice = label_candidates(source.sheet)
        raise InputError(f"give a second table, or a column to split this one with --by{advice}")
    if len(groups) == 1:
        groups = groups[0].split(",")
    if not groups:
        labels = read_labels(source.sheet, by, options)
        groups = labels.values
        if len(groups) != 2:
            largest = np.argsort(-np.bincount(labels.codes[labels.codes >= 0]), kind="stable")[:2]
            advice = (
                f"; choose two, as in --groups {shlex.quote(','.join(groups[k] for k in largest))}"
            )
            raise InputError(
                f"column {quoted(by)} has {counted(len(groups), 'value')}"
                f" ({listed(map(quoted, groups))}){advice if len(groups) > 2 else ', not two'}"
            )
    if len(groups) != 2:
        raise InputError("--groups takes two values: --groups A,B or --groups A --groups B")
    loaded = load(sources, options, label=by, groups=groups, max_rows=max_rows, seed=seed)
    assert loaded.labels is not None
    (table,) = loaded.matched.samples
    samples = tuple(table.take(loaded.labels.codes == code) for code in (0, 1))
    titles = [f"{by} = {value}" for value in loaded.labels.values]
    return in_one_precision(replace(loaded.matched, samples=samples, roles=_ROLES)), titles
