"""A column's two distributions, summed up for a chart. No single row can be read off them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.wording import counted
from divbench.api.diff.changes import quantiles, round_between
from divbench.api.diff.columns import ALL_DIGITS, Tally
from divbench.api.diff.score_tests import surprise
from divbench.data.columns import Column

_MOST_BARS = 10
_FEWEST_BINS, _MOST_BINS = 12, 50
_TAIL = 0.02
# Equal widths show little if one bin holds this share of both samples.
_CROWDED = 0.5
_RANGES = 8
_TICKS = 4


@dataclass(frozen=True)
class Outline:
    """Shares of each sample's rows: under `labels`, or between `edges` with open outer bins.

    Beside `edges` go the shares `missing`, and `ticks` with their texts if these are not numbers.
    """

    p: list[float]
    q: list[float]
    labels: list[str] | None = None
    edges: list[float] | None = None
    missing: tuple[float, float] | None = None
    ticks: list[tuple[float, str]] | None = None


def outline(tally: Tally) -> Outline:
    p, q = tally.p / tally.p.sum(), tally.q / tally.q.sum()
    if tally.is_number and len(tally.values) > _MOST_BARS:
        edges = _equal_widths(tally)
        cells = edges[1:-1].searchsorted(tally.values, side="right")
        of_p, of_q = (np.bincount(cells, each[:-1], len(edges) - 1) for each in (p, q))
        if len(edges) > 2 and np.minimum(of_p, of_q).max() < _CROWDED:
            missing = (float(p[-1]), float(q[-1])) if tally.has_gaps else None
            ticks = _ticks(tally.column, edges)
            return Outline(of_p.tolist(), of_q.tolist(), None, edges.tolist(), missing, ticks)
        labels, cells = _ranges(tally)
    else:
        labels, cells = _levels(tally)
    cells = np.append(cells, len(labels))
    shown = np.flatnonzero(np.bincount(cells, p + q))
    of_p, of_q = (np.bincount(cells, each)[shown] for each in (p, q))
    return Outline(of_p.tolist(), of_q.tolist(), labels=[[*labels, "(missing)"][k] for k in shown])


def _ticks(column: Column, edges: Array) -> list[tuple[float, str]] | None:
    chosen = edges[:: math.ceil(len(edges) / _TICKS)].round(6).tolist()
    return None if type(column) is Column else [(each, column.describe(each)) for each in chosen]


def _equal_widths(tally: Tally) -> Array:
    """Round edges over the bulk of both samples. Whole numbers fill their bins evenly."""
    ends = [
        quantiles(tally.values, each[:-1], (_TAIL, 1 - _TAIL))
        for each in (tally.p, tally.q)
        if each[:-1].any()
    ]
    low, high = float(np.min(ends)), float(np.max(ends))
    bins = np.clip(math.sqrt(min(tally.p.sum(), tally.q.sum())), _FEWEST_BINS, _MOST_BINS)
    rough = max((high - low) / bins, np.diff(tally.values).min())
    power = 10.0 ** math.floor(math.log10(rough))
    width = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= 0.999 * rough)
    # A little below the round numbers, which then fall in their bins despite rounding error.
    return (np.arange(math.floor(low / width), math.floor(high / width) + 2) - 1e-9) * width


def _ranges(tally: Tally) -> tuple[list[str], Indices]:
    """For a skewed column: its commonest value, and ranges that share the other rows evenly."""
    values, counts = tally.values, tally.counts.copy()
    mode = int(counts.argmax())
    cuts = [mode - 1, mode] if counts[mode] * _RANGES > counts.sum() else []
    counts[cuts[1:]] = 0
    ranks = quantiles(np.arange(len(values), dtype=float), counts, np.arange(1, _RANGES) / _RANGES)
    cuts = sorted({*cuts, *ranks.astype(int).tolist()} - {-1, len(values) - 1})
    edges = [tally.column.describe(round_between(*values[k : k + 2]), ALL_DIGITS) for k in cuts]
    labels = [f"up to {edges[0]}", *map(" to ".join, pairwise(edges)), f"above {edges[-1]}"]
    cells = np.searchsorted(cuts, np.arange(len(values)))
    if np.count_nonzero(cells == cells[mode]) == 1 and tally.nameable[mode]:
        labels[cells[mode]] = tally.name_of(mode)
    return labels, cells


def _levels(tally: Tally) -> tuple[list[str], Indices]:
    """Those that changed most, the commonest first, and the others together."""
    counts = tally.counts
    evidence = surprise(tally.p[:-1], tally.q[:-1], tally.p.sum(), tally.q.sum())
    named = np.argsort(-evidence, kind="stable")
    named = np.sort(named[tally.nameable[named]][:_MOST_BARS])
    if not tally.is_number:
        named = named[np.argsort(-counts[named], kind="stable")]
    cells = np.full(len(counts), len(named))
    cells[named] = np.arange(len(named))
    others = f"({counted(len(counts) - len(named), 'other')})"
    return [*map(tally.name_of, named), others], cells
