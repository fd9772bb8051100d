"""Columns in bins whose edges are short numbers, and sets of those bins as text."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.changes import quantiles, round_between
from divbench.api.diff.columns import Tally

_BINS = 24
_MOST_LISTED = 6


@dataclass(frozen=True)
class Bins:
    """`of_entry` gives each entry of the tally its bin. A number's bin k ends at `edges[k]`."""

    tally: Tally
    of_entry: Indices
    edges: Array

    @classmethod
    def of(cls, tally: Tally) -> Bins:
        """The gaps get the last bin. Rare levels share the one before; a point mass has its own."""
        values, counts = tally.values, tally.counts
        if not tally.is_number:
            places = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _BINS)
            return cls(tally, np.append(places, places.max() + 1), np.empty(0))
        is_mass = (counts * _BINS >= counts.sum()) | (len(values) <= _BINS)
        ends = is_mass | np.append(is_mass[1:], True)
        ends[values.searchsorted(quantiles(values, counts, np.arange(1, _BINS) / _BINS))] = True
        last = np.flatnonzero(ends)
        # An edge may move up by a third of the next bin, to where it has few digits.
        cuts, following = values[last[:-1]], values[last[:-1] + 1]
        reach = np.maximum(following, cuts + np.diff(values[last]) / 3 * ~is_mass[last[:-1]])
        edges = np.array([*map(round_between, cuts.tolist(), reach.tolist())])
        return cls(tally, np.append(edges.searchsorted(values), len(edges) + 1), edges)

    @property
    def size(self) -> int:
        return int(self.of_entry[-1]) + 1

    def shortened(self, chosen: Mask) -> Mask:
        """The same bins, unless they would make a long list: then only its commonest levels."""
        if self.tally.is_number:
            return chosen
        chosen, excludes = chosen.copy(), self._excludes(chosen)
        chosen[np.flatnonzero(chosen[:-1] != excludes)[_MOST_LISTED:]] = excludes
        return chosen

    def text(self, chosen: Mask) -> str:
        name, with_gaps = self.tally.column.name, chosen[-1] and self.tally.has_gaps
        if not chosen[:-1].any():
            return f"{name} is missing"
        if chosen[:-1].all():
            return f"{name} is not missing"
        known = self._range(chosen[:-1]) if self.tally.is_number else self._levels(chosen)
        return f"({known} or missing)" if with_gaps else known

    def _range(self, chosen: Mask) -> str:
        name, (first, last) = self.tally.column.name, np.flatnonzero(chosen)[[0, -1]]
        held = np.flatnonzero((first <= self.of_entry) & (self.of_entry <= last))
        if len(held) == 1:
            return f"{name} = {self.tally.name_of(held[0])}"
        if last == len(self.edges):
            return f"{name} > {self.edges[first - 1]:.12g}"
        below = f"{name} <= {self.edges[last]:.12g}"
        return f"{self.edges[first - 1]:.12g} < {below}" if first else below

    def _excludes(self, chosen: Mask) -> bool:
        """Whether to list the levels left out. The bin of rare levels cannot be listed."""
        if self.size > _BINS + 1:
            return bool(chosen[_BINS])
        return bool(2 * chosen[:-1].sum() > self.size - 1)

    def _levels(self, chosen: Mask) -> str:
        name, excludes = self.tally.column.name, self._excludes(chosen)
        codes = np.flatnonzero(chosen[self.of_entry[:-1]] != excludes)
        levels = sorted(map(self.tally.name_of, codes.tolist()))
        if len(levels) == 1:
            return f"{name} {'!=' if excludes else '='} {levels[0]}"
        return f"{name} {'not in' if excludes else 'in'} {{{', '.join(levels)}}}"
