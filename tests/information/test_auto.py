import json

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.special import softmax

import divbench
from divbench import mutual_information
from divbench.catalog.registry import load_catalog
from divbench_builtin.information.auto.matching import matched, nearness


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def holds(found, truth, width):
    low, high = found.interval
    return low <= truth <= high < low + width


def of_correlation(r):
    return -np.log1p(-(r**2)) / 2


def levels(codes, prefix="level "):
    return pd.Series(np.char.add(prefix, codes.astype(str)))


def series(rng, memory, rows):
    return signal.lfilter([1], [1, -memory], rng.normal(size=rows + 200))[200:]


@pytest.mark.parametrize(("count", "rows", "agreement"), [(20, 500, 0.92), (100, 1000, 0.8)])
def test_categories_that_mostly_agree(count, rows, agreement):
    other = (1 - agreement) / count
    truth = np.log(count) - stats.entropy([agreement + other] + [other] * (count - 1))
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, noise = rng.integers(count, size=(2, rows))
        y = np.where(rng.random(rows) < agreement, x, noise)
        found.append(mutual_information(levels(x), levels(y, "depot "), seed=seed))
    assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.06)
    assert sum(holds(each, truth, 0.6) for each in found) >= 8
    assert max(each.p_value for each in found) < 1e-6


def test_a_renamed_category_shares_its_entropy_and_no_more(rng):
    x = rng.integers(100, size=1000)
    found = mutual_information(levels(x), levels(rng.permutation(100)[x], "name "))
    assert found.value == pytest.approx(stats.entropy(np.bincount(x)), abs=0.01)
    assert found.interval[0] < found.interval[1] == pytest.approx(np.log(100))


def test_five_pairs_with_uniform_noise(rng):
    x, noise = rng.random((2, 2000, 5))
    y = (x + 1.5 * noise).round(3)
    found = mutual_information(y, x.round(3))
    assert holds(found, 5 / 3, 0.4)
    assert found.value == pytest.approx(5 / 3, abs=0.07)


def test_many_nats_under_long_tails(rng):
    x, y = load_catalog().datasets["mutinfo-student2-1x1-8nats"].draw(rng, 1500)
    assert holds(mutual_information(x, y), 8, 0.2)


@pytest.mark.parametrize("seed", range(2))
def test_the_limits_hold(seed):
    """0, the entropies, symmetry, and additivity over independent blocks."""
    rng = np.random.default_rng(seed)
    rows, count = 1500, rng.integers(3, 40)
    a, noise, unrelated = rng.standard_t(rng.integers(2, 9), size=(3, rows))
    b = [np.exp, np.sinh][seed](np.tanh(a) + noise / 4)
    c = rng.integers(count, size=rows)
    d = np.where(rng.random(rows) < rng.uniform(0.3, 1), c // 2, rng.integers(count, size=rows))
    frame = pd.DataFrame({"a": a, "b": b, "c": levels(c), "d": levels(d), "e": unrelated})
    ab, ba, cd, dc, both, nothing = (
        mutual_information(frame[list(x)], frame[list(y)])
        for x, y in (("a", "b"), ("b", "a"), ("c", "d"), ("d", "c"), ("ac", "bd"), ("e", "d"))
    )
    assert nothing.interval[0] == 0 <= nothing.value < 0.02
    assert cd.value <= min(stats.entropy(np.bincount(each)) for each in (c, d))
    for one, other in ((ab, ba), (cd, dc)):
        assert 0 < one.interval[0] <= other.value <= one.interval[1] < np.inf
    assert both.interval[0] <= ab.value + cd.value <= both.interval[1]


def test_point_masses_and_missing_values_are_values(rng):
    kind, noise = rng.integers(3, size=1500), rng.normal(size=(2, 1500))
    x = np.column_stack([kind, noise[0]])
    y = np.choose(kind, [0, np.nan, 0.8 * noise[0] + 0.6 * noise[1]])
    assert holds(mutual_information(x, y), np.log(3) + of_correlation(0.8) / 3, 0.2)


def test_it_finds_a_product_of_columns_behind_a_warp(rng):
    x, noise = rng.normal(size=(800, 3)), rng.normal(size=800)
    y = np.sign(x[:, 0]) * x[:, 1] + 0.5 * noise  # normal, with variance 1.25
    found = mutual_information(np.exp(x), y**3)
    assert found.estimator == "mi-auto"
    assert holds(found, np.log(5) / 2, 0.45)
    assert found.p_value < 1e-6


def test_structure_too_fine_for_curves_is_not_called_independence(rng):
    x = rng.random(1500)
    found = mutual_information(x, np.sin(60 * x) + 0.3 * rng.normal(size=1500))
    assert found.p_value < 0.001 < 0.3 < found.interval[0]


def test_a_label_gets_its_entropy_less_the_log_loss(rng):
    x = rng.normal(size=(600, 2))
    shares = softmax(x @ [[2, 0, -2], [0, 2, 0]], axis=1)
    label = (shares.cumsum(axis=1) < rng.random((600, 1))).sum(axis=1)
    truth = stats.entropy(shares.mean(axis=0)) - stats.entropy(shares, axis=1).mean()
    assert holds(mutual_information(x, levels(label)), truth, 0.25)


def test_wide_sides_are_contrasted(rng):
    x, y = rng.normal(size=(2, 600, 12))
    y[:, :2] = 0.8 * x[:, :2] + 0.6 * y[:, :2]
    assert holds(mutual_information(x, y), 2 * of_correlation(0.8), 0.35)


def test_matching_ignores_additive_terms_and_beats_info_nce_in_small_blocks(rng):
    correlation, rows = 0.8, 40
    x, noise = rng.normal(size=(2, 600, rows, 1))
    y, scale = correlation * x + 0.6 * noise, np.sqrt(correlation) / 0.6
    scores = np.array([nearness(scale * a, scale * b) for a, b in zip(x, y, strict=True)])
    probabilities, ratios = matched(scores, 60)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=0.05)
    assert matched(scores + x - 2 * y.mT, 60)[1] == pytest.approx(ratios, abs=0.1)
    exact = stats.norm.logpdf(y.mT, correlation * x, 0.6) - stats.norm.logpdf(y.mT)
    info_nce = np.log(rows * softmax(exact, axis=2).diagonal(axis1=1, axis2=2)).mean()
    assert info_nce + 0.01 < ratios.mean() < exact.diagonal(axis1=1, axis2=2).mean()


