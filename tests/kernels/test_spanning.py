import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from divbench.kernels import spanning_tree
from kernels.shapes import SHAPES, SIZES


def as_set(edges):
    return set(map(frozenset, edges.tolist()))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_tree_spans_and_has_the_lengths_of_single_linkage(shape):
    rng = np.random.default_rng(0)
    for n, d in [*SIZES, (3, 2), (3000, 2), (2000, 5)]:
        points = SHAPES[shape](rng, n, d)
        edges = spanning_tree(points)
        assert edges.shape == (n - 1, 2)
        graph = coo_array((np.ones(n - 1), edges.T), shape=(n, n))
        assert connected_components(graph, directed=False)[0] == 1
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
        np.testing.assert_allclose(np.sort(lengths), linkage(points)[:, 2], rtol=1e-12)


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_have_no_edges(rows):
    assert spanning_tree(np.ones((rows, 2))).shape == (0, 2)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e9, 0), (1e-9, 0), (1e-300, 0), (1e300, 0), (1, 1e9)]
)
@pytest.mark.parametrize("columns", [3, 130])
def test_the_tree_ignores_scale_and_shift(scale, shift, columns):
    points = np.random.default_rng(1).normal(size=(300, columns))
    assert as_set(spanning_tree(points * scale + shift)) == as_set(spanning_tree(points))


@pytest.mark.parametrize("repeats", [1, 50])
def test_equal_distances_are_settled_whatever_the_row_order(repeats):
    lattice = np.indices((12, 12, 3)).reshape(3, -1).T.repeat(repeats, axis=1)
    order = np.random.default_rng(2).permutation(len(lattice))
    assert as_set(order[spanning_tree(lattice[order])]) == as_set(spanning_tree(lattice))


def test_sorted_labels_do_not_show_among_copies():
    points = np.random.default_rng(3).integers(2, size=(400, 2))
    labels = np.arange(400) < 200
    crossing = []
    for seed in range(50):
        edges = spanning_tree(points, np.random.default_rng(seed))
        crossing.append((labels[edges[:, 0]] != labels[edges[:, 1]]).sum())
    assert np.mean(crossing) == pytest.approx(200, abs=6)
    assert 5 < np.std(crossing) < 15
