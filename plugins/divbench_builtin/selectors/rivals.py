"""The rivals in Berisha, Wisler, Hero and Spanias (2016). Each takes standardised columns."""

from itertools import combinations

import numpy as np

from divbench.contracts import Array, Indices

# Keeps the covariance of a class with fewer rows than columns invertible.
_RIDGE = 1e-3
# What a column that has not shifted pays for its weight, in squared standard deviations of shift.
_BASE_PENALTY = 0.01
# The most that the log loss curves along a standardised column.
_LOSS_CURVATURE = 0.25


def by_bhattacharyya(X: Array, y: Indices, n_features: int, X_target: Array | None) -> Indices:
    """Forward selection on the Bhattacharyya bound of Gaussian classes, summed over pairs."""
    classes = [X[y == label] for label in np.unique(y)]
    means = [rows.mean(axis=0) for rows in classes]
    covariances = [np.cov(rows.T) + _RIDGE * np.eye(X.shape[1]) for rows in classes]
    chosen = np.empty(0, dtype=np.intp)
    for _ in range(n_features):
        candidates = np.setdiff1d(np.arange(X.shape[1]), chosen)
        sets = np.column_stack([np.tile(chosen, (len(candidates), 1)), candidates])
        blocks = [each[sets[:, :, None], sets[:, None, :]] for each in covariances]
        volumes = [np.linalg.slogdet(block).logabsdet for block in blocks]
        log_bounds = []
        for a, b in combinations(range(len(classes)), 2):
            mixed, gap = (blocks[a] + blocks[b]) / 2, (means[a] - means[b])[sets, None]
            by_means = np.sum(gap * np.linalg.solve(mixed, gap), axis=(1, 2)) / 8
            by_shapes = np.linalg.slogdet(mixed).logabsdet / 2 - (volumes[a] + volumes[b]) / 4
            log_bounds.append(np.log(len(classes[a]) * len(classes[b])) / 2 - by_means - by_shapes)
        chosen = sets[np.argmin(np.logaddexp.reduce(log_bounds))]
    return chosen


def by_penalised_weights(X: Array, y: Indices, n_features: int, X_target: Array | None) -> Indices:
    """After Satpal and Sarawagi: a sparse logistic regression that is wary of shifted columns.

    Its objective is the mean log loss plus half of each squared weight times a penalty, which
    grows with the squared difference between that column's means in the two domains. Each step
    adds the column along which the objective would fall most, and refits.
    """
    from sklearn.linear_model import LogisticRegression

    shift = 0.0 if X_target is None else X.mean(axis=0) - X_target.mean(axis=0)
    penalty = np.full(X.shape[1], _BASE_PENALTY) + shift**2
    model = LogisticRegression(C=1 / len(X), max_iter=1000)
    observed = (y[:, None] == np.unique(y)).astype(np.float64)
    residuals = observed - observed.mean(axis=0)
    chosen: list[int] = []
    for _ in range(n_features):
        gain = np.sum((residuals.T @ X / len(X)) ** 2, axis=0) / (_LOSS_CURVATURE + penalty)
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        shrunk = X[:, chosen] / np.sqrt(penalty[chosen])  # the same as penalising each weight
        residuals = observed - model.fit(shrunk, y).predict_proba(shrunk)
    return np.array(chosen)
