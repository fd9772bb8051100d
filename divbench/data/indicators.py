"""Categories and missing values as plain numbers, for methods that take arrays."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Mask
from divbench._support.notes import Caveat
from divbench._support.wording import columns_named
from divbench.data.columns import Column
from divbench.data.matched import Matched
from divbench.data.missing import impute

# A 0/1 column for each of thousands of levels would fill the memory and drown the other columns.
MOST_INDICATORS = 50


def as_numbers(matched: Matched, rng: np.random.Generator, *, indicators: bool) -> Matched:
    """The samples as complete numbers. Any that are already pass unchanged.

    A missing value is imputed, and marked in a 0/1 column. A category becomes its level's rank by
    frequency or, with `indicators`, a 0/1 column for each level but the commonest.
    """
    has_missing = any(sample.gaps.any() for sample in matched.samples)
    if not has_missing and not matched.samples[0].is_category.any():
        return matched
    matched = matched.in_level_order()
    pooled = matched.pooled()
    missing = np.isnan(pooled)
    missing[:, missing.all(axis=0)] = False
    pooled[np.isnan(pooled) & ~missing] = 0
    if missing.any():
        impute(matched, pooled, missing, matched.sides, rng)
    marked = _distinct_patterns(missing, matched.names)

    parts: list[tuple[str, Array | Mask, int]] = []
    crowded = []
    for j, (column, values) in enumerate(zip(matched.columns, pooled.T, strict=True)):
        own: list[tuple[str, Array | Mask]] = [(column.name, values)]
        if indicators and column.levels and values.max() > 1:
            own = _indicators(column.name, column.levels, values)
            crowded += [column.name] * bool(values.max() > MOST_INDICATORS + 1)
        if j in marked:
            own = own * bool(np.ptp(values) > 0) + [(f"{column.name} (missing)", missing[:, j])]
        parts += [(name, cells, matched.positions[j]) for name, cells in own]
    names, cells, positions = zip(*parts, strict=True)
    columns = tuple(map(Column, names))
    matrices = matched.parted(np.array(cells, dtype=np.float64).T)
    samples = tuple(
        replace(sample, values=matrix, columns=columns)
        for sample, matrix in zip(matched.samples, matrices, strict=True)
    )
    caveat = Caveat(
        f"methods that take arrays see all but the {MOST_INDICATORS} commonest levels of"
        f" {columns_named(crowded)} as one column of codes, and may miss a difference among them"
    )
    return replace(matched, samples=samples, positions=positions).noting([caveat] * bool(crowded))


def _indicators(name: str, levels: tuple[str, ...], codes: Array) -> list[tuple[str, Array | Mask]]:
    last = int(codes.max())
    own = last if last <= MOST_INDICATORS + 1 else MOST_INDICATORS - 1
    found: list[tuple[str, Array | Mask]] = [
        (f"{name}={levels[k]}", codes == k) for k in range(1, own + 1)
    ]
    if own < last:
        found.append((f"{name} (rare levels)", np.maximum(codes - own, 0) / (last - own)))
    return found


def _distinct_patterns(missing: Mask, names: tuple[str, ...]) -> set[int]:
    """The columns whose missing values get a mark. Those that lack the same rows share one."""
    first: dict[bytes, int] = {}
    for j in sorted(np.flatnonzero(missing.any(axis=0)).tolist(), key=names.__getitem__):
        first.setdefault(missing[:, j].tobytes(), j)
    return set(first.values())
