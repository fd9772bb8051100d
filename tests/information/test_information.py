import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from scipy.special import digamma
from scipy.stats import norm, rankdata
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import mutual_info_score

import divbench
from divbench import mutual_information
from divbench.catalog.registry import load_catalog
from divbench.kernels import own_box_radii
from divbench_builtin.datasets.information import beyond_normal

SUITE = {each.name: each for each in beyond_normal.problems()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores(x):
    return norm.ppf((rankdata(x, axis=0) - 0.5) / len(x))


def ksg(x, y, **options):
    return mutual_information(x, y, "mi-ksg", **options)


@pytest.mark.parametrize(
    ("n", "d", "k"), [(2, 1, 1), (33, 2, 32), (400, 3, 5), (150, 20, 10), (200, 130, 2)]
)
def test_box_radii_match_scipy(rng, n, d, k):
    points = rng.normal(size=(n, d)).round(1)
    expected = np.sort(cdist(points, points, "chebyshev"))[:, k]
    assert own_box_radii(points, k).tolist() == expected.tolist()


@pytest.mark.parametrize(("dx", "dy"), [(1, 1), (3, 1), (2, 2)])
def test_ksg_matches_the_papers_equation(rng, dx, dy):
    x = rng.normal(size=(300, dx))
    y = 50 * (x[:, :1] + rng.normal(size=(300, dy)))
    a, b = (cdist(scores(z), scores(z), "chebyshev") for z in (x, y))
    radii = np.sort(np.maximum(a, b))[:, [5]]
    counts = digamma((a < radii).sum(axis=1)) + digamma((b < radii).sum(axis=1))
    # Normal scores lie on one grid, so rounding decides a few equal distances.
    expected = digamma(5) + digamma(300) - counts.mean()
    assert ksg(x, y).value == pytest.approx(expected, abs=1e-3)


def test_ksg_with_a_label_is_rosss_estimator(rng):
    codes = rng.integers(3, size=900)
    x = rng.normal(codes)
    expected = mutual_info_classif(scores(x[:, None]), codes, n_neighbors=5, random_state=0)[0]
    found = ksg(x, np.array(["a", "b", "c"])[codes])
    assert ksg(1e-170 * x, pd.Categorical.from_codes(codes, list("abc"))).value == (
        pytest.approx(found.value)
    )
    assert found.value == pytest.approx(expected, abs=0.005)
    assert found.y_entropy == pytest.approx(np.log(3), abs=0.01)


def test_ksg_on_discrete_columns(rng):
    x = rng.integers(4, size=4000)
    y = (x + (rng.random(4000) < 0.3)) % 4
    assert ksg(x, y).value == pytest.approx(mutual_info_score(x, y), abs=0.02)
    # Counting cells would find 2.3 nats in this sparse table of independent levels.
    x, y = np.char.add("level ", rng.integers(100, size=(2, 1000)).astype(str))
    assert ksg(x, y).value == pytest.approx(0, abs=0.06)


def test_a_gap_is_a_value_of_its_own(rng):
    y = rng.integers(2, size=2000)
    x = np.where(y, np.nan, rng.normal(size=2000))
    assert ksg(x, y, missing="keep").value == pytest.approx(np.log(2), abs=0.02)
    with pytest.raises(divbench.InputError, match="missing values"):
        ksg(x, y, missing="refuse")
    assert ksg(x, y + rng.random(2000), missing="drop").rows[0] == np.sum(y == 0)


def test_the_order_of_rows_and_the_units_do_not_matter(rng):
    x = rng.normal(size=(400, 2)).round(1)
    y, order = (x[:, 0] + rng.normal(size=400)).round(), rng.permutation(400)
    for name in ("mi-ksg", "mi-gaussian"):
        moved = mutual_information(8 * x[order], y[order] / 4, name).value
        assert moved == pytest.approx(mutual_information(x, y, name).value, abs=1e-3)


def test_the_gaussian_formula_matches_determinants(rng):
    rows = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5))
    x, y, both = (np.linalg.det(np.cov(z.T)) for z in (rows[:, :3], rows[:, 3:], rows))
    redundant = np.column_stack([rows[:, :3], rows[:, 0] - rows[:, 1]])
    found = mutual_information(redundant, rows[:, 3:], "mi-gaussian")
    assert found.value == pytest.approx(np.log(x * y / both) / 2)


def correlation_formula(x, y):
    return -np.log1p(-(np.corrcoef(x[:, 0], y[:, 0])[0, 1] ** 2)) / 2


@pytest.mark.parametrize("estimator", ["kl-gaussian", "kl-knn-k3", correlation_formula])
def test_a_kl_estimator_or_a_function_can_enter(rng, estimator):
    x, noise = rng.normal(size=(2, 6000))
    order = x.argsort()  # so that the first half would not do as a sample
    found = mutual_information(x[order], (x + noise)[order], estimator)
    assert found.value == pytest.approx(np.log(2) / 2, abs=0.06)


def test_what_has_no_answer_is_refused(rng):
    frame = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    refusals = [
        ((frame, frame["a"][:90]), "X has 100 rows but Y has 90"),
        ((frame, frame["b"]), "copy of X's 'b'.*infinite"),
        ((frame.to_numpy(), -np.exp(frame["b"].to_numpy())), "'y0' is a copy of X's 'x1'"),
        ((frame[["a"]], frame["b"].sort_values()), "different orders"),
        ((frame["a"], frame["b"], "js-gaussian"), "needs an estimator of kl"),
        ((frame, frame.sum(axis=1), "mi-gaussian"), "linear function"),
    ]
    for arguments, message in refusals:
        with pytest.raises(divbench.InputError, match=message):
            mutual_information(*arguments)


