"""Which equal rows are copies of one observation, and which are observations of their own.

Copies come from resampling, pasting, a join, or two files with rows in common. They all stay, and
share a code, so that they lie in one fold and are one unit of evidence. To take real repeats for
copies costs some power; the opposite mistake invents a difference.
"""

from __future__ import annotations

import math

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.arrangement import Hashes, mixed
from divbench.data.grid import Grid
from divbench.data.matched import Classified, Matched
from divbench.data.ordering import count_ties
from divbench.data.sample import Sample

# Equal pairs must exceed what is expected by this factor, and by this many standard deviations.
_LEAST_EXCESS, _DEVIATIONS = 1.5, 4
# Of the pairs of one item's outcomes, at least this share is taken to disagree.
_LEAST_DISAGREEMENT = 0.1
_RARE, _SMALLEST_POINT_MASS = 4, 10  # rows


def find_copies(
    sample: Sample, labels: Indices | None = None, *, in_p: Mask | None = None
) -> Indices | None:
    """A code that each row shares with its copies, or None if no row has one.

    labels : a code for each row's outcome, which its copies have too.
    in_p : for two samples, one under the other, which rows are the first's.

    Repeats are copies if a sample has far more pairs of equal rows than independent draws would.
    That many is expected from the columns' coarseness, or from the matches that copying within a
    sample cannot make: with the other sample, or with rows of another outcome. Point masses are
    set aside first.

    >>> x = np.random.default_rng(0).normal(size=100)
    >>> find_copies(Sample.of(x.round(1))) is None
    True
    >>> len(set(find_copies(Sample.of(np.tile(x, 3)))))
    100
    """
    if not has_equal_rows(sample.values):
        return None
    items = np.unique(row_hashes(sample.values), return_inverse=True)[1]
    ids = items if labels is None else _joint(items, labels)
    sides = [np.ones(len(ids), np.bool_)] if in_p is None else [in_p, ~in_p]
    counts = np.array([np.bincount(ids[side], minlength=ids.max() + 1) for side in sides])
    is_mass = np.any([_point_masses(each) for each in counts], axis=0)
    counts[:, is_mass], ordinary = 0, ~is_mass[ids]
    if counts.sum(axis=0).max() < 2:
        return None
    within, rows = sum(map(_equal_pairs, counts)), int(ordinary.sum())
    expected = sum(_pairs_by_chance(sample.take(side), ordinary[side]) for side in sides)
    if labels is not None:
        disagreeing = _equal_pairs(np.bincount(items[ordinary])) - within
        expected = max(expected, disagreeing / _LEAST_DISAGREEMENT)
    are_shared = in_p is not None and _are_shared(counts, expected)
    if in_p is not None and not are_shared:
        expected = max(expected, _pairs_as_across(counts, in_p.mean()))
    # Columns that depend on each other repeat more than is expected, and copying seldom makes
    # many of each row. So the more equals a row has, the greater the excess must be.
    if not _exceeds(within, expected, _LEAST_EXCESS + (within / rows / 2) ** 2):
        # The repeats are real, so any copies among them cannot be picked out, only paired off.
        earlier = _occurrences(2 * ids + sides[0])
        if are_shared:
            ids = _joint(ids, earlier)
        elif in_p is not None and within > expected + rows / 2 and _are_resampled(counts, in_p):
            ids = _joint(2 * ids + in_p, earlier // 2)
        else:
            return None
    codes = np.where(ordinary, ids, -1 - np.arange(len(ids)))
    return np.unique(codes, return_inverse=True)[1]


def copies_of_pair(matched: Matched) -> Indices | None:
    """For P's rows and then Q's."""
    return find_copies(Sample(matched.pooled(), matched.columns), in_p=matched.sides == 0)


def copies_of_classes(table: Classified) -> Indices | None:
    """For a labelled table's rows, and then its target's. No row is a copy of the other table's."""
    samples = table.matched.samples
    found = [find_copies(each, y) for each, y in zip(samples, (table.y, None), strict=False)]
    if all(each is None for each in found):
        return None
    codes = [np.arange(len(s)) if c is None else c for s, c in zip(samples, found, strict=True)]
    return _joint(table.matched.sides, np.concatenate(codes))


def one_of_each(copies: Indices, order: Indices, rng: np.random.Generator) -> Mask:
    """One row of each set of copies, from either sample. `order` sorts the rows by content."""
    shuffled = order[rng.permutation(len(order))]
    keep = np.zeros(len(order), np.bool_)
    keep[shuffled[np.unique(copies[shuffled], return_index=True)[1]]] = True
    return keep


def has_equal_rows(values: Array) -> bool:
    """A few columns tell most rows apart."""
    if not count_ties(np.sort(values[:, 0])):
        return False
    return all(count_ties(np.sort(row_hashes(each))) for each in (values[:, :8], values))


def row_hashes(values: Array) -> Hashes:
    """Equal for equal rows. Missing values equal each other, and so do 0 and -0."""
    hashes = np.zeros(len(values), np.uint64)
    for column in values.T:
        hashes = mixed(hashes + np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
    return hashes


def _exceeds(pairs: float, expected: float, factor: float) -> bool:
    return pairs > factor * expected + _DEVIATIONS * math.sqrt(2 * expected)


def _are_shared(counts: Indices, by_chance: float) -> bool:
    """By Cauchy and Schwarz, independent samples match each other no more than themselves."""
    n, m = np.maximum(counts.sum(axis=1), 2).astype(np.float64)
    p, q = _equal_pairs(counts[0]) / (n - 1), _equal_pairs(counts[1]) / (m - 1)
    most = max(math.sqrt(p * q * n * m), by_chance * n * m / (n**2 + m**2))
    return _exceeds(float(counts[0] @ counts[1]), most, 1)


def _pairs_as_across(counts: Indices, share: float) -> float:
    """The equal pairs within the samples, were rows as likely to match there as across them."""
    return float(counts[0] @ counts[1]) * (share**2 + (1 - share) ** 2) / (share * (1 - share))


def _are_resampled(counts: Indices, in_p: Mask) -> bool:
    """A bootstrap gives each row one more equal in its sample. Only rare rows show that clearly."""
    rare = counts[:, counts.sum(axis=0) <= _RARE]
    expected = _pairs_as_across(rare, float(in_p.mean()))
    return _exceeds(sum(map(_equal_pairs, rare)), expected, _LEAST_EXCESS)


def _point_masses(counts: Indices) -> Mask:
    """The rows of a sample that are so common as to be part of its distribution.

    As one unit, such a row would add more variance than all the others at their usual count. In a
    sample with fewer distinct rows than each has repeats, all are point masses.
    """
    present = counts[counts > 0]
    if len(present) ** 2 <= present.sum():
        return counts > 0
    return np.asarray(
        counts >= max(np.median(present) * math.sqrt(len(present)), _SMALLEST_POINT_MASS)
    )


def _pairs_by_chance(sample: Sample, rows: Mask) -> float:
    """How many ordered pairs of these rows would be equal, given how coarse the columns are.

    Numbers are taken to be independent, and a value's own repeats are no evidence that it is
    likely. Categories may depend on the one with most levels, as a country does on a city.
    """
    values, count = sample.values[rows], int(rows.sum())
    if count < 2:
        return 0.0
    pairs = float(count * (count - 1))
    levels = [np.unique(each, return_inverse=True)[1] for each in values.T[sample.is_category]]
    if levels:
        finest = min(levels, key=lambda codes: _equal_pairs(np.bincount(codes)))
        pairs = of_finest = _equal_pairs(np.bincount(finest))
        for codes in levels:
            pairs *= _equal_pairs(np.bincount(_joint(finest, codes))) / max(of_finest, 1)
    ids = np.unique(row_hashes(values), return_inverse=True)[1]
    repeats = np.bincount(ids)[ids]
    for column in values.T[~sample.is_category]:
        known = ~np.isnan(column)
        probability = (1 - known.mean()) ** 2
        if known.any():
            probability += known.mean() ** 2 * Grid.of(column[known]).coincidence(repeats[known])
        pairs *= probability
    return pairs


def _equal_pairs(counts: Indices) -> float:
    return float(counts @ (counts - 1))


def _joint(first: Indices, second: Indices) -> Indices:
    """A code, from 0, for each pair of codes."""
    return np.unique(first * (np.ptp(second) + 1) + second, return_inverse=True)[1]


def _occurrences(codes: Indices) -> Indices:
    """For each row, how many earlier ones have its code."""
    order = np.argsort(codes, kind="stable")
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return earlier
