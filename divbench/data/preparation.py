"""Samples as plain arrays, for the methods that take no others. Continuous data is unchanged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError, NotApplicable
from divbench._support.notes import Routine
from divbench._support.wording import columns_named, counted, quoted
from divbench.data import diagnostics
from divbench.data.copies import copies_of_classes, copies_of_pair, one_of_each
from divbench.data.indicators import as_numbers
from divbench.data.matched import LARGEST, Classified, Matched
from divbench.data.ordering import count_ties, glimpse, sorted_columns
from divbench.data.ties import Ties, may_matter

PREPARATION_REVISION = 2

# Squares of differences must not vanish.
_NARROWEST = 1 / LARGEST
# Beside a cell this many times as far out as most of its column spans, the others look equal.
_VAST = 1e6
_BULK = (0.05, 0.95)
_DITHERED_INDICATOR_SPREAD = 0.5  # from 0.29 for a rare level to 0.58 for an even one
# Trees and neighbour votes only need ties broken. Densities need the whole cell filled.
_TIE_BREAKING_SPREAD = 0.01


@dataclass(frozen=True)
class Prepared:
    """Two samples, ready for any estimator. `scale_warning` is also among `warnings`.

    `subjects`, where they are known, has a code for each row of `p` and then of `q`.
    """

    p: Array
    q: Array
    columns: tuple[str, ...]
    warnings: tuple[str, ...]
    scale_warning: str | None = None
    subjects: Indices | None = None


@dataclass(frozen=True)
class Labelled:
    """A labelled sample: `y` indexes `classes`.

    `rows` and `column_indices` say where in the input the rows and columns of `X` are.
    """

    X: Array
    y: Indices
    classes: NDArray[Any]
    X_target: Array | None
    columns: tuple[str, ...]
    column_indices: Indices
    rows: Indices
    warnings: tuple[str, ...]


def arrays_of_pair(
    matched: Matched,
    standardize: bool,
    ties: str,
    missing_rng: np.random.Generator,
    rng: np.random.Generator,
) -> Prepared:
    """Encode P and Q, drop constant columns, apply the tie policy and scale if asked."""
    pool = _Pool.of(matched, missing_rng, indicators=True)
    in_p = matched.sides == 0
    # A rare level is often absent from one sample, and dithering parts the 0/1 columns.
    given = np.flatnonzero(~pool.is_indicator)
    values = pool.values if len(given) == len(pool.names) else pool.values[:, given]
    names = [pool.names[j] for j in given]
    for role, sample in zip("PQ", matched.parted(values), strict=True):
        pool.warnings += diagnostics.constant_in(sample, role, names)
    pool.warnings += diagnostics.collinear(values, names)
    if ties != "raw" and may_matter(pool.values, pool.tied_rows):
        found = Ties.of(pool.values, matched.sides, pool.sources)
        pool.collapse(found, copies_of_pair(matched), rng)
        pool.warnings += diagnostics.one_table(found.row_ids, in_p)
        pool.settle(found, found.tied_columns(pool.keep, fine_too=False), 1.0, ties, rng)
    scale_warning = pool.scale(standardize)
    p, q = pool.kept(in_p, "P"), pool.kept(~in_p, "Q")
    known = [each.subjects for each in matched.samples if each.subjects is not None]
    subjects = np.concatenate(known)[pool.keep] if len(known) == 2 else None
    return Prepared(p, q, tuple(pool.names), tuple(pool.warnings), scale_warning, subjects)


def arrays_of_classes(
    table: Classified,
    standardize: bool,
    ties: str,
    rng: np.random.Generator,
    *,
    keep_copies: bool = False,
) -> Labelled:
    """`arrays_of_pair` for a labelled table. A category stays one column, of codes."""
    classes, codes, rows = table.classes, table.y, len(table.y)
    pool = _Pool.of(table.matched, rng, indicators=False)
    in_source = table.matched.sides == 0
    if ties != "raw" and count_ties(sorted_columns(pool.values)).any():
        groups = np.concatenate([codes, np.full(len(pool.values) - rows, len(classes))])
        found = Ties.of(pool.values, groups, pool.sources)
        if not keep_copies:
            pool.collapse(found, copies_of_classes(table), rng)
        tied = found.tied_columns(pool.keep, fine_too=True)
        pool.settle(found, tied, _TIE_BREAKING_SPREAD, ties, rng)
    pool.scale(standardize)
    kept = np.flatnonzero(pool.keep[:rows])
    present, codes = np.unique(codes[kept], return_inverse=True)
    return Labelled(
        X=pool.kept(in_source, "X"),
        y=codes,
        classes=classes[present],
        X_target=None if in_source.all() else pool.kept(~in_source, "X_target"),
        columns=tuple(pool.names),
        column_indices=pool.positions,
        rows=table.rows[kept],
        warnings=tuple(pool.warnings),
    )


@dataclass
class _Pool:
    """The rows of all samples, one under the other, on their way through preparation."""

    values: Array
    names: list[str]
    positions: Indices
    is_indicator: Mask
    sources: list[str]  # the given column behind each, if some had to be encoded
    keep: Mask
    spreads: Array
    tied_rows: Indices  # in each column, how many repeat an earlier value, or 0 if few do
    warnings: list[str]
    is_dithered: Mask | bool = False

    @classmethod
    def of(cls, matched: Matched, rng: np.random.Generator, *, indicators: bool) -> _Pool:
        matched.check()
        given, own_names = matched, set(matched.names)
        matched = as_numbers(given, rng, indicators=indicators)
        values, names = matched.pooled(), list(matched.names)
        spreads, tied_rows, moved = spreads_of(values), np.zeros(len(names), np.intp), []
        varies = np.ones(len(names), np.bool_)
        for j in _irregular_columns(values, spreads):
            ordered = np.sort(values[:, j])
            varies[j] = ordered[-1] - ordered[0] > 4 * np.spacing(abs(ordered[0]))
            if _has_vast_cells(ordered):
                values[:, j], ordered = _drawn_in(values[:, j], ordered)
                moved.append(
                    f"column {quoted(names[j])} has values over {_VAST:,.0f} times as far out as"
                    " its others, which were moved next to them; if they mark missing values,"
                    " blank them"
                )
            spreads[j], tied_rows[j] = spreads_of(ordered), count_ties(ordered)
        if not varies.any():
            raise NotApplicable("every column is constant, so there is nothing to measure")
        warnings, positions = list(matched.notes), np.array(matched.positions)[varies]
        if not varies.all():
            constant = columns_named(names[j] for j in np.flatnonzero(~varies))
            warnings.append(Routine(f"left out constant {constant}"))
            values, spreads, tied_rows = values[:, varies], spreads[varies], tied_rows[varies]
            names = [names[j] for j in np.flatnonzero(varies)]
        warnings += moved
        if spreads.min() < _NARROWEST:
            name = quoted(names[spreads.argmin()])
            raise InputError(f"column {name} varies by less than {_NARROWEST:g}; rescale it")
        keep = np.ones(len(values), dtype=np.bool_)
        is_indicator = np.array([name not in own_names for name in names])
        name_at = dict(zip(given.positions, given.names, strict=True))
        sources = [] if matched is given else [name_at[j] for j in positions]
        return cls(
            values, names, positions, is_indicator, sources, keep, spreads, tied_rows, warnings
        )

    def collapse(self, found: Ties, copies: Indices | None, rng: np.random.Generator) -> None:
        """Keep one of each set of copies, which would be each other's nearest neighbours."""
        if copies is not None:
            self.keep = one_of_each(copies, found.order, rng)
            self.warnings.append(diagnostics.collapsed(self.keep))

    def settle(
        self, found: Ties, tied: list[int], spread: float, policy: str, rng: np.random.Generator
    ) -> None:
        """Dither the `tied` columns, or refuse any tie if that is the policy."""
        names = [self.names[j] for j in tied]
        if policy == "refuse":
            found.refuse(names)
        if tied:
            self.values = found.dithered(self.values, tied, spread, rng)
            self.is_dithered = np.isin(np.arange(len(self.names)), tied)
            repeats = found.repeats(self.keep)
            kept = f", keeping {counted(repeats, 'repeated row')}" if repeats else ""
            text = f"ties=auto dithered the rounded or discrete {columns_named(names, 3)}{kept}"
            columns = counted(len(set(self.positions[tied])), "column")
            self.warnings.append(Routine(text, f"dithered {columns}"))

    def scale(self, standardize: bool) -> str | None:
        """Standardise if asked; otherwise warn of uneven scales, and return that warning."""
        if standardize:
            # As dithered, or a rare level's noise would grow to drown the other columns.
            spreads = np.where(self.is_dithered, self.values.std(axis=0), self.spreads)
            self.values = (self.values - self.values.mean(axis=0)) / spreads
            return None
        spreads = np.where(self.is_indicator, _DITHERED_INDICATOR_SPREAD, self.spreads)
        if warning := diagnostics.uneven_scales(spreads, self.names):
            self.warnings.append(warning)
        return warning

    def kept(self, side: Mask, role: str) -> Array:
        """`side` marks one run of rows."""
        first = int(side.argmax())
        run = slice(first, first + np.count_nonzero(side))
        rows = self.values[run]
        rows = rows if self.keep[run].all() else rows.compress(self.keep[run], axis=0)
        if len(rows) < 2:
            raise NotApplicable(f"{role} has under 2 rows once repeated rows are collapsed")
        return np.ascontiguousarray(rows)


