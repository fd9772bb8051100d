"""The base learners that are stacked for each kind of target. Plugins never change the lists."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench.learn.features import Features
from divbench.learn.learners import discriminants, mixtures
from divbench.learn.learners.kernels import fit_kernel
from divbench.learn.learners.laplace import LaplaceRidge
from divbench.learn.learners.screening import MOST_COLUMNS, most_telling
from divbench.learn.learners.tables import fit_tables
from divbench.learn.learners.terms import fit_rules, fit_terms
from divbench.learn.solvers import fit_ridge
from divbench.learn.targets import Classes, Target

# Gives scores of shape (rows, ...), or (variants, rows, ...) if it has several variants.
Model: TypeAlias = Callable[[Features], Array]
Fit: TypeAlias = Callable[[Features, Any, Context], Model]

_MOST_MIXTURE_COLUMNS = 24
_MOST_CLASSES_IN_TURN = 5
FEWEST_ROWS_OF_A_CLASS = 5
_RIDGE_STEPS = 5


@dataclass(frozen=True)
class Learner:
    """`fit(features, target, context)` gives a model, or raises `NotApplicable`.

    One that is `raced` is dropped as soon as the first folds show that it adds nothing. One that
    is not `calibrated` gives scores on a scale of its own, and has to be able to fit.
    """

    name: str
    fit: Fit
    raced: bool = True
    calibrated: bool = True


@dataclass(frozen=True)
class OnView:
    """A model of some columns of one view."""

    view: str
    columns: Indices
    model: Callable[[Array], Array]

    def __call__(self, rows: Features) -> Array:
        return self.model(_columns(rows[self.view], self.columns))


@dataclass(frozen=True)
class AgainstRest:
    """Scores for many classes, from models of whether a row is of one class."""

    shares: Array
    models: dict[int, Model]

    def __call__(self, rows: Features) -> Array:
        scores = np.zeros((len(rows), len(self.shares)))
        for label, model in self.models.items():
            share = self.shares[label]
            scores[:, label] = -np.logaddexp(np.log(share), np.log1p(-share) - model(rows))
        return scores


def _columns(x: Array, chosen: Indices) -> Array:
    return x if len(chosen) == x.shape[1] else x[:, chosen]


def _on_view(
    view: str, fit: Callable[[Array, Any], Any], rows: Features, target: Target, _: Context
) -> Model:
    if not (x := rows[view]).shape[1]:
        raise NotApplicable(f"the view {view} has no columns")
    columns = np.arange(x.shape[1])
    if len(columns) > MOST_COLUMNS:
        is_continuous = view in ("raw", "warped", "straight")
        standard = rows["normal"][:, rows.encoder.continuous] if is_continuous else x - x.mean(0)
        columns = most_telling(standard, target)
    return OnView(view, columns, fit(_columns(x, columns), target))


def _columnwise(rows: Features, target: Target, _: Context) -> Model:
    if not (d := rows["normal"].shape[1]):
        raise NotApplicable("no column has a size")
    return OnView("normal", np.arange(d), discriminants.Columnwise.fit(rows["normal"], target))


def _kernel(view: str, reach: float, density: float = 1.0) -> Fit:
    def fit(rows: Features, target: Target, context: Context) -> Model:
        machine = partial(fit_kernel, rng=context.rng, reach=reach, density=density)
        return _on_view(view, machine, rows, target, context)

    return fit


def _mixture(rows: Features, target: Target, context: Context) -> Model:
    learnt = rows.encoder.learnt
    if not 0 < rows["raw"].shape[1] <= _MOST_MIXTURE_COLUMNS:
        raise NotApplicable("too many columns for a mixture, or none")
    if "mixture" not in learnt:
        learnt["mixture"] = mixtures.fit_mixture(rows.encoder.first_rows)
    if len(learnt["mixture"].weights) == 1:
        raise NotApplicable("the pooled rows form one cluster")
    adapted = partial(mixtures.adapted_ratios, learnt["mixture"])
    return _on_view("raw", adapted, rows, target, context)


@dataclass(frozen=True)
class _Linear:
    coefficients: Array

    @classmethod
    def fit(cls, x: Array, target: Target) -> _Linear:
        design = np.vstack([np.ones(len(x)), x.T], dtype=np.float32)
        return cls(fit_ridge(design, target, _RIDGE_STEPS).coefficients)

    def __call__(self, x: Array) -> Array:
        return np.asarray(x @ self.coefficients[1:] + self.coefficients[0])


@dataclass(frozen=True)
class _Shares:
    """Lets the stack count the classes' shares for more, or for less."""

    logs: Array

    def __call__(self, rows: Features) -> Array:
        return np.multiply.outer([1, -1], np.tile(self.logs, (len(rows), 1)))


def _terms_in_turn(rows: Features, target: Classes, _: Context) -> Model:
    if target.count > _MOST_CLASSES_IN_TURN:
        raise NotApplicable("too many classes to fit each by itself")
    common = np.flatnonzero(np.bincount(target.y) >= FEWEST_ROWS_OF_A_CLASS).tolist()
    models: dict[int, Model] = {k: fit_terms(rows, target.against_rest(k)) for k in common}
    return AgainstRest(target.shares, models)


def _ellipsoids(view: str, shape: Any = discriminants.gaussian) -> Fit:
    return partial(_on_view, view, partial(discriminants.fit_ellipsoids, fit=shape))


_TERMS = Learner("terms", lambda rows, target, _: fit_terms(rows, target), raced=False)
_RULES = Learner("rules", lambda rows, target, _: fit_rules(rows, target))
KERNELS = (
    Learner("narrow kernel", _kernel("normal", reach=4.0)),
    Learner("wide kernel", _kernel("warped", reach=1.5)),
)
# Tried where a kernel leads, to see whether the loss still falls with capacity.
FINE_KERNEL = Learner("fine kernel", _kernel("normal", reach=14.0, density=2.0))
LAPLACE_KERNEL = Learner("laplace kernel", partial(_on_view, "matrix", LaplaceRidge.fit))

# In the order in which they are raced.
_FOR_TWO_CLASSES = (
    _TERMS,
    Learner("columnwise", _columnwise, raced=False),
    Learner("linear", partial(_on_view, "matrix", _Linear.fit)),
    Learner("normal gaussians", _ellipsoids("normal")),
    Learner("warped gaussians", _ellipsoids("warped")),
    Learner("straight gaussians", _ellipsoids("straight")),
    Learner("students", _ellipsoids("raw", discriminants.student)),
    Learner("mixture", _mixture),
    _RULES,
    *KERNELS,
)
_FOR_MANY_CLASSES = (
    Learner("gaussians", partial(_on_view, "matrix", discriminants.Discriminants.fit), raced=False),
    Learner("plain gaussians", partial(_on_view, "plain matrix", discriminants.Discriminants.fit)),
    Learner("terms", _terms_in_turn),
    Learner("tables", lambda rows, target, _: fit_tables(rows, target)),
    LAPLACE_KERNEL,
    Learner("shares", lambda _, target, __: _Shares(np.log(target.shares + 1 / len(target)))),
)
_FOR_NUMBERS = (
    _TERMS,
    Learner("linear", partial(_on_view, "scaled", _Linear.fit)),
    _RULES,
    *KERNELS,
)


def default_learners(target: Target) -> tuple[Learner, ...]:
    if not isinstance(target, Classes):
        return _FOR_NUMBERS
    return _FOR_MANY_CLASSES if target.shape else _FOR_TWO_CLASSES
