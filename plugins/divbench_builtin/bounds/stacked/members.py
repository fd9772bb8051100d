"""Classifiers for any number of classes.

Each takes a table and its splits, and gives held-out scores of shape (variants, rows, classes).
A score stands for a log likelihood, up to a factor that the stack finds.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from divbench.contracts import Array, Indices
from divbench_builtin.bounds.stacked.table import Split, Table
from divbench_builtin.divergences.auto.members.logistic import log_loss
from divbench_builtin.divergences.auto.members.shrinkage import shrunk
from divbench_builtin.divergences.auto.members.trees import Booster

_MOST_COLUMNS = 120
_LEAST_VARIANCE = 1e-4
# A class's covariance is pulled to the shared one by this many imagined rows for each column.
_PULLS = (0.3, 5.0)
_LINEAR_UP_TO = 12.0
_MOST_KERNEL_ROWS, _ROWS_FOR_GRADIENTS = 2500, 250
_RIDGES = (0.5, 0.5, 0.05)  # of each pass
_KERNEL_SLOPE = 6.0  # makes fitted indicators about as large as log likelihoods
_MOST_BATCHES, _FEWEST_ROWS_FOR_TREES = 30, 5
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 0.5, 0.01


def gaussians(table: Table, splits: list[Split], rng: np.random.Generator) -> Array:
    """Shrunken centroids, and linear and quadratic discriminants (Friedman 1989)."""
    fits = [(_centroids, table.warped), (_discriminants, table.scaled)]
    fits.append((_discriminants, table.warped))
    return _damped(np.concatenate([_held_out(fit, x, table, splits) for fit, x in fits]))


def kernels(table: Table, splits: list[Split], rng: np.random.Generator) -> Array:
    """Kernel ridge regression on the classes' indicators, which learns its metric.

    Radhakrishnan, Beaglehole, Pandit and Belkin (2024), with their Laplace kernel.
    """
    capped = [(training[:_MOST_KERNEL_ROWS], held_out) for training, held_out in splits]
    return _held_out(_kernel_passes, table.warped, table, capped)


def trees(table: Table, splits: list[Split], rng: np.random.Generator) -> Array:
    """Each class is boosted against the rest, for as long as its held-out loss falls."""
    parts = [(table.views.take(training), table.views.take(rest)) for training, rest in splits]
    scores = np.zeros((len(table.y), len(table.counts)))
    for k in np.flatnonzero(table.counts >= _FEWEST_ROWS_FOR_TREES):
        own, share = table.y == k, table.counts[k] / len(table.y)
        logit = np.full(len(own), np.log(share / (1 - share)))
        boosters = [
            Booster(views, own[training], logit[training], rng)
            for (views, _), (training, _) in zip(parts, splits, strict=True)
        ]
        first = before = log_loss(logit, own).sum()
        for _ in range(_MOST_BATCHES):
            for booster, (_, views), (_, rest) in zip(boosters, parts, splits, strict=True):
                logit[rest] += booster.grow()(views)
            loss = log_loss(logit, own).sum()
            if before - loss < _LEAST_GAIN + _LEAST_RELATIVE_GAIN * min(first - loss, loss):
                break
            before = loss
        scores[:, k] = -np.logaddexp(0, -logit) - np.log(share)
        if len(table.counts) == 2:
            scores[:, 1 - k] = -np.logaddexp(0, logit) - np.log(1 - share)
            break
    return scores[None]


FLEXIBLE = (kernels, trees)


def _held_out(
    fit: Callable[[Array, Array, Array], list[Array]], x: Array, table: Table, splits: list[Split]
) -> Array:
    """`fit(x, indicators, new_x)` on each split."""
    found = [np.array(fit(x[rows], table.indicators(rows), x[rest])) for rows, rest in splits]
    order = np.argsort(np.concatenate([rest for _, rest in splits]))
    return np.concatenate(found, axis=1)[:, order]


def _damped(scores: Array) -> Array:
    """Far out, a wrong model's log likelihood is wild."""
    behind = scores.max(axis=-1, keepdims=True) - scores
    excess = np.maximum(behind / _LINEAR_UP_TO, 1)
    return np.asarray(-behind / excess * (1 + np.log(excess)))


