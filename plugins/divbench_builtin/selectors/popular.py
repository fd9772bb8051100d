"""The selectors in common use. Each takes standardised columns, and ignores a target."""

import numpy as np

from divbench import Context
from divbench.contracts import Array, Indices

_TREES = 200
# From the strongest penalty that lets a column in, down to a thousandth of it, as in glmnet.
_PATH = np.geomspace(1, 1000, 31)[1:]
_LEAST_CORRELATION = 0.001


def by_f_test(X: Array, y: Indices, n_features: int, X_target: Array | None) -> Indices:
    return np.argsort(-_f_statistics(X, y), kind="stable")[:n_features]


def by_mrmr(X: Array, y: Indices, n_features: int, X_target: Array | None) -> Indices:
    """Forward on the F statistic over the mean absolute correlation with the chosen columns.

    This is the FCQ form of Ding and Peng (2005), which Zhao, Anand and Wang (2019) recommend.
    """
    relevance, redundancy = _f_statistics(X, y), np.zeros(X.shape[1])
    chosen = [int(relevance.argmax())]
    while len(chosen) < n_features:
        redundancy += np.maximum(np.abs(X[:, chosen[-1]] @ X) / len(X), _LEAST_CORRELATION)
        quotient = relevance / redundancy
        quotient[chosen] = -1
        chosen.append(int(quotient.argmax()))
    return np.array(chosen)


def by_lasso_path(X: Array, y: Indices, n_features: int, X_target: Array | None) -> Indices:
    """The order in which columns enter L1 logistic regressions as the penalty weakens.

    So each number of columns gets its own penalty. Each class is set against the rest, with
    both sides weighted equally.
    """
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0)
    # scikit-learn 1.8 replaced `penalty` by `l1_ratio`.
    model.set_params(**{"penalty": "l1"} if model.l1_ratio is None else {"l1_ratio": 1})
    model.set_params(intercept_scaling=10, tol=1e-3)  # liblinear penalises the intercept too
    sides = [y == label for label in range(int(y.max() == 1), y.max() + 1)]
    slopes = np.abs([X[side].mean(axis=0) - X[~side].mean(axis=0) for side in sides]).max(axis=0)
    chosen: dict[int, None] = {}
    for C in _PATH * 4 / (len(X) * (slopes.max() or 1)):
        fits = [model.set_params(C=C).fit(X, side).coef_[0] for side in sides]
        sizes = np.linalg.norm(fits, axis=0)
        chosen |= dict.fromkeys(np.argsort(-sizes)[: np.count_nonzero(sizes)].tolist())
        if len(chosen) >= n_features:
            break
    return np.array(list(chosen | dict.fromkeys(np.argsort(-slopes).tolist())))[:n_features]


def by_forest(
    X: Array, y: Indices, n_features: int, X_target: Array | None, context: Context
) -> Indices:
    from sklearn.ensemble import RandomForestClassifier

    seed = int(context.rng.integers(2**32))
    forest = RandomForestClassifier(_TREES, class_weight="balanced", random_state=seed)
    return np.argsort(-forest.fit(X, y).feature_importances_, kind="stable")[:n_features]


def _f_statistics(X: Array, y: Indices) -> Array:
    from sklearn.feature_selection import f_classif

    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(f_classif(X, y)[0], posinf=np.inf))
