"""Problems with a known truth, made from a real table.

Each row goes to P with a known chance eta(x), and otherwise to Q. The chances average 1/2, so
p / q = eta / (1 - eta), and every measure of that ratio is a mean over the table. No row is drawn
twice and equal rows share their chance, so knowing one row's side tells no more than eta does.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from divbench._support.errors import InputError, NotApplicable, unknown_name
from divbench._support.options import Options
from divbench._support.tilts import tilt_words
from divbench.api.tilt_rules import RULES
from divbench.catalog.registry import load_catalog
from divbench.contracts import Array, Indices, Measure, Pair, Sample, Truth

if TYPE_CHECKING:
    from pandas import DataFrame

TILTING_REVISION = 1
FEWEST_ROWS = 60
# The standard deviation of the log ratio over the table.
STRENGTHS = {"weak": 0.8, "strong": 2.0}
# Keeps a rule about a few rows from making kl rest on rows that Q all but never shows.
_LARGEST_RULE_LOGIT = 5.0


def _shift(z: Array, rng: np.random.Generator) -> Array:
    return z @ rng.standard_normal(z.shape[1])


def _spread(z: Array, rng: np.random.Generator) -> Array:
    return np.asarray(np.sqrt(np.sum(z[:, :3] ** 2, axis=1)))


def _interaction(z: Array, rng: np.random.Generator) -> Array:
    return np.tanh(z[:, 0]) * np.tanh(z[:, 1 % z.shape[1]] + 0.3)


def _wave(z: Array, rng: np.random.Generator) -> Array:
    direction = _shift(z[:, :2], rng)
    return np.asarray(np.sin(2 * direction / direction.std() + rng.uniform(0, 2 * np.pi)))


# Each maps standardised columns, in a random order, to a score that eta rises with.
SHAPES = {"shift": _shift, "spread": _spread, "interaction": _interaction, "wave": _wave}


def tilted_pairs(name: str, X: ArrayLike | DataFrame | Sample, seed: int = 0) -> list[Pair]:
    """Problems with a known truth from the rows of X, of shape (rows, columns).

    Each row goes to P with a chance eta(x), and otherwise to Q, so p / q = eta / (1 - eta). The
    pairs are named NAME-SHAPE-weak and NAME-SHAPE-strong. The shapes shift, spread, interaction
    and wave draw arrays, with any categories encoded and gaps filled. Those of levels, gaps,
    subgroups, ratio, slopes and smooth that suit the table follow; they draw data frames if X
    has categories or gaps.

    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> p, q = tilted_pairs("mine", X)[0].sample(np.random.default_rng(1), 100, 100)
    """
    mixed, numbers = _mixed_and_encoded(X, seed)
    rows = independent_rows(numbers, seed)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"{name} has {len(rows)} usable rows; tilted problems need at least {FEWEST_ROWS}"
        )
    pairs = []
    for table, shapes in ((rows, SHAPES), (rows if mixed is None else mixed, RULES)):
        revision = f"{TILTING_REVISION}-{seed}-{_content_key(table)}"
        tilts = [
            Tilt(partial(_same, table), shape, how, seed) for shape in shapes for how in STRENGTHS
        ]
        pairs += [
            tilt.pair(
                f"{name}-{tilt.shape}-{tilt.strength}",
                revision=revision,
                description=f"the table {name}; {tilt.description}",
            )
            for tilt in tilts
            if tilt.applies
        ]
    return pairs


def _mixed_and_encoded(X: Any, seed: int) -> tuple[DataFrame | None, Any]:
    """The table with its categories and gaps, if it has any, and the table as plain numbers."""
    from divbench.data.frames.inputs import read_samples
    from divbench.data.indicators import as_numbers

    if not hasattr(X, "columns"):
        return None, X
    rng = np.random.default_rng(seed)
    matched = read_samples({"X": X}, Options(), rng)
    sample, mixed = matched.samples[0], None
    if sample.is_category.any() or sample.gaps.any():
        no_ids = [
            j for j, each in enumerate(sample.columns) if 2 * len(each.levels or ()) <= len(sample)
        ]
        mixed = sample.select(no_ids).to_frame()
    with suppress(TypeError, ValueError):  # a frame that holds only numbers is used whole
        if np.isfinite(np.asarray(X, dtype=np.float64)).all():
            return mixed, X
    if not sample.gaps.any():
        return mixed, sample.values
    return mixed, as_numbers(matched, rng, indicators=False).pooled()


def _same(table: Array | DataFrame) -> Array | DataFrame:
    return table


def _content_key(table: Array | DataFrame) -> str:
    content = (
        table.tobytes() if isinstance(table, np.ndarray) else table.to_csv(index=False).encode()
    )
    return hashlib.sha256(repr(table.shape).encode() + content).hexdigest()[:16]


def independent_rows(X: ArrayLike, seed: int) -> Array:
    """The table as estimators would see it, so that preparing a draw cannot move the truth."""
    from divbench.data import prepare

    rng = np.random.default_rng(seed)
    table = np.asarray(X)
    if len(table) < FEWEST_ROWS:
        return table
    prepared = prepare(*np.array_split(rng.permutation(table), 2), rng=rng)
    return np.vstack([prepared.p, prepared.q])


def largest_sample(rows: int) -> int:
    """The size that both pools reach in at least 19 draws of 20."""
    return int(rows / 2 - math.sqrt(rows))


@dataclass
class Tilt:
    """One choice of eta on the array or data frame that `load` gives, which is read on first use.

    `shape` names one of `RULES` or, for an array, of `SHAPES`. `strength` is "weak", "strong" or
    the standard deviation of the log ratio; at 0 the two distributions are equal.
    """

    load: Callable[[], Any]
    shape: str
    strength: str | float
    seed: int

    def pair(
        self,
        name: str,
        *,
        revision: str | None = None,
        dimension: int | None = None,
        max_size: int | None = None,
        mixed: bool = False,
        **record: Any,
    ) -> Pair:
        """Given `dimension` and `max_size`, it reads nothing yet, so that a hook can yield it.

        `mixed` must then say whether the table is a data frame. `record` goes to the `Pair`.
        """
        unread = bool(dimension and max_size)
        pair = Pair(
            name,
            self.sample,
            {"bayes_error": partial(self.mean_of, _bayes_error_terms)},
            derive_truth=self.derive_truth,
            revision=revision,
            dimension=dimension or self.load().shape[1],
            max_size=max_size or largest_sample(len(self.load())),
            mixed=mixed if unread else not isinstance(self.load(), np.ndarray),
            **record,
        )
        return pair if unread else pair.with_truths(load_catalog().measures)

    @property
    def description(self) -> str:
        """How the two samples differ."""
        return tilt_words(self.shape, self.strength)

    def sample(self, rng: np.random.Generator, n: int, m: int) -> tuple[Any, Any]:
        return self.sample_with_ratio(rng, n, m)[:2]

    def sample_with_ratio(
        self, rng: np.random.Generator, n: int, m: int
    ) -> tuple[Any, Any, Array, Array]:
        """Rows of P and of Q, and then log(p / q) at each.

        Pools are dealt afresh and no row is used twice, so rows are as independent as the table's.
        """
        size = len(self.load())
        if max(n, m) > (most := largest_sample(size)):
            raise InputError(f"a table of {size} rows gives at most {most} rows a side")
        while True:
            rows, log_ratio = self.pooled(rng)
            to_p = rng.logistic(size=size) < log_ratio
            if n <= to_p.sum() <= size - m:
                p = rng.choice(np.flatnonzero(to_p), n, replace=False)
                q = rng.choice(np.flatnonzero(~to_p), m, replace=False)
                return _take(rows, p), _take(rows, q), log_ratio[p], log_ratio[q]

    def pooled(self, rng: np.random.Generator) -> tuple[Any, Array]:
        """The rows to deal, which follow (p + q) / 2, and the log ratio at each."""
        return self.load(), self.log_ratio

    def derive_truth(self, measure: Measure) -> Callable[[], Truth] | None:
        return partial(self.truth, measure) if measure.term else None

    def truth(self, measure: Measure) -> Truth:
        return self.mean_of(measure.pooled_terms).linked(measure)

    def mean_of(self, terms: Callable[[Array], Array]) -> Truth:
        """The mean under (p + q) / 2 of a function of the log ratio."""
        return _mean(terms(self.log_ratio))

    @property
    def applies(self) -> bool:
        """Whether the table has columns that suit the shape."""
        try:
            return self.log_ratio is not None
        except NotApplicable:
            return False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those on which a rule's ratio depends."""
        return tuple(self._rule[1]) if self.strength else ()

    @cached_property
    def log_ratio(self) -> Array:
        """At each row of the table."""
        strength = STRENGTHS[self.strength] if isinstance(self.strength, str) else self.strength
        if not strength:
            return np.zeros(len(self.load()))
        if self.shape in SHAPES:
            rng = np.random.default_rng([self.seed, list(SHAPES).index(self.shape)])
            columns = rng.permutation(self.load(), axis=1)
            logit = strength * _winsorised(SHAPES[self.shape](_winsorised(columns), rng))
        else:
            score = self._rule[0]
            logit = strength * (score - score.mean()) / score.std()
            logit = logit.clip(-_LARGEST_RULE_LOGIT, _LARGEST_RULE_LOGIT)
        return self.centred(logit)

    @staticmethod
    def centred(logit: Array) -> Array:
        """Moved so that half of the rows go to P, which makes it log(p / q)."""
        from scipy.optimize import brentq

        return np.asarray(logit + brentq(lambda c: np.tanh((logit + c) / 2).mean(), -30, 30))

    @cached_property
    def _rule(self) -> tuple[Array, list[str]]:
        import pandas as pd

        if self.shape not in RULES:
            raise unknown_name("rule", self.shape, RULES)
        rng = np.random.default_rng([self.seed, *self.shape.encode()])
        found = RULES[self.shape](pd.DataFrame(self.load()), rng)
        if found is None or not np.ptp(found[0]):
            raise NotApplicable(f"the table has no columns that suit a tilt by {self.shape}")
        return found


def _take(table: Any, rows: Indices) -> Any:
    if isinstance(table, np.ndarray):
        return table[rows]
    from divbench.data.frames.inputs import ALL_FEATURES

    taken = table.iloc[rows].reset_index(drop=True)
    taken.attrs[ALL_FEATURES] = True  # the truth is that of every column
    return taken


def _bayes_error_terms(log_ratio: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(np.abs(log_ratio))))


def _mean(terms: Array) -> Truth:
    """Its standard error is that of the table as a sample of its own source."""
    return Truth(float(terms.mean()), float(terms.std() / math.sqrt(len(terms))))


def _winsorised(values: Array) -> Array:
    """With the outer 1% at each end pulled in, so that a few outliers do not take the tilt."""
    low, high = np.quantile(values, [0.01, 0.99], axis=0)
    inner = np.clip(values, low, high)
    deviation = inner.std(axis=0)
    return np.asarray((inner - inner.mean(axis=0)) / np.where(deviation > 0, deviation, 1))
