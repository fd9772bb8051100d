"""A table as it was found: named columns of text or numbers, not yet judged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from divbench._support.arrays import Indices
from divbench._support.errors import InputError
from divbench._support.wording import columns_named
from divbench.data.columns import Cells
from divbench.data.frames.limits import check_size


@dataclass(frozen=True)
class TextOrigin:
    """The lines of a text file. Row i spans `lines[first[i] - 1 : last[i]]`."""

    lines: list[str]
    last: Indices
    heading: str
    delimiter: str
    encoding: str


@dataclass
class Sheet:
    """`headings` are as written, or None if there are none; `lines` has each row's line number.

    `decimal` is the decimal mark of the text cells. They may have digit grouping if `grouped`.
    `origin` has the rows as the file stores them, to be written back.
    `index` holds the positions of the columns that the file itself calls an index.
    Only a registered dataset has a `label` or a `domain` of its own.
    """

    source: str
    headings: Sequence[str] | None
    columns: list[Cells]
    lines: Indices | None = None
    origin: TextOrigin | np.ndarray | pa.Table | None = None
    decimal: str = "."
    grouped: bool = False
    notes: list[str] = field(default_factory=list)
    index: Sequence[int] = ()
    label: str | None = None
    domain: str | None = None
    names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        if not self.columns or not len(self):
            raise InputError(f"{self.source} has no rows of data")
        check_size(self.source, len(self), len(self.columns))
        written = [each.strip() for each in self.headings or [""] * len(self.columns)]
        taken = set(written)
        self.names, seen = [], Counter[str]()
        for j, heading in enumerate(written):
            name = heading or (f"Unnamed: {j}" if f"x{j}" in taken else f"x{j}")
            self.names.append(f"{name}.{seen[name]}" if seen[name] else name)
            seen[name] += 1
        if repeated := [name for name, count in seen.items() if count > 1]:
            self.notes.append(
                f"{self.source} repeats the name of {columns_named(repeated)};"
                " later ones are numbered .1, .2 and so on"
            )

    def __len__(self) -> int:
        return len(self.columns[0])

    def place(self, row: int) -> str:
        """Where a row is, in the terms of the program that the user would open it with."""
        if self.lines is None:
            return f"{self.source}, row {row} (from 0)"
        unit = "line" if isinstance(self.origin, TextOrigin) else "row"
        return f"{self.source}, {unit} {self.lines[row]}"

    def is_unnamed(self, column: int) -> bool:
        if self.headings is None:
            return False
        heading = self.headings[column].strip()
        return not heading or heading.startswith(("Unnamed: ", "__index_level_"))

    def is_index(self, column: int) -> bool:
        """Whether a column is a saved index: so marked, or unnamed and before all named ones."""
        if column in self.index:
            return True
        leading = all(map(self.is_unnamed, range(column + 1)))
        return leading and not all(map(self.is_unnamed, range(len(self.columns))))

    @classmethod
    def of_frame(cls, source: str, frame: Any) -> Sheet:
        """The columns of a data frame of any library."""
        import narwhals as nw

        if nw.dependencies.is_pandas_dataframe(frame):
            # One by one, as Arrow refuses mixed cells and repeated names, and would add the index.
            columns = [_cells_of(column.array) for _, column in frame.items()]
            return cls(source, [str(name) for name in frame.columns], columns)
        known = nw.from_native(frame, pass_through=True)
        known = known.collect() if isinstance(known, nw.LazyFrame) else known
        try:
            table = known.to_arrow() if isinstance(known, nw.DataFrame) else pa.table(frame)
        except (TypeError, ValueError) as error:
            raise InputError(f"{source} cannot be read as a data frame: {error}") from None
        return cls(source, table.column_names, table.columns)

    @classmethod
    def of_matrix(cls, source: str, matrix: np.ndarray) -> Sheet:
        columns = [pa.array(column) for column in np.asarray(matrix, dtype=np.float64).T]
        return cls(source, None, columns, origin=matrix)

    @classmethod
    def of_cells(cls, source: str, rows: Any) -> Sheet:
        """Rows of anything, without headings."""
        import pandas as pd

        cells = np.asarray(rows, dtype=object)
        if cells.ndim not in (1, 2):
            raise InputError(f"{source} must have rows and columns, not the shape {cells.shape}")
        return cls(source, None, cls.of_frame(source, pd.DataFrame(cells).infer_objects()).columns)


def _cells_of(values: Any) -> Cells:
    """Those of a pandas array."""
    if values.dtype.name == "category":
        levels = pa.chunked_array(_cells_of(values.categories.array)).combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(values.codes, mask=values.codes < 0), levels)
    if values.dtype.name.startswith("Sparse"):
        return pa.array(values.to_dense(), from_pandas=True)
    is_typed = values.dtype.kind in "iufmM" or values.dtype.name.endswith(("str", "[pyarrow]"))
    return pa.array(values if is_typed else values.astype("string"), from_pandas=True)
