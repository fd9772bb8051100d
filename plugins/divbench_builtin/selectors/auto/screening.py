"""Score tests that name the few columns, and pairs of columns, that are worth a fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from divbench.contracts import Array, Indices
from divbench.toolkit import standardised
from divbench_builtin.selectors.auto.coordinates import Coordinates

# Classes differ in spread less often than in location, so a square's evidence counts for less.
_WEIGHT_OF_A_SQUARE = 0.4
# A term that the chosen columns explain keeps this much variance, so that 0/0 is 0.
_LEAST_VARIANCE = 0.02
_TINY = 1e-12
_MOST_PLACES_IN_PAIRS = 1000


class Pairs(NamedTuple):
    """`scores[a, b]` is the largest z-score of a product of `columns[a]` and `columns[b]`."""

    columns: Indices
    scores: Array


class Screen:
    """Tests each column's terms: its coordinates, and a number's square."""

    def __init__(self, rows: Coordinates) -> None:
        weights = rows.weights
        self._rows, self._roots = rows, np.sqrt(weights)[:, None]
        self._owners = np.append(rows.owners, rows.owners[rows.is_amount])
        self._worth = np.repeat([1, _WEIGHT_OF_A_SQUARE], [len(rows.owners), rows.is_amount.sum()])
        self._terms = np.hstack([rows.X, rows.X[:, rows.is_amount] ** 2])
        self._terms -= weights @ self._terms
        self._terms *= self._roots
        self._terms /= np.sqrt(np.einsum("ij,ij->j", self._terms, self._terms) + _TINY)
        self._unexplained = np.ones(len(self._owners))
        self._basis = np.zeros((len(weights), 0))
        self._by_chance = 1 / rows.effective_rows

    def add(self, column: int) -> None:
        """From now on, test only what this column does not explain."""
        for term in self._terms.T[self._owners == column]:
            term = term - self._basis @ (term @ self._basis)
            if (length := np.linalg.norm(term)) > _LEAST_VARIANCE:
                self._basis = np.column_stack([self._basis, term / length])
                self._unexplained -= (self._basis[:, -1] @ self._terms) ** 2

    def singles(self, residuals: Array) -> Array:
        """For each column, the share of the residuals that it explains beyond chance."""
        residuals = self._roots * residuals
        residuals -= self._basis @ (self._basis.T @ residuals)
        residuals /= np.linalg.norm(residuals) or 1
        explained = ((residuals.T @ self._terms) ** 2).sum(axis=0)
        explained /= self._unexplained + _LEAST_VARIANCE
        return _sums(self._owners, self._worth * (explained - self._by_chance))

    def novelty(self) -> Array:
        """For each column, the share of its spread that the chosen ones leave unexplained."""
        owners = self._rows.owners
        variance = _sums(owners, np.maximum(self._unexplained[: len(owners)], 0))
        return np.sqrt(variance / np.bincount(owners))

    def unmoved(self, moved: Array) -> Array:
        """For each column, 1 less the mean squared distance that the shift moves it."""
        return 1 - _sums(self._rows.owners, ((moved - self._rows.X) ** 2).mean(axis=0))

    def pairs(self, residuals: Array, merits: Array) -> Pairs:
        """In a very wide table, only among the columns of the highest `merits`."""
        places = np.argsort(-merits[self._rows.owners], kind="stable")[:_MOST_PLACES_IN_PAIRS]
        X = standardised(self._rows.X[:, places]).astype(np.float32)
        weighted = (self._roots**2 * residuals).astype(np.float32)
        squares = np.zeros((len(places),) * 2, np.float32)
        for own in weighted.T:
            product = X * own[:, None]
            np.maximum(squares, (product.T @ X) ** 2 / (product.T**2 @ X**2 + _TINY), out=squares)
        owners = self._rows.owners[places]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        squares = np.maximum.reduceat(np.maximum.reduceat(squares, starts), starts, axis=1)
        np.fill_diagonal(squares, 0)
        return Pairs(owners[starts], np.sqrt(squares, dtype=np.float64))


def _sums(owners: Indices, values: Array) -> Array:
    return np.asarray(np.bincount(owners, values), dtype=np.float64)
