"""Statistics of where the rows lie, at every scale from a few neighbours up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from divbench._support.arrays import Array, Indices
from divbench.kernels import distance_matrix, own_neighbours
from divbench.learn.omnibus.joint import MOMENT_ROWS
from divbench.learn.omnibus.statistics import Family, peak, total
from divbench.learn.permutations import Relabelling, Singles

_MOST_COORDINATES = 24
_JITTER = 1e-3
_NEIGHBOURS = (4, 16)
_SEARCHED_TOGETHER = 2048
_LANDMARKS = 160
# A bump falls to 1 / e at the distance that takes in these shares of the rows.
_REACHES = (0.05, 0.15)
_RIM = 3  # the squared width of the widest bump, over that of the next
_REACH_ROWS = 1000
_LEAST_EIGENVALUE = 1e-6  # of the largest; single precision blurs the rest
_ORDERS = (8, 16, 32, 64)


def positions(coordinates: Singles, rng: np.random.Generator) -> Array:
    """The leading principal components, jittered so that no two distances tie."""
    points = coordinates + _JITTER * rng.standard_normal(coordinates.shape)
    if points.shape[1] > _MOST_COORDINATES:
        some = points[:MOMENT_ROWS]
        points = points @ np.linalg.eigh(some.T @ some)[1][:, -_MOST_COORDINATES:]
    return np.asarray(points)


def neighbours(points: Array, labels: Relabelling) -> Family:
    """How often near rows of different units share a sample (Schilling 1986; Henze 1988)."""
    most = min(_NEIGHBOURS[-1], len(points) - 1)
    nearest = np.empty((len(points), most), dtype=np.intp)
    for part in _regions(points, np.arange(len(points))):
        nearest[part] = part[own_neighbours(points[part], most)[1]]
    apart = labels.units[nearest] != labels.units[:, None]
    graphs = []
    for k in _NEIGHBOURS:
        strength = (apart * (1 - np.arange(most) / k))[:, :k].astype(np.float32)
        ends = np.repeat(np.arange(len(points)), strength.shape[1]), nearest[:, :k].ravel()
        graph = sparse.csr_array((strength.ravel(), ends), shape=(len(points),) * 2)
        graphs.append(sparse.csr_array(labels.summing @ graph @ labels.summing.T))
    return lambda weights: {
        "neighbours": np.array([np.einsum("ij,ij->j", each @ weights, weights) for each in graphs])
    }


def bumps(points: Array, labels: Relabelling) -> Family:
    """Features made of Gaussian bumps at some of the rows, each as wide as its surroundings ask.

    A bump less a wider one is a wavelet, which sees a cluster tighten or a hollow fill. The
    bumps' smoothest combinations are the data's own Fourier basis, and give smooth tests.
    """
    narrow, wide, widest = _heights(points)
    wavelets = [
        labels.scorer(inner - outer * (inner.sum(axis=0) / outer.sum(axis=0)))
        for inner, outer in ((narrow, wide), (wide, widest))
    ]
    smooth = labels.scorer(_smoothest(narrow, 2 * _ORDERS[-1]))
    order = np.arange(1, len(smooth) + 1, dtype=np.float32)
    tapers = 1 / (1 + (order / np.array(_ORDERS, dtype=np.float32)[:, None]) ** 4)

    def statistics(weights: Singles) -> dict[str, Singles]:
        by_width = [(scorer @ weights) ** 2 for scorer in wavelets]
        return {
            "wavelets, dense": np.array([total(each) for each in by_width]),
            "wavelets, sparse": np.array([peak(each) for each in by_width]),
            "smooth": tapers @ (smooth @ weights) ** 2,
        }

    return statistics


def _heights(points: Array) -> Iterator[Singles]:
    """At each width, the (rows, landmarks) heights of the bumps."""
    parts = np.array_split(points, -(-len(points) // _REACH_ROWS))
    landmarks = points[:_LANDMARKS]
    squares = np.vstack(
        [distance_matrix(part, landmarks, "sqeuclidean").astype("f") for part in parts]
    )
    widths = np.quantile(squares[:_REACH_ROWS], _REACHES, axis=0).astype(np.float32) + _JITTER
    for width in (*widths, _RIM * widths[-1]):
        exponents = squares / -width
        # The floor avoids subnormal numbers, which are slow.
        yield np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)


def _smoothest(heights: Singles, most: int) -> Singles:
    """The leading eigenfunctions of the normalised graph that joins rows to bumps."""
    graph = heights / np.sqrt(heights.sum(axis=0))
    graph /= np.sqrt(heights.sum(axis=1, keepdims=True))
    some = graph[:MOMENT_ROWS] - graph[:MOMENT_ROWS].mean(axis=0, dtype=np.float64)
    values, axes = np.linalg.eigh(some.T @ some)
    leading = axes[:, values > _LEAST_EIGENVALUE * values[-1]][:, ::-1][:, :most]
    return np.asarray(graph @ leading.astype(np.float32))


def _regions(points: Array, rows: Indices) -> Iterator[Indices]:
    """Halve the rows along their widest coordinate, so that the search takes linear time."""
    if len(rows) <= _SEARCHED_TOGETHER:
        yield rows
        return
    widest = points[rows[:_SEARCHED_TOGETHER]].var(axis=0).argmax()
    lower = points[rows, widest] < np.median(points[rows, widest])
    yield from _regions(points, rows[lower])
    yield from _regions(points, rows[~lower])
