"""The truths of the suites `tables` and `hard`, against what is really drawn."""

import math
from collections import Counter

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import divbench
from divbench.catalog.registry import load_catalog
from divbench.toolkit import Tilt, read_pair
from divbench_builtin.datasets.answers import columns_used, sample_with_ratio
from divbench_builtin.datasets.faults import FAULTS, Fault
from divbench_builtin.datasets.tables.mixed import MIXED

CATALOG = load_catalog()
RULES = ("levels", "gaps", "subgroups", "ratio", "slopes", "smooth")


def suite(name):
    return CATALOG.select_datasets(CATALOG.suite(name).datasets)


def small_table(rows=600):
    """Its columns depend on each other, and many of its rows are equal."""
    rng = np.random.default_rng(0)
    town = rng.integers(6, size=rows)
    return pd.DataFrame(
        {
            "town": pd.Categorical.from_codes(town, list("abcdef")),
            "age": 18 + 9 * town + rng.integers(12, size=rows),
            "rooms": np.where(
                rng.random(rows) < 0.1, np.nan, 1 + town % 2 * rng.integers(12, size=rows)
            ),
            "floor": rng.integers(1, 13, size=rows),
        }
    )


def keys(frame):
    return list(map(repr, frame.astype(object).to_numpy().tolist()))


@pytest.mark.parametrize("name", ["tables", "hard"])
def test_a_suite_draws_what_it_declares(name):
    pairs, held_out = suite(name), suite(f"{name}-held-out")
    assert set(held_out) < set(pairs)
    assert 3 * len(held_out) == len(pairs)
    for pair in pairs:
        size = pair.max_size or 1000
        p, q, at_p, at_q = sample_with_ratio(pair, np.random.default_rng(0), size, 1000)
        assert (p.shape, q.shape) == ((size, pair.dimension), (1000, pair.dimension))
        js = math.log(2) - (np.logaddexp(0, -at_p).mean() + np.logaddexp(0, at_q).mean()) / 2
        assert pair.truth("js").value == pytest.approx(js, abs=0.035), pair.name
        assert pair.truth("bayes_error").value == pytest.approx((1 - pair.truth("tv").value) / 2)
        assert all(math.isfinite(pair.truth(each).value) for each in {"kl", "j"} & {*pair.truths})
        assert (pair.truth("js").value == 0) == pair.name.endswith("equal")


@pytest.mark.parametrize("kind", [*RULES, *FAULTS])
def test_the_joint_truth_is_that_of_counted_rows(kind):
    """Counts whole rows over many draws, and uses nothing that the pair says of its ratio."""
    pair = (
        Tilt(small_table, kind, 1.5, 1) if kind in RULES else Fault(small_table, kind, 0.7, 1)
    ).pair(kind)
    rng = np.random.default_rng(0)
    draws = [sample_with_ratio(pair, rng, 250, 250) for _ in range(80)]
    rows = pd.concat([draw[side] for side in (0, 1) for draw in draws])
    ids = pd.factorize(pd.util.hash_pandas_object(rows, index=False))[0]
    p, q = (np.bincount(side, minlength=ids.max() + 1) for side in np.split(ids, 2))
    counting_bias = np.count_nonzero(p * q) / (2 * len(ids))
    js = jensenshannon(p, q) ** 2 - counting_bias
    assert pair.truth("js").value == pytest.approx(js, abs=0.008)
    assert js > 0.03
    stated = pd.Series(np.concatenate([draw[side] for side in (2, 3) for draw in draws]))
    by = [rows[name].to_numpy() for name in columns_used(pair)]
    assert (stated.groupby(by, dropna=False).nunique() == 1).all()


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_spoils_one_column_and_uses_no_row_twice(kind):
    table = small_table().assign(id=np.arange(600))
    name = "town" if kind == "recoded" else "age"
    pair = Fault(lambda: table, kind, 1.0, 0, column=name).pair("spoilt")
    p, q = cloudpickle.loads(cloudpickle.dumps(pair)).sample(np.random.default_rng(0), 270, 270)
    both = pd.concat([p, q])
    assert both["id"].is_unique
    assert keys(both.drop(columns=name)) == keys(table.drop(columns=name).iloc[both["id"]])
    assert set(p[name]) <= set(table[name])
    assert {
        "missing": lambda: q[name].isna().all(),
        "rounded": lambda: (q[name] % 10 == 0).all(),
        "capped": lambda: q[name].max() == table[name].quantile(0.7, interpolation="lower"),
        "filled": lambda: set(q[name]) == {table[name].quantile(0.5, interpolation="lower")},
        "recoded": lambda: len(set(q[name]) - set(table[name])) == 3,
    }[kind]()
    assert not {"kl", "j"} & set(pair.truths)


