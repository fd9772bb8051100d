"""Print the figures of docs/diff.md: python benchmarks/diff_figures.py PART, one of PARTS.

The part `scores` needs the package densratio.
"""

import sys
import time
import warnings
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

import divbench
from divbench.api.diff.scoring import Scored
from divbench.api.estimate import Estimation
from divbench.catalog.registry import load_catalog
from divbench.toolkit import Encoding, read_pair
from divbench_builtin.datasets.answers import columns_used, sample_with_ratio
from divbench_builtin.datasets.faults import FAULTS
from divbench_builtin.datasets.tables.mixed import MIXED

ROWS = 1000


def suite(wanted):
    catalog = load_catalog()
    names = [name for name in catalog.suite("tables").datasets if wanted(name.split("-")[1])]
    return [catalog.datasets[name] for name in names]


def ungated(p, q, **options):
    """`diff` as if the overall test had found a difference, which saves the time of the fit.

    The columns do not depend on the fit, and the test can only withhold the subgroups.
    """

    def no_fit(matched, settings):
        fitted = Estimation(matched, False, settings.ties, settings.seed).pair.exact
        rows = tuple(map(len, fitted.samples))
        result = divbench.Result(0.1, None, 0.0, estimator="", measure="js", rows=rows, columns=())
        fit = divbench.RatioFit(*map(np.zeros, rows), lambda sample: np.zeros(len(sample)))
        return result, Scored(matched, fitted, fit)

    with mock.patch("divbench.api.diff.comparison._fit", no_fit):
        return divbench.diff(p, q, **options)


def faults(draws=5):
    for rows in (300, ROWS):
        for number, pair in enumerate(suite(lambda kind: kind in FAULTS)):
            for draw in range(draws):
                found = ungated(*pair.sample(np.random.default_rng([number, draw]), rows, rows))
                first = found.changed[:1] == [*columns_used(pair)]
                truth = pair.truth("js").value
                yield (
                    (rows, pair.name),
                    {"first": first, "js": found.columns["js"][0], "truth": truth},
                )


def named(found):
    columns, rules = bool(found.changed), len(found.subgroups) > 0
    return {
        "either": columns or rules,
        "column": columns,
        "subgroup": rules,
        "copies": found.copies > 0,
    }


def equal(draws=30):
    """Random parts of a table's rows, and then of its patients."""
    rng = np.random.default_rng(5)
    for name in ("adult", "shoppers", "planes", "seoul_bikes"):
        table = MIXED[name].features()
        for n, m in ((400, 400), (1500, 80)):
            for _ in range(draws):
                rows = table.sample(n + m, random_state=rng)
                yield (name, n, m), named(ungated(rows[:n], rows[n:]))
    table = MIXED["telemonitoring"].load()
    for patients in (21, 6):
        for _ in range(2 * draws):
            rows = table.sample(ROWS, random_state=rng)
            in_p = rows["subject#"].isin(rng.permutation(table["subject#"].unique())[:patients])
            yield (
                ("patients", patients),
                named(ungated(rows[in_p], rows[~in_p], subject="subject#")),
            )


def planted(table, rng, rows, low=0.04, high=0.12):
    """P and Q in which two conditions hold together for these shares of rows, and their columns."""

    def condition(column):
        if column.dtype == "category":
            return column == column.dropna().sample(random_state=rng).iloc[0]
        cut = column.quantile(rng.uniform(0.3, 0.7))
        return column > cut if rng.random() < 0.5 else column <= cut

    while True:
        names = rng.choice(table.columns, 2, replace=False)
        one, other = (condition(table[name]) for name in names)
        inside = one & other
        # Each condition must matter, or the rule is one of a single column.
        if (low + high) * rows <= inside.sum() <= 0.6 * min(one.sum(), other.sum()):
            break
    within, without = (table[side].sample(frac=1, random_state=rng) for side in (inside, ~inside))
    few, many = round(low * rows), round(high * rows)
    p = pd.concat([within[:few], without[: rows - few]])
    q = pd.concat([within[few : few + many], without[rows : 2 * rows - many]])
    return p, q, names


