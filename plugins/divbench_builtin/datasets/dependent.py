"""The suite `dependent`: pairs whose rows come from subjects, or are in time order.

Each draws `Sample`s that say so. The truth is that of one row from a new subject, or at a new time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

import divbench
from divbench import Context, Measure, Pair, Sample
from divbench.contracts import Array, Indices
from divbench.toolkit import normal_scores, read_pair
from divbench_builtin.datasets.tables.mixed import MIXED

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = 5
ROWS_A_SUBJECT = 10
_BETWEEN_SHARE = 0.5  # of each column's variance
_HOURS_A_RUN = 48
_MOST_REAL_ROWS = 1000

Draw = Callable[[np.random.Generator, int, int], tuple[Sample, Sample]]


def panel(rng: np.random.Generator, n: int, m: int, shared: bool = False) -> tuple[Sample, Sample]:
    """Standard normal rows, ten to a subject. With `shared`, both samples have the same ones."""
    in_p, in_q = np.arange(n) // ROWS_A_SUBJECT, np.arange(m) // ROWS_A_SUBJECT
    subjects = np.append(in_p, in_q if shared else in_q + in_p[-1] + 1)
    between, within = math.sqrt(_BETWEEN_SHARE), math.sqrt(1 - _BETWEEN_SHARE)
    centres = rng.normal(0, between, (subjects.max() + 1, COLUMNS))
    rows = Sample.of(rng.normal(centres[subjects], within))
    rows = replace(rows, subjects=subjects)
    return rows.take(np.arange(n)), rows.take(np.arange(n, n + m))


def series(rng: np.random.Generator, n: int, m: int, correlation: float) -> tuple[Sample, Sample]:
    """Two runs of a stationary autoregression whose rows are standard normal."""
    from scipy.signal import lfilter

    def run(rows: int) -> Sample:
        shocks = rng.normal(size=(rows, COLUMNS))
        shocks[1:] *= math.sqrt(1 - correlation**2)
        return replace(Sample.of(lfilter([1], [1, -correlation], shocks, axis=0)), serial=True)

    return run(n), run(m)


def shifted(name: str, draw: Draw, shift: float, description: str) -> Pair:
    """The pair in which Q's first column is moved by `shift`."""
    move = shift * np.eye(COLUMNS)[0]

    def sample(rng: np.random.Generator, n: int, m: int) -> tuple[Sample, Sample]:
        p, q = draw(rng, n, m)
        return p, replace(q, values=q.values + move)

    def truth(measure: Measure) -> Callable[[], float] | None:
        if measure.term is None:
            return None
        return partial(measure.for_unit_shift, shift) if shift else lambda: 0.0

    return Pair(
        name,
        sample,
        {},
        derive_truth=truth,
        dimension=COLUMNS,
        description=description,
        mixed=True,
        revision=1,
    )


@dataclass(frozen=True)
class Divided:
    """A real table's subjects, or its runs of two days, assigned at random to P and Q.

    A row of P is then kept with a probability g that rises with `column`, and one of Q with 1 - g,
    so that p / q is known at every row. The log odds of g are `strength` times a normal score.
    """

    table: str
    column: str
    strength: float

    @cached_property
    def _frame(self) -> DataFrame:
        return MIXED[self.table].load()

    @cached_property
    def _rows(self) -> Sample:
        features = MIXED[self.table].features()
        return read_pair(features, features, Context(0)).matched.samples[0]

    @cached_property
    def _probabilities(self) -> Array:
        scores = normal_scores(self._frame[[self.column]].to_numpy(np.float64))[:, 0]
        return np.asarray(1 / (1 + np.exp(-self.strength * scores)))

    def sample(self, rng: np.random.Generator, n: int, m: int) -> tuple[Sample, Sample]:
        subject, places = MIXED[self.table].subject, np.arange(len(self._rows))
        units = self._frame[subject].factorize()[0] if subject else places // _HOURS_A_RUN
        turns = rng.permutation(units.max() + 1)[units]
        order = np.argsort(turns, kind="stable")

        def side(parity: int, rates: Array, count: int) -> Sample:
            kept = (turns % 2 == parity) & (rng.random(len(places)) < rates / rates.max())
            rows: Indices = order[kept[order]]
            if len(rows) < count:
                raise divbench.NotApplicable(f"{self.table} is too small for {count:,} rows a side")
            if not subject:
                return replace(self._rows.take(rows[:count]), rows=places[:count], serial=True)
            rows = np.sort(rng.choice(rows, count, replace=False))
            return replace(self._rows.take(rows), subjects=units[rows])

        return side(0, self._probabilities, n), side(1, 1 - self._probabilities, m)

    def truth(self, measure: Measure) -> Callable[[], float] | None:
        def value() -> float:
            # At equal sizes the pooled rows are the table's own, as g has a mean of a half.
            p, q = self._probabilities, 1 - self._probabilities
            return measure.from_log_ratios(np.log(p / p.mean() * q.mean() / q))

        if measure.term is None:
            return None
        return value if self.strength else lambda: 0.0

    def pair(self, name: str, how: str) -> Pair:
        return Pair(
            name,
            self.sample,
            {},
            derive_truth=self.truth,
            dimension=MIXED[self.table].shape[1],
            max_size=_MOST_REAL_ROWS,
            mixed=True,
            revision=1,
            **MIXED[self.table].words(how),
        )


@divbench.hookimpl
def divbench_datasets() -> Iterator[Pair]:
    half = math.sqrt(_BETWEEN_SHARE) / 2
    paired = partial(panel, shared=True)
    slow, quick = partial(series, correlation=0.95), partial(series, correlation=0.7)
    for family, draw, rows, shifts in (
        ("subjects", panel, "ten rows a subject", {"faint": half, "shift": 1.5}),
        ("paired", paired, "the same subjects in both samples", {"shift": half}),
        ("series", slow, "two runs of a series with an autocorrelation of 0.95", {"shift": 1.5}),
        ("brief-series", quick, "two runs with an autocorrelation of 0.7", {"shift": 0.5}),
    ):
        yield shifted(f"{family}-equal", draw, 0, f"{rows}, with no difference")
        for name, shift in shifts.items():
            moved = f"{rows}; in Q, one column moves by {shift:.2g} standard deviations"
            yield shifted(f"{family}-{name}", draw, shift, moved)
    for table, unit, column in (
        ("telemonitoring", "patients", "PPE"),
        ("seoul_bikes", "runs", "Wind speed (m/s)"),
    ):
        divided = f", divided to P and Q at random by whole {unit}"
        yield Divided(table, column, 0).pair(f"{table}-{unit}-equal", divided)
        yield Divided(table, column, 1.5).pair(
            f"{table}-{unit}-tilt", f"{divided}; P then keeps more of the rows with a high {column}"
        )


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    yield divbench.Suite(
        "dependent",
        datasets=tuple(pair.name for pair in divbench_datasets()),
        estimators=("js-auto", "js-boosting", "js-knn-k9"),
        sizes=(300, 1000),
        repeats=5,
        description="rows that come from subjects or are in time order, generated and real",
    )
