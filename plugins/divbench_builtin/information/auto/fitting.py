"""Cross-fit the critics, stack them, and score every row against the others in its fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench.contracts import Array, Indices
from divbench_builtin.information.auto.canonical import Student
from divbench_builtin.information.auto.critics import Critics
from divbench_builtin.information.auto.matching import (
    BLOCK,
    Critic,
    Floats,
    best_weights,
    in_blocks,
    matched,
)
from divbench_builtin.information.auto.sides import Side

# The number of folds, from so many rows.
_FOLDS = ((24_000, 2), (10_000, 3), (0, 4))
_FEWEST_ROWS_TO_BE_FLEXIBLE = 100
_MOST_STACKED_ROWS = 16_000
_LEAST_WEIGHT = 0.003
_SCORING_BLOCK, _SWEEPS = 1000, 40
# Small blocks favour too sharp a critic where it gains this much, so large ones set its scale.
_STRONG = 1.5


@dataclass(frozen=True)
class Scored:
    """Each row's log ratio under one stack.

    unseen : from the critics that never saw its fold.
    seen : from another fold's, which were trained on it.
    halved : as `unseen`, but among half as many rivals.
    weights : how many weights were fitted to the held-out rows.
    """

    unseen: Array
    seen: Array
    halved: Array
    weights: int

    @property
    def gain(self) -> float:
        return float(self.unseen.mean())

    @property
    def optimism(self) -> float:
        return max(float(self.seen.mean()) - self.gain, 0.0)


@dataclass(frozen=True)
class Fit:
    """The stack of all the critics, and that of the elliptical ones alone.

    `gaussian` is the information of the better Gaussian, less its bias.
    """

    full: Scored
    elliptical: Scored
    gaussian: float

    @classmethod
    def of(cls, x: Side, y: Side, units: Indices, rng: np.random.Generator) -> Fit:
        """Rows must be in a random order, and `units` numbered from 0 in a random order."""
        if len(x.scores.T) < len(y.scores.T):
            x, y = y, x
        count = next(count for fewest, count in _FOLDS if len(units) >= fewest)
        folds = _dealt(units, count)
        held_out = [np.flatnonzero(folds == k) for k in range(count)]
        student, is_flexible = Student.likeliest(x, y), len(units) >= _FEWEST_ROWS_TO_BE_FLEXIBLE
        critics, gaussians = [], []
        for k in range(count):
            fold = Critics(x, y, np.flatnonzero(folds != k))
            simple = fold.elliptical(student)
            critics.append(simple + (fold.flexible(rng) if is_flexible else []))
            gaussians.append(
                max(each.information - each.bias for each in (fold.ranked, fold.plain))
            )

        size = min(BLOCK, *map(len, held_out))
        blocks = [
            (k, rows)
            for k in range(count)
            for rows in in_blocks(held_out[k][: _MOST_STACKED_ROWS // count], size)
        ]
        members = range(len(critics[0]))
        scores = np.array([[critics[k][j](rows) for k, rows in blocks] for j in members])
        full, elliptical = (
            _scored(critics, best_weights(each), held_out)
            for each in (scores, scores[: len(simple)])
        )
        best = max(full, elliptical, key=lambda each: each.gain - each.weights / len(units))
        return cls(best, elliptical, float(np.mean(gaussians)))


def _dealt(units: Indices, count: int) -> Indices:
    """Whole units, from the largest down, so that the folds are about equally large."""
    return np.asarray(np.argsort(np.argsort(-np.bincount(units), kind="stable"))[units] % count)


def _scored(critics: list[list[Critic]], weights: Floats, held_out: list[Indices]) -> Scored:
    used = np.flatnonzero(weights > _LEAST_WEIGHT)

    def scores(fold: int, rows: Indices) -> Floats:
        total = np.zeros((len(rows), len(rows)), np.float32)
        for j in used:
            total += float(weights[j]) * critics[fold][j](rows)
        return total

    size = min(_SCORING_BLOCK, *map(len, held_out))
    if _log_ratios(scores(0, held_out[0][:size])).mean() > _STRONG:
        blocks = [scores(k, rows[:size]) for k, rows in enumerate(held_out)]
        weights = weights * best_weights(np.array([blocks]))

    unseen, seen, halved = np.empty((3, sum(map(len, held_out))))
    for k, fold in enumerate(held_out):
        for rows in np.array_split(fold, -(-len(fold) // _SCORING_BLOCK)):
            own, half = scores(k, rows), len(rows) // 2
            unseen[rows], seen[rows] = _log_ratios(own), _log_ratios(scores(k - 1, rows))
            halved[rows] = np.append(_log_ratios(own[:half, :half]), _log_ratios(own[half:, half:]))
    return Scored(unseen, seen, halved, len(used))


def _log_ratios(scores: Floats) -> Array:
    """With one row's worth of chance spread evenly, so that no outlier can cost without limit."""
    share = 1 / (len(scores) + 1)
    return np.asarray(np.logaddexp(matched(scores, _SWEEPS)[1] + np.log1p(-share), np.log(share)))
