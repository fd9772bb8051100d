"""Choose the columns that a model of their joint shape can afford to see."""

import numpy as np

from divbench.contracts import Array, Indices, Mask

MOST_COLUMNS = 120


def column_scores(z: Array, in_p: Mask) -> tuple[Array, Array]:
    """For standard columns, the z-scores of the differences in mean and in spread."""
    contrast = (in_p - in_p.mean()) / np.sqrt(len(z) * in_p.var())
    return contrast @ z, contrast @ z**2 / np.sqrt(2)


def most_changed(z: Array, in_p: Mask, count: int = MOST_COLUMNS) -> Indices:
    """The positions, in order, of the standard columns that differ most in mean or spread."""
    if z.shape[1] <= count:
        return np.arange(z.shape[1])
    shift, spread = column_scores(z, in_p)
    return np.sort(np.argsort(-(shift**2 + spread**2), kind="stable")[:count])
