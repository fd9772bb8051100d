"""Each estimator beside the fastest other way to the same number.

Our side is the whole of `divbench.estimate`, checking and preparing the samples included.
"""

import numpy as np
import pandas as pd
import pytest
import quitefastmst
from lightgbm import LGBMClassifier
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import gaussian_kde
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import divbench
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets.natural import DIVISIONS


def samples(rows, columns):
    p, q = np.random.default_rng(0).normal(size=(2, rows, columns))
    return p, 1.2 * q + 0.5 / np.sqrt(columns)


def whitened(sample):
    """Uncorrelated columns, on which scipy's full-covariance kernel is our diagonal one."""
    mean = sample.mean(axis=0)
    root = np.linalg.cholesky(np.cov(sample.T))
    return np.linalg.solve(root, (sample - mean).T).T * sample.std(axis=0) + mean


@pytest.mark.parametrize(("columns", "target"), [(2, 10), (20, 8)])
def test_parzen_kl(race, columns, target):
    p, q = map(whitened, samples(5000, columns))

    def scipy_kl():
        own, other = (gaussian_kde(each.T, "silverman").evaluate(p.T) for each in (p, q))
        return np.log(own / other).mean()

    ours, theirs = race(
        f"Parzen KL, 5000 x {columns}",
        lambda: divbench.estimate(p, q, "kl-parzen-rot2s").value,
        {"scipy": scipy_kl},
        target=target,
    )
    assert ours == pytest.approx(theirs, rel=1e-8)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("columns", [2, 8])
def test_ml_widths(race, columns):
    sample, _ = samples(1000, columns)
    rule = load_catalog().bandwidths["ml"]

    def likelihood(widths):
        squared = cdist(sample / widths, sample / widths, "sqeuclidean")
        np.fill_diagonal(squared, np.inf)
        return logsumexp(-squared / 2, axis=1).mean() - np.log(widths).sum()

    ours, theirs = race(
        f"ml widths, 1000 x {columns}",
        lambda: rule.widths(sample, per_column=True, context=divbench.Context()),
        {"statsmodels": lambda: KDEMultivariate(sample, "c" * columns, bw="cv_ml").bw},
        target=50,
    )
    assert likelihood(ours) >= likelihood(theirs) - 1e-9


@pytest.mark.parametrize(("rows", "columns"), [(5000, 20), (200_000, 2)])
def test_knn_kl(race, rows, columns):
    p, q = samples(rows, columns)

    def kl(distance):
        return columns * np.log(distance(q, 3) / distance(p, 4)).mean() + np.log(rows / (rows - 1))

    def by_tree(points, k):
        return cKDTree(points).query(p, [k])[0][:, 0]

    def by_brute_force(points, k):
        return (
            NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points).kneighbors(p)[0][:, -1]
        )

    peers = {"cKDTree": lambda: kl(by_tree)}
    if rows <= 5000:  # beyond that it takes minutes
        peers["scikit-learn"] = lambda: kl(by_brute_force)
    ours, theirs = race(
        f"kNN KL, {rows} x {columns}",
        lambda: divbench.estimate(p, q, "kl-knn-k3").value,
        peers,
        target=1.5,
    )
    assert ours == pytest.approx(theirs, rel=1e-8)


@pytest.mark.parametrize(
    ("rows", "columns", "target"), [(5000, 20, 5), (200_000, 2, 1.3), (50_000, 8, 0.7)]
)
def test_dp_mst(race, rows, columns, target):
    n = rows // 2
    p, q = samples(n, columns)

    def quitefastmst_dp():
        _, edges = quitefastmst.mst_euclid(np.concatenate([p, q]))
        return 1 - np.count_nonzero((edges[:, 0] < n) != (edges[:, 1] < n)) / n

    ours, theirs = race(
        f"dp-mst, {rows} x {columns} in all",
        lambda: divbench.estimate(p, q, "dp-mst").value,
        {"quitefastmst": quitefastmst_dp},
        target=target,
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_sharing(race):
    p, q = samples(1000, 2)
    study = load_catalog().select_entrants(["*-parzen-*", "*-knn-k?"], (divbench.Estimator,))
    names = [each.name for each in study if each.aliases]
    assert len(names) == 80
    together, singly = race(
        "the study's 80, 1000 x 2",
        lambda: {name: each.value for name, each in divbench.estimate_many(p, q, names).items()},
        {"one at a time": lambda: {name: divbench.estimate(p, q, name).value for name in names}},
        target=3,
    )
    assert together == singly


def race_lightgbm(race, work, p, q, **options):
    """Five-fold cross-validation with its defaults, whose held-out loss gives a floor for js."""
    both = np.vstack([p, q]) if isinstance(p, np.ndarray) else pd.concat([p, q])
    if not isinstance(p, np.ndarray):
        both.columns = [f"x{j}" for j in range(both.shape[1])]  # it refuses some names
    in_p = np.arange(len(both)) < len(p)

    def lightgbm():
        trees = LGBMClassifier(n_jobs=1, verbose=-1)
        held_out = cross_val_predict(trees, both, in_p, method="predict_proba")
        return np.log(2) - log_loss(in_p, held_out)

    ours, theirs = race(
        work, lambda: divbench.estimate(p, q).value, {"LightGBM": lightgbm}, **options
    )
    assert ours > theirs


@pytest.mark.parametrize(("rows", "columns"), [(1000, 20), (10_000, 20), (2000, 768)])
def test_js_auto(race, rows, columns):
    race_lightgbm(
        race, f"js-auto, {rows} x {columns}", *samples(rows, columns), target=1.5, rounds=2
    )


def real_problems():
    """The first division of each table in `natural`, at the sizes that it has rows for."""
    first = {each.name.partition("-")[0]: each.name for each in reversed(DIVISIONS)}
    pairs = [load_catalog().datasets[name] for name in sorted(first.values())]
    return [(e.name, rows) for e in pairs for rows in (1000, 4000) if rows <= e.max_size]


@pytest.mark.parametrize(("name", "rows"), real_problems())
def test_js_auto_on_real_tables(race, name, rows):
    p, q = load_catalog().datasets[name].sample(np.random.default_rng(0), rows, rows)
    race_lightgbm(
        race,
        f"js-auto, {name.partition('-')[0]}, {rows}",
        p,
        q,
        target=1,
        group="js-auto, real tables",
    )
