"""What gets run, what is reused, and what is refused."""

import json
import shlex
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.store.database import Database
from divbench.store.queries import read_runs
from runs import PLUGIN, run, values

pytestmark = pytest.mark.usefixtures("in_process")

ONE_ESTIMATOR = """
import divbench

@divbench.hookimpl
def divbench_estimators():
    yield divbench.Estimator("kl-edited", "kl", lambda p, q: {value}, revision={revision})
"""


def calls():
    return len(Path("calls.txt").read_text())


def test_only_what_is_missing_is_computed():
    run("counted")
    run("counted", "sound")
    assert calls() == 2
    run("counted", repeats=3, sizes=[50, 60])
    assert calls() == 6
    assert run("counted", repeats=1).to_frame()["planned"].tolist() == [1]
    run("counted", seed=2**70)
    assert calls() == 8
    assert divbench.export()["value"].nunique() == 8
    assert "2 seeds" in divbench.leaderboard(plugins=PLUGIN).notes[0]
    assert divbench.leaderboard(seed=2**70).to_frame()["planned"].tolist() == [2]


def test_entrants_see_the_same_rows_and_pay_for_shared_work():
    run("sound", "twin", "sharing-a", "sharing-b")
    rows = divbench.export().set_index(["entrant", "repeat"])
    assert rows.loc["kl-sound", "value"].equals(rows.loc["kl-twin", "value"])
    assert rows.loc["kl-sharing-a", "value"].equals(rows.loc["kl-sharing-b", "value"])
    assert (rows.loc[["kl-sharing-a", "kl-sharing-b"], "seconds"] >= 0.05).all()


def test_editing_a_plugin_reruns_its_cells_and_no_others():
    def result(value, revision=None):
        Path("mine.py").write_text(ONE_ESTIMATOR.format(value=value, revision=revision))
        run("edited", "counted", repeats=1, plugins=[PLUGIN, "mine.py"])
        return values()["near", "kl-edited", 50, 0]

    assert [result(1.0), result(2.0), result(1.0)] == [1, 2, 1]
    assert [result(3.0, revision=1), result(4.0, revision=1)] == [3, 3]
    assert calls() == 1
    assert (divbench.export(superseded=True)["entrant"] == "kl-edited").sum() == 3


def test_an_estimator_that_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(divbench.InputError, match="kl-locked cannot be sent"):
        divbench.compare(divbench.Estimator("kl-locked", "kl", lambda p, q: lock.locked()))


def test_a_table_is_keyed_by_its_content_and_a_missing_one_is_skipped():
    task = divbench.Task(
        "sum",
        kinds=(divbench.Estimator,),
        draw=lambda problem, context: problem.dataset.load()["x"].sum(),
        run=lambda entrant, total, context: {"total": total},
        measure=lambda dataset, entrant: "all",
        metric="total",
        repeats=1,
    )

    def board(column):
        frame = pd.DataFrame({"x": column, "class": ["a", "b"]})
        absent = divbench.Table("absent", frame.copy, missing=lambda: "ask a friend")
        return divbench.compare(
            "kl-knn-k1", task=task, datasets=[divbench.Table("mine", frame.copy), absent]
        )

    assert board([1, 2]).to_frame()["score"].tolist() == [3]
    changed = board([1, 5])
    assert changed.to_frame()["score"].tolist() == [6]
    assert changed.skipped == ("absent: ask a friend",)


def test_a_suite_gives_defaults_and_the_stored_command_reproduces_the_run(cli):
    suite = 'estimators = ["kl-counted"]\r\ndatasets = ["ne*"]\r\nsizes = [30]\r\nrepeats = 9'
    Path("mine.toml").write_text(suite, encoding="utf-8-sig")
    Path(PLUGIN.name).write_text(PLUGIN.read_text())
    options = ["--plugin", PLUGIN.name, "--format", "json"]
    first = cli("compare", "--suite", "mine.toml", "--repeats", 2, *options)
    assert json.loads(first.out)[0]["planned"] == 2
    stored = shlex.split(read_runs(Database())["command"].item())
    assert cli(*stored[1:], "--format", "json").out == first.out
    assert calls() == 2


