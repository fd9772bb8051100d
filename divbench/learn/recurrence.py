"""Exact values that belong to one class, while most have been seen only once or twice.

Let each value of a column have class probabilities of its own, drawn from Dirichlet(k p) about the
fitted p. The few values that recur tell k, and so what all the values would reveal if each were
known (Good 1953): H(p) - digamma(k + 1) + sum of p digamma(k p + 1).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, entr

from divbench._support.arrays import Array, Indices
from divbench.learn.features import Features
from divbench.learn.features.codings import Listed
from divbench.learn.features.survey import MOST_ROWS_OF_A_RARE_VALUE
from divbench.learn.stack import Stack
from divbench.learn.targets import Classes

_CONCENTRATIONS = np.geomspace(0.01, 100, 17)
# In log likelihood: what the best column must gain beyond the log of the number of columns, and
# how far below its best a concentration is still plausible.
_LEAST_EVIDENCE, _PLAUSIBLE = 2.0, 1.92
_MOST_CLASSES = 10


@dataclass(frozen=True)
class _ValueScores:
    column: int
    coding: Listed
    scores: Array

    def __call__(self, rows: Features) -> Array:
        return self.scores[self.coding(rows["values"][:, self.column])]


def add_recurrence(stack: Stack, units: Indices) -> tuple[float, float]:
    """Add the effects of the most telling column's rare values, if any is telling.

    Gives the information a row that is still unseen in them: the likeliest, and the most.
    """
    target, columns = stack.target, stack.features.encoder.sparse
    if not isinstance(target, Classes) or target.count > _MOST_CLASSES or not len(columns):
        return 0.0, 0.0
    fitted = target.predictions(stack.scores() + (0 if target.start is None else target.start))
    found = [_RareValues(stack.features["values"][:, j], units, target, fitted) for j in columns]
    rare, column = max(zip(found, columns, strict=True), key=lambda each: each[0].evidence.max())
    surplus = rare.evidence.max() - math.log(len(columns)) - _LEAST_EVIDENCE
    if surplus <= 0:
        return 0.0, 0.0
    likeliest = _CONCENTRATIONS[rare.evidence.argmax()]
    least = _CONCENTRATIONS[rare.evidence > rare.evidence.max() - _PLAUSIBLE][0]

    tables = [rare.scores(rows, likeliest) for rows, _ in stack.splits]
    held_out, before = target.zeros(), stack.gain()
    for table, (_, rows) in zip(tables, stack.splits, strict=True):
        held_out[rows] = table[rare.codes[rows]]
    # The same outputs for every fold, since what these effects have yet to learn is counted here.
    outputs = np.broadcast_to(held_out, (1, len(tables), *held_out.shape))
    stack.add(
        "rare values", [_ValueScores(int(column), rare.coding, each) for each in tables], outputs
    )
    reached = (stack.gain() - before) / target.weights.sum()
    likely = max(rare.revealed(likeliest, rare.singles_alike) - reached, 0)
    return likely * -math.expm1(-surplus / 2), max(rare.revealed(least, 1) - reached, 0)


class _RareValues:
    """One column's. `evidence` is the log likelihood that each concentration gains on them."""

    def __init__(self, values: Array, units: Indices, target: Classes, fitted: Array) -> None:
        self._target, self._fitted = target, fitted
        self._seen = np.eye(target.count)[target.y] * target.weights[:, None]
        distinct, codes = np.unique(values, return_inverse=True)
        # A unit has one vote on each value.
        voters = np.unique(codes * (units.max() + 1) + units, return_index=True)[1]
        counts = np.where(np.isnan(distinct), 0, np.bincount(codes[voters]))
        recurs = (counts > 1) & (counts <= MOST_ROWS_OF_A_RARE_VALUE)
        self._is_single, self._recurs = (counts == 1)[codes], recurs[codes]
        self.coding = Listed(distinct[recurs])
        self.codes = self.coding(values)
        # Values that recur at one Poisson rate leave 2 N2^2 / (3 N3) singles. Others may be of
        # another kind, as measurements are beside a few standard prices.
        once, twice, thrice = np.bincount(counts, minlength=4)[1:4]
        self.singles_alike = min(2 * twice**2 / (3 * (thrice + 1)) / max(once, 1), 1.0)
        self.evidence = self._evidence(voters[self._recurs[voters]])

    def _evidence(self, rows: Indices) -> Array:
        """Each row is predicted from the earlier ones with its value, as by Polya's urn."""
        codes, own = self.codes[rows], np.arange(len(rows))
        first = np.maximum.accumulate(own * (np.diff(codes, prepend=-1) != 0))
        later, weights = own > first, self._target.weights[rows]
        terms = np.array([self._seen[rows], self._fitted[rows] * weights[:, None]])
        sums = np.cumsum(terms, axis=1) - terms
        observed, expected = (sums - sums[:, first])[:, later]
        fitted, y = self._fitted[rows[later]], self._target.y[rows[later]]
        lifts = _lifts(observed, expected, _CONCENTRATIONS[:, None, None])
        gains = np.log(lifts[:, np.arange(len(y)), y] / np.sum(lifts * fitted, axis=2))
        return np.asarray(gains @ weights[later])

    def scores(self, rows: Indices, concentration: float) -> Array:
        """For each code, from these rows."""
        rows = rows[self._recurs[rows]]
        observed, expected = np.zeros((2, self.coding.size, self._target.count))
        np.add.at(observed, self.codes[rows], self._seen[rows])
        np.add.at(expected, self.codes[rows], self._fitted[rows] * self._target.weights[rows, None])
        logs = np.log(_lifts(observed, expected, concentration))
        return logs if self._target.shape else np.asarray(logs[:, 1] - logs[:, 0])

    def revealed(self, concentration: float, share_of_singles: float) -> float:
        fitted = self._fitted
        left = digamma(concentration + 1) - np.sum(fitted * digamma(concentration * fitted + 1), 1)
        counted = self._recurs + share_of_singles * self._is_single
        gains = counted * (entr(fitted).sum(axis=1) - left)
        return float(np.average(gains, weights=self._target.weights))


def _lifts(observed: Array, expected: Array, concentration: Array | float) -> Array:
    """How much likelier each class is, after these counts of it."""
    rows = expected.sum(axis=-1, keepdims=True)
    return np.asarray(
        (concentration + rows * observed / (expected + 1e-9)) / (concentration + rows)
    )
