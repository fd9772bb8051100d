"""Choose the columns that a model of their joint shape can afford to see."""

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.learn.targets import Target

MOST_COLUMNS = 120


def column_scores(z: Array, target: Target) -> tuple[Array, Array]:
    """For standard columns, the z-scores of the target's dependence on each and on its square."""
    gradient, hessian = target.derivatives(target.zeros())
    contrast = (gradient / np.sqrt(hessian.sum(axis=0) + 1e-12)).T
    return contrast @ z, contrast @ (z**2 - 1) / np.sqrt(2)


def most_telling(z: Array, target: Target, count: int = MOST_COLUMNS) -> Indices:
    """The positions, in order, of the standard columns with the largest `column_scores`."""
    if z.shape[1] <= count:
        return np.arange(z.shape[1])
    squares = np.square(column_scores(z, target)).reshape(-1, z.shape[1]).sum(axis=0)
    return np.sort(np.argsort(-squares, kind="stable")[:count])
