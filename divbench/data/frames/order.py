"""Tell a table that is sorted by a column which is not compared from a series."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array
from divbench._support.notes import Routine
from divbench._support.options import Options
from divbench._support.wording import columns_named
from divbench.data.columns import Duration
from divbench.data.dependence import alike_columns, settle_dependence
from divbench.data.frames.cells import SheetColumn
from divbench.data.frames.kinds import Feature, Refusal, judge, likely_subjects
from divbench.data.frames.names import find_column
from divbench.data.frames.sheet import Sheet
from divbench.data.matched import Matched
from divbench.data.sample import Sample

_TIME_NAME = re.compile(
    r"(?i).*(time|stamp|epoch|elapsed).*"
    r"|(.*[\W_])?(t|t?s|ms|sec|second|minute|hour|day|date|week|month|year|period|step)s?([\W_].*)?"
)
_FEWEST_STEPS = 10
# The variance of a step between ranks may be larger by three of its standard errors, and by this.
_NEGLIGIBLE_VARIANCE = 0.005


def with_order_explained(matched: Matched, sheets: Sequence[Sheet], options: Options) -> Matched:
    """Marked as independent rows, if sorting by other columns explains why neighbours are alike.

    The rows of each sample are from the sheet in its place.
    """
    samples = matched.samples
    if samples[0].serial is not None or samples[0].subjects is not None:
        return matched
    known = {*matched.names, *matched.left_out, *likely_subjects(sheets[0].names, ())}
    label = options.label and find_column(options.label, sheets[0].names)
    others = [
        e for e in sheets[0].names if e == label or not (e in known or _TIME_NAME.fullmatch(e))
    ]
    if not (others and (alike := alike_columns(samples))):
        return matched
    read = {name: _as_key(name, sheets, samples, options.na) for name in others}
    # Q may lack the label. Any other key must be in every sample.
    keys = {e: key for e, key in read.items() if key and (e == label or not key[-1].gaps.all())}
    leading = [name for name, key in keys.items() if all(map(_is_sorted, key))]
    values = [each.select([*map(matched.names.index, alike)]).values for each in samples]
    # The label's rule may have moved, so it need not act alike.
    doubted = (keys[name] for name in leading if name != label and len(samples) == 2)
    if not keys or not all(_acts_alike(key, values) for key in doubted):
        return matched
    whole = [
        replace(
            parts[0],
            values=np.hstack([each.values for each in parts]),
            columns=tuple(column for each in parts for column in each.columns),
        )
        for parts in zip(samples, *keys.values(), strict=True)
    ]
    if set(alike_columns(whole)) & set(matched.names):
        return matched
    by = columns_named(leading) if leading else "columns that are not compared"
    other = "--serial" if options.has_flags else "serial=True"
    note = Routine(f"read the rows as sorted by {by}, not as a series (else pass {other})")
    return settle_dependence(matched, serial=False).noting([note])


def _as_key(
    name: str, sheets: Sequence[Sheet], samples: Sequence[Sample], na: Sequence[str]
) -> list[Sample] | None:
    """The column at each sample's rows, if it holds measurements or levels that recur."""
    cells = {id(sheet): SheetColumn.named(sheet, name, na) for sheet in sheets}
    found = {source: each for source, each in cells.items() if each is not None}
    try:
        feature = judge([*found.values()], wanted=False, categorical=False, keep_case=False)
    except Refusal:
        return None
    if not isinstance(feature, Feature) or isinstance(feature.column, Duration):
        return None
    ends = np.cumsum([len(each.sheet) for each in found.values()])
    by_sheet = dict(zip(found, np.split(feature.values, ends), strict=False))
    key = [
        by_sheet.get(id(sheet), np.full(len(sheet), np.nan))[sample.rows]
        for sheet, sample in zip(sheets, samples, strict=True)
    ]
    if feature.column.levels and any(2 * len(np.unique(each)) > len(each) for each in key):
        return None
    return [Sample(each[:, None], (feature.column,)) for each in key]


def _is_sorted(key: Sample) -> bool:
    """Numbers rise or fall. Levels may come in any order, each in one stretch."""
    values = key.values[~key.gaps]
    steps = np.diff(values)
    if key.is_category[0]:
        return 0 < int(np.count_nonzero(steps)) == len(np.unique(values)) - 1
    return bool((steps > 0).any() != (steps < 0).any())


def _acts_alike(key: Sequence[Sample], values: Sequence[Array]) -> bool:
    """Whether rows that are close in the key are as alike across two samples as within each.

    They are if the key is a measurement like any other. They are not if it is the time in two
    runs of a series, or numbers the subjects of each sample.
    """
    pooled, sides = np.vstack(values), np.repeat([0, 1], [*map(len, values)])
    ranks = np.column_stack([np.sort(each).searchsorted(each) for each in pooled.T]) / len(pooled)
    ties = np.random.default_rng(0).random(len(pooled))
    order = np.lexsort([ties, np.concatenate([each.values[:, 0] for each in key])])
    steps, crossings = np.diff(ranks[order], axis=0), np.diff(sides[order])
    across, within = (steps * crossings[:, None])[crossings != 0], steps[crossings == 0]
    if (fewest := min(len(across), len(within))) < _FEWEST_STEPS:
        return False
    allowed = np.mean(within**2) * (1 + 6 / math.sqrt(fewest)) + _NEGLIGIBLE_VARIANCE
    return bool(across.var(axis=0).mean() <= allowed)
