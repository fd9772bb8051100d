"""What the user has said about rows that are not independent, and signs of what they have not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError
from divbench._support.notes import Caveat
from divbench._support.wording import columns_named
from divbench.data.copies import copies_of_pair, find_copies
from divbench.data.matched import Matched
from divbench.data.ordering import sorted_columns
from divbench.data.sample import Sample

# Neighbours are alike if their correlations, out to one of these lags, sum to this much, and
# chance would show it this seldom. The variance of a mean grows by twice that sum.
_REACHES, _ALIKE, _BY_CHANCE = (1, 12), 0.12, 0.002
# In no sample may the sum be under this share of what it is in another.
_EVENNESS = 0.25
_ROWS_LOOKED_AT, _FEWEST_ROWS = 2000, 10  # of each sample or class
_CELLS_LOOKED_AT = 500_000
_TRIMMED = 0.05
# A column is a clock if this share of its steps are equal.
_REGULAR = 0.8


class Dependence(Caveat):
    """A sign that rows are not independent, where the user has not said so."""


def settle_dependence(matched: Matched, *, serial: bool | None) -> Matched:
    """The samples, marked as in time order, as not, or with None as yet to be examined."""
    if serial is None and any(each.serial for each in matched.samples):
        serial = True
    elif serial is False and any(each.serial for each in matched.samples):
        return matched  # a `Sample` that says it is a series stays one
    if serial and any(each.subjects is not None for each in matched.samples):
        raise InputError(
            "give subject or serial, not both; subject allows for any dependence among one"
            " subject's rows, their order in time included"
        )
    samples = tuple(replace(each, serial=serial) for each in matched.samples)
    matched = replace(matched, samples=samples)
    # A block of a series holds the copies that lie side by side, and no others can be kept whole.
    return matched.with_copies(None) if serial else matched


def order_caveats(sample: Sample, classes: Indices) -> list[str]:
    """For a labelled table. Rows are compared within their class, so it may be sorted by that."""
    if sample.subjects is not None or sample.serial:
        return []
    common = np.flatnonzero(np.bincount(classes) >= _FEWEST_ROWS)
    parts = [sample.take(np.flatnonzero(classes == each)[:_ROWS_LOOKED_AT]) for each in common]
    if not (alike := alike_columns(parts)):
        return []
    return [
        Dependence(
            f"neighbouring rows are more alike than chance in {columns_named(alike, 3)}, so this"
            " may overstate the evidence; if they come in runs from one source, name it with"
            " --subject (subject=)"
        )
    ]


def alike_columns(samples: Sequence[Sample]) -> list[str]:
    """Those in which neighbouring rows are alike, beyond what copies and sorting explain.

    They must be alike in every sample. A run in one alone, such as an outage, is a finding.
    """
    sums = [_neighbour_sums(each) for each in samples if len(each) >= _FEWEST_ROWS]
    if not sums:
        return []
    total, squares, if_equal = np.sum(sums, axis=0)
    # Scaled by the products themselves, so that two rare values side by side prove nothing.
    needed = NormalDist().inv_cdf(1 - _BY_CHANCE / total.size) * np.sqrt(squares)
    own = np.array([each[0] / np.where(each[2] > 0, each[2], np.inf) for each in sums])
    is_alike = total > np.maximum(needed, _ALIKE * if_equal)
    is_alike &= own.min(axis=0) > _EVENNESS * own.max(axis=0)
    strength = (own.max(axis=0) * is_alike).max(axis=0)
    names = samples[0].names
    return [names[j] for j in np.argsort(-strength, kind="stable") if strength[j] > 0]


def are_versions(matched: Matched) -> bool:
    """Whether P and Q are mostly the same rows, perhaps edited. Their drift then cancels."""
    p, q = matched.samples
    if len(p) == len(q):
        # A clock or a calendar agrees with itself in any two tables.
        telling = [not _is_regular(np.diff(column)) for column in np.nan_to_num(p.values).T]
        agree = (p.values == q.values)[:, telling & ~p.is_category].mean(axis=0) > _REGULAR
        if agree.any() and agree.mean() >= 0.5:
            return True
    if (copies := copies_of_pair(matched)) is None:
        return False
    return bool(np.isin(copies, np.intersect1d(copies[: len(p)], copies[len(p) :])).mean() > 0.5)


def _is_regular(steps: Array) -> bool:
    return bool(np.isclose(steps, np.median(steps), atol=0).mean() >= _REGULAR)


def _neighbour_sums(sample: Sample) -> Array:
    """Of shape (3, statistics, columns): the sums of each row's likeness to the next ones, of its
    square, and of the likeness to an equal row. A likeness has mean 0 by chance."""
    most = min(max(_CELLS_LOOKED_AT // len(sample.columns), 100), _ROWS_LOOKED_AT)
    sample = sample.take(np.arange(min(len(sample), most)))
    repeats = np.ones(len(sample), np.intp)
    if (copies := find_copies(sample)) is not None:
        # A row with many copies first appears sooner, so only those with as many are compared.
        _, first, repeats = np.unique(copies, return_index=True, return_counts=True)
        order = np.lexsort([first, repeats])
        sample, repeats = sample.take(first[order]), repeats[order]
    runs = _runs_of_sort_keys(sample, repeats[1:] == repeats[:-1])
    starts, sizes = np.flatnonzero(np.diff(runs, prepend=-1)), np.bincount(runs)

    def centred(values: Array) -> Array:
        own = runs if len(starts) > 1 else [0]
        values = values - values[starts][own]  # so that a constant becomes exactly 0
        values -= (np.add.reduceat(values, starts) / sizes[:, None])[own]
        return values

    scaled = _scaled(sample.values)
    features = np.array([centred(scaled), centred(np.abs(scaled))], np.float32)  # level and spread
    categories = np.flatnonzero(sample.is_category)
    features[:, :, categories] = 0
    # A level is counted within its run, so that it is as likely there as it is common there.
    codes = np.nan_to_num(sample.values[:, categories] + 1).astype(np.intp) * len(sizes)
    codes += runs[:, None]
    shares = np.zeros(codes.shape)
    for j, own in enumerate(codes.T):
        shares[:, j] = np.bincount(own)[own] / sizes[runs]
    by_chance = shares - centred(shares)
    if_equal = (features**2).sum(axis=1)
    if_equal[0, categories] = (1 - by_chance).sum(axis=0)
    following, agreement, sums = np.zeros_like(features), np.zeros_like(shares), []
    for lag in range(1, _REACHES[-1] + 1):
        following[:, :-lag] += features[:, lag:]
        excess = (codes[:-lag] == codes[lag:]) - shares[:-lag] - shares[lag:] + by_chance[lag:]
        agreement[:-lag] += excess * (runs[:-lag] == runs[lag:])[:, None]
        if lag in _REACHES:
            likeness = features * following
            likeness[0][:, categories] = agreement
            sums.append([likeness.sum(axis=1), (likeness**2).sum(axis=1), if_equal])
    return np.concatenate(sums, axis=1, dtype=np.float64)


def _scaled(values: Array) -> Array:
    """About the median, with the tails drawn in, and 0 for a missing value."""
    ordered, known = sorted_columns(values).T, len(values) - np.isnan(values).sum(axis=0)
    places = np.outer([_TRIMMED, 0.5, 1 - _TRIMMED], known).astype(np.intp)
    low, middle, high = np.take_along_axis(ordered, places, axis=0)
    scaled = np.clip(values, low, high)
    with np.errstate(all="ignore"):  # infinite values are refused later, with their place
        scaled -= middle
        scaled /= high - low
    scaled[~np.isfinite(scaled)] = 0
    return scaled


def _runs_of_sort_keys(sample: Sample, together: Mask) -> Indices:
    """Each row's run of equal values in the columns that the rows are sorted by, if any.

    `together` says whether each row may share a run with the next.
    """
    values = np.fmin(sample.values, np.inf)  # missing values equal each other
    changes = values[1:] != values[:-1]
    with np.errstate(all="ignore"):
        steps = np.diff(sample.values, axis=0)
    while True:
        runs, within = np.append(0, np.cumsum(~together)), steps[together]
        in_order = (within > 0).any(axis=0) != (within < 0).any(axis=0)
        keys = [j for j in np.flatnonzero(in_order) if not _is_clock(within[:, j])]
        for j in np.flatnonzero(sample.is_category & changes[together].any(axis=0)):
            # Levels may be sorted in any order, so it is enough that each lies in one stretch.
            codes = np.nan_to_num(sample.values[:, j] + 1).astype(np.intp) * len(runs) + runs
            keys += [j] * (len(np.unique(codes)) == 1 + int(np.count_nonzero(np.diff(codes))))
        if not keys:
            return runs
        together = together & ~changes[:, keys].any(axis=1)


def _is_clock(steps: Array) -> bool:
    steps = steps[~np.isnan(steps)]
    return bool(np.median(steps)) and _is_regular(steps)
