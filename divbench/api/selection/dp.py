"""Forward selection of the columns that minimise a bound on the error."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.stages import stage
from divbench.api.classes import Classes, check_subjects, warnings_of_ids
from divbench.api.dp_bounds import shift_floor, shift_term, stacked_domains
from divbench.api.selection.base import ForwardSelector, check_candidates, varies
from divbench.contracts import Array, Indices
from divbench.learn.scores import standardised

if TYPE_CHECKING:
    from divbench.kernels.crossings import GrowingTree

_MOST_ROWS = 20_000  # 4.8 GB for each tree
_GROSS_RATIO, _GROSS_OFFSET = 5, 3
_SHIFT_BY_ROWS = Caveat(
    "the shift term treats rows as independent, so differences between subjects count as a shift"
)


class DpSelector(ForwardSelector):
    """Add, one at a time, the column that most lowers the Dp bound on the error.

    The criterion is the share of a spanning tree's edges that join different classes, plus
    `alpha` times the bound's term for the shift to `X_target`, where there is one.

    Parameters
    ----------
    n_features : how many columns to choose. By default ten, or all where there are fewer.
    alpha : the weight of the shift. At 0 the target is ignored.
    standardize : scale both domains by the source's standard deviations.
    per_domain : standardise each domain by itself instead. This forgives a column for moving or
        stretching, so use it only if the classifier's input is standardised in the same way.
    ties : "auto", "raw" or "refuse", as in `divbench.estimate`.
    missing : "refuse", "keep", "drop" or "impute", likewise. A column may be chosen for its gaps.
    max_rows : each tree is built on a random subsample of at most this many rows.
    random_state : the seed of the subsamples and of the breaking of ties.

    Attributes
    ----------
    order_ : the indices of the chosen columns, first choice first.
    criterion_ : the criterion after each choice.
    shift_ : the shift term after each choice, before weighting; zeros without a target.
    shift_floor_ : what that term averages, for given columns, when nothing has shifted.
    warnings_ : everything noticed in the data. The serious ones are also issued as warnings.
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        alpha: float = 1.0,
        standardize: bool = True,
        per_domain: bool = False,
        ties: str = "auto",
        missing: str = "refuse",
        max_rows: int = 4000,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.n_features = n_features
        self.alpha = alpha
        self.standardize = standardize
        self.per_domain = per_domain
        self.ties = ties
        self.missing = missing
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_target: Any = None, subject: Any = None) -> Self:
        """Choose columns of `X` for the classes `y`, and for unlabelled rows `X_target`.

        `X` is an array, a `Sample`, or a data frame, whose text is read as categories.
        `subject` is a column's name or an id for each row; no edge then joins one subject's rows.
        """
        rng = np.random.default_rng(self.random_state)
        self._check_options()
        if X_target is not None and not self.alpha:  # unused, but it must still match the table
            self._read(X, y, X_target, subject, np.random.default_rng(0))
        table = self._read(X, y, X_target if self.alpha else None, subject, rng)
        n_features = self._number_to_choose(table)
        scale = self.standardize or self.per_domain
        classes = Classes.of(table, scale, self.ties, rng)
        sample, subjects = classes.arrays, classes.sample.subjects
        if subjects is not None:
            check_subjects(sample, subjects)

        # Dithering hides that a column is constant in one domain, so ask the values as given.
        read_at = [table.matched.positions.index(j) for j in sample.column_indices]
        in_source, in_target = (varies(table.matched.samples[i])[read_at] for i in (0, -1))
        candidates, source = sample.column_indices[in_source], sample.X[:, in_source]
        check_candidates(candidates)
        serious, domains = warnings_of_ids(classes.sample, sample.y), None
        notes: list[str] = []
        columns = standardised(source, negligible=0) if scale else source
        if sample.X_target is not None:
            target = sample.X_target[:, in_source]
            if self.per_domain:
                target = standardised(target, negligible=0) * in_target[in_source]
            else:
                serious += _unlike_scales(source, target)
                target = standardised(target, by=source, negligible=0) if scale else target
            domains = _Rows(*stacked_domains(columns, target, rng, self.max_rows), None)
            notes += [] if subjects is None else [_SHIFT_BY_ROWS]
            if (each := len(domains.X) // 2) < min(len(source), len(target)):
                notes.append(
                    Routine(f"the shift uses a random {each:,} rows of each domain (max_rows)")
                )
        rows = np.sort(rng.permutation(len(source))[: self.max_rows])
        if len(rows) < len(source):
            notes.append(
                Routine(f"used a random {len(rows):,} of the {len(source):,} rows (max_rows)")
            )

        labelled = _Rows(
            columns[rows], sample.y[rows], None if subjects is None else subjects[rows]
        )
        search = _forward(labelled, domains, self.alpha)
        best = _first_columns(search, candidates, n_features)
        serious += self._set_order(np.array(list(best)), table, n_features)
        steps = list(best.values())
        steps += steps[-1:] * (n_features - len(steps))
        self.criterion_ = np.array([step.criterion for step in steps])
        self.shift_ = np.array([step.shift for step in steps])
        self.shift_floor_ = shift_floor(len(domains.X)) if domains else 0.0
        self.warnings_ = (*sample.warnings, *notes, *serious)
        for text in serious:
            warnings.warn(text, UserWarning, stacklevel=2)
        return self

    def _check_options(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) < math.inf):
            raise InputError(f"alpha must be a finite number, 0 or more, not {self.alpha!r}")
        self._check_max_rows(_MOST_ROWS)
        for name in ("standardize", "per_domain"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}")


