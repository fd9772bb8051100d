"""A verdict claims no more than the tables can show."""

import numpy as np
import pandas as pd

import divbench
from divbench.api.explanation import plain_words


def test_a_table_that_cannot_be_judged_is_not_counted_as_unchanged():
    rng = np.random.default_rng(0)

    def table(sites):
        return pd.DataFrame({"x": rng.normal(size=90), "site": rng.choice(sites, 90)})

    p, few, many = table(range(30)), table([30, 31, 32]), table(range(40, 70))
    verdict = divbench.diff_many(p, {"few": few, "many": many}, subject="site").verdict
    assert "was found in 1 table." in verdict
    assert "No difference" not in divbench.diff_many(p, {"few": few}, subject="site").verdict


def test_no_move_of_the_model_is_forecast_where_nothing_can_be_told():
    rng = np.random.default_rng(0)

    p, same, far = (
        pd.DataFrame({"x": rng.normal(shift, size=100), "guess": guess, "y": rng.normal(guess)})
        for shift, guess in zip((0, 0, 50), rng.normal(size=(3, 100)), strict=True)
    )
    found = divbench.diff_many(p, {"same": same, "far": far}, label="y", prediction="guess")
    assert "in 1 of 2 tables" in found.verdict
    assert "no table's inputs clearly move its mae" in found.verdict


def test_codes_are_no_typing_slips_and_rare_levels_are_counted():
    old = ["auto(l4)"] * 60 + ["manual"] * 40 + ["auto(l3)", "manuel"]
    new = ["auto(l4)"] * 40 + ["manual"] * 15 + ["s6"] * 29 + ["s5", "s7"] * 9
    p, q = (pd.DataFrame({"gear": np.array(each)}) for each in (old, new))
    found = divbench.diff(p, q)
    assert "new levels `s6` and 2 more" in found.verdict
    (slips,) = (each for each in found.estimate.warnings if "slips" in each)
    assert slips.endswith(": 'manuel' beside 'manual'")


def test_a_test_without_a_size_is_put_in_words_that_agree():
    found = divbench.Estimate(0.0, (0.0, 0.2), 0.01, accuracy=divbench.Estimate(0.5, (0.5, 0.8)))
    assert plain_words({"js": found}, {}).endswith("too faintly to measure.")
    x = np.arange(50.0)
    for high, p_value, words in [(0.3, 0.001, "how strongly"), (np.inf, 1.0, "whether X and Y")]:
        found = divbench.Estimate(0.0, (0.0, high), p_value)
        verdict = divbench.mutual_information(x, np.sin(x), lambda x, y, e=found: e, serial=False)
        assert f"cannot show {words}" in verdict.verdict
