import numpy as np
import pandas as pd
import pytest

import divbench
from divbench._support import parallel


def table(rng, rows, board):
    x = rng.uniform(-1, 1, size=(4 * rows, 3))
    kept = rng.random(len(x)) < 0.5 + board * np.sign(np.sin(6 * x[:, 0]) * np.sin(6 * x[:, 1]))
    frame = pd.DataFrame(x[kept][:rows], columns=list("abc"))
    return frame.assign(kind=rng.choice(list("uvwx"), rows))


@pytest.mark.parametrize("board", [0, 0.45])  # the permutation test, and the grids and trees
def test_the_value_does_not_depend_on_the_thread_count(monkeypatch, board):
    monkeypatch.setattr(parallel, "_FEWEST_CELLS", 0)
    rng = np.random.default_rng(0)
    p, q = table(rng, 500, 0), table(rng, 500, board)

    def result(threads):
        monkeypatch.setenv("DIVBENCH_THREADS", str(threads))
        found = divbench.estimate(p, q)
        return found.value, found.interval, found.p_value

    assert result(1) == result(3)


def test_a_subgroup_is_found_among_more_columns_than_rules_are_sought_in():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 1200, 150))
    q = q[(q[:, 7] < 0) | (q[:, 140] < 0)][:600]
    # P has a quarter of its rows where Q has none, and three quarters of Q's density elsewhere.
    truth = (np.log(2) / 4 + 3 / 4 * np.log(6 / 7) + np.log(8 / 7)) / 2
    assert divbench.estimate(p[:600], q).value == pytest.approx(truth, rel=0.2)
