"""X and Y, row by row, in the form that each entrant takes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context, fingerprint
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Caveat
from divbench._support.wording import check_choice, columns_named, counted, quoted
from divbench.api.pairs import SamplePair
from divbench.contracts import Column, Estimate, Estimator, Information, Sample
from divbench.data.dependence import order_warnings
from divbench.data.flattening import as_numbers
from divbench.data.frames.inputs import read_samples
from divbench.data.matched import Matched
from divbench.data.missing import MISSING_POLICIES, settle_missing

# A column of numbers is continuous if this share of its values are distinct.
_CONTINUOUS_SHARE = 0.5
# With fewer rows, two columns can be in one order by chance.
_FEWEST_ROWS = 12
_NOTABLE_REPEATS, _MOST_COPIES = 0.05, 10


@dataclass(frozen=True)
class Variables:
    """`x` and `y` have matching rows and no constant columns, so either may have none at all."""

    x: Sample
    y: Sample
    notes: tuple[str, ...]
    left_out: tuple[str, ...]
    context: Context

    def estimate(self, entrant: Information | Estimator, context: Context) -> Estimate:
        """Their mutual information, by an estimator of it or of kl."""
        if isinstance(entrant, Estimator) and entrant.measure != "kl":
            raise InputError(
                f"{entrant.name} estimates {entrant.measure}; mutual information needs an"
                " estimator of kl, an Information, or a function of x and y"
            )
        if not (self.x.columns and self.y.columns):
            return Estimate(0.0, (0.0, 0.0), 1.0)
        if isinstance(entrant, Information):
            x, y = (self.x, self.y) if entrant.takes_samples else self._arrays
            return entrant(x, y, context)
        offered = self._halves.offer(takes_samples=entrant.takes_samples)
        found = entrant(offered.p, offered.q, context)
        return replace(found, warnings=(*offered.notes, *found.warnings), accuracy=None)

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        rng = self.context.generator("missing")
        x, y = (as_numbers(_matched(z), rng, indicators=True).pooled() for z in (self.x, self.y))
        return x, y

    @cached_property
    def _halves(self) -> SamplePair:
        """Half the rows, or subjects, as they are, and the others with Y shuffled among them."""
        rng, joint = self.context.generator("halves"), _joined(self.x, self.y)
        units = np.arange(len(joint)) if joint.subjects is None else joint.subjects
        distinct = np.unique(units)
        in_p = np.isin(units, rng.permutation(distinct)[: len(distinct) // 2])
        rest = np.flatnonzero(~in_p)
        product = _joined(self.x.take(rest), self.y.take(rng.permutation(rest)))
        matched = Matched((joint.take(in_p), product), ("P", "Q"), tuple(range(len(joint.columns))))
        return SamplePair(matched, True, "auto", self.context)


def read_variables(
    x: Any, y: Any, context: Context, *, missing: str = "keep", subject: Any = None
) -> Variables:
    """Arrays, series, data frames or `Sample`s whose rows go together by position.

    `subject` is a column of either, or an array of ids.
    """
    check_choice("missing", missing, MISSING_POLICIES)
    rng = context.generator("missing")
    in_y = isinstance(subject, str) and subject in getattr(y, "columns", ())
    in_x = not in_y or subject in getattr(x, "columns", ())
    first = _read(x, "X", subject if in_x else None, rng)
    second = _read(y, "Y", subject if in_y else None, rng)
    n, m = len(first.samples[0]), len(second.samples[0])
    if n != m:
        raise InputError(f"X has {counted(n, 'row')} but Y has {m:,}; they must match row for row")
    _refuse_reordered(x, y)
    if missing == "refuse" and isinstance(x, Sample) and isinstance(y, Sample):
        missing = "keep"
    both = _matched(_joined(first.samples[0], second.samples[0]))
    both, _ = settle_missing(both, missing, both.sides, both.roles, rng)
    both.check(gaps_allowed=True)
    (joint,), notes = both.samples, [*first.notes, *second.notes, *both.notes]
    if len(joint) < _FEWEST_ROWS:
        raise NotApplicable(f"mutual information needs {_FEWEST_ROWS} rows, not {len(joint)}")

    ranks = [np.unique(column, return_inverse=True)[1] for column in joint.values.T]
    varies = np.array([each.any() for each in ranks])
    is_x = np.arange(len(ranks)) < len(first.columns)
    for role, side in (("X", is_x), ("Y", ~is_x)):
        if not varies[side].any():
            notes.append(Caveat(f"{role} is constant, so it has no information to share"))
        elif constant := [joint.names[j] for j in np.flatnonzero(side & ~varies)]:
            notes.append(f"left out constant {columns_named(constant)}")
    of_x, of_y = np.flatnonzero(is_x & varies), np.flatnonzero(~is_x & varies)
    notes += _copied_columns(joint, ranks, of_x, of_y)
    notes += _copied_rows(ranks[: is_x.sum()], ranks[is_x.sum() :], context.generator("repeats"))
    sides = joint.select(of_x), joint.select(of_y)
    if not (isinstance(x, Sample) and isinstance(y, Sample)):  # which were judged when read
        notes += order_doubts(*sides, has_flags=False)
    return Variables(*sides, tuple(notes), (*first.left_out, *second.left_out), context)


def about_one_side(notes: Iterable[str]) -> tuple[str, ...]:
    """Without those on gaps and on the rows' order, which are told for X and Y together."""
    return tuple(note for note in notes if not note.startswith(("missing=keep", "neighbouring")))


