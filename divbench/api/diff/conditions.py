"""Columns in bins whose edges are short numbers, and rules over those bins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.changes import quantiles, round_between
from divbench.api.diff.columns import ALL_DIGITS, Tally
from divbench.kernels.rules import Binned, Rule

_BINS = 24
_MOST_LISTED = 6

# For each of some columns, by position, the bins that a row must lie in.
Terms = dict[int, Mask]


@dataclass(frozen=True)
class Bins:
    """`of_entry` gives each entry of the tally its bin. A number's bin k ends at `edges[k]`."""

    tally: Tally
    of_entry: Indices
    edges: Array

    @classmethod
    def of(cls, tally: Tally) -> Bins:
        """Missing values get the last bin, and rare levels the one before."""
        values, counts = tally.values, tally.counts
        if not tally.is_number:
            named = min(int(tally.nameable.sum()), _BINS)
            places = np.minimum(np.argsort(np.lexsort([-counts, ~tally.nameable])), named)
            return cls(tally, np.append(places, places.max(initial=0) + 1), np.empty(0))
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
        name, or_missing = self.tally.column.name, chosen[-1] and self.tally.has_gaps
        if not chosen[:-1].any():
            return f"{name} is missing"
        if chosen[:-1].all():
            return f"{name} is not missing"
        known = self._range(chosen[:-1]) if self.tally.is_number else self._levels(chosen)
        return f"({known} or missing)" if or_missing else known

    def _range(self, chosen: Mask) -> str:
        name, (first, last) = self.tally.column.name, np.flatnonzero(chosen)[[0, -1]]
        held = np.flatnonzero((first <= self.of_entry) & (self.of_entry <= last))
        if len(held) == 1 and self.tally.nameable[held[0]]:
            return f"{name} = {self.tally.name_of(held[0])}"
        edges = [self.tally.column.describe(each, ALL_DIGITS) for each in self.edges.tolist()]
        if last == len(edges):
            return f"{name} > {edges[first - 1]}"
        below = f"{name} <= {edges[last]}"
        return f"{edges[first - 1]} < {below}" if first else below

    def _excludes(self, chosen: Mask) -> bool:
        """Whether to list the levels left out. The bin of rare levels cannot be listed."""
        if len(self.tally.values) > _BINS or not self.tally.nameable.all():
            return bool(chosen[-2])
        return bool(2 * chosen[:-1].sum() > self.size - 1)

    def _levels(self, chosen: Mask) -> str:
        name, excludes = self.tally.column.name, self._excludes(chosen)
        codes = np.flatnonzero(chosen[self.of_entry[:-1]] != excludes)
        levels = sorted(map(self.tally.name_of, codes.tolist()))
        if len(levels) == 1:
            return f"{name} {'!=' if excludes else '='} {levels[0]}"
        return f"{name} {'not in' if excludes else 'in'} {{{', '.join(levels)}}}"


class BinnedColumns:
    """Some columns as `RuleSearch` takes them, on the `searched` rows, and its rules as terms."""

    def __init__(self, tallies: Sequence[Tally], searched: Indices) -> None:
        self._bins = bins = [Bins.of(each) for each in tallies]
        # A number with missing values is entered twice, with them above its values and below.
        self._sources = [(j, 0) for j in range(len(bins))]
        self._sources += [(j, 1) for j, e in enumerate(tallies) if e.is_number and e.has_gaps]
        codes = [
            (bins[j].of_entry[tallies[j].codes[searched]] + turn) % bins[j].size
            for j, turn in self._sources
        ]
        self.table = Binned(
            np.ascontiguousarray(np.transpose(codes), dtype=np.uint8),
            np.array([bins[j].size for j, _ in self._sources]),
            np.array([tallies[j].is_number for j, _ in self._sources]),
        )

    def terms(self, rule: Rule) -> Terms:
        terms: Terms = {}
        for condition in rule.conditions:
            j, turn = self._sources[condition.column]
            chosen = np.roll(np.frombuffer(condition.bins, np.bool_)[: self._bins[j].size], -turn)
            terms[j] = terms.get(j, True) & chosen
        return {j: self._bins[j].shortened(chosen) for j, chosen in terms.items()}

    def holds(self, terms: Terms, rows: Indices | slice = slice(None)) -> dict[int, Mask]:
        """For each term, which of the rows meet it."""
        bins = self._bins
        return {j: e[bins[j].of_entry][bins[j].tally.codes[rows]] for j, e in terms.items()}

    def text(self, terms: Terms) -> str:
        return " and ".join(self._bins[j].text(chosen) for j, chosen in terms.items())
