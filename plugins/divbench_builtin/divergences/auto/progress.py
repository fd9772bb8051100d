"""The signs of how far a stack is from having learnt the whole ratio."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench.contracts import Array, Indices, Mask
from divbench.toolkit import Pool
from divbench_builtin.divergences.auto.members import FINER, FLEXIBLE
from divbench_builtin.divergences.auto.members.logistic import log_loss, log_odds
from divbench_builtin.divergences.auto.neighbours import Agreement
from divbench_builtin.divergences.auto.refining import ALL_TREES, OTHER_REFINERS
from divbench_builtin.divergences.auto.stacking import Stack
from divbench_builtin.divergences.auto.weighting import best_weights

# The held-out log likelihood that the best of a few useless models gains.
_CHANCE_GAIN = 2.5


@dataclass(frozen=True)
class Progress:
    """What a fit's log loss, a mean over rows, says of how much the models have yet to learn.

    optimism : how much lower the loss is on the rows that the models saw, the trees apart.
    tree_optimism : the same for the trees.
    flexible_gain : how much the kernels and the refining models lowered the held-out loss.
    tree_gain : how much of that is the trees'.
    weights : how many of the stack's weights were fitted to the held-out rows.
    rows : how many rows the models were fitted to.
    """

    optimism: float
    tree_optimism: float
    flexible_gain: float
    tree_gain: float
    weights: int
    rows: int
    agreement: Agreement


def progress_of(stack: Stack, pool: Pool, rows: Indices) -> Progress:
    """`rows` are the pool's rows that the stack was fitted to."""
    in_p, seen, unseen_by_variant = stack.in_p, stack.log_ratios(), stack.held_out(stack.outputs)
    unseen, share = stack.held_out(seen), pool.in_p.mean()

    def mean_loss(log_ratios: Array) -> float:
        """Over each fold's training rows, with the samples weighted as they are in the pool."""
        losses = log_loss(log_ratios + log_odds(pool.in_p), in_p)
        if losses.ndim == 2:
            losses = (losses.sum(axis=0) - stack.held_out(losses)) / (len(seen) - 1)
        return float(share * losses[in_p].mean() + (1 - share) * losses[~in_p].mean())

    def gain_of(variants: Mask) -> float:
        if not stack.weights[variants].any():
            return 0.0
        others = unseen_by_variant[~variants]
        weights, _ = best_weights(others, in_p, stack.weights[~variants])
        gain = mean_loss(weights @ others) - mean_loss(unseen)
        return max(gain - _CHANCE_GAIN / len(rows), 0.0)

    is_tree = np.isin(stack.names, ALL_TREES)
    is_other = np.isin(stack.names, [*OTHER_REFINERS, *(each.name for each in (*FLEXIBLE, FINER))])
    by_trees = (stack.weights * is_tree) @ stack.outputs
    with_unseen_trees = mean_loss(seen - by_trees + stack.held_out(by_trees))
    return Progress(
        optimism=max(mean_loss(unseen) - with_unseen_trees, 0.0),
        tree_optimism=max(with_unseen_trees - mean_loss(seen), 0.0),
        flexible_gain=gain_of(is_tree | is_other),
        tree_gain=gain_of(is_tree),
        weights=int(np.count_nonzero(stack.weights)),
        rows=len(rows),
        agreement=Agreement.of(stack.views, stack.residuals(), pool.units[rows]),
    )
