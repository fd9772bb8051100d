"""Print the figures of docs/auto.md: python benchmarks/auto_figures.py WHAT [REPEATS].

WHAT is the suite `standard`, `tables` or `hard`, or else `natural` or `test`.
"""

import math
import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import divbench
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets.answers import sample_with_ratio

ROWS = 1000
LEVEL = 0.05
AUTO = ["js-auto", "kl-auto", "tv-auto", "dp-auto"]
RIVALS = {
    "standard": ["js-knn-k9", "kl-knn-k9", "kl-wkv", "dp-mst", "dp-ensemble", "js-gaussian"],
    "tables": ["js-boosting"],
    "hard": ["js-boosting"],
}


def limit(pair):
    """The standard error of js from ROWS a side, with the true ratio known."""
    rng = np.random.default_rng(0)
    drawn = [sample_with_ratio(pair, rng, ROWS, ROWS)[2:] for _ in range(5)]
    at_p, at_q = np.concatenate(drawn, axis=1)
    return math.sqrt((np.logaddexp(0, -at_p).var() + np.logaddexp(0, at_q).var()) / ROWS) / 2


def results(pairs, estimators, rows, repeats):
    """Means over the repeats, with a row for each problem and a column for each estimator."""
    measures, records = load_catalog().measures, []
    for number, pair in enumerate(pairs):
        for repeat in range(repeats):
            p, q = pair.sample(np.random.default_rng([rows, number, repeat]), rows, rows)
            found = divbench.estimate_many(p, q, estimators, seed=repeat, missing="keep")
            for name, result in found.items():
                if result.measure not in pair.truths:
                    continue
                truth = pair.truth(result.measure).value
                low, high = result.interval or (math.nan, math.nan)
                is_open = high == measures[result.measure].range[1]
                records.append(
                    {
                        "problem": pair.name,
                        "estimator": name,
                        "truth": truth,
                        "squared": (result.value - truth) ** 2,
                        "covered": low <= truth <= high,
                        "open": is_open,
                        "width": math.nan if is_open else high - low,
                        "rejected": result.p_value is not None and result.p_value <= LEVEL,
                    }
                )
    means = pd.DataFrame(records).groupby(["problem", "estimator"], sort=False).mean()
    return means.assign(rmse=means.squared**0.5).unstack(sort=False)


def pairs_of(suite):
    catalog = load_catalog()
    return catalog.select_datasets(catalog.suite(suite).datasets)


def accuracy(suite, repeats):
    pairs = pairs_of(suite)
    table = results(pairs, [*AUTO, *RIVALS[suite]], ROWS, repeats)
    limits = pd.Series({pair.name: limit(pair) for pair in pairs})
    shown = table.xs("js-auto", axis=1, level=1)[["truth", "rmse", "covered", "open"]]
    rival = RIVALS[suite][0]
    print(shown.assign(limit=limits, **{rival: table.rmse[rival]}).round(4).to_string())
    held_out = table.index.isin([pair.name for pair in pairs_of(f"{suite}-held-out")])
    for title, part in ("all", table), ("held out", table[held_out]):
        print(f"\n{title}")
        summarise(part, limits, RIVALS[suite])


def geometric_mean(ratios):
    return np.exp(np.log(ratios.dropna()).mean())


def summarise(table, limits, rivals):
    differing = table[table.truth["js-auto"] > 0]
    print(
        f"RMSE of js-auto over the limit: {geometric_mean(differing.rmse['js-auto'] / limits):.2f}"
    )
    for rival in rivals:
        auto = f"{rival.split('-')[0]}-auto"
        gain = geometric_mean(differing.rmse[rival] / differing.rmse[auto])
        print(f"RMSE of {rival} over that of {auto}: {gain:.2f}")
    for auto in AUTO:
        widths = (differing.width[auto] / differing.rmse[auto]).mean()
        print(
            f"{auto} covers {table.covered[auto].mean():.1%}, is open in"
            f" {table.open[auto].mean():.1%}, and is {widths:.1f} RMSEs wide"
        )


def test(repeats):
    suites = (*pairs_of("standard"), *pairs_of("tables"))
    pairs = [pair for pair in suites if pair.truth("js").value == 0]
    for rows in 50, ROWS:
        rejected = results(pairs, ["js-auto"], rows, repeats).rejected["js-auto"]
        print(f"{rows} rows: {rejected.mean():.1%} of {repeats * len(pairs)} tests reject")


def natural(repeats):
    """Real groups of the shipped tables. The estimate from all their rows stands for the truth."""
    from divbench_builtin.datasets.tables.mixed import MIXED

    groups = [
        ("adult", "sex", lambda by: by == "Male"),
        ("adult", "income", lambda by: by == ">50K"),
        ("coupons", "Y", lambda by: by == by.iloc[0]),
        ("shoppers", "weekend", lambda by: by == by.iloc[0]),
        ("seoul_bikes", "Rented Bike Count", lambda by: by > by.median()),
        ("telemonitoring", "total_UPDRS", lambda by: by > by.median()),
    ]
    for name, column, in_p in groups:
        whole = MIXED[name].load()
        rows, to_p = (
            MIXED[name].features().drop(columns=column, errors="ignore"),
            in_p(whole[column]),
        )
        p, q = rows[to_p], rows[~to_p]
        truth = divbench.estimate(p, q, missing="keep").value

        def sample(rng, n, m, p=p, q=q):
            return p.sample(n, random_state=rng), q.sample(m, random_state=rng)

        pair = divbench.Pair(f"{name} by {column}", sample, {"js": truth})
        found = results([pair], ["js-auto"], ROWS // 2, repeats).xs("js-auto", axis=1, level=1)
        print(found[["truth", "rmse", "covered", "open"]].round(3).to_string(header=False))


if __name__ == "__main__":
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be limited

    what, repeats = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 10
    with threadpool_limits(1):
        if what in RIVALS:
            accuracy(what, repeats)
        else:
            {"test": test, "natural": natural}[what](repeats)
