"""All that a user can say about their tables, on the command line or in Python."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

from divbench._support.errors import InputError
from divbench._support.wording import check_choice

Missing = Literal["keep", "refuse", "drop", "impute"]
Ties = Literal["auto", "raw", "refuse"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """Each is explained by its flag's help, or by the public function that takes it."""

    # How a file becomes cells. None leaves the choice to the reader.
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    skip_lines: Sequence[range] = ()
    sheet: str | None = None
    # How cells become features. Names may be globs, or several joined by commas.
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: str = "keep"
    na: Sequence[str] = ()
    keep_case: bool = False
    # Columns with a role. In Python, `subject` and `weights` may hold an array for each table.
    given: Sequence[str] = ()
    label: str | None = None
    prediction: str | None = None
    subject: Any = None
    weights: Any = None
    # How the rows reach a method.
    serial: bool | None = None
    max_rows: int | None = None
    standardize: bool = False
    ties: str = "auto"
    seed: int = 0
    plugins: Sequence[str | os.PathLike[str]] = ()
    has_flags: bool = False  # whether messages may point to command-line options

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, get_args(Missing))
        check_choice("ties", self.ties, get_args(Ties))
        given = [self.given] if isinstance(self.given, str) else map(str, self.given)
        object.__setattr__(self, "given", tuple(given))
        if self.prediction is not None and self.label is None:
            raise InputError("a prediction is judged against a label; name that column too")
        if not all(isinstance(each, str) for each in self.outcomes):
            raise InputError("label and prediction each take the name of a column")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Those of a function's arguments that are options. None stands for the default."""
        names = (each.name for each in fields(cls))
        return cls(**{name: arguments[name] for name in names if arguments.get(name) is not None})

    @property
    def outcomes(self) -> list[str]:
        """The label and the prediction, which are no inputs."""
        return [each for each in (self.label, self.prediction) if each is not None]
