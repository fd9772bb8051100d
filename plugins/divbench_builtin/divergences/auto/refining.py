"""Look for what the stack's models missed, and add flexible models where there is something."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from divbench import Context
from divbench.contracts import Array, Indices, LogRatio, Sample
from divbench.toolkit import in_threads
from divbench_builtin.divergences.auto.members import OnView
from divbench_builtin.divergences.auto.members.grids import MOST_SCANNED_ROWS, telling_grid
from divbench_builtin.divergences.auto.members.kernel import fit_kernel
from divbench_builtin.divergences.auto.members.logistic import log_odds
from divbench_builtin.divergences.auto.members.trees import Booster, Trees
from divbench_builtin.divergences.auto.stacking import Blend, Stack

OTHER_REFINERS = STEEPENED, CELLS, FOCUSED_KERNEL = "steepened", "cells", "focused kernel"
ALL_TREES = FOCUSED_TREES, PLAIN_TREES, TREES = "focused trees", "plain trees", "trees"

# The reach of a kernel that resolves a grid is this much for each column, times the bins squared.
_REACH_A_SQUARED_BIN = 0.15
_KERNEL_DENSITY = 2.0
# A grid that explains this share of what the whole stack does may do better once refined.
_RIVALLING_SHARE = 0.9
_STEEPNESSES = np.array([0.6, 2.0, 6.0])[:, None]
_LEAST_STEEP_GAIN = 4.0
_MANY_PARAMETERS = 35
_MOST_BATCHES, _PATIENCE = 60, 2
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 0.5, 0.01


def refine(stack: Stack, context: Context) -> None:
    _add_steepened(stack)
    views, in_p = stack.views, stack.in_p
    # Smooth models can blur a sharp pattern so that none of it shows in their residuals.
    rivalling = _RIVALLING_SHARE * stack.gain() * min(1, MOST_SCANNED_ROWS / len(in_p))
    grid = telling_grid(views.binned, stack.residuals(), 0)
    if grid := grid or telling_grid(views.binned, in_p - in_p.mean(), rivalling):
        trainings = stack.trainings
        stack.enter(CELLS, lambda k: grid.fit(views.take(trainings[k]), in_p[trainings[k]]))
        _enter_focused_kernel(stack, grid.columns, grid.bins, context.child("focused kernel"))
        start = np.zeros_like(stack.log_ratios())
        _add_trees(stack, FOCUSED_TREES, start, context.child("focused trees"), grid.columns)
    # A fit that needed many parameters may be following a ratio that suits trees better.
    if stack.weights @ stack.parameters() > _MANY_PARAMETERS:
        _add_trees(
            stack, PLAIN_TREES, np.zeros_like(stack.log_ratios()), context.child("plain trees")
        )
    _add_trees(stack, TREES, stack.log_ratios(), context.child("trees"))


@dataclass(frozen=True)
class _Steepened:
    blend: Blend

    def __call__(self, rows: Sample) -> Array:
        return _steepened(self.blend(rows)).T


def _steepened(log_ratio: Array) -> Array:
    return np.asarray(np.tanh(_STEEPNESSES * log_ratio[..., None, :]))


def _add_steepened(stack: Stack) -> None:
    """Curves of the stack itself, for a ratio that levels off or has a sharp edge."""
    outputs = _steepened(stack.log_ratios())
    if stack.would_gain(stack.held_out(outputs), np.arange(len(stack.in_p))) > _LEAST_STEEP_GAIN:
        stack.add(STEEPENED, [_Steepened(blend) for blend in stack.blends()], outputs)


def _enter_focused_kernel(stack: Stack, binned: Indices, bins: int, context: Context) -> None:
    coordinates = stack.views.coordinates
    sources = [coordinates.binnings[j].source for j in binned]
    columns = np.flatnonzero(np.isin(coordinates.numbers, sources))
    if len(columns) < 2:
        return
    x, reach = stack.views["normal"][:, columns], _REACH_A_SQUARED_BIN * len(columns) * bins**2

    def fit(fold: int) -> LogRatio:
        rows = stack.trainings[fold]
        kernel = fit_kernel(x[rows], stack.in_p[rows], context.rng, reach, _KERNEL_DENSITY)
        return OnView("normal", columns, kernel)

    stack.enter(FOCUSED_KERNEL, fit)


def _add_trees(
    stack: Stack, name: str, start: Array, context: Context, columns: Indices | None = None
) -> None:
    """Boost each fold's log ratios `start` in step, for as long as the held-out loss falls."""
    views, in_p, rng, cells = stack.views, stack.in_p, context.rng, stack.views.values.size

    def booster(fold: int) -> Booster:
        rows = stack.trainings[fold]
        logit = start[fold, rows] + log_odds(in_p[rows])
        return Booster(views.take(rows), in_p[rows], logit, rng, columns)

    def grown(grow: Callable[[], Trees]) -> tuple[Trees, Array]:
        trees = grow()
        return trees, trees(views)

    boosters = list(in_threads(booster, range(len(start)), cells))
    base = stack.held_out(start)
    first = least = stack.loss(base)
    batches: list[list[Trees]] = []
    added, kept, best = np.zeros_like(start), 0, None
    while len(batches) < min(kept + (_PATIENCE if kept else 1), _MOST_BATCHES):
        batch = list(in_threads(grown, [each.planned() for each in boosters], cells))
        batches.append([trees for trees, _ in batch])
        added = added + [outputs for _, outputs in batch]
        # The stack may yet scale the trees down.
        loss = min(stack.loss(base + scale * stack.held_out(added)) for scale in (0.5, 1))
        if loss < least - _LEAST_GAIN - _LEAST_RELATIVE_GAIN * (first - least):
            least, kept, best = loss, len(batches), added
    if best is not None:
        models: list[LogRatio] = [Trees.joined(each) for each in zip(*batches[:kept], strict=True)]
        stack.add(name, models, best[:, None])
