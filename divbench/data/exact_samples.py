"""Samples for the entrants that take them: every row and exact value, with the copies marked."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.errors import NotApplicable
from divbench._support.parallel import in_threads
from divbench.data import diagnostics
from divbench.data.arrangement import content_order
from divbench.data.copies import (
    copies_of_classes,
    copies_of_pair,
    has_equal_rows,
    one_of_each,
    row_hashes,
)
from divbench.data.dependence import order_caveats
from divbench.data.grid import Grid
from divbench.data.matched import Classified, Matched
from divbench.data.ordering import count_ties, glimpse
from divbench.data.preparation import spreads_of
from divbench.data.ties import Ties
from divbench.data.weights import with_mean_weight_one


def exact_pair(matched: Matched, standardize: bool, ties: str) -> Matched:
    """P and Q. Where subjects or an order in time are known, those say which rows go together."""
    matched.check()
    matched, in_p = with_mean_weight_one(matched), matched.sides == 0
    pooled = matched.pooled()
    tied = np.flatnonzero(count_ties(glimpse(pooled)))
    distinct = np.full(pooled.shape[1], len(pooled))  # or nearly so, in the other columns
    counts = in_threads(lambda j: count_ties(np.sort(pooled[:, j])), tied, pooled.size)
    distinct[tied] = [len(pooled) - each for each in counts]
    if not len(varying := np.flatnonzero(distinct > 1)):
        raise NotApplicable("every column is constant, so there is nothing to measure")
    if ties == "refuse":
        codes = [np.unique(pooled[:, j], return_inverse=True)[1] for j in varying]
        found = Ties.of(np.array(codes, dtype=np.float64).T, matched.sides)
        coarse = found.tied_columns(np.ones_like(in_p), fine_too=False)
        found.refuse([matched.names[varying[j]] for j in coarse])
    elif ties == "auto":
        on_grid = ~matched.samples[0].is_category & (2 * (distinct - 1) <= len(pooled))
        numbers = [pooled[:, j] for j in varying[on_grid[varying]]]
        if sum(in_threads(_snap_to_grid, numbers, pooled.size)):  # else hold the table once
            matched = matched.with_values(pooled)
        if matched.samples[0].is_independent and has_equal_rows(pooled):
            matched = _marked(matched, copies_of_pair(matched))
            matched = matched.noting(diagnostics.one_table(row_hashes(pooled), in_p))
    return _with_unit_spreads(matched) if standardize else matched


def exact_classes(table: Classified, ties: str) -> Classified:
    """A labelled table, with a caveat if the order of its rows shows that they go together."""
    matched = table.matched.noting(order_caveats(table.matched.samples[0], table.y))
    if ties == "auto" and matched.samples[0].is_independent:
        matched = _marked(matched, copies_of_classes(table))
    return replace(table, matched=matched)


def without_copies(matched: Matched, rng: np.random.Generator) -> Matched:
    """One row of each set of copies, for an entrant that takes all rows for independent."""
    if all(each.copies is None for each in matched.samples):
        return matched
    both = matched.joined()
    assert both.copies is not None
    order = content_order(both, matched.sides == 0)[0]
    keep = one_of_each(both.copies, order, rng)
    kept = matched.take(keep).with_copies(None)
    kept.check()
    return kept.noting([diagnostics.collapsed(keep)])


def scale_warning(matched: Matched) -> str | None:
    """For an entrant that the units of the columns do affect."""
    spreads = _spreads(matched)
    numbers = np.flatnonzero(spreads)
    names = [matched.columns[j].name for j in numbers]
    return diagnostics.uneven_scales(spreads[numbers], names) if names else None


def _marked(matched: Matched, copies: Indices | None) -> Matched:
    if copies is None:
        return matched
    return matched.with_copies(copies).noting([diagnostics.grouped(copies)])


def _snap_to_grid(column: Array) -> bool:
    """Values that differ only by floating-point error must not tell the samples apart.

    Works in place, and gives whether any moved.
    """
    known = ~np.isnan(column)
    grid = Grid.of(given := column[known])
    column[known] = snapped = grid.levels[grid.codes]
    return snapped.tobytes() != given.tobytes()


def _spreads(matched: Matched) -> Array:
    """Each column's standard deviation over all samples; 0 for a category."""
    pooled = matched.pooled()
    varies = ~matched.samples[0].is_category & (np.fmax.reduce(pooled) > np.fmin.reduce(pooled))
    spreads = np.where(varies, spreads_of(pooled), 0)
    spreads[np.isnan(spreads)] = np.nanstd(pooled[:, np.isnan(spreads)], axis=0)
    return spreads


def _with_unit_spreads(matched: Matched) -> Matched:
    """Only divided: taking the mean away could merge values, and would move the zeros."""
    spreads = _spreads(matched)
    return matched.with_values(matched.pooled() / np.where(spreads > 0, spreads, 1))
