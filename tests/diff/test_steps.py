"""The steps of `diff`, without the fit that takes most of its time."""

import math
import re

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import jensenshannon

from divbench import Column, Sample
from divbench.api.diff.additivity import additive_js
from divbench.api.diff.changes import change_in_words, round_between
from divbench.api.diff.columns import Marginal, Tally
from divbench.api.diff.contrast import Contrast
from divbench.api.diff.copies import share_of_copies
from divbench.api.diff.outlines import outline
from divbench.api.diff.pairs import changed_pairs
from divbench.api.diff.score_tests import Sides, holm
from divbench.api.diff.subgroups import subgroups
from divbench.data.columns import Date, Duration
from divbench.data.grid import roundness, step_size

N = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sides_of(n, m, units=None, weights=None):
    return Sides.of(np.arange(n + m) < n, np.arange(n + m) if units is None else units, weights)


def marginal(p, q, levels=None, units=None, name="x", weights=None):
    sides = sides_of(len(p), len(q), units, weights)
    return Marginal.of(Tally.of(Column(name, levels), np.append(p, q) * 1.0, sides), sides)


def marginals(p, q):
    return [marginal(a, b, name=f"x{j}") for j, (a, b) in enumerate(zip(p.T, q.T, strict=True))]


def js_of(p, q):
    return jensenshannon(p, q) ** 2


def js_of_a_shift(shift):
    def term(x):
        return stats.norm.pdf(x) * (math.log(2) - np.logaddexp(0, shift * x - shift**2 / 2))

    return integrate.quad(term, -10, 10)[0]


def test_the_cells_test_is_pearsons_for_independent_rows():
    p, q = np.array([30.0, 50, 20]), np.array([45.0, 35, 20])
    expected = stats.chi2_contingency([p, q]).pvalue
    assert sides_of(100, 100).test_cells(p, q).p_value == pytest.approx(expected)


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def struck(x, value, share, rng):
    return np.where(rng.random(len(x)) < share, value, x)


