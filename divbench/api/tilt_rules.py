"""Seeded rules that score the rows of any table of numbers, categories and gaps.

A score depends on nothing but the row's own values, so equal rows get equal scores. A rule gives
the scores and the columns that it used, or None if the table has no columns that suit it.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations, islice
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from divbench._support.arrays import Array, Indices, Mask

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Scores: TypeAlias = tuple[Array, list[str]] | None

_MANY_LEVELS = 5
_MANY_VALUES = 10
# A column of categories with fewer is an id, whose effects nobody could learn.
_ROWS_PER_LEVEL = 10
_FEWEST_GAPS = 0.02  # as a share of the rows
_SUBGROUP_EFFECTS = (1.0, -1.0, 0.7)
_SUBGROUP_SHARES = (0.1, 0.35)
# A ratio whose correlation with one of its columns is higher says little else.
_HIGHEST_CORRELATION = 0.85
_TRIES = 200


def _levels(table: DataFrame, rng: np.random.Generator) -> Scores:
    """An effect for each level, in one of the two most varied categories."""
    names = _categories(table, _MANY_LEVELS)
    if not names:
        return None
    alike = {name: np.square(np.bincount(_codes(table[name]))).sum() for name in names}
    names.sort(key=alike.__getitem__)
    name = names[rng.integers(len(names[:2]))]
    return _effects(table[name], rng), [name]


def _gaps(table: DataFrame, rng: np.random.Generator) -> Scores:
    """An effect for a gap in each column. They share a sign, since gaps often come together."""
    gaps = table.isna()
    gaps = gaps.loc[:, gaps.any() & ~gaps.all()]
    if (gaps != (gaps.mean() > 0.5)).any(axis=1).mean() < _FEWEST_GAPS:
        return None
    effects = rng.choice([-1, 1]) * rng.uniform(0.5, 1.5, gaps.shape[1])
    return gaps.to_numpy(float) @ effects, list(gaps.columns)


def _subgroups(table: DataFrame, rng: np.random.Generator) -> Scores:
    """An effect for each of three subgroups, which two or three conditions define."""
    names = _numbers(table, 2) + _categories(table, 2)
    if len(names) < 2:
        return None
    score, used, effects = np.zeros(len(table)), [], list(_SUBGROUP_EFFECTS)
    for _ in range(_TRIES):
        chosen = _shuffled(names, rng)[: rng.integers(2, 4)]
        inside = np.all([_condition(table[name], rng) for name in chosen], axis=0)
        if _SUBGROUP_SHARES[0] <= inside.mean() <= _SUBGROUP_SHARES[1]:
            score += effects.pop() * inside
            used += chosen
        if not effects:
            return score, list(dict.fromkeys(used))
    return None


def _ratio(table: DataFrame, rng: np.random.Generator) -> Scores:
    """The rank of one positive column divided by another."""
    positive = [name for name in _numbers(table, _MANY_VALUES) if (table[name] > 0).mean() > 0.9]
    for names in islice(combinations(_shuffled(positive, rng), 2), _TRIES):
        top, bottom = (table[name].astype(float) for name in names)
        score = _normal_scores(top / bottom)
        if score.std() > 0:
            alone = [np.corrcoef(score, _normal_scores(each))[0, 1] for each in (top, bottom)]
            if np.abs(alone).max() < _HIGHEST_CORRELATION:
                return score, list(names)
    return None


def _slopes(table: DataFrame, rng: np.random.Generator) -> Scores:
    """A category times a number: each level has its own slope, and the slopes average 0."""
    categories, numbers = _categories(table, 2), _numbers(table, _MANY_VALUES)
    if not categories or not numbers:
        return None
    category, number = _shuffled(categories, rng)[0], _shuffled(numbers, rng)[0]
    slopes = _effects(table[category], rng)
    return (slopes - slopes.mean()) * _normal_scores(table[number]), [category, number]


def _smooth(table: DataFrame, rng: np.random.Generator) -> Scores:
    """A slow wave in each of up to four numbers."""
    names = _shuffled(_numbers(table, _MANY_VALUES), rng)[:4]
    if not names:
        return None
    waves = [np.sin(_normal_scores(table[name]) + rng.uniform(0, 2 * np.pi)) for name in names]
    return np.sum(waves, axis=0), names


RULES: dict[str, Callable[[DataFrame, np.random.Generator], Scores]] = {
    "levels": _levels,
    "gaps": _gaps,
    "subgroups": _subgroups,
    "ratio": _ratio,
    "slopes": _slopes,
    "smooth": _smooth,
}


def _numbers(table: DataFrame, fewest_values: int) -> list[str]:
    return [name for name in _varied(table, fewest_values) if table[name].dtype.kind in "iuf"]


def _categories(table: DataFrame, fewest_levels: int) -> list[str]:
    return [
        name
        for name in _varied(table, fewest_levels)
        if table[name].dtype.kind in "Ob" and table[name].nunique() * _ROWS_PER_LEVEL <= len(table)
    ]


def _varied(table: DataFrame, fewest_values: int) -> list[str]:
    """The columns with so many values, none of which, nor a gap, fills three rows in four."""
    counts = {name: np.bincount(_codes(table[name])) for name in table.columns}
    return [
        name
        for name, count in counts.items()
        if len(count) >= fewest_values and count.max() < 0.75 * len(table)
    ]


def _shuffled(names: list[str], rng: np.random.Generator) -> list[str]:
    return [names[j] for j in rng.permutation(len(names))]


def _codes(column: Series) -> Indices:
    """A gap counts as one more level."""
    return np.asarray(column.factorize(use_na_sentinel=False)[0], dtype=np.intp)


def _effects(column: Series, rng: np.random.Generator) -> Array:
    codes = _codes(column)
    return rng.standard_normal(int(codes.max()) + 1)[codes]


def _condition(column: Series, rng: np.random.Generator) -> Mask:
    """One side of a threshold, or a set of levels, that holds about half of the rows."""
    values = _normal_scores(column) if column.dtype.kind in "iuf" else _effects(column, rng)
    values = rng.choice([-1, 1]) * values
    threshold = np.quantile(values, rng.uniform(0.3, 0.7))
    return np.asarray(values > threshold if threshold < values.max() else values == threshold)


def _normal_scores(column: Series) -> Array:
    """A gap gets 0."""
    from scipy.special import ndtri

    ranks = column.astype(float).rank().to_numpy()
    return np.asarray(np.nan_to_num(ndtri(ranks / (column.count() + 1))))
