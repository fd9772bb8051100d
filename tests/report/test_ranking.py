import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import divbench
from divbench.report.leaderboard import Leaderboard
from divbench.report.results import TaskResults
from divbench.report.verdict import margin
from divbench.store.records import Status
from stores import store


def board(*names, **filters):
    return divbench.leaderboard(names, **filters).to_frame().set_index("entrant")


def test_the_convergence_figures_match_a_hand_calculation():
    def told(value, p_value):
        return {"estimate": value, "lower": value - 0.5, "upper": value + 0.5, "p_value": p_value}

    store({"a": [told(2.2, 0), told(2.6, 0)]}, truth=2.0, size=10)
    store({"a": [told(2.0, 0), told(2.2, 0)]}, truth=2.0, size=100)
    store({"a": [told(0.3, 0.01), told(-0.4, 0.5)]}, dataset="same", truth=0.0)
    rmses = np.sqrt([(0.2**2 + 0.6**2) / 2, 0.2**2 / 2])
    expected = {
        "score": np.sqrt(rmses.prod()) / 2,
        "rmse": np.sqrt(rmses.prod()),
        "bias": (0.4 + 0.1) / 2 / 2,
        "sd": (0.4 + 0.2) / np.sqrt(2) / 2 / 2,
        "S": 1 / (10 * 0.4**2 + 100 * 0.1**2),
        "null": np.sqrt((0.09 + 0.16) / 2),
        "cover": 0.75,
        # kl has no upper end, so x counts as x / (1 + x). The interval from 2.1 misses 2.
        "interval": np.mean(
            [
                *(1 / (0.5 + x) - 1 / (1.5 + x) for x in (2.2, 2.6, 2.0, 2.2)),
                40 * (1 / 3 - 1 / 3.1),
                0.8 / 1.8 + 0.1 / 1.1,
            ]
        ),
        "width": np.mean(1 / rmses),
        "alarms": 0.5,
        "seconds": 0.25,
        "completed": 6,
    }
    assert board().loc["a", list(expected)].to_dict() == pytest.approx(expected)


def test_no_score_is_finer_than_the_truth():
    store({"exact": [1.0], "simulated": [{"estimate": 1.0, "truth_se": 0.02}]})
    assert board()["score"].to_dict() == pytest.approx({"exact": 0.001, "simulated": 0.02})


def test_ties_are_paired():
    rng = np.random.default_rng(0)
    errors = rng.normal(0, 0.1, 30)
    store(
        {
            "best": 1 + errors,
            "same errors, other rows": 1 + 1.02 * rng.permutation(errors),
            "always a little worse": 1 + 1.05 * errors,
            "far": 2 + errors,
            "failed": [Status.error] * 30,
        }
    )
    ranked = board()
    assert ranked["rank"].tolist() == [1, 1, 3, 4, 5]
    assert ranked["score"].isna().tolist() == [False] * 4 + [True]
    assert ranked.loc["far", ["rank_low", "rank_high"]].tolist() == [4, 4]
    assert ranked.loc["best", ["rank_low", "rank_high"]].tolist() == [1, 2]


def test_one_more_success_in_a_few_trials_is_no_lead():
    store({"once": [1, 0], "never": [0, 0]})
    (results,) = divbench.leaderboard().results
    rate = replace(results.task, scoring=divbench.Scoring.mean_of("estimate"), details=None)
    ranked = Leaderboard([TaskResults(replace(rate, higher_is_better=True), results.cells)])
    rows = ranked.to_frame()[["rank", "score_low", "score_high"]].to_numpy().tolist()
    assert rows == [[1, 0, 1], [1, 0, 0]]


def test_the_score_interval_has_about_the_right_width():
    store({"a": 1 + np.random.default_rng(0).normal(0, 0.1, 400)})
    row = board().loc["a"]
    # The RMSE of n Gaussian errors has a standard error of sd / sqrt(2 n).
    assert row["score_high"] - row["score_low"] == pytest.approx(3.92 * 0.1 / 800**0.5, rel=0.25)


def test_filters_and_the_head_to_head(cli):
    store({"a": [1.1, 1.11], "b": [1.5, 1.6]}, dataset="flat", dimension=2)
    store({"a": [1.3, 1.31], "b": [1.2, 1.21]}, dataset="wide", dimension=50, size=500)
    assert board(datasets=["fl*"]).index[0] == "a"
    assert board(sizes=[500]).index[0] == board(dimensions=[50]).index[0] == "b"
    wide = json.loads(cli("leaderboard", "--dimensions", "10-100", "--format", "json").out)
    assert (wide[0]["entrant"], wide[0]["planned"]) == ("b", 2)
    duel = json.loads(cli("leaderboard", "a", "b", "--head-to-head", "--format", "json").out)
    assert {row["dataset"]: row["better"] for row in duel} == {"flat": "a", "wide": "b", "all": "a"}
    apart = json.loads(cli("leaderboard", "--per-problem", "--format", "json").out)
    assert [row["entrant"] for row in apart] == ["a", "b", "b", "a"]
    assert "nearest: flat" in cli("leaderboard", "--dataset", "flt").err
    assert cli("leaderboard", "--sizes", "7").status == 2


