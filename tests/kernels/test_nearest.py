import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist

from divbench import InputError, NotApplicable
from divbench.kernels import (
    Tree,
    distance_matrix,
    mean_distance,
    neighbours,
    own_neighbours,
    products,
)
from kernels.shapes import SHAPES, SIZES


@pytest.mark.parametrize("shape", SHAPES)
def test_neighbours_match_a_sorted_distance_matrix(shape):
    rng = np.random.default_rng(0)
    for n, d in SIZES:
        points, queries = SHAPES[shape](rng, n, d), SHAPES[shape](rng, n // 2 + 3, d)
        across, within = cdist(queries, points), cdist(points, points)
        np.fill_diagonal(within, np.inf)
        for k in {1, min(9, n - 1), min(70, n - 1)}:
            for matrix, (distances, indices) in [
                (across, neighbours(queries, points, k)),
                (within, own_neighbours(points, k)),
            ]:
                np.testing.assert_allclose(distances, np.sort(matrix)[:, :k], rtol=1e-13)
                np.testing.assert_allclose(np.take_along_axis(matrix, indices, 1), distances)
                assert (np.diff(np.sort(indices)) > 0).all()


def test_a_large_search_through_trees_matches_scipy():
    queries, points = np.random.default_rng(1).normal(size=(2, 110_000, 3))
    distances, indices = neighbours(Tree(queries), Tree(points), 4)
    expected = cKDTree(points).query(queries, 4)
    np.testing.assert_allclose(distances, expected[0], rtol=1e-13)
    np.testing.assert_array_equal(indices, expected[1])


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e9, 1e300])
@pytest.mark.parametrize("columns", [3, 130])
def test_distances_follow_any_scale(scale, columns):
    points = np.random.default_rng(2).normal(size=(100, columns))
    distances, indices = own_neighbours(points, 3)
    scaled, scaled_indices = own_neighbours(points * scale, 3)
    np.testing.assert_allclose(scaled / scale, distances, rtol=1e-12)
    np.testing.assert_array_equal(scaled_indices, indices)


@pytest.mark.parametrize("far", [1e4, 1e9, 1e25, 1e58])
def test_products_lose_no_digits_beside_a_far_cluster(far, monkeypatch):
    monkeypatch.setattr(products, "_POINTS_AT_ONCE", 96)
    points, queries = np.random.default_rng(4).normal(size=(2, 200, 140))
    points[::3, 0] += min(far, 1e25)
    queries[::4, 0] += far
    across = cdist(queries, points)
    np.testing.assert_allclose(neighbours(queries, points, 5)[0], np.sort(across)[:, :5], 1e-13)
    assert mean_distance(queries, points) == pytest.approx(across.mean(), rel=1e-13)
    assert mean_distance(points) == pytest.approx(pdist(points).mean(), rel=1e-13)
    for metric in "euclidean", "sqeuclidean", "cityblock":
        expected = cdist(queries, points, metric)
        np.testing.assert_allclose(distance_matrix(queries, points, metric), expected, 1e-13)


def test_wide_rows_keep_their_tree_only_where_it_prunes():
    rng = np.random.default_rng(5)
    wide = rng.normal(size=(2000, 128))
    on_a_plane = wide[:, :2] @ wide[:2]
    assert (Tree(wide).is_flat, Tree(on_a_plane).is_flat) == (True, False)
    expected = np.sort(cdist(wide[:50], on_a_plane))[:, :2]
    np.testing.assert_allclose(neighbours(wide[:50], on_a_plane, 2)[0], expected, 1e-13)


def test_any_array_layout_is_accepted():
    points = np.random.default_rng(3).integers(1000, size=(50, 4)).astype(float)
    frozen = points.copy()
    frozen.flags.writeable = False
    for same in (frozen, np.asfortranarray(points), points.astype(np.float32), points.tolist()):
        np.testing.assert_array_equal(own_neighbours(same, 2), own_neighbours(points, 2))
    assert neighbours(points[:0], points, 2)[0].shape == (0, 2)


def test_bad_requests_are_refused_before_they_reach_compiled_code():
    points = np.eye(3)
    with pytest.raises(NotApplicable, match="k = 3 needs at least 4 rows"):
        own_neighbours(points, 3)
    with pytest.raises(InputError, match="at least 1"):
        neighbours(points, points, 0)
    with pytest.raises(InputError, match="2 and 3 columns"):
        neighbours(np.eye(2), points, 1)
    with pytest.raises(InputError, match="NaN"):
        neighbours(points * np.nan, points, 1)
    with pytest.raises(InputError, match="shape"):
        own_neighbours(np.arange(5), 1)
