"""Permutation tests: the draws that chance alone would give, and the p-value from them.

`permutation_p_value` takes any statistics and any draws. `Relabelling` makes the draws for two
samples, by group and with weights, so that a feature's z-scores in all draws are one product.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from divbench._support.arrays import Array, Indices, Mask

Singles: TypeAlias = NDArray[np.float32]
_Draws = TypeVar("_Draws", bound=NDArray[Any])
_Float = TypeVar("_Float", np.float32, np.float64)

_FIRST_DRAWS, _DRAWS_AT_ONCE = 99, 300
_LATER_BATCHES = (1, 2)  # multiples of that; few, as a kernel test pays dearly for each
SMALLEST_P_VALUE = 1 / (1 + _FIRST_DRAWS + _DRAWS_AT_ONCE * sum(_LATER_BATCHES))
# A p-value above this is left as rough as the first draws give it.
PLAINLY_LARGE = 0.2
# A lead this large in the log of the sum of 1 / p is one that no further draw would make up.
_OUT_OF_REACH = 10
_TIE = 1e-3
_TAIL = 0.2
# A statistic or a feature that varies less than this, for its size, is constant but for rounding.
_CONSTANT_STATISTIC, _CONSTANT_FEATURE = 1e-4, 1e-5
_NEGLIGIBLE = -50

# Past this many, rows or units are relabelled in groups, so that a draw's cost stops growing.
MOST_GROUPS = 2048
# Thinning the larger sample to this multiple of the smaller adds 5% to a score's variance.
_MOST_UNEVEN = 20
_FEW_COPIES = 0.05  # of the rows
_LEAST_WEIGHT = 1e-20  # a lighter unit's multiplier would overflow
# Of the variance between cells: keeps a feature that is constant within units from scaling up.
_VARIANCE_FLOOR = 1e-3


def permutation_p_value(
    statistics: Callable[[_Draws], Mapping[str, NDArray[Any]]],
    observed: _Draws,
    draw: Callable[[int], _Draws],
    shares: Mapping[str, float] | None = None,
) -> float:
    """The share of 1000 draws, the observed one among them, whose statistics are as large.

    observed : a vector, such as the rows' labels or an order of the rows.
    draw : gives that many such vectors as chance would make them, one in each column.
    statistics : from such columns to named arrays of shape (draws,), or (k, draws) for k of a kind.
    shares : each name's prior weight; by default all are equal.

    Several statistics are joined by the weighted sum of 1 / p (Wilson 2019), which is itself judged
    against the draws, so those that agree cost little more than one. Drawing stops once the answer
    is plain (after Besag and Clifford 1991).

    >>> rng, x = np.random.default_rng(0), np.arange(30.0)
    >>> permutation_p_value(lambda y: {"slope": x @ y}, x, lambda count: shuffles(x, count, rng))
    0.001
    """
    first: Any = np.column_stack([observed, draw(_FIRST_DRAWS)])
    batches = [statistics(first)]
    if (rough := _rank(_joined(batches, shares))) > PLAINLY_LARGE:
        return rough
    for count in _LATER_BATCHES:
        later: Any = np.hstack([draw(_DRAWS_AT_ONCE) for _ in range(count)])
        batches.append(statistics(later))
        joined = _joined(batches, shares)
        if joined[0] > joined[1:].max() + _OUT_OF_REACH:
            return SMALLEST_P_VALUE
    # With the cap, the first draws alone decide at levels above it, so every level is kept.
    return min(_rank(joined), PLAINLY_LARGE)


def shuffles(values: _Draws, count: int, rng: np.random.Generator) -> _Draws:
    """Random orders of a vector, one in each of `count` columns."""
    return rng.permuted(np.tile(values, (count, 1)), axis=1).T  # type: ignore[return-value]


class Relabelling:
    """What chance would make of the difference between two samples' means of any feature.

    Rows are gathered into cells, each within one sample. A labelling gives each cell a multiplier,
    and a feature's score is the sum of its cells' totals times those. For independent rows the
    labels are permuted, which is exact. For units or weights, each unit's sign is flipped (the wild
    cluster bootstrap; Cameron, Gelbach and Miller 2008).

    rows : the rows whose features are wanted: those that take part, and one of each set of copies.
    units : the unit of each of these rows.
    observed : each cell's multiplier as the rows were really labelled.
    summing : the (cells, rows) matrix of how much each row counts in each cell.
    smaller_share : the share of the rows that the smaller sample has.
    """

    def __init__(
        self,
        in_p: Mask,
        units: Indices,
        rng: np.random.Generator,
        *,
        weights: Array | None = None,
        copies: Indices | None = None,
    ) -> None:
        """Rows come in random order, and `units` count from 0."""
        first = np.sort(np.unique(units, return_index=True)[1])
        # A few copies are not worth the power that an exact test has over one by units.
        fewest = len(units) * (1 if copies is None else 1 - _FEW_COPIES)
        self.is_exact = len(first) >= fewest and weights is None
        if self.is_exact:
            rows, groups = _equal_blocks(in_p[first], rng)
            rows, copies = first[rows], None
        else:
            rows, groups = np.arange(len(units)), rng.permutation(units.max() + 1)[units]
            groups %= MOST_GROUPS
        in_p, places = in_p[rows], np.arange(len(rows))
        keys, cells = np.unique(2 * groups + in_p, return_inverse=True)
        if copies is not None:
            _, first, codes = np.unique(copies[rows], return_index=True, return_inverse=True)
            order = rng.permutation(len(first))  # a row with many copies first appears sooner
            rows, places = rows[first[order]], np.argsort(order)[codes]
        mass = np.ones(len(in_p)) if weights is None else weights.copy()
        for side in (in_p, ~in_p):
            mass[side] /= mass[side].mean()
        share = float(in_p.mean())
        self.rows, self.units, self.smaller_share = rows, units[rows], min(share, 1 - share)
        self.summing = sparse.csc_array((mass.astype(np.float32), (cells, places)))
        self.observed = (keys % 2 - share) / np.sqrt(share * (1 - share))
        self._sizes, self._groups = np.asarray(np.bincount(cells, mass), "d"), keys // 2
        self._row_shares = np.bincount(places, mass) / mass.sum()
        signs = np.sign(self.observed).astype(np.float32)
        self._contrasts = sparse.csc_array((signs, (self._groups, np.arange(len(keys)))))

    def draw(self, count: int, rng: np.random.Generator) -> Singles:
        """Multipliers of shape (cells, count), each column of which sums to 0 over the rows."""
        if self.is_exact:
            keys = rng.integers(2**32, size=(count, len(self._sizes)), dtype=np.uint32)
            in_p = np.count_nonzero(self.observed > 0)
            chosen = keys < np.partition(keys, in_p, axis=1)[:, in_p, None]
            high, low = np.float32(self.observed.max()), np.float32(self.observed.min())
            return np.ascontiguousarray(chosen.T) * (high - low) + low
        signs = rng.choice([-1.0, 1.0], (self._groups.max() + 1, count))
        drawn = signs[self._groups] * self.observed[:, None]
        drawn -= self._sizes @ drawn / self._sizes.sum()
        # Centring shortens the drawn multipliers but not the observed ones, which would stand out.
        lengths = self._sizes**2 @ drawn**2
        wanted = self._sizes**2 @ self.observed**2
        drawn *= np.sqrt(wanted / np.where(lengths > 1e-9, lengths, np.inf))
        return np.asarray(drawn, dtype=np.float32)

    def exchange(self, count: int, rng: np.random.Generator) -> Singles:
        """As `draw`, but the units trade what they count for in P and in Q.

        That is exact if copies or weights have nothing to do with the values. It shows what signs
        cannot: that a heavy row might have fallen where only light ones did.
        """
        contrasts = np.bincount(self._groups, self._sizes * self.observed)
        sizes = np.bincount(self._groups, self._sizes)[:, None]
        drawn = shuffles(contrasts, count, rng) / np.where(sizes > _LEAST_WEIGHT, sizes, np.inf)
        return np.asarray(drawn[self._groups], dtype=np.float32)

    def scorer(self, features: Singles) -> Singles:
        """For (rows, k) features, the (k, cells) matrix that turns multipliers into z-scores."""
        means = np.einsum("i,ij->j", self._row_shares, features).astype(np.float32)
        totals = self.summing @ (features - means)
        # Blind to which sample a lone cell is in, or rare features would inflate their own scores.
        between, within = (np.einsum("ij,ij->j", e, e) for e in (self._contrasts @ totals, totals))
        variance = between + _VARIANCE_FLOOR * within
        varies = variance > len(features) * (_CONSTANT_FEATURE * means) ** 2
        totals *= 1 / np.sqrt(np.where(varies, variance, np.inf))
        return np.asarray(totals.T)

    def level_scorer(self, codes: Indices) -> sparse.csr_array:
        """`scorer` of the indicators of the codes from 0 up, without making them dense."""
        coded = np.flatnonzero(codes >= 0)
        shape = codes.max() + 1, len(codes)
        indicators = sparse.csr_array((np.ones(len(coded)), (codes[coded], coded)), shape=shape)
        totals: Any = indicators @ self.summing.T
        means = indicators @ self._row_shares

        def spread(sums: sparse.csr_array, sizes: Array) -> Array:
            squares = sums.multiply(sums).sum(axis=1)
            return np.asarray(squares - 2 * means * (sums @ sizes) + means**2 * (sizes @ sizes))

        variance = spread(totals @ self._contrasts.T, self._contrasts @ self._sizes)
        variance += _VARIANCE_FLOOR * spread(totals, self._sizes)
        scale = 1 / np.sqrt(np.where(variance > 1e-9, variance, np.inf))
        return sparse.csr_array(sparse.diags_array(scale) @ totals, dtype=np.float32)


def log_sum_exp(values: NDArray[_Float]) -> NDArray[_Float]:
    """Down the first axis."""
    largest = values.max(axis=0)
    # The floor avoids subnormal numbers, which are slow.
    return np.asarray(largest + np.log(np.exp(np.maximum(values - largest, -60)).sum(axis=0)))


def _equal_blocks(in_p: Mask, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Rows, in an order that says nothing of their sample, and their blocks within a sample."""
    sides = [np.flatnonzero(in_p), np.flatnonzero(~in_p)]
    sides = [side[: _MOST_UNEVEN * min(map(len, sides))] for side in sides]
    block = -(-sum(map(len, sides)) // MOST_GROUPS)
    rows = np.concatenate([side[: len(side) - len(side) % block] for side in sides])
    order = rng.permutation(len(rows))
    return rows[order], order // block


def _joined(batches: list[Mapping[str, NDArray[Any]]], shares: Mapping[str, float] | None) -> Array:
    """The log of each draw's weighted sum of 1 / p. The observed one is first."""
    terms = []
    for name in batches[0]:
        statistics = np.hstack([np.atleast_2d(batch[name]) for batch in batches])
        share = 1 if shares is None else shares[name]
        terms.append(_surprise(statistics) + np.log(share / len(statistics)))
    return log_sum_exp(np.vstack(terms))


def _surprise(statistics: NDArray[Any]) -> Array:
    """-log p, up to a constant, by an exponential tail fitted to each row's largest values.

    Unlike a rank it tells far from farther. It treats all draws alike, so a permutation test stays
    exact. A row that does not vary gets a value too low to count.
    """
    values = statistics.astype(np.float64)
    tail = np.sort(values, axis=1)[:, -int(_TAIL * values.shape[1]) :]
    start, scale = tail[:, :1], tail.mean(axis=1, keepdims=True) - tail[:, :1]
    varies = scale > _CONSTANT_STATISTIC * np.abs(start)
    return np.where(varies, (values - start) / np.where(varies, scale, 1), _NEGLIGIBLE)


def _rank(joined: Array) -> float:
    return float(np.mean(joined >= joined[0] - _TIE))
