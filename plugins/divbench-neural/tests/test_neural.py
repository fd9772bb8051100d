import numpy as np
import pandas as pd
import pytest
import torch
from divbench_neural import bounds
from divbench_neural.critics import OfPairs, initial_weights
from scipy.special import log_softmax

import divbench

KL = ["kl-dv", "kl-infonce", "kl-smile"]
INFORMATION = ["mi-mine", "mi-infonce", "mi-smile"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_bounds_are_their_papers_equations(rng):
    scores = 4 * rng.normal(size=(6, 6))
    joint, product = np.diag(scores), scores[~np.eye(6, dtype=bool)]
    expected = {
        bounds.donsker_varadhan: joint.mean() - np.log(np.exp(product).mean()),
        bounds.infonce: np.log(6) + np.diag(log_softmax(scores, axis=1)).mean(),
        bounds.smile: joint.mean() - np.log(np.exp(product).clip(np.exp(-5), np.exp(5)).mean()),
    }
    for formula, value in expected.items():
        found = formula(torch.tensor(joint[None]), torch.tensor(product.reshape(1, 6, 5)))
        assert float(found) == pytest.approx(value)


def test_mines_gradient_divides_by_a_moving_average():
    climbs, at_p = bounds.SmoothedGradient(), torch.zeros(1, 1)
    climbs(at_p, torch.zeros(1, 1, 1))
    at_q = torch.ones(1, 1, 1, requires_grad=True)
    climbs(at_p, at_q).backward()
    assert float(at_q.grad) == pytest.approx(-np.e / (0.9 + 0.1 * np.e))


def test_each_x_is_contrasted_with_the_other_rows_ys(rng):
    weights, inputs = initial_weights(5, 1, rng), torch.tensor(rng.normal(size=(4, 5))).float()
    rows = [np.arange(4)[None]]
    at_p, at_q = (each.numpy()[0] for each in OfPairs(inputs, 2)(weights, rows, 10))
    inputs[:, :2] = inputs[2, :2].clone()
    with_each_y = OfPairs(inputs, 2)(weights, rows, 1)[0].numpy()[0]
    assert at_p[2] == pytest.approx(with_each_y[2], abs=1e-6)
    assert sorted(at_q[2]) == pytest.approx(sorted(with_each_y[[0, 1, 3]]), abs=1e-6)


@pytest.mark.parametrize("name", KL)
def test_kl_in_its_direction_at_unequal_sizes_and_in_any_units(rng, name):
    p, q = rng.normal(size=(1500, 2)), rng.normal([1, 0], [2, 1], size=(700, 2))
    found = divbench.estimate(p * [1e-3, 1e4], q * [1e-3, 1e4], name)
    assert found.value == pytest.approx(np.log(2) - 1 / 4, abs=0.08)  # 1.31 the other way


@pytest.mark.parametrize("name", INFORMATION)
def test_information_of_gaussians_and_none_in_noise(rng, name):
    x, noise = rng.normal(size=(2, 1000, 2))
    assert divbench.mutual_information(x, x + noise, name).value == pytest.approx(0.693, abs=0.1)
    x, y = rng.normal(size=(2, 300, 20))  # a critic can learn these rows by heart
    assert divbench.mutual_information(x, y, name).value == pytest.approx(0, abs=0.03)


def test_categories_and_missing_values(rng):
    label = rng.integers(2, size=600)
    x = pd.DataFrame({"a": np.where(label, np.nan, rng.random(600)), "b": ["u", "v", "w"] * 200})
    found = divbench.mutual_information(x, np.array(["no", "yes"])[label], "mi-smile")
    assert found.value == pytest.approx(np.log(2), abs=0.05)


def test_subjects_are_not_learnt_by_heart(rng):
    subjects = np.repeat(np.arange(80), 10)
    rows = rng.normal(size=(80, 10))[subjects] + 0.1 * rng.normal(size=(800, 10))
    table = pd.DataFrame(rows).add_prefix("x").assign(id=subjects)
    assert divbench.estimate(table[:400], table[400:], "kl-smile", subject="id").value < 0.3


def test_the_seed_alone_decides_and_pytorch_is_left_as_it_was(rng):
    p, q = rng.normal(size=100), rng.normal(1, size=100)
    first = divbench.estimate(p, q, "kl-smile").value
    torch.set_num_threads(2)
    state = torch.manual_seed(1).get_state()
    with torch.no_grad():
        assert divbench.estimate(p[::-1], q, "kl-smile").value == first
    assert torch.get_num_threads() == 2
    assert torch.equal(torch.get_rng_state(), state)
    assert divbench.estimate(p, q, "kl-smile", seed=1).value != first


def test_a_few_rows_are_refused(rng):
    with pytest.raises(divbench.InputError, match="rows"):
        divbench.mutual_information(*rng.normal(size=(2, 6)), "mi-mine")


def test_one_stands_on_the_leaderboard(tmp_path):
    board = divbench.compare("kl-smile", datasets="toy1", sizes=[50], repeats=1, db=tmp_path / "db")
    assert board.to_frame()["completed"].tolist() == [1]
