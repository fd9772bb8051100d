"""Estimators on wide, dense rows, beside what a user in a hurry would call.

Our side is the whole of `divbench.estimate`. The rows are float32 of unit length, as a model's are.
"""

import faiss
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import divbench
from divbench_builtin.divergences.rivals.distances import median_distance


def embeddings(rows, columns):
    """Twenty topics, a spectrum that decays, and a mean far from 0."""
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(20, columns))[rng.integers(20, size=(2, rows))]
    latent = (topics + rng.normal(size=topics.shape)) / np.arange(1, columns + 1) ** 0.4
    latent[1] += 0.02
    both = latent @ np.linalg.qr(rng.normal(size=(columns, columns)))[0] + 0.2
    return (both / np.linalg.norm(both, axis=2, keepdims=True)).astype(np.float32)


def squared_by_one_product(p, q):
    rows = np.vstack([p, q], dtype=np.float64)
    squared = rows @ rows.T
    norms = squared.diagonal().copy()
    squared *= -2
    squared += norms
    squared += norms[:, None]
    return np.maximum(squared, 0, out=squared)


def test_knn_kl(race):
    rows, columns = 5000, 384
    p, q = embeddings(rows, columns)
    if len(kinds := {each.get("architecture") for each in threadpool_info()} - {None}) > 1:
        pytest.skip(f"faiss's BLAS is too old for this processor: set OPENBLAS_CORETYPE ({kinds})")

    def by_faiss():
        ratios = faiss.knn(p, q, 3)[0][:, -1] / faiss.knn(p, p, 4)[0][:, -1]
        return columns / 2 * np.log(ratios, dtype=np.float64).mean() + np.log(rows / (rows - 1))

    ours, theirs = race(
        f"kNN KL, {rows} x {columns}",
        lambda: divbench.estimate(p, q, "kl-knn-k3").value,
        {"faiss": by_faiss},
        target=1,
    )
    assert ours == pytest.approx(theirs, abs=1e-3)  # faiss stays in single precision


@pytest.mark.parametrize("name", ["energy-unbiased", "mmd-unbiased"])
def test_means_over_pairs(race, name):
    n = 2500
    p, q = embeddings(n, 768)
    width = median_distance(p.astype(float), q.astype(float))  # which the peer gets for nothing

    def by_blas():
        terms = squared_by_one_product(p, q)
        if name == "energy-unbiased":
            terms = np.negative(np.sqrt(terms, out=terms), out=terms)
        else:
            terms = np.exp(np.divide(terms, -2 * width**2, out=terms), out=terms)
        within = terms[:n, :n].sum() + terms[n:, n:].sum() - terms.trace()
        return within / (n * n - n) - 2 * terms[:n, n:].mean()

    ours, theirs = race(
        f"{name}, {n} x 768",
        lambda: divbench.estimate(p, q, name).value,
        {"BLAS": by_blas},
        target=1,
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


def test_parzen_kl(race):
    n, columns = 2500, 768
    p, q = embeddings(n, columns)

    def log_density(points):
        factor = (4 / (columns + 2) / n) ** (1 / (columns + 4))
        centre, widths = points.mean(axis=0, dtype=float), factor * points.std(0, float, ddof=1)
        x, y = (p - centre) / widths, (points - centre) / widths
        terms = x @ y.T
        terms -= (y * y).sum(axis=1) / 2
        largest = terms.max(axis=1)
        terms -= largest[:, None]
        sums = np.exp(terms.clip(-500, out=terms), out=terms).sum(axis=1)
        return np.log(sums) + largest - (x * x).sum(axis=1) / 2 - np.log(widths).sum()

    ours, theirs = race(
        f"Parzen KL, {n} x {columns}",
        lambda: divbench.estimate(p, q, "kl-parzen-rot2s").value,
        {"BLAS": lambda: np.mean(log_density(p) - log_density(q))},
        target=1,
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


def test_dp_mst(race):
    n = 2500
    p, q = embeddings(n, 768)
    ours, squared = race(
        f"dp-mst, {n} x 768",
        lambda: divbench.estimate(p, q, "dp-mst").value,
        {"BLAS alone": lambda: squared_by_one_product(p, q)},
        target=0.8,
    )
    nearest, source = np.full(2 * n, np.inf), np.zeros(2 * n, int)
    outside, row, crossings = np.ones(2 * n, bool), 0, 0
    for _ in range(2 * n - 1):  # Prim's algorithm
        outside[row], nearest[row] = False, np.inf
        closer = outside & (squared[row] < nearest)
        nearest[closer], source[closer] = squared[row, closer], row
        row = nearest.argmin()
        crossings += (row < n) != (source[row] < n)
    assert ours == pytest.approx(1 - crossings / n, abs=1e-12)
