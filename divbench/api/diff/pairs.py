"""The pairs of columns whose dependence changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from divbench._support.arrays import Array, Indices, Mask
from divbench.api.diff.columns import Tally
from divbench.api.diff.score_tests import Sides, two_sided

_LEVEL = 0.01
_MOST_NAMED, _MOST_TESTED = 10, 30
_LEAST_CHANGE = 0.1  # of a correlation
_LEVELS_A_COLUMN = 4
# A level or the gaps take part if each sample has this share of rows with them, and without.
_LEAST_SHARE = 0.03
_FEWEST_ROWS = 20
# Features squared times rows. Beyond it, the search goes on with fewer features or rows.
_MOST_WORK, _FEWEST_SEARCHED = 1e9, 2000


@dataclass(frozen=True)
class Link:
    first: str
    second: str
    between: str
    correlation_p: float
    correlation_q: float


@dataclass(frozen=True)
class _Feature:
    """Some aspect of a column: of mean 0 and variance 1 within each sample, and NaN at a gap."""

    column: str
    label: str
    values: Array
    is_plain: bool


def changed_links(tallies: Sequence[Tally], rows: Indices, sides: Sides, tables: int) -> list[Link]:
    """The largest changes of correlation that Bonferroni's correction over all pairs leaves.

    Numbers are ranked within each sample, so that a column's own shift changes no link.
    """
    features = [each for tally in tallies for each in _features(tally, rows, sides.in_p)]
    features.sort(key=lambda each: not each.is_plain)
    del features[int((_MOST_WORK / min(len(rows), _FEWEST_SEARCHED)) ** 0.5) :]
    owners = np.unique([each.column for each in features], return_inverse=True)[1]
    if len(features) < 2 or not owners.any():
        return []
    # The two samples' correlations, on as many rows as can be afforded.
    most = int(_MOST_WORK / len(features) ** 2 / 2)
    halves = [np.flatnonzero(side)[:most] for side in (sides.in_p, ~sides.in_p)]
    matrices = [np.array([each.values[half] for each in features], np.float32) for half in halves]
    p, q = (np.nan_to_num(each) @ np.nan_to_num(each).T / each.shape[1] for each in matrices)
    first, second = np.nonzero(owners[:, None] < owners)
    gaps = np.abs(p - q)[first, second]
    found: dict[frozenset[str], Link] = {}
    tested = 0
    for k in np.argsort(-gaps, kind="stable")[: _MOST_TESTED**2]:
        one, other = features[first[k]], features[second[k]]
        if (pair := frozenset([one.column, other.column])) in found:
            continue
        if gaps[k] < _LEAST_CHANGE or len(found) == _MOST_NAMED or tested == _MOST_TESTED:
            break
        tested += 1
        if link := _confirmed(one, other, sides, len(gaps) * tables):
            found[pair] = link
    return sorted(found.values(), key=lambda each: -abs(each.correlation_p - each.correlation_q))


def _confirmed(one: _Feature, other: _Feature, sides: Sides, pairs: int) -> Link | None:
    known = ~np.isnan(one.values + other.values)
    sides = sides.take(known)
    x, y = (_scaled_within(each.values[known], sides.in_p) for each in (one, other))
    if x is None or y is None:
        return None
    before, after = (float(np.mean((x * y)[side])) for side in (sides.in_p, ~sides.in_p))
    if abs(before - after) < _LEAST_CHANGE or two_sided(sides.z_score(x * y)) * pairs > _LEVEL:
        return None
    one, other = sorted([one, other], key=lambda each: each.column)
    return Link(one.column, other.column, f"{one.label} with {other.label}", before, after)


def _features(tally: Tally, rows: Indices, in_p: Mask) -> Iterator[_Feature]:
    name, codes = tally.column.name, tally.codes[rows]
    is_gap = codes == len(tally.values)
    aspects: list[tuple[str, Array]] = []
    if tally.is_number and len(tally.values) > 1:
        scores = np.zeros(len(codes))
        for side in (in_p & ~is_gap, ~in_p & ~is_gap):
            counts = np.bincount(codes[side])
            scores[side] = ndtri((np.cumsum(counts) - counts / 2)[codes[side]] / side.sum())
        aspects.append((name, scores))
        if len(tally.values) > _LEVELS_A_COLUMN:  # for a link that rises and falls
            aspects.append((f"extreme {name}", np.abs(scores)))
    elif not tally.is_number:
        commonest = np.argsort(-tally.counts, kind="stable")
        for code in commonest[: 1 if len(commonest) == 2 else _LEVELS_A_COLUMN]:
            if _is_common(codes == code, in_p):
                aspects.append((f"{name} = {tally.name_of(code)}", 1.0 * (codes == code)))
    for label, values in aspects:
        if (scaled := _scaled_within(values[~is_gap], in_p[~is_gap])) is not None:
            values[~is_gap], values[is_gap] = scaled, np.nan
            yield _Feature(name, label, values, label == name)
    if _is_common(is_gap, in_p) and (scaled := _scaled_within(1.0 * is_gap, in_p)) is not None:
        yield _Feature(name, f"gaps in {name}", scaled, False)


def _is_common(holds: Mask, in_p: Mask) -> bool:
    return all(_LEAST_SHARE <= holds[side].mean() <= 1 - _LEAST_SHARE for side in (in_p, ~in_p))


def _scaled_within(values: Array, in_p: Mask) -> Array | None:
    """None if a sample has too few rows, or one value."""
    scaled = np.empty(len(values))
    for side in (in_p, ~in_p):
        own = values[side]
        if len(own) < _FEWEST_ROWS or (spread := own.std()) < 1e-9:
            return None
        scaled[side] = (own - own.mean()) / spread
    return scaled
