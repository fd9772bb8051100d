"""Equal rows, for entrants that take samples: collapse the copies, and keep all the others.

Repeats are copies if the table's numbers are too fine for them to be coincidences, even starting
from the most similar other row. Starting there allows for columns that depend on each other: in
a timetable many rows differ in one cell, and so some differ in none.
"""

from __future__ import annotations

import math

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import NotApplicable
from divbench._support.notes import Caveat
from divbench._support.parallel import in_threads
from divbench._support.wording import check_choice, counted
from divbench.data import diagnostics
from divbench.data.arranging import mixed
from divbench.data.grid import Grid
from divbench.data.matched import Matched
from divbench.data.ordering import sorted_columns
from divbench.data.ties import TIE_POLICIES, Ties

# Repeats are copies if the typical one would be a coincidence less often than this.
_COINCIDENCE = 1e-4
# The repeated rows, and the columns, that are compared with all other rows.
_MOST_PROBES, _FEWEST_PROBES, _MOST_COLUMNS = 200, 15, 40
_CELLS_TO_COMPARE = 30_000_000
# Two columns are taken to go together only on the evidence of more pairs of rows than this.
_PRIOR_PAIRS = 5
# Repeats raise no doubt until there are this many times as many as rounding alone would make.
_BEYOND_ROUNDING = 1.5
_CELLS_AT_ONCE = 4_000_000
_ROLES = ("P", "Q")


def exact_pair(matched: Matched, standardize: bool, ties: str, rng: np.random.Generator) -> Matched:
    """P and Q with their levels, gaps and exact values, in which each row is an observation."""
    check_choice("ties", ties, TIE_POLICIES)
    matched.check(gaps_allowed=True)
    pooled = matched.pooled()
    distinct = _count_values(pooled)
    if not len(varying := np.flatnonzero(distinct > 1)):
        raise NotApplicable("every column is constant, so there is nothing to measure")
    tied = varying[distinct[varying] < len(pooled)]
    if len(tied) and ties == "refuse":
        found = _ties(matched, varying)
        coarse = found.tied_columns(np.ones(len(pooled), np.bool_), fine_too=False)
        found.refuse([matched.names[varying[j]] for j in coarse])
    elif len(tied) and ties == "auto":
        numbers = (pooled[:, j] for j in tied[~matched.samples[0].is_category[tied]])
        list(in_threads(_snap_to_grid, numbers, pooled.size))
        given, matched = matched, matched.with_values(pooled)
        # Where subjects or an order in time are known, they say which rows belong together.
        if given.samples[0].is_independent and len(tied) == len(varying) and _may_repeat(pooled):
            matched = _settled(matched, _ties(given, varying), varying, rng)
    return _with_unit_spreads(matched) if standardize else matched


def copy_groups(matched: Matched) -> Indices | None:
    """For one table, a code that each row shares with its copies; None if repeats are chance."""
    pooled = matched.pooled()
    distinct = _count_values(pooled)
    if not 1 < distinct.max() < len(pooled):
        return None
    every, varying = np.ones(len(pooled), np.bool_), np.flatnonzero(distinct > 1)
    found = _ties(matched, varying)
    if not found.repeats(every):
        return None
    copied = _surprise(found, ~matched.samples[0].is_category[varying]) > -math.log(_COINCIDENCE)
    keep = found.independent(every, np.random.default_rng(0), collapse=copied)
    if keep.all():
        return None
    # Equal rows are shared out among as many groups as there are observations among them.
    order, sizes = np.argsort(found.row_ids, kind="stable"), np.bincount(found.row_ids)
    ids, groups = found.row_ids[order], np.empty(len(pooled), np.intp)
    starts = (np.cumsum(sizes) - sizes)[ids]
    groups[order] = starts + (np.arange(len(ids)) - starts) % found.counts(keep)[ids]
    return groups


def scale_warning(matched: Matched) -> str | None:
    """For an entrant that the units of the columns do affect."""
    spreads = _spreads(matched)
    numbers = np.flatnonzero(spreads)
    names = [matched.columns[j].name for j in numbers]
    return diagnostics.uneven_scales(spreads[numbers], names) if names else None