def order_doubts(x: Sample, y: Sample, *, has_flags: bool) -> list[str]:
    """Rows that are like their neighbours pass for dependence only if that is so on both sides."""
    if not (x.columns and y.columns):
        return []
    together = np.zeros(len(x), np.intp)
    of_x, of_y = (
        order_warnings(_matched(side), together, has_flags=has_flags, offers_serial=False)
        for side in (x, y)
    )
    return of_y and of_x


def _read(given: Any, role: str, subject: Any, rng: np.random.Generator) -> Matched:
    if hasattr(given, "to_frame") and hasattr(given, "dtype"):  # a series
        given = given.to_frame(str(given.name or role.lower()))
    elif not hasattr(given, "columns") and _has_text(given):
        import pandas as pd

        given = pd.DataFrame(np.array(given, dtype=object)).infer_objects().add_prefix(role.lower())
    matched = read_samples({role: given}, missing="keep", subject=subject, rng=rng)
    if hasattr(given, "columns"):
        return replace(matched, notes=about_one_side(matched.notes))
    columns = tuple(Column(f"{role.lower()}{j}") for j in range(len(matched.columns)))
    return _matched(replace(matched.samples[0], columns=columns))


def _has_text(given: Any) -> bool:
    try:
        cells = np.asarray(given)
    except ValueError:  # ragged, which the reader explains
        return False
    return cells.dtype.kind in "OU" and cells.ndim in (1, 2)


def _refuse_reordered(x: Any, y: Any) -> None:
    """pandas users expect rows to be matched by their labels."""
    first, second = (getattr(each, "index", None) for each in (x, y))
    if not (hasattr(first, "isin") and hasattr(second, "isin")):
        return
    assert first is not None
    if not first.equals(second) and first.isin(second).all():
        raise InputError(
            "X and Y have the same index in different orders; align them, as with"
            " y.loc[x.index], or reset both to match by position"
        )


def _matched(sample: Sample) -> Matched:
    return Matched((sample,), ("the table",), tuple(range(len(sample.columns))))


def _joined(x: Sample, y: Sample) -> Sample:
    """Side by side, with either's subjects, and a mark on any name of Y's that X has too."""
    columns = [replace(c, name=f"{c.name} (Y)") if c.name in x.names else c for c in y.columns]
    return Sample(
        np.hstack([x.values, y.values]),
        (*x.columns, *columns),
        rows=x.rows,
        subjects=y.subjects if x.subjects is None else x.subjects,
        serial=x.serial or y.serial,
    )


def _copied_columns(joint: Sample, ranks: list[Indices], of_x: Indices, of_y: Indices) -> list[str]:
    """Columns in one order, or in opposite orders, determine each other whatever their units."""
    in_x = {fingerprint(ranks[j]): j for j in of_x}
    notes: list[str] = []
    for k in of_y:
        keys = (fingerprint(order) for order in (ranks[k], ranks[k].max() - ranks[k]))
        if (j := next((in_x[key] for key in keys if key in in_x), None)) is None:
            continue
        copy = f"Y's column {quoted(joint.names[k])} is a copy of X's {quoted(joint.names[j])}"
        if not joint.is_category[k] and ranks[k].max() >= _CONTINUOUS_SHARE * len(joint):
            raise NotApplicable(
                f"{copy}, or in step with it, so the mutual information is infinite; leave it out"
            )
        least = f"{entropy(ranks[k]):.3g} nats"
        notes.append(Caveat(f"{copy}, so they share at least its whole entropy, about {least}"))
    return notes


def _copied_rows(x: list[Indices], y: list[Indices], rng: np.random.Generator) -> list[str]:
    """A row and its copy agree in both X and Y, which passes for dependence.

    In a cell of many rows, repeats are the data. Elsewhere, they are set beside those by chance.
    """
    rows = len(x[0])
    if max(each.max() for each in x + y) >= (1 - _NOTABLE_REPEATS) * rows:
        return []
    of_x, of_y = (np.unique(side, axis=1, return_inverse=True)[1].ravel() for side in (x, y))
    cells = (
        np.unique(of_x * rows + z, return_counts=True)[1] for z in (of_y, rng.permutation(of_y))
    )
    repeats, by_chance = (int(np.sum(sizes[sizes <= _MOST_COPIES] - 1)) for sizes in cells)
    if repeats - by_chance < _NOTABLE_REPEATS * rows:
        return []
    return [
        Caveat(
            f"{counted(repeats, 'repeated row')} may be copies; if so, remove them, for copies"
            " can pass for dependence"
        )
    ]


def entropy(codes: Indices) -> float:
    """Of the values' shares in the sample, in nats."""
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))
