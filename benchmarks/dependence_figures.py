"""Print the figures of docs/your-data.md: python benchmarks/dependence_figures.py PART [DRAWS].

The parts are test, serial-cost, coverage and warnings. The first two use `test-auto`, which gives
`js-auto` nearly all of its p-value at a tenth of the cost. After the draws, coverage takes a
number of rows and a pattern for the pairs' names.
"""

import re
import sys
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import divbench
from divbench.catalog.registry import load_catalog
from divbench.data.dependence import Dependence
from divbench.toolkit import read_pair
from divbench_builtin.datasets.dependent import series, shifted
from divbench_builtin.datasets.tables.mixed import MIXED
from divbench_builtin.two_sample import omnibus

LEVEL = 0.05
ROWS = 1000
FIFTEEN_SUBJECTS = 150


def suite():
    catalog = load_catalog()
    return {
        pair.name: pair for pair in catalog.select_datasets(catalog.suite("dependent").datasets)
    }


def draws_of(pair, rows, draws):
    for draw in range(draws):
        rng = np.random.default_rng([rows, draw])
        yield *pair.sample(rng, rows, rows), rng


def rejects(p, q, rng):
    return omnibus.of_samples(p, q, rng) <= LEVEL


def alarms_and_power(draws=200):
    pairs = suite()
    for name, rows in (
        ("subjects-equal", FIFTEEN_SUBJECTS),
        ("paired-equal", FIFTEEN_SUBJECTS),
        ("subjects-faint", ROWS),
        ("series-equal", ROWS),
        ("brief-series-equal", ROWS),
        ("telemonitoring-patients-equal", 300),
        ("seoul_bikes-runs-equal", ROWS),
    ):
        rate = np.mean([rejects(*each) for each in draws_of(pairs[name], rows, draws)])
        print(f"{name}, {rows} rows: called different in {rate:.1%} of {draws}", flush=True)


def serial_cost(draws=200):
    def independent(rng, n, m):
        return series(rng, n, m, correlation=0)

    for rows in 100, 500:
        pair = shifted("independent", independent, 5 / rows**0.5, "")
        found = [
            [rejects(replace(p, serial=e), replace(q, serial=e), rng) for e in (False, True)]
            for p, q, rng in draws_of(pair, rows, draws)
        ]
        without, with_serial = np.mean(found, axis=0)
        print(f"{rows} rows: power {without:.1%}, and {with_serial:.1%} with serial", flush=True)


def coverage(draws=6, rows=ROWS, names=""):
    for name, pair in suite().items():
        if not re.search(names, name):
            continue
        truth = pair.truth("js").value
        found = [divbench.estimate(p, q) for p, q, _ in draws_of(pair, rows, draws)]
        low, high = np.transpose([each.interval for each in found])
        print(
            f"{name}: truth {truth:.3f}, mean {np.mean([each.value for each in found]):.3f},"
            f" covered {np.sum((low <= truth) & (truth <= high))} of {draws},"
            f" mean interval {low.mean():.3f} to {high.mean():.3f},"
            f" called different {sum(each.p_value <= LEVEL for each in found)}",
            flush=True,
        )


def warnings(draws=50):
    rng, warned = np.random.default_rng(0), []
    for table in MIXED.values():
        features = table.features()
        for rows in rng.choice([30, 100, 300, 1000], draws):
            both = features.sample(2 * rows, random_state=rng)
            notes = read_pair(both[:rows], both[rows:], divbench.Context(0)).matched.notes
            warned.append(any(isinstance(note, Dependence) for note in notes))
    print(f"warned on {sum(warned)} of {len(warned)} shuffled tables")


if __name__ == "__main__":
    parts = {
        "test": alarms_and_power,
        "serial-cost": serial_cost,
        "coverage": coverage,
        "warnings": warnings,
    }
    with threadpool_limits(1):
        parts[sys.argv[1]](*(int(e) if e.isdigit() else e for e in sys.argv[2:]))
