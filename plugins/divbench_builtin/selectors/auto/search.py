"""The forward search: score tests name a few candidates, and held-out fits choose among them."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from divbench.contracts import Array
from divbench_builtin.selectors.auto.coordinates import Coordinates
from divbench_builtin.selectors.auto.posterior import Fit, Posterior
from divbench_builtin.selectors.auto.screening import Screen

# How many candidates come from the test on the residuals, and from each lesser source.
_MAIN_CANDIDATES, _OTHER_CANDIDATES = 6, 2
_WIDER_STEPS = 3  # the first choices matter most, and get twice as many
# A column's worth alone counts as this many rows of evidence on what it adds to the others.
_PRIOR_ROWS_ALONE = 40.0
# By how much a pair's z-score must pass the largest that chance is likely to give.
_PAIR_MARGIN = 0.5


def forward(rows: Coordinates, steps: int, rng: np.random.Generator) -> Iterator[Fit]:
    """The fit after each step."""
    search = _Search(rows, rng)
    for left in range(steps, 0, -1):
        yield search.step(may_start_pair=left > 1)


class _Search:
    def __init__(self, rows: Coordinates, rng: np.random.Generator) -> None:
        self._model = Posterior(rows, rng)
        self._effective_rows = rows.effective_rows
        self._screen = Screen(rows)
        self._residuals, self._merit = rows.responses, 0.0
        self._alone = self._screen.singles(self._residuals)
        self._pairs = self._screen.pairs(self._residuals, self._alone)
        self._unmoved = None if rows.moved is None else self._screen.unmoved(rows.moved)
        self._free = np.ones(len(self._alone), dtype=np.bool_)
        self._chosen: list[int] = []
        self._runners_up: list[int] = []

    def step(self, *, may_start_pair: bool) -> Fit:
        prior = self._prior()
        fits = {j: self._model.fit([*self._chosen, j]) for j in self._candidates()}
        gains = {j: fit.merit - self._merit + prior[j] for j, fit in fits.items()}
        column, *self._runners_up = sorted(gains, key=lambda j: -gains[j])
        if may_start_pair and (pair := self._striking_pair()):
            together = self._model.fit([*self._chosen, *pair]).merit - self._merit
            if (together + prior[pair].sum()) / 2 > gains[column] and column not in pair:
                column, self._runners_up = pair[0], [pair[1], column]
        fit = fits.get(column) or self._model.fit([*self._chosen, column])
        self._chosen, self._residuals, self._merit = fit.columns, fit.residuals, fit.merit
        self._free[column] = False
        self._screen.add(column)
        return fit

    def _prior(self) -> Array:
        """With few rows a gain is mostly noise, and a column that tells alone is the better bet.

        That holds as far as it neither repeats the chosen columns nor has moved.
        """
        prior = self._alone * self._screen.novelty() * _PRIOR_ROWS_ALONE
        prior /= self._effective_rows
        return prior if self._unmoved is None else prior * np.maximum(self._unmoved, 0)

    def _candidates(self) -> list[int]:
        main = _MAIN_CANDIDATES * (2 if len(self._chosen) < _WIDER_STEPS else 1)
        tests = self._screen.singles(self._residuals)
        found = self._best(tests, main) + self._best(self._alone, _OTHER_CANDIDATES)
        found += self._runners_up[:_OTHER_CANDIDATES]
        if self._chosen:
            columns, scores = self._pairs
            partners = np.zeros(len(tests))
            partners[columns] = scores[~self._free[columns]].max(axis=0, initial=0)
            found += self._best(partners, _OTHER_CANDIDATES)
        if self._unmoved is not None:
            found += self._best(np.maximum(tests, 0) * self._unmoved, _MAIN_CANDIDATES)
            found += self._best(self._unmoved, 1)
        return list(dict.fromkeys(found))

    def _best(self, scores: Array, count: int) -> list[int]:
        order = np.argsort(-scores, kind="stable")
        return [int(j) for j in order[self._free[order]][:count]]

    def _striking_pair(self) -> list[int]:
        """Two free columns whose product tells of the label beyond chance; the better one first."""
        columns, scores = self._pairs
        scores = scores * np.outer(self._free[columns], self._free[columns])
        if scores.max() < math.sqrt(2 * math.log(scores.size)) + _PAIR_MARGIN:
            return []
        pair = columns[list(np.unravel_index(scores.argmax(), scores.shape))]
        return sorted(pair.tolist(), key=lambda j: -self._alone[j])
