"""How far apart a user's own two samples are."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from divbench._support.context import Context
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import caveats_in
from divbench._support.options import Missing, Options, Ties
from divbench._support.stdout import prints_to_stderr
from divbench._support.wording import columns_named
from divbench.api.explanation import plain_words
from divbench.api.pairs import Offered, SamplePair
from divbench.api.readings import Readings
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.contracts import Estimate, Estimator, Measure, Sample
from divbench.data.dependence import settle_dependence
from divbench.data.frames.inputs import read_samples
from divbench.data.matched import Matched
from divbench.data.units import Units

DEFAULT_ESTIMATORS = ("js-auto", "kl-auto", "dp-auto")
_LONG_WAIT_SECONDS = 120

Choice = str | Estimator


@dataclass(frozen=True, kw_only=True)
class Result(Estimate):
    """An estimate with its origin. `rows` counts the rows of P and of Q that were used.

    `units` counts the independent units among them, and `unit` names one: a subject, a block of a
    series, a distinct row, or a row. `columns` are those that the estimator saw, `given` those of
    them that the value is conditional on, and `left_out` those taken for ids, dates or free text.
    Where the estimator could not work on these samples, `value` is NaN and `problem` says why.
    """

    estimator: str
    measure: str
    rows: tuple[int, int]
    columns: tuple[str, ...]
    problem: str | None = None
    left_out: tuple[str, ...] = ()
    units: tuple[int, int] = (0, 0)
    unit: str = "row"
    given: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Estimate, warnings: Iterable[str], **origin: Any) -> Self:
        """`found` in plain floats, with all the warnings that concern it."""
        return cls(
            found.value,
            found.interval and (float(found.interval[0]), float(found.interval[1])),
            None if found.p_value is None else float(found.p_value),
            tuple(dict.fromkeys(warnings)),
            accuracy=found.accuracy,
            **origin,
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        """Those of the `warnings` that could change the conclusion, as sentences."""
        return caveats_in(self.warnings)

    @property
    def verdict(self) -> str:
        """What the estimate means in plain words, and what was not looked at."""
        return " ".join(verdict([self], load_catalog().measures))


def verdict(results: Sequence[Result], measures: Mapping[str, Measure]) -> list[str]:
    """The plain words on some results from the same samples, then each of their caveats."""
    usable = [result for result in results if math.isfinite(result.value)]
    # Of several estimates of one measure, the first with an interval speaks for it.
    speakers = sorted(usable, key=lambda result: result.interval is None)
    words = plain_words({result.measure: result for result in reversed(speakers)}, measures)
    if words and (given := results[0].given):
        words += f" This is beyond any change in {columns_named(given)}."
    caveats = caveats_in(warning for result in results for warning in result.warnings)
    return [words, *caveats] if words else [*caveats]


def estimate(
    p: Any,
    q: Any,
    estimator: Choice = "js-auto",
    *,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    subject: Any = None,
    serial: bool | None = None,
    weights: Any = None,
    given: str | Sequence[str] | None = None,
    seed: int = 0,
    plugins: PluginPaths = (),
) -> Result:
    """Estimate the divergence of sample `p` from sample `q`, in nats.

    The default is the Jensen-Shannon divergence, (KL(p, m) + KL(q, m)) / 2 with m = (p + q) / 2
    (Lin, 1991, IEEE Trans. Inf. Theory 37). It is 0 for equal distributions and log 2 for
    disjoint ones.

    p, q : arrays of shape (n, d) and (m, d); pandas or polars frames, whose columns are matched by
        name and may hold categories; or `Sample`s, whose missing values are kept.
    estimator : a name such as "kl-knn-k3", or an `Estimator`.
    standardize : give each column of numbers unit variance first.
    ties : whether to allow for copied rows and rounding, leave them raw, or refuse them.
    missing : whether an empty cell is a value, an error, the end of its row, or filled in.
    subject : the column that names each row's patient, site or the like, or a pair of arrays of
        ids. One may be in both samples. The question is then about new subjects.
    serial : whether the rows are in time order. With None, they are read both ways if neighbours
        are alike, and as a series if that changes the verdict.
    weights : the column that says how much each row counts, as in a survey, or a pair of arrays.
        It is no feature, and a table without it has equal weights.
    given : columns to hold fixed. js given Z is js(X, Z) - js(Z): what differs beyond Z.

    The result's `verdict` says what the value means, and its `warnings` all that was done.

    >>> import numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(400, 2))
    >>> estimate(rows[:200], rows[200:] + 1).verdict[:27]
    'The samples differ strongly'
    """
    options, chosen = Options.among(locals()), choose_estimators([estimator], plugins)
    if len(chosen) > 1:
        raise InputError(f"{estimator!r} matches {len(chosen)} estimators; use estimate_many")
    return _results(p, q, chosen, options)[0]


def estimate_many(
    p: Any,
    q: Any,
    estimators: Choice | Iterable[Choice] = DEFAULT_ESTIMATORS,
    *,
    standardize: bool = False,
    ties: Ties = "auto",
    missing: Missing = "keep",
    subject: Any = None,
    serial: bool | None = None,
    weights: Any = None,
    given: str | Sequence[str] | None = None,
    seed: int = 0,
    plugins: PluginPaths = (),
) -> dict[str, Result]:
    """`estimate` for several names, globs or `Estimator`s, which share their work.

    One that cannot work on these samples gives NaN and a `problem`, unless none of them can.
    """
    options = Options.among(locals())
    chosen = choose_estimators(
        [estimators] if isinstance(estimators, Choice) else estimators, plugins
    )
    return {result.estimator: result for result in _results(p, q, chosen, options)}


def _results(p: Any, q: Any, estimators: Sequence[Estimator], options: Options) -> list[Result]:
    estimation = Estimation(read_samples({"P": p, "Q": q}, options), options)
    if wait := estimation.long_wait(estimators):
        warnings.warn(f"{wait}; pass fewer rows, or use a faster estimator", stacklevel=3)
    results = [estimation.run(estimator) for estimator in estimators]
    refuse_if_none_applies(results)
    return results


def choose_estimators(wanted: Iterable[Choice], plugins: PluginPaths) -> list[Estimator]:
    chosen = load_catalog(plugins).select_entrants(wanted, (Estimator,))
    if not chosen:
        raise InputError("name at least one estimator")
    return chosen


class Estimation:
    """Two samples, and the memo that the estimators on them share."""

    def __init__(self, matched: Matched, options: Options) -> None:
        matched.check()
        self.context = Context(options.seed)
        self._readings = Readings(matched)
        if matched.samples[0].serial is None:  # begin with the likelier reading, to prepare it once
            matched = settle_dependence(matched, serial=False)
        self.pair = SamplePair(matched, options.standardize, options.ties, self.context)
        self._pairs = {matched.samples[0].serial: self.pair}

    @property
    def matched(self) -> Matched:
        """All rows, with their groups and weights, as the last estimate read them."""
        return self.pair.exact

    def long_wait(self, estimators: Sequence[Estimator]) -> str | None:
        """How long these estimators will take, if that is more than a few minutes."""
        n, m = map(len, self.pair.matched.samples)
        # Estimators with one cost function share the work that it describes.
        costs = {
            each.cost: (each.cost(n, m, len(self._offer(each).columns)), each.name)
            for each in estimators
            if each.cost
        }
        seconds = sum(cost for cost, _ in costs.values())
        if seconds < _LONG_WAIT_SECONDS:
            return None
        wait = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
        slowest = max(costs.values())[1]
        return f"{n:,} and {m:,} rows may take about {wait} on one core, {slowest} the longest"

    def run(self, estimator: Estimator) -> Result:
        try:
            with prints_to_stderr():
                reading, found = self._readings.judged_by(partial(self._estimate, estimator, {}))
            self.pair = self._pair(reading)
        except SystemExit as error:  # it would end the caller's program, perhaps as a success
            raise RuntimeError(
                f"{estimator.name} tried to exit with status {error.code!r}"
            ) from error
        except NotApplicable as error:
            return self.failure(estimator, str(error))
        if math.isfinite(found.value):
            return self._result(estimator, found)
        return self._result(estimator, found, "the value is not finite; ties can cause this")

    def failure(self, estimator: Estimator, problem: str) -> Result:
        return self._result(estimator, Estimate(math.nan), f"no value: {problem}", problem=problem)

    def _pair(self, reading: Matched) -> SamplePair:
        pair = replace(self.pair, matched=reading)
        return self._pairs.setdefault(reading.samples[0].serial, pair)

    def _estimate(
        self, estimator: Estimator, found: dict[bool, Estimate], reading: Matched
    ) -> Estimate:
        """`found` spares a second run to an estimator that both readings are the same to."""
        pair = self._pair(reading)
        key = bool(reading.samples[0].serial) and pair.is_honoured_by(estimator)
        if key not in found:
            found[key] = pair.call(estimator, self.context)
        return pair.qualified(estimator, found[key])

    def _offer(self, estimator: Estimator) -> Offered:
        """What it is called with or, if the samples cannot take its form, what was read."""
        try:
            return self.pair.offer_to(estimator)
        except NotApplicable:
            read = self.pair.matched
            return Offered(read.samples[0], read.samples[1], read.names, read.notes)

    def _result(
        self, estimator: Estimator, found: Estimate, *more: str, problem: str | None = None
    ) -> Result:
        offered = self._offer(estimator)
        p, q = self.pair.matched.samples
        if isinstance(offered.p, Sample) and isinstance(offered.q, Sample):
            p, q = offered.p, offered.q
        rows, units = (len(offered.p), len(offered.q)), None if p.is_independent else Units.of(p, q)
        return Result.of(
            found,
            (*offered.notes, *found.warnings, *more),
            estimator=estimator.name,
            measure=estimator.measure,
            rows=rows,
            units=units.counts if units else rows,
            unit=units.noun if units else "row",
            given=p.given,
            columns=offered.columns,
            left_out=self.pair.matched.left_out,
            problem=problem,
        )


def refuse_if_none_applies(results: Sequence[Result]) -> None:
    if all(result.problem for result in results):
        raise NotApplicable(f"{results[0].estimator}: {results[0].problem}")
