import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import divbench
from divbench.catalog.registry import load_catalog

HOOK = "import divbench\n@divbench.hookimpl\ndef {hook}:\n    yield {record}\n"
MINE = "divbench.Estimator('kl-mine', 'kl', min)"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "ModuleNotFoundError"),
        ("print('bye'); raise SystemExit(3)", "SystemExit: 3"),
        ("def (", "SyntaxError"),
        ("x = 1", "no function is marked"),
        (HOOK.format(hook="divbench_estimator()", record=MINE), "unknown hook"),
        (HOOK.format(hook="divbench_estimators(density)", record=MINE), "density"),
        (HOOK.format(hook="divbench_estimators()", record="1 // 0"), "ZeroDivisionError"),
        (HOOK.format(hook="divbench_datasets()", record=MINE), "not a Pair or Table"),
        (
            HOOK.format(hook="divbench_estimators()", record=MINE.replace("mine", "knn-k3")),
            "already used by builtin",
        ),
        (
            HOOK.format(
                hook="divbench_estimators()", record="divbench.Information('mi-auto', min)"
            ),
            "already used by builtin.information",
        ),
    ],
    ids=[
        "import",
        "exit",
        "syntax",
        "no-hook",
        "misspelt",
        "argument",
        "raises",
        "wrong-record",
        "reused-name",
        "reused-default",
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_work(cli, caplog, source, problem):
    Path("bad.py").write_text(source)
    Path("good.py").write_text(HOOK.format(hook="divbench_estimators()", record=MINE))
    listed = cli("list", "plugins", "--plugin", "bad.py", "--plugin", "good.py", "--format", "json")
    statuses = {row["name"]: row["status"] for row in json.loads(listed.out)}
    assert problem in caplog.text
    assert problem in statuses.pop("bad.py")
    assert set(statuses.values()) == {"ok"}
    catalog = load_catalog(["bad.py", "good.py"])
    assert catalog.entrant("kl-mine").function is min
    assert catalog.entrant("kl-knn-k3").function is not min


def test_a_missing_name_points_at_the_plugin_that_failed(cli):
    Path("mine.py").write_text("import no_such_module")
    assert "no_such_module" in cli("check", "kl-mine", "--plugin", "mine.py").err


def test_check_fails_a_plugin_whose_entrant_lost_its_name(cli):
    record = MINE.replace("mine", "gaussian")
    Path("mine.py").write_text(HOOK.format(hook="divbench_estimators()", record=record))
    result = cli("check", "kl-gaussian", "--plugin", "mine.py", "--format", "csv")
    assert result.status == 1
    assert "already used" in result.out


def test_a_new_rule_and_a_new_density_meet_every_measure():
    example = Path(__file__).parents[2] / "plugins/divbench-example/divbench_example.py"
    names = {row["name"] for row in divbench.list_registered("estimators", plugins=[example])}
    assert {"cs-parzen-scott1c", "js-loo-scott2s", "ise-laplace", "tv-laplace"} <= names
    assert "cs-laplace" not in names


def test_starting_up_imports_nothing_heavy():
    script = """
import sys, divbench.cli.main
assert "numpy" not in sys.modules and "divbench_builtin" not in sys.modules
from divbench.catalog.registry import load_catalog
load_catalog()
assert not {"numba", "pandas", "scipy", "sklearn"} & set(sys.modules), "the catalog is heavy"
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_every_public_name_loads_and_the_core_imports_no_plugin():
    assert all(getattr(divbench, name) for name in divbench.__all__)
    sources = Path(divbench.__file__).parent.rglob("*.py")
    assert not [path for path in sources if "divbench_builtin" in path.read_text()]


def test_two_plugins_cannot_mix_up_helpers_of_one_name():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "same_named_helper.py").touch()
        source = HOOK.format(hook="divbench_estimators()", record=MINE.replace("mine", folder))
        Path(folder, f"{folder}.py").write_text(f"import same_named_helper\n{source}")
    listed = divbench.list_registered("plugins", plugins=["a/a.py", "b/b.py"])
    first, second = (row for row in listed if row["version"] is None)
    assert first["status"] == "ok"
    assert "rename one of them" in second["status"]


def test_a_plugin_file_that_workers_cannot_load_is_reported_before_anything_is_stored(cli):
    source = HOOK.format(hook="divbench_estimators()", record=MINE)
    Path("picky.py").write_text(f"import os\nassert os.getpid() == {os.getpid()}, 'away'\n{source}")
    result = cli("compare", "kl-mine", "--plugin", "picky.py")
    assert result.status == 2
    assert "picky.py (loading failed: AssertionError: away)" in result.err
    assert "no results" in cli("export").err
