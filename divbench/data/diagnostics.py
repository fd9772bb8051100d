"""Warnings about rows and columns that mislead estimators."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.notes import Caveat, Routine
from divbench._support.wording import columns_named, counted, quoted
from divbench.data.arrangement import Hashes

# Copies of more than this share of the rows are told beside the verdict.
_ROUTINE_SHARE = 0.05
_UNEVEN_SCALES = 30
_SINGULAR = 1e-10
_MOST_COLUMNS_TO_FACTOR, _SPARE_ROWS = 1000, 50


def one_table(row_ids: Indices | Hashes, in_p: Mask) -> list[str]:
    if not np.array_equal(np.sort(row_ids[in_p]), np.sort(row_ids[~in_p])):
        return []
    return [Caveat("P and Q hold the same rows, so any difference is only noise")]


def grouped(copies: Indices) -> str:
    extra = len(copies) - len(np.unique(copies))
    rows = counted(extra, "repeated row")
    if extra <= _ROUTINE_SHARE * len(copies):
        return Routine(f"ties=auto took {rows} for copies", f"took {rows} for copies")
    return Caveat(
        f"{rows} were taken for copies: they count in every share and mean, but are no further"
        " evidence (ties=raw takes them for new observations)"
    )


def collapsed(keep: Mask) -> str:
    rows = counted(int((~keep).sum()), "repeated row")
    text = f"ties=auto collapsed {rows}, as copies, for a method that needs distinct rows"
    if (~keep).mean() <= _ROUTINE_SHARE:
        return Routine(text, f"collapsed {rows}")
    return Caveat(text, f"methods that need distinct rows saw none of {rows} (ties=raw keeps them)")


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
    involved = _linearly_dependent(pooled[: columns + _SPARE_ROWS])
    if involved and rows > columns + _SPARE_ROWS:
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
    correlations = gram / lengths / lengths[:, None]
    with suppress(np.linalg.LinAlgError):  # the quick way to see that no eigenvalue is that small
        np.linalg.cholesky(correlations - _SINGULAR * np.eye(len(gram)))
        return []
    values, vectors = np.linalg.eigh(correlations)
    return np.flatnonzero((vectors[:, values < _SINGULAR] ** 2).sum(axis=1) > 1e-8).tolist()
