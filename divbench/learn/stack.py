"""Cross-fitted models and their non-negative weights, to which further models can be added."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench._support.parallel import Job, Threads, in_threads
from divbench.learn.agreement import Agreement
from divbench.learn.features import Features
from divbench.learn.folds import Splits, held_out_folds
from divbench.learn.learners import Learner, Model
from divbench.learn.solvers import combined, stack_weights
from divbench.learn.targets import Target

# A fold's model, and its held-out outputs.
_Turn = tuple[Model, Array]

_FEWEST_ROWS_TO_RACE_ON = 200
# The log likelihood that a model must be on course to add, over all folds.
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 2.5, 0.004
# A model that brings more free parameters than this must earn so much log likelihood for each,
# up to a limit.
_FREE_BURDEN, _PRICE_A_PARAMETER, _HIGHEST_PRICE = 8, 0.1, 5


def outputs_of(model: Model, rows: Features, target: Target) -> Array:
    """Of shape (variants, rows, ...)."""
    return target.damped(np.reshape(model(rows), (-1, len(rows), *target.shape)))


@dataclass(frozen=True)
class Blend:
    """Models, each with the weights of its variants. `target` says only what kind they predict."""

    parts: list[tuple[Model, Array]]
    target: Target

    def __call__(self, rows: Features) -> Array:
        scores = np.zeros((len(rows), *self.target.shape))
        for model, weights in self.parts:
            scores += combined(weights, outputs_of(model, rows, self.target))
        return scores


class Stack:
    """`outputs[variant, fold, row]` comes from the model that never saw that fold's rows."""

    def __init__(
        self, features: Features, target: Target, splits: Splits, races: bool = True
    ) -> None:
        self._races = races
        self.features, self.target, self.splits = features, target, splits
        self._folds = held_out_folds(splits, len(target))
        self._training = [(features.take(rows), target.take(rows)) for rows, _ in splits]
        self._held_out = [features.take(rows) for _, rows in splits]
        self.outputs = np.empty((0, len(splits), len(target), *target.shape))
        self.unseen = np.empty((0, len(target), *target.shape))  # the held-out part of `outputs`
        self.weights = np.empty(0)
        self.names: list[str] = []  # of each variant's model
        self._by_fold: tuple[Array, Array] | None = None  # with the weights that they came from
        self._models: dict[str, Sequence[Model]] = {}

    def fit(self, learner: Learner, fold: int, context: Context) -> Model:
        return learner.fit(*self._training[fold], context.child(learner.name, fold))

    def enter(self, learners: Sequence[Learner], context: Context) -> None:
        """Add those that apply, in turn. Other cores fit the later ones meanwhile."""
        with Threads(self.features.cells) as threads:

            def start(learner: Learner, folds: range) -> list[Job[_Turn]]:
                return [threads.start(partial(self._turn, learner, k, context)) for k in folds]

            # A raced learner's later folds are seldom needed, so they wait for its first. The
            # last learners are the slowest, so they start first.
            counts = {e: 1 if e.raced and self._races else len(self.splits) for e in learners}
            early = {each: start(each, range(counts[each])) for each in reversed(learners)}
            for learner, jobs in reversed(early.items()):
                with suppress(NotApplicable):
                    self._race(learner, jobs, partial(start, learner))
                for job in jobs:
                    job.cancel()

    def _turn(self, learner: Learner, fold: int, context: Context) -> _Turn:
        model = self.fit(learner, fold, context)
        return model, outputs_of(model, self._held_out[fold], self.target)

    def _race(
        self, learner: Learner, jobs: list[Job[_Turn]], start: Callable[[range], list[Job[_Turn]]]
    ) -> None:
        """Add the models, unless the folds so far show that they add nothing."""
        models, unseen, folds = [], [], len(self.splits)
        needed = max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * self.gain()) / len(self.target)
        for fold in range(folds):
            model, outputs = jobs[fold].result()
            models.append(model)
            unseen.append(outputs)
            rows = np.concatenate([held_out for _, held_out in self.splits[: fold + 1]])
            is_raced = learner.raced and self._races and fold + 1 < folds
            is_judged = is_raced and len(rows) >= _FEWEST_ROWS_TO_RACE_ON
            if is_judged and self.would_gain(np.hstack(unseen), rows) < needed * len(rows):
                return
            jobs += start(range(len(jobs), folds))

        def at_training(fold: int) -> Array:
            return outputs_of(models[fold], self._training[fold][0], self.target)

        outputs = np.zeros((len(unseen[0]), *self.outputs.shape[1:]))
        for fold, seen in enumerate(in_threads(at_training, range(folds), self.features.cells)):
            training, held_out = self.splits[fold]
            outputs[:, fold, training], outputs[:, fold, held_out] = seen, unseen[fold]
        self.add(learner.name, models, outputs)

    def would_gain(self, unseen: Array, rows: Indices, price: float = 0.0) -> float:
        """The log likelihood that further variants would add at these rows, less their `price`."""
        current, target = self.scores()[rows][None], self.target.take(rows)
        alone, loss = stack_weights(current, target, np.ones(1))
        start = np.append(alone, np.zeros(len(unseen)))
        weights, lower = stack_weights(np.vstack([current, unseen]), target, start)
        return loss - lower - price * np.count_nonzero(weights[1:])

    def add(self, name: str, models: Sequence[Model], outputs: Array) -> None:
        """Add a model for each fold, with `outputs` of the shape (variants, folds, rows, ...)."""
        self.outputs = np.concatenate([self.outputs, outputs])
        self.unseen = np.concatenate([self.unseen, self.held_out(outputs)])
        self.names += [name] * len(outputs)
        self._models[name] = models
        start = np.append(self.weights, np.zeros(len(outputs)))
        self.weights = stack_weights(self.unseen, self.target, start)[0]

    def held_out(self, outputs: Array) -> Array:
        """From the shape (variants, folds, rows, ...), each row's in the fold that left it out."""
        return np.ascontiguousarray(outputs[:, self._folds, np.arange(len(self._folds))])

    def scores(self) -> Array:
        """Held out."""
        return combined(self.weights, self.unseen)

    def scores_by_fold(self) -> Array:
        return combined(self.weights, self.outputs)

    def gain(self) -> float:
        """The held-out log likelihood, beyond that of a score of 0."""
        return self.target.loss(self.target.zeros()) - self.target.loss(self.scores())

    def agreement(self, units: Indices) -> Agreement:
        """Between neighbours' held-out residuals."""
        return Agreement.of(self.features, *self.target.derivatives(self.scores()), units)

    def weight_of(self, *names: str) -> float:
        return float(self.weights[np.isin(self.names, names)].sum())

    def parameters(self) -> Array:
        """Each variant's free parameters: how far seeing a row's target pulls it towards that."""
        pulls = (self.outputs.sum(axis=1) - self.unseen) / (len(self.splits) - 1) - self.unseen
        gradient = self.target.derivatives(self.scores())[0]
        return np.asarray(np.maximum(pulls.reshape(-1, gradient.size) @ gradient.ravel(), 0))

    def prune(self) -> None:
        """Drop the variants that bring many free parameters and little gain.

        By chance, a badly overfitted model often earns a sliver of weight. That is harmless to the
        fit, but its optimism would be taken for something that the fit has yet to reach.
        """
        kept, unjudged = np.ones((2, len(self.weights)), dtype=np.bool_)
        parameters, cost = (
            self.parameters(),
            stack_weights(self.unseen, self.target, self.weights)[1],
        )
        while (burdens := self.weights * parameters * unjudged).max(initial=0) > _FREE_BURDEN:
            worst = int(np.argmax(burdens))
            kept[worst] = unjudged[worst] = False
            without = np.zeros(len(kept))
            without[kept], its_cost = stack_weights(
                self.unseen[kept], self.target, self.weights[kept]
            )
            is_lighter = without @ parameters < self.weights @ parameters + 1
            price = min(_HIGHEST_PRICE, _PRICE_A_PARAMETER * burdens[worst])
            if is_lighter and its_cost - cost < price:
                self.weights, cost = without, its_cost
            else:
                kept[worst] = True

    def weights_by_fold(self) -> Array:
        """Weights that have not seen the fold's own rows, for the variants in use.

        Among few rows, that choice of variants would itself flatter the fit, so all are offered.
        """
        if self._by_fold is not None and self._by_fold[0] is self.weights:
            return self._by_fold[1]
        used = (self.weights > 0) | (len(self.target) < _FEWEST_ROWS_TO_RACE_ON)
        found = np.zeros((len(self.splits), len(self.weights)))
        for fold, weights in enumerate(found):
            rows = np.flatnonzero(self._folds != fold)
            outputs, target = self.unseen[used][:, rows], self.target.take(rows)
            weights[used] = stack_weights(outputs, target, self.weights[used])[0]
        self._by_fold = self.weights, found
        return found

    def nested_scores(self) -> Array:
        """Held out from the models and, by `weights_by_fold`, from their weights too."""
        weights, scores = self.weights_by_fold(), self.target.zeros()
        for own, (_, rows) in zip(weights, self.splits, strict=True):
            scores[rows] = combined(own, self.unseen[:, rows])
        return scores

    def blend(self, fold: int, weights: Array) -> Blend:
        """The stacked model of one fold."""
        parts = [(e[fold], weights[np.equal(self.names, name)]) for name, e in self._models.items()]
        used = [(model, own) for model, own in parts if own.any()]
        return Blend(used, self.target.take(np.arange(1)))