def _class_means(x: Array, indicators: Array) -> tuple[Array, Array]:
    """The means, and each row less its own. A class without rows gets the overall mean."""
    centre = x.mean(axis=0)
    means = centre + indicators.T @ (x - centre) / np.maximum(indicators.sum(axis=0), 1)[:, None]
    return means, x - indicators @ means


def _most_telling(x: Array, indicators: Array) -> Indices:
    """The columns in which the classes' means differ most."""
    within = _class_means(x, indicators)[1].var(axis=0) + _LEAST_VARIANCE
    return np.sort(np.argsort(-x.var(axis=0) / within, kind="stable")[:_MOST_COLUMNS])


def _centroids(x: Array, indicators: Array, new: Array) -> list[Array]:
    means, residuals = _class_means(x, indicators)
    centre, spreads = x.mean(axis=0), np.sqrt(residuals.var(axis=0) + _LEAST_VARIANCE)
    noise = np.sqrt(1 / np.maximum(indicators.sum(axis=0), 1) - 1 / (len(x) + 1))[:, None]
    z = (means - centre) / spreads / noise
    shifts = noise * shrunk(z.ravel()).reshape(z.shape)
    return [(new - centre) / spreads @ shifts.T - np.sum(shifts**2, axis=1) / 2]


def _discriminants(x: Array, indicators: Array, new: Array) -> list[Array]:
    columns = _most_telling(x, indicators)
    x, new, d = x[:, columns], new[:, columns], len(columns)
    means, residuals = _class_means(x, indicators)
    shared = residuals.T @ residuals / len(x)
    pull = d**2 / (d**2 + len(x) ** 2)
    shared = (1 - pull) * shared + np.diag(pull * x.var(axis=0) + _LEAST_VARIANCE)
    slopes = np.linalg.solve(shared, means.T)
    found = [new @ slopes - np.sum(means.T * slopes, axis=0) / 2]
    found += [np.empty_like(found[0]) for _ in _PULLS]
    for k, mean in enumerate(means):
        own = residuals[indicators[:, k] > 0]
        scatter = own.T @ own
        for scores, rows in zip(found[1:], d * np.array(_PULLS), strict=True):
            root = np.linalg.cholesky((scatter + rows * shared) / (len(own) + rows))
            white = solve_triangular(root, (new - mean).T, lower=True, check_finite=False)
            scores[:, k] = -np.sum(white**2, axis=0) / 2 - np.log(root.diagonal()).sum()
    return found


def _kernel_passes(x: Array, indicators: Array, new: Array) -> list[Array]:
    columns = _most_telling(x, indicators)
    centre = x[:, columns].mean(axis=0)
    x, new = x[:, columns] - centre, new[:, columns] - centre
    targets = indicators - indicators.mean(axis=0)
    metric, found = np.eye(len(columns)), []
    for number, ridge in enumerate(_RIDGES, 1):
        stretch = metric / np.sqrt(2 * np.sum((x @ metric).var(axis=0)) + _LEAST_VARIANCE)
        at = x @ stretch
        gram = _laplace(at, at)
        np.fill_diagonal(gram, 1 + ridge)
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        loadings = cho_solve(factor, targets, check_finite=False)
        found.append(_KERNEL_SLOPE * _laplace(new @ stretch, at) @ loadings)
        if number < len(_RIDGES):
            gradients = _gradients(at, loadings) @ stretch.T
            values, axes = np.linalg.eigh(gradients.T @ gradients)
            metric = axes * np.sqrt(np.maximum(values / (values[-1] + 1e-300), 0) + 1e-6)
    return found


def _distances(rows: Array, centres: Array) -> Array:
    squared: Array = rows @ (-2 * centres.T)
    squared += np.einsum("ij,ij->i", rows, rows)[:, None]
    squared += np.einsum("ij,ij->i", centres, centres)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def _laplace(rows: Array, centres: Array) -> Array:
    distances = _distances(rows, centres)
    return np.exp(np.negative(distances, out=distances), out=distances)


def _gradients(at: Array, loadings: Array) -> Array:
    """Of each class's fitted function at some of the rows, one under the other."""
    some = at[:_ROWS_FOR_GRADIENTS]
    distances = _distances(some, at)
    # The kernel has a cusp at its centre, which adds no slope.
    slopes = np.exp(-distances) / np.where(distances > 1e-5, distances, np.inf)
    return np.vstack(
        [slopes @ (each[:, None] * at) - (slopes @ each)[:, None] * some for each in loadings.T]
    )
