"""Grids of parameters, and programs as estimators."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import divbench
from divbench.catalog.registry import load_catalog

GRIDS = """
import divbench

@divbench.hookimpl
def divbench_estimators():
    grid = {"k": [3, 5], "how": [min]}
    yield divbench.Estimator("kl-mine", "kl", lambda p, q, k, how, context: k, parameters=grid)
    yield divbench.Bound("flat", lambda X, y, top: (0, top), parameters={"top": [0.25, 0.5]})
"""
P, Q = np.random.default_rng(0).normal(size=(2, 40, 2))
needs_sh = pytest.mark.skipif(not shutil.which("sh"), reason="the programs are shell scripts")


def program(text, name="kl-program", **fields):
    Path(f"{name}.sh").write_text(text)
    return divbench.Estimator.from_command(name, "kl", ["sh", Path(f"{name}.sh")], **fields)


def test_a_grid_enters_each_setting_and_answers_to_its_bare_name(in_process):
    Path("grids.py").write_text(GRIDS)
    settings = {"kl-mine[k=3,how=min]": 3, "kl-mine[k=5,how=min]": 5}
    for wanted in (["kl-mine"], ["*-mine"], ["kl-min*"], settings):
        found = divbench.estimate_many(P, Q, wanted, plugins="grids.py")
        assert {name: each.value for name, each in found.items()} == settings
    with pytest.raises(divbench.InputError, match="choose a setting"):
        load_catalog("grids.py").entrant("flat")
    plan = {"task": "bayes-error", "datasets": "fukunaga1", "sizes": 30, "repeats": 1}
    divbench.compare("flat", plugins="grids.py", **plan)
    upper = divbench.export().query("metric == 'upper'").set_index("entrant")["value"]
    assert upper.to_dict() == {"flat[top=0.25]": 0.25, "flat[top=0.5]": 0.5}


def test_a_setting_added_to_a_grid_leaves_the_stored_cells_of_the_others(in_process):
    def run(values):
        mine = divbench.Estimator("kl-mine", "kl", lambda p, q, k: k, parameters={"k": values})
        divbench.compare(mine, datasets="toy1", sizes=20, repeats=1)
        return divbench.export(superseded=True)

    assert run([1]).equals(run([1, 2])[:1])


@pytest.mark.parametrize("values", [3, "abc", [], [1, "1"]])
def test_a_parameter_needs_different_values(values):
    with pytest.raises(divbench.InputError, match="list of different values"):
        divbench.Splitter("mine", min, parameters={"k": values})


@needs_sh
def test_a_program_gets_exact_samples_its_parameters_and_a_seed():
    mine = program(
        'cp "$1" "$2" .; echo chatter; echo "${3#k=} 0 $DIVBENCH_SEED"', parameters={"k": [2]}
    )
    first, again, other = (divbench.estimate(P, Q, mine, seed=seed) for seed in (1, 1, 2))
    assert first.value == 2
    assert first.interval == again.interval != other.interval
    for name, sample in (("p.csv", P), ("q.csv", Q)):
        assert set(map(tuple, np.loadtxt(name, delimiter=","))) == set(map(tuple, sample))


@needs_sh
def test_a_failing_program_costs_one_cell_and_shows_its_message(monkeypatch, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    entrants = [
        program("echo 0.5", "kl-sound"),
        program("echo no package FNN >&2; exit 1", "kl-broken"),
        program("echo too few rows >&2; exit 65", "kl-refusing"),
        program("echo '[1] 0.5'", "kl-chatty"),
        program("sleep 60", "kl-hanging"),
        divbench.Estimator.from_command("kl-absent", "kl", ["no-such-program"]),
    ]
    divbench.compare(entrants, datasets="toy1", sizes=20, repeats=1, timeout=2, jobs=1)
    cells = divbench.export().set_index("entrant")
    assert cells.loc["kl-sound", "value"] == 0.5
    for name, status, words in (
        ("kl-broken", "error", "status 1: no package FNN"),
        ("kl-refusing", "not applicable", "too few rows"),
        ("kl-chatty", "error", "printing '[1] 0.5'"),
        ("kl-hanging", "timeout", "more than 2 s"),
        ("kl-absent", "error", "cannot run no-such-program"),
    ):
        assert cells.loc[name, "status"] == status
        assert words in cells.loc[name, "reason"]
    assert not list(scratch.iterdir())


@needs_sh
def test_a_mended_program_runs_again(in_process):
    for text in ("exit 1", "echo 2"):
        divbench.compare(program(text), datasets="toy1", sizes=20, repeats=1)
    assert divbench.export()["value"].tolist() == [2]
