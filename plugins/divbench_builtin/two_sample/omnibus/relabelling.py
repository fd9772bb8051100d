"""What chance alone would make of the difference between the samples' means of a feature.

Rows are gathered into cells, each within one sample. A labelling gives every cell a weight, and a
feature's score is the weighted sum of its cells' totals. The weights sum to 0 over the rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from divbench.contracts import Array, Indices, Mask
from divbench.toolkit import Pool

Singles: TypeAlias = NDArray[np.float32]

# Past this many, rows or units are relabelled in groups, so that a draw's cost stops growing.
MOST_GROUPS = 2048
# Thinning the larger sample to this multiple of the smaller adds 5% to a score's variance.
MOST_UNEVEN = 20
# Of the variance between cells: keeps a feature that is constant within units from scaling up.
_VARIANCE_FLOOR = 1e-3
# A feature that varies less than this, for its mean, is constant but for rounding.
_ROUNDING = 1e-5


class Relabelling(ABC):
    """rows : the pool's rows that take part, in an order that says nothing of their sample.
    cells, units : those of each of these rows.
    observed : each cell's weight as the rows were really labelled.
    smaller_share : the share of the rows that the smaller sample has.
    """

    def __init__(self, pool: Pool, rows: Indices, cells: Indices, groups: Indices) -> None:
        self.rows, self.cells, self.units = rows, cells, pool.units[rows]
        self.sizes = np.bincount(cells).astype(np.float64)
        self.cell_in_p = np.bincount(cells, pool.in_p[rows]) > 0
        share = float(pool.in_p[rows].mean())
        self.smaller_share = min(share, 1 - share)
        self.observed = (self.cell_in_p - share) / np.sqrt(share * (1 - share))
        self.cell_groups = np.empty(len(self.sizes), dtype=np.intp)
        self.cell_groups[cells] = groups
        self._summing = _indicators(cells, np.ones(len(cells)))
        self._contrasts = _indicators(self.cell_groups, np.sign(self.observed))

    @staticmethod
    def of(pool: Pool, rng: np.random.Generator) -> Relabelling:
        return Permutations(pool, rng) if pool.unit_count == len(pool) else SignFlips(pool, rng)

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Singles:
        """Weights of shape (cells, count)."""

    def scorer(self, features: Singles) -> Singles:
        """For (rows, k) features, the (k, cells) matrix that turns weights into z-scores."""
        means = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        totals = self._summing @ (features - means)
        variance = self._variance(totals)
        varies = variance > len(features) * (_ROUNDING * means) ** 2
        totals *= 1 / np.sqrt(np.where(varies, variance, np.inf))
        return np.asarray(totals.T)

    def level_scorer(self, codes: Indices) -> sparse.csr_array:
        """`scorer` of the indicators of the codes from 0 up, without making them dense."""
        coded = codes >= 0
        ones = np.ones(coded.sum())
        totals = sparse.csr_array(
            (ones, (codes[coded], self.cells[coded])), shape=(codes.max() + 1, len(self.sizes))
        )
        means = totals.sum(axis=1) / len(codes)

        def spread(sums: sparse.csr_array, sizes: Array) -> Array:
            squares = sums.multiply(sums).sum(axis=1)
            return np.asarray(squares - 2 * means * (sums @ sizes) + means**2 * (sizes @ sizes))

        variance = spread(totals @ self._contrasts.T, self._contrasts @ self.sizes)
        variance += _VARIANCE_FLOOR * spread(totals, self.sizes)
        scale = 1 / np.sqrt(np.where(variance > 1e-9, variance, np.inf))
        return sparse.csr_array(sparse.diags_array(scale) @ totals, dtype=np.float32)

    def _variance(self, totals: Singles) -> Singles:
        # Blind to which sample a lone cell is in, or rare features would inflate their own scores.
        contrasts = self._contrasts @ totals
        squares = [np.einsum("ij,ij->j", each, each) for each in (contrasts, totals)]
        return np.asarray(squares[0] + _VARIANCE_FLOOR * squares[1])


class Permutations(Relabelling):
    """For independent rows, and exact. A cell is one row, or a block of equally many."""

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        sides = [np.flatnonzero(pool.in_p), np.flatnonzero(~pool.in_p)]
        sides = [side[: MOST_UNEVEN * min(map(len, sides))] for side in sides]
        block = -(-sum(map(len, sides)) // MOST_GROUPS)
        rows = np.concatenate([side[: len(side) - len(side) % block] for side in sides])
        order = rng.permutation(len(rows))
        super().__init__(pool, rows[order], order // block, order // block)

    def draw(self, count: int, rng: np.random.Generator) -> Singles:
        keys = rng.integers(2**32, size=(count, len(self.sizes)), dtype=np.uint32)
        in_p = int(self.cell_in_p.sum())
        chosen: Mask = keys < np.partition(keys, in_p, axis=1)[:, in_p, None]
        high, low = np.float32(self.observed.max()), np.float32(self.observed.min())
        return np.ascontiguousarray(chosen.T) * (high - low) + low


class SignFlips(Relabelling):
    """For rows that come in units: a multiplier bootstrap, which flips each unit's sign.

    A unit has a cell in each sample that it is in.
    """

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        groups = rng.permutation(pool.unit_count)[pool.units] % MOST_GROUPS
        cells = np.unique(2 * groups + pool.in_p, return_inverse=True)[1]
        super().__init__(pool, np.arange(len(pool)), cells, groups)

    def draw(self, count: int, rng: np.random.Generator) -> Singles:
        signs = rng.choice([-1.0, 1.0], (self.cell_groups.max() + 1, count))
        weights = signs[self.cell_groups] * self.observed[:, None]
        weights -= self.sizes @ weights / self.sizes.sum()
        # Centring shortens the drawn weights but not the observed ones, which would stand out.
        lengths = self.sizes**2 @ weights**2
        wanted = self.sizes**2 @ self.observed**2
        weights *= np.sqrt(wanted / np.where(lengths > 1e-9, lengths, np.inf))
        return np.asarray(weights, dtype=np.float32)


def _indicators(codes: Indices, values: Array) -> sparse.csc_array:
    """A row for each code, with `values` at the places that have it."""
    return sparse.csc_array((values.astype(np.float32), (codes, np.arange(len(codes)))))
