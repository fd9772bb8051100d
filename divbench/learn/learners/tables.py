"""Tables of counts, for a category of many levels given others.

A table shrinks towards the one before it, and the first towards the levels' shares, as in the
hierarchical Pitman-Yor model (Teh 2006). Among the n rows of a context, of which c have level y:

    p(y | context) = (c - d min(c, 1) + (a + d T) p_before(y)) / (n + a),

where T counts the context's distinct levels. The discount d lets a level that was seen once count
for next to nothing. It, the concentration a and the contexts are chosen by leaving groups out.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.special import digamma

from divbench._support.arrays import Array, Indices
from divbench._support.errors import NotApplicable

if TYPE_CHECKING:
    from divbench.learn.features import Features
    from divbench.learn.targets import Classes

_DISCOUNTS = np.array([0, 0.2, 0.4, 0.6, 0.75, 0.86, 0.93, 0.97, 0.995])
_STRENGTHS = np.geomspace(1e-3, 1e5, 49)  # a + d
# The rows seldom tell a discount from a concentration, so one of 1 costs this log likelihood.
_PRICE_OF_A_DISCOUNT = 3.0
_ROWS_TO_TUNE_ON = 4000
_COARSENINGS = (4, 16, 64)  # the bins of an ordered column
_MOST_TABLES, _MOST_CROSSED, _MOST_CANDIDATES = 5, 3, 8
_LEAST_GAIN = 4.0  # in log likelihood, for another table
_PRIOR_COUNT = 0.5  # of each level
_FEW_LEVELS = 20  # which the other learners can take one by one

# A context is a set of codings: a view, its column, and how many of its codes count as one.
_Coding = tuple[str, int, int]


def _contexts(rows: Features, codings: tuple[_Coding, ...]) -> Indices:
    found = np.zeros(len(rows), np.intp)
    for view, column, merged in codings:
        coded = rows.encoder.binnings if view == "bins" else rows.encoder.groupings
        found = found * coded[column].coding.size - (
            -rows[view][:, column].astype(np.intp) // merged
        )
    return found


def _codings(rows: Features, every_column: bool) -> Iterator[_Coding]:
    encoder = rows.encoder
    for j, each in enumerate(encoder.groupings):
        if every_column or (encoder.is_category[each.source] and each.coding.size > _FEW_LEVELS):
            yield "groups", j, 1
    for j, each in enumerate(encoder.binnings):
        if every_column and not encoder.is_category[each.source]:
            merged = {-(-each.coding.size // bins) for bins in _COARSENINGS}
            yield from (("bins", j, count) for count in sorted(merged))


def _totals(keys: Indices, amounts: Array) -> Array:
    codes = np.unique(keys, return_inverse=True)[1]
    return np.asarray(np.bincount(codes, amounts)[codes], np.float64)


def _left_out(contexts: Indices, y: Indices, weights: Array, units: Indices) -> Array:
    """Each row's c, n and T, without the rows of its own unit."""
    contexts = np.unique(contexts, return_inverse=True)[1]
    cells = np.unique(contexts * (y.max() + 1) + y, return_inverse=True)[1]
    in_cell, own = _totals(cells, weights), _totals(cells * len(y) + units, weights)
    others, own_contexts = np.maximum(in_cell - own, 0), contexts * len(y) + units
    # A cell adds min(c, 1) to T. Each of its rows carries a share of that.
    levels = _totals(contexts, np.minimum(in_cell, 1) * weights / in_cell)
    lost = (np.minimum(in_cell, 1) - np.minimum(others, 1)) * weights / own
    rows = _totals(contexts, weights) - _totals(own_contexts, weights)
    return np.array([others, rows, levels - _totals(own_contexts, lost)]).clip(0)


@dataclass(frozen=True)
class _Table:
    codings: tuple[_Coding, ...]
    discount: float
    concentration: float

    def fraction(self, counts: Array, before: Array) -> tuple[Array, Array]:
        """The numerator and the denominator of p(y | context)."""
        cell, rows, levels = counts
        # In an empty context, both are left as they would be for a concentration of 1.
        unseen = np.where(levels < 1, 1 - levels + self.concentration * levels, self.concentration)
        spare = unseen + self.discount * levels
        return cell - self.discount * np.minimum(cell, 1) + spare * before, rows + unseen


