"""The share of Q's rows that are copies or near copies of P's.

A row's closeness is its distance to the nearest row of P over that to the second nearest (Lowe
2004). That allows for P's density, so rows are not copies just for lying where P is dense. P's own
rows, each left out in turn, show how close a fresh row comes by chance.
"""

from __future__ import annotations

import math

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.parallel import in_threads
from divbench.api.diff.score_tests import Sides
from divbench.data.sample import Sample
from divbench.kernels import neighbours

_NEEDED_Z = 3.1
_FEWEST_ROWS = 20
# Unless this share of P's rows are unique, fresh rows repeat them as copies would.
_LEAST_UNIQUE = 0.6
# The limits of closeness that are tried, as the shares of P's own rows that fall below them.
_CHANCE_SHARES = (0.005, 0.03, 0.2)
# Central rows come a little closer than outlying ones, so copies must multiply the chance share.
_LEAST_FACTOR = 2.5
# Rows of each sample that are looked up in all of P: as many as this many steps of work allow.
_FEWEST_PROBES, _MOST_PROBES, _WORK = 250, 2000, 2e8
_ROWS_AT_ONCE = 50_000
_LEVEL_DIMENSIONS = 6
_FARTHEST = 5.0  # standard deviations
_ROWS_FOR_SCALES = 20_000


def share_of_copies(p: Sample, q: Sample, rng: np.random.Generator) -> float | None:
    """Beyond chance, and 0 unless the excess is clear. None if copies would not show."""
    if p.copies is not None:  # or a copy in Q would be as near to two rows as to one
        p = p.take(np.sort(np.unique(p.copies, return_index=True)[1]))
    if len(p) < _FEWEST_ROWS:
        return None
    place = _Coordinates(p.take(rng.permutation(len(p))[:_ROWS_FOR_SCALES]), rng)
    count = int(np.clip(_WORK / len(p) / len(p.columns), _FEWEST_PROBES, _MOST_PROBES))
    own, other = (each.values[rng.permutation(len(each))[:count]] for each in (p, q))
    distances, sources = _three_nearest(place(np.vstack([own, other])), p, place)
    in_p = np.arange(len(distances)) < len(own)
    # The nearest row to one of P's is itself.
    first, second = np.where(in_p[:, None], distances[:, 1:], distances[:, :2]).T
    # A row that P itself repeats is no evidence: in a coarse table most are.
    closeness = np.divide(first, second, out=np.ones(len(first)), where=second > 0)
    # Rows near one row of P count as one, or a Q that is all in one spot could pass for copies.
    nearest = np.where(in_p, sources[:, :2].min(axis=1), sources[:, 0] + len(p))
    sides = Sides.of(in_p, np.unique(nearest, return_inverse=True)[1])
    best_excess = share = 0.0
    limits = np.quantile(closeness[in_p], _CHANCE_SHARES)
    for is_close in (closeness == 0, *(closeness < limit for limit in limits)):
        by_chance, seen = is_close[in_p].mean(), is_close[~in_p].mean()
        is_clear = seen > _LEAST_FACTOR * by_chance and -sides.z_score(is_close) > _NEEDED_Z
        if is_clear and seen - by_chance > best_excess:
            best_excess, share = seen - by_chance, (seen - by_chance) / (1 - by_chance)
    return float(share) if share or np.mean(first[in_p] > 0) > _LEAST_UNIQUE else None


def _three_nearest(probes: Array, p: Sample, place: _Coordinates) -> tuple[Array, Indices]:
    """In pieces, so that the coordinates of a large table are never held whole."""
    pieces = np.array_split(np.arange(len(p)), math.ceil(len(p) / _ROWS_AT_ONCE))
    found = list(
        in_threads(lambda e: neighbours(probes, place(p.values[e]), 3), pieces, p.values.size)
    )
    distances = np.hstack([each[0] for each in found])
    sources = np.hstack([rows[each[1]] for rows, each in zip(pieces, found, strict=True)])
    order = np.argsort(distances, axis=1, kind="stable")[:, :3]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(sources, order, 1)


class _Coordinates:
    """Numbers in standard deviations. A different level, or a missing value, is about 1 away."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._is_number = ~sample.is_category
        numbers = np.ma.masked_invalid(sample.values[:, self._is_number])
        self._has_missing = np.ma.getmaskarray(numbers).any(axis=0)
        self._centres = numbers.mean(axis=0).filled(0)
        spreads = numbers.std(axis=0).filled(0)
        self._spreads = np.where(spreads > 0, spreads, 1)
        self._points = {
            j: _level_points(len(column.levels) + 1, rng)
            for j, column in enumerate(sample.columns)
            if column.levels is not None
        }

    def __call__(self, values: Array) -> Array:
        numbers = (values[:, self._is_number] - self._centres) / self._spreads
        # Far values are drawn in, but stay distinct.
        parts = [np.nan_to_num(_FARTHEST * np.arcsinh(numbers / _FARTHEST))]
        parts.append(np.isnan(numbers[:, self._has_missing]))
        for j, points in self._points.items():
            parts.append(points[np.nan_to_num(values[:, j], nan=-1).astype(np.intp)])
        return np.hstack(parts)


def _level_points(count: int, rng: np.random.Generator) -> Array:
    """Points that are 1 apart; about so, in random directions, if there are many."""
    if count <= _LEVEL_DIMENSIONS:
        return np.eye(count) / math.sqrt(2)
    points = rng.normal(size=(count, _LEVEL_DIMENSIONS))
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True) / math.sqrt(2))
