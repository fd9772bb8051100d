"""Dense distances between rows that are centred, and few enough to hold every pair."""

import numpy as np

from divbench._support.arrays import Array


def squared_distances(rows: Array, others: Array) -> Array:
    """By one matrix product: fast, but only as exact as the rows are near the origin."""
    distances: Array = (-2 * rows) @ others.T
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)
