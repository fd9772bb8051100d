"""Print figures for the manual: python benchmarks/auto_figures.py WHAT [REPEATS [ROWS]].

WHAT is the suite `natural`, `standard`, `tables` or `hard`, or else `equal` or `more-rows`.
"""

import math
import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import divbench
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets.answers import sample_with_ratio
from divbench_builtin.datasets.natural import DIVISIONS

LEVEL = 0.05
AUTO = ["js-auto", "kl-auto", "tv-auto"]
MORE_ROWS = 8


def limit(pair, rows):
    """The standard error of js, with the true ratio known."""
    rng = np.random.default_rng(0)
    at_p, at_q = np.concatenate([sample_with_ratio(pair, rng, rows, rows)[2:] for _ in range(5)], 1)
    return math.sqrt((np.logaddexp(0, -at_p).var() + np.logaddexp(0, at_q).var()) / rows) / 2


def results(pairs, rows, repeats):
    measures, records = load_catalog().measures, []
    for number, pair in enumerate(pairs):
        for repeat in range(repeats):
            p, q = pair.sample(np.random.default_rng([rows, number, repeat]), rows, rows)
            for found in divbench.estimate_many(p, q, AUTO, seed=repeat).values():
                if found.measure not in pair.truths:
                    continue
                truth, (low, high) = pair.truth(found.measure).value, found.interval
                missed = max(low - truth, truth - high, 0)
                records.append(
                    {
                        "problem": pair.name,
                        "measure": found.measure,
                        "truth": truth,
                        "value": found.value,
                        "squared": (found.value - truth) ** 2,
                        "covered": not missed,
                        "open": high == measures[found.measure].range[1],
                        "score": high - low + 2 / LEVEL * missed,
                        "rejected": found.p_value <= LEVEL,
                    }
                )
    return pd.DataFrame(records)


def pairs_of(suite):
    catalog = load_catalog()
    return catalog.select_datasets(catalog.suite(suite).datasets)


def accuracy(suite, repeats, rows):
    pairs = pairs_of(suite)
    table, limits = results(pairs, rows, repeats), {e.name: limit(e, rows) for e in pairs}
    js = table[table.measure == "js"].drop(columns="measure").groupby("problem").mean()
    js["over limit"] = js.pop("squared") ** 0.5 / pd.Series(limits)
    print(js.round(3).to_string())
    held_out = [pair.name for pair in pairs_of(f"{suite}-held-out")]
    for title, names in ("all", js.index), ("held out", held_out):
        own, differing = js.loc[names], js.loc[names].query("truth > 0")
        covered = table[table.problem.isin(names)].groupby("measure").covered.mean()
        print(
            f"{title}: RMSE over the limit {np.exp(np.log(differing['over limit']).mean()):.2f},"
            f" value over truth {(differing.value / differing.truth).mean():.3f},"
            f" open {own.open.mean():.1%}, interval score {own.score.mean():.4f}, covered",
            *(f"{measure} {share:.1%}" for measure, share in covered.items()),
        )


def equal(repeats, rows):
    pairs = [e for e in (*pairs_of("standard"), *pairs_of("tables")) if e.truth("js").value == 0]
    rejected = results(pairs, rows, repeats).query("measure == 'js'").rejected
    print(f"{rows} rows: {rejected.sum()} of {len(rejected)} tests reject")


def more_rows(repeats, rows):
    """On the tables' real groups, where no truth is known: does an interval from some rows reach
    the lower end from MORE_ROWS times as many? A smaller group cuts both numbers."""
    reached = []
    for division in DIVISIONS:
        table, in_p = division.features, division.in_p()
        many = min(MORE_ROWS * rows, in_p.sum(), (~in_p).sum())

        def interval(size, seed, groups=(table[in_p], table[~in_p])):
            return divbench.estimate(*(e.sample(size, random_state=seed) for e in groups)).interval

        proven = interval(many, 0)[0]
        highs = [interval(many // MORE_ROWS, seed)[1] for seed in range(1, repeats + 1)]
        print(division.name, many, f"{proven:.3f}", np.round(highs, 3), flush=True)
        reached += [high >= proven for high in highs]
    print(f"{sum(reached)} of {len(reached)} intervals reach it")


if __name__ == "__main__":
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be limited

    what, *numbers = sys.argv[1:]
    repeats, rows = [*map(int, numbers), *(8, 1000)[len(numbers) :]]
    with threadpool_limits(1):
        if what in ("equal", "more-rows"):
            {"equal": equal, "more-rows": more_rows}[what](repeats, rows)
        else:
            accuracy(what, repeats, rows)