class _Step(NamedTuple):
    column: int
    criterion: float
    shift: float


class _Rows(NamedTuple):
    """What a tree is built on. It counts edges between `groups`, and has none within a subject."""

    X: Array
    groups: Indices
    subjects: Indices | None

    def tree(self) -> GrowingTree:
        from divbench.kernels.between_subjects import GrowingTreeBetween
        from divbench.kernels.crossings import GrowingTree

        if self.subjects is None:
            return GrowingTree(self.groups)
        return GrowingTreeBetween(self.groups, self.subjects)


def _first_columns(search: Iterator[_Step], columns: Indices, count: int) -> dict[int, _Step]:
    """The step that chose each of the user's `columns`, whose gaps may be a further candidate."""
    chosen: dict[int, _Step] = {}
    with stage("choosing columns", count) as progress:
        for step in search:
            chosen.setdefault(int(columns[step.column]), step)
            progress.done = len(chosen)
            if len(chosen) == count:
                break
    return chosen


def _forward(rows: _Rows, domains: _Rows | None, alpha: float) -> Iterator[_Step]:
    """The best column to add at each step; of equals, the first."""
    columns, y, class_tree = np.ascontiguousarray(rows.X.T), rows.groups, rows.tree()
    if domains:
        pooled, domain_tree = np.ascontiguousarray(domains.X.T), domains.tree()
    remaining = list(range(len(columns)))
    while remaining:
        best = _Step(-1, math.inf, 0.0)
        for j in remaining:
            # A shift only adds, so a column is out once its class term alone is too high.
            rate = class_tree.crossings_with(columns[j], best.criterion * len(y) + 0.5) / len(y)
            if rate >= best.criterion:
                continue
            shift = 0.0
            if domains:
                shift = shift_term(domain_tree.crossings_with(pooled[j]) / len(pooled[j]))
            if rate + alpha * shift < best.criterion:
                best = _Step(j, rate + alpha * shift, shift)
        yield best
        remaining.remove(best.column)
        class_tree.add(columns[best.column])
        if domains:
            domain_tree.add(pooled[best.column])


def _unlike_scales(source: Array, target: Array) -> list[str]:
    scaled = standardised(target, by=source, negligible=0)
    ratio, offset = scaled.std(axis=0), np.abs(scaled.mean(axis=0))
    gross = (ratio > _GROSS_RATIO) | (ratio < 1 / _GROSS_RATIO) | (offset > _GROSS_OFFSET)
    if 2 * gross.sum() <= len(gross):
        return []
    return [
        f"the target's scale is grossly unlike the source's in {gross.sum():,} of {len(gross):,}"
        " columns; check that both have the same units and preprocessing (in a Pipeline, set"
        " transform_input=['X_target'])"
    ]