FAULTS = {
    "shift": (
        lambda x, rng: x + 1,
        js_of_a_shift(1),
        r"median \S+ to \S+ \(a shift of about \+1\)",
    ),
    "gaps": (
        lambda x, rng: struck(x, np.nan, 0.6, rng),
        js_of([1, 0], [0.4, 0.6]),
        r"missing 0% to \d\d%",
    ),
    "mass": (
        lambda x, rng: struck(x, 0.25, 0.2, rng),
        js_of([1, 0], [0.8, 0.2]),
        r"new value 0.25 \(\d\d% of Q\)",
    ),
    "cap": (
        lambda x, rng: np.minimum(x, 1),
        js_of([0.8413, 0.1587, 0], [0.8413, 0, 0.1587]),
        r"now capped at 1 \(1\d% of Q\)",
    ),
    "rounding": (lambda x, rng: x.round(1), math.log(2), r"now rounded to 0.1"),
    "some rounding": (
        lambda x, rng: struck(x, x.round(3), 0.3, rng),
        js_of([1, 0], [0.7, 0.3]),
        r"multiples of 0.001: 0% to \d\d%",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rows", [(N, N), (8 * N, N // 4)])
def test_a_columns_own_divergence_and_words(fault, rows, rng):
    spoil, truth, words = FAULTS[fault]
    found = [
        marginal(rng.normal(size=rows[0]), spoil(rng.normal(size=rows[1]), rng)) for _ in range(6)
    ]
    assert np.mean([each.js for each in found]) == pytest.approx(truth, rel=0.1)
    assert found[0].p_value < 1e-10
    assert re.fullmatch(words, change_in_words(found[0].tally))


@pytest.mark.parametrize(
    ("column", "spoil", "words"),
    [
        (Column("x"), lambda x, _: x + 20, "(a shift of about +20)"),
        (Column("x"), lambda x, _: x * 100, "(a change of units: multiplied by 100)"),
        (Column("x"), lambda x, _: x / 1000, "(a change of units: divided by 1000)"),
        (Column("x"), lambda x, _: x * 2.5, "(multiplied by about 2.5)"),
        (Column("x"), lambda x, rng: struck(x, -999, 0.05, rng), "new value -999 ("),
        (Duration("x"), lambda x, _: x + 600, "(a shift of about +0:10:00)"),
        (Date("x"), lambda x, _: x + 300, "(a shift of about +300 days)"),
    ],
)
def test_a_change_is_named_as_a_person_would(column, spoil, words, rng):
    p, q = rng.gamma(9, 5, size=(2, N)).round()
    assert words in change_in_words(Tally.of(column, np.append(p, spoil(q, rng)), sides_of(N, N)))


def test_a_change_of_shape_is_no_shift_and_no_factor(rng):
    p, q = rng.normal(50, 10, N), rng.exponential(70, N)
    assert "(" not in change_in_words(marginal(p, q).tally)


def test_levels_in_words(rng):
    levels = tuple(f"shop_{k:02}" for k in range(25))
    p, q = rng.integers(24, size=(2, N))
    grown = marginal(p, struck(q, 0, 0.5, rng), levels)
    assert re.fullmatch(r"`shop_00` \d% to 5\d%", change_in_words(grown.tally))
    new = marginal(p, struck(q, 24, 0.1, rng), levels)
    assert re.fullmatch(r"new level `shop_24` \(\d+% of Q\)", change_in_words(new.tally))


def test_a_change_spread_over_thousands_of_levels_is_seen_and_drawn_briefly(rng):
    levels = tuple(map(str, range(5000)))
    p = rng.integers(5000, size=10 * N)
    q = rng.choice(5000, 10 * N, p=np.tile([0.5, 1.5], 2500) / 5000)
    found = marginal(p, q, levels)
    assert found.js == pytest.approx(js_of([0.5, 0.5], [0.25, 0.75]), rel=0.25)
    assert change_in_words(found.tally).startswith("small changes over")
    drawn = outline(found.tally)
    assert len(drawn.labels) == 11
    assert sum(drawn.q) == pytest.approx(1)


@pytest.mark.parametrize("design", ["even", "uneven", "subjects", "paired", "copies", "weights"])
def test_equal_columns_are_seldom_named_and_get_about_zero(design, rng):
    n, m = (1500, 60) if design == "uneven" else (400, 400)
    units = {"subjects": np.arange(800) // 20, "paired": np.arange(800) % 400 // 20}.get(design)
    found = []
    for _ in range(100):
        own = 0 if units is None else rng.normal(size=40)[units]
        x = np.exp(own + rng.normal(size=n + m)).round(1)
        if design == "copies":  # Q is 40 rows, ten times each
            rows = np.append(np.arange(n), n + np.arange(m) // 10)
            found.append(marginal(*np.split(rng.normal(size=n + m)[rows], 2), units=rows))
        else:
            weights = rng.lognormal(size=n + m) if design == "weights" else None
            found.append(marginal(x[:n], x[n:], units=units, weights=weights))
    assert np.mean([each.p_value <= 0.05 for each in found]) <= 0.06
    assert np.mean([each.coarse_js for each in found]) < 0.01


def test_roundness():
    steps = roundness(np.array([1200, 25, -0.3, 0.1 + 0.2, 7, 1.5e-7, np.float32(22.78)]))
    assert [step_size(each) for each in steps] == [100, 5, 0.1, 0.1, 1, 5e-8, 0.01]
    assert round_between(34.2, 35.9) == 35


@pytest.mark.parametrize("copies", [1, 5])
def test_copies_of_a_column_explain_no_more_than_one(copies, rng):
    p, q = (np.repeat(rng.normal(shift, size=(4 * N, 1)), copies, axis=1) for shift in (0, 1))
    rows = np.arange(8 * N)
    found = additive_js(marginals(p, q), [], rows, sides_of(4 * N, 4 * N), rows % 5)
    assert found == pytest.approx(js_of_a_shift(1), rel=0.08)


def test_many_faint_shifts_add_up(rng):
    p, q = rng.normal(size=(N, 50)), rng.normal(0.07, size=(N, 50))
    rows, others = np.arange(2 * N), [each.unchanged() for each in marginals(p, q)]
    found = additive_js([], others, rows, sides_of(N, N), rows % 5)
    assert found == pytest.approx(js_of_a_shift(0.07 * 50**0.5), rel=0.35)


def test_a_link_is_named_for_its_own_change_and_not_for_a_columns(rng):
    p, q = rng.normal(size=(2, N, 4))
    for each in (p, q):
        each[:, 1] += each[:, 0]
    p[:, 3] += p[:, 2] * 0.75
    q[:, 0] = struck(np.exp(q[:, 0]), np.nan, 0.5, rng)
    tallies = [each.tally for each in marginals(p, q)]
    (link,) = changed_pairs(tallies, np.arange(2 * N), sides_of(N, N), 1)
    assert (link.first, link.second) == ("x2", "x3")
    assert (link.correlation_p, link.correlation_q) == pytest.approx((0.6, 0), abs=0.05)


def rules(p, q):
    found = sorted(marginals(p, q), key=lambda each: each.p_value)
    changed, rows = sum(each.p_value < 0.005 for each in found), np.arange(2 * N)
    return subgroups(found, changed, Contrast(rows, sides_of(N, N), rows % 5), 1)


def test_a_rule_comes_before_larger_changes_of_single_columns_and_means_what_it_says(rng):
    p, q = rng.normal(size=(2, N, 8))
    q[:250, :2] = 0.5 + np.abs(q[:250, :2])
    q[:, 2:5] += 0.7
    found = rules(p, q)
    assert set(re.findall(r"x\d", found[0].rule)) == {"x0", "x1"}
    for each in found:
        frames = (Sample.of(rows).to_frame() for rows in (p, q))
        shares = [frame.eval(each.rule).mean() for frame in frames]
        assert shares == pytest.approx([each.share_p, each.share_q])


def test_a_rule_that_changes_no_single_column_is_found_and_equal_samples_give_none(rng):
    p, q = rng.normal(size=(2, N, 8))
    assert rules(p, q) == []
    q[:800, 5] = np.abs(q[:800, 5]) * np.sign(q[:800, 6])
    assert set(re.findall(r"x\d", rules(p, q)[0].rule)) == {"x5", "x6"}


def copies(p, q, rng):
    return share_of_copies(Sample.of(p), Sample.of(q), rng)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_share_of_copies(noise, rng):
    p, q = rng.normal(size=(2, 1000, 6))
    q[:300] = p[:300] + noise * rng.normal(size=(300, 6))
    assert copies(p, q, rng) == pytest.approx(0.3, abs=0.03)


def test_rows_are_not_copies_for_being_coarse_or_central(rng):
    p, q = rng.normal(size=(2, 1000, 4))
    assert copies(p, q, rng) == copies(p, q / 3, rng) == copies(p, q / 1e4, rng) == 0
    for coarse in (q.round(), (q / 2).round(), p.round()):  # not even a whole copy would show
        assert copies(p.round(), coarse, rng) is None
