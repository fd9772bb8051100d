"""P and Q in the form that each entrant takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.errors import NotApplicable
from divbench._support.notes import Caveat
from divbench._support.options import Options
from divbench.contracts import Estimate, Estimator, TwoSampleTest
from divbench.data.exact_samples import exact_pair, scale_warning, without_copies
from divbench.data.frames.inputs import read_samples
from divbench.data.matched import Matched
from divbench.data.preparation import Prepared, arrays_of_pair
from divbench.data.sample import Sample


@dataclass(frozen=True)
class Offered:
    """What an entrant is called with, the names of its columns, and what was done on the way."""

    p: Array | Sample
    q: Array | Sample
    columns: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class SamplePair:
    """Two matched samples. Each form is made when first asked for, with its own random numbers."""

    matched: Matched
    standardize: bool
    ties: str
    context: Context

    @cached_property
    def exact(self) -> Matched:
        """For entrants that take samples: every row, with its group and weight."""
        return exact_pair(self.matched, self.standardize, self.ties)

    @cached_property
    def distinct(self) -> Matched:
        """For those of them that take rows for independent."""
        return without_copies(self.exact, self.context.generator("ties"))

    @cached_property
    def arrays(self) -> Prepared:
        """For all others: imputed, encoded and dithered."""
        gaps, ties = self.context.generator("missing"), self.context.generator("ties")
        return arrays_of_pair(self.matched, self.standardize, self.ties, gaps, ties)

    @cached_property
    def _scale_warning(self) -> str | None:
        return scale_warning(self.exact)

    def is_honoured_by(self, entrant: Estimator | TwoSampleTest) -> bool:
        """False if it cannot allow for subjects or a series. It is offered no copies instead."""
        first = self.matched.samples[0]
        return _honours_groups(entrant) or (first.subjects is None and not first.serial)

    def estimate(self, estimator: Estimator, context: Context) -> Estimate:
        """Its estimate, less any interval or p-value that rests on an independence they lack."""
        return self.qualified(estimator, self.call(estimator, context))

    def call(self, estimator: Estimator, context: Context) -> Estimate:
        first = self.matched.samples[0]
        for asked, honoured, what in (
            (first.weights is not None, estimator.honours_weights, "weights"),
            (first.given, estimator.honours_given, "given columns"),
        ):
            if asked and not (honoured and estimator.takes_samples):
                raise NotApplicable(f"it cannot honour {what}; the *-auto estimators can")
        if estimator.between_subjects and (subjects := self.arrays.subjects) is not None:
            rng = context.generator("between subjects")
            value = estimator.between_subjects(self.arrays.p, self.arrays.q, subjects, rng)
            note = "it ignores a subject's own rows, but cannot give a p-value by subject"
            return Estimate(value, warnings=(note,))
        offered = self.offer_to(estimator)
        return estimator(offered.p, offered.q, context)

    def qualified(self, estimator: Estimator, found: Estimate) -> Estimate:
        is_serial = self.matched.samples[0].serial
        if self.is_honoured_by(estimator) or (estimator.between_subjects and not is_serial):
            return found
        return without_evidence(found, estimator.name, is_serial=bool(is_serial))

    def offer_to(self, entrant: Estimator | TwoSampleTest) -> Offered:
        """The form that this entrant takes."""
        return self.offer(
            takes_samples=entrant.takes_samples,
            scale_free=getattr(entrant, "scale_free", True),
            with_copies=_honours_groups(entrant),
        )

    def offer(
        self, *, takes_samples: bool, scale_free: bool = True, with_copies: bool = True
    ) -> Offered:
        """A form for entrants. Only one that is not `scale_free` hears of uneven scales."""
        if takes_samples:
            matched = self.exact if with_copies else self.distinct
            (p, q), notes = matched.samples, matched.notes
            warning = None if scale_free else self._scale_warning
            return Offered(p, q, p.names, (*notes, warning) if warning else notes)
        arrays = self.arrays
        unheard = arrays.scale_warning if scale_free else None
        notes = tuple(note for note in arrays.warnings if note != unheard)
        return Offered(arrays.p, arrays.q, arrays.columns, notes)


def without_evidence(found: Estimate, name: str, *, is_serial: bool) -> Estimate:
    """Less the interval and the p-value, for an estimator that takes the rows for independent."""
    ignored = "serial order" if is_serial else "subjects"
    caveat = Caveat(
        f"the estimator {name} cannot allow for {ignored}: it takes the rows for"
        " independent, so its value may be far too large, and it has no interval or p-value"
    )
    accuracy = found.accuracy and replace(found.accuracy, interval=None, p_value=None)
    return Estimate(found.value, warnings=(*found.warnings, caveat), accuracy=accuracy)


def _honours_groups(entrant: Estimator | TwoSampleTest) -> bool:
    return entrant.takes_samples and entrant.honours_dependence


def read_pair(
    p: Any,
    q: Any,
    context: Context,
    *,
    standardize: bool = False,
    ties: str = "auto",
    missing: str = "keep",
) -> SamplePair:
    """Two arrays, data frames or `Sample`s, ready to be offered to any estimator.

    `read_pair(p, q, context).offer_to(estimator)` has the `.p` and `.q` to call it with.
    """
    rng = context.generator("missing")
    matched = read_samples({"P": p, "Q": q}, Options(missing=missing, ties=ties, serial=False), rng)
    return SamplePair(matched, standardize, ties, context)
