"""One task's cells."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from divbench.catalog.registry import Catalog
from divbench.contracts import Task
from divbench.store.records import Status

PROBLEM = ["dataset", "parameters", "size"]
# Every entrant sees the same samples in one draw.
DRAW = [*PROBLEM, "seed", "repeat"]
NOT_RUN = "not run"


@dataclass(frozen=True)
class TaskResults:
    """One task's cells, as `read_cells` gives them."""

    task: Task
    cells: pd.DataFrame

    def measures(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for measure, cells in self.cells.groupby("measure"):
            yield str(measure), cells.reset_index(drop=True)


def outside_datasets(catalog: Catalog) -> frozenset[str]:
    return frozenset(name for name, dataset in catalog.datasets.items() if dataset.literature)


def status_words(status: str) -> str:
    """A cell's status as people read it; data keeps the stored word."""
    return "too slow" if status == Status.timeout else status
