"""X, Y and the given columns Z, row by row, in the form that each entrant takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context, fingerprint
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Caveat
from divbench._support.options import Options
from divbench._support.wording import check_choice, columns_named, counted, quoted
from divbench.api.pairs import SamplePair, without_evidence
from divbench.api.readings import Readings
from divbench.contracts import Column, Estimate, Estimator, Information, Sample
from divbench.data.copies import find_copies, row_hashes
from divbench.data.dependence import alike_columns, settle_dependence
from divbench.data.exact_samples import without_copies
from divbench.data.frames.inputs import read_samples
from divbench.data.indicators import as_numbers
from divbench.data.matched import Matched
from divbench.data.missing import MISSING_POLICIES, settle_missing
from divbench.data.weights import with_mean_weight_one

# A column of numbers is continuous if this share of its values are distinct.
_CONTINUOUS_SHARE = 0.5
# With fewer rows, two columns can be in one order by chance.
_FEWEST_ROWS = 12
_ROLES = ("X", "Y", "Z")


@dataclass(frozen=True)
class Variables:
    """One `table`, in which X, Y and Z are the columns at `positions`.

    None of those is constant, so each of the three may have no columns at all.
    """

    table: Matched
    positions: tuple[Indices, Indices, Indices]
    context: Context

    @property
    def x(self) -> Sample:
        return self.table.samples[0].select(self.positions[0])

    @property
    def y(self) -> Sample:
        return self.table.samples[0].select(self.positions[1])

    @property
    def given(self) -> Sample:
        return self.table.samples[0].select(self.positions[2])

    def estimate(self, entrant: Information | Estimator, context: Context) -> Estimate:
        """I(X; Y | Z), by an estimator of it or of kl."""
        if isinstance(entrant, Estimator) and entrant.measure != "kl":
            raise InputError(
                f"{entrant.name} estimates {entrant.measure}; mutual information needs an"
                " estimator of kl, an Information, or a function of x and y"
            )
        if not (len(self.positions[0]) and len(self.positions[1])):
            return Estimate(0.0, (0.0, 0.0), 1.0)
        is_own = isinstance(entrant, Information)
        for asked, honoured, what in (
            (self.table.samples[0].weights is not None, entrant.honours_weights, "weights"),
            (len(self.positions[2]), entrant.honours_given, "given columns"),
        ):
            if asked and not (honoured and is_own):
                raise NotApplicable(f"{entrant.name} cannot honour {what}; the default can")

        def run(reading: Matched) -> Estimate:
            if is_own and entrant.honours_dependence:
                return replace(self, table=reading)._call(entrant, context)
            reading = without_copies(reading, self.context.generator("copies"))
            found, rows = replace(self, table=reading)._call(entrant, context), reading.samples[0]
            if rows.is_independent:
                return found
            return without_evidence(found, entrant.name, is_serial=bool(rows.serial))

        return Readings(self.table).judged_by(run)[1]

    def _call(self, entrant: Information | Estimator, context: Context) -> Estimate:
        if isinstance(entrant, Estimator):
            offered = self._halves.offer_to(entrant)
            found = entrant(offered.p, offered.q, context)
            return replace(found, warnings=(*offered.notes, *found.warnings), accuracy=None)
        x, y, given = (
            each if entrant.takes_samples else self._numbers(each)
            for each in (self.x, self.y, self.given)
        )
        return entrant(x, y, context, given if len(self.positions[2]) else None)

    def _numbers(self, side: Sample) -> Array:
        rng = self.context.generator("missing")
        return as_numbers(_matched(side), rng, indicators=True).pooled()

    @property
    def _halves(self) -> SamplePair:
        """Half the rows, or subjects, as they are, and the others with Y shuffled among them."""
        rng, joint = self.context.generator("halves"), _joined([self.x, self.y])
        units = np.arange(len(joint)) if joint.subjects is None else joint.subjects
        distinct = np.unique(units)
        in_p = np.isin(units, rng.permutation(distinct)[: len(distinct) // 2])
        rest = np.flatnonzero(~in_p)
        product = _joined([self.x.take(rest), self.y.take(rng.permutation(rest))])
        matched = Matched((joint.take(in_p), product), ("P", "Q"), tuple(range(len(joint.columns))))
        return SamplePair(matched, True, "auto", self.context)


def read_variables(
    x: Any,
    y: Any,
    context: Context,
    *,
    given: Any = None,
    missing: str = "keep",
    subject: Any = None,
    serial: bool | None = False,
    weights: Any = None,
    lag: int = 0,
) -> Variables:
    """Arrays, series, data frames or `Sample`s whose rows go together by position.

    `subject` and `weights` are each a column of one of them, or an array.
    """
    check_choice("missing", missing, MISSING_POLICIES)
    if not isinstance(lag, int | np.integer) or lag < 0:
        raise InputError(f"lag must be a whole number of rows, 0 or more, not {lag!r}")
    rng = context.generator("missing")
    tables = dict(zip(_ROLES, (x, y) if given is None else (x, y, given), strict=False))
    sides = _read_each(tables, {"subject": subject, "weights": weights}, rng)
    samples = [side.samples[0] for side in sides]
    notes = [note for side in sides for note in side.notes]
    samples = _lagged(samples, lag) if lag else samples
    unused = tuple(column for side in sides for column in side.unused)
    table = replace(_matched(_joined(samples)), unused=unused, notes=tuple(notes))
    if missing == "refuse" and all(isinstance(each, Sample) for each in tables.values()):
        missing = "keep"
    table, _ = settle_missing(table, missing, table.sides, table.roles, rng)
    table.check()
    table = with_mean_weight_one(table)
    if (kept := table.samples[0].weights) is not None:
        table = table.take(kept > 0)
    if (rows := len(table.samples[0])) < _FEWEST_ROWS:
        raise NotApplicable(f"mutual information needs {_FEWEST_ROWS} rows, not {rows}")
    roles = np.repeat(np.arange(len(samples)), [len(each.columns) for each in samples])
    return _with_groups(_informative(table, roles, context), serial)


def about_one_side(notes: Iterable[str]) -> tuple[str, ...]:
    """Without those on missing values, which are told for all the columns together."""
    return tuple(note for note in notes if not note.startswith("missing=keep"))


def _read_each(
    tables: Mapping[str, Any], of_rows: Mapping[str, Any], rng: np.random.Generator
) -> list[Matched]:
    """What is said `of_rows` goes to each table that has a column of that name, or else to X."""
    options: dict[str, dict[str, Any]] = {role: {} for role in tables}
    for option, value in of_rows.items():
        is_name = isinstance(value, str)
        owners = [k for k, e in tables.items() if is_name and value in getattr(e, "columns", ())]
        for role in owners or ["X"]:
            options[role][option] = value
    sides = [_read(table, role, options[role], rng) for role, table in tables.items()]
    for role, side in zip(tables, sides, strict=True):
        if (m := len(side.samples[0])) != (n := len(sides[0].samples[0])):
            found = f"X has {counted(n, 'row')} but {role} has {m:,}"
            raise InputError(f"{found}; they must match row for row")
        _refuse_reordered(tables["X"], tables[role], role)
    return sides


def _read(table: Any, role: str, options: Mapping[str, Any], rng: np.random.Generator) -> Matched:
    if isinstance(table, str):
        raise InputError(f"{role} takes values, such as frame[{table!r}], not a column's name")
    if hasattr(table, "to_frame") and hasattr(table, "dtype"):  # a series
        table = table.to_frame(str(table.name or role.lower()))
    elif not hasattr(table, "columns") and _has_text(table):
        import pandas as pd

        table = pd.DataFrame(np.array(table, dtype=object)).infer_objects().add_prefix(role.lower())
    matched = read_samples({role: table}, Options(**options), rng)
    if hasattr(table, "columns"):
        return replace(matched, notes=about_one_side(matched.notes))
    columns = tuple(Column(f"{role.lower()}{j}") for j in range(len(matched.columns)))
    return _matched(replace(matched.samples[0], columns=columns))


def _has_text(table: Any) -> bool:
    try:
        cells = np.asarray(table)
    except ValueError:  # ragged, which the reader explains
        return False
    return cells.dtype.kind in "OU" and cells.ndim in (1, 2)


def _refuse_reordered(x: Any, other: Any, role: str) -> None:
    """pandas users expect rows to be matched by their labels."""
    first, second = (getattr(each, "index", None) for each in (x, other))
    if not (hasattr(first, "isin") and hasattr(second, "isin")):
        return
    assert first is not None
    if not first.equals(second) and first.isin(second).all():
        raise InputError(
            f"X and {role} have the same index in different orders; align them, as with"
            f" {role.lower()}.loc[x.index], or reset both to match by position"
        )


def _lagged(samples: list[Sample], lag: int) -> list[Sample]:
    """Y's rows, beside those of X and Z that came `lag` rows before them in the same subject."""
    joint = _joined(samples)
    subjects = np.zeros(len(joint), np.intp) if joint.subjects is None else joint.subjects
    order = np.argsort(subjects, kind="stable")
    before, now = order[:-lag], order[lag:]
    before, now = (each[subjects[before] == subjects[now]] for each in (before, now))
    if len(now) < _FEWEST_ROWS:
        raise NotApplicable(f"a lag of {lag:,} leaves {counted(len(now), 'row')}, which is too few")
    return [
        each.take(now) if role == "Y" else replace(each.take(now), values=each.values[before])
        for role, each in zip(_ROLES, samples, strict=False)
    ]