def test_the_paper_suite_is_the_whole_protocol():
    catalog = load_catalog()
    suite = catalog.suite("paper-convergence")
    assert len(catalog.select_entrants(suite.estimators, (divbench.Estimator,))) == 80
    assert len(suite.datasets) * len(suite.sizes) * suite.repeats == 11_200


@pytest.mark.parametrize(
    ("arguments", "suite", "message"),
    [
        ("kl-parzn-rot2s", "", "nearest: kl-parzen-rot2s"),
        ("zz-*", "", "unknown estimator 'zz-*'"),
        ("--dataset toy", "", "nearest: toy"),
        ("--task convergance", "", "nearest: convergence"),
        ("--suite standrd", "", "nearest: standard"),
        ("a.csv b.csv", "", "divbench estimate"),
        ("mine.py", "", "--plugin mine.py"),
        ("--plugin absent.py", "", "cannot read the plugin"),
        ("--dataset wine_quality", "", "does not suit"),
        ("--sizes 1,000", "", "whole numbers"),
        ("--sizes 0", "", "at least 1"),
        ("--sizes 99999999999", "", "at most 10,000,000"),
        ("--repeats 0", "", "at least 1"),
        ("--repeats 999999999", "", "past the limit"),
        ("--seed -1", "", "at least 0"),
        ("--jobs 0", "", "at least 1"),
        ("--timeout 0", "", "above 0"),
        ("--set colour=red", "", "unknown parameter"),
        ("--task sampling --set splits=many", "", "a value like 400"),
        ("--suite s.toml", "size = [10]", "nearest: sizes"),
        ("--suite s.toml", "sizes = [1.5]", "whole number"),
        ("--suite s.toml", 'datasets = "toy1"', "list of names"),
        ("--suite s.toml", "sizes = ", "cannot read the suite"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, arguments, suite, message):
    Path("s.toml").write_text(suite)
    result = cli("compare", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len(result.err.splitlines()) == 1
    assert not Path(".divbench").exists()


def test_a_stored_size_of_0_can_be_asked_for_again():
    plan = {"task": "bayes-error", "datasets": "iri", "repeats": 1}
    whole = divbench.compare("dp-gaussian", sizes=500, **plan).to_frame(per_problem=True)
    assert whole["size"].tolist() == [0]
    assert divbench.compare("dp-gaussian", sizes=0, **plan).to_frame(per_problem=True).equals(whole)


def test_estimators_are_ranked_on_problems_made_from_a_users_table(cli):
    rows = np.random.default_rng(0).gamma(2, size=(400, 3))
    pd.DataFrame(rows, columns=list("abc")).assign(kind=rows[:, 0] > 2).to_csv("mine.csv")
    command = [
        "compare",
        "--data",
        "mine.csv",
        "--label",
        "kind",
        "--repeats",
        2,
        "--format",
        "json",
    ]
    board = json.loads(cli(*command, "js-knn-k1", "js-knn-k9").out)
    cells = 2 * len(divbench.tilted_pairs("mine", rows))
    assert [(row["entrant"], row["completed"]) for row in board] == [
        ("js-knn-k9", cells),
        ("js-knn-k1", cells),
    ]
    assert set(divbench.export()["dimension"]) == {3}
    assert {"mine-ratio-weak", "mine-smooth-strong"} < set(divbench.export()["dataset"])
    bounds = json.loads(cli(*command, "dp-mst", "--task", "bayes-error", "--sizes", 100).out)
    assert [(row["measure"], row["completed"]) for row in bounds] == [("label-noise", 2)]


def mixed_table(rows=200):
    rng = np.random.default_rng(0)
    size = np.where(rng.random(rows) < 0.2, np.nan, rng.gamma(2, size=rows))
    return pd.DataFrame({"size": size, "town": rng.choice([*"abcde"], rows), "x": rng.random(rows)})


def test_a_users_categories_and_gaps_are_tilted_too(cli):
    mixed_table().to_csv("mine.csv", index=False)
    assert cli("compare", "js-knn-k3", "--data", "mine.csv", "--repeats", 1).status == 0
    shapes = {name.split("-")[1] for name in divbench.export()["dataset"]}
    assert shapes >= {"shift", "levels", "gaps", "subgroups", "slopes", "smooth"}


def test_the_order_of_a_users_columns_and_the_names_of_levels_change_no_score(cli):
    table, scores = mixed_table(), []
    for each in table, table.replace({"town": {"a": "z"}}).iloc[:, ::-1].assign(constant=1):
        each.to_csv("mine.csv", index=False)
        flags = ["--repeats", 1, "--db", f"{len(scores)}.sqlite", "--format", "json"]
        (row,) = json.loads(cli("compare", "js-gaussian", "--data", "mine.csv", *flags).out)
        scores.append(row["score"])
    assert scores[0] == pytest.approx(scores[1])


def test_a_task_meets_only_arrays_unless_it_declares_otherwise():
    task = divbench.Task(
        "arrays",
        kinds=(divbench.Estimator,),
        draw=lambda problem, context: problem.dataset.sample(context.rng, 20, 20),
        run=lambda entrant, rows, context: {"plain": all(type(x) is np.ndarray for x in rows)},
        measure=lambda dataset, entrant: "all" if isinstance(dataset, divbench.Pair) else None,
        metric="plain",
        sizes=(20,),
        repeats=1,
        revision=1,
    )
    datasets = ["*", *divbench.tilted_pairs("mine", mixed_table())]
    board = divbench.compare("kl-gaussian", task=task, datasets=datasets)
    rows = divbench.export().set_index("dataset")["value"]
    assert rows.index[rows != 1].tolist() == []
    assert {"tilted-wine", "mine-wave-weak"} < set(rows.index)
    assert "adult-gaps: its rows are not plain numbers, which arrays needs" in board.skipped

    divbench.compare("kl-gaussian", task=replace(task, takes_mixed=True), datasets="adult-gaps")
    assert divbench.export().set_index("dataset")["value"]["adult-gaps"] == 0


def test_the_report_of_a_comparison_describes_a_plugins_records():
    source = ONE_ESTIMATOR.format(value=1, revision="1, description='Always one'")
    Path("mine.py").write_text(source)
    assert "Always one" in run("edited", plugins=[PLUGIN, "mine.py"]).to_html()


def test_a_bare_comparison_is_one_screen_and_other_plans_keep_the_tasks_defaults(cli, monkeypatch):
    catalog = load_catalog()
    suite, task = catalog.suite("first-look"), catalog.task("convergence")
    measures = {each.measure for each in catalog.select_entrants(suite.estimators, task.kinds)}
    quick = {"estimators": [f"{each}-gaussian" for each in measures], "repeats": 2}
    monkeypatch.setitem(catalog.suites, suite.name, replace(suite, **quick))
    monkeypatch.setitem(catalog.tasks, task.name, replace(task, estimators=("kl-gaussian",)))

    first = cli("compare")
    assert first.status == 0
    assert len((first.out + first.err).splitlines()) <= 30
    assert all(f"\n{measure} " in first.out for measure in measures)
    assert set(divbench.export()["dataset"]) == set(suite.datasets)
    assert "done" in cli("compare", "--all").out
    for number, plan in enumerate([["--format", "json"], ["--seed", 0]]):
        assert "winner" not in cli("compare", *plan, "--db", f"{number}.sqlite").out
        assert set(divbench.export(db=f"{number}.sqlite")["dataset"]) == set(task.datasets)


def test_one_entrant_can_stand_on_two_leaderboards_of_a_task():
    divbench.compare("dp-gaussian", task="bayes-error", datasets=["ga2", "iri"], repeats=1, jobs=1)
    assert divbench.leaderboard().to_frame()["measure"].tolist() == ["known-truth", "label-noise"]
