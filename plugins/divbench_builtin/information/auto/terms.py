"""Nonlinear summaries of X and of Y that predict each other.

This is alternating conditional expectations (Breiman and Friedman, 1985), with each regression
grown as in MARS (Friedman, 1991): a new term is an old one times a column, a curve or the radius.
"""

from __future__ import annotations

import math

import numpy as np

from divbench.contracts import Indices
from divbench.toolkit import standardised
from divbench_builtin.information.auto.canonical import Canonical
from divbench_builtin.information.auto.matching import Floats
from divbench_builtin.information.auto.sides import FARTHEST, Side

_ROUNDS = 7
_TARGETS, _FIRST_TARGETS = 4, 24
_SHORTLIST, _TERMS_A_ROUND, _MOST_TERMS, _MOST_PARENTS = 64, 12, 70, 64
_SEEDS, _MOST_CHOSEN = 8, 40
_ROWS_TO_SCREEN_ON = 8000
# A term must have this share of its variance outside the span of the others.
_NOVELTY = 1e-4


class _Terms:
    """One side's terms, one a row, with values for all of the sample's rows."""

    def __init__(self, side: Side, is_plain: bool, start: Floats, training: Indices) -> None:
        columns, other = (side.values, side.scores) if is_plain else (side.scores, side.values)
        self.training, self.columns = training, columns.shape[1]
        self.terms, self.given = np.ascontiguousarray(start.T, dtype=np.float32), start.shape[1]
        factors = [columns, side.radius, side.curves, other[:, : side.numbers]]
        self.factors = np.ascontiguousarray(np.hstack(factors).T, dtype=np.float32)
        self.rows = training[:_ROWS_TO_SCREEN_ON]
        self.screened = self.factors[:, self.rows]

    def add(self, terms: Floats) -> None:
        seen = terms[:, self.training]
        scaled = (terms - seen.mean(axis=1)[:, None]) / (seen.std(axis=1)[:, None] + 1e-6)
        self.terms = np.vstack([self.terms, scaled])

    def grow(self, targets: Floats, summaries: Floats, factors: int | None = None) -> bool:
        """Add the products that best predict the targets, and say whether any was worth it."""
        if len(self.terms) >= self.given + _MOST_TERMS:
            return False
        rows, ones = self.rows, np.ones((1, self.terms.shape[1]), np.float32)
        basis = _orthonormal(np.vstack([ones, self.terms])[:, rows])
        residuals = _outside(basis, targets[rows].T.astype(np.float32))
        residuals /= residuals.std(axis=1)[:, None] + 1e-6
        # Among many columns, those that were chosen to start from must stay on offer as parents.
        pool = np.vstack([self.factors[: self.columns][:_MOST_PARENTS], self.terms[self.given :]])
        given = self.terms[: self.given] if self.given < _MOST_PARENTS < self.columns else ones[:0]
        parents = np.vstack([ones, summaries.T, given, pool[-_MOST_PARENTS:]], dtype=np.float32)
        seen, screened = parents[:, rows], self.screened[:factors]
        merits = np.max([((seen * each) @ screened.T) ** 2 for each in residuals], axis=0)
        merits /= seen**2 @ (screened**2).T + 1e-6
        best = np.argsort(-merits, axis=None)[:_SHORTLIST]
        of_parent, of_factor = np.unravel_index(best, merits.shape)
        # Screening overlooks a factor that is nearly in the span, such as a column's other scale.
        alone = np.argsort(-merits[0])[: _SHORTLIST // 2]
        products = np.vstack([parents[of_parent] * self.factors[of_factor], self.factors[alone]])
        limits = 2 * FARTHEST * products[:, rows].std(axis=1)[:, None]
        products = products.clip(-limits, limits)
        price = 2 * math.log(merits.size * len(residuals))
        chosen = _forward(products[:, rows], basis, residuals, price, _TERMS_A_ROUND)
        self.add(products[chosen])
        return bool(chosen)


def _orthonormal(terms: Floats) -> Floats:
    terms = terms.astype(np.float64)
    sizes, axes = np.linalg.eigh(terms @ terms.T)
    kept = sizes > 1e-8 * sizes[-1]
    return np.asarray((axes[:, kept] / np.sqrt(sizes[kept])).T @ terms, dtype=np.float32)


def _outside(basis: Floats, terms: Floats) -> Floats:
    return np.asarray(terms - (terms @ basis.T) @ basis)


def _forward(
    candidates: Floats, basis: Floats, residuals: Floats, price: float, most: int
) -> list[int]:
    """Choose by score statistics with sandwich variances, which a few far rows cannot inflate."""
    floor = _NOVELTY * np.sum(candidates**2, axis=1)
    candidates, chosen = _outside(basis, candidates), list[int]()
    for _ in range(most):
        squares = candidates**2
        merits = (candidates @ residuals.T) ** 2 / (squares @ (residuals**2).T + 1e-9)
        merits = (merits.max(axis=1) + np.maximum(merits - 2, 0).sum(axis=1) + 2) / 2
        merits *= squares.sum(axis=1) > floor
        if merits[best := int(np.argmax(merits))] < price:
            break
        chosen.append(best)
        direction = candidates[[best]] / np.linalg.norm(candidates[best])
        for each in (candidates, residuals):
            each -= (each @ direction.T) * direction
    return chosen


def telling_columns(own: Floats, other: Floats, training: Indices) -> Floats:
    """Those of a side's columns that help to predict the other's linearly, and at least one."""
    rows = training[:_ROWS_TO_SCREEN_ON]
    candidates, targets = (
        standardised(z[rows].astype(np.float64)).T.astype(np.float32) for z in (own, other)
    )
    links = np.abs(candidates @ targets.T)
    targets = targets[np.argsort(-links.max(axis=0))[:_FIRST_TARGETS]]
    price = math.log(links.size) + 2 + len(targets) / 8
    chosen = _forward(candidates, candidates[:0], targets, price, _MOST_CHOSEN)
    return own[:, chosen or [int(np.argmax(links.max(axis=1)))]]


def summaries(
    x: Side, y: Side, is_plain: bool, start: list[Floats], training: Indices
) -> Canonical:
    """The canonical variates of each side's `start` and of the terms that were worth adding."""
    first, second = _Terms(x, is_plain, start[0], training), _Terms(y, is_plain, start[1], training)

    def canonical() -> Canonical:
        of_x, of_y = (each.terms.T.astype(np.float64) for each in (first, second))
        return Canonical.of(of_x, of_y, training)

    _seed(first, second)
    for own, other in ((first, second), (second, first)):
        # A product of columns may matter where neither column does.
        targets = other.factors[: min(other.columns + 1, _FIRST_TARGETS)].T
        own.grow(targets, targets[:, :0], own.columns + 1)
    pairs = canonical()
    for _ in range(_ROUNDS):
        u, v = (each[:, : min(pairs.clear, _TARGETS)] for each in (pairs.x, pairs.y))
        if not any([first.grow(v, u), second.grow(u, v)]):
            break
        pairs = canonical()
    return pairs


def _seed(first: _Terms, second: _Terms) -> None:
    """Add pairs of factors that are related beyond what the columns explain linearly."""
    rests = []
    for side in (first, second):
        linear, terms = side.screened[: side.columns], side.terms[:, side.rows]
        rest = _outside(_orthonormal(np.vstack([np.ones_like(terms[:1]), terms])), side.screened)
        rests.append(np.vstack([linear, rest[side.columns :]]))
    a, b = rests
    merits = (a @ b.T) ** 2 / (a**2 @ (b**2).T + 1e-6)
    merits[: first.columns, : second.columns] = 0
    best = np.argsort(-merits, axis=None)[:_SEEDS]
    best = best[merits.flat[best] > 2 * math.log(merits.size) + 2]
    for side, factors in zip((first, second), np.unravel_index(best, merits.shape), strict=True):
        side.add(side.factors[np.unique(factors)])
