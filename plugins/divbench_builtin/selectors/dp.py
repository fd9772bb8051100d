"""Forward selection on the Dp bound of Berisha, Wisler, Hero and Spanias (2016):

    r(classes) + alpha * 2 sqrt(Dp(source, target)),

where r is the share of a minimum spanning tree's edges that join different classes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from divbench import Context, Estimator, InputError, NotApplicable, Sample, Selection
from divbench.contracts import Array, Indices
from divbench.toolkit import (
    Caveat,
    Routine,
    estimated_rate,
    in_parts,
    prepare_labelled,
    shift_floor,
    shift_term,
    stacked_domains,
    standardised,
    target_encoded,
)

if TYPE_CHECKING:
    from divbench.kernels import GrowingTree

_MOST_ROWS = 20_000  # 4.8 GB for each tree
_LEGEND = (
    "lower is better; the criterion is optimistic, as these rows chose the columns, so measure the"
    " error on others"
)


class _Step(NamedTuple):
    column: int
    criterion: float
    shift: float


class _Rows(NamedTuple):
    """What a tree is built on. It counts edges between `labels`, and has none within a subject."""

    X: Array
    labels: Indices
    subjects: Indices | None = None

    def tree(self) -> GrowingTree:
        from divbench.kernels import GrowingTree

        return GrowingTree(self.labels, self.subjects)


def by_dp_bound(
    X: Sample,
    y: Indices,
    n_features: int,
    X_target: Sample | None,
    context: Context,
    *,
    alpha: float = 1.0,
    estimator: Estimator | None = None,
    standardize: bool = True,
    ties: str = "auto",
    max_rows: int = 4000,
) -> Selection:
    """An `estimator` takes the tree's place, and is called for every candidate."""
    if not (isinstance(alpha, Real) and 0 <= alpha < math.inf):
        raise InputError(f"alpha must be a finite number, 0 or more, not {alpha!r}")
    if max_rows > _MOST_ROWS:
        raise InputError(f"max_rows must be at most {_MOST_ROWS:,} for a tree, not {max_rows:,}")
    encoded, target, sources = target_encoded(X, y, X_target if alpha else None)
    rng = context.rng
    table = prepare_labelled(encoded, y, target, standardize=standardize, ties=ties, rng=rng)
    sources, notes, columns = sources[table.column_indices], list(table.warnings), table.X
    if standardize:
        columns = standardised(table.X, negligible=0)
    domains = None
    if (others := table.X_target) is not None:
        others = standardised(others, by=table.X, negligible=0) if standardize else others
        domains = _Rows(*stacked_domains(columns, others, rng, max_rows))
        if (each := len(domains.X) // 2) < min(len(columns), len(others)):
            notes += [Routine(f"the shift uses a random {each:,} rows of each domain (max_rows)")]
        if X.subjects is not None:
            notes += [Caveat("the shift term counts differences between subjects as a shift")]
    used = np.sort(rng.permutation(len(columns))[:max_rows])
    if len(used) < len(columns):
        notes += [Routine(f"used a random {len(used):,} of the {len(columns):,} rows (max_rows)")]
    rows = _Rows(columns[used], table.y[used], X.take(table.rows[used]).subjects)

    search = _by_trees(rows, domains, alpha)
    if estimator is not None:
        search = _by_estimator(estimator, rows, domains, alpha, int(rng.integers(2**32)))
    steps = list(in_parts("choosing columns", _firsts(search, sources, n_features), n_features))
    order, criterion, shift = map(np.array, zip(*steps, strict=True))
    figures, legend = {"criterion": criterion}, _LEGEND
    if domains:
        figures |= {"source": criterion - alpha * shift, "shift": shift}
    if domains and estimator is None:
        figures["floor"] = np.full(len(order), shift_floor(len(domains.X)))
        legend += "; floor is what the shift averages when nothing has moved"
        if criterion[-1] >= 1:
            advice = "which may choose columns that predict nothing; choose fewer, or lower alpha"
            notes += [Caveat(f"past 1 the shift outweighs the classes, {advice}")]
    return Selection(order, steps=figures, legend=legend, warnings=tuple(notes))


def _firsts(search: Iterator[_Step], sources: Indices, count: int) -> Iterator[_Step]:
    """The step that first chose each of `count` columns, which may have several encoded ones."""
    chosen: set[int] = set()
    for step in search:
        if (column := int(sources[step.column])) not in chosen:
            chosen.add(column)
            yield step._replace(column=column)
        if len(chosen) == count:
            return


def _by_trees(rows: _Rows, domains: _Rows | None, alpha: float) -> Iterator[_Step]:
    """The best column to add at each step; of equals, the first."""
    columns, count, class_tree = np.ascontiguousarray(rows.X.T), len(rows.X), rows.tree()
    if domains:
        pooled, domain_tree = np.ascontiguousarray(domains.X.T), domains.tree()
    remaining = list(range(len(columns)))
    while remaining:
        best = _Step(-1, math.inf, 0.0)
        for j in remaining:
            # A shift only adds, so a column is out once its class term alone is too high.
            rate = class_tree.crossings_with(columns[j], best.criterion * count + 0.5) / count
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


def _by_estimator(
    estimator: Estimator, rows: _Rows, domains: _Rows | None, alpha: float, seed: int
) -> Iterator[_Step]:
    """An estimator of `dp` gives the same bound.

    With any other, the criterion is alpha times the divergence between the domains, less the mean
    divergence of a class from the rest.
    """
    is_dp = estimator.measure == "dp"

    def overlap(of: _Rows, columns: list[int]) -> float:
        # A context of its own, or the memo would keep the work on thousands of column sets.
        X, y = of.X.take(columns, axis=1), of.labels
        if is_dp:
            return estimated_rate(estimator, X, y, Context(seed)).value
        values = [
            estimator(X[y == k], X[y != k], Context(seed, "group", k)).value
            for k in np.unique(y).tolist()
        ]
        return -float(np.unique(y, return_counts=True)[1] @ values) / len(y)

    def tried(columns: list[int]) -> _Step:
        try:
            criterion, shift = overlap(rows, columns), 0.0
            if domains:
                shift = (
                    shift_term(overlap(domains, columns)) if is_dp else -overlap(domains, columns)
                )
        except NotApplicable:
            criterion = shift = math.inf
        criterion += alpha * shift
        return _Step(columns[-1], math.inf if math.isnan(criterion) else criterion, shift)

    chosen: list[int] = []
    while others := [j for j in range(rows.X.shape[1]) if j not in chosen]:
        best = min((tried([*chosen, j]) for j in others), key=lambda step: step.criterion)
        chosen.append(best.column)
        if best.criterion == math.inf:
            raise NotApplicable(f"{estimator.name} gave no estimate on any {len(chosen)} columns")
        yield best
