"""What goes into the store, as plain values."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeAlias

# The columns of a frame of cells. Each further column is a metric.
CELL_COLUMNS = (
    *("task", "measure", "dataset", "dimension", "entrant", "revision", "seed", "parameters"),
    *("size", "repeat", "status", "reason", "seconds", "machine"),
)


class Status(StrEnum):
    ok = "ok"
    not_applicable = "not applicable"
    error = "error"
    timeout = "timeout"
    crash = "crash"


FAILURES = (Status.error, Status.timeout, Status.crash)
Place: TypeAlias = tuple[str, str, int, int]  # dataset, entrant, size and repeat


def is_same_value(first: float, second: float) -> bool:
    """Processors round differently, and in single precision by about this much."""
    return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-12)


def new_version(key: str) -> str:
    """For values that have moved though their key has not. Random, so that merges never mix."""
    return f"{uuid.uuid4().hex[:8]}@{without_version(key)}"


def without_version(key: str) -> str:
    return key.rpartition("@")[2]


@dataclass(frozen=True)
class Series:
    """One entrant on one dataset in one task: the cells of all its sizes and repeats.

    `problem_key` covers the task, its parameters, the data and the seed, and `entrant_key` the
    entrant's code. Cells are reused only when both are unchanged.
    """

    task: str
    measure: str
    dataset: str
    dimension: int | None
    entrant: str
    seed: str  # text, as SQLite's integers stop at 2^63
    parameters: str  # JSON
    problem_key: str
    entrant_key: str

    @property
    def keys(self) -> tuple[str, str]:
        return self.problem_key, self.entrant_key

    def at(self, versions: Mapping[str, str]) -> "Series":
        """With each key at the version that `versions` has for it."""
        problem, entrant = (versions.get(without_version(key), key) for key in self.keys)
        return replace(self, problem_key=problem, entrant_key=entrant)


@dataclass(frozen=True)
class Outcome:
    """How one cell ended."""

    dataset: str
    entrant: str
    size: int
    repeat: int
    machine: str
    status: Status
    reason: str = ""
    seconds: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.dataset, self.entrant, self.size, self.repeat


@dataclass(frozen=True)
class Run:
    """Where cells came from: one command on one kind of machine."""

    started: str
    command: str
    versions: str
    machine: str = ""
