import numpy as np
import pytest

import divbench


@pytest.mark.parametrize(("n", "m", "d"), [(300, 200, 3), (50, 80, 1)])
def test_it_is_our_neighbour_estimator_but_for_counting_a_rows_own_place(n, m, d):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(n, d)), rng.normal(1, 2, size=(m, d))
    found = divbench.estimate_many(p, q, ["kl-fnn", "kl-knn-k10"])
    expected = found["kl-knn-k10"].value + np.log((n - 1) / n)
    assert found["kl-fnn"].value == pytest.approx(expected, abs=1e-12)


def test_it_says_what_it_cannot_take():
    p, q = np.random.default_rng(0).normal(size=(2, 40))
    with pytest.raises(divbench.NotApplicable, match="needs 11 rows of P"):
        divbench.estimate(p[:10], q, "kl-fnn")
    with pytest.raises(divbench.NotApplicable, match="distance 0"):
        divbench.estimate(p.round(), q.round(), "kl-fnn", ties="raw")


def test_it_stands_on_the_leaderboard(tmp_path):
    board = divbench.compare("kl-fnn", datasets="toy1", sizes=[50], repeats=2, db=tmp_path / "db")
    assert board.to_frame()["completed"].tolist() == [2]
