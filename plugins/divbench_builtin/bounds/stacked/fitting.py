"""Fit the stack to a labelled sample, and note how far the fit is from finished."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from divbench import Context, NotApplicable, Sample
from divbench.contracts import Array, Indices
from divbench_builtin.bounds.stacked import members
from divbench_builtin.bounds.stacked.table import Table
from divbench_builtin.bounds.stacked.weighting import (
    best_weights,
    design_effect,
    losses,
    rescaled_loss,
    stacked,
)
from divbench_builtin.divergences import auto
from divbench_builtin.divergences.auto.readout import Reading

_MOST_ROWS, _MOST_SCORES = 20_000, 400_000  # the second is rows times classes
_MOST_CLASSES = 200
# `auto` weighs its models on all held-out rows, which flatters it where there are few units.
_FEWEST_UNITS_FOR_AUTO = 100
_CHANCE_GAIN = 2.0  # in log likelihood


@dataclass(frozen=True)
class Fit:
    """The stack at the rows of `table`, which are those at `rows` of `given_rows`.

    logits : from members, and weights for them, that had not seen the row.
    shortfall : how much lower the mean log loss would be with unlimited rows, if the models are
        right. Its error then falls as 1 / rows, so it is what the second half of the rows brought.
    flexible_gain : how much kernels and trees lowered that loss. Theirs falls more slowly.
    """

    table: Table
    rows: Indices
    given_rows: int
    logits: Array
    shortfall: float
    flexible_gain: float

    @classmethod
    def of(cls, sample: Sample, y: Indices, context: Context) -> Fit:
        rng, given_rows = context.generator("stack"), len(y)
        if (classes := y.max() + 1) > _MOST_CLASSES:
            raise NotApplicable(
                f"{classes:,} classes are past the limit of {_MOST_CLASSES} for bayes-auto; merge"
                " some, or use dp-mst"
            )
        rows = rng.permutation(given_rows)[: min(_MOST_ROWS, _MOST_SCORES // classes)]
        sample, y = sample.take(rows), np.unique(y[rows], return_inverse=True)[1]
        if not y.any():
            raise NotApplicable(f"a random {len(y):,} rows are all of one class")
        table = Table.of(sample, y)
        prior, splits = table.log_shares, table.splits()
        # Scores that let the stack count the classes' shares for more, or for less.
        tilt = np.broadcast_to(prior - prior.mean(), (len(y), len(prior)))
        fixed = [tilt, -tilt]
        if reading := _reading(sample, table, context):
            log_ratio = np.empty(len(y))
            log_ratio[y == 1], log_ratio[y == 0] = reading.p, reading.q
            fixed.append(np.outer(log_ratio, [-0.5, 0.5]))

        flexible = [member(table, splits, rng) for member in members.FLEXIBLE]
        scores = np.concatenate([*flexible, members.gaussians(table, splits, rng), fixed])
        effect = design_effect(scores, y, prior, table.units)
        weights = best_weights(scores, y, prior, effect)
        logits = stacked(weights, scores, prior)

        halves, on_half, start = table.halved(splits), scores.copy(), 0
        for member, found in zip(members.FLEXIBLE, flexible, strict=True):
            if weights[start : start + len(found)].any():
                on_half[start : start + len(found)] = member(table, halves, rng)
            start += len(found)
        on_half[start : -len(fixed)] = members.gaussians(table, halves, rng)
        half_loss, loss = (rescaled_loss(weights, each, y, prior) for each in (on_half, scores))
        shortfall = max(half_loss - loss, 0.0)

        rigid = best_weights(scores[start:], y, prior, effect, weights[start:])
        gains = losses(stacked(rigid, scores[start:], prior), y) - losses(logits, y)
        gain = max(float(gains.mean()), 0.0)
        if reading:  # it keeps its own account
            shortfall += min(weights[-1], 1) * reading.information.correction
            gain += min(weights[-1], 1) * reading.fit.progress.flexible_gain
        gain = max(gain - effect * _CHANCE_GAIN / len(y), 0.0)
        unseen = _unseen_logits(table, scores, effect, weights)
        return cls(table, rows, given_rows, unseen, shortfall, gain)


def _reading(sample: Sample, table: Table, context: Context) -> Reading | None:
    y = table.y
    with contextlib.suppress(NotApplicable):
        if y.max() == 1 and table.unit_count >= _FEWEST_UNITS_FOR_AUTO:
            return auto.reading(sample.take(y == 1), sample.take(y == 0), context)
    return None


def _unseen_logits(table: Table, scores: Array, effect: float, start: Array) -> Array:
    logits, prior = np.empty(scores.shape[1:]), table.log_shares
    for training, held_out in table.splits():
        weights = best_weights(scores[:, training], table.y[training], prior, effect, start)
        logits[held_out] = stacked(weights, scores[:, held_out], prior)
    return logits
