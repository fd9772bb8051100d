import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway, norm

import divbench
from divbench import Context, Problem, Selector, Table
from divbench.catalog.registry import load_catalog
from divbench.toolkit import standardised

CATALOG = load_catalog()
TASK = CATALOG.task("feature-selection")


def mixed_table(classes=2):
    """`town` gives the class away, in an order that its levels' codes do not show."""
    rng, y = np.random.default_rng(0), np.arange(720) % classes
    town = (y + classes * rng.integers(4, size=720)).astype(str)
    noise = np.where(rng.random(720) < 0.1, np.nan, rng.normal(size=720))
    frame = pd.DataFrame({"noise": noise, "x": rng.normal(2 * y), "town": town, "class": y})
    return Table("towns", frame.copy, mixed=True)


def draw(table, size):
    return TASK.draw(Problem(table, size, 0, TASK.parameters), Context(0))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["auto", "f", "mrmr", "l1"])
def test_a_category_is_chosen_and_used_whole(name, classes):
    trials = draw(mixed_table(classes), 60)
    assert TASK.run(CATALOG.entrant(f"select-{name}"), trials, Context())["balanced@1"] == 1


def test_a_selector_may_ask_for_samples_and_a_reference_is_not_ranked():
    def numbers_first(X, y, n_features, X_target):
        assert [column.kind for column in X.columns] == ["number", "number", "category"]
        assert X.gaps[:, 0].any()
        return [1, 0, 2]

    entrants = ["select-all", Selector("mine", numbers_first, takes_samples=True, revision=1)]
    options = {"sizes": [100], "repeats": 1, "jobs": 1, "progress": False}
    board = divbench.compare(entrants, task=TASK.name, datasets=mixed_table(), **options)
    mine, reference = board.to_frame().to_dict("records")
    assert mine["at 1"] == pytest.approx(norm.cdf(1), abs=0.05)
    assert reference["score"] > mine["score"]
    assert board.summary()["entrant"].tolist() == ["mine"]


def test_an_imbalanced_table_is_trained_on_as_such():
    (trial,) = draw(CATALOG.datasets["rare"], 100)
    assert np.bincount(trial.y).tolist() == [190, 10]
    assert np.bincount(trial.y_test).min() > 250


def test_the_rivals_follow_their_definitions():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(np.outer(y, [2, 0, 1.2, 0.5, 0, 0.8]))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    X = standardised(X)
    F, correlations = f_oneway(X[y == 0], X[y == 1]).statistic, np.abs(np.corrcoef(X.T))
    chosen = [F.argmax()]
    for _ in range(3):
        others = set(range(6)) - set(chosen)
        chosen.append(max(others, key=lambda j: F[j] / correlations[j, chosen].mean()))

    def order(name):
        return CATALOG.entrant(f"select-{name}")(X, y, 4, None, Context()).tolist()

    assert order("f") == np.argsort(-F)[:4].tolist()
    assert order("mrmr") == chosen
    assert order("l1")[:3] == [0, 2, 5]  # the near copy waits
