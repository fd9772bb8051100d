"""Real tables with planted changes of the inputs, of the label's rule, or of both.

The inputs are a table's own rows. The rule is a forest's fit to its real label, and labels are
drawn from that, so every truth is a sum over the table. The watched model is trained on a third of
the rows, which the samples then leave out.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import entr, expit, logit
from sklearn import ensemble, linear_model, metrics

from divbench_builtin.datasets.tables.mixed import MIXED

# Each table's label, and any column that all but gives it away.
TABLES = {
    "adult": ["income"],
    "bank": ["y"],
    "coupons": ["Y"],
    "shoppers": ["Revenue"],
    "seoul_bikes": ["Rented Bike Count"],
    "telemonitoring": ["total_UPDRS", "motor_UPDRS"],
}
KINDS = ("inputs", "rule", "both")
MODELS = ("linear", "boosting")
# In the subgroup, the log odds of a class move by the first, and an amount by the second times its
# standard deviation.
LOGIT_MOVE, AMOUNT_MOVE = 2.0, 1.0


@dataclass(frozen=True)
class Draw:
    """`expected` has each metric's exact mean on Q's rows under P's rule, and `unmoved` its value
    on one draw of such labels. `column` is the one that defines the moved subgroup."""

    p: pd.DataFrame
    q: pd.DataFrame
    label_js: float
    column: str
    expected: dict
    unmoved: dict


@cache
def population(name, model):
    """The inputs, the label's mean and (for amounts) deviation, and the model's predictions."""
    table = MIXED[name].features().sample(frac=1, random_state=0).reset_index(drop=True)
    inputs, real = table.drop(columns=TABLES[name]), table[TABLES[name][0]]
    X = pd.get_dummies(inputs, dtype=float)
    X = ((X - X.mean()) / X.std()).fillna(0).clip(-5, 5).to_numpy()
    forest = ensemble.RandomForestRegressor(
        30, min_samples_leaf=20, max_features=0.3, random_state=0
    )
    if real.nunique() == 2:
        mean, spread = forest.fit(X, real == max(real)).predict(X).clip(0.01, 0.99), None
        models = (
            linear_model.LogisticRegression(C=0.1),
            ensemble.HistGradientBoostingClassifier(max_iter=50),
        )
    else:
        mean = forest.fit(X, real).predict(X)
        spread = forest.fit(X, np.abs(real - mean)).predict(X) * math.sqrt(math.pi / 2)
        models = linear_model.Ridge(), ensemble.HistGradientBoostingRegressor(max_iter=50)
    cut, watched = len(X) // 3, models[MODELS.index(model)].set_params(random_state=0)
    watched.fit(X[:cut], labels(mean, spread, np.random.default_rng(0))[:cut])
    scores = watched.predict_proba(X)[:, 1] if spread is None else watched.predict(X)
    return inputs[cut:], mean[cut:], spread if spread is None else spread[cut:], scores[cut:]


def labels(mean, spread, rng):
    return 1 * (rng.random(len(mean)) < mean) if spread is None else rng.normal(mean, spread)


def condition(inputs, rng):
    """A random column, and a part of its values that holds from 20% to 60% of the rows."""
    while True:
        column = inputs[rng.choice(inputs.columns)]
        if column.dtype == "category":
            holds = column.isin([each for each in column.cat.categories if rng.random() < 0.4])
        else:
            holds = (column > column.quantile(rng.uniform(0.2, 0.8))) == (rng.random() < 0.5)
        if 0.2 <= holds.mean() <= 0.6:
            return column.name, holds.to_numpy()


def draw(name, model, kind, rng, rows=1000):
    inputs, mean, spread, scores = population(name, model)
    tilt = np.zeros(len(inputs))
    if kind != "rule":  # by two conditions, and along the label's mean
        parts = [1.0 * condition(inputs, rng)[1] for _ in range(2)] + [stats.rankdata(mean)]
        tilt = (rng.choice([-1, 1], 3) * rng.uniform(0.3, 0.9, 3)) @ stats.zscore(parts, axis=1)
    column, inside = condition(inputs, rng)
    move = inside * rng.choice([-1, 1]) * (kind != "inputs")
    moved = (
        expit(logit(mean) + LOGIT_MOVE * move)
        if spread is None
        else mean + AMOUNT_MOVE * move * spread
    )

    in_p = rng.random(len(inputs)) < expit(tilt)
    p, q = (rng.permutation(np.flatnonzero(side))[:rows] for side in (in_p, ~in_p))
    before, again, after = (labels(each, spread, rng) for each in (mean, mean, moved))
    table = inputs.assign(score=scores)
    own = spread if spread is None else spread[q]
    return Draw(
        table.assign(label=before).iloc[p],
        table.assign(label=after).iloc[q],
        label_js(tilt, mean, moved, spread),
        column,
        expected_metrics(scores[q], mean[q], own),
        expected_metrics(scores[q], 1.0 * again[q], own if own is None else 1e-12 * own),
    )


def label_js(tilt, mean, moved, spread):
    """I(sample; label | inputs), for samples of one size."""
    p, q = (each / each.sum() for each in (expit(tilt), expit(-tilt)))
    share = (p / (p + q))[:, None]
    if spread is None:
        before, after = (np.column_stack([1 - each, each]) for each in (mean, moved))
    else:
        grid, step = np.linspace(-7, 7, 141, retstep=True)
        shifts = (np.zeros(len(mean)), (moved - mean) / spread)
        before, after = (step * stats.norm.pdf(grid - each[:, None]) for each in shifts)
    mixed = entr(share * before + (1 - share) * after)
    return float(
        (p + q) / 2 @ (mixed - share * entr(before) - (1 - share) * entr(after)).sum(axis=1)
    )


def expected_metrics(scores, mean, spread):
    if spread is not None:
        z = np.abs(mean - scores) / spread
        sizes = spread * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z))
        return {"mae": sizes.mean(), "rmse": math.sqrt(np.mean((mean - scores) ** 2 + spread**2))}
    # Each row counts once as a 0 and once as a 1, by their probabilities.
    y, twice, weights = np.repeat([0, 1], len(mean)), np.tile(scores, 2), np.append(1 - mean, mean)
    return {
        "accuracy": metrics.accuracy_score(y, twice > 0.5, sample_weight=weights),
        "auc": metrics.roc_auc_score(y, twice, sample_weight=weights),
        "log_loss": metrics.log_loss(y, twice, sample_weight=weights),
    }