def test_an_exact_relation_is_at_least(rng):
    x = rng.normal(size=(90, 2))
    found = mutual_information(x, x.sum(axis=1))
    assert 2 < found.interval[0] < found.interval[1] == np.inf
    assert "at least" in found.verdict


def test_copied_rows_are_no_evidence_and_their_order_does_not_matter(rng):
    rows = np.tile(rng.normal(size=(110, 3)), (4, 1))
    found = mutual_information(rows[:, :2], rows[:, 2])
    assert found.p_value > 0.05
    assert found.interval[0] == 0 <= found.value < 0.03
    assert any("took 330 repeated rows" in each for each in found.warnings)
    x, y = rng.normal(size=(2, 80))
    assert mutual_information(x, x + y).value == mutual_information(x[::-1], (x + y)[::-1]).value


def test_subjects_count_once_here_and_in_the_command(cli, rng):
    who = np.repeat(np.arange(24), 4)
    frame = pd.DataFrame(rng.normal(size=(24, 3))[who], columns=list("aby"))
    frame += 0.01 * rng.normal(size=frame.shape)
    frame["who"] = who
    found = mutual_information(frame.drop(columns="y"), frame["y"], subject="who")
    assert found.p_value > 0.05
    assert mutual_information(frame[list("ab")], frame["y"], subject=who).value == found.value
    frame.to_csv("table.csv", index=False)
    line = ["table.csv", "--y", "y", "--subject", "who", "--format", "json"]
    (record,) = json.loads(cli("information", *line).out)
    assert record["x_columns"] == list("ab")
    assert record["p_value"] > 0.05
    with pytest.raises(divbench.InputError, match="needs 20 subjects, not 12"):
        mutual_information(frame["a"], frame["y"], subject=who // 2)


def test_weights_give_the_populations_information(rng):
    """Half of the population has a link, and the survey drew that half nine times as often."""
    is_linked, (x, noise) = rng.random(3000) < 0.9, rng.normal(size=(2, 3000))
    y = np.where(is_linked, 0.9 * x + np.sqrt(0.19) * noise, noise)
    table = pd.DataFrame({"x": x, "linked": is_linked, "w": np.where(is_linked, 1, 9)})
    found = mutual_information(table, y, weights="w")
    assert found.x_columns == ("x", "linked")
    assert holds(found, of_correlation(0.9) / 2, 0.25)
    with pytest.raises(divbench.InputError, match="mi-ksg cannot honour weights"):
        mutual_information(table, y, "mi-ksg", weights="w")
    with pytest.raises(divbench.InputError, match="row 0: the weight is -1"):
        mutual_information(x, y, weights=-np.ones(3000))


def test_one_vast_weight_leaves_no_evidence(rng):
    x, noise = rng.normal(size=(2, 60))
    found = mutual_information(x, x + noise, weights=np.append(1000, np.ones(59)))
    assert (found.interval, found.p_value) == ((0, np.inf), 1)


@pytest.mark.parametrize(("decay", "floor"), [(1 / 3, 0), (1, 0), (70, 1e-30)])
def test_a_few_heavy_rows_of_several_columns_leave_no_evidence(rng, decay, floor):
    x = rng.normal(size=(300, 3))
    y = np.digitize(np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=300), [-0.3, 0.3])
    found = mutual_information(x, y, weights=np.exp(-decay * np.arange(300)) + floor)
    assert found.interval[0] == 0 < found.interval[1]
    assert found.p_value > 0.05


