import math

import pytest
from scipy import stats

from divbench import Estimate
from divbench.api import explanation
from divbench.catalog.registry import load_catalog


def plain_words(results):
    return explanation.plain_words(results, load_catalog().measures)


@pytest.mark.parametrize("measure", ["tv", "js", "dp", "hellinger", "kl", "j"])
@pytest.mark.parametrize("shift", [0.5, 2, 4])
def test_the_stated_accuracy_is_the_best_classifiers(measure, shift):
    value = load_catalog().measures[measure].for_unit_shift(shift)
    words = plain_words({measure: Estimate(value, p_value=0.001)})
    stated = int(words.split("about ")[1].split("%")[0])
    assert stated == pytest.approx(100 * stats.norm.cdf(shift / 2), abs=1.1)


def test_words_claim_no_more_than_was_shown():
    assert plain_words({"js": Estimate(0.01, (0, 0.2), 0.4)}).startswith("No difference was found")
    assert "no test against chance" in plain_words({"kl": Estimate(-0.1)})
    assert plain_words({"js": Estimate(math.nan), "ise": Estimate(0.2)}) == ""


def test_plain_words_do_not_move_with_the_ratio_of_the_sizes():
    # Unit Gaussians two apart, at 3000 rows against 60: the best guess is right 84% of the time.
    results = {"js": Estimate(0.337), "dp": Estimate(0.21)}
    assert "84%" in plain_words(results)
