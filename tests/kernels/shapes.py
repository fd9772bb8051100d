"""Samples that strain a tree or a sum in different ways."""

import numpy as np


def _clusters(rng, n, d):
    centres = 100 * rng.normal(size=(5, d))
    return centres[rng.integers(5, size=n)] + rng.normal(size=(n, d))


SHAPES = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy(size=(n, d)),
    "far clusters": _clusters,
    "lattice with copies": lambda rng, n, d: rng.integers(3, size=(n, d)).astype(float),
    "sorted line": lambda rng, n, d: np.outer(np.arange(n) ** 1.5, np.ones(d)),
    "one row repeated": lambda rng, n, d: np.ones((n, d)),
}
# Around one packet of 16 rows and one tile of 64, and each size of leaf.
SIZES = [(2, 1), (15, 3), (16, 2), (17, 1), (65, 2), (333, 8), (700, 2), (420, 20), (40, 60)]
# From 128 columns, distances come from products; these take one block of rows, and two.
SIZES += [(2, 128), (50, 200), (860, 130)]
