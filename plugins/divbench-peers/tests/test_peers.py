import numpy as np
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
