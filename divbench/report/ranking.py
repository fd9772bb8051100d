"""Rank the entrants of one measure, on any choice of its problems."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from divbench.contracts import Array, Indices, Mask, Scoring, Task
from divbench.contracts.records import is_named
from divbench.report.bootstrap import Bootstrap, gaps, intervals
from divbench.report.results import DRAW, NOT_RUN, PROBLEM, status_words
from divbench.store.records import Status

# Entrants rank by tier, and then by score.
_RANKED, _REFERENCE, _UNSCORED = range(3)
# By a sign test, to win on every one of fewer datasets could be luck: 1 / 2^5 is over 2.5%.
_FEWEST_DATASETS_FOR_ONE_REPEAT = 6
_ADVISED_REPEATS = 5


@dataclass(frozen=True)
class Ranking:
    """One table of a leaderboard. `labels` name its task and measure, and perhaps its problem.

    `columns` run over the entrants, best first, as do the rows of `losses`: the resampled scores,
    with lower for better. `details` names the task's own columns. `lacks` says why an entrant
    lacks cells. It is `undecided` if the first is level with an entrant that finished none of its
    cells. Without `evidence` no difference can be trusted, and `caveat` says how far one can be.
    """

    task: Task
    labels: Mapping[str, Any]
    scoring: Scoring
    columns: Mapping[str, np.ndarray[Any, Any]]
    losses: Array
    details: tuple[str, ...]
    lacks: Mapping[str, str]
    undecided: bool
    evidence: bool
    caveat: str

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({**self.labels, **self.columns})

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """With each rank as people read it: "3=" for a tie, and nothing if it has none."""
        ranks, scores = self.columns["rank"], self.columns["score"]
        marks = np.where(np.bincount(ranks)[ranks] > 1, "=", "")
        unranked = np.isnan(scores) | matching(self.columns["entrant"], self.task.references)
        places = np.where(unranked, "", np.char.add(ranks.astype(str), marks))
        values = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        return [
            dict(zip(self.columns, row, strict=True)) | {"rank": place}
            for row, place in zip(values, places.tolist(), strict=True)
        ]


class Contest:
    """The cells of one measure, ready to be ranked on any choice of its `problems`.

    `limits` is the measure's range. With `datasets`, only their problems are `entered`; the others
    still count where a task looks at all cells at once, as for a test's false alarms.

    Slow entrants may have been run at one size only. With `one_size`, that is then the
    `usual_size`, and `usual` has only its problems.
    """

    def __init__(
        self,
        task: Task,
        cells: pd.DataFrame,
        limits: tuple[float, float] = (-np.inf, np.inf),
        datasets: Collection[str] | None = None,
        one_size: bool = False,
    ) -> None:
        self.task, self.measure, self._limits = task, str(cells["measure"].iloc[0]), limits
        self._sign = -1 if task.higher_is_better else 1
        entrant, self.entrants = pd.factorize(cells["entrant"], sort=True)
        draw = cells.groupby(DRAW).ngroup().to_numpy()
        draws = cells.iloc[np.unique(draw, return_index=True)[1]]
        self.seeds: list[str] = draws["seed"].unique().tolist()
        by_problem = draws.groupby(PROBLEM)
        self.problems = by_problem["dimension"].first().reset_index()
        names = self.problems["dataset"]
        self.entered: Mask = names.isin(names if datasets is None else datasets).to_numpy()
        self._problem_of_draw: Indices = np.asarray(by_problem.ngroup(), dtype=np.intp)

        # A cell for every entrant on every draw: those that have no outcome were not run.
        shape = (len(self.entrants), len(draws))
        grid = cells.set_axis(entrant * shape[1] + draw).reindex(range(shape[0] * shape[1]))
        every = {key: np.tile(draws[key].to_numpy(), shape[0]) for key in DRAW}
        grid = grid.assign(entrant=self.entrants.repeat(shape[1]), **every)
        self._cells = grid.fillna({"status": NOT_RUN, "reason": "", "machine": ""})
        status, self._statuses = pd.factorize(self._cells["status"], sort=True)
        self._status = status.reshape(shape)
        self._finished: Mask = (self._statuses == Status.ok.value)[self._status]
        self._run: Mask = (self._statuses != NOT_RUN)[self._status]
        self._machine = pd.factorize(self._cells["machine"], sort=True)[0].reshape(shape)
        self._seconds = self._cells["seconds"].to_numpy(float).reshape(shape)

        sizes = self.problems["size"].to_numpy()
        self.usual_size = self._shared_size(sizes[self._problem_of_draw]) if one_size else None
        self.usual = self.entered & (self.usual_size is None or sizes == self.usual_size)

    def finished_cells(self, problems: Mask) -> pd.DataFrame:
        return self._cells[(self._finished & problems[self._problem_of_draw]).ravel()]

    def missing(self, problems: Mask) -> pd.DataFrame:
        """How many cells have no value, by entrant, status, reason, dataset and size."""
        draws = problems[self._problem_of_draw]
        present = (self._run & draws).any(axis=1, keepdims=True)
        cells = self._cells[(~self._finished & draws & present).ravel()]
        keys = ["entrant", "status", "reason", "dataset", "size"]
        return cells.groupby(keys).size().reset_index(name="cells")

    def scored(self, problems: Mask) -> Mask:
        """Those of `problems` that count towards their score."""
        return problems & (self._bootstrap_for(problems).repeats > 0)

    def rank(self, problems: Mask, **labels: Any) -> Ranking:
        """By score, in which a missing cell counts as the `Scoring` says.

        An entrant shares the rank of the head of its group unless that one scores better in 97.5%
        of the resamples, and the two finished some cell in common. `rank_low` to `rank_high` is
        the 95% range of its position, widened to hold its rank.
        """
        draws = problems[self._problem_of_draw]
        entrants = np.flatnonzero(self._run[:, draws].any(axis=1))
        names, finished = self.entrants[entrants], self._finished[entrants] & draws
        bootstrap, scored = self._bootstrap_for(problems), self.scored(problems)
        counted = finished & scored[self._problem_of_draw]
        scores = bootstrap.scores(scored, entrants)
        scores[~counted.any(axis=1)] = np.nan
        losses = self._sign * scores
        unranked = [np.isnan(scores[:, 0]), matching(names, self.task.references)]
        tier = np.select(unranked, [_UNSCORED, _REFERENCE], _RANKED)
        order = np.lexsort((losses[:, 0], tier))
        ranks = _ranks(losses, counted, tier, order)
        level = (ranks == 1) & (tier == _RANKED)

        evidence, caveat = _trust(bootstrap.repeats[scored], self.problems["dataset"][scored])
        ranges: dict[str, Array] = {}
        for name, own, resampled in (
            ("rank", ranks, _positions(losses[:, 1:], tier)),
            ("score", scores[:, 0], scores[:, 1:]),
        ):
            low, high = intervals(resampled) if evidence else np.full((2, len(own)), np.nan)
            ranges |= {f"{name}_low": np.minimum(low, own), f"{name}_high": np.maximum(high, own)}
        completed, planned = finished.sum(axis=1), draws.sum()
        columns = {
            "entrant": names.to_numpy(),
            "rank": ranks,
            "score": scores[:, 0],
            "completed": completed,
            "planned": np.full(len(names), planned),
            **ranges,
            "seconds": self._mean_seconds(self._finished & draws)[entrants],
        }
        details = {k: v for k, v in self._details(problems, names).items() if k not in columns}
        return Ranking(
            self.task,
            {"task": self.task.name, "measure": self.measure, **labels},
            bootstrap.scoring,
            {name: column[order] for name, column in (columns | details).items()},
            losses[order, 1:],
            tuple(details),
            {self.entrants[e]: self._lacks(e, draws) for e in entrants[completed < planned]},
            not (counted[level] & counted[order[0]]).any(axis=1).all(),
            evidence,
            caveat,
        )

    @cached_property
    def _bootstraps(self) -> list[Bootstrap]:
        """For the task's scoring, and then for each fallback."""
        layout = (self._cells, self._finished, self.problems, self._problem_of_draw)
        scorings = [self.task.scoring or Scoring.mean_of(self.task.metric)]
        while fallback := scorings[-1].fallback:
            scorings.append(fallback)
        return [Bootstrap(scoring, self._sign, *layout) for scoring in scorings]

    def _shared_size(self, sizes: Indices) -> int | None:
        """The commonest of the draws' sizes at which all entrants ran, unless they ran at each."""
        entered = self.entered[self._problem_of_draw]
        present = self._run[:, entered].any(axis=1)
        counts = Counter(sizes[entered].tolist())
        shared = [
            n for n in counts if self._run[present][:, entered & (sizes == n)].any(axis=1).all()
        ]
        return max(shared, key=counts.__getitem__) if 0 < len(shared) < len(counts) else None

    def _bootstrap_for(self, problems: Mask) -> Bootstrap:
        able = (each for each in self._bootstraps if each.repeats[problems].any())
        return next(able, self._bootstraps[0])

    def _details(self, problems: Mask, names: pd.Index[str]) -> dict[str, Any]:
        if not self.task.details or (cells := self.finished_cells(problems)).empty:
            return {}
        frame = self.task.details(cells.assign(least=self._limits[0], greatest=self._limits[1]))
        return {str(name): column.to_numpy() for name, column in frame.reindex(names).items()}

    def _lacks(self, entrant: int, draws: Mask) -> str:
        """The commonest cause first."""
        counts = np.bincount(self._status[entrant, draws & ~self._finished[entrant]])
        causes = [k for k in np.argsort(-counts, kind="stable") if counts[k]]
        return ", ".join(status_words(self._statuses[k]) for k in causes)

    def _mean_seconds(self, cells: Mask) -> Array:
        """From the kind of machine that ran most of these cells."""
        commonest = np.bincount(self._machine[cells], minlength=1).argmax()
        timed = cells & (self._machine == commonest) & ~np.isnan(self._seconds)
        with np.errstate(invalid="ignore"):
            return np.asarray(self._seconds.sum(axis=1, where=timed) / timed.sum(axis=1))


