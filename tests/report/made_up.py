"""One small results file, with a measure for each way in which a leaderboard could mislead."""

from pathlib import Path

import numpy as np

from divbench.store.database import Database
from divbench.store.recorder import Recorder
from divbench.store.records import Outcome, Run, Series, Status

PLUGIN = Path(__file__).with_name("plugin_with_figures.py")
HOSTILE = '</script><img src=x onerror="window.ran=1"><a href="http://127.0.0.1:1/">&amp;_%'
WOBBLE = np.array([0.9, 1.0, 1.1, 0.95, 1.05])
FIELD = [f"kl-{n:02}" for n in range(21)]


def write(db):
    series, outcomes = {}, {}

    def add(measure, entrant, dataset, size, errors, *, truth=1.0, seconds=1.0, task="convergence"):
        """`errors` has a number or a Status for each repeat, or is the RMSE of five."""
        key = (task, dataset, entrant)
        series[key] = Series(
            task, measure, dataset, 2, entrant, "0", "{}", f"{task} {dataset}", entrant
        )
        if np.ndim(errors) == 0:
            errors = errors * WOBBLE / np.sqrt(np.mean(WOBBLE**2))
        for repeat, error in enumerate(errors):
            place = (dataset, entrant, size, repeat, "m")
            if isinstance(error, Status):
                outcome = Outcome(*place, error, "<b>too</b> wide")
            else:
                metrics = {"estimate": truth + float(error), "truth": truth}
                outcome = Outcome(*place, Status.ok, "", seconds, metrics)
            outcomes.setdefault(task, []).append(outcome)

    # Errors halve from 50 rows to 200. The last of the field wins one problem, and no other.
    for n, name in enumerate(["kl-knn-k3", *FIELD]):
        for dataset in ("toy1", "toy2"):
            for size, scale in ((50, 2), (200, 1)):
                upset = (name, dataset, size) == (FIELD[-1], "toy2", 200)
                add("kl", name, dataset, size, 0.025 if upset else scale * 0.1 * 1.25**n)
    for name, error in {"kl-knn-k3": 83, "kl-00": 0.02, "kl-01": 4}.items():
        add("kl", name, "equal-20d", 200, error, truth=0.0)
    for name in FIELD[2:]:
        add("kl", name, "equal-20d", 200, 90, truth=0.0)

    for name, error, sizes in (("a", 0.2, (50, 200)), ("b", 0.4, (50, 200)), ("c", 0.3, (200,))):
        for size in sizes:
            add("j", f"j-{name}", "toy1", size, error)

    add("js", "js-slow", "toy1", 50, 0.1, seconds=1)
    add("js", "js-middling", "toy1", 50, 0.5, seconds=0.1)
    add("js", "js-quick", "toy1", 50, [0.2] * 4 + [Status.not_applicable], seconds=0.01)

    # Only one of the datasets has the larger size, which two entrants cannot do.
    for name, error, large in (
        ("cs-deep", 0.1, [Status.timeout] * 5),
        ("cs-plain", 0.3, 0.2),
        ("cs-narrow", 0.5, [Status.not_applicable] * 5),
    ):
        for dataset, size, errors in (
            ("toy1", 50, error),
            ("toy2", 50, error),
            ("toy1", 900, large),
        ):
            add("cs", name, dataset, size, errors)

    for dataset in ("toy1", "toy2"):
        add("tv", "tv-lucky", dataset, 50, [0.1])
        add("tv", "tv-other", dataset, 50, [0.294])

    odd = {HOSTILE: 0.243504, "=cmd": 0.5, "tied-a": 1, "tied-b": 1.001 * WOBBLE[::-1]}
    for name, errors in odd.items():
        add("<i>own</i>", name, "<i>far</i>", 50, errors)
    add("<i>own</i>", "broken", "<i>far</i>", 50, [Status.crash] * 5)

    add("dp", "dp-a", "mine-wave-strong", 50, 0.1)
    add("dp", "dp-b", "tilted-shuttle", 50, 0.5)

    for task in ("plain", "drawn", "uninstalled"):
        for size in (50, 200):
            add("height", "tall", "toy1", size, 3, task=task)
            add("height", "short", "toy1", size, 1, task=task)
    for size in (50, 200):
        add("height", "ceiling", "toy1", size, 9, seconds=0.001, task="drawn")

    for task, own in outcomes.items():
        run = Run("2026-01-01T00:00:00+00:00", f"divbench compare --task {task}", "divbench 0.1.0")
        wanted = [each for each in series.values() if each.task == task]
        Recorder(Database(db, write=True), wanted, run).add(own)
