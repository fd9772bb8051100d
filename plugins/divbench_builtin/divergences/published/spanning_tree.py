"""Dp from the edges that cross between the samples, and Friedman and Rafsky's (1979) test."""

import math

import numpy as np

from divbench import Context, NotApplicable
from divbench.contracts import Array, Estimate, Indices

_MOST_ROWS_BETWEEN = 20_000  # the time of a tree between subjects is quadratic


def dp_from_spanning_tree(p: Array, q: Array, context: Context) -> Estimate:
    from divbench.kernels import spanning_tree

    n, m = len(p), len(q)
    if min(n, m) < 1:
        raise NotApplicable("a spanning tree of two samples needs a row from each")
    edges = spanning_tree(np.concatenate([p, q]), context.rng)
    crossing = int(np.count_nonzero((edges[:, 0] < n) != (edges[:, 1] < n)))
    value = 1 - crossing * (n + m) / (2 * n * m)
    return Estimate(value, p_value=crossings_p_value(crossing, edges, n, m))


def dp_between_subjects(p: Array, q: Array, subjects: Indices, rng: np.random.Generator) -> float:
    """The same from a tree with no edge inside a subject, against the crossings of chance."""
    from divbench.kernels import spanning_tree_between

    share = min(_MOST_ROWS_BETWEEN / len(subjects), 1)
    in_p, in_q = (rng.permutation(len(e))[: math.ceil(share * len(e))] for e in (p, q))
    subjects = np.unique(subjects[np.append(in_p, len(p) + in_q)], return_inverse=True)[1]
    n, rows = len(in_p), len(subjects)
    edges = spanning_tree_between(np.concatenate([p[in_p], q[in_q]]), subjects)
    crossing = np.count_nonzero((edges[:, 0] < n) != (edges[:, 1] < n))
    sizes, own_p = np.bincount(subjects), np.bincount(subjects, np.arange(rows) < n)
    allowed, allowed_across = (
        (rows**2 - sizes @ sizes) / 2,
        n * (rows - n) - own_p @ (sizes - own_p),
    )
    return float(1 - crossing * allowed / ((rows - 1) * allowed_across))


def tree_rate(X: Array, groups: Indices) -> float:
    """The crossing rate of any number of groups: each one's tree with the rest is the same."""
    from divbench.kernels import spanning_tree

    ends = groups[spanning_tree(X)]
    return np.count_nonzero(ends[:, 0] != ends[:, 1]) / len(X)


def crossings_p_value(crossing: int, edges: Indices, n: int, m: int) -> float:
    """The probability of at most this many crossing edges, were the labels shuffled."""
    rows = n + m
    if rows < 4:
        return 1.0
    degrees = np.bincount(edges.ravel())
    adjacent_pairs = int(degrees @ (degrees - 1)) // 2
    mean = 2 * n * m / rows
    shape = (adjacent_pairs - rows + 2) / ((rows - 2) * (rows - 3))
    variance = mean / (rows - 1) * (mean - 1 + shape * (rows * (rows - 1) - 4 * n * m + 2))
    if variance <= 0:
        return 1.0
    return math.erfc((mean - crossing - 0.5) / math.sqrt(2 * variance)) / 2