@pytest.mark.parametrize("y", [np.ones(50), ["a"] * 50, pd.DataFrame({"c": [3] * 50})])
def test_a_constant_shares_nothing(rng, y):
    found = mutual_information(rng.normal(size=50), y)
    assert (found.value, found.interval) == (0, (0, 0))
    assert "Y is constant" in found.verdict


def test_a_copied_label_gives_its_entropy_and_copied_rows_count_once(rng):
    label, noise = rng.integers(3, size=1500), rng.normal(size=(1500, 2))
    found = ksg(np.column_stack([noise[:, 0], label]), label)
    assert found.value == pytest.approx(np.log(3), abs=0.03)
    assert "whole entropy" in found.verdict
    twice = ksg(*np.vstack([noise, noise]).T)
    assert "1,500 repeated rows" in " ".join(twice.warnings)
    assert twice.value == pytest.approx(0, abs=0.05)
    often_zero = np.maximum([noise[:, 0], noise.sum(axis=1)], 0)
    assert "repeated" not in " ".join(ksg(*often_zero).warnings)


def test_the_command_gives_what_python_does(cli, rng):
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a1", "a2", "b"])
    frame["kind"] = np.where(frame["a1"] + frame["b"] > 0, "yes", "no")
    frame.loc[:9, "a2"] = np.nan
    frame.to_csv("table.csv", index=False)
    for options, columns in ((["--x", "a*"], ["a1", "a2"]), ([], ["a1", "a2", "b"])):
        line = ["table.csv", *options, "--y", "kind", "--missing", "drop", "--format", "json"]
        (record,) = json.loads(cli("information", *line, "-e", "mi-ksg").out)
        assert (record["x_columns"], record["rows"]) == (columns, [290, 290])
        expected = ksg(frame[columns], frame["kind"], missing="drop").value
        assert record["value"] == pytest.approx(expected, abs=0.01)
    assert cli("information", "table.csv", "--y", "nothing").status == 2


def test_the_task_ranks_every_kind_of_entrant():
    def formula(x, y):  # local, as a rival installs a package `tests` that hides this module
        return -np.log1p(-(stats.pearsonr(x[:, 0], y[:, 0])[0] ** 2)) / 2

    entrants = ["mi-gaussian", "kl-gaussian", formula]
    board = divbench.compare(
        entrants, task="information", datasets="mi-normal-1x1", sizes=[2000], repeats=2, jobs=1
    )
    scores = board.to_frame().set_index("entrant")["score"]
    assert scores["mi-gaussian"] == pytest.approx(scores["formula"])
    assert 0 < scores["kl-gaussian"] < 0.1


def test_the_suite_has_the_published_values():
    assert len(SUITE) == len(load_catalog().suite("beyond-normal").datasets) == 40
    published = {"normal-1x1": 0.4133, "spiral-cdf-2pair-25x25": 1.0217, "dense-50x50": 1.6243}
    for name, value in published.items():
        assert SUITE[f"mi-{name}"].truth("mi").value == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("name", [name for name in SUITE if name.startswith("mi-student")])
def test_student_truths_match_the_density_at_drawn_rows(rng, name):
    x, y = SUITE[name].draw(rng, 40_000)

    def log_density(rows):
        freedom = int(name.removeprefix("mi-student")[0])
        return stats.multivariate_t(np.zeros(rows.shape[1]), df=freedom).logpdf(rows)

    terms = log_density(np.hstack([x, y])) - log_density(x) - log_density(y)
    assert SUITE[name].truth("mi").value == pytest.approx(terms.mean(), abs=4 * stats.sem(terms))


@pytest.mark.parametrize("noise", [0.1, 0.75])
def test_additive_truths_match_quadrature(noise):
    y = np.linspace(-noise, 1 + noise, 20_001)
    density = (np.clip(y + noise, 0, 1) - np.clip(y - noise, 0, 1)) / (2 * noise)
    entropy = integrate.trapezoid(-density * np.log(density + 1e-300), y)
    truth = SUITE[f"mi-additive{noise}-1x1"].truth("mi").value
    assert truth == pytest.approx(entropy - np.log(2 * noise), abs=1e-5)


def test_every_map_is_one_to_one():
    """A column's map keeps its order, and a spiral or the roll can be undone."""

    def draw(name):
        return SUITE[name].draw(np.random.default_rng(0), 500)

    for name in SUITE:
        how, _, rest = name.removeprefix("mi-").partition("-")
        if how not in ("asinh", "cdf", "halfcube", "wiggly", "bimodal", "spiral", "swissroll"):
            continue
        bases = draw(f"mi-{rest}".replace("2x1", "1x1"))
        for side, (mapped, base) in enumerate(zip(draw(name), bases, strict=True)):
            if how == "spiral":
                pair = [side, side + 1]
                turned = (mapped[:, pair] @ [1, 1j]) * np.exp(-1j * np.mean(mapped**2, axis=1))
                mapped[:, pair] = np.column_stack([turned.real, turned.imag])
            elif how == "swissroll":
                mapped = np.linalg.norm(mapped, axis=1, keepdims=True)
            assert np.array_equal(mapped.argsort(axis=0), base.argsort(axis=0)), name


def test_as_a_pair_it_is_the_joint_against_the_product(rng):
    p, q = SUITE["mi-normal-1x1"].sample(rng, 3000, 2000)
    assert [np.corrcoef(z.T)[0, 1] for z in (p, q)] == pytest.approx([0.75, 0], abs=0.06)
