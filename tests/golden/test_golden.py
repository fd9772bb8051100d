"""A builtin whose values change must raise its revision, or stored results would go stale.

After raising one, or adding a builtin, record the new values of the entrants, datasets or tasks
that match some globs, or without any, of all:

    python tests/golden/test_golden.py 'mi-*' toy2
"""

import argparse
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.contracts import Entrant

RECORDED = Path(__file__).with_name("values.csv")
PLACE = ["task", "dataset", "entrant", "metric"]
METRICS = ["estimate", "lower", "upper", "p_value", "loss", "balanced", "ratio", "signed"]
FEATURES = {"features": 3}
SPLITS = {"splits": 20, "cv_repeats": 1, "draws": 1}


def builtin(kind):
    origin = load_catalog().origin
    found = [each for each, by in origin.items() if isinstance(each, kind) and by.is_builtin]
    listed = load_catalog().entrants | load_catalog().datasets
    return [each.name for each in found if each.name in listed]


def plans():
    """The task, entrants, datasets, size and parameters of each run."""
    pairs = [
        name for name in builtin(divbench.Pair) if "kl" in load_catalog().datasets[name].truths
    ]
    estimators = builtin(divbench.Estimator)
    bounds, selectors = ["dp-mst", *builtin(divbench.Bound)], builtin(divbench.Selector)
    splitters = ["kl-parzen-rot1s", *builtin(divbench.Splitter)]
    return [
        ("convergence", estimators, ["toy1"], 80, {}),
        ("convergence", ["kl-knn-k3"], pairs, 80, {}),
        (
            "convergence",
            matching(estimators, ["renyi2-*"]),
            ["toy3"],
            80,
            {},
        ),  # it is infinite on toy1
        ("convergence", ["js-auto"], ["adult-gaps"], 200, {}),
        ("information", builtin(divbench.Information), ["mi-student2-2x2"], 200, {}),
        ("information", builtin(divbench.Information), ["given-curved1-none"], 200, {}),
        ("power", builtin(divbench.TwoSampleTest), ["faint-scale-dense"], 60, {}),
        ("bayes-error", bounds, ["ga2", "cnc", "iri"], 50, {}),
        ("feature-selection", selectors, ["wine_quality"], 40, FEATURES),
        ("domain-adaptation", selectors, ["wine_quality"], 40, FEATURES),
        ("numeric-selection", ["select-auto", "select-f", "select-l1"], ["bank-age"], 60, FEATURES),
        ("sampling", splitters, ["liv"], 120, SPLITS),
    ]


def matching(names, globs):
    return [name for name in names if any(fnmatchcase(name, glob) for glob in globs)]


def current(globs, db):
    for task, entrants, datasets, size, parameters in plans():
        runs = [(matching(entrants, globs), datasets), (entrants, matching(datasets, globs))]
        if matching([task], globs):
            runs = [(entrants, datasets)]
        for chosen, problems in filter(all, runs):
            plan = {"task": task, "sizes": size, "repeats": 1, "parameters": parameters}
            divbench.compare(chosen, datasets=problems, db=db, progress=False, **plan)
    rows = divbench.export(db=db)
    failed = rows[~rows["status"].isin(["ok", "not applicable"])]
    assert failed.empty, failed[[*PLACE, "reason"]].to_string()
    return rows.loc[rows["metric"].isin(METRICS), [*PLACE, "revision", "value", "truth"]]


def recorded():
    return pd.read_csv(RECORDED, dtype={"revision": str})


def moved(rows):
    """The values that have changed though their revisions have not."""
    both = rows.merge(recorded(), on=[*PLACE, "revision"], suffixes=("", "_was"))
    now, was = both[["value", "truth"]], both[["value_was", "truth_was"]]
    return both[~np.isclose(now, was, rtol=1e-3, atol=1e-9, equal_nan=True).all(axis=1)]


@pytest.mark.parametrize("task", dict.fromkeys(task for task, *_ in plans()))
def test_values_change_only_with_a_revision(task, in_process):
    rows = current([task], "golden.sqlite")
    assert moved(rows).empty, f"raise the revision behind these:\n{moved(rows)}"
    now, was = (
        set(map(tuple, each.loc[each["task"] == task, [*PLACE, "revision"]].to_numpy()))
        for each in (rows, recorded())
    )
    assert now == was, f"record the new values: python tests/golden/test_golden.py {task}"


def test_every_builtin_entrant_has_a_recorded_value():
    assert not set(builtin(Entrant)) - set(recorded()["entrant"])


def record(globs, unreleased):
    with tempfile.TemporaryDirectory() as folder:
        fresh = current(globs, Path(folder, "golden.sqlite"))
    if len(stale := moved(fresh)) and not unreleased:
        sys.exit(f"raise the revision behind these first:\n{stale.to_string()}")
    old = recorded()
    replaced = old[PLACE[:3]].apply(lambda names: bool(matching(names, globs)), axis=1)
    rows = pd.concat([old[~replaced], fresh]).sort_values(PLACE)
    rows.to_csv(RECORDED, index=False, float_format="%.7g")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    from runs import workers_in_process

    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"])
    parser.add_argument(
        "--unreleased", action="store_true", help="their revisions rose since the last release"
    )
    with workers_in_process():
        record(**vars(parser.parse_args()))
