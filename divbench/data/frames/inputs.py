"""From what a Python caller passes to typed samples. Plain arrays never import pandas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench._support.context import Context
from divbench._support.errors import InputError
from divbench._support.options import Options
from divbench._support.wording import counted, quoted
from divbench.data.columns import Column
from divbench.data.dependence import settle_dependence
from divbench.data.frames.limits import check_size
from divbench.data.matched import Classified, Matched
from divbench.data.missing import AS_GIVEN, settle_missing
from divbench.data.precision import in_one_precision
from divbench.data.sample import Sample
from divbench.data.weights import with_weights

if TYPE_CHECKING:
    from divbench.data.frames.sheet import Sheet

# Set in a frame's `attrs` once its columns have been chosen, so that they are not judged again.
ALL_FEATURES = "divbench.all_features"

# Amounts have thin tails: a value that occurs once, and several far below the mean count.
_FEWEST_RARE_VALUES, _RARE = 3, 0.1
# Numbers name classes if there are at most this many. Whole ones have a limit only with thin tails.
_MOST_FRACTIONAL_CLASSES, _MOST_SPARSE_FRACTIONAL_CLASSES = 10, 3
_MOST_SPARSE_WHOLE_CLASSES = 20


def read_samples(
    tables: Mapping[str, Any], options: Options, rng: np.random.Generator | None = None
) -> Matched:
    """Arrays, data frames or `Sample`s, by their roles, as samples with the same columns.

    Frames go through the checks that files do. A `Sample`'s missing values are never refused.
    """
    matched, missing = _match(tables, options)
    rng = rng or Context(options.seed).generator("missing")
    return settle_missing(matched, missing, matched.sides, matched.roles, rng)[0]


def read_classified(
    X: Any,
    y: Any,
    X_target: Any,
    options: Options,
    rng: np.random.Generator,
    *,
    every_column: bool = False,
) -> Classified:
    """`read_samples` for a labelled table, and perhaps unlabelled rows of another domain.

    With `every_column`, a frame's ids and free text are not left out. The target needs no subjects.
    """
    tables = {"X": X} if X_target is None else {"X": X, "X_target": X_target}
    matched, missing = _match(tables, options, every_column=every_column, has_target=True)
    rows = len(matched.samples[0])
    classes, codes, notes = _encode_labels(y, rows)
    groups = np.append(codes, np.full(len(matched.sides) - rows, len(classes)))
    names = [*(repr(str(name)) for name in classes), "X_target"]
    matched, keep = settle_missing(matched.noting(notes), missing, groups, names, rng)
    return Classified(matched, codes[keep[:rows]], classes, np.flatnonzero(keep[:rows]))


def read_rows(table: Any, columns: Sequence[Column], *, role: str = "X") -> Matched:
    """Further rows, as one sample with the `columns` of an earlier one.

    A frame's columns are found by name, and any others ignored; an array's go by position. A level
    that `columns` lack becomes a missing value, with a warning.
    """
    if not _is_typed(table) and all(type(column) is Column for column in columns):
        values = _matrix(table, role)
        if values.shape[1] == len(columns) and not np.isinf(values).any():
            return Matched((Sample(values, tuple(columns)),), (role,), tuple(range(len(columns))))
    from divbench.data.frames.features import read_as
    from divbench.data.frames.sheet import Sheet

    return read_as(
        sheet_of(role, table) if _is_typed(table) else Sheet.of_cells(role, table), columns
    )


def sheet_of(role: str, table: Any) -> Sheet:
    """The cells of an array, series, data frame or `Sample`."""
    from divbench.data.frames.sheet import Sheet

    if not _is_typed(table):
        return Sheet.of_matrix(role, _matrix(table, role))
    if isinstance(table, Sample):
        return Sheet.of_frame(role, table.to_frame())
    if (series := _series(table)) is not None:
        return Sheet(role, None, Sheet.of_frame(role, series.to_frame().to_native()).columns)
    return Sheet.of_frame(role, table)


def amounts_in(y: Any) -> Array | None:
    """The labels as floats if they are amounts, and None if they name classes."""
    labels = np.asarray(y)
    if str(getattr(y, "dtype", "")).lower().startswith("categor") or labels.ndim not in (1, 2):
        return None
    try:
        numbers = labels.astype(np.float64).reshape(len(labels))
    except (TypeError, ValueError):
        return None
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    rare = np.count_nonzero(counts <= max(_RARE * counts.sum() / max(len(counts), 1), 1))
    is_sparse = rare >= _FEWEST_RARE_VALUES and counts.min() == 1
    if (values == np.round(values)).all():
        return numbers if is_sparse and len(values) > _MOST_SPARSE_WHOLE_CLASSES else None
    most = _MOST_SPARSE_FRACTIONAL_CLASSES if is_sparse else _MOST_FRACTIONAL_CLASSES
    return numbers if len(values) > most else None


def _match(
    tables: Mapping[str, Any],
    options: Options,
    *,
    every_column: bool = False,
    has_target: bool = False,
) -> tuple[Matched, str]:
    """The samples with all that is said of their rows, and the policy for their missing values."""
    passed, roles = tuple(tables.values()), tuple(tables)
    subject, weights = (
        e if isinstance(e, str) else None for e in (options.subject, options.weights)
    )
    are_samples, are_typed = all(isinstance(e, Sample) for e in passed), any(map(_is_typed, passed))
    are_named = subject or weights or options.given or options.exclude
    if are_samples and not are_named and len({each.columns for each in passed}) == 1:
        matched = Matched(passed, roles, tuple(range(len(passed[0].columns))))
    elif are_typed or options.given or options.exclude:
        from divbench.data.frames.features import read_columns

        sheets = [sheet_of(role, table) for role, table in tables.items()]
        every_column |= are_samples or not are_typed
        every_column |= all(getattr(each, "attrs", {}).get(ALL_FEATURES) for each in passed)
        by_name = replace(options, subject=subject, weights=weights)
        matched = read_columns(sheets, by_name, every_column=every_column, has_target=has_target)
        matched = replace(matched, samples=tuple(map(_with_origin, matched.samples, passed)))
    elif are_named:
        name = quoted(subject or weights)
        raise InputError(f"an array has no column named {name}; pass that column's values")
    else:
        matched = _match_arrays(tables)
        if options.missing == "refuse":  # by the first one's row, as an array has no names
            matched.check(missing_allowed=False)
    needed = 1 if has_target else len(roles)
    if options.subject is not None and not subject:
        from divbench.data.frames.subjects import column_of_ids, with_subjects

        arrays = _one_for_each(options.subject, "subject", "ids", roles, needed)
        ids = list(map(column_of_ids, arrays, matched.samples, roles))
        matched = with_subjects(matched, ids, keep_case=True)
    if options.weights is not None and not weights:
        arrays = _one_for_each(options.weights, "weights", "weights", roles, needed)
        matched = with_weights(matched, arrays + [None] * (len(roles) - len(arrays)))
    missing = AS_GIVEN if are_samples and options.missing in ("keep", "refuse") else options.missing
    return settle_dependence(matched, serial=options.serial), missing


def _match_arrays(tables: Mapping[str, Any]) -> Matched:
    matrices, roles = [_matrix(table, role) for role, table in tables.items()], tuple(tables)
    widths = [matrix.shape[1] for matrix in matrices]
    if len(set(widths)) > 1:
        each = (f"{role} has {counted(d, 'column')}" for role, d in zip(roles, widths, strict=True))
        raise InputError(f"{' but '.join(each)}; both need the same columns")
    check_size(roles[0], max(map(len, matrices)), widths[0])
    return in_one_precision(
        Matched(tuple(map(Sample.of, matrices)), roles, tuple(range(widths[0])))
    )


def _one_for_each(
    passed: Any, option: str, noun: str, roles: Sequence[str], needed: int
) -> list[Any]:
    """An array for each table, or at least for the first `needed`."""
    is_nested = isinstance(passed, tuple | list) and any(np.ndim(each) for each in passed[:2])
    arrays = list(passed) if is_nested else [passed]
    if not needed <= len(arrays) <= len(roles):
        each = " and ".join(roles[:needed])
        raise InputError(
            f"{option} takes a column's name, or one array of {noun} for each of {each}"
        )
    return arrays


def _with_origin(read: Sample, passed: Any) -> Sample:
    """A `Sample` that had to be matched by name keeps what it knew of its columns and rows."""
    if not isinstance(passed, Sample):
        return read
    kinds = {column.name: column for column in passed.columns if column.levels is None}
    return replace(
        passed,
        values=read.values,
        columns=tuple(each if each.levels else kinds.get(each.name, each) for each in read.columns),
        subjects=passed.subjects if read.subjects is None else read.subjects,
        weights=passed.weights if read.weights is None else read.weights,
        given=read.given or passed.given,
    )


def _is_typed(table: Any) -> bool:
    """Whether it is a frame, a `Sample`, or a series of something other than plain numbers."""
    if isinstance(table, Sample | np.ndarray | list | tuple):
        return isinstance(table, Sample)
    if (series := _series(table)) is not None:
        return not series.dtype.is_numeric()
    return hasattr(type(table), "columns")  # to fetch them would make a lazy frame work


def _series(table: Any) -> Any:
    import narwhals as nw

    found = nw.from_native(table, pass_through=True, series_only=True)
    return found if isinstance(found, nw.Series) else None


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
