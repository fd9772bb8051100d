"""Samples as points, for the estimators that measure distances between undithered rows."""

import math

import numpy as np

from divbench import Context, NotApplicable, Sample
from divbench.contracts import Array

_MOST_LEVELS = 1000


def coordinates(p: Sample, q: Sample, context: Context) -> tuple[Array, Array]:
    """Numbers keep their units, and any two levels of a category are 1 apart.

    A gap in a category is one more level. A gap in a number stands at the pooled mean, 1 away
    along an axis of its own, so that it differs from every value.
    """
    if min(len(p), len(q)) < 2:
        raise NotApplicable("it needs two rows in each sample")
    if not (p.is_category.any() or p.gaps.any() or q.gaps.any()):
        return p.values, q.values
    context.warn("a change of category, or between a value and a gap, counts as a distance of 1")
    blocks = []
    for column, values in zip(p.columns, np.vstack([p.values, q.values]).T, strict=True):
        gaps = np.isnan(values)
        if column.levels is not None:
            levels, codes = np.unique(values, return_inverse=True)
            if len(levels) > _MOST_LEVELS:
                raise NotApplicable(
                    f"column {column.name!r} has {len(levels):,} levels, past the limit of"
                    f" {_MOST_LEVELS:,}; leave it out"
                )
            blocks.append(np.eye(len(levels))[codes] / math.sqrt(2))
        elif gaps.any():
            blocks += [np.where(gaps, 0 if gaps.all() else values[~gaps].mean(), values), gaps]
        else:
            blocks.append(values)
    points = np.column_stack(blocks)
    return points[: len(p)], points[len(p) :]
