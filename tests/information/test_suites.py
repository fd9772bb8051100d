"""The benchmark's truths, against densities and counts that the samplers do not use."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

import divbench
from divbench.catalog.registry import load_catalog

DATASETS = load_catalog().datasets


def drawn(name, rows):
    problem = DATASETS[name]
    return problem.truth("mi").value, *problem.draw(np.random.default_rng(0), rows)


def entropy(columns):
    return stats.differential_entropy(columns, method="ebrahimi").sum()


def test_mutinfos_families_have_their_information():
    truth, x, y = drawn("mutinfo-normal-3x3-8nats", 20_000)
    assert divbench.mutual_information(x, y, "mi-gaussian").value == pytest.approx(truth, abs=0.04)
    for family, sign in (("loggamma", 1), ("smoothed", -1)):
        truth, x, y = drawn(f"mutinfo-{family}-2x2-5nats", 20_000)
        assert entropy(y) - entropy(y + sign * x) == pytest.approx(truth, abs=0.04)
    truth, _, y = drawn("mutinfo-quantised-2x2-5nats", 20_000)
    assert sum(mutual_info_score(each, each) for each in y.T.astype(int)) == pytest.approx(
        truth, abs=0.01
    )
    truth, x, y = drawn("mutinfo-student2-1x1-2nats", 20_000)
    correlation = np.sin(np.pi / 2 * stats.kendalltau(x, y).statistic)
    joint = stats.multivariate_t(shape=[[1, correlation], [correlation, 1]], df=2)
    terms = joint.logpdf(np.hstack([x, y])) - stats.t.logpdf(np.hstack([x, y]), 2).sum(axis=1)
    assert terms.mean() == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize("name", ["zipf-20", "unrelated-5", "planes-model-manufacturer"])
def test_a_tables_truth_is_that_of_many_rows(name):
    truth, x, y = drawn(f"levels-{name}", 30_000)
    counted = mutual_info_score(x["x"].cat.codes, y["y"].cat.codes)
    assert counted == pytest.approx(truth, abs=0.02)


def test_padding_adds_no_information():
    truth, x, y = drawn("latent-4-30x30", 20_000)
    found = divbench.mutual_information(x, y, "mi-gaussian")
    assert found.value - 30 * 30 / 40_000 == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("link", ["none", "strong"])
def test_partial_correlation_is_right_where_z_acts_linearly(link):
    truth, x, y, z = drawn(f"given-linear20-{link}", 4000)
    found = divbench.mutual_information(x, y, "mi-gaussian", given=z)
    precision = np.linalg.inv(np.cov(np.column_stack([x, y, z]).T))
    r = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert found.value == pytest.approx(-np.log1p(-(r**2)) / 2)
    assert found.value == pytest.approx(truth, abs=0.04)
    student = 2 * stats.t.sf(abs(r) * np.sqrt(3978 / (1 - r**2)), 3978)
    assert found.p_value == pytest.approx(student, abs=1e-4)


def test_frenzel_and_pompe_see_through_a_curved_z():
    truth, x, y, z = drawn("given-curved1-strong", 300)
    found = divbench.mutual_information(x, y, "mi-frenzel-pompe", given=z)
    assert found.value == pytest.approx(truth, abs=0.12)
    assert found.p_value == 1 / 200
    _, x, y, z = drawn("given-curved1-none", 300)
    assert divbench.mutual_information(x, y, "mi-frenzel-pompe", given=z).p_value > 0.05
    assert divbench.mutual_information(x, y, "mi-frenzel-pompe").p_value < 0.05


@pytest.mark.parametrize("name", ["mutinfo", "categories", "many-columns", "conditional"])
def test_a_third_is_held_out(name):
    whole, held_out = (load_catalog().suite(each).datasets for each in (name, f"{name}-held-out"))
    assert set(held_out) < set(whole)
    assert len(held_out) == len(whole) // 3
