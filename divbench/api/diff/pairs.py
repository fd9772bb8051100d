"""The pairs of columns whose dependence changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.columns import Tally, normal_scores_of
from divbench.api.diff.score_tests import Sides, two_sided

_LEVEL = 0.01
_MOST_NAMED, _MOST_TESTED = 10, 30
_LEAST_CHANGE = 0.1  # of a correlation
_LEVELS_A_COLUMN = 4
# A level, or being missing, takes part if each sample has this share of rows with it and without.
_LEAST_SHARE = 0.03
_FEWEST_ROWS = 20
# Features squared times rows. Beyond it, the search goes on with fewer features or rows.
_MOST_WORK, _FEWEST_SEARCHED = 1e9, 2000


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    between: str
    correlation_p: float
    correlation_q: float


@dataclass(frozen=True)
class _Feature:
    """Some aspect of a column: of mean 0 and variance 1 within each sample, and NaN if missing."""

    column: str
    label: str
    values: Array
    is_plain: bool


def changed_pairs(tallies: Sequence[Tally], rows: Indices, sides: Sides, tables: int) -> list[Pair]:
    """The largest changes of correlation that Bonferroni's correction over all pairs leaves.

    Numbers are ranked within each sample, so that a column's own shift changes no pair.
    """
    features = [each for tally in tallies for each in _features(tally, rows, sides)]
    features.sort(key=lambda each: not each.is_plain)
    del features[int((_MOST_WORK / min(len(rows), _FEWEST_SEARCHED)) ** 0.5) :]
    owners = np.unique([each.column for each in features], return_inverse=True)[1]
    if len(features) < 2 or not owners.any():
        return []
    # The two samples' correlations, on as many rows as can be afforded.
    most = int(_MOST_WORK / len(features) ** 2 / 2)
    halves = [np.flatnonzero(side)[:most] for side in (sides.in_p, ~sides.in_p)]
    p, q = (_correlations(features, half, sides.weights[half]) for half in halves)
    first, second = np.nonzero(owners[:, None] < owners)
    changes = np.abs(p - q)[first, second]
    found: dict[frozenset[str], Pair] = {}
    tested = 0
    for k in np.argsort(-changes, kind="stable")[: _MOST_TESTED**2]:
        one, other = features[first[k]], features[second[k]]
        if (pair := frozenset([one.column, other.column])) in found:
            continue
        if changes[k] < _LEAST_CHANGE or len(found) == _MOST_NAMED or tested == _MOST_TESTED:
            break
        tested += 1
        if confirmed := _confirmed(one, other, sides, len(changes) * tables):
            found[pair] = confirmed
    return sorted(found.values(), key=lambda each: -abs(each.correlation_p - each.correlation_q))


def _correlations(features: Sequence[_Feature], rows: Indices, weights: Array) -> Array:
    roots = np.sqrt(weights / weights.sum())
    matrix = np.nan_to_num(np.array([each.values[rows] * roots for each in features], np.float32))
    return np.asarray(matrix @ matrix.T)


def _confirmed(one: _Feature, other: _Feature, sides: Sides, pairs: int) -> Pair | None:
    known = ~np.isnan(one.values + other.values)
    sides = sides.take(known)
    x, y = (_scaled_within(each.values[known], sides) for each in (one, other))
    if x is None or y is None:
        return None
    before, after = sides.means(x * y)
    if abs(before - after) < _LEAST_CHANGE or two_sided(sides.z_score(x * y)) * pairs > _LEVEL:
        return None
    one, other = sorted([one, other], key=lambda each: each.column)
    return Pair(one.column, other.column, f"{one.label} with {other.label}", before, after)


def _features(tally: Tally, rows: Indices, sides: Sides) -> Iterator[_Feature]:
    name, codes = tally.column.name, tally.codes[rows]
    is_missing = codes == len(tally.values)
    aspects: list[tuple[str, Array]] = []
    if tally.is_number and len(tally.values) > 1:
        p, q = (np.append(normal_scores_of(e[:-1]), 0) for e in sides.counts(codes, len(tally.p)))
        scores = np.where(sides.in_p, p[codes], q[codes])
        aspects.append((name, scores))
        if len(tally.values) > _LEVELS_A_COLUMN:  # for a dependence that rises and falls
            aspects.append((f"extreme {name}", np.abs(scores)))
    elif not tally.is_number:
        commonest = np.argsort(-tally.counts, kind="stable")
        for code in commonest[: 1 if len(commonest) == 2 else _LEVELS_A_COLUMN]:
            if tally.nameable[code] and _is_common(codes == code, sides):
                aspects.append((f"{name} = {tally.name_of(code)}", 1.0 * (codes == code)))
    known = sides.take(~is_missing)
    for label, values in aspects:
        if (scaled := _scaled_within(values[~is_missing], known)) is not None:
            values[~is_missing], values[is_missing] = scaled, np.nan
            yield _Feature(name, label, values, label == name)
    scaled = _scaled_within(1.0 * is_missing, sides) if _is_common(is_missing, sides) else None
    if scaled is not None:
        yield _Feature(name, f"missing {name}", scaled, False)


def _is_common(holds: Mask, sides: Sides) -> bool:
    return all(_LEAST_SHARE <= share <= 1 - _LEAST_SHARE for share in sides.means(holds))


def _scaled_within(values: Array, sides: Sides) -> Array | None:
    """None if a sample has too few rows, or one value."""
    if np.bincount(sides.in_p, minlength=2).min() < _FEWEST_ROWS:
        return None
    centred = values - np.where(sides.in_p, *sides.means(values))
    spreads = np.sqrt(sides.means(centred**2))
    return centred / np.where(sides.in_p, *spreads) if spreads.min() > 1e-9 else None
