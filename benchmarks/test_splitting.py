"""What `RepresentativeSplit` costs, beside the cross-validation that it replaces."""

import subprocess
import sys

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from divbench import RepresentativeSplit
from divbench.catalog.registry import load_catalog

LARGE = """
import resource, time, divbench
from sklearn.datasets import make_classification
X, y = make_classification(100_000, 20, n_informative=15, n_classes=3, random_state=0)
start = time.process_time()
_, test = next(divbench.RepresentativeSplit().split(X, y))
print(len(test), time.process_time() - start, resource.getrusage(0).ru_maxrss / 2**20)
"""


@pytest.mark.parametrize("name", ["iri", "veh", "let", "pd_speech"])
def test_the_whole_split_costs_less_than_cross_validating_a_forest(race, name):
    frame = load_catalog().datasets[name].load()[:1000]
    X, y = frame.drop(columns=["class", "domain"], errors="ignore").to_numpy(), frame["class"]
    (_, test), _ = race(
        f"split {name}, {len(X)} x {X.shape[1]}",
        lambda: next(RepresentativeSplit().split(X, y)),
        {"forest CV": lambda: cross_val_score(RandomForestClassifier(random_state=0), X, y, cv=8)},
        target=1,
        rounds=1,
    )
    assert len(test) == pytest.approx(len(X) / 8, abs=1)


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units elsewhere")
def test_a_large_table(figure):
    output = subprocess.check_output([sys.executable, "-c", LARGE], text=True)
    rows, seconds, gigabytes = map(float, output.split())
    assert rows == 12_500
    figure("split 100,000 x 20, time", seconds, "s", at_most=60)
    figure("split 100,000 x 20, memory", gigabytes, "GB", at_most=2)