def spreads_of(values: Array) -> Array:
    """As `std` down the rows, which is slow for a few columns."""
    sums = values.sum() if values.ndim == 1 else np.einsum("ij->j", values)
    centred = values - sums / len(values)
    return np.asarray(np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(values)))


def _irregular_columns(values: Array, spreads: Array) -> Indices:
    """Those that may be constant, or have many ties or a vast cell.

    No two of n values are over sqrt(2 n) standard deviations apart.
    """
    few = glimpse(values)
    low, high = few[:, few.shape[1] // 3], few[:, 2 * few.shape[1] // 3]
    narrow = np.maximum(np.sqrt(2 * len(values)) * spreads / _VAST, 8 * np.spacing(np.abs(low)))
    return np.flatnonzero((count_ties(few) > 0) | (high - low <= narrow))


def _bulk(ordered: Array) -> tuple[float, float]:
    """The ends of the range that holds most of a sorted column."""
    low, high = (ordered[round(share * (len(ordered) - 1))] for share in _BULK)
    return low, high


def _has_vast_cells(ordered: Array) -> bool:
    low, high = _bulk(ordered)
    return bool(max(ordered[-1] - high, low - ordered[0]) > _VAST * (high - low) > 0)


def _drawn_in(column: Array, ordered: Array) -> tuple[Array, Array]:
    """The column, and the same sorted, with each vast step outside the bulk cut to its span.

    Order and ties are kept, and so is every divergence that survives a change of coordinates.
    """
    low, high = _bulk(ordered)
    levels, span = np.unique(ordered), high - low
    moved = levels.copy()
    for side, edge in (
        (np.flatnonzero(levels > high), high),
        (np.flatnonzero(levels < low)[::-1], low),
    ):
        steps = np.diff(levels[side], prepend=edge)
        moved[side] = edge + np.cumsum(np.clip(steps, -span, span))
    return moved[levels.searchsorted(column)], moved[levels.searchsorted(ordered)]
