"""A builtin whose values change must raise its revision, or stored results would go stale.

After raising one, or adding a builtin, run this file as a script to record the new values.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import divbench
from divbench.catalog.registry import load_catalog

RECORDED = Path(__file__).with_name("values.csv")
PLACE = ["task", "dataset", "entrant", "metric"]
METRICS = ["estimate", "lower", "upper", "p_value", "loss", "balanced", "ratio", "signed"]


def current(db):
    catalog = load_catalog()

    def builtin(records, kind):
        found = [each for each in records.values() if isinstance(each, kind)]
        return [each.name for each in found if catalog.origin[each].name.startswith("builtin.")]

    def run(estimators, datasets, size, **options):
        divbench.compare(estimators, datasets=datasets, sizes=[size], repeats=1, db=db, **options)

    entrants = catalog.entrants
    run(builtin(entrants, divbench.Estimator), ["toy1"], 80)
    pairs = [catalog.datasets[name] for name in builtin(catalog.datasets, divbench.Pair)]
    run(["kl-knn-k3"], [pair for pair in pairs if "kl" in pair.truths], 80)
    run(
        ["dp-mst", *builtin(entrants, divbench.Bound)],
        ["ga2", "cnc", "iri"],
        50,
        task="bayes-error",
    )
    for task in ("feature-selection", "domain-adaptation"):
        selectors = builtin(entrants, divbench.Selector)
        run(selectors, ["wine_quality"], 40, task=task, parameters={"features": 3})
    brief = {"splits": 20, "cv_repeats": 1, "draws": 1}
    splitters = ["kl-parzen-rot1s", *builtin(entrants, divbench.Splitter)]
    run(splitters, ["liv"], 120, task="sampling", parameters=brief)
    rows = divbench.export(db=db)
    return rows.loc[rows["metric"].isin(METRICS), [*PLACE, "revision", "value", "truth"]]


def changed_without_a_revision(rows):
    both = rows.merge(recorded(), on=[*PLACE, "revision"], suffixes=("", "_was"))
    now, was = both[["value", "truth"]], both[["value_was", "truth_was"]]
    return both[~np.isclose(now, was, rtol=1e-3, atol=1e-9, equal_nan=True).all(axis=1)]


def recorded():
    return pd.read_csv(RECORDED, dtype={"revision": str})


def test_values_change_only_with_a_revision():
    rows = current("golden.sqlite")
    changed = changed_without_a_revision(rows)
    assert changed.empty, f"raise the revision behind these:\n{changed}"
    now, was = (
        set(map(tuple, each[[*PLACE, "revision"]].to_numpy())) for each in (rows, recorded())
    )
    assert now == was, "record the new values: python tests/golden/test_golden.py"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fresh = current(Path(folder, "golden.sqlite"))
    if RECORDED.exists() and len(stale := changed_without_a_revision(fresh)):
        raise SystemExit(f"raise the revision behind these first:\n{stale}")
    fresh.to_csv(RECORDED, index=False, float_format="%.7g")
