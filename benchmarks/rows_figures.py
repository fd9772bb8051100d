"""Print figures for the manual: python benchmarks/rows_figures.py PART [DRAWS] [ESTIMATOR].

The parts are copies, order, weights, declared and coverage. Without an estimator, all but the last
use the omnibus test, which gives `js-auto` nearly all of its p-value at a tenth of the cost.
"""

import sys
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import divbench
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets.dependent import series
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.two_sample import omnibus

LEVEL = 0.05
ROWS = 500
NUMERIC = ("iri", "can", "wine_quality")

OMNIBUS = divbench.Estimator(
    "js-omnibus",
    "js",
    lambda p, q, context: divbench.Estimate(0, p_value=omnibus.of_samples(p, q, context.rng)),
    takes_samples=True,
    honours_dependence=True,
    honours_weights=True,
)


def real_tables():
    numeric = load_catalog().select_datasets(NUMERIC)
    mixed = {name: table.features() for name, table in MIXED.items()}
    return mixed | {table.name: table.load().drop(columns=table.label) for table in numeric}


def halves(table, rng, rows=ROWS):
    rows = min(rows, len(table) // 2)
    both = table.sample(2 * rows, random_state=rng)
    return both[:rows], both[rows:]


def tell(problems, draws, estimator):
    """How often each is called different. A problem draws P, Q and the options for them."""
    rates = []
    for name, draw in problems.items():
        drawn = (draw(np.random.default_rng([len(rates), seed])) for seed in range(draws))
        found = [divbench.estimate(p, q, estimator, **options).p_value for p, q, options in drawn]
        rates.append(np.mean(np.array(found) <= LEVEL))
        print(f"{name}: {rates[-1]:.1%}", flush=True)
    print(f"all: {np.mean(rates):.1%} of {draws * len(rates)}")


def copies(draws=30, estimator=OMNIBUS):
    def bootstraps(table, rng):
        p, q = (each.sample(frac=1, replace=True, random_state=rng) for each in halves(table, rng))
        return p, q, {}

    tell({name: partial(bootstraps, t) for name, t in real_tables().items()}, draws, estimator)


def order(draws=50, estimator=OMNIBUS):
    def undeclared(draw, rng):
        p, q = draw(rng, ROWS, ROWS)
        return p.to_frame(), q.to_frame(), {}

    runs = {f"autocorrelation {r}": partial(series, correlation=r) for r in (0.1, 0.3, 0.7, 0.95)}
    runs["seoul_bikes"] = suite()["seoul_bikes-runs-equal"].sample
    tell({name: partial(undeclared, each) for name, each in runs.items()}, draws, estimator)


def weights(draws=30, estimator=OMNIBUS):
    def two_designs(table, rng):
        """P is a plain sample. Q takes a row up to nine times as often, by one column's rank."""
        numbers = table.select_dtypes("number")
        ranks = numbers.iloc[:, rng.integers(numbers.shape[1])].rank(pct=True).fillna(0.5)
        rate = 0.1 + 0.8 * ranks.to_numpy()
        p, q = halves(table.assign(rate=rate), rng, 2 * ROWS)
        p, q = p[:ROWS], q[rng.random(len(q)) < q["rate"]]
        return p.drop(columns="rate"), q.drop(columns="rate"), {"weights": (None, 1 / q["rate"])}

    tell({name: partial(two_designs, t) for name, t in real_tables().items()}, draws, estimator)


def suite():
    catalog = load_catalog()
    pairs = catalog.select_datasets(catalog.suite("dependent").datasets)
    return {pair.name: pair for pair in pairs}


def declared(draws=50, estimator=OMNIBUS):
    def draw(pair, rng):
        return *pair.sample(rng, ROWS, ROWS), {}

    equal = {name: pair for name, pair in suite().items() if name.endswith("equal")}
    tell({name: partial(draw, pair) for name, pair in equal.items()}, draws, estimator)


def coverage(draws=5, estimator="js-auto"):
    for name, pair in suite().items():
        truth = pair.truth("js").value
        drawn = (pair.sample(np.random.default_rng(seed), ROWS, ROWS) for seed in range(draws))
        found = [divbench.estimate(p, q, estimator) for p, q in drawn]
        low, high = np.transpose([each.interval for each in found])
        print(
            f"{name}: truth {truth:.3f}, mean {np.mean([each.value for each in found]):.3f},"
            f" covered {np.sum((low <= truth) & (truth <= high))} of {draws},"
            f" mean interval {low.mean():.3f} to {high.mean():.3f},"
            f" called different {sum(each.p_value <= LEVEL for each in found)}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (copies, order, weights, declared, coverage)}
    with threadpool_limits(1):
        parts[sys.argv[1]](*(int(e) if e.isdigit() else e for e in sys.argv[2:]))
