"""The terminal says what the page says."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.cli.summary import print_summary
from divbench.report.html.figures import figure_data
from divbench.report.leaderboard import Leaderboard
from divbench.report.results import TaskResults
from stores import store


@pytest.fixture
def printed(cli, made_up_db):
    def run(measure, *more):
        result = cli("leaderboard", "--db", made_up_db, "--measure", measure, *more)
        assert result.status == 0
        return " ".join(result.out.split())

    return run


def test_cells_that_were_never_run_are_named(printed):
    assert "not run in 5 cells of j-c (on toy1 at 50)" in printed("j")


def test_an_entrant_that_is_too_slow_or_does_not_apply_is_shown_as_such(printed, made_up_db):
    text = printed("cs")
    assert re.search(r"cs-deep .* 10/15 too slow .* cs-narrow .* 10/15 not applicable ", text)
    assert "too slow in 5 cells of cs-deep" in text
    missing = divbench.leaderboard(measures=["cs"], db=made_up_db).missing()
    assert missing["status"].tolist() == ["timeout", "not applicable"]


def test_the_first_few_columns_are_shown_and_explained(printed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert "rank entrant score bias sd null ms done " in printed("kl")
    assert "bias: The mean error as a share of the truth" in printed("kl")
    assert json.loads(printed("kl", "--format", "json"))[0]["S"] > 0


def test_where_the_truth_is_zero_the_plain_error_ranks(printed):
    text = printed("kl", "--dataset", "equal-20d")
    assert re.search(r"1 kl-00 0\.02 .* 2 kl-01 4 .* 3 kl-knn-k3 83 ", text)
    assert "Here the score is the RMSE in the measure's own units" in text


def test_one_repeat_comes_with_a_note(printed, made_up_db):
    assert "nothing can be told apart" in printed("tv")
    board = divbench.leaderboard(measures=["tv"], db=made_up_db)
    assert "nothing can be told apart" in board.notes[0]
    assert set(board.head_to_head("tv-lucky", "tv-other")["better"]) == {"tied"}


def test_one_well_repeated_problem_does_not_vouch_for_the_others():
    store({"a": [1.2] * 5, "b": [1.2] * 5}, dataset="often")
    store({"a": [1.1], "b": [1.5]}, dataset="once")
    board = divbench.leaderboard()
    assert board.to_frame()["rank"].tolist() == [1, 1]
    assert "one repeat of some problems" in board.notes[0]


def test_a_choice_of_problems_ranks_as_its_cells_alone_do(printed):
    apart = json.loads(printed("kl", "--per-problem", "--format", "json"))
    alone = json.loads(printed("kl", "--dataset", "toy2", "--sizes", "200", "--format", "json"))
    chosen = [row for row in apart if (row.pop("dataset"), row.pop("size")) == ("toy2", 200)]
    assert chosen == [pytest.approx(row) for row in alone]


def test_the_summary_fits_a_screen(made_up_db, capsys):
    board = divbench.leaderboard(task="convergence", db=made_up_db)
    kl = board.summary().query("measure == 'kl'").set_index("role")["entrant"].to_dict()
    assert kl == {"winner": "kl-knn-k3", "runner-up": "kl-00", "best of the papers": "kl-knn-k3"}
    measures = ["kl", "j", "js", "tv"]
    print_summary(divbench.leaderboard(measures=measures, db=made_up_db), Path("my results"))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 30
    words = " ".join(" ".join(lines).split())
    assert "kl kl-knn-k3 0.141 kl-00 0.177 kl-knn-k3 0.141" in words
    for said in (
        "nothing can be told apart",
        "report --db 'my results'",
    ):
        assert said in words


def test_the_summary_keeps_to_its_lines_however_many_measures_there_are(made_up_db, capsys):
    (js,) = divbench.leaderboard(measures=["js"], db=made_up_db).results
    cells = pd.concat(js.cells.assign(measure=f"m{n}") for n in range(20))
    print_summary(Leaderboard([TaskResults(js.task, cells)]))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 30
    shown = sum(bool(re.match(r"m\d", line)) for line in lines)
    assert f"and {20 - shown} more measures" in lines


def test_the_report_is_written_but_never_over_results(cli, made_up_db):
    assert cli("report", "--db", made_up_db, "--measure", "js").status == 0
    assert "js-quick" in Path("report.html").read_text("utf-8")
    assert cli("report", "--db", made_up_db, "-o", made_up_db).status == 2


@pytest.mark.parametrize("name", ["bayes-error", "feature-selection", "sampling"])
def test_a_builtin_task_explains_its_columns_and_draws_its_figures(name):
    board = divbench.leaderboard(task=name, published=True)
    (results,) = board.results
    task, cells = results.task, results.cells.query("status == 'ok'")
    columns = {column for ranking in board.rankings() for column in ranking.details}
    assert {re.sub(r" \d+$", " *", each) for each in columns} <= set(task.glossary)
    assert all(figure_data(figure, cells)["views"] for figure in task.figures)


def test_the_report_names_no_builtin():
    catalog = load_catalog()
    sources = Path(divbench.__file__).with_name("report").rglob("*")
    text = " ".join(p.read_text("utf-8") for p in sources if p.suffix in (".py", ".js", ".html"))
    quoted = set(re.findall(r"""["'`]([\w.-]+)["'`]""", text))
    builtin = {*catalog.tasks, *catalog.measures, *catalog.datasets, *catalog.entrants}
    assert quoted & builtin <= {"tex", "js"}  # a LaTeX file's suffix, and a field of a Diff
