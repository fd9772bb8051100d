"""One cell: how far an entrant's splits put each classifier's error from cross-validation's."""

import numpy as np

from divbench import Context, Estimator, NotApplicable, Splitter
from divbench.contracts import Array, Indices
from divbench_builtin.tasks.sampling.design import FOLDS, STRONG_CORRELATION, UNLIKE_THE_PROBES
from divbench_builtin.tasks.sampling.samples import Samples
from divbench_builtin.tasks.sampling.splits import ordered_splits


def run(entrant: Estimator | Splitter, samples: Samples, context: Context) -> dict[str, float]:
    if isinstance(entrant, Splitter):
        tests = [_split(entrant, samples, context.child("try", i)) for i in range(samples.draws)]
        return _accuracy(_biases(tests, samples, context), samples)
    divergences, ordered = ordered_splits(entrant, samples, context)
    biases = _biases(list(ordered), samples, context)
    return _accuracy(biases[:1], samples) | _correlations(divergences, biases, samples)


def _split(splitter: Splitter, samples: Samples, context: Context) -> Indices:
    test = splitter(samples.X, samples.y, 1 / FOLDS, context)
    rows, slack = len(samples.y), samples.y.max() + 1  # each class may be rounded by itself
    if not len(test) or abs(len(test) - rows / FOLDS) > slack:
        raise ValueError(f"chose {len(test)} test rows of {rows}, not one in {FOLDS}")
    return test


def _biases(tests: list[Indices], samples: Samples, context: Context) -> Array:
    errors = np.array([samples.errors(test, context) for test in tests])
    return np.asarray(errors - samples.fold_errors.mean(axis=0))


def _accuracy(biases: Array, samples: Samples) -> dict[str, float]:
    """Each "ratio" is a mean squared bias over that of random stratified splits."""
    squared, random = np.mean(biases**2, axis=0), samples.fold_errors.var(axis=0)
    varies = random > 1e-12
    if not varies.any():
        raise NotApplicable("every random split gives the same errors, so none can be better")
    metrics = {"ratio": squared.sum() / random.sum(), "rmse": np.sqrt(squared.mean())}
    metrics["bias"] = biases.mean()
    unlike = np.isin(samples.classifiers, UNLIKE_THE_PROBES)
    groups = {"ratio_like": ~unlike, "ratio_unlike": unlike} if unlike.any() else {}
    groups |= {f"ratio/{name}": np.isin(samples.classifiers, name) for name in samples.classifiers}
    for name, members in groups.items():
        if varies[members].any():
            metrics[name] = squared[members].sum() / random[members].sum()
    return {name: float(f"{value:.3g}") for name, value in metrics.items()}


def _correlations(divergences: Array, biases: Array, samples: Samples) -> dict[str, float]:
    """A constant series has no metric of its own, and counts as 0 in the summaries."""
    metrics: dict[str, float] = {}
    for kind, series in {"signed": biases, "absolute": np.abs(biases)}.items():
        found = {
            f"{kind}/{name}": _pearson(divergences, column)
            for name, column in zip(samples.classifiers, series.T, strict=True)
            if np.ptp(column) > 1e-12 and np.ptp(divergences) > 0
        }
        metrics |= found | {kind: sum(found.values()) / len(samples.classifiers)}
        if kind == "signed":
            strong = sum(value >= STRONG_CORRELATION for value in found.values())
            metrics["strong"] = strong / len(samples.classifiers)
            metrics["constant"] = 1 - len(found) / len(samples.classifiers)
    return {name: round(value, 3) for name, value in metrics.items()}


def _pearson(divergences: Array, biases: Array) -> float:
    # The squares of `ise` estimates can overflow or vanish.
    return float(np.corrcoef(divergences / np.abs(divergences).max(), biases)[0, 1])
