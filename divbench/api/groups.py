"""Splits that keep groups whole: each group stands in for its rows, as their mean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.errors import InputError
from divbench.contracts import Array, Indices, Labels, Mask

# Groups are stratified by their commonest class if it holds this share of all rows.
_PURITY = 0.8
_MOST_PROFILES = 200


@dataclass(frozen=True)
class Groups:
    """`of_row` numbers the groups by first row. `counts` has each one's rows in each class."""

    of_row: Indices
    means: Array
    counts: Indices

    @classmethod
    def of(cls, ids: Indices, X: Array, y: Indices) -> Groups:
        _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
        if len(first) < 2:
            raise InputError("there is one subject or group in all, so none is left to test on")
        of_row = np.argsort(np.argsort(first))[inverse]
        counts = np.zeros((len(first), y.max() + 1), np.intp)
        np.add.at(counts, (of_row, y), 1)
        sums = np.column_stack([np.bincount(of_row, column) for column in X.T])
        return cls(of_row, sums / counts.sum(axis=1, keepdims=True), counts)

    @property
    def classes(self) -> Indices:
        """Each group's class from 0, or all 0 if groups do not go by class."""
        _, codes, sizes = np.unique(
            self.counts.argmax(axis=1), return_inverse=True, return_counts=True
        )
        is_pure = self.counts.max(axis=1).sum() >= _PURITY * len(self.of_row)
        return codes if is_pure and sizes.min() > 1 else np.zeros_like(codes)

    def mean_of(self, values: Labels) -> Array:
        return np.asarray(np.bincount(self.of_row, values) / np.bincount(self.of_row))

    def rows_of(self, groups: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.of_row, groups))

    def resized(self, test: Indices, rows: int, rng: np.random.Generator) -> Indices:
        """Add, drop or swap groups while that brings each class nearer its share of `rows`."""
        totals = self.counts.sum(axis=0)
        chosen = np.isin(np.arange(len(self.counts)), test)
        # The last row is the empty group: to swap with it is to add or drop one.
        counts = np.vstack([self.counts, 0 * totals])

        def cost(taken: Indices) -> Array:
            excess = taken - totals * rows / totals.sum()
            emptied = (taken == totals).sum(axis=-1) + (taken.sum(axis=-1) == 0)
            misfit = (excess**2).sum(axis=-1) + 2 * excess.sum(axis=-1) ** 2
            return np.asarray(misfit + 4.0 * totals.sum() ** 2 * emptied)

        while True:
            taken = self.counts[chosen].sum(axis=0)
            outs, ins = (self._one_of_each_profile(each, rng) for each in (chosen, ~chosen))
            costs = np.array([cost(taken - counts[out] + counts[ins]) for out in outs])
            if costs.min() >= cost(taken) - 1e-6:
                return np.flatnonzero(chosen)
            out, into = np.unravel_index(costs.argmin(), costs.shape)
            chosen ^= np.isin(np.arange(len(chosen)), [outs[out], ins[into]])

    def _one_of_each_profile(self, among: Mask, rng: np.random.Generator) -> Indices:
        groups = rng.permutation(np.flatnonzero(among))
        first = np.sort(np.unique(self.counts[groups], axis=0, return_index=True)[1])
        return np.append(groups[first[:_MOST_PROFILES]], len(self.counts))
