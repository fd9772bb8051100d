"""A sample as it was given: its values, the kinds of its columns, its groups and its weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.context import fingerprint
from divbench._support.errors import InputError
from divbench.data.columns import Column

if TYPE_CHECKING:
    from pandas import DataFrame

_BY_ROW = ("values", "rows", "subjects", "copies", "weights")


def _stacked(top: NDArray[Any], bottom: NDArray[Any]) -> NDArray[Any]:
    """Without a copy if they are read-only, and the two parts of one table."""
    whole = top.base
    if isinstance(whole, np.ndarray) and whole.ndim == top.ndim == 2:
        whole = whole[:, : top.shape[1]]
        whole.flags.writeable = False
        parts = zip((top, bottom), np.split(whole, [len(top)]), strict=True)
        if all(given.__array_interface__ == part.__array_interface__ for given, part in parts):
            return whole
    return np.concatenate([top, bottom])


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows from one distribution. The two samples of a pair have the same `columns`.

    values : read-only, of shape (rows, columns). A missing value is NaN, and a category is the
        index of its level in the column's `levels`.
    rows : each row's place in the input, counted from 0.
    subjects : a code for each row, or None if rows are independent. Rows with equal codes, in
        either sample of a pair, come from one subject.
    serial : whether `rows` is an order in time, so that neighbouring rows may be alike. None, for
        "not said", is settled before an entrant sees the sample.
    copies : a code that a row shares with its copies in either sample, or None if there are none.
    weights : how much each row counts in a mean, or None if all count alike.
    given : the names of the columns that a comparison is conditional on.
    """

    values: Array
    columns: tuple[Column, ...]
    _: KW_ONLY
    rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    subjects: Indices | None = None
    serial: bool | None = False
    copies: Indices | None = None
    weights: Array | None = None
    given: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float64).view()
        if values.ndim != 2 or values.shape[1] != len(self.columns):
            raise InputError(
                f"a sample of {len(self.columns)} columns cannot have the shape {values.shape}"
            )
        values.flags.writeable = False
        object.__setattr__(self, "values", values)
        if not len(self.rows):
            object.__setattr__(self, "rows", np.arange(len(values)))

    @classmethod
    def of(cls, rows: Sample | ArrayLike) -> Sample:
        """An array of numbers as a sample with the columns x0, x1, ...; a sample as it is."""
        if isinstance(rows, Sample):
            return rows
        values = np.asarray(rows, dtype=np.float64)
        values = values[:, None] if values.ndim == 1 else values
        return cls(values, tuple(Column(f"x{j}") for j in range(values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def is_category(self) -> Mask:
        """For each column."""
        return np.array([column.levels is not None for column in self.columns], dtype=np.bool_)

    @property
    def gaps(self) -> Mask:
        """For each cell, whether it is missing."""
        return np.isnan(self.values)

    @property
    def groups(self) -> Indices | None:
        """Rows with equal codes are one unit of evidence, and lie in one fold."""
        return self.copies if self.subjects is None else self.subjects

    @property
    def is_independent(self) -> bool:
        """Whether nothing says that its rows belong together."""
        return self.groups is None and not self.serial

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for samples with equal contents."""
        by_row = (getattr(self, name) for name in _BY_ROW)
        return fingerprint(self.columns, self.serial, self.given, *by_row)

    def take(self, rows: Indices | Mask | slice) -> Sample:
        """Some of the rows."""
        present = ((name, getattr(self, name)) for name in _BY_ROW)
        return replace(self, **{name: each[rows] for name, each in present if each is not None})

    def select(self, columns: Sequence[int] | Indices) -> Sample:
        """Some of the columns, by position."""
        chosen = tuple(self.columns[j] for j in columns)
        return replace(self, values=self.values.take(columns, axis=1), columns=chosen)

    def followed_by(self, other: Sample) -> Sample:
        """The rows of both samples of a pair."""
        if self.columns != other.columns:
            raise InputError("both samples need the same columns")
        joined: dict[str, Any] = {}
        for name in _BY_ROW:
            parts = getattr(self, name), getattr(other, name)
            if (parts[0] is None) != (parts[1] is None):
                raise InputError(f"give {name} for both samples or for neither")
            if parts[0] is not None:
                joined[name] = _stacked(*parts)
        return replace(self, **joined)

    def to_frame(self) -> DataFrame:
        """A pandas frame of floats and categoricals, indexed by `rows`."""
        import pandas as pd

        cells = {
            column.name: values
            if column.levels is None
            else pd.Categorical.from_codes(
                np.nan_to_num(values, nan=-1).astype(np.intp), pd.Index(column.levels)
            )
            for column, values in zip(self.columns, self.values.T, strict=True)
        }
        return pd.DataFrame(cells, index=self.rows)
