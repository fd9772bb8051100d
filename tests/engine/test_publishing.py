"""The scripts that change the published results, on a small stand-in for that file."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.store.database import published_path
from runs import PLUGIN
from scripts import add_entrant, rebuild_registry, registry, verify_registry

pytestmark = pytest.mark.usefixtures("in_process")
FILE = "published.sqlite"
SCRIPTS = ("add_entrant", "rebuild_registry", "registry", "verify_registry")


@pytest.fixture(autouse=True)
def _stand_in(in_process, monkeypatch, _scratch_folder):
    """With more repeats at one size than at the other."""
    for size, repeats in ((20, 1), (40, 3)):
        divbench.compare("kl-knn-k[12]", datasets="toy1", sizes=size, repeats=repeats, db=FILE)
    for module in (
        "divbench.api.published",
        "divbench.report.stored",
        *(f"scripts.{name}" for name in SCRIPTS),
    ):
        monkeypatch.setattr(f"{module}.published_path", lambda: Path(FILE).resolve())
    others = {each.name: Path() for each in load_catalog().plugins if not each.is_builtin}
    monkeypatch.setattr(rebuild_registry, "contributed_plugins", lambda: others)


def cells(entrant):
    rows = divbench.export(db=FILE, superseded=True)
    return rows[rows["entrant"] == entrant].reset_index(drop=True)


def change(monkeypatch, name, **fields):
    catalog = load_catalog()
    old = catalog.entrants[name]
    new = replace(old, **fields)
    monkeypatch.setitem(catalog.entrants, name, new)
    monkeypatch.setitem(catalog.origin, new, catalog.origin[old])


def rebuild(monkeypatch, entrants, only=(), repeats=3, without=()):
    suite = divbench.Suite("part", estimators=[entrants], datasets=["toy1"])
    monkeypatch.setitem(load_catalog().suites, "part", suite)
    part = rebuild_registry.Part("part", repeats, (40,), without=without)
    monkeypatch.setitem(rebuild_registry.PARTS, "part", part)
    rebuild_registry.rebuild(["part"], only)


def test_the_users_entrants_are_shown_however_low_they_rank(cli):
    Path("mine.py").write_text(
        "import divbench\n@divbench.hookimpl\ndef divbench_estimators():\n"
        "    yield divbench.Estimator('kl-constant', 'kl', lambda p, q: 1e6)\n"
    )
    options = ["--plugin", "mine.py", "--published", "--top", 1]
    assert "kl-constant " in cli("compare", "kl-const*", *options).out


def test_a_dataset_that_is_not_published_is_explained():
    with pytest.raises(divbench.InputError, match=r"toy2: not among .* choose among toy1; or"):
        divbench.compare("kl-knn-k3", datasets="toy2", published=True)
    (skipped,) = divbench.compare("kl-knn-k3", datasets="toy[12]", published=True).skipped
    assert skipped.startswith("toy2: not among the published problems; to rank on them, leave out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--published", "--seed", 7], "seed 0"),
        (["--published", "--repeats", 99], "only 3 repeats"),
        (["--published", "--sizes", 7], "no result"),
        (["--db", published_path()], "holds the published results"),
    ],
)
def test_what_was_not_published_is_refused(cli, arguments, message):
    result = cli("compare", "kl-sound", "--plugin", PLUGIN, *arguments)
    assert result.status == 2
    assert message in result.err


def test_a_newcomer_gets_the_published_cells_and_moves_no_others():
    before = cells("kl-knn-k1")
    add_entrant.add(["kl-knn-k3"], "convergence")
    assert cells("kl-knn-k1").equals(before)
    assert cells("kl-knn-k3")[["size", "repeat"]].equals(before[["size", "repeat"]])
    with pytest.raises(divbench.InputError, match="already published"):
        add_entrant.add(["kl-knn-k3"], "convergence")


def test_a_failing_entrant_is_not_published_and_a_mended_one_replaces_its_cells(monkeypatch):
    before = Path(FILE).read_bytes()
    change(monkeypatch, "kl-knn-k1", function=lambda p, q: 1 / 0, revision="broken")
    with pytest.raises(divbench.InputError, match="nothing was published"):
        add_entrant.add(["kl-knn-k1"], "convergence", replace=True)
    assert Path(FILE).read_bytes() == before
    change(monkeypatch, "kl-knn-k1", function=lambda p, q: 7.0, revision="mended")
    add_entrant.add(["kl-knn-k1"], "convergence", replace=True)
    assert cells("kl-knn-k1")["value"].tolist() == [7] * 4


def test_rebuilding_runs_only_what_is_missing_and_keeps_the_repeats_even(monkeypatch):
    before = cells("kl-knn-k1")
    change(monkeypatch, "kl-knn-k2", revision="later")
    rebuild(monkeypatch, "kl-knn-k[123]", repeats=2, without=("*3",))
    # The times too, so nothing ran again.
    assert cells("kl-knn-k1").equals(before[before["repeat"] < 2])
    assert (len(cells("kl-knn-k2")), len(cells("kl-knn-k3"))) == (2, 0)
    assert list(Path(".divbench").iterdir()) == []


def test_a_changed_task_loses_the_datasets_that_are_not_rebuilt(monkeypatch):
    divbench.compare("kl-knn-k[12]", datasets="toy2", sizes=40, repeats=3, db=FILE)
    tasks = load_catalog().tasks
    monkeypatch.setitem(tasks, "convergence", replace(tasks["convergence"], revision="later"))
    (note,) = divbench.leaderboard(published=True).remarks
    assert "toy1, toy2 are from an earlier revision of the task" in note
    with pytest.raises(divbench.InputError, match=r"another revision .* leave out --published"):
        divbench.compare("kl-knn-k3", published=True)
    with pytest.raises(divbench.InputError, match="run every entrant"):
        rebuild(monkeypatch, "kl-knn-k[12]", only=["kl-knn-k1"])
    rebuild(monkeypatch, "kl-knn-k[12]")
    assert set(divbench.export(db=FILE)["dataset"]) == {"toy1"}
    assert not divbench.leaderboard(published=True).remarks


def test_an_earlier_revision_is_listed_and_not_compared(monkeypatch, capsys):
    change(monkeypatch, "kl-knn-k2", function=lambda p, q: 7.0)
    with pytest.raises(SystemExit, match="kl-knn-k2 differs in 100%"):
        verify_registry.main()
    change(monkeypatch, "kl-knn-k2", revision="later")
    verify_registry.main()
    assert "earlier revision: the entrants kl-knn-k2" in capsys.readouterr().out
    for board in (divbench.leaderboard(published=True), divbench.compare("kl-wkv", published=True)):
        assert any("kl-knn-k2 are from an earlier revision" in note for note in board.notes)
    assert not divbench.leaderboard(["kl-knn-k1"], published=True, sizes=[40]).remarks


def seeded(purpose="weights", bias=0.0):
    """Another purpose stands for another processor, on which the same seed ends elsewhere."""
    return lambda p, q, context: bias + p.mean() + context.generator(purpose).normal(0, 0.01)


@pytest.mark.parametrize(
    ("published", "now", "same_machine", "passes"),
    [
        (seeded(), seeded(), True, True),
        (seeded(), seeded("elsewhere"), False, True),
        (seeded(), seeded("elsewhere"), True, False),
        (seeded(), seeded(bias=0.005), False, False),
        (lambda p, q: p.mean(), seeded("elsewhere", bias=0.1), False, False),
        (lambda p, q: p.mean(), lambda p, q: p[1:].mean(), False, False),
        (lambda p, q: p.mean(), lambda p, q: p.mean() + (p[0, 0] > 1.5), True, True),
    ],
    ids=["same", "rounding", "rounding-here", "biased", "far", "unseeded-change", "a-stray"],
)
def test_the_rule_of_reproduction(monkeypatch, published, now, same_machine, passes):
    change(monkeypatch, "kl-knn-k3", function=published)
    Path(FILE).unlink()
    divbench.compare("kl-knn-k3", datasets="toy1", sizes=20, repeats=20, db=FILE)
    change(monkeypatch, "kl-knn-k3", function=now)
    if not same_machine:
        monkeypatch.setattr(verify_registry, "machine", lambda: "another processor")
    with nullcontext() if passes else pytest.raises(SystemExit, match="kl-knn-k3 differs"):
        verify_registry.main()


def test_every_entrant_is_sampled_and_the_example_is_never_published():
    chosen = verify_registry.sample(divbench.export(db=FILE), 3, seed=1)
    assert chosen.groupby("entrant").size().to_dict() == {"kl-knn-k1": 3, "kl-knn-k2": 3}
    assert "peers" in registry.contributed_plugins()
    assert "example" not in registry.contributed_plugins()
