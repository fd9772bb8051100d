"""Fit the stack to two samples, and score every row by models that never saw it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from divbench import Context, NotApplicable, Ratio
from divbench.contracts import Array, Indices, Mask, Sample, asks_for_context
from divbench.toolkit import Pool, Threads, in_threads
from divbench_builtin.divergences.auto.members import FINER, FLEXIBLE, RACED, STANDING
from divbench_builtin.divergences.auto.normality import trusted_kl
from divbench_builtin.divergences.auto.progress import Progress, progress_of
from divbench_builtin.divergences.auto.refining import refine
from divbench_builtin.divergences.auto.stacking import Blend, Stack
from divbench_builtin.divergences.auto.support import has_own_value
from divbench_builtin.divergences.auto.thinning import fitted_rows
from divbench_builtin.divergences.auto.views import Coordinates, Views

# The number of folds, from so many rows in the smaller sample. With many, a fit needs fewer.
_FOLDS = ((10_000, 2), (4000, 3), (0, 5))
# The kernels' weight from which a finer one is tried.
_LEADING_WEIGHT = 0.6
_ROWS_AT_ONCE = 8192
_LIBRARIES = ThreadpoolController()


def serial_algebra() -> contextlib.AbstractContextManager[object]:
    """Whole models share the cores better than BLAS does, and its sums depend on its threads."""
    limit: contextlib.AbstractContextManager[object] = _LIBRARIES.limit(limits=1, user_api="blas")
    return limit


@dataclass(frozen=True)
class Scorer:
    """The mean log ratio of the folds' stacks, at any rows."""

    arrange: Callable[[Sample], Sample]
    coordinates: Coordinates
    blends: list[Blend]

    def __call__(self, rows: Sample) -> Array:
        with serial_algebra():
            return self.of_folds(self.blends, self.arrange(rows), np.arange(len(rows)))

    def of_folds(self, blends: list[Blend], arranged: Sample, rows: Indices) -> Array:
        def score(chunk: Indices) -> Array:
            views = self.coordinates(arranged.take(chunk))
            return np.asarray(np.mean([blend(views) for blend in blends], axis=0))

        chunks = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        return np.concatenate(list(in_threads(score, chunks, len(rows) * len(arranged.columns))))


@dataclass(frozen=True)
class Fit:
    """`log_ratio` is log(p / q) at each pooled row, from models that never saw its fold.

    `has_own_value` says, for P and for Q, whether it often has a value that the other lacks.
    `gaussian_kl` holds KL(p, q) and KL(q, p) in closed form, where that can be trusted.
    """

    pool: Pool
    log_ratio: Array
    scorer: Scorer
    progress: Progress
    has_own_value: tuple[bool, bool]
    gaussian_kl: tuple[float, float] | None

    @classmethod
    def of(cls, p: Sample, q: Sample, context: Context) -> Fit:
        folds = next(count for fewest, count in _FOLDS if min(len(p), len(q)) >= fewest)
        pool = Pool.of(p, q, context.generator("auto folds"), folds)
        if pool.design.are_too_few:  # to fill the folds, so the fit can only describe these rows
            p, q = (replace(each, subjects=None, serial=False) for each in (p, q))
            fit = cls.of(p, q, context)
            return replace(fit, pool=replace(fit.pool, design=pool.design), gaussian_kl=None)
        rows = fitted_rows(pool)
        sample, in_p = pool.sample.take(rows), pool.in_p[rows]
        views = Coordinates(sample, in_p)(sample).complete()
        stack = Stack(views, in_p, pool.folds[rows])
        with Threads(sample.values.size) as threads:
            closed_form = threads.start(partial(_closed_form, views, in_p, pool))
            _enter_members(stack, context, threads)
            refine(stack, context)
            gaussian_kl = closed_form.result()
        stack.prune()

        scorer = Scorer(pool.arrange, views.coordinates, stack.blends())
        log_ratio, is_scored = np.empty(len(pool)), np.zeros(len(pool), np.bool_)
        log_ratio[rows], is_scored[rows] = stack.held_out(stack.log_ratios()), True
        for fold, blend in enumerate(scorer.blends):
            if len(others := np.flatnonzero(~is_scored & (pool.folds == fold))):
                log_ratio[others] = scorer.of_folds([blend], pool.sample, others)
        own_values = has_own_value(views, in_p), has_own_value(views, ~in_p)
        return cls(pool, log_ratio, scorer, progress_of(stack, pool, rows), own_values, gaussian_kl)


def _closed_form(views: Views, in_p: Mask, pool: Pool) -> tuple[float, float] | None:
    warped = views["warped"]
    if warped.shape[1] != len(pool.sample.columns) or pool.unit_count != len(pool):
        return None
    return trusted_kl(warped[in_p], warped[~in_p])


def _enter_members(stack: Stack, context: Context, threads: Threads) -> None:
    views, in_p = stack.views, stack.in_p
    sides = [(views.take(e[in_p[e]]), views.take(e[~in_p[e]])) for e in stack.trainings]

    def fit(member: Ratio, fold: int) -> Any:
        if asks_for_context(member.fit):
            return member.fit(*sides[fold], context=context.child(member.name, fold))
        return member.fit(*sides[fold])

    # Every member's first fold is needed. A later one is cancelled if its member loses the race.
    members, folds = (*STANDING, *RACED, *FLEXIBLE), range(len(sides))
    turns = sorted(product(members, folds), key=lambda e: e[1] > 0 and e[0] not in STANDING)
    jobs = {(each.name, fold): threads.start(partial(fit, each, fold)) for each, fold in turns}

    def fitted(name: str, fold: int) -> Any:
        return jobs[name, fold].result()

    for member in members:
        with contextlib.suppress(NotApplicable):
            stack.enter(member.name, partial(fitted, member.name), raced=member not in STANDING)
        for fold in folds:
            jobs[member.name, fold].cancel()
    if stack.weights[np.isin(stack.names, [e.name for e in FLEXIBLE])].sum() > _LEADING_WEIGHT:
        stack.enter(FINER.name, partial(fit, FINER))
