"""The scripts that change the published results, on a small stand-in for that file."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import divbench
from divbench.catalog.registry import load_catalog
from scripts import add_entrant, rebuild_registry, registry, verify_registry

pytestmark = pytest.mark.usefixtures("in_process")
FILE = "published.sqlite"
SCRIPTS = ("add_entrant", "rebuild_registry", "registry")


@pytest.fixture(autouse=True)
def _stand_in(in_process, monkeypatch, _scratch_folder):
    """With more repeats at one size than at the other."""
    for module in ("divbench.engine.published", *(f"scripts.{name}" for name in SCRIPTS)):
        monkeypatch.setattr(f"{module}.published_path", lambda: Path(FILE).resolve())
    others = {each.name: Path() for each in load_catalog().plugins if not each.is_builtin}
    monkeypatch.setattr(rebuild_registry, "contributed_plugins", lambda: others)
    for size, repeats in ((20, 1), (40, 3)):
        divbench.compare("kl-knn-k[12]", datasets="toy1", sizes=size, repeats=repeats, db=FILE)


def cells(entrant):
    rows = divbench.export(db=FILE, superseded=True)
    return rows[rows["entrant"] == entrant].reset_index(drop=True)


def change(monkeypatch, name, **fields):
    catalog = load_catalog()
    old = catalog.entrants[name]
    new = replace(old, **fields)
    monkeypatch.setitem(catalog.entrants, name, new)
    monkeypatch.setitem(catalog.origin, new, catalog.origin[old])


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


def test_rebuilding_runs_what_is_missing_and_drops_what_is_outdated(monkeypatch):
    before = cells("kl-knn-k1")
    change(monkeypatch, "kl-knn-k2", revision="later")
    Path("part.toml").write_text(
        'estimators = ["kl-knn-k[13]"]\ndatasets = ["toy1"]\nsizes = [40]\nrepeats = 2'
    )
    rebuild_registry.rebuild(["part.toml"])
    assert cells("kl-knn-k1").equals(before)  # the times too, so nothing ran again
    assert (len(cells("kl-knn-k2")), len(cells("kl-knn-k3"))) == (0, 2)
    assert list(Path(".divbench").iterdir()) == []


def test_every_contributed_entrant_is_verified_whatever_the_seed(monkeypatch):
    monkeypatch.setitem(verify_registry.SAMPLE, "convergence", (0, 0))
    published = divbench.export(db=FILE)
    for seed in range(3):
        chosen = list(verify_registry.sample(published, {"kl-knn-k2"}, seed))
        assert sorted(map(len, chosen)) == [1, 3]
        assert {name for each in chosen for name in each["entrant"]} == {"kl-knn-k2"}
    assert "peers" in registry.contributed_plugins()
    assert "example" not in registry.contributed_plugins()


@pytest.mark.parametrize(("doctored", "is_stale"), [("size = 100", False), ("size > 0", True)])
def test_a_stray_value_passes_and_a_changed_entrant_does_not(
    monkeypatch, capsys, doctored, is_stale
):
    divbench.compare("kl-knn-k[123]", datasets="toy1", sizes=[60, 80, 100], repeats=1, db="all.db")
    divbench.compare("kl-knn-k[123]", datasets="toy2", sizes=[60, 80], repeats=1, db="all.db")
    with closing(sqlite3.connect("all.db")) as db, db:
        db.execute(
            "update cells set metrics = json_set(metrics, '$.estimate', 9) "
            f"where {doctored} and series_id in (select id from series where entrant = 'kl-knn-k1')"
        )
    export = divbench.export
    monkeypatch.setattr(divbench, "export", lambda db="all.db", published=False: export(db=db))
    if is_stale:
        with pytest.raises(SystemExit, match="stale"):
            verify_registry.main()
    else:
        verify_registry.main()
    assert "kl-knn-k1" in capsys.readouterr().out


def test_an_entrant_that_is_too_slow_is_stored_as_such_and_not_run(monkeypatch):
    monkeypatch.setitem(rebuild_registry.TOO_SLOW_FROM, "kl-knn-k3", 40)
    monkeypatch.setitem(rebuild_registry.REPEATS, "part", {20: 1, 40: 2})
    Path("part.toml").write_text('estimators = ["kl-knn-k3"]\ndatasets = ["toy1"]')
    rebuild_registry.rebuild(["part.toml"])
    stored = cells("kl-knn-k3")[["size", "status"]].to_numpy().tolist()
    assert stored == [[20, "ok"], [40, "timeout"], [40, "timeout"]]
