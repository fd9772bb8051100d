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
from divbench.data.dependence import settle_dependence
from divbench.data.frames.options import ColumnOptions, check_size
from divbench.data.matched import Classified, Matched
from divbench.data.missing import AS_GIVEN, MISSING_POLICIES, settle_missing
from divbench.data.precision import in_one_precision
from divbench.data.sample import Sample
from divbench.data.weights import with_weights

if TYPE_CHECKING:
    from divbench.data.frames.sheet import Sheet

# Set in a frame's `attrs` once its columns have been chosen, so that they are not judged again.
ALL_FEATURES = "divbench.all_features"


def read_samples(
    tables: Mapping[str, Any],
    *,
    missing: str = "keep",
    subject: Any = None,
    serial: bool | None = None,
    weights: Any = None,
    given: str | Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    rng: np.random.Generator,
) -> Matched:
    """Arrays, data frames or `Sample`s, by their roles, as samples with the same columns.

    Frames go through the checks that files do. A `Sample`'s missing values are never refused.
    `subject` and `weights` each name a column, which is then no feature, or hold an array for each
    table. `given` and `exclude` name columns, and may be globs.
    """
    matched, missing = _match(tables, missing, subject, serial, weights, given, exclude)
    return settle_missing(matched, missing, matched.sides, matched.roles, rng)[0]


def read_classified(
    X: Any,
    y: Any,
    X_target: Any = None,
    *,
    missing: str = "keep",
    every_column: bool = False,
    subject: Any = None,
    serial: bool | None = None,
    weights: Any = None,
    rng: np.random.Generator,
) -> Classified:
    """`read_samples` for a labelled table, and perhaps unlabelled rows of another domain.

    With `every_column`, a frame's ids and free text are not left out. The target needs no subjects.
    """
    tables = {"X": X} if X_target is None else {"X": X, "X_target": X_target}
    matched, missing = _match(
        tables, missing, subject, serial, weights, every_column=every_column, has_target=True
    )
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


def _match(
    tables: Mapping[str, Any],
    missing: str,
    subject: Any,
    serial: bool | None,
    weights: Any,
    given: str | Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    *,
    every_column: bool = False,
    has_target: bool = False,
) -> tuple[Matched, str]:
    """The samples with all that is said of their rows, and the policy for their missing values."""
    check_choice("missing", missing, MISSING_POLICIES)
    options = ColumnOptions(
        exclude=exclude,
        subject=subject if isinstance(subject, str) else None,
        serial=serial,
        weights=weights if isinstance(weights, str) else None,
        given=[given] if isinstance(given, str) else [*map(str, () if given is None else given)],
        has_flags=False,
    )
    passed, roles = tuple(tables.values()), tuple(tables)
    are_samples = all(isinstance(each, Sample) for each in passed)
    are_named = options.subject or options.weights or options.given or exclude
    if are_samples and not are_named and len({each.columns for each in passed}) == 1:
        matched = Matched(passed, roles, tuple(range(len(passed[0].columns))))
    elif any(map(_is_typed, passed)) or options.given or exclude:
        from divbench.data.frames.features import read_columns

        sheets = [sheet_of(role, table) for role, table in tables.items()]
        every_column |= are_samples or not any(map(_is_typed, passed))
        every_column |= all(getattr(each, "attrs", {}).get(ALL_FEATURES) for each in passed)
        matched = read_columns(sheets, options, every_column=every_column, has_target=has_target)
        matched = replace(matched, samples=tuple(map(_with_origin, matched.samples, passed)))
    elif are_named:
        name = quoted(options.subject or options.weights)
        raise InputError(f"an array has no column named {name}; pass that column's values")
    else:
        matched = _match_arrays(tables)
        if missing == "refuse":
            matched.check(
                missing_allowed=False
            )  # names the first one's row, as an array has no names
    if subject is not None and not options.subject:
        from divbench.data.frames.subjects import column_of_ids, with_subjects

        arrays = _one_for_each(subject, "subject", "ids", roles, 1 if has_target else len(roles))
        ids = list(map(column_of_ids, arrays, matched.samples, roles))
        matched = with_subjects(matched, ids, keep_case=True)
    if weights is not None and not options.weights:
        arrays = _one_for_each(
            weights, "weights", "weights", roles, 1 if has_target else len(roles)
        )
        matched = with_weights(matched, arrays + [None] * (len(roles) - len(arrays)))
    are_settled = are_samples and missing in ("keep", "refuse")
    return settle_dependence(matched, serial=serial), AS_GIVEN if are_settled else missing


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
