"""Which columns of two samples differ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.learn.scores import Shuffles, normal_scores, standardised

_MOST_ROWS = 20_000  # a side
_MOST_PAIRED_COLUMNS = 100
_MOST_NAMED = 5
_DRAWS = 499
# For each of the two kinds of change, the chance of naming a column when nothing differs.
_NAMING_LEVEL = 0.005
# A column is named while its effect is at least this share of the largest.
_NOTABLE_SHARE = 0.2
# A level or an exact value is counted if it has this many rows, and is among the commonest.
_FEWEST_ROWS_OF_A_VALUE = 3
_MOST_COUNTED_CELLS = 1_000_000  # rows times values, for each column


@dataclass(frozen=True)
class _Change:
    """One way in which a column may differ. `scores` are as `Shuffles.squared_scores` gives."""

    scores: Array
    effect: float
    name: str


def differing_columns(p: Sample, q: Sample, rng: np.random.Generator) -> list[str]:
    """Up to five columns whose own distribution, or whose link with another, differs most.

    Where one level, one exact value or the gaps make most of a change, the name says so, as in
    "shop=north" or "income (gaps)". Only changes that stand out from all that were tested count,
    so equal distributions get an empty list 99 times in 100. Links are sought among the 100
    columns that differ most alone.
    """
    p, q = (each.take(rng.permutation(len(each))[:_MOST_ROWS]) for each in (p, q))
    pooled = p.followed_by(q)
    in_p = np.arange(len(pooled)) < len(p)
    units = np.arange(len(pooled)) if pooled.subjects is None else pooled.subjects
    shuffles = Shuffles(in_p, units, _DRAWS, rng)

    changes = [
        _changes(values, column, in_p, shuffles)
        + _many_values(values, column, in_p, units, shuffles)
        for values, column in zip(pooled.values.T, pooled.columns, strict=True)
    ]
    own = np.array([np.max([each.scores for each in found], axis=0) for found in changes])
    by_chance = np.quantile(own[:, 1:].max(axis=0), 1 - _NAMING_LEVEL)
    names, effects = list(pooled.names), np.zeros(len(changes))
    for j, found in enumerate(changes):
        if clear := [each for each in found if each.scores[0] > by_chance]:
            largest = max(clear, key=lambda each: each.effect)
            names[j], effects[j] = largest.name, largest.effect

    # Ranked within each sample, a column's own change cannot pass for a change of its links,
    # unless it is one of ties: gaps, a level or an exact value.
    plain = np.array(names) == np.array(pooled.names)
    paired = [j for j in np.argsort(-own[:, 0]) if plain[j]][:_MOST_PAIRED_COLUMNS]
    if paired:
        numbers = _as_numbers(pooled.select(paired))
        within = np.vstack([_ranks(numbers[side]) for side in (in_p, ~in_p)])
        within[:, ~within[in_p].any(axis=0) | ~within[~in_p].any(axis=0)] = 0
        effects[paired] = np.maximum(effects[paired], _link_effects(within, in_p, shuffles))

    order = np.argsort(-effects, kind="stable")[:_MOST_NAMED]
    return [names[j] for j in order if effects[j] > _NOTABLE_SHARE * effects.max()]


def _changes(values: Array, column: Column, in_p: Mask, shuffles: Shuffles) -> list[_Change]:
    """In the gaps, in the shape of a number's distribution, and in the counts of its values."""

    def largest(features: Array, name: str) -> _Change:
        scores = shuffles.squared_scores(features).max(axis=1)
        return _Change(scores, float(_effect(features, in_p).max()), name)

    found = [largest(np.isnan(values)[:, None].astype(np.float64), f"{column.name} (gaps)")]
    if column.levels is None:
        z = _ranks(values[:, None])
        curves = [z, z**2, np.sin(2 * z), np.cos(2 * z), np.sin(4 * z), np.cos(4 * z)]
        known = ~np.isnan(values)[:, None]
        if known.any():  # a gap is put at each curve's mean, so that it moves none
            filled = [np.where(known, each, each[known].mean()) for each in curves]
            found.append(largest(np.hstack(filled), column.name))
    return found + _counts(values, column, in_p, shuffles)


