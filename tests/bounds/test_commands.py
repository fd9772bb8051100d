import io
import json

import numpy as np
import pandas as pd
import pytest

import divbench


@pytest.fixture
def tables():
    """Saves a source, and a target with its columns reversed in which `moved` has moved."""
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    source, target = (
        pd.DataFrame(
            {
                "noise": rng.normal(size=300),
                "steady": rng.normal(2 * y),
                "moved": rng.normal(4 * y + shift),
                "kind": np.array(["cat", "dog"])[y],
            }
        )
        for shift in (0, 9)
    )
    source.to_csv("source.csv", index=False)
    target.iloc[:, ::-1].to_csv("target.csv", index=False)
    return source.drop(columns="kind"), source["kind"], target.drop(columns="kind")


def test_bounds_prints_what_the_library_gives(cli, tables):
    X, y, target = tables
    run = cli(
        "bounds", "source.csv", "--label", "kind", "--target", "target.csv", "--format", "json"
    )
    printed, expected = json.loads(run.out), divbench.bayes_error(X, y)
    assert (printed["lower"], printed["upper"]) == (expected.lower, expected.upper)
    assert printed["upper_interval"] == list(expected.upper_interval)
    assert (printed["estimate"], printed["target"]["source"]) == (expected.estimate, expected.upper)
    assert printed["target"]["upper"] == divbench.target_error(X, y, target, y).upper
    assert "unlike any in the source" in run.err
    assert "tells nothing" in run.err


def test_bounds_speaks_plainly_within_80_columns(cli, tables):
    run = cli("bounds", "source.csv", "--label", "kind", "--target", "target.csv", "--gaussian")
    text = " ".join(run.out.split())
    for words in "300 rows, 3 columns, 2 classes", "had not seen", "chernoff", "own labels":
        assert words in text
    assert max(map(len, run.out.splitlines())) <= 80


def test_bounds_as_csv_has_a_row_of_numbers_for_each_method(cli, tables):
    run = cli("bounds", "source.csv", "--label", "kind", "--gaussian", "--format", "csv")
    frame = pd.read_csv(io.StringIO(run.out), index_col="method")
    assert list(frame.index) == ["bayes-auto", "bhattacharyya", "chernoff", "mahalanobis"]
    assert (frame["lower"] < frame["upper"]).all()


def test_bounds_explains_a_gaussian_bound_that_does_not_apply(cli):
    run = cli("bounds", "gla", "--gaussian")
    assert run.status == 0
    assert "no bhattacharyya bound: a class's covariance is singular" in run.err
    assert "mahalanobis" in run.out


def test_bounds_takes_an_estimator_from_a_plugin(cli, tables, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import divbench\n"
        "@divbench.hookimpl\n"
        "def divbench_estimators():\n"
        "    yield divbench.Estimator('dp-mine', 'dp', lambda p, q: 0.64)\n"
    )
    options = "-e", "dp-mine", "--plugin", "mine.py", "--format", "json"
    printed = json.loads(cli("bounds", "source.csv", "--label", "kind", *options).out)
    assert (printed["lower"], printed["upper"]) == pytest.approx((0.1, 0.18))


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ("", True),
        ("--target target.csv", False),
        ("--target target.csv --method dp --alpha 0", True),
        ("--target target.csv --method dp --alpha 0.1 --per-domain", True),
    ],
)
def test_select_takes_the_moved_column_only_where_it_may(cli, tables, options, first):
    run = cli("select", "source.csv", "--label", "kind", "-k", 2, "--format=json", *options.split())
    printed = json.loads(run.out)
    assert [step["feature"] for step in printed["steps"]] == printed["features"]
    assert printed["features"][0] == "moved" if first else "moved" not in printed["features"]


def test_select_shows_the_criterion_at_each_step(cli, tables):
    selector = divbench.DpSelector(3).fit(*tables)
    run = cli(
        "select", "source.csv", "--label=kind", "--target=target.csv", "--method=dp", "--format=csv"
    )
    steps = pd.read_csv(io.StringIO(run.out))
    assert steps["criterion"].to_numpy() == pytest.approx(selector.criterion_)
    assert (steps["source"] + steps["shift"]).to_numpy() == pytest.approx(selector.criterion_)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("select source.csv --label kind -k 4", "only 3 columns"),
        ("select source.csv --label kind --alpha 1", "takes no alpha; these methods do: dp"),
        ("select source.csv --label kind --per-domain", "needs a --target"),
        ("select source.csv --label kind --target other.csv", "'steady'"),
        ("bounds source.csv --label kind --target other.csv", "'steady'"),
        ("bounds source.csv --label noise", "continuous"),
        ("select source.csv --label kind --method forrest", "nearest: forest"),
        ("select source.csv --label kind --method bayes-auto", "neither a Selector"),
        ("bounds cats.csv --label kind", "one class"),
        ("bounds source.csv --label kind -e kl-knn-k3", "not an estimator of dp"),
    ],
)
def test_bad_input_is_named(cli, tables, arguments, cause):
    tables[2].rename(columns={"steady": "other"}).to_csv("other.csv", index=False)
    tables[0].assign(kind="cat").to_csv("cats.csv", index=False)
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert cause in run.err.splitlines()[-1]


@pytest.mark.parametrize("command", ["bounds", "select"])
def test_an_id_that_was_asked_for_gets_a_warning(cli, tables, command):
    X, y, _ = tables
    X.assign(kind=y).sort_values("kind").assign(id=range(300)).to_csv("ids.csv", index=False)
    assert (
        "gives the label away" in cli(command, "ids.csv", "--label=kind", "--columns=id,noise").err
    )
    assert "'id' (an id)" in " ".join(cli(command, "ids.csv", "--label=kind").out.split())
