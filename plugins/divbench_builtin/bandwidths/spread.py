"""The scale that every rule starts from, and their refusals when there is none."""

import math

import numpy as np
from numpy.typing import NDArray

from divbench import NotApplicable
from divbench.contracts import Array

_SAFE_SQUARES = 1e-140, 1e140  # numbers whose squares neither vanish nor overflow


def centred(sample: Array) -> tuple[Array, Array]:
    """The sample less its mean, and its standard deviations: exactly 0 for a constant column."""
    if len(sample) < 2:
        raise NotApplicable(f"a kernel width needs at least 2 rows, but a sample has {len(sample)}")
    rows = sample - sample[0]
    rows -= rows.sum(axis=0) / len(rows)
    lengths = np.sqrt(np.einsum("ij,ij->j", rows, rows))
    if not _SAFE_SQUARES[0] < lengths.min() <= lengths.max() < _SAFE_SQUARES[1]:
        lengths = np.hypot.reduce(rows, axis=0)
    return rows, lengths / math.sqrt(len(rows) - 1)


def common_deviation(deviations: Array) -> float:
    """The root of the mean variance."""
    deviation = math.hypot(*deviations.tolist()) / math.sqrt(len(deviations))
    if deviation == 0:
        raise NotApplicable("all rows of a sample are equal, so it has no kernel width")
    return deviation


def require_spread(scales: Array, fault: str = "is constant in a sample") -> None:
    if not scales.all():
        raise NotApplicable(
            f"{name_columns(scales == 0)} {fault}, so it has no kernel width;"
            " leave it out or use a rot1 or ml1 estimator"
        )


def name_columns(flagged: NDArray[np.bool_]) -> str:
    """The first flagged column, counting from 1, and how many more there are."""
    (places,) = flagged.nonzero()
    others = f" (like {len(places) - 1} more)" if len(places) > 1 else ""
    return f"column {places[0] + 1} of {len(flagged)}{others}"
