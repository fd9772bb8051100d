"""Experiments, their scores, and named plans for them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.wording import check_choice
from divbench.contracts.datasets import Dataset
from divbench.contracts.entrants import Entrant
from divbench.contracts.records import Record

if TYPE_CHECKING:
    from pandas import DataFrame

_WEIGHT_OF_A_MISS = 2 / 0.05


@dataclass(frozen=True)
class Problem:
    """What a task draws one repeat's samples for. Size 0 stands for the whole table."""

    dataset: Dataset
    size: int
    repeat: int
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Scoring:
    """How cells become one score, in two steps so that a bootstrap can redo the second cheaply.

    `terms(cells)` maps a frame of cells (a column per metric) to named per-cell terms; a cell
    whose terms are NaN is not scored. Each term is averaged over the repeats of a dataset and
    size. `combine(means)` reduces the last axis, which runs over those and has NaN for gaps.

    The report takes the terms once, from all of a measure's cells, whatever is then chosen.
    `fallback` ranks a choice of cells none of which is scored; its `metric` says how, and its
    `score_name` labels axes.

    A cell that an entrant did not finish is scored as a naive answer, which `naive_answer` states.
    `naive(cells)` gets another entrant's cell on each such draw, and returns them with the metrics
    of that answer. Without it, and for rows that it drops, the problem's worst cell stands in.

    >>> def guess_zero(cells):
    ...     return cells.assign(error=cells["truth"].abs())
    >>> scoring = Scoring.mean_of("error", naive=guess_zero, naive_answer="an estimate of 0")
    """

    terms: Callable[[DataFrame], DataFrame]
    combine: Callable[[Mapping[str, Array]], Array]
    _: KW_ONLY
    fallback: Scoring | None = None
    metric: str = ""
    score_name: str = ""
    naive: Callable[[DataFrame], DataFrame] | None = None
    naive_answer: str = ""

    @classmethod
    def mean_of(cls, metric: str, **fields: Any) -> Scoring:
        return cls(
            lambda cells: cells.reindex(columns=[metric]),
            lambda means: np.nanmean(means[metric], axis=-1),
            **fields,
        )


def interval_score(
    lower: Array, upper: Array, truth: Array, least: float, greatest: float
) -> Array:
    """Gneiting and Raftery's (2007) score of 95% intervals [l, u] for a truth t; lower is better.

        (u - l) + 40 max(l - t, t - u, 0)

    Each end is first cut to the measure's range. If that has no upper end, all three are put on the
    scale x / (1 + |x|), on which an open interval has a finite width and the score is still proper.

    >>> interval_score(np.array([0.1, 0.3]), np.array([np.inf, 0.4]), np.array([0.2, 0.2]), 0, 1)
    array([0.9, 4.1])
    """
    ends = np.clip([lower, upper, truth], least, greatest)
    if not np.isfinite(greatest - least):
        ends = np.sign(ends) * (1 - 1 / (1 + np.abs(ends)))
    lower, upper, truth = ends
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.asarray(upper - lower + _WEIGHT_OF_A_MISS * miss)


@dataclass(frozen=True)
class Figure:
    """A task's own figure in the report.

    `points(cells)` gets the finished cells of one measure, with a column for each metric that
    they have. It returns None, or a frame with a row for each point: its `series`, `x` and `y`,
    and perhaps a range from `low` to `high`. Each further column becomes a menu, and those named
    `dataset` and `size` follow the reader's choice. A series named after an entrant is shown when
    that entrant is; any other, such as the truth, is always shown.

    "lines" joins each series' points and shades its range, "bands" draws the range's two ends,
    and "bars" sets the series side by side. "heat" is a grid of series by `x`, coloured by `y`
    over `colour_range`. Every task already has its score by size, by problem and against time.

    >>> def mean_loss(cells):
    ...     means = cells.groupby(["dataset", "entrant", "size"])["loss"].mean().reset_index()
    ...     return means.rename(columns={"entrant": "series", "size": "x", "loss": "y"})
    >>> figure = Figure("Loss", "lines", mean_loss, x_title="rows", y_title="loss", log_x=True)
    """

    title: str
    kind: Literal["lines", "bands", "bars", "heat"]
    points: Callable[[DataFrame], DataFrame | None]
    _: KW_ONLY
    caption: str = ""
    x_title: str = ""
    y_title: str = ""
    log_x: bool = False
    log_y: bool = False
    colour_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_choice("a figure's kind", self.kind, ("lines", "bands", "bars", "heat"))


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(Record):
    """An experiment.

    `draw(problem, context)` makes the samples that all entrants see, outside any timing.
    `run(entrant, samples, context)` returns one cell's metrics, none of them NaN; "truth" and
    "truth_se" are kept for the true value. `measure(dataset, entrant)` names the leaderboard that
    a pairing stands on, or is None where it makes no sense and so is not planned.

    The score is the mean of `metric`, unless `scoring` is given and `metric` merely names it.
    `details(cells)` gives further leaderboard columns, indexed by entrant, for the finished cells
    of one measure, whose range is in the columns `least` and `greatest`; the terminal shows the
    first few. `estimators` to `parameters` are the defaults of a plan, and
    `fit_sizes(dataset, sizes)` gives the sizes to run on one dataset. With `takes_mixed`, a mixed
    `Table` arrives with its categories and missing values.

    The rest is for the report. `purpose` tells a newcomer what is measured and why. `score_name`
    and `size_name` label axes. `glossary` explains each column of `details` (a key may be a glob)
    and each leaderboard that is no registered measure, and may add a note on the "score".
    `baselines` maps a label, such as "best classical test", to globs of entrants; summaries set the
    best of those beside the winner. Entrants that match a glob of `references` are scored and
    drawn, but come last, unranked.
    """

    kinds: tuple[type[Entrant], ...]
    draw: Callable[[Problem, Context], Any]
    run: Callable[[Any, Any, Context], Mapping[str, float]]
    measure: Callable[[Dataset, Any], str | None]
    metric: str
    higher_is_better: bool = False
    scoring: Scoring | None = None
    details: Callable[[DataFrame], DataFrame] | None = None
    estimators: tuple[str, ...] = ("*",)
    datasets: tuple[str, ...] = ("*",)
    sizes: tuple[int, ...] = (0,)
    repeats: int = 5
    parameters: Mapping[str, Any] = field(default_factory=dict)
    fit_sizes: Callable[[Dataset, Sequence[int]], Sequence[int]] = lambda dataset, sizes: sizes
    takes_mixed: bool = False
    purpose: str = ""
    score_name: str = "score"
    size_name: str = "rows"
    glossary: Mapping[str, str] = field(default_factory=dict)
    baselines: Mapping[str, Sequence[str]] = field(default_factory=dict)
    references: Sequence[str] = ()
    figures: Sequence[Figure] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Suite(Record):
    """A named plan. What it leaves out comes from the task; `timeout` is in seconds per cell."""

    task: str = "convergence"
    estimators: Sequence[str] = ()
    datasets: Sequence[str] = ()
    sizes: Sequence[int] = ()
    repeats: int | None = None
    seed: int | None = None
    timeout: float | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
