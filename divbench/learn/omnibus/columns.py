"""A typed sample as ranks, repeats and flags, none of which depend on its units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.grid import step_of
from divbench.data.sample import Sample
from divbench.learn.permutations import Singles

# How many of a column's commonest levels get a flag, and the least share that a flag needs.
_FLAGGED_LEVELS = 6
_FLAGGED_SHARE = 0.02
# Two even levels then lie as far apart as in a standardised column.
_LEVEL_DISTANCE = 2
# Round numbers are sought at these multiples of a column's finest step, if it spans a few of them.
_ROUND_STEPS = (10, 100, 1000)
_FEWEST_ROUND_VALUES = 3


@dataclass(frozen=True)
class Repeats:
    """codes : for each row, which of the column's repeated values it has, or else -1.
    counts : the rows of each such value.
    oddity : for each, half the squared z-score of its count's excess over its neighbours'.
    """

    codes: Indices
    counts: Indices
    oddity: Array

    @classmethod
    def of(cls, codes: Indices, counts: Indices, oddity: Array) -> Repeats:
        kept = counts > 1
        return cls(np.where(kept, np.cumsum(kept) - 1, -1)[codes], counts[kept], oddity[kept])


@dataclass(frozen=True)
class Columns:
    """ranks : for each numeric column, mid-ranks in (0, 1) among its known values; 1/2 if missing.
    untied : the same, but with ties in the order of the rows and missing last, so exactly uniform.
    repeats : for each column with equal cells. Missing is a value like any other.
    flags : 0/1 columns for common levels, and for numeric columns' missing values.
    round_flags : 0/1 columns for round numbers.
    varying : how many columns are not constant.
    """

    ranks: Array
    untied: Singles
    repeats: list[Repeats]
    flags: Singles
    round_flags: Singles
    varying: int

    @classmethod
    def of(cls, sample: Sample) -> Columns:
        rows, varying = len(sample), 0
        ranks, untied, repeats = [], [], []
        flags: list[Mask] = []
        round_flags: list[Mask] = []
        for values, is_category in zip(sample.values.T, sample.is_category, strict=True):
            distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            if len(counts) == 1:
                continue
            varying += 1
            if len(counts) < rows:
                oddity = np.zeros(len(counts)) if is_category else _spikes(counts)
                repeats.append(
                    Repeats.of(codes, counts, np.where(np.isnan(distinct), np.inf, oddity))
                )
            if is_category:
                # Ties go by the rows' order, since the pool's order of levels has seen the labels.
                first_rows = np.unique(codes, return_index=True)[1]
                flagged = np.lexsort([first_rows, -counts])[:-1][:_FLAGGED_LEVELS]
                flags += [codes == level for level in flagged]
                continue
            missing = np.isnan(values)
            flags.append(missing)
            middles = (np.cumsum(counts) - counts / 2) / (rows - missing.sum())
            ranks.append(np.where(missing, 0.5, middles[codes]))
            untied.append(uniform_ranks(codes))
            round_flags += [is_round[codes] for is_round in _round_values(distinct, counts)]
        flags = [flag for flag in flags if flag.mean() >= _FLAGGED_SHARE]
        singles = [
            np.array(each, np.float32).reshape(-1, rows).T for each in (untied, flags, round_flags)
        ]
        return cls(
            np.reshape(ranks, (-1, rows)).T, singles[0], repeats, singles[1], singles[2], varying
        )

    def normal_scores(self) -> Singles:
        return standardised(ndtri(self.ranks))

    def coordinates(self) -> Singles:
        """Centred positions of whole rows."""
        flags = _LEVEL_DISTANCE * (self.flags - self.flags.mean(axis=0))
        return np.hstack([standardised(self.ranks), flags])


def uniform_ranks(codes: Indices) -> Array:
    """Evenly spread over (0, 1), with equal codes in the order given."""
    places, ranks = np.arange(len(codes)), np.empty(len(codes))
    ranks[np.argsort(codes * len(codes) + places)] = (places + 0.5) / len(codes)
    return ranks


def standardised(values: Array | Singles) -> Singles:
    """Each column with mean 0 and variance 1, or all zeros if it is constant."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
    scale = 1 / np.where(deviation > 1e-6, deviation, np.inf)
    return np.ascontiguousarray(centred * scale, dtype=np.float32)


def _spikes(counts: Indices) -> Array:
    """A cap or a filled-in value is much commoner than the values beside it."""
    padded = np.pad(counts, 1, mode="reflect")
    beside = (padded[:-2] + padded[2:]) / 2
    return np.asarray(np.maximum(counts - beside, 0) ** 2 / (2 * (counts + beside / 2)))


def _round_values(distinct: Array, counts: Indices) -> Iterator[Mask]:
    """Where values are rounded: every tenth point of their grid, every hundredth, and so on.

    Which tenth is round is told by the counts and not by the digits, so units do not matter.
    """
    known = ~np.isnan(distinct)
    if not (step := step_of(distinct[known])):
        return
    places = np.rint((distinct[known] - distinct[0]) / step).astype(np.intp)
    for period in _ROUND_STEPS:
        if places[-1] >= _FEWEST_ROUND_VALUES * period:
            is_round = known.copy()
            is_round[known] = (
                places % period == np.bincount(places % period, counts[known]).argmax()
            )
            yield is_round
