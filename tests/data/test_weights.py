"""Weights and given columns in `estimate`."""

import numpy as np
import pandas as pd
import pytest

import divbench


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def surveyed(rng, rows, shift):
    """A sample of N(shift, 1), with the weights that make it one of N(0, 1)."""
    x = rng.normal(shift, size=rows)
    return pd.DataFrame({"x": x, "y": rng.normal(size=rows), "w": 1000 * np.exp(-shift * x)})


def test_weights_undo_a_sampling_design(rng):
    p, q = surveyed(rng, 400, 0).drop(columns="w"), surveyed(rng, 400, 0.7)
    found = divbench.estimate(p, q, weights="w")
    assert found.columns == ("x", "y")
    assert found.p_value > 0.05
    as_arrays = divbench.estimate(p, q[["x", "y"]], weights=(np.ones(400), q["w"] / 1000))
    assert as_arrays.interval == pytest.approx(found.interval)
    assert divbench.estimate(p, q[["x", "y"]]).p_value < 0.01


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1], "Q, row 1: the weight is -2"),
        ([1, 1, np.nan], "row 2: the weight is missing"),
        ([0, 0, 0], "every weight of Q is 0"),
        ([1, 1], "3 rows"),
    ],
)
def test_bad_weights_are_refused_with_their_row(weights, message):
    with pytest.raises(divbench.InputError, match=message):
        divbench.estimate([1.0, 2, 4], [2.0, 3, 5], weights=([1, 1, 1], weights))


@pytest.mark.parametrize("option", [{"weights": "w"}, {"given": "x"}])
def test_an_estimator_that_cannot_honour_an_option_gives_no_value(rng, option):
    found = divbench.estimate_many(
        surveyed(rng, 40, 0), surveyed(rng, 40, 1), ["dp-mst", "js-auto"], **option
    )
    assert np.isnan(found["dp-mst"].value)
    assert f"cannot honour {next(iter(option))}" in found["dp-mst"].problem
    assert np.isfinite(found["js-auto"].value)


def test_nothing_differs_beyond_the_given_column(rng, cli):
    for name, share in ("p.csv", 0.2), ("q.csv", 0.6):
        night = rng.random(400) < share
        pd.DataFrame({"night": night, "load": rng.normal(2.0 * night)}).to_csv(name, index=False)
    said = " ".join(cli("estimate", "p.csv", "q.csv", "--given", "night").out.split())
    assert "No difference was found" in said
    assert "beyond any change in column 'night'" in said
    assert "load" not in said
    assert "lower end is proven" in " ".join(cli("estimate", "p.csv", "q.csv").out.split())


def test_no_verdict_is_given_without_overlap_in_the_given_column(rng):
    found = divbench.estimate(*(surveyed(rng, 100, e)[["x", "y"]] for e in (0, 20)), given="x")
    assert found.verdict.startswith("These rows cannot show")
    assert "nothing can be told there" in found.verdict
