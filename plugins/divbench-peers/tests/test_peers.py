import numpy as np
import pandas as pd
import pytest
from densratio import densratio

import divbench

# N(0, 1) against N(1, 1).
TRUTHS = {"kl": 0.5, "j": 1.0, "js": 0.1114, "hellinger": 0.1175, "tv": 0.3829}
ADAPTERS = [
    *("kl-densratio-ulsif", "kl-densratio-kliep", "kl-npeet", "kl-divergence-knn"),
    *(f"{measure}-divergence-kde" for measure in ("j", "js", "hellinger", "tv")),
]


def test_the_densratio_adapter_gives_that_packages_own_figure():
    """Its estimates are a third too low here, so the truth could not tell nats from bits."""
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=100), rng.normal(1, 2, size=100)  # few enough that all are centres
    spread = np.append(p, q).std()
    own = densratio(p / spread, q / spread, method="uLSIF", verbose=False).alpha_KL
    for unit in (1, 5000):
        found = divbench.estimate(unit * p, unit * q, "kl-densratio-ulsif")
        assert found.value == pytest.approx(own)


@pytest.mark.parametrize(("method", "reason"), [("ulsif", "outlying"), ("kliep", "no width")])
def test_where_densratio_has_no_finite_figure_the_adapter_says_why(method, reason):
    rng = np.random.default_rng(0)
    if method == "ulsif":
        p, q = rng.normal(size=500), rng.normal(2, size=500)
        p[0] = 100
    else:
        p, q = rng.normal(size=(60, 20)), rng.normal(100, size=(60, 20))
    with pytest.raises(divbench.NotApplicable, match=reason):
        divbench.estimate(p, q, f"kl-densratio-{method}")


@pytest.mark.parametrize("name", [name for name in ADAPTERS if "densratio" not in name])
def test_an_adapter_gives_our_units(name):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=1500), rng.normal(1, size=1500)
    truth = TRUTHS[name.partition("-")[0]]
    assert divbench.estimate(p, q, name).value == pytest.approx(truth, rel=0.25)


def test_the_adapters_stand_on_the_leaderboard(tmp_path):
    board = divbench.compare(
        ADAPTERS, datasets="toy1", sizes=[100], repeats=2, db=tmp_path / "results.sqlite"
    )
    completed = board.to_frame().set_index("entrant")["completed"]
    assert completed.to_dict() == {name: 2 * name.startswith("kl") for name in ADAPTERS}
    assert set(board.missing()["status"]) == {"not applicable"}


def test_lightgbm_gives_every_measure_of_the_ratio():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2000, 3)), rng.normal([1, 0, 0], size=(1000, 3))
    found = divbench.estimate_many(p, q, [f"{measure}-lightgbm" for measure in TRUTHS]).values()
    assert {each.measure: each.value for each in found} == pytest.approx(TRUTHS, rel=0.25)


def test_lightgbm_reads_categories_and_missing_values():
    """Odd shops are three times as likely in P, even ones in Q; so are missing amounts."""
    rng = np.random.default_rng(0)
    p, q = (
        pd.DataFrame(
            {
                "shop": [
                    f"s{k}" for k in 2 * rng.integers(10, size=1500) + (rng.random(1500) < odd)
                ],
                "amount": np.where(rng.random(1500) < odd, np.nan, rng.normal(size=1500)),
            }
        )
        for odd in (0.75, 0.25)
    )
    assert divbench.estimate(p, q, "kl-lightgbm").value == pytest.approx(np.log(3), rel=0.2)


def test_lightgbm_finds_nothing_in_too_few_rows_for_a_split():
    p, q = np.random.default_rng(0).normal(size=(2, 11, 2))
    assert divbench.estimate(p, q, "js-lightgbm").value == pytest.approx(0, abs=0.01)
