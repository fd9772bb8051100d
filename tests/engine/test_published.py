import json
from pathlib import Path

import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.store.database import published_path
from divbench.store.merge import merge


def test_every_builtin_estimator_is_published_on_the_standard_suite():
    catalog = load_catalog()
    rows = divbench.export(task="convergence", published=True)
    builtin = {
        each.name
        for each in catalog.select_entrants(["*"], (divbench.Estimator,))
        if catalog.origin[each].is_builtin
    }
    assert builtin | {"kl-npeet", "kl-densratio-ulsif", "kl-divergence-knn"} <= set(rows["entrant"])
    standard = catalog.select_datasets(catalog.suite("standard").datasets)
    assert {dataset.name for dataset in standard} <= set(rows["dataset"])


def test_a_newcomer_alone_is_run_and_ranked_among_the_published(cli, in_process):
    before = published_path().read_bytes()
    Path("copy.py").write_text(
        "import divbench\n@divbench.hookimpl\ndef divbench_estimators():\n"
        "    copy = lambda p, q: divbench.estimate(p, q, 'kl-knn-k3', ties='raw').value\n"
        "    yield divbench.Estimator('kl-copy', 'kl', copy)\n"
    )
    options = ["--plugin", "copy.py", "--published", "--dataset", "banana-4d", "--format", "json"]
    result = cli("compare", "kl-copy", "kl-knn-*", *options)
    rows = {row["entrant"]: row for row in json.loads(result.out)}
    assert "kl-npeet" in rows
    assert rows["kl-copy"]["score"] == pytest.approx(rows["kl-knn-k3"]["score"])
    assert rows["kl-copy"]["completed"] == rows["kl-auto"]["planned"]
    assert set(divbench.export()["entrant"]) == {"kl-copy"}
    assert cli("merge", "--published").status == 0
    duel = divbench.leaderboard(["kl-copy", "kl-auto"]).head_to_head("kl-copy", "kl-auto")
    assert duel["better"].tolist() == ["kl-auto", "kl-auto"]
    assert published_path().read_bytes() == before


NAMESAKES = """
import divbench

@divbench.hookimpl
def divbench_estimators():
    yield divbench.Estimator("kl-new", "kl", lambda p, q: {value}, revision="{owner}")

@divbench.hookimpl
def divbench_datasets():
    draw = lambda rng, n, m: (rng.normal(size=(n, 1)), rng.normal(size=(m, 1)))
    yield divbench.Pair("new", draw, dict(kl=1), revision="{owner}")
"""


def test_a_users_records_never_mix_with_published_namesakes(in_process, monkeypatch):
    Path("ours.py").write_text(NAMESAKES.format(value=1.0, owner="ours"))
    Path("users.py").write_text(NAMESAKES.format(value=2.0, owner="users"))
    plan = {"datasets": ["toy1", "new"], "sizes": 20, "repeats": 2}
    divbench.compare("kl-new", plugins="ours.py", db="published.sqlite", **plan)
    monkeypatch.setattr("divbench.api.published.published_path", lambda: "published.sqlite")

    board = divbench.compare("kl-new", plugins="users.py", published=True)
    rows = board.to_frame().set_index("entrant")
    assert rows["completed"].to_dict() == {"kl-new": 2, "kl-new (published)": 2}
    assert rows["score"].is_unique
    assert board.skipped[0].startswith("new: published for another revision")
    assert merge(["published.sqlite"], None).other_revisions == {"kl-new"}
    assert divbench.export()["value"].tolist() == [2, 2]