def _matched(sample: Sample) -> Matched:
    return Matched((sample,), ("the table",), tuple(range(len(sample.columns))))


def _joined(samples: list[Sample]) -> Sample:
    """Side by side, with what any of them knows of the rows. A repeated name gets its role."""
    columns: dict[str, Column] = {}
    for role, sample in zip(_ROLES, samples, strict=False):
        for column in sample.columns:
            name = f"{column.name} ({role})" if column.name in columns else column.name
            columns[name] = replace(column, name=name)

    def known(field: str) -> Any:
        return next((e for each in samples if (e := getattr(each, field)) is not None), None)

    return Sample(
        np.hstack([each.values for each in samples]),
        tuple(columns.values()),
        rows=samples[0].rows,
        subjects=known("subjects"),
        weights=known("weights"),
        serial=any(each.serial for each in samples),
    )


def _informative(table: Matched, roles: Indices, context: Context) -> Variables:
    """Without the constant columns. One that copies another role's is noted or refused."""
    joint, notes = table.samples[0], list[str]()
    ranks = [np.unique(column, return_inverse=True)[1] for column in joint.values.T]
    varies = np.array([each.any() for each in ranks])
    for k, role in enumerate(_ROLES):
        if role != "Z" and not varies[roles == k].any():
            notes.append(Caveat(f"{role} is constant, so it has no information to share"))
        elif constant := [joint.names[j] for j in np.flatnonzero((roles == k) & ~varies)]:
            notes.append(f"left out constant {columns_named(constant)}")
    # Columns in one order, or in opposite orders, determine each other whatever their units.
    seen: dict[bytes, int] = {}
    for k in np.flatnonzero(varies).tolist():
        key = min(fingerprint(order) for order in (ranks[k], ranks[k].max() - ranks[k]))
        if roles[j := seen.setdefault(key, k)] == roles[k]:
            continue
        own, other = _ROLES[roles[k]], f"{_ROLES[roles[j]]}'s {quoted(joint.names[j])}"
        name = quoted(joint.names[k].removesuffix(f" ({own})"))
        if own == "Z":
            raise InputError(
                f"the given column {name} is also {other}, or in step with it, so nothing of that"
                " is left to share; leave it out of one of them"
            )
        copy = f"Y's column {name} is a copy of {other}"
        if not joint.is_category[k] and ranks[k].max() >= _CONTINUOUS_SHARE * len(joint):
            raise NotApplicable(
                f"{copy}, or in step with it, so the mutual information is infinite; leave it out"
            )
        notes.append(Caveat(f"{copy}, so they share its whole entropy"))
    x, y, z = (np.flatnonzero(varies & (roles == k)) for k in range(len(_ROLES)))
    return Variables(table.noting(notes), (x, y, z), context)


def _with_groups(variables: Variables, serial: bool | None) -> Variables:
    """Rows that are like their neighbours pass for dependence only if that is so on both sides."""
    table, x, y = variables.table, variables.x, variables.y
    if not (x.columns and y.columns):
        return variables
    if serial is None and table.samples[0].is_independent:
        alike = set(alike_columns(table.samples))
        serial = None if alike & set(x.names) and alike & set(y.names) else False
    table = settle_dependence(table, serial=serial)
    joint = table.samples[0]
    if joint.is_independent:
        # Equal rows are copies only if neither side's repeats, with other outcomes, explain them.
        found = [
            find_copies(
                joint.select(np.setdiff1d(np.concatenate(variables.positions), outcome)),
                np.unique(row_hashes(joint.values[:, outcome]), return_inverse=True)[1],
            )
            for outcome in variables.positions[:2]
        ]
        if found[0] is not None and found[1] is not None:
            repeats = counted(len(joint) - len(np.unique(found[0])), "repeated row")
            table = table.with_copies(found[0]).noting(
                [f"took {repeats} for copies, which add no evidence"]
            )
    return replace(variables, table=table)