def matching(names: Iterable[str], globs: Collection[str]) -> Mask:
    """Which of the names equal or match one of the globs."""
    found = [any(is_named(name, glob) for glob in globs) for name in names]
    return np.array(found, dtype=np.bool_)


def _ranks(losses: Array, finished: Mask, tier: Indices, order: Indices) -> Indices:
    def beats(first: int, second: int) -> bool:
        lead = gaps(losses[first], losses[second])
        comparable = (finished[first] & finished[second]).any()
        return bool(comparable and lead[0] > 0 and not intervals(lead[1:])[0] <= 0)

    ranks, head = np.ones(len(order), dtype=np.intp), order[0]
    for position, entrant in enumerate(order, start=1):
        if tier[entrant] != tier[head] or beats(head, entrant):
            head, ranks[entrant] = entrant, position
        ranks[entrant] = ranks[head]
    return ranks


def _positions(losses: Array, tier: Indices) -> Array:
    """Each entrant's position in each resample; those that are level share the better one."""
    positions = np.full_like(losses, np.nan)
    for each in np.unique(tier[tier != _UNSCORED]):
        order = np.argsort(losses[tier == each], axis=0)
        ordered = np.take_along_axis(losses[tier == each], order, axis=0)
        behind = gaps(np.vstack([ordered[:1], ordered[:-1]]), ordered) > 0
        ahead = np.maximum.accumulate(behind * np.arange(len(order))[:, None], axis=0)
        positions[tier == each] = np.take_along_axis(ahead, order.argsort(axis=0), axis=0)
        positions[tier == each] += 1 + (tier < each).sum()
    return np.where(np.isnan(losses), np.nan, positions)


def _trust(repeats: Indices, datasets: pd.Series[str]) -> tuple[bool, str]:
    """Whether problems with these repeats can tell entrants apart, and the caveat to give."""
    if not len(repeats):
        return False, ""
    if repeats.min() > 1:
        rough = f"With only {repeats.sum()} repeats in all, the ties and ranges are rough."
        return True, rough if repeats.sum() < _ADVISED_REPEATS else ""
    once = f"With one repeat{' of some problems' if repeats.max() > 1 else ' of each problem'},"
    if datasets.nunique() >= _FEWEST_DATASETS_FOR_ONE_REPEAT:
        return True, (
            f"{once} nothing can be told apart on one of them alone; the ties and ranges come"
            " from resampling the problems."
        )
    return False, (
        f"{once} nothing can be told apart, and the order may be luck:"
        f" run {_ADVISED_REPEATS} or more."
    )
