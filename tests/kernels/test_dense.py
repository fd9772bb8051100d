import numpy as np
import pytest

from divbench.kernels import LARGEST_DECAY, decay, places_among, weighted_products


@pytest.mark.parametrize(("precision", "error"), [(np.float32, 1e-5), (np.float64, 1e-13)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (4, 3, 64), (5, 7, 2049), (13, 2, 4500), (0, 2, 9)])
def test_weighted_products_are_numpys(precision, error, shape):
    rng, (count, others, length) = np.random.default_rng(0), shape
    left, right = (rng.normal(size=(length, e)).astype(precision).T for e in (count, others))
    weights = rng.normal(size=length)
    for other in (right, left):
        expected = (left * weights) @ other.T
        found = weighted_products(left, weights, other)
        assert found == pytest.approx(expected, abs=error * np.sqrt(length))
    assert np.array_equal(found, found.T)


def test_rows_of_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="lengths"):
        weighted_products(np.ones((2, 5)), np.ones(5), np.ones((2, 4)))


@pytest.mark.parametrize("of_roots", [False, True])
def test_decay_is_the_exponential_down_to_its_floor(of_roots):
    values = np.append([0, -1e-7, np.inf], np.geomspace(1e-9, 1e4, 1000)).astype(np.float32)
    exponents = np.abs(values.astype(float)) ** (0.5 if of_roots else 1)
    decay(values, of_roots)
    assert values == pytest.approx(np.exp(-np.minimum(exponents, LARGEST_DECAY)), rel=5e-6, abs=0)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 8, 9, 300])
def test_places_are_those_of_searchsorted(count):
    rng = np.random.default_rng(count)
    knots = np.sort(rng.normal(size=count).round(1))
    values = np.append(rng.normal(size=700).round(1), [-np.inf, np.inf])
    assert np.array_equal(places_among(knots, values), np.searchsorted(knots, values))
