"""The selectors in common use. Each takes standardised columns, and ignores a target."""

import numpy as np

from divbench import Context
from divbench.contracts import Array, Indices, Labels

_TREES = 200
# From the strongest penalty that lets a column in, down to a thousandth of it, as in glmnet.
_PATH = np.geomspace(1, 1000, 31)[1:]
_STEPS_A_COLUMN = 4  # of the exact path, in which a column may also leave
_LEAST_CORRELATION = 0.001


def by_f_test(X: Array, y: Labels, n_features: int, X_target: Array | None) -> Indices:
    return np.argsort(-_f_statistics(X, y), kind="stable")[:n_features]


def by_mutual_information(
    X: Array, y: Labels, n_features: int, X_target: Array | None, context: Context
) -> Indices:
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    estimate = mutual_info_regression if y.dtype.kind == "f" else mutual_info_classif
    information = estimate(X, y, random_state=int(context.rng.integers(2**32)))
    return np.argsort(-information, kind="stable")[:n_features]


def by_mrmr(X: Array, y: Labels, n_features: int, X_target: Array | None) -> Indices:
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


def by_lasso_path(X: Array, y: Labels, n_features: int, X_target: Array | None) -> Indices:
    """The order in which columns enter the lasso as its penalty weakens.

    So each number of columns gets its own penalty. With classes, each is set against the rest in
    a logistic regression, with both sides weighted equally.
    """
    from sklearn.linear_model import LogisticRegression, lars_path

    if y.dtype.kind == "f":
        X, y = X - X.mean(axis=0), (y - y.mean()) / y.std()
        used = lars_path(X, y, method="lasso", max_iter=_STEPS_A_COLUMN * n_features)[2] != 0
        entry = np.where(used.any(axis=1), used.argmax(axis=1), np.inf)
        return np.lexsort([-np.abs(y @ X), entry])[:n_features]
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
    X: Array, y: Labels, n_features: int, X_target: Array | None, context: Context
) -> Indices:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    seed = int(context.rng.integers(2**32))
    forest = RandomForestClassifier(_TREES, class_weight="balanced", random_state=seed)
    if y.dtype.kind == "f":  # with Breiman's third of the columns at each split
        forest = RandomForestRegressor(_TREES, max_features=1 / 3, random_state=seed)
    return np.argsort(-forest.fit(X, y).feature_importances_, kind="stable")[:n_features]


def _f_statistics(X: Array, y: Labels) -> Array:
    from sklearn.feature_selection import f_classif, f_regression

    test = f_regression if y.dtype.kind == "f" else f_classif
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(test(X, y)[0], posinf=np.inf))
