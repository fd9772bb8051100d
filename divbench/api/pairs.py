"""P and Q in the form that each entrant takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench._support.notes import Caveat
from divbench.contracts import Estimate, Estimator, TwoSampleTest
from divbench.data.copies import exact_pair, scale_warning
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
        """For entrants that take samples."""
        return exact_pair(self.matched, self.standardize, self.ties, self.context.generator("ties"))

    @cached_property
    def arrays(self) -> Prepared:
        """For all others: imputed, encoded and dithered."""
        gaps, ties = self.context.generator("missing"), self.context.generator("ties")
        return arrays_of_pair(self.matched, self.standardize, self.ties, gaps, ties)

    def is_honoured_by(self, entrant: Estimator | TwoSampleTest) -> bool:
        """False if rows belong together and the entrant takes them for independent."""
        honours = entrant.takes_samples and entrant.honours_dependence
        return honours or self.matched.samples[0].is_independent

    def estimate(self, estimator: Estimator, context: Context) -> Estimate:
        """Its estimate, less any interval or p-value that rests on an independence they lack."""
        if estimator.between_subjects and (subjects := self.arrays.subjects) is not None:
            rng = context.generator("between subjects")
            value = estimator.between_subjects(self.arrays.p, self.arrays.q, subjects, rng)
            note = "it ignores a subject's own rows, but cannot give a p-value by subject"
            return Estimate(value, warnings=(note,))
        offered = self.offer(takes_samples=estimator.takes_samples)
        found = estimator(offered.p, offered.q, context)
        if self.is_honoured_by(estimator):
            return found
        ignored = "serial order" if self.matched.samples[0].serial else "subjects"
        caveat = Caveat(
            f"the estimator {estimator.name} cannot allow for {ignored}: it takes the rows for"
            " independent, so its value may be far too large, and it has no interval or p-value"
        )
        accuracy = found.accuracy and replace(found.accuracy, interval=None, p_value=None)
        return Estimate(found.value, warnings=(*found.warnings, caveat), accuracy=accuracy)

    def offer(self, *, takes_samples: bool, scale_free: bool = True) -> Offered:
        """The form for an entrant. Only one that is not `scale_free` hears of uneven scales."""
        if takes_samples:
            (p, q), notes = self.exact.samples, self.exact.notes
            warning = None if scale_free else scale_warning(self.exact)
            return Offered(p, q, p.names, (*notes, warning) if warning else notes)
        arrays = self.arrays
        unheard = arrays.scale_warning if scale_free else None
        notes = tuple(note for note in arrays.warnings if note != unheard)
        return Offered(arrays.p, arrays.q, arrays.columns, notes)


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

    `read_pair(p, q, context).offer(takes_samples=estimator.takes_samples)` has the `.p` and `.q`
    to call it with.
    """
    matched = read_samples({"P": p, "Q": q}, missing=missing, rng=context.generator("missing"))
    return SamplePair(matched, standardize, ties, context)