def test_times_from_different_machines_are_not_compared():
    store({"a": [1, 1], "b": [1, 1]})
    store({"c": [1, 1]}, machine="another")
    assert board()["seconds"].isna().to_dict() == {"a": False, "b": False, "c": True}


def test_the_terminal_shows_the_top_few_in_80_columns(cli):
    told = {"lower": 0.0, "upper": 9.0}
    store(
        {f"kl-a-long-name-indeed-{n:02}": [told | {"estimate": 1.234 + n}] * 2 for n in range(20)}
    )
    assert cli("leaderboard").out.count("kl-a-long-name-indeed") == 5
    everyone = cli("leaderboard", "--all").out
    assert everyone.count("kl-a-long-name-indeed") == 20
    assert max(map(len, everyone.splitlines())) <= 80


def test_names_stay_text(cli):
    names = ["[bold]x[/bold]", "\x1b[2Jx", "=1+1", "a|b"]
    store({name: [0.5, Status.error] for name in names}, dataset="@SUM(A1)")
    table = cli("leaderboard").out
    assert "[bold]x[/bold]" in table
    assert "\x1b" not in table
    assert r"a\|b" in cli("leaderboard", "--format", "markdown").out
    assert {row["entrant"] for row in json.loads(cli("leaderboard", "--format", "json").out)} == {
        *names
    }
    cli("export", "-o", "out.csv")
    for text in (Path("out.csv").read_text(), cli("leaderboard", "--format", "csv").out):
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "@", "\x1b"))]


def test_export_has_a_row_for_a_failure_and_never_overwrites_results(cli):
    store({"a": [-0.5, Status.timeout]}, "results.sqlite")
    rows = list(csv.DictReader(io.StringIO(cli("export", "--db", "results.sqlite").out)))
    assert [(row["value"], row["status"]) for row in rows] == [("-0.5", "ok"), ("", "timeout")]
    assert cli("export", "--db", "results.sqlite", "-o", "results.sqlite").status == 2
    assert len(divbench.export(db="results.sqlite")) == 2


def test_one_repeat_claims_no_certainty():
    store({"a": [1.1], "b": [1.2]}, dataset="first")
    assert board()["rank"].tolist() == [1, 2]
    assert board()[["score_low", "rank_low"]].isna().all(axis=None)
    store({"a": [1.3], "b": [1.2]}, dataset="second")
    assert board()["rank"].tolist() == [1, 1]


