"""The routes by which a table arrives: scikit-learn, this package, the data folder and OpenML."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from divbench import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

LABEL = "class"
DOMAIN = "domain"
PUBLIC_TABLE = "a public table, with its own label"
FOLDER_VARIABLE = "DIVBENCH_DATA"
OPENML_VARIABLE = "DIVBENCH_OPENML"
_FILES = Path(__file__).with_name("files")


def from_scikit_learn(loader: str) -> DataFrame:
    from sklearn import datasets

    frame: DataFrame = getattr(datasets, loader)(as_frame=True).frame
    return frame.rename(columns={"target": LABEL})


def from_package(name: str) -> DataFrame:
    import pandas as pd

    return pd.read_csv(_FILES / f"{name}.csv.gz")


def credit_for(name: str) -> str:
    """A shipped table's entry in CREDITS.md, as one line."""
    text = (_FILES / "CREDITS.md").read_text(encoding="utf-8")
    return " ".join(text.split(f"\n- `{name}`:")[1].split("\n- ")[0].split())


@dataclass(frozen=True)
class External:
    """A table that cannot be shipped: a file named by one of `stems`, or else an OpenML set.

    `tidy` is applied to either.
    """

    stems: tuple[str, ...]
    openml_id: int | None = None
    tidy: Callable[[DataFrame], DataFrame] = lambda frame: frame
    has_domain: bool = False

    def missing(self) -> str | None:
        """How to get the table, or None if `load` can. This never touches the network."""
        if self._file() or self._may_fetch():
            return None
        advice = f"put {self.stems[0]}.csv in the folder ${FOLDER_VARIABLE}"
        if self.openml_id is None:
            return advice
        return f"{advice}, or set {OPENML_VARIABLE}=1 to fetch OpenML set {self.openml_id}"

    def load(self) -> DataFrame:
        if path := self._file():
            return self._checked(_read(path), str(path))
        if self._may_fetch():
            return self._checked(self._fetch(), f"OpenML set {self.openml_id}")
        raise InputError(f"the dataset {self.stems[0]} is not available: {self.missing()}")

    def _file(self) -> Path | None:
        folder = os.environ.get(FOLDER_VARIABLE)
        if not folder:
            return None
        names = (f"{stem}{suffix}" for stem in self.stems for suffix in (".csv", ".csv.gz"))
        return next(filter(Path.is_file, (Path(folder).expanduser() / n for n in names)), None)

    def _may_fetch(self) -> bool:
        return self.openml_id is not None and os.environ.get(OPENML_VARIABLE) == "1"

    def _fetch(self) -> DataFrame:
        from sklearn import datasets

        try:
            fetched = datasets.fetch_openml(data_id=self.openml_id, as_frame=True)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot fetch OpenML set {self.openml_id} ({error}); "
                f"put {self.stems[0]}.csv in the folder ${FOLDER_VARIABLE} instead"
            ) from error
        frame: DataFrame = fetched.data.assign(**{LABEL: fetched.target.astype(str)})
        return frame

    def _checked(self, frame: DataFrame, origin: str) -> DataFrame:
        others = [DOMAIN, LABEL] if self.has_domain else [LABEL]
        for column in others:
            if column not in frame:
                raise InputError(f"{origin} needs a header row with a column named {column!r}")
        frame = self.tidy(frame).reset_index(drop=True)
        for column in frame.drop(columns=others).select_dtypes(exclude="number").columns:
            raise InputError(f"column {column!r} of {origin} is not numeric")
        for column in frame.columns[frame.isna().any()]:
            raise InputError(f"column {column!r} of {origin} has empty cells; drop those rows")
        return frame


def _read(path: Path) -> DataFrame:
    import pandas as pd

    try:
        return pd.read_csv(path)
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from error
