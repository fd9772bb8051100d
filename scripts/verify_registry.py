"""Recompute a seeded sample of the published cells, and fail if they are stale.

The argument is the seed, which CI takes from the commit.
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import divbench
from divbench.catalog.registry import load_catalog
from scripts.registry import installed, is_contributed

CELL = ["task", "dataset", "entrant", "size", "repeat"]
ENTRANT, PROBLEM = ["task", "entrant"], ["task", "dataset", "size"]
# For each task: how many pairs of samples to redraw, and how many entrants to rerun on each.
SAMPLE = {"convergence": (8, 40)}
OTHERWISE = (1, 3)
REPEATS = 2
# A contributed entrant's cells were computed by its author, so every repeat of these is checked.
PROBLEMS_A_CONTRIBUTED_ENTRANT = 2
# Searches stop at slightly different points on other processors.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-6}
# Now and then rounding also tips a search another way, as in about one fit of `auto` in 50. So a
# builtin that differs is tried on more problems, and may differ in this share of its cells.
FURTHER_PROBLEMS, MOST_STRAYS = 8, 1 / 4
# A dataset or a task that has changed moves nearly every entrant on it.
MOST_STRAYS_OF_A_PROBLEM = 1 / 2


def sample(published: pd.DataFrame, contributed: set[str], seed: int) -> Iterator[pd.DataFrame]:
    """The cells to recompute, a problem at a time. No `contributed` entrant is passed over."""
    rng = np.random.default_rng(seed)
    for task, rows in published.groupby("task"):
        problems, entrants = SAMPLE.get(str(task), OTHERWISE)
        groups = [group for _, group in rows.groupby(["dataset", "size"])]
        owed = Counter(dict.fromkeys(contributed, PROBLEMS_A_CONTRIBUTED_ENTRANT))
        for turn, index in enumerate(rng.permutation(len(groups))):
            group = groups[index]
            if turn < problems:
                chosen = rng.permutation(sorted(group["entrant"].unique()))[:entrants]
                yield group[group["entrant"].isin(chosen) & (group["repeat"] < REPEATS)]
            if due := owed.keys() & set(group.loc[group["status"] == "ok", "entrant"]):
                owed -= Counter(due)
                yield group[group["entrant"].isin(due)]


def second_look(published: pd.DataFrame, wrong: pd.DataFrame, seed: int) -> Iterator[pd.DataFrame]:
    """The first repeat of more problems, for the entrants that have differed."""
    suspects = published.merge(wrong[ENTRANT].drop_duplicates()).query("repeat == 0")
    for _, rows in suspects.groupby("task"):
        groups = [group for _, group in rows.groupby(["dataset", "size"])]
        for index in np.random.default_rng(seed).permutation(len(groups))[:FURTHER_PROBLEMS]:
            yield groups[index]


def recompute(cells: pd.DataFrame, db: Path) -> None:
    """Of one task, dataset and size."""
    first = cells.iloc[0]
    divbench.compare(
        sorted(cells["entrant"].unique()),
        task=first["task"],
        datasets=first["dataset"],
        sizes=[first["size"]],
        repeats=int(cells["repeat"].max()) + 1,
        seed=int(first["seed"]),
        parameters=json.loads(first["parameters"]),
        db=db,
        progress=False,
    )


def mismatches(published: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    sampled = published.merge(fresh[CELL].drop_duplicates())
    both = sampled.merge(fresh, "outer", [*CELL, "metric"], suffixes=("", "_now"))
    same = both["status"] == both["status_now"]
    for column in ("value", "truth"):
        same &= np.isclose(both[column], both[f"{column}_now"], equal_nan=True, **TOLERANCE)
    return both.loc[~same, [*CELL, "metric", "value", "value_now", "status", "status_now"]]


def worst_share(published: pd.DataFrame, fresh: pd.DataFrame, by: list[str]) -> float:
    """The largest share of differing cells in any of these groups."""
    differing = mismatches(published, fresh)[CELL].drop_duplicates().assign(differs=1.0)
    cells = fresh[CELL].drop_duplicates().merge(differing, "left").fillna({"differs": 0.0})
    return float(cells.groupby(by)["differs"].mean().max())


def main(seed: int = 0) -> None:
    print(f"the sample has the seed {seed}", flush=True)
    published = divbench.export(published=True)
    catalog, names = load_catalog(), set(published["entrant"])
    entrants = installed(names, catalog)
    if unknown := sorted(names - entrants.keys()):
        sys.exit(f"no installed plugin has {', '.join(unknown)}; install plugins/divbench-*")
    contributed = {name for name, each in entrants.items() if is_contributed(each, catalog)}
    # A time-out or a crash may be the machine's doing.
    published = published[~published["status"].isin(["timeout", "crash"])]
    with tempfile.TemporaryDirectory() as folder:
        db, chosen = Path(folder, "fresh.sqlite"), []

        def recomputed(more: Iterator[pd.DataFrame]) -> pd.DataFrame:
            for cells in filter(len, more):
                recompute(cells, db)
                chosen.append(cells)
            return divbench.export(db=db).merge(pd.concat(chosen)[CELL].drop_duplicates())

        first = recomputed(sample(published, contributed, seed))
        fresh = recomputed(second_look(published, mismatches(published, first), seed))
    if len(wrong := mismatches(published, fresh)):
        print(wrong.to_string())
        if (
            contributed.intersection(wrong["entrant"])
            or worst_share(published, first, PROBLEM) > MOST_STRAYS_OF_A_PROBLEM
            or worst_share(published, fresh, ENTRANT) > MOST_STRAYS
        ):
            sys.exit("the published results are stale: rebuild them")
    print(f"{len(fresh) - len(wrong)} of {len(fresh)} recomputed values match the published ones")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