def rules(draws=10):
    rng = np.random.default_rng(1)
    for name in ("adult", "coupons", "shoppers", "seoul_bikes"):
        for _ in range(draws):
            p, q, columns = planted(MIXED[name].features(), rng, 2000)
            first = ungated(p, q).subgroups["rule"][:3]
            yield name, {"found": any(all(f"{c} " in rule for c in columns) for rule in first)}


def rivals(p, q):
    """Log ratios from densratio's defaults, and from default boosting on held-out folds."""
    from densratio import densratio

    ours, theirs = read_pair(p, q, divbench.Context(0)).matched.samples
    pooled = ours.followed_by(theirs)
    in_p, coded = (
        np.arange(len(pooled)) < len(p),
        Encoding.learn(ours, theirs, np.random.default_rng(0))[0](pooled),
    )
    np.random.seed(0)  # of its kernels' centres
    fit = densratio(coded[in_p], coded[~in_p], verbose=False)
    folds = StratifiedKFold(shuffle=True, random_state=0)
    boosting = HistGradientBoostingClassifier(random_state=0)
    return {
        "densratio": np.log(np.maximum(fit.compute_density_ratio(coded), 1e-3)),
        "boosting": cross_val_predict(
            boosting, pooled.to_frame(), in_p, cv=folds, method="decision_function"
        ),
    }


def gap_removed(p, q, weights):
    """Of the column of numbers whose mean is tilted most, if by a fifth of its deviation."""
    p, q = (each.select_dtypes("number").astype(float) for each in (p, q))
    gaps = ((p.mean() - q.mean()) / pd.concat([p, q]).std()).abs()
    if not gaps.max() > 0.2:
        return np.nan
    p, q = p[gaps.idxmax()], q[gaps.idxmax()]
    weighted = np.average(q.dropna(), weights=weights[q.notna()])
    return 1 - abs(p.mean() - weighted) / abs(p.mean() - q.mean())


def scores():
    for number, pair in enumerate(suite(lambda kind: kind not in (*FAULTS, "equal"))):
        p, q, at_p, at_q = sample_with_ratio(pair, np.random.default_rng(number), ROWS, ROWS)
        found = {"diff": np.concatenate(divbench.diff(p, q).log_ratio), **rivals(p, q)}
        row = {name: np.corrcoef(each, np.append(at_p, at_q))[0, 1] for name, each in found.items()}
        ratio = divbench.DensityRatio().fit(p, q)
        weights = {
            "gap": ratio.weights(q),
            "gap, held out": ratio.weights_,
            "gap, true": np.exp(at_q),
        }
        yield pair.name, row | {name: gap_removed(p, q, each) for name, each in weights.items()}


def cost():
    rng = np.random.default_rng(0)
    pairs = {
        f"{n} x {d}": rng.normal([[[0]], [[0.2]]], size=(2, n, d))
        for n, d in ((ROWS, 20), (ROWS, 500), (20_000, 20))
    }
    pairs |= {
        each.name: each.sample(rng, ROWS, ROWS)
        for each in suite(lambda kind: kind in ("subgroups", "equal"))
    }
    divbench.diff(*pairs["1000 x 20"])
    for name, (p, q) in pairs.items():
        times = [time.process_time()]
        for function in (divbench.estimate, divbench.diff):
            function(p, q, missing="keep")
            times.append(time.process_time())
        estimate, diff = np.diff(times)
        yield name, {"estimate": estimate, "diff": diff, "ratio": diff / estimate}


PARTS = {each.__name__: each for each in (faults, equal, rules, scores, cost)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        keys, records = zip(*PARTS[sys.argv[1]](), strict=True)
    results = pd.DataFrame(records, index=pd.Index(map(str, keys))).astype(float)
    print(results.groupby(level=0, sort=False).mean().round(3).to_string())
    print(f"\nMean of {len(results)}:\n{results.mean().round(3).to_string()}")
