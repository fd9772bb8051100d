"""Count missing values, and keep, refuse, drop or impute them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from divbench._support.arrays import Array, Indices, Mask
from divbench._support.errors import InputError
from divbench._support.notes import Caveat, Routine
from divbench._support.wording import counted, listed, quoted
from divbench.data.copies import find_copies
from divbench.data.matched import Matched
from divbench.data.sample import Sample

MISSING_POLICIES = ("keep", "refuse", "drop", "impute")
# For missing values that were settled before: they are kept, and need no second note.
AS_GIVEN = "as given"


def settle_missing(
    matched: Matched,
    policy: str,
    groups: Indices,
    group_names: Sequence[str],
    rng: np.random.Generator,
) -> tuple[Matched, Mask]:
    """The samples under a policy for missing values, and which of the pooled rows remain.

    `groups` gives each pooled row's sample or class. It is only used to compare their rates.
    """
    keep = np.ones(len(groups), dtype=np.bool_)
    missing = np.concatenate([sample.gaps for sample in matched.samples])
    if not missing.any() or policy == AS_GIVEN:
        return matched, keep
    names, counts = matched.names, missing.sum(axis=0)
    worst = [j for j in np.argsort(-counts, kind="stable") if counts[j]]
    total = counted(int(counts.sum()), "missing value")
    summary = f"{total} ({listed((f'{quoted(names[j])} {counts[j]:,}' for j in worst), 20)})"
    if policy == "refuse":
        raise InputError(
            f"found {summary}, empty or NaN; set missing to 'keep', 'drop' or 'impute'"
        )
    if policy == "keep":
        kept = f"missing=keep took {summary} as values of their own"
        return matched.noting([Routine(kept, f"kept {total}")]), keep
    done: str
    if policy == "drop":
        keep &= ~missing.any(axis=1)
        for group in np.setdiff1d(groups, groups[keep]):
            raise InputError(
                f"every row of {group_names[group]} is incomplete: {summary}; keep them, or leave"
                " out the emptiest columns"
            )
        matched = matched.take(keep)
        lost = f"{int((~keep).sum()):,} of {len(keep):,} rows"
        done = Caveat(
            f"missing=drop left out {lost} for {summary}",
            f"not looked at: {lost}, for their missing values",
        )
    else:
        if counts[worst[0]] == len(groups):
            raise InputError(f"column {quoted(names[worst[0]])} has no values; leave it out")
        matched = matched.in_level_order()
        pooled = matched.pooled()
        impute(matched, pooled, missing, groups, rng)
        matched = matched.with_values(pooled)
        done = Routine(
            f"missing=impute filled {summary} with random values of the same column",
            f"filled {total} at random",
        )
    return matched.noting([done, *_uneven_rates(missing, worst, names, groups, group_names)]), keep


def impute(
    matched: Matched, pooled: Array, missing: Mask, groups: Indices, rng: np.random.Generator
) -> None:
    """Fill each missing cell of the `pooled` rows from its column's values in all samples.

    A mean or median would pile rows on one value, which any estimator would notice.
    """
    observed = [np.sort(values[~empty]) for values, empty in zip(pooled.T, missing.T, strict=True)]
    # Give out the draws in an order that the order of rows and columns does not affect.
    columns = sorted(
        range(len(observed)), key=lambda j: (len(observed[j]), observed[j].sum(), matched.names[j])
    )
    rows = np.flatnonzero(missing.any(axis=1))
    content = np.nan_to_num(pooled[rows][:, columns], nan=np.inf)
    order = np.lexsort([groups[rows], *content.T])
    rows, draw_of = rows[order], np.arange(len(rows))
    in_p = matched.sides == 0 if len(matched.samples) == 2 else None
    if (copies := find_copies(Sample(pooled, matched.columns), in_p=in_p)) is not None:
        _, first, codes = np.unique(copies[rows], return_index=True, return_inverse=True)
        draw_of = first[codes]  # so that copies stay copies
    for j in columns:
        if (empty := missing[rows, j]).any():
            pooled[rows[empty], j] = rng.choice(observed[j], len(rows))[draw_of[empty]]


def _uneven_rates(
    missing: Mask,
    columns: list[int],
    names: Sequence[str],
    groups: Indices,
    group_names: Sequence[str],
) -> list[str]:
    sizes = np.bincount(groups)
    present = np.flatnonzero(sizes)
    uneven = []
    for j in columns:
        rates = np.bincount(groups, missing[:, j])[present] / sizes[present]
        overall, freedom = missing[:, j].mean(), len(present) - 1
        chi_squared = sizes[present] @ (rates - overall) ** 2 / (overall * (1 - overall))
        if freedom and chi_squared > freedom + 3 * np.sqrt(2 * freedom):
            high, low = (
                f"{100 * rates[i]:.3g}% in {group_names[present[i]]}"
                for i in (rates.argmax(), rates.argmin())
            )
            uneven.append(f"{quoted(names[j])} ({high}, {low})")
    if not uneven:
        return []
    rates_differ = "values are missing at different rates, which can bias the result"
    return [Caveat(f"{rates_differ}: {listed(uneven, 4)}")]
