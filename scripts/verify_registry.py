"""Recompute a seeded sample of the published cells: python -m scripts.verify_registry [SEED].

One rule holds for every entrant, built in or contributed. Three in four of its cells must come out
within 0.1%; the rest allows for rounding that tips a search another way. On another kind of
processor, rounding can send a whole fit elsewhere, as it does a neural network's. There an entrant
also passes if its differences are such as another seed makes: of that size, and of either sign.

Cells of an earlier revision than the installed one are listed, and not compared.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import divbench
from divbench.catalog.registry import Catalog, load_catalog
from divbench.engine.job import Job, Limits
from divbench.engine.pool import LocalWorkers
from divbench.engine.provenance import machine
from divbench.engine.revisions import Outdated, plan_of
from divbench.store.database import Database, published_path
from divbench.store.queries import read_cells, read_task_series
from divbench.store.records import CELL_COLUMNS, Outcome, Status

DRAW = ["dataset", "size", "repeat"]
CELL = ["entrant", *DRAW]
# The cells of each entrant to recompute: at first, and if one of those differs.
FIRST_CELLS, FURTHER_CELLS = 3, 20
TOLERANCE = {"rtol": 1e-3, "atol": 1e-6}
MOST_STRAYS = 1 / 4
# A dataset that has changed moves nearly every entrant on it.
MOST_STRAYS_OF_A_DRAW, FEWEST_ENTRANTS_OF_A_DRAW = 1 / 2, 3
# Were both differences noise of one size, the median of 20 ratios would pass 4 once in 2,000 times.
MOST_SEED_EFFECTS, SIGN_TEST_LEVEL = 4, 1e-3


def sample(cells: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """`count` cells of each entrant, on few draws, since entrants share their work on one."""
    draw = cells.groupby(DRAW).ngroup().to_numpy()
    turn = np.random.default_rng(seed).permutation(len(cells))[draw]
    return cells.iloc[turn.argsort()].groupby("entrant").head(count).set_index(CELL)


def recompute(cells: pd.DataFrame, task: divbench.Task, catalog: Catalog) -> pd.DataFrame:
    """The statuses and metrics of these cells, in their order."""
    places = cells.index.to_frame(index=False)
    plan = plan_of(task, set(places["entrant"]), set(places["dataset"]), catalog)
    draws: Any = places.groupby(DRAW)["entrant"]
    batches = [plan.batch(name, int(n), int(repeat), each) for (name, n, repeat), each in draws]
    outcomes: list[Outcome] = []
    job = Job.of(plan.records, plan.sources, catalog, Limits.of(None))
    with closing(LocalWorkers(job)) as workers:
        workers.run(batches, outcomes.extend)
    fresh = pd.DataFrame([{**vars(each), **each.metrics} for each in outcomes])
    return fresh.set_index(CELL).reindex(index=cells.index, columns=cells.columns)


def with_another_seed(task: divbench.Task) -> divbench.Task:
    """The same samples, with other random numbers for the entrants."""

    def run(entrant: Any, samples: Any, context: divbench.Context) -> Any:
        return task.run(entrant, samples, context.child("another seed"))

    return replace(task, run=run)


def metrics(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.drop(columns=list(CELL_COLUMNS), errors="ignore").astype(float)


def differences(cells: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Of each metric: 0 within the tolerance, and infinite where only one of them has it."""
    was, now = metrics(cells), metrics(fresh)
    return (now - was).fillna(np.inf).mask(np.isclose(was, now, equal_nan=True, **TOLERANCE), 0)


def strays(cells: pd.DataFrame, fresh: pd.DataFrame) -> "pd.Series[bool]":
    return differences(cells, fresh).any(axis=1) | (cells["status"] != fresh["status"])


def is_noise(moved: "pd.Series[float]", by_seed: "pd.Series[float]") -> bool:
    """Whether a metric's differences from the published ones are such as another seed makes."""
    differs = moved[moved != 0]
    if len(differs) <= MOST_STRAYS * len(moved):
        return True
    one_sided = binomtest(int((differs > 0).sum()), len(differs)).pvalue < SIGN_TEST_LEVEL
    sizes = (differs / by_seed[differs.index]).abs().fillna(np.inf)
    return not one_sided and bool(sizes.median() <= MOST_SEED_EFFECTS)


def faults(cells: pd.DataFrame, task: divbench.Task, catalog: Catalog, seed: int) -> Iterator[str]:
    """The entrants and datasets that do not give their published values."""
    first = sample(cells, FIRST_CELLS, seed)
    stray = strays(first, recompute(first, task, catalog))
    print(f"{task.name}: {(~stray).sum()} of {len(stray)} recomputed cells match", flush=True)
    noisy = []
    if stray.any():
        suspects = cells[cells["entrant"].isin(stray.index[stray].unique("entrant"))]
        further = sample(suspects, FURTHER_CELLS, seed)
        fresh = recompute(further, task, catalog)
        shares = strays(further, fresh).groupby("entrant").mean()
        for name in shares.index[shares > MOST_STRAYS]:
            was, now = further.loc[[name]], fresh.loc[[name]]
            if (was["machine"] != machine()).all() and (was["status"] == now["status"]).all():
                moved = differences(was, now)
                by_seed = differences(now, recompute(now, with_another_seed(task), catalog))
                if all(is_noise(moved[metric], by_seed[metric]) for metric in moved):
                    print(f"{task.name}: {name} differs only as another seed would make it")
                    noisy.append(name)
                    continue
            yield f"{name} differs in {shares[name]:.0%} of {len(was)} cells"
    by_draw = stray.drop(noisy, level="entrant").groupby(DRAW).agg(["mean", "size"])
    by_draw = by_draw[by_draw["size"] >= FEWEST_ENTRANTS_OF_A_DRAW]
    for name in by_draw.index[by_draw["mean"] > MOST_STRAYS_OF_A_DRAW].unique("dataset"):
        yield f"most entrants differ on {name}"


def main(seed: int = 0) -> None:
    print(f"the sample has the seed {seed}", flush=True)
    catalog, database = load_catalog(), Database(published_path())
    found, counts = [], Counter[str]()
    for task in catalog.tasks.values():
        if not (series := read_task_series(database, task.name)):
            continue
        cells, outdated = read_cells(database, series), Outdated.of(database, task, catalog)
        if outdated.absent:
            names = ", ".join(sorted(outdated.absent))
            sys.exit(f"no installed plugin has {names}; install plugins/divbench-*, or rebuild")
        for kind, earlier in (("datasets", outdated.datasets), ("entrants", outdated.entrants)):
            if earlier:
                names = ", ".join(sorted(earlier))
                print(f"{task.name}: not compared, as of an earlier revision: the {kind} {names}")
        counts.update(earlier=outdated.covers(cells).sum(), all=len(cells))
        # A time-out or a crash may be the machine's doing.
        cells = cells[
            ~outdated.covers(cells) & ~cells["status"].isin([Status.timeout, Status.crash])
        ]
        if len(cells):
            found += [f"{task.name}: {fault}" for fault in faults(cells, task, catalog, seed)]
    print(f"{counts['earlier']:,} of {counts['all']:,} published cells are of an earlier revision")
    if found:
        sys.exit("\n".join(["values have moved under an unchanged revision:", *found]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
