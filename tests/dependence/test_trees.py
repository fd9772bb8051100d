import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from divbench.kernels import GrowingTree, spanning_tree_between


def test_trees_between_subjects_are_the_shortest_with_no_edge_inside_one():
    rng = np.random.default_rng(0)
    subjects = rng.integers(12, size=90)
    X, y = rng.normal(size=(12, 3))[subjects] + rng.normal(0, 0.1, (90, 3)), subjects % 2
    growing = GrowingTree(y, subjects)
    for d in (1, 2, 3):
        allowed = cdist(X[:, :d], X[:, :d]) * (subjects[:, None] != subjects)
        a, b = minimum_spanning_tree(allowed).nonzero()
        edges = spanning_tree_between(X[:, :d], subjects)
        assert set(map(frozenset, edges)) == set(map(frozenset, zip(a, b, strict=True)))
        assert growing.crossings_with(X[:, d - 1].copy()) == np.sum(y[a] != y[b])
        growing.add(X[:, d - 1])


@pytest.mark.parametrize(("count", "columns"), [(2, 1), (5, 130), (300, 4)])
def test_a_large_tree_between_sorted_subjects_of_uneven_sizes(count, columns):
    rng = np.random.default_rng(1)
    subjects = np.maximum(np.sort(rng.integers(-9 * count, count, 900)), 0)
    X = rng.normal(size=(count, columns))[subjects] + rng.normal(0, 0.1, (900, columns))
    allowed = cdist(X, X) * (subjects[:, None] != subjects)
    a, b = spanning_tree_between(X, subjects).T
    assert (subjects[a] != subjects[b]).all()
    assert allowed[a, b].sum() == pytest.approx(minimum_spanning_tree(allowed).sum(), rel=1e-12)