def test_a_name_outside_the_terminals_encoding_is_spelt_out():
    store({"kl-ü": [1.5]})
    command = [sys.executable, "-m", "divbench", "leaderboard"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert rb"kl-\xfc" in printed


def test_the_score_interval_is_centred_however_many_problems_there_are():
    rng = np.random.default_rng(0)
    for dataset in range(60):
        store({"a": 1 + rng.normal(0, 0.1, 3)}, dataset=str(dataset))
    row = board().loc["a"]
    assert row["score_low"] < row["score"] < row["score_high"]


def test_one_refused_problem_counts_as_an_estimate_of_zero(cli):
    for dataset in ("a", "b", "c"):
        store({"choosy": [1.1] * 2, "wild": [66.0] * 2}, dataset=dataset)
    store({"choosy": [Status.not_applicable] * 2, "wild": [66.0] * 2}, dataset="wide")
    assert board()["score"].to_dict() == pytest.approx({"choosy": 0.1**0.75, "wild": 65})
    assert board()["rank"].to_dict() == {"choosy": 1, "wild": 2}
    printed = cli("leaderboard").out
    assert "6/8" in printed
    assert "A missing cell is scored as an estimate of 0" in printed


def test_without_a_naive_answer_a_missing_cell_is_the_problems_worst():
    store({"shy": [0.0, Status.timeout], "fair": [0.1, 0.1], "poor": [0.6, 0.2]}, truth=0.0)
    assert board().loc["shy", "score"] == pytest.approx(0.6 / 2**0.5)


def test_rounding_noise_is_no_lead():
    estimates = np.random.default_rng(0).normal(1, 0.1, 10)
    store({"a": estimates, "b": 1 + (estimates - 1) * (1 + 1e-13)})
    (ranking,) = divbench.leaderboard().rankings()
    assert margin(ranking).startswith("tied with")
    assert board()[["rank", "rank_low", "rank_high"]].eq(1).all(axis=None)
    assert set(divbench.leaderboard().head_to_head("a", "b")["better"]) == {"tied"}


@pytest.mark.parametrize("seed", range(4))
def test_ranges_hold_their_score_and_rank_and_no_error_is_negative(seed):
    rng = np.random.default_rng(seed)
    for dataset in ("a", "b"):
        errors = rng.standard_cauchy((12, 4)) ** 3 * np.geomspace(0.1, 1, 12)[:, None]
        store({f"kl-{n}": 1 + row for n, row in enumerate(errors)}, dataset=dataset)
    ranked = divbench.leaderboard()
    for table in (ranked.to_frame(), ranked.to_frame(per_problem=True)):
        assert table.eval("0 <= score_low <= score <= score_high").all()
        assert table.eval("rank_low <= rank <= rank_high").all()


def test_no_winner_is_named_among_entrants_that_share_no_problem(cli):
    store({"a": [1.01, 1.02, 1.01]}, dataset="easy")
    store({"b": [1.5, 1.6, 1.5]}, dataset="hard")
    assert divbench.leaderboard().summary().empty
    assert board()["rank"].tolist() == [1, 1]
    assert "There is no winner" in cli("leaderboard").out
    store({"b": [1.5, 1.6, 1.5]}, dataset="easy")
    assert board()["rank"].tolist() == [1, 2]


def test_the_outside_problems_rank_alone(cli):
    store({"ours": [1.01] * 2, "rival": [1.9] * 2}, dataset="banana-4d")
    assert "from the literature" in cli("leaderboard", "--outside").err
    store({"ours": [1.3] * 2, "rival": [1.2, Status.error]}, dataset="toy2", size=50)
    store({"ours": [1.9] * 2, "rival": [1.1] * 2}, dataset="toy1")
    assert board().index[0] == "ours"
    outside = json.loads(cli("leaderboard", "--outside", "--format", "json").out)
    alone = json.loads(cli("leaderboard", "--dataset", "toy?", "--format", "json").out)
    assert outside == alone
    assert outside[0]["entrant"] == "rival"
    assert divbench.leaderboard().outside().missing()["dataset"].tolist() == ["toy2"]


def test_a_test_that_always_rejects_loses_on_the_outside_problems_too():
    (results,) = divbench.leaderboard(task="power", published=True).results
    cells = results.cells.copy()
    cells.loc[cells["entrant"] == "test-ks", "p_value"] = 0.0
    ranked = Leaderboard([TaskResults(results.task, cells)]).outside().to_frame()
    assert ranked["entrant"].iloc[-1] == "test-ks"


def test_a_grid_folds_to_its_best_setting_and_says_so(cli):
    store({"kl-a[k=3]": [1.4] * 2, "kl-a[k=5]": [1.1] * 2, "kl-b": [1.5] * 2, "kl-c[k=3]": [2] * 2})
    folded = divbench.leaderboard().best_settings()
    assert folded.to_frame()["entrant"].tolist() == ["kl-a[k=5]", "kl-b", "kl-c[k=3]"]
    printed = cli("leaderboard", "--best-settings")
    assert "kl-a[k=3]" not in printed.out
    for text in (printed.err, repr(folded), folded.to_html()):
        assert "chosen afterwards" in text


def test_an_open_interval_is_cut_at_the_measures_range():
    def told(lower, upper):
        return [{"estimate": 0.2, "lower": lower, "upper": upper}]

    store({"open": told(0.1, 9), "tight": told(0.15, 0.25), "miss": told(0.22, 0.23)}, truth=0.2)
    (results,) = divbench.leaderboard().results
    js = Leaderboard([TaskResults(results.task, results.cells.assign(measure="js"))])
    table = js.to_frame().set_index("entrant")
    expected = {"open": np.log(2) - 0.1, "tight": 0.1, "miss": 0.01 + 40 * 0.02}
    assert table["interval"].to_dict() == pytest.approx(expected)
    assert table["open"].to_dict() == {"open": 1, "tight": 0, "miss": 0}


def test_published_results_rank_at_the_size_that_slow_entrants_ran(monkeypatch):
    store({"quick": [1.2] * 2}, "published.sqlite", size=100)
    store({"quick": [1.2] * 2, "slow": [1.1] * 2}, "published.sqlite", size=1000)
    monkeypatch.setattr("divbench.report.stored.published_path", lambda: Path("published.sqlite"))
    assert board(published=True)["planned"].to_dict() == {"slow": 2, "quick": 2}
    assert "kl at 1000 rows a side" in repr(divbench.leaderboard(published=True))
    assert board(published=True, sizes=[100, 1000]).index.tolist() == ["quick", "slow"]
    assert len(divbench.leaderboard(published=True).to_frame(per_problem=True)) == 3