def test_a_partly_missing_column_has_its_closed_form():
    pair = Fault(small_table, "missing", 0.2, 0, column="age").pair("gaps")
    assert pair.truth("kl").value == pytest.approx(-math.log(0.8))
    assert pair.truth("tv").value == pytest.approx(0.2)
    assert "j" not in pair.truths


def test_a_measure_with_a_link_gets_its_truth():
    hellinger = CATALOG.measures["hellinger"]
    linked = divbench.Measure("linked", term=hellinger.term, link=lambda h: -math.log1p(-h))
    for name in ("bank-missing", "bank-ratio", "box-6d", "spiral-twisted-4d"):
        pair = CATALOG.datasets[name].with_truths({linked.name: linked})
        expected = -math.log1p(-pair.truth("hellinger").value)
        assert pair.truth("linked").value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("steps-1d", lambda x: np.floor(10 * x)),
        ("box-6d", lambda x: np.floor(4 * x[:, [1, 3, 4]])),
        ("parity-4-of-6d", lambda x: x > 0),
        ("checkerboard-2d", lambda x: np.floor(12 * x)),
        ("stripes-6d", lambda x: np.floor(32 * x[:, [3]])),
    ],
)
def test_a_patterns_truth_is_that_of_a_histogram(name, cell):
    pair = CATALOG.datasets[name]
    drawn = pair.sample(np.random.default_rng(0), 20_000, 20_000)
    counts = [Counter(map(bytes, cell(side))) for side in drawn]
    p, q = pd.DataFrame(counts).fillna(0).to_numpy()
    assert pair.truth("js").value == pytest.approx(jensenshannon(p, q) ** 2, abs=0.01)
    assert pair.truth("kl").value == pytest.approx(stats.entropy(p, q), rel=0.05)


def test_the_rotated_staircase_is_six_nats_in_no_pair_of_columns():
    pair = CATALOG.datasets["staircase-rotated-40d"]
    p, q = pair.sample(np.random.default_rng(0), 20_000, 20_000)
    assert pair.truth("kl").value == pytest.approx(6)
    assert np.cov(q.T) == pytest.approx(np.eye(40), abs=0.05)
    assert (np.trace(np.cov(p.T)) - 40 - np.linalg.slogdet(np.cov(p.T))[1]) / 2 == pytest.approx(
        6, abs=0.15
    )
    assert np.abs(np.corrcoef(p.T) - np.eye(40)).max() < 0.5


def test_tilted_pairs_add_the_rules_that_suit_a_frame():
    def kinds(table):
        return {pair.name.split("-")[1]: pair for pair in divbench.tilted_pairs("own", table)}

    table = small_table().astype({"town": str})
    pairs = kinds(table)
    assert list(pairs) == ["shift", "spread", "interaction", "wave", *RULES]
    p, q = pairs["gaps"].sample(np.random.default_rng(0), 200, 200)
    assert p["town"].dtype == q["town"].dtype == "category"
    assert abs(p["rooms"].isna().mean() - q["rooms"].isna().mean()) > 0.1
    assert set(RULES) & set(kinds(table[["age", "floor"]])) == {"subgroups", "ratio", "smooth"}
    with pytest.raises(divbench.NotApplicable, match="no column that can be recoded"):
        Fault(lambda: table[["age"]], "recoded", 0.5, 0).pair("none").truth("js")


def test_tilted_pairs_take_a_sample_and_leave_out_a_category_of_ids():
    table = small_table().assign(person=pd.Categorical([f"p{k}" for k in range(600)]))
    sample = read_pair(table, table, divbench.Context(0)).offer(takes_samples=True).p
    for given in (table, sample):
        p, _ = divbench.tilted_pairs("own", given)[-1].sample(np.random.default_rng(0), 50, 50)
        assert list(p.columns) == ["town", "age", "rooms", "floor"]


def test_an_estimator_of_samples_is_offered_every_row_and_column():
    for pair in suite("tables")[::3]:
        p, q = pair.sample(np.random.default_rng(0), 300, 300)
        offered = read_pair(p, q, divbench.Context(0)).offer(takes_samples=True)
        assert (len(offered.p), len(offered.q)) == (300, 300), pair.name
        assert set(columns_used(pair)) <= set(offered.p.names), pair.name


def test_ids_are_left_out_of_the_features_only():
    for table in MIXED.values():
        assert table.features().shape == table.shape
    assert MIXED["telemonitoring"].load()["subject#"].nunique() == 42
    assert MIXED["seoul_bikes"].load()["Date"].nunique() == 365
