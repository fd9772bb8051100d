"""Look for what the stack's models missed, and add flexible models where there is something."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench.learn.features import Features
from divbench.learn.learners import (
    FEWEST_ROWS_OF_A_CLASS,
    FINE_KERNEL,
    KERNELS,
    LAPLACE_KERNEL,
    AgainstRest,
    Fit,
    Learner,
    Model,
    OnView,
)
from divbench.learn.learners.grids import Grid, telling_grid
from divbench.learn.learners.kernels import fit_kernel
from divbench.learn.learners.trees import boosted
from divbench.learn.stack import Blend, Stack, outputs_of
from divbench.learn.targets import Classes, Target

# A name, and what adds a model of that name to a stack.
Step = tuple[str, Callable[[Stack, str], None]]

# The kernels' weight from which a finer one is tried.
_LEADING_WEIGHT = 0.6
# The reach of a kernel that resolves a grid is this much for each column, times the bins squared.
_REACH_A_SQUARED_BIN = 0.15
_KERNEL_DENSITY = 2.0
# A grid that explains this share of what the whole stack does may do better once refined.
_RIVALLING_SHARE = 0.9
# A scan takes at most so many rows, and for such a grid no more than hold this much gain.
_MOST_SCANNED_ROWS, _AMPLE_GAIN = 4000, 200
_STEEPNESSES = np.array([0.6, 2.0, 6.0])
_LEAST_STEEP_GAIN, _PRICE_A_CURVE = 4.0, 0.5  # the second is what its weight gains by chance
_MANY_PARAMETERS = 35
# The exact kernel is slow, so it is tried only if neighbours' residuals agree this clearly.
_HINTING_Z = 1.0


@dataclass(frozen=True)
class _Steepened:
    blend: Blend

    def __call__(self, rows: Features) -> Array:
        return _steepened(self.blend(rows))


def _steepened(scores: Array) -> Array:
    return np.asarray(np.tanh(np.multiply.outer(_STEEPNESSES, scores)))


def steepening(stack: Stack) -> Iterator[Step]:
    """Curves of the stack itself, for a score that levels off or has a sharp edge."""

    def outputs(stack: Stack) -> Array:
        return _steepened(stack.scores_by_fold())

    def add(stack: Stack, name: str) -> None:
        blends = [stack.blend(fold, stack.weights) for fold in range(len(stack.splits))]
        stack.add(name, [_Steepened(blend) for blend in blends], outputs(stack))

    rows = np.arange(len(stack.target))
    if stack.would_gain(stack.held_out(outputs(stack)), rows, _PRICE_A_CURVE) > _LEAST_STEEP_GAIN:
        yield "steepened", add


def refinements(stack: Stack, units: Indices, context: Context) -> Iterator[Step]:
    """Each step must be taken before the next is asked for."""
    if stack.target.shape:
        yield "trees", partial(_add_trees_by_class, context)
        return
    if stack.weight_of(*(each.name for each in KERNELS)) > _LEADING_WEIGHT:
        yield FINE_KERNEL.name, partial(_enter, FINE_KERNEL.fit, context)
    yield from steepening(stack)
    if grid := _telling_grid(stack):
        yield "cells", partial(_enter, lambda rows, target, _: grid.fit(rows, target), context)
        encoder = stack.features.encoder
        sources = [encoder.binnings[j].source for j in grid.columns]
        if len(columns := np.flatnonzero(np.isin(encoder.numbers, sources))) > 1:
            yield "focused kernel", partial(_enter, partial(_kernel, columns, grid.bins), context)
        yield "focused trees", partial(_add_trees, context, columns=grid.columns)
    # A fit that needed many parameters may be following a score that suits trees better.
    if stack.weights @ stack.parameters() > _MANY_PARAMETERS:
        yield "plain trees", partial(_add_trees, context)
    yield "trees", partial(_add_trees, context, on_top=True)
    if isinstance(stack.target, Classes) and stack.agreement(units).z > _HINTING_Z:
        yield LAPLACE_KERNEL.name, partial(_enter, LAPLACE_KERNEL.fit, context)


def _telling_grid(stack: Stack) -> Grid | None:
    target, table, gain = stack.target, stack.features.binned(), stack.gain()
    rows = min(len(target), _MOST_SCANNED_ROWS)
    grid = telling_grid(table, *target.derivatives(stack.scores()), rows, 0)
    if grid or gain <= 0:
        return grid
    # Smooth models can blur a sharp pattern so that none of it shows in their residuals.
    rows = min(rows, math.ceil(len(target) * _AMPLE_GAIN / gain))
    rivalling = _RIVALLING_SHARE * gain * rows / len(target)
    return telling_grid(table, *target.derivatives(target.zeros()), rows, rivalling)


def _enter(fit: Fit, context: Context, stack: Stack, name: str) -> None:
    stack.enter([Learner(name, fit)], context)


def _kernel(columns: Indices, bins: int, rows: Features, target: Target, context: Context) -> Model:
    x, reach = rows["normal"][:, columns], _REACH_A_SQUARED_BIN * len(columns) * bins**2
    return OnView("normal", columns, fit_kernel(x, target, context.rng, reach, _KERNEL_DENSITY))


def _add_trees(
    context: Context, stack: Stack, name: str, on_top: bool = False, columns: Indices | None = None
) -> None:
    start, rng = on_top * stack.scores_by_fold(), context.generator(name)
    if found := boosted(stack.features, stack.target, stack.splits, start, rng, columns):
        stack.add(name, found[0], stack.target.damped(found[1][None]))


def _add_trees_by_class(context: Context, stack: Stack, name: str) -> None:
    target, rng = stack.target, context.generator(name)
    assert isinstance(target, Classes)
    start = np.zeros((len(stack.splits), len(target)))
    by_class = {
        k: boosted(stack.features, target.against_rest(k), stack.splits, start, rng)
        for k in np.flatnonzero(np.bincount(target.y) >= FEWEST_ROWS_OF_A_CLASS).tolist()
    }
    by_fold = [{k: e[0][fold] for k, e in by_class.items() if e} for fold in range(len(start))]
    models = [AgainstRest(target.shares, dict(each)) for each in by_fold]
    stack.add(name, models, np.stack([outputs_of(e, stack.features, target) for e in models], 1))
