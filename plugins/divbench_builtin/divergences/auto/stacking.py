"""Cross-fitted models of log(p / q) and their weights, to which further models can be added."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from divbench.contracts import Array, Indices, LogRatio, Mask, Sample
from divbench.toolkit import in_threads
from divbench_builtin.divergences.auto.members.logistic import chances, log_loss, log_odds
from divbench_builtin.divergences.auto.views import Views
from divbench_builtin.divergences.auto.weighting import best_weights, pruned_weights

_LINEAR_UP_TO = 20.0
_FEWEST_ROWS_TO_RACE_ON = 200
# The log likelihood that a model must be on course to add, over all folds.
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 2.5, 0.004


def outputs_of(model: LogRatio, rows: Sample) -> Array:
    """A row for each variant. Far out, a wrong model's ratio is wild, so it is damped there."""
    log_ratio = np.atleast_2d(model(rows).T)
    excess = np.maximum(np.abs(log_ratio) / _LINEAR_UP_TO, 1)
    return np.asarray(log_ratio if excess.max() == 1 else log_ratio / excess * (1 + np.log(excess)))


@dataclass(frozen=True)
class Blend:
    """Models, each with the weights of its variants."""

    parts: list[tuple[LogRatio, Array]]

    def __call__(self, rows: Sample) -> Array:
        terms = (weights @ outputs_of(model, rows) for model, weights in self.parts)
        return np.asarray(sum(terms, np.zeros(len(rows))))


class Stack:
    """`outputs[fold, variant, row]` comes from the model that never saw that fold's rows."""

    def __init__(self, views: Views, in_p: Mask, folds: Indices) -> None:
        self.views, self.in_p, self.folds = views, in_p, folds
        self.trainings = [np.flatnonzero(folds != fold) for fold in range(folds.max() + 1)]
        self._held_out_rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._held_out_views = [views.take(rows) for rows in self._held_out_rows]
        self.outputs = np.empty((len(self.trainings), 0, len(in_p)))
        self.weights = np.empty(0)
        self.names: list[str] = []  # of each variant's model
        self._models: dict[str, list[LogRatio]] = {}

    def enter(self, name: str, fit: Callable[[int], LogRatio], raced: bool = True) -> None:
        """Add the model that `fit(fold)` gives for each fold.

        One that is `raced` is dropped as soon as the folds so far show that it adds nothing.
        """
        models, unseen = [], np.empty((0, 0))
        needed = max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * self.gain())
        for fold in range(len(self.trainings)):
            models.append(fit(fold))
            outputs = outputs_of(models[-1], self._held_out_views[fold])
            unseen = np.hstack([unseen, outputs]) if fold else outputs
            rows = np.concatenate(self._held_out_rows[: fold + 1])
            is_judged = raced and _FEWEST_ROWS_TO_RACE_ON <= len(rows) < len(self.in_p)
            if is_judged and self.would_gain(unseen, rows) < needed * len(rows) / len(self.in_p):
                return
        everywhere = in_threads(
            partial(outputs_of, rows=self.views), models, self.views.values.size
        )
        self.add(name, models, np.array(list(everywhere)))

    def would_gain(self, unseen: Array, rows: Indices) -> float:
        """The log likelihood that further variants, held out at these rows, would add there."""
        current, in_p = self.held_out(self.log_ratios())[rows], self.in_p[rows]
        alone, loss = best_weights(current[None], in_p, np.ones(1))
        start = np.append(alone, np.zeros(len(unseen)))
        return loss - best_weights(np.vstack([current, unseen]), in_p, start)[1]

    def add(self, name: str, models: list[LogRatio], found: Array) -> None:
        """Add a model for each fold, with its outputs of shape (folds, variants, rows)."""
        self.outputs = np.concatenate([self.outputs, found], axis=1)
        self.weights = np.append(self.weights, np.zeros(found.shape[1]))
        self.names += [name] * found.shape[1]
        self._models[name] = models
        self.weights = best_weights(self.held_out(self.outputs), self.in_p, self.weights)[0]

    def held_out(self, by_fold: Array) -> Array:
        """From values of shape (folds, ..., rows), each row's from the fold that left it out."""
        by_row = by_fold[self.folds, ..., np.arange(len(self.folds))]
        return np.ascontiguousarray(np.moveaxis(by_row, 0, -1))

    def parameters(self) -> Array:
        """Each variant's free parameters: how far seeing a row's label pulls it towards that."""
        unseen = self.held_out(self.outputs)
        pulls = (self.outputs.sum(axis=0) - unseen) / (len(self.trainings) - 1) - unseen
        return np.asarray(np.maximum(pulls @ self.residuals(), 0))

    def prune(self) -> None:
        unseen = self.held_out(self.outputs)
        self.weights = pruned_weights(unseen, self.in_p, self.parameters(), self.weights)

    def log_ratios(self) -> Array:
        """Of shape (folds, rows)."""
        return np.asarray(self.weights @ self.outputs)

    def loss(self, log_ratio: Array) -> float:
        return float(log_loss(log_ratio + log_odds(self.in_p), self.in_p).sum())

    def gain(self) -> float:
        """The held-out log likelihood, beyond that of equal distributions."""
        return self.loss(np.zeros(len(self.in_p))) - self.loss(self.held_out(self.log_ratios()))

    def residuals(self) -> Array:
        """Each row's label less its held-out chance."""
        return self.in_p - chances(self.held_out(self.log_ratios()) + log_odds(self.in_p))

    def blends(self) -> list[Blend]:
        """The stacked model of each fold."""
        weights = {name: self.weights[np.equal(self.names, name)] for name in self._models}
        used = [name for name in weights if weights[name].any()]
        folds = range(len(self.trainings))
        return [Blend([(self._models[name][k], weights[name]) for name in used]) for k in folds]