def _count_values(pooled: Array) -> Indices:
    """How many different ones each column has. Its gaps count as one."""
    counts, step = [], max(_CELLS_AT_ONCE // len(pooled), 1)
    for first in range(0, pooled.shape[1], step):
        ordered = sorted_columns(pooled[:, first : first + step])
        changes = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
        counts.append(1 + np.count_nonzero(changes, axis=1))
    return np.concatenate(counts)


def _snap_to_grid(column: Array) -> None:
    """In place. Values that differ only by floating-point error must not tell the samples apart."""
    values = column.copy()
    grid = Grid.of(_without_gaps(values))
    column[:] = np.where(np.isnan(values), np.nan, grid.levels[grid.codes])


def _may_repeat(pooled: Array) -> bool:
    """False only if all rows differ. Hashes show that far sooner than `Ties` can."""
    hashes = np.zeros(len(pooled), np.uint64)
    for column in pooled.T:
        hashes = mixed(hashes + np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def _ties(matched: Matched, varying: Indices) -> Ties:
    coded, names = _without_gaps(matched.in_level_order().pooled()), matched.names
    return Ties.of(coded[:, varying], matched.sides, [names[j] for j in varying])


def _without_gaps(pooled: Array) -> Array:
    """With each column's gaps as one more value, below its others."""
    if not (gaps := np.isnan(pooled)).any():
        return pooled
    lowest, highest = np.fmin.reduce(pooled), np.fmax.reduce(pooled)
    below = lowest - np.where(highest > lowest, highest - lowest, np.abs(lowest) + 1)
    return np.where(gaps, np.nan_to_num(below), pooled)


def _settled(matched: Matched, found: Ties, varying: Indices, rng: np.random.Generator) -> Matched:
    in_p, is_number = matched.sides == 0, ~matched.samples[0].is_category[varying]
    if not found.repeats(np.ones_like(in_p)):
        return matched
    # Copying seldom puts a row twice in one sample and also in the other, so each such row asks
    # for finer numbers. Once they are the majority, both samples are drawn from one list.
    allowance = 1 - 2 * _share_in_both(found, in_p)
    copied = allowance * _surprise(found, is_number) > -math.log(_COINCIDENCE)
    keep = found.independent(in_p, rng, collapse=copied)
    notes = found.collapsed(keep, in_p, _ROLES)
    if found.are_one_table(in_p):
        notes.append(diagnostics.ONE_TABLE)
    for role, side in zip(_ROLES, (in_p, ~in_p), strict=True):
        if (keep & side).sum() < 2:
            raise NotApplicable(f"{role} has under 2 rows once repeated rows are collapsed")
    return matched.take(keep).noting(notes + _doubts(found, keep, in_p))


def _share_in_both(found: Ties, in_p: Mask) -> float:
    """Of a sample's repeats, the share whose row is also in the other: the smaller of the two."""
    p, q = found.counts(in_p), found.counts(~in_p)
    repeats = [(np.maximum(own - 1, 0), other > 0) for own, other in ((p, q), (q, p))]
    return float(min(again[shared].sum() / max(again.sum(), 1) for again, shared in repeats))


def _surprise(found: Ties, is_number: Mask) -> float:
    """Minus the log chance that a repeated row's nearest other row matches its other numbers too.

    It is the median over some of the repeated rows.
    """
    finest = found.column_order[:_MOST_COLUMNS]
    grids = [found.grids[j] for j in finest]
    counts = np.bincount(found.row_ids)
    distinct, repeated = found.order[np.cumsum(counts) - counts], np.flatnonzero(counts > 1)
    affordable = np.clip(
        _CELLS_TO_COMPARE // (len(distinct) * len(grids)), _FEWEST_PROBES, _MOST_PROBES
    )
    probes = repeated[:: math.ceil(len(repeated) / affordable)]
    codes = np.array([grid.codes[distinct] for grid in grids])
    chances = np.array([grid.chance_of(distinct[probes], counts[probes]) for grid in grids])
    chances *= _lifts(codes, probes)[:, None]
    surprises = -np.log(np.clip(chances, np.finfo(float).eps, 1)) * is_number[finest, None]
    least = []
    for probe, surprise in zip(probes, surprises.T, strict=True):
        to_match = surprise @ (codes != codes[:, [probe]])
        to_match[probe] = surprise.sum()
        least.append(to_match.min())
    return float(np.median(least))


def _lifts(codes: Indices, probes: Indices) -> Array:
    """How many times likelier two rows are to agree in each column if they do in some other."""
    together = np.zeros((len(codes), len(codes)))
    for probe in probes:
        agree = (codes == codes[:, [probe]]).astype(np.float32)
        agree[:, probe] = 0
        together += agree @ agree.T
    apart = np.outer(*[together.diagonal()] * 2) / (len(probes) * codes.shape[1])
    lifts = (together + _PRIOR_PAIRS) / (apart + _PRIOR_PAIRS)
    np.fill_diagonal(lifts, 1)
    return np.asarray(lifts.max(axis=1))


def _exceed_rounding(found: Ties, rows: Mask) -> bool:
    """Whether one sample's rows match more often than its columns, taken one by one, explain."""
    copies = found.counts(rows)[found.row_ids[rows]]
    chance = np.ones(len(copies))
    for grid in found.grids:
        codes = grid.codes[rows]
        own = Grid(grid.levels, codes, np.bincount(codes, minlength=len(grid.levels)))
        chance *= own.chance_of(np.arange(len(codes)), copies)
    return bool((copies - 1).mean() > _BEYOND_ROUNDING * chance.sum())


def _doubts(found: Ties, keep: Mask, in_p: Mask) -> list[str]:
    """A caveat if so many kept repeats stay within one sample that they could make a difference."""
    p, q = found.counts(keep & in_p), found.counts(keep & ~in_p)
    share, repeated = p.sum() / keep.sum(), p + q > 1
    by_chance = share ** (p + q)[repeated] + (1 - share) ** (p + q)[repeated]
    confined = int(np.count_nonzero(repeated & (p * q == 0)))
    noise = max(math.sqrt(keep.sum()), 3 * math.sqrt(by_chance @ (1 - by_chance)))
    if confined - by_chance.sum() <= noise:
        return []
    if not any(_exceed_rounding(found, keep & side) for side in (in_p, ~in_p)):
        return []
    return [
        Caveat(
            f"each of {counted(found.repeats(keep), 'repeated row')} counts as an observation, as"
            " the table is coarse; if they are copies, remove them, for they make the samples"
            " look further apart"
        )
    ]


def _spreads(matched: Matched) -> Array:
    """Each column's standard deviation over all samples; 0 for a category."""
    pooled = matched.pooled()
    spreads = np.zeros(pooled.shape[1])
    numbers = ~matched.samples[0].is_category & ~np.isnan(pooled).all(axis=0)
    numbers &= np.fmax.reduce(pooled) > np.fmin.reduce(pooled)
    spreads[numbers] = np.nanstd(pooled[:, numbers], axis=0)
    return spreads


def _with_unit_spreads(matched: Matched) -> Matched:
    """Only divided: taking the mean away could merge values, and would move the zeros."""
    spreads = _spreads(matched)
    return matched.with_values(matched.pooled() / np.where(spreads > 0, spreads, 1))
