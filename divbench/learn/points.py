"""Rows as points, for methods that go by the distances between exact values."""

import math

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench.data.sample import Sample

_MOST_LEVELS = 1000


def as_points(p: Sample, q: Sample, context: Context) -> tuple[Array, Array]:
    """Numbers keep their units, and any two levels of a category are 1 apart.

    A missing value is one more level of a category. In a number it stands at the pooled mean, 1
    away along an axis of its own, so that it differs from every value.
    """
    if min(len(p), len(q)) < 2:
        raise NotApplicable("it needs two rows in each sample")
    if not (p.is_category.any() or p.gaps.any() or q.gaps.any()):
        return p.values, q.values
    pooled = np.vstack([p.values, q.values])
    context.warn("a change of category, or from a value to a missing one, is a distance of 1")
    blocks = []
    for column, values in zip(p.columns, pooled.T, strict=True):
        missing = np.isnan(values)
        if column.levels is not None:
            levels, codes = np.unique(values, return_inverse=True)
            if len(levels) > _MOST_LEVELS:
                raise NotApplicable(
                    f"column {column.name!r} has {len(levels):,} levels, past the limit of"
                    f" {_MOST_LEVELS:,}; leave it out"
                )
            blocks.append(np.eye(len(levels))[codes] / math.sqrt(2))
        elif missing.any():
            mean = 0 if missing.all() else values[~missing].mean()
            blocks += [np.where(missing, mean, values), missing]
        else:
            blocks.append(values)
    points = np.column_stack(blocks)
    return points[: len(p)], points[len(p) :]
