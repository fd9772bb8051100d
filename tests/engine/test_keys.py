"""Code without a revision keeps its key exactly while what it can reach stays the same."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.engine.keys import Keys
from divbench.engine.plan import Request, make_plan

NOTEBOOKS = {
    "global": "K = {}\ndef mine(p, q): return K",
    "helper": "def helper(): return {}\ndef mine(p, q): return [helper() for _ in p]",
    "table of helpers": "WAYS = dict(a=lambda: {})\ndef mine(p, q): return WAYS['a']()",
    "class attribute": "class Mine:\n K = {}\n def __call__(s, p, q): return s.K\nmine = Mine()",
    "static": "class H:\n @staticmethod\n def k(): return {}\ndef mine(p, q): return H.k()",
    "inherited": "class A:\n def __call__(s, p, q): return {}\nclass B(A): pass\nmine = B()",
    "slots": "class S:\n __slots__ = 'k'\ns = S()\ns.k = {}\ndef mine(p, q): return s.k",
    "partial": "import functools\nmine = functools.partial(max, default={})",
    "cached": "import functools\nk = functools.cache(lambda: {})\ndef mine(p, q): return k()",
    "frame": "import pandas\nW = pandas.Series([{}])\ndef mine(p, q): return W[0]",
    "fitted model": "from sklearn.tree import DecisionTreeRegressor as T\n"
    "model = T(random_state=0).fit([[0], [1]], [0, {}])\ndef mine(p, q): return model.predict(p)",
    "labels": "import pandas\nW = pandas.Series([1], index=[{}])\nmine = lambda p, q: W",
    "unassigned": "def f():\n mine = lambda p, q: (late, {})\n return mine\n late = 0\nmine = f()",
}


def key_of(cell):
    namespace = {"__name__": "notebook"}
    exec(cell, namespace)
    return Keys(load_catalog())(divbench.Estimator("kl-mine", "kl", namespace["mine"]))


@pytest.mark.parametrize("cell", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_a_notebook_estimator_is_keyed_by_all_that_it_uses(cell):
    assert key_of(cell.format(1)) == key_of(cell.format(1)) != key_of(cell.format(2))


def test_what_it_does_not_use_does_not_count():
    cell = "import numpy\nrng = numpy.random.default_rng()\nmine = lambda p, q: (p.mean(), rng)"
    assert key_of(cell) == key_of(f"{cell}\nmean = 3")


def test_a_key_follows_closures_and_parts():
    def made(weights, part_revision=1):
        part = divbench.Bandwidth("rule", np.std, revision=part_revision)
        estimator = divbench.Estimator("x", "kl", lambda p, q: weights[0], parts=(part,))
        return Keys(load_catalog())(estimator)

    assert made(np.ones(2)) == made(np.ones(2))
    assert len({made(np.ones(2)), made(np.zeros(2)), made(np.ones(2), part_revision=2)}) == 3


PLUGIN = """
import divbench, held_library, own_package

def mine(p, q):
    from own_settings import SCALE
    return SCALE * held_library.STATE

@divbench.hookimpl
def divbench_estimators():
    yield divbench.Estimator("kl-mine", "kl", mine)
"""


def test_a_plugin_is_keyed_by_its_own_files_and_alike_in_every_process(monkeypatch):
    files = {
        "mine.py": PLUGIN,
        "own_settings.py": "import own_deeper",
        "own_deeper.py": "",
        "own_package/__init__.py": "",
        "own_package/fast.cpython-311.so": "",
        "unused.py": "",
        "elsewhere/held_library.py": "import os; STATE = os.getpid()",
        "elsewhere/held_library-1.dist-info/METADATA": "Name: held_library",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend("elsewhere")
    monkeypatch.setenv("PYTHONPATH", "elsewhere")

    def key():
        catalog = load_catalog("mine.py")
        return Keys(catalog)(catalog.entrant("kl-mine"))

    script = (
        "from divbench.catalog.registry import load_catalog; from divbench.engine.keys import Keys;"
        "catalog = load_catalog('mine.py'); print(Keys(catalog)(catalog.entrant('kl-mine')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == key()
    counted = []
    for name, text in files.items():
        before = key()
        Path(name).write_text(f"{text}\n# edited")
        counted += [name] if key() != before else []
    assert counted == list(files)[:5]


def test_the_keys_of_stored_results_stay_as_they_were_released():
    fields = {"kinds": (divbench.Estimator,), "draw": min, "run": min, "metric": "m"}
    task = divbench.Task("t", revision=1, measure=lambda *_: "kl", parameters={"k": 2}, **fields)
    pair = divbench.Pair("p", min, {}, revision="a")
    entrant = divbench.Estimator(
        "e", "kl", min, revision=2, parts=(divbench.Measure("m", revision=1),)
    )
    (series,) = make_plan(Request(task, [entrant], [pair], [5]), load_catalog()).series
    assert series.keys == ("e994b6b8907d7dad", "60bd6c6f14fa1fb2")