def _tuned(codings: tuple[_Coding, ...], counts: Array, before: Array, weights: Array) -> _Table:
    """By one sweep over each parameter in turn, twice."""
    counts, before, weights = (e[..., :_ROWS_TO_TUNE_ON] for e in (counts, before, weights))

    def fit(table: _Table) -> float:
        found = np.divide(*table.fraction(counts, before))
        return float(weights @ np.log(found)) - _PRICE_OF_A_DISCOUNT * table.discount

    starts = (_Table(codings, d, s - d) for d in _DISCOUNTS[::4] for s in _STRENGTHS[::8])
    best = max(starts, key=fit)
    for _ in range(2):
        d = best.discount
        strength = max(_STRENGTHS, key=lambda s: fit(_Table(codings, d, s - d)))
        best = max((_Table(codings, d, strength - d) for d in _DISCOUNTS), key=fit)
    return best


@dataclass(frozen=True)
class Tables:
    """`log_ratios` is log p(y | contexts) - log p(y), for each row with its unit left out.

    `correction` is what the posterior mean of that exceeds it by, on average. `excess` is how
    much more again the best single table's counts would give, unshrunk and with no row left out.
    """

    rows: Features
    target: Classes
    tables: list[_Table]
    log_ratios: Array
    correction: float
    excess: float

    @classmethod
    def of(cls, rows: Features, target: Classes, units: Indices, *, every_column: bool) -> Tables:
        """From `every_column`, or else from the categories of many levels.

        The rows must be in a random order, and their weights above 0.
        """
        y, weights, own = target.y, target.weights, np.minimum(target.weights, 1)

        def tried(codings: tuple[_Coding, ...]) -> tuple[float, _Table, Array]:
            counts = _left_out(_contexts(rows, codings), y, weights, units)
            table = _tuned(codings, counts, held_out, weights)
            gains = np.log(np.divide(*table.fraction(counts, held_out)) / held_out)
            return float(weights @ gains), table, counts

        def advanced(table: _Table, counts: Array) -> tuple[Array, Array]:
            """The held-out probabilities, and exp E log p(y) in the posterior of all the rows."""
            found = np.divide(*table.fraction(counts, held_out))
            is_new = np.minimum(counts[0] + own, 1) - np.minimum(counts[0], 1)
            above, below = table.fraction(counts + np.array([own, own, is_new]), posterior)
            return found, np.maximum(np.exp(digamma(above) - digamma(below)), found)

        held_out = posterior = np.full(len(y), 1 / target.count)
        tables = [_Table((), 0, _PRIOR_COUNT * target.count)]
        held_out, posterior = marginal = advanced(tables[0], _left_out(0 * y, y, weights, units))
        singles, counted = list(_codings(rows, every_column)), marginal[1]
        for _ in range(_MOST_TABLES if singles else 0):
            last = tables[-1].codings
            trials = [tried((each,)) for each in singles]
            if 0 < len(last) < _MOST_CROSSED:
                trials += [tried((*last, each)) for each in singles if each not in last]
            trials.sort(key=lambda trial: -trial[0])
            gain, table, counts = trials[0]
            if not last:
                counted = (counts[0] + own) / (counts[1] + own)
            if gain < _LEAST_GAIN + math.log(len(trials)):
                break
            tables.append(table)
            held_out, posterior = advanced(table, counts)
            singles = list(dict.fromkeys(each[1].codings[-1] for each in trials))[:_MOST_CANDIDATES]
        log_ratios = np.log(held_out / marginal[0])
        correction = np.average(np.log(posterior / marginal[1]) - log_ratios, weights=weights)
        excess = np.average(np.log(counted / posterior), weights=weights)
        return cls(
            rows, target, tables, log_ratios, max(float(correction), 0), max(float(excess), 0)
        )

    def probabilities(self, rows: Features, levels: Indices, depth: int | None = None) -> Array:
        """Of shape (rows, levels), from all the counts of the first `depth` tables."""
        found, count = np.full(len(levels), 1 / self.target.count), self.target.count
        for table in self.tables[:depth]:
            both = np.append(*(_contexts(each, table.codings) for each in (self.rows, rows)))
            known, codes = np.unique(both, return_inverse=True)
            seen, asked = np.split(codes, [len(self.rows)])
            cells = sparse.csr_array(
                (self.target.weights, (seen, self.target.y)), (len(known), count)
            )
            sums: Iterator[Array] = (
                each.sum(axis=1)[asked, None] for each in (cells, cells.minimum(1))
            )
            counts = np.array(np.broadcast_arrays(cells[:, levels].toarray()[asked], *sums))
            found = np.divide(*table.fraction(counts, found))
        return found

    def __call__(self, rows: Features) -> Array:
        """log p(y | contexts) - log p(y), of shape (rows, levels)."""
        levels = np.arange(self.target.count)
        return np.log(self.probabilities(rows, levels) / self.probabilities(rows, levels, 1))


def fit_tables(rows: Features, target: Classes) -> Tables:
    """As a base learner."""
    if not any(_codings(rows, False)):
        raise NotApplicable("no category has many levels")
    return Tables.of(rows, target, np.arange(len(rows)), every_column=False)