def _counts(values: Array, column: Column, in_p: Mask, shuffles: Shuffles) -> list[_Change]:
    known = ~np.isnan(values)
    distinct, counts = np.unique(values[known], return_counts=True)
    common = np.argsort(-counts, kind="stable")[: _MOST_COUNTED_CELLS // len(values)]
    common = common[counts[common] >= _FEWEST_ROWS_OF_A_VALUE]
    if not len(common) or (column.levels is None and len(distinct) <= 2):
        return []
    shares = counts[common] / known.sum()
    indicators = np.where(known[:, None], values[:, None] == distinct[common], shares)
    scores, effects = shuffles.squared_scores(indicators), _effect(indicators, in_p) * (1 - shares)
    # Pearson's statistic, whose cube root is nearly normal (Wilson and Hilferty, 1931).
    root = np.cbrt(scores.sum(axis=1, keepdims=True))
    together = np.maximum(root - root[1:].mean(), 0)[:, 0] ** 2 / (root[1:].var() or np.inf)
    by_chance = len(common) * (1 / in_p.sum() + 1 / (~in_p).sum())
    effect, name = max(effects.sum() - by_chance, effects.max()), column.name
    if len(distinct) > 2 and 2 * effects.max() > effect:
        value = distinct[common[effects.argmax()]]
        name += f"={value:.10g}" if column.levels is None else f"={column.levels[int(value)]}"
    return [_Change(np.maximum(together, scores.max(axis=1)), float(effect), name)]


def _many_values(
    values: Array, column: Column, in_p: Mask, units: Indices, shuffles: Shuffles
) -> list[_Change]:
    """Of too many values to count, half the rows say which lean to P, and the rest test that."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if np.count_nonzero(counts >= _FEWEST_ROWS_OF_A_VALUE) * len(values) <= _MOST_COUNTED_CELLS:
        return []
    tested = (units % 2 == 0) & ~np.isnan(values)
    learnt = (units % 2 == 1) & ~np.isnan(values)
    if len(np.unique(in_p[tested])) < 2:
        return []
    leaning = np.bincount(codes, (in_p - in_p[tested].mean()) * learnt) / counts
    feature = np.where(tested, leaning[codes] - leaning[codes[tested]].mean(), 0)[:, None]
    effect = float(_effect(feature[tested], in_p[tested])[0])
    return [_Change(shuffles.squared_scores(feature)[:, 0], effect, column.name)]


def _as_numbers(sample: Sample) -> Array:
    """A category counts as whether it has its commonest level."""
    values = sample.values.copy()
    for j in np.flatnonzero(sample.is_category):
        known = ~np.isnan(values[:, j])
        commonest = np.bincount(values[known, j].astype(np.intp), minlength=1).argmax()
        values[known, j] = values[known, j] == commonest
    return values


def _ranks(values: Array) -> Array:
    """Normal scores, with 0 for a gap."""
    scores = np.zeros(values.shape)
    for j, column in enumerate(values.T):
        if (known := ~np.isnan(column)).any():
            scores[known, j] = normal_scores(column[known, None])[:, 0]
    return scores


def _effect(features: Array, in_p: Mask) -> Array:
    """The squared difference of the samples' means, in pooled deviations."""
    scaled = standardised(features)
    return np.asarray((scaled[in_p].mean(axis=0) - scaled[~in_p].mean(axis=0)) ** 2)


def _link_effects(z: Array, in_p: Mask, shuffles: Shuffles) -> Array:
    """For each column, the largest clear change in its correlation with another or its square."""
    d, size = z.shape[1], np.abs(z) - np.abs(z).mean(axis=0)
    scores, effects, chance = np.zeros((2, d, d)), np.zeros((2, d, d)), np.zeros(_DRAWS)
    for j in range(d):
        for kind, products in enumerate((z[:, [j]] * z[:, :j], size[:, [j]] * z)):
            if kind:
                products[:, j] = 0
            found, width = shuffles.squared_scores(products), products.shape[1]
            scores[kind, j, :width], effects[kind, j, :width] = found[0], _effect(products, in_p)
            chance = np.maximum(chance, found[1:].max(axis=1, initial=0))
    clear = np.max(effects * (scores > np.quantile(chance, 1 - _NAMING_LEVEL)), axis=0)
    return np.asarray(np.maximum(clear.max(axis=0), clear.max(axis=1)))
