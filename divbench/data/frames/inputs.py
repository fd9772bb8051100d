"""From what a Python caller passes to typed samples. Plain arrays never import pandas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench._support.errors import InputError
from divbench._support.wording import check_choice, counted, quoted
from divbench.data.columns import Column
from divbench.data.dependence import order_warnings, settle_dependence
from divbench.data.frames.options import ColumnOptions, check_size
from divbench.data.matched import Classified, Matched
from divbench.data.missing import AS_GIVEN, MISSING_POLICIES, settle_missing
from divbench.data.sample import Sample

if TYPE_CHECKING:
    from divbench.data.frames.sheet import Sheet

# Set in a frame's `attrs` once its columns have been chosen, so that they are not judged again.
ALL_FEATURES = "divbench.all_features"


def read_samples(
    tables: Mapping[str, Any],
    *,
    missing: str = "refuse",
    subject: Any = None,
    serial: bool = False,
    rng: np.random.Generator,
) -> Matched:
    """Arrays, data frames or `Sample`s, given by their roles, as samples with the same columns.

    Frames go through the checks that files do. A `Sample`'s gaps are values, and never refused.
    `subject` is the name of a column, which is then no feature, or an array of ids for each table.
    """
    matched, missing = _match(tables, missing, subject, every_column=False, has_target=False)
    matched = settle_dependence(matched, serial=serial)
    matched = matched.noting(
        _doubts(tables, matched, matched.sides, offers_serial=len(tables) == 2)
    )
    return settle_missing(matched, missing, matched.sides, matched.roles, rng)[0]


def read_classified(
    X: Any,
    y: Any,
    X_target: Any = None,
    *,
    missing: str = "refuse",
    every_column: bool = False,
    subject: Any = None,
    serial: bool = False,
    rng: np.random.Generator,
) -> Classified:
    """`read_samples` for a labelled table, and perhaps unlabelled rows of another domain.

    With `every_column`, a frame's ids and free text are not left out. The target needs no subjects.
    """
    tables = {"X": X} if X_target is None else {"X": X, "X_target": X_target}
    matched, missing = _match(tables, missing, subject, every_column=every_column, has_target=True)
    rows = len(matched.samples[0])
    classes, codes, notes = _encode_labels(y, rows)
    groups = np.append(codes, np.full(len(matched.sides) - rows, len(classes)))
    names = [*(repr(str(name)) for name in classes), "X_target"]
    matched = settle_dependence(matched, serial=serial)
    notes += tuple(_doubts(tables, matched, groups, offers_serial=False))
    matched, keep = settle_missing(matched.noting(notes), missing, groups, names, rng)
    return Classified(matched, codes[keep[:rows]], classes, np.flatnonzero(keep[:rows]))


def read_rows(
    table: Any, columns: Sequence[Column], *, role: str = "X", add_levels: bool = False
) -> Matched:
    """Further rows, as one sample with the `columns` of an earlier one.

    A frame's columns are found by name, and any others ignored; an array's go by position. A level
    that `columns` lack becomes a gap, with a warning, or with `add_levels` a new last level.
    """
    if not _is_named(table) and all(column.levels is None for column in columns):
        values = _matrix(table, role)
        if values.shape[1] == len(columns) and not np.isinf(values).any():
            return Matched((Sample(values, tuple(columns)),), (role,), tuple(range(len(columns))))
    from divbench.data.frames.conforming import conformed
    from divbench.data.frames.sheet import Sheet

    sheet = _sheet(role, table) if _is_named(table) else Sheet.of_cells(role, table)
    return conformed(sheet, columns, add_levels=add_levels)


def _doubts(
    tables: Mapping[str, Any], matched: Matched, groups: Indices, *, offers_serial: bool
) -> list[str]:
    """Warnings about the rows' order, unless they have been read, and judged, before."""
    if all(isinstance(each, Sample) or _is_chosen(each) for each in tables.values()):
        return []
    return order_warnings(matched, groups, has_flags=False, offers_serial=offers_serial)


def _is_chosen(table: Any) -> bool:
    return bool(getattr(table, "attrs", {}).get(ALL_FEATURES))


