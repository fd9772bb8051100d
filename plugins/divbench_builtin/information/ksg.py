"""The first estimator of Kraskov, Stogbauer and Grassberger (2004), for columns of any kind.

Numbers become their normal scores, and ties are broken by faint noise. Both leave the information
as it was, and the noise keeps k rows in every box; counting tied rows instead would read dependence
into a sparse table. With a label for Y, the result is Ross's (2014) estimator.
"""

import re
from functools import partial

import numpy as np

from divbench import Context, Family, Information, NotApplicable, Sample
from divbench.contracts import Array, Indices
from divbench.toolkit import normal_scores

NEIGHBOURS = 5  # with normal scores, the best setting of Czyz and others (2023)
# In standard deviations. Levels are so far apart that only a rare one's box reaches another.
_NOISE, _LEVEL_SPACING = 1e-6, 20.0
_MOST_TRUSTED_COLUMNS = 5
_NAME = re.compile(r"mi-ksg(?:-k([1-9][0-9]{0,8}))?")


def ksg(x: Sample, y: Sample, context: Context, k: int = NEIGHBOURS) -> float:
    """psi(k) + psi(n) - mean(psi(n_x + 1) + psi(n_y + 1)), in the maximum norm.

    n_x counts the other rows that are nearer in X than the k-th neighbour is in X and Y together.
    """
    from scipy.special import digamma

    from divbench.kernels import Tree, own_box_radii

    if len(x) <= k:
        raise NotApplicable(f"k = {k} needs more than {len(x)} rows")
    if (columns := len(x.columns) + len(y.columns)) > _MOST_TRUSTED_COLUMNS:
        context.warn(f"in {columns} columns mi-ksg is often far too low")
    if not x.is_independent:
        context.warn("mi-ksg treats rows as independent, so rows that are alike inflate it")
    first, second = _points(x), _points(y)
    tree = Tree(_without_ties(np.hstack([first, second]), context.rng))
    # In the tree's order, consecutive rows are close, which speeds the counts.
    joint, radii = tree.rows, own_box_radii(tree, k)[tree.order]
    counts = [_nearer_than(radii, side) for side in np.split(joint, [first.shape[1]], axis=1)]
    return float(digamma(k) + digamma(len(x)) - digamma(counts).sum(axis=0).mean())


def _named(name: str) -> Information | None:
    if not (match := _NAME.fullmatch(name)):
        return None
    k = int(match[1] or NEIGHBOURS)
    return Information(
        name,
        partial(ksg, k=k),
        description=f"nearest neighbours, k = {k} (Kraskov, Stogbauer and Grassberger)",
        revision=2,
        takes_samples=True,
        setup=_load,
    )


# One neighbour is the noisiest setting, but the least biased where the information is high.
KSG = Family("mi-ksg-kN", _named, members=("mi-ksg", "mi-ksg-k1"), revision=1)


def _load() -> None:
    rows = np.arange(2.0 * NEIGHBOURS)
    ksg(Sample.of(rows), Sample.of(np.column_stack([rows, -rows])), Context())


def _points(sample: Sample) -> Array:
    """A missing value is one more level of a category; in a number, a further column marks it."""
    columns = []
    for is_category, values in zip(sample.is_category, sample.values.T, strict=True):
        missing = np.isnan(values)
        if is_category:
            columns.append(_LEVEL_SPACING * np.where(missing, -1, values))
            continue
        columns.append(np.zeros(len(values)))
        columns[-1][~missing] = normal_scores(values[~missing, None])[:, 0]
        columns += [_LEVEL_SPACING * missing] if missing.any() else []
    return np.column_stack(columns)


def _without_ties(points: Array, rng: np.random.Generator) -> Array:
    tied = (np.diff(np.sort(points, axis=0), axis=0) == 0).any(axis=0)
    if not tied.any():
        return points
    in_order = points[np.lexsort(points.round(9).T)]  # so that the rows' order does not matter
    return np.asarray(in_order + _NOISE * tied * rng.random(points.shape))


def _nearer_than(radii: Array, points: Array) -> Indices:
    """For each row, how many are strictly within its radius, itself included."""
    if points.shape[1] > 1:
        from sklearn.neighbors import KDTree

        tree = KDTree(points, metric="chebyshev")
        return np.asarray(tree.query_radius(points, np.nextafter(radii, 0), count_only=True))
    values = points[:, 0]
    # The neighbour that set the radius must stay outside, however the sums below are rounded.
    reach = np.maximum(radii - 4 * np.spacing(np.abs(values) + radii), 0)
    line = np.sort(values)
    low, high = line.searchsorted(values - reach), line.searchsorted(values + reach, "right")
    return np.asarray(high - low)