def test_a_common_cause_explains_a_link_and_a_common_effect_makes_one(rng):
    z, a, b = rng.normal(size=(3, 400))
    kind = levels(rng.integers(4, size=400))
    cause = np.sin(2 * z) + 2 * (kind == "level 1")
    given = pd.DataFrame({"z": z, "kind": kind})
    for estimator in ("mi-gcm", "mi-auto"):
        found = mutual_information(cause + a, cause + b, estimator, given=given)
        assert found.p_value > 0.05 > found.value
    assert found.verdict.startswith("Given z, kind: No dependence")
    found = mutual_information(a, b, given=a + b + z)
    assert holds(found, of_correlation(0.5), 0.25)
    assert found.p_value < 0.01


def test_a_column_that_z_decides_has_nothing_left_to_share(rng):
    z, (u, v, noise) = rng.integers(12, size=1000), rng.normal(size=(3, 1000))
    label = levels(rng.random(1000) < np.linspace(0.1, 0.9, 12)[z])
    for x, y, given in ((label, levels(z), z), (u * v + noise, u + v, np.c_[u, v])):
        found = mutual_information(x, y, given=given)
        assert found.value < 0.02
        assert found.p_value > 0.05


def test_few_numbers_that_act_as_levels(rng):
    x, noise = rng.integers(40, size=(2, 1500))
    y = np.where(rng.random(1500) < 0.7, rng.permutation(40)[x], noise)
    truth = np.log(40) - stats.entropy([0.7 + 0.3 / 40] + [0.3 / 40] * 39)
    assert holds(mutual_information(x, y), truth, 0.45)


def test_unrelated_series_are_not_called_dependent():
    rng = np.random.default_rng(1)
    pairs = [(series(rng, 0.95, 400), series(rng, 0.95, 400)) for _ in range(8)]
    assert sum(stats.pearsonr(*each).pvalue < 0.05 for each in pairs) >= 4
    assert sum(mutual_information(*each).p_value <= 0.05 for each in pairs) <= 1


def test_transfer_entropy_has_a_direction(cli, rng):
    x, noise = series(rng, 0.5, 800), rng.normal(size=800)
    y = signal.lfilter([1], [1, -0.6], np.append(0, x[:-1]) + noise)
    pd.DataFrame({"x": x, "y": y}).to_csv("table.csv", index=False)

    def transfer(source, target):
        line = ["--x", source, "--y", target, "--given", target, "--lag", "1", "--format", "json"]
        return json.loads(cli("information", "table.csv", *line).out)[0]

    squares = (np.linalg.lstsq(past[:-1], y[1:])[1][0] for past in (np.c_[y], np.c_[x, y]))
    forward, backward = transfer("x", "y"), transfer("y", "x")
    assert forward["value"] == pytest.approx(np.log(np.divide(*squares)) / 2, abs=0.04)
    assert forward["p_value"] < 0.05 < backward["p_value"]
    assert (forward["given"], forward["rows"]) == (["y"], [799, 799])
    for given, message in (("w", "'w'"), ("y", "'y' is also Y's"), ("x", "'x' is also X's")):
        refused = cli("information", "table.csv", "--x", "x", "--y", "y", "--given", given)
        assert refused.status == 2
        assert message in refused.err


def test_a_lag_stays_within_each_subject(rng):
    who, x = np.tile(np.arange(30), 5), rng.normal(size=150)
    y = np.append(np.zeros(30), x[:-30]) + rng.normal(size=150)
    found = mutual_information(x, y, "mi-gaussian", subject=who, lag=1)
    assert found.value == pytest.approx(of_correlation(np.corrcoef(x[:-30], y[30:])[0, 1]))
