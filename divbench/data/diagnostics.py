"""Warnings about columns that mislead estimators."""

from collections.abc import Sequence

import numpy as np

from divbench._support.arrays import Array
from divbench._support.notes import Caveat
from divbench._support.wording import columns_named, quoted

ONE_TABLE = Caveat("P and Q hold the same rows, so any difference is only noise")

_UNEVEN_SCALES = 30
_MOST_COLUMNS_TO_FACTOR = 1000


def constant_in(sample: Array, role: str, names: Sequence[str]) -> list[str]:
    # Most columns show that they vary within a few rows.
    suspects = np.flatnonzero((sample[:16] == sample[0]).all(axis=0))
    constant = [names[j] for j in suspects.tolist() if (sample[:, j] == sample[0, j]).all()]
    if not constant:
        return []
    return [
        f"{columns_named(constant)}: constant in {role} only, so the divergence may be infinite"
        " and estimates of it unstable"
    ]


def collinear(pooled: Array, names: Sequence[str]) -> list[str]:
    rows, columns = pooled.shape
    if not 1 < columns <= min(rows // 2, _MOST_COLUMNS_TO_FACTOR):
        return []
    involved = _linearly_dependent(pooled[: 20 * columns])
    if involved and rows > 20 * columns:
        involved = _linearly_dependent(pooled)
    if not involved:
        return []
    return [
        f"{columns_named(names[j] for j in involved)}: one is a linear function of the others,"
        " which misleads density estimates; consider leaving one out"
    ]


def uneven_scales(spreads: Array, names: Sequence[str]) -> str | None:
    widest, narrowest = int(spreads.argmax()), int(spreads.argmin())
    ratio = spreads[widest] / spreads[narrowest]
    if ratio < _UNEVEN_SCALES:
        return None
    return (
        f"column {quoted(names[widest])} spreads {ratio:,.0f} times as wide as"
        f" {quoted(names[narrowest])} and will dominate distances; consider standardize"
    )


def _linearly_dependent(rows: Array) -> list[int]:
    centred = rows - rows.mean(axis=0)
    gram = centred.T @ centred
    lengths = np.sqrt(np.diag(gram))
    lengths[lengths == 0] = 1
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    return np.flatnonzero((vectors[:, values < 1e-10] ** 2).sum(axis=1) > 1e-8).tolist()
