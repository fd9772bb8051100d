"""What holds for all 141 estimators at once, on samples that nothing has prepared."""

import math
import re

import numpy as np
import pytest

import divbench
from divbench import Context, NotApplicable
from divbench.catalog.registry import load_catalog

PUBLISHED = re.compile(r"[a-z]+-((parzen|loo)-(rot|ml|amise)[12][cs]|knn-k\d|mst)")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def estimators():
    found = [each for name, each in load_catalog().entrants.items() if PUBLISHED.fullmatch(name)]
    assert len(found) == 141
    return found


def values(estimators, p, q):
    context = Context()
    return {each.name: each(p, q, context).value for each in estimators}


def pair(n=150, m=110, d=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)), rng.normal(0.5, 1.3, size=(m, d))


@pytest.mark.parametrize(
    ("scale", "shift", "tolerance"),
    [(1e9, 0, 1e-7), (1e-9, 0, 1e-7), (-1, 0, 1e-3), (1e-80, 0, 1e-7), (1, 1e9, 1e-5)],
)
def test_scale_and_shift(estimators, scale, shift, tolerance):
    p, q = pair()
    moved = values(estimators, p * scale + shift, q * scale + shift)
    for name, expected in values(estimators, p, q).items():
        unit = abs(scale) ** -3 if name.startswith("ise") else 1
        assert moved[name] / unit == pytest.approx(expected, rel=tolerance, abs=1e-7), name


def test_row_order_and_column_order(estimators):
    p, q = pair()
    expected = values(estimators, p, q)
    assert values(estimators, p[::-1], q[::-1]) == pytest.approx(expected, rel=1e-8)
    assert values(estimators, p[:, ::-1], q[:, ::-1]) == pytest.approx(expected, rel=1e-5)


def test_all_but_kl_are_symmetric(estimators):
    p, q = pair()
    symmetric = [each for each in estimators if each.measure != "kl"]
    assert values(symmetric, q, p) == pytest.approx(values(symmetric, p, q), rel=1e-8)


def test_values_do_not_depend_on_who_shares_the_context(estimators):
    p, q = pair(40, 30)
    alone = {each.name: each(p, q, Context()).value for each in estimators}
    assert values(estimators, p, q) == alone == values(estimators[::-1], p, q)


@pytest.mark.parametrize("size", [10, 300])
def test_all_are_finite_on_toy4_in_both_directions(estimators, size):
    p, q = load_catalog().datasets["toy4"].sample(np.random.default_rng(0), size, size)
    for first, second in ((p, q), (q, p)):
        assert np.isfinite(list(values(estimators, first, second).values())).all()


def awkward_pairs():
    p, q = pair(80, 70)
    yield "doubled rows", np.vstack([p, p]), q
    yield "the same table", p, p
    yield "rounded", p.round(), q.round()
    yield "zeros and ones", (p > 0) * 1.0, (q > 0) * 1.0
    yield "constant column", p * [1, 0, 1], q
    yield "all equal", p * 0, q * 0
    yield "far apart", p, q + 1e12
    yield "huge", p * 1e150, q * 1e150
    yield "tiny", p * 1e-300, q * 1e-300
    yield "mixed units", p * [1e-100, 1, 1e100], q * [1e-100, 1, 1e100]
    yield "one row", p[:1], q[:1]
    yield "two rows", p[:2], q[:2]
    yield "more columns than rows", *pair(35, 5, 60)


@pytest.mark.parametrize(
    ("p", "q"), [pytest.param(p, q, id=name) for name, p, q in awkward_pairs()]
)
def test_awkward_samples_give_a_finite_value_or_a_refusal(estimators, p, q):
    context, finished = Context(), {}
    for estimator in estimators:
        try:
            finished[estimator.name] = estimator(p, q, context).value
        except NotApplicable:
            continue
    assert "dp-mst" in finished
    assert [name for name, value in finished.items() if not math.isfinite(value)] == []


def test_refusals_name_their_cause():
    p, q = pair(20, 5)
    entrant = load_catalog().entrant
    with pytest.raises(NotApplicable, match="k = 5 needs at least 6 rows, but Q has 5"):
        entrant("js-knn-k5")(p, q, Context())
    with pytest.raises(NotApplicable, match=r"repeated rows .* distance 0 from 40 rows"):
        entrant("kl-knn-k1")(np.vstack([p, p]), q, Context())
    assert math.isfinite(entrant("kl-knn-k5")(p, q, Context()).value)


def test_dp_on_raw_copies_is_near_zero_whatever_the_row_order():
    rng = np.random.default_rng(1)
    p, q = rng.integers(3, size=(800, 2)) * 1.0, rng.integers(3, size=(200, 2)) * 1.0
    estimator = load_catalog().entrant("dp-mst")
    found = estimator(p, q, Context())
    assert abs(found.value) < 0.1
    assert estimator(rng.permutation(p), rng.permutation(q), Context()) == found


@pytest.mark.parametrize("name", ["*-knn-k[12359]", "*-rot2s", "dp-mst"])
def test_every_failed_check_is_a_declared_weakness(name):
    assert {finding.status for finding in divbench.check(name)} <= {"passed", "known"}


def test_knn_warns_where_unequal_sizes_bias_it():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(2500, 4))
    flat = full * [1, 1, 1e-3, 1e-3]

    def estimate(rows, cut):
        result = divbench.estimate(rows[:cut], rows[cut:], "kl-knn-k3")
        return result.value, any("about 2 of their 4" in each for each in result.warnings)

    # Radii shrink as the square root of the rows, not the fourth: (4 / 2 - 1) log(2000 / 500).
    assert estimate(flat, 2000) == (pytest.approx(np.log(4), abs=0.15), True)
    assert estimate(flat, 1250) == (pytest.approx(0, abs=0.15), False)
    assert estimate(full, 2000) == (pytest.approx(0, abs=0.15), False)
