"""Spanning trees in which no edge joins two rows of one subject.

A subject's rows are each other's nearest neighbours, and say nothing about a new subject.
"""

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.arrays import Array, Indices
from divbench._support.errors import NotApplicable
from divbench.kernels.compiling import jit
from divbench.kernels.packets import as_rows, safe_unit


def spanning_tree_between(points: ArrayLike, subjects: Indices) -> Indices:
    """The shortest such tree's edges as pairs of row indices, of shape (rows - 1, 2).

    Prim's algorithm takes time in proportion to rows x rows x columns. Equal distances are
    settled by row order, so dither ties first.
    """
    check_subjects(subjects)
    rows = as_rows(points)
    return _prim(np.array(rows.T / safe_unit(rows), order="C"), subjects.astype(np.intp))


def check_subjects(subjects: Indices) -> None:
    if (subjects == subjects[0]).all():
        raise NotApplicable("all the rows are one subject's, so none has a neighbour in another")


@jit
def _prim(columns: Array, subjects: Indices) -> Indices:
    """The rows still outside the tree are kept at the front of both arguments."""
    count = len(subjects)
    edges = np.empty((count - 1, 2), dtype=np.intp)
    names, nearest = np.arange(count), np.zeros(count, dtype=np.intp)
    shortest, squared = np.full(count, np.inf), np.empty(count)
    joined = 0
    for outside in range(count - 1, 0, -1):
        name, subject = names[joined], subjects[joined]
        names[joined], subjects[joined] = names[outside], subjects[outside]
        nearest[joined], shortest[joined] = nearest[outside], shortest[outside]
        squared[:outside] = 0.0
        for j in range(columns.shape[0]):
            here = columns[j, joined]
            columns[j, joined] = columns[j, outside]
            for row in range(outside):
                squared[row] += (columns[j, row] - here) ** 2
        joined = 0
        for row in range(outside):
            if squared[row] < shortest[row] and subjects[row] != subject:
                shortest[row], nearest[row] = squared[row], name
            if shortest[row] < shortest[joined]:
                joined = row
        edges[outside - 1, 0], edges[outside - 1, 1] = nearest[joined], names[joined]
    return edges