def _match(
    tables: Mapping[str, Any], missing: str, subject: Any, *, every_column: bool, has_target: bool
) -> tuple[Matched, str]:
    """The samples with their subjects, and the policy that applies to their gaps."""
    if subject is None or isinstance(subject, str):
        return _match_columns(tables, missing, subject, every_column, has_target)
    from divbench.data.frames.subjects import columns_of_ids, with_subjects

    matched, missing = _match_columns(tables, missing, None, every_column, has_target)
    ids = columns_of_ids(subject, matched, 1 if has_target else len(tables))
    return with_subjects(matched, ids, keep_case=True), missing


def _match_columns(
    tables: Mapping[str, Any],
    missing: str,
    subject: str | None,
    every_column: bool,
    has_target: bool,
) -> tuple[Matched, str]:
    check_choice("missing", missing, MISSING_POLICIES)
    given, roles = tuple(tables.values()), tuple(tables)
    if all(isinstance(each, Sample) for each in given):
        missing, every_column = AS_GIVEN if missing == "refuse" else missing, True
        if subject is None and all(each.columns == given[0].columns for each in given):
            return Matched(given, roles, tuple(range(len(given[0].columns)))), missing
    if any(map(_is_named, given)):
        from divbench.data.frames.features import read_columns

        sheets = [_sheet(role, table) for role, table in tables.items()]
        options = ColumnOptions(subject=subject, has_flags=False)
        every_column |= all(map(_is_chosen, given))
        matched = read_columns(sheets, options, every_column=every_column, has_target=has_target)
        samples = tuple(map(_with_origin, matched.samples, given))
        return replace(matched, samples=samples), missing
    if subject is not None:
        raise InputError(
            f"an array has no column named {quoted(subject)}; pass the subjects' ids themselves"
        )
    matrices = [_matrix(table, role) for role, table in tables.items()]
    widths = [matrix.shape[1] for matrix in matrices]
    if len(set(widths)) > 1:
        each = (f"{role} has {counted(d, 'column')}" for role, d in zip(roles, widths, strict=True))
        raise InputError(f"{' but '.join(each)}; both need the same columns")
    check_size(roles[0], max(map(len, matrices)), widths[0])
    matched = Matched(tuple(map(Sample.of, matrices)), roles, tuple(range(widths[0])))
    if missing == "refuse":
        matched.check(gaps_allowed=False)  # names the first gap's row, as an array has no names
    return matched, missing


def _with_origin(read: Sample, given: Any) -> Sample:
    """A `Sample` that had to be matched by name keeps its rows' places and subjects."""
    if not isinstance(given, Sample):
        return read
    subjects = given.subjects if read.subjects is None else read.subjects
    return replace(given, values=read.values, columns=read.columns, subjects=subjects)


def _is_named(table: Any) -> bool:
    """Whether it is a frame, a `Sample`, or a series of something other than plain numbers."""
    if hasattr(table, "to_frame") and hasattr(table, "dtype"):
        return str(table.dtype) == "category" or np.asarray(table).dtype.kind not in "biuf"
    return hasattr(table, "columns")


def _sheet(role: str, table: Any) -> Sheet:
    from divbench.data.frames.sheet import Sheet

    if not _is_named(table):
        return Sheet.of_matrix(role, _matrix(table, role))
    if isinstance(table, Sample):
        return Sheet.of_frame(role, table.to_frame())
    if hasattr(table, "to_frame") and hasattr(table, "dtype"):
        return Sheet(role, None, Sheet.of_frame(role, table.to_frame()).columns)
    return Sheet.of_frame(role, table)


def _matrix(table: Any, role: str) -> Array:
    if hasattr(table, "toarray"):
        raise InputError(f"{role} is a sparse matrix; pass {role}.toarray()")
    try:
        given = np.asarray(table)
        if given.dtype.kind in "cmMV":
            raise TypeError(f"its type is {given.dtype}")
        matrix = given.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{role} must be a data frame, or a table of real numbers: {error}"
        ) from None
    if np.ma.is_masked(table):
        matrix = np.where(table.mask, np.nan, matrix)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise InputError(f"{role} must have rows and columns, not the shape {matrix.shape}")
    return matrix.reshape(len(matrix), -1)


def _encode_labels(y: Any, rows: int) -> tuple[NDArray[Any], Indices, tuple[str, ...]]:
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y needs one label for each of X's {rows:,} rows, not {labels.shape}")
    labels = labels.ravel()
    if labels.dtype.kind in "OU":
        from divbench.data.frames.labels import encode_labels

        return encode_labels(labels)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("y has missing or non-finite labels; drop those rows")
    classes, codes = np.unique(labels, return_inverse=True)
    return classes, codes, ()
