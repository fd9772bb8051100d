"""The estimators of densratio, npeet-plus and divergence, and LightGBM as a model of the ratio.

An estimator keeps its default settings. Its adapter only converts to divbench's conventions: nats,
and a squared Hellinger distance of at most 1. It mends nothing, so the leaderboard shows what those
packages' users get. The one exception is densratio, whose kernel widths stop at 10: it always gets
standardised columns.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.metadata import version

import numpy as np

import divbench
from divbench.contracts import Array, LogRatio

_ONE_COLUMN_FUNCTIONS = {
    "j": ("jeffreys_divergence", 1.0),
    "js": ("jensen_shannon_divergence_from_samples", 1.0),
    "hellinger": ("squared_hellinger_distance", 0.5),
    "tv": ("total_variation_distance", 1.0),
}
_LIGHTGBM = {
    "objective": "binary",
    # The defaults for categories suit tables far larger than most samples.
    "min_data_per_group": 10,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_LEAVES = (4, 31)  # for faint differences, and LightGBM's default
_MOST_TREES, _PATIENCE = 1000, 20


def densratio_kl(method: str, p: Array, q: Array, context: divbench.Context) -> float:
    """The mean log of the fitted ratio over p, which is how densratio defines its own figure."""
    from densratio import densratio

    pooled = np.vstack([p, q])
    p, q = ((each - pooled.mean(axis=0)) / pooled.std(axis=0) for each in (p, q))
    # It draws its kernel centres from NumPy's global generator.
    state = np.random.get_state()
    np.random.seed(context.rng.integers(2**32))
    try:
        with np.errstate(all="ignore"):
            fit = densratio(p, q, method=method, verbose=False)
            ratio = fit.compute_density_ratio(p)
    finally:
        np.random.set_state(state)
    if np.isnan(ratio).any():  # KLIEP's search goes on to ever narrower kernels after a NaN
        raise divbench.NotApplicable("densratio finds no width at which its kernels reach q")
    if not ratio.all():
        raise divbench.NotApplicable("densratio's kernels vanish at outlying rows of p")
    return float(np.mean(np.log(ratio)))


def npeet_kl(p: Array, q: Array) -> float:
    from npeet_plus import kldiv

    return float(kldiv(p, q, base=math.e))


def divergence_kl(p: Array, q: Array) -> float:
    from divergence import knn_kl_divergence

    return float(knn_kl_divergence(p, q))


def divergence_kde(measure: str, p: Array, q: Array) -> float:
    if p.shape[1] != 1:
        raise divbench.NotApplicable("divergence's kernel estimators take one column only")
    name, scale = _ONE_COLUMN_FUNCTIONS[measure]
    return scale * float(getattr(import_module("divergence"), name)(p[:, 0], q[:, 0]))


def lightgbm_ratio(p: divbench.Sample, q: divbench.Sample, context: divbench.Context) -> LogRatio:
    """Choose the trees' size and number on a validation fold, then grow them on all the rows."""
    import lightgbm

    from divbench.learn import Pool

    pool = Pool.of(p, q, context.rng, strata=np.repeat([0, 1], [len(p), len(q)]))
    categories = np.flatnonzero(pool.sample.is_category).tolist()
    rows = lightgbm.Dataset(
        pool.sample.values, pool.in_p, categorical_feature=categories, params=_LIGHTGBM
    )
    training, validation = (rows.subset(each.tolist()) for each in pool.validation_split())
    trials = [
        lightgbm.train(
            {**_LIGHTGBM, "num_leaves": leaves},
            training,
            _MOST_TREES,
            [validation],
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        )
        for leaves in _LEAVES
    ]
    best = min(trials, key=lambda trial: trial.best_score["valid_0"]["binary_logloss"])
    model, offset = (
        lightgbm.train({**best.params, "num_iterations": best.best_iteration}, rows),
        math.log(len(p) / len(q)),
    )

    def log_ratio(sample: divbench.Sample) -> Array:
        odds = model.predict(pool.arrange(sample).values, raw_score=True, num_threads=1)
        return np.asarray(np.asarray(odds) - offset)

    return log_ratio


@divbench.hookimpl
def divbench_densities() -> Iterator[divbench.Ratio]:
    yield divbench.Ratio(
        "lightgbm",
        lightgbm_ratio,
        description="LightGBM's boosted trees",
        revision=f"1+{version('lightgbm')}",
        scale_free=True,
        setup=partial(import_module, "lightgbm"),
    )


def _adapter(
    name: str, package: str, function: Callable[..., float], method: str, revision: int = 1
) -> divbench.Estimator:
    return divbench.Estimator(
        name,
        name.partition("-")[0],
        function,
        description=f"{method}, from {package}",
        # A new release of the package may give new values.
        revision=f"{revision}+{version(package)}",
        setup=partial(import_module, package.replace("-", "_")),
    )


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Estimator]:
    for method in ("uLSIF", "KLIEP"):
        name = f"kl-densratio-{method.lower()}"
        function = partial(densratio_kl, method)
        yield _adapter(name, "densratio", function, f"{method} density ratio", revision=2)
    yield _adapter("kl-npeet", "npeet-plus", npeet_kl, "third neighbours in the maximum norm")
    yield _adapter("kl-divergence-knn", "divergence", divergence_kl, "fifth neighbours")
    for measure in _ONE_COLUMN_FUNCTIONS:
        function = partial(divergence_kde, measure)
        yield _adapter(f"{measure}-divergence-kde", "divergence", function, "kernels on one column")
