"""Energy, MMD, MMD-FUSE and KSG beside the usual ways to them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.feature_selection import mutual_info_regression

import divbench
from divbench.toolkit import normal_scores
from divbench_builtin.divergences.rivals.distances import median_distance
from divbench_builtin.two_sample.distances import mmd_fuse


def samples(rows, columns, shift):
    p, q = np.random.default_rng(0).normal(size=(2, rows, columns))
    return p, q + shift


@pytest.mark.parametrize("name", ["energy-unbiased", "mmd-unbiased"])
def test_means_over_pairs(race, name):
    rows = 5000
    p, q = samples(rows, 10, 0.2)
    width = median_distance(p, q)  # which the peer gets for nothing

    def summed(x, y):
        if name == "energy-unbiased":
            return -cdist(x, y).sum()
        return np.exp(cdist(x, y, "sqeuclidean") / (-2 * width**2)).sum() - rows * (x is y)

    def by_cdist():
        return (summed(p, p) + summed(q, q)) / (rows**2 - rows) - 2 * summed(p, q) / rows**2

    ours, theirs = race(
        f"{name}, {rows} x 10",
        lambda: divbench.estimate(p, q, name).value,
        {"cdist": by_cdist},
        target=5,
    )
    assert ours == pytest.approx(theirs, rel=1e-8)


def test_mmd_fuse(race):
    n = 1000
    p, q = samples(n, 10, 0.09)

    def plain():
        rows, in_p = np.vstack([p, q]), np.arange(2 * n) < n
        shuffled = np.random.default_rng(0).permuted(np.tile(in_p, (999, 1)), axis=1)
        signs, scaled = np.where(np.vstack([in_p, shuffled]).T, 1.0, -1.0), []
        for metric, power, factor in ("cityblock", 1, np.sqrt(2)), ("euclidean", 2, 0.5):
            distances = cdist(rows, rows, metric)
            low, high = np.quantile(distances[np.triu_indices(2 * n, 1)], [0.05, 0.95])
            for width in np.linspace(low / 2, 2 * high, 10):
                kernel = np.exp(-factor * (distances / width) ** power)
                np.fill_diagonal(kernel, 0)
                whole, lead = kernel.sum(), np.einsum("ij,ij->j", signs, kernel @ signs)
                mmd = (whole + lead) / (2 * n * (n - 1)) - (whole - lead) / (2 * n * n)
                scaled.append((n * (n - 1)) ** 1.5 * mmd / np.linalg.norm(kernel))
        fused = logsumexp(scaled, axis=0)
        return np.mean(fused >= fused[0])

    ours, theirs = race(
        f"MMD-FUSE, {n} x 10",
        lambda: mmd_fuse(p, q, np.random.default_rng(0)),
        {"NumPy": plain},
        target=4,
    )
    assert ours == pytest.approx(theirs, abs=0.002)
    assert 0.001 < ours < 0.2  # or it would have stopped after 99 permutations


def test_mi_ksg(race):
    x, noise = samples(100_000, 1, 0)
    x, y = normal_scores(x), normal_scores(x + noise)[:, 0]  # as mi-ksg would take them
    ours, theirs = race(
        "mi-ksg, 100000 rows",
        lambda: divbench.mutual_information(x, y, "mi-ksg").value,
        {"scikit-learn": lambda: mutual_info_regression(x, y, n_neighbors=5, random_state=0)[0]},
        target=3,
    )
    assert ours == pytest.approx(theirs, abs=1e-5)
