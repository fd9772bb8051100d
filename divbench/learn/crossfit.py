"""Predict a target from a table, and score every row by models that never saw its group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench._support.parallel import in_threads, serial_algebra
from divbench.data.sample import Sample
from divbench.learn.features import Encoder, Features
from divbench.learn.growth import Progress, grow, progress_of
from divbench.learn.information import InformationGain, information_gain
from divbench.learn.learners import FEWEST_ROWS_OF_A_CLASS, Learner
from divbench.learn.pooling import Pool
from divbench.learn.recurrence import add_recurrence
from divbench.learn.stack import Blend, Stack
from divbench.learn.targets import Target
from divbench.learn.training import training_rows

# The number of folds, from so many rows in the smaller half. With many, a fit needs fewer.
_FOLDS = ((10_000, 2), (4000, 3), (0, 5))
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Scorer:
    """The mean score of the folds' stacks and of their start, at any rows with these columns."""

    names: tuple[str, ...]
    encoder: Encoder | None
    blends: list[Blend]
    start: Scorer | None

    def __call__(self, rows: Sample | Array) -> Array:
        rows = own = Sample.of(rows)
        if rows.names != self.names and set(self.names) <= set(rows.names):
            own = rows.select([rows.names.index(name) for name in self.names])
        with serial_algebra():
            scores = self.of_folds(self.blends, own, np.arange(len(rows)))
        return scores if self.start is None else scores + self.start(rows)

    def of_folds(self, blends: list[Blend], sample: Sample, rows: Indices) -> Array:
        if (encoder := self.encoder) is None:
            return np.zeros((len(rows), *blends[0].target.shape))

        def score(chunk: Indices) -> Array:
            features = encoder(sample.take(chunk))
            return np.asarray(np.mean([blend(features) for blend in blends], axis=0))

        chunks = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        return np.concatenate(list(in_threads(score, chunks, len(rows) * len(self.names))))


@dataclass(frozen=True)
class CrossFit:
    """A fitted stack. Every array follows the rows as they were given.

    target : with its weights, and the start's scores.
    added : each row's held-out score, beyond the start's.
    order : the position of each of the `pool`'s rows.
    training : the rows that the learners were fitted to, if there was anything to fit.
    """

    target: Target
    added: Array
    scorer: Scorer
    progress: Progress
    pool: Pool
    order: Indices
    training: tuple[Features, Target] | None = None

    @cached_property
    def scores(self) -> Array:
        """Held out. For two classes, log(p(x | 1) / p(x | 0))."""
        return self.added if self.target.start is None else self.added + self.target.start

    @cached_property
    def log_likelihoods(self) -> Array:
        """Held out, one for each row."""
        return -self.target.losses(self.added)

    @property
    def predictions(self) -> Array:
        """Held out: probabilities of shape (rows, classes), or means."""
        return self.target.predictions(self.scores)

    def predict(self, rows: Sample) -> Array:
        """As `predictions`, for new rows."""
        return self.target.predictions(self.scorer(rows))

    @property
    def folds(self) -> Indices:
        return self.pool.folds[np.argsort(self.order)]

    @property
    def units(self) -> Indices:
        """Each row's subject, block or set of copies, or else itself; numbered from 0."""
        return self.pool.units[np.argsort(self.order)]

    @cached_property
    def information(self) -> InformationGain:
        """What the features tell of the target, beyond the start."""
        return information_gain(
            self.target.take(self.order), self.added[self.order], self.pool, self.progress
        )

    def standard_error(self, terms: Array) -> float:
        """Of the weighted mean of one term a row, with groups counted whole."""
        return self.pool.standard_error(terms[self.order], self.target.fixed_strata[self.order])


def cross_fit(
    features: Sample,
    target: Target,
    context: Context,
    *,
    start: CrossFit | None = None,
    learners: Sequence[Learner] | None = None,
    assess: bool = True,
) -> CrossFit:
    """Stack cross-fitted learners (Wolpert 1992; van der Laan, Polley and Hubbard 2007).

    Folds go by the sample's groups and order in time, and the likelihood by its weights. The
    learners add to the scores of `start`, a fit of the same target to other columns. Without
    `assess` it is quicker, and `information` has no allowance for what is still to be learnt.

    >>> from divbench.learn import Classes
    >>> x = np.random.default_rng(0).normal(size=(300, 2))
    >>> fit = cross_fit(Sample.of(x), Classes(x[:, 0] > 0), Context(0))
    >>> fit.predict(Sample.of([[2.0, 0.0]])).argmax(axis=1)
    array([1])
    """
    if features.weights is not None:
        target = target.weighted(features.weights / features.weights.mean())
    if start is not None:
        target = replace(target, start=start.scores)
    fewest = np.bincount(target.halves, minlength=2).min()
    folds, rng = next(n for least, n in _FOLDS if fewest >= least), context.generator("folds")
    pool, order = Pool.of_halves(features, target.halves, rng, folds, target.strata)
    scorer = Scorer(
        features.names, None, [Blend([], target.take(order[:1]))], start.scorer if start else None
    )
    if not features.columns or fewest < FEWEST_ROWS_OF_A_CLASS:
        return CrossFit(target, target.zeros(), scorer, Progress(rows=len(pool)), pool, order)
    # With too few groups to fill the folds, the fit can only describe these rows.
    if pool.design.are_too_few and not features.is_independent:
        alone = replace(features, subjects=None, copies=None, serial=False)
        fit = cross_fit(alone, target, context, start=start, learners=learners, assess=assess)
        return replace(fit, pool=replace(fit.pool, design=pool.design))

    with serial_algebra():
        chosen, evidence = training_rows(pool, target.take(order))
        rows, fitted = order[chosen], replace(target.take(order[chosen]), weights=evidence)
        encoder = Encoder(sample := features.take(rows), fitted.halves, pool.arrange)
        assigned = pool.folds[chosen]
        in_use = np.unique(assigned)
        splits = [(np.flatnonzero(assigned != k), np.flatnonzero(assigned == k)) for k in in_use]
        stack = Stack(encoder(sample), fitted, splits)
        units, progress = pool.units[chosen], Progress()
        steps = grow(stack, learners, units, context)
        scoring = fitted.with_shares_of(target)
        if assess:
            progress = progress_of(stack, steps, scoring, units)
            progress = replace(progress, is_outside=not all(e.calibrated for e in learners or ()))
        unseen, most = add_recurrence(stack, units) if learners is None else (0.0, 0.0)
        # Kish's size again, as a class of few effective rows may have half of the weight.
        worth = float(scoring.weights.sum() ** 2 / np.sum(scoring.weights**2 / evidence))
        progress = replace(progress, unseen=unseen, most_unseen=most, rows=worth)
        blends = [stack.blend(*each) for each in enumerate(stack.weights_by_fold())]
        scorer = replace(scorer, encoder=encoder, blends=blends)

        added, is_scored = target.zeros(), np.zeros(len(pool), np.bool_)
        added[rows], is_scored[chosen] = stack.nested_scores(), True
        for fold, blend in zip(in_use, blends, strict=True):
            if len(others := order[~is_scored & (pool.folds == fold)]):
                added[others] = scorer.of_folds([blend], features, others)
    return CrossFit(target, added, scorer, progress, pool, order, (stack.features, fitted))
