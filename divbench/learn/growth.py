"""Grow a stack, and measure how far it is from having learnt all that the features tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench.learn.agreement import Agreement
from divbench.learn.features import Features
from divbench.learn.folds import assign_folds, by_first_row
from divbench.learn.learners import Learner, Model, default_learners
from divbench.learn.refiners import Step, refinements, steepening
from divbench.learn.solvers import fit_ridge
from divbench.learn.stack import Stack, outputs_of
from divbench.learn.targets import Target

_CALIBRATION_STEPS = 8
# The learning curve is not worth two more fits if the held-out log likelihood is below the first,
# or so many times its optimism.
_LEAST_GAIN_FOR_A_CURVE, _SETTLED = 3.0, 15


@dataclass(frozen=True)
class Progress:
    """What the log loss, a mean over rows, says of how much a stack has yet to learn.

    optimism : how much lower it is on the rows that the models saw.
    weights_optimism : how much lower it is with weights that were fitted to all held-out rows.
    slope : how much higher it is when the models learn from half of those rows.
    slope_error : the standard error of that.
    unseen, most_unseen : what rare values would still reveal; the likeliest amount, and the most.
    is_outside : whether the learner is a user's, whose optimism may be mere memory of its rows.
    rows : what the rows that the stack was fitted to are worth.
    """

    optimism: float = 0.0
    weights_optimism: float = 0.0
    slope: float = 0.0
    slope_error: float = 0.0
    unseen: float = 0.0
    most_unseen: float = 0.0
    is_outside: bool = False
    rows: float = 1.0
    agreement: Agreement = Agreement()  # noqa: RUF009  # it is frozen


@dataclass(frozen=True)
class _Rescaled:
    model: Model
    target: Target
    intercept: float
    slope: float

    def __call__(self, rows: Features) -> Array:
        return self.intercept + self.slope * outputs_of(self.model, rows, self.target)


def grow(
    stack: Stack, learners: Sequence[Learner] | None, units: Indices, context: Context
) -> list[Step]:
    """Add the learners, or else the default ones and their refiners. Gives the steps taken."""
    entered = default_learners(stack.target) if learners is None else learners
    _enter(stack, entered, context)
    steps: list[Step] = [(each.name, partial(_enter_again, each, context)) for each in entered]
    for name, add in refinements(stack, units, context) if learners is None else steepening(stack):
        add(stack, name)
        steps.append((name, add))
    stack.prune()
    return steps


def progress_of(stack: Stack, steps: list[Step], scoring: Target, units: Indices) -> Progress:
    """`scoring` is the stack's target, with each stratum weighted as it is among all rows."""
    scores, loss = stack.nested_scores(), scoring.mean_loss(stack.scores())
    seen = [
        scoring.take(training).mean_loss(own[training])
        for own, (training, _) in zip(stack.scores_by_fold(), stack.splits, strict=True)
    ]
    progress = Progress(
        optimism=max(loss - float(np.mean(seen)), 0),
        weights_optimism=max(scoring.mean_loss(scores) - loss, 0),
        agreement=stack.agreement(units),
    )
    gain, rows = stack.gain(), float(stack.target.weights.sum())
    has_curve = _LEAST_GAIN_FOR_A_CURVE < gain < _SETTLED * rows * progress.optimism
    if not has_curve or (on_half := _on_half(stack, steps, units)) is None:
        return progress
    changes = scoring.losses(on_half) - scoring.losses(scores)
    slope = float(np.average(changes, weights=scoring.weights))
    by_unit = np.bincount(units, scoring.weights * (changes - slope))
    error = float(np.linalg.norm(by_unit) / scoring.weights.sum())
    return replace(progress, slope=slope, slope_error=error)


def _on_half(whole: Stack, steps: list[Step], units: Indices) -> Array | None:
    """The held-out scores of the models in use, when they train on half as many rows.

    Two fits are enough: each learns from one half of the units, and scores the other.
    """
    halves = assign_folds(by_first_row(whole.target.strata), by_first_row(units), 2)
    sides, folds = [np.flatnonzero(halves == k) for k in (0, 1)], len(whole.splits)
    splits = [(own[: len(own) - len(own) // folds], rest) for own, rest in (sides, sides[::-1])]
    if min(np.bincount(whole.target.halves[rows], minlength=2).min() for rows, _ in splits) < 3:
        return None
    stack = Stack(whole.features, whole.target, splits, races=False)
    is_built_on = whole.weight_of("steepened") > 0  # even by models that kept no weight
    try:
        for name, add in steps:
            if whole.weight_of(name) or (is_built_on and name in whole.names):
                add(stack, name)
    except NotApplicable:  # an outside model, for want of rows
        return None
    return stack.nested_scores()


def _enter_again(learner: Learner, context: Context, stack: Stack, name: str) -> None:
    _enter(stack, [learner], context.child("again"))


def _enter(stack: Stack, learners: Sequence[Learner], context: Context) -> None:
    stack.enter([each for each in learners if each.calibrated], context)
    # An outside learner may be unsafe on threads, or use them itself.
    for learner in (each for each in learners if not each.calibrated):
        models = [stack.fit(learner, fold, context) for fold in range(len(stack.splits))]
        _add_calibrated(stack, learner.name, models)


def _add_calibrated(stack: Stack, name: str, models: list[Model]) -> None:
    """Platt's (1999) scaling, for scores that only rise with the log odds."""
    target = stack.target
    outputs = np.stack([outputs_of(model, stack.features, target) for model in models], axis=1)
    scores = stack.held_out(outputs)[0]
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.array([np.ones(len(scores)), (scores - centre) / spread])
    intercept, slope = fit_ridge(design, target, _CALIBRATION_STEPS).coefficients
    slope = max(slope, 0) / spread
    intercept = intercept - slope * centre if slope else 0.0
    rescaled = [_Rescaled(model, target.take(np.arange(1)), intercept, slope) for model in models]
    stack.add(name, rescaled, target.damped(intercept + slope * outputs))
