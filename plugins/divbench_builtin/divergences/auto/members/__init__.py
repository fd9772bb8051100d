"""The models of log(p / q) that are stacked. Other installed plugins never change the list.

Each is a `Ratio` whose samples are `Views`. One may give several variants, a column each.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from divbench import Context, NotApplicable, Ratio
from divbench.contracts import Array, Indices, LogRatio, Mask, Sample
from divbench_builtin.divergences.auto.members import elliptical, mixtures
from divbench_builtin.divergences.auto.members.kernel import fit_kernel
from divbench_builtin.divergences.auto.members.screening import most_changed
from divbench_builtin.divergences.auto.members.terms import fit_rules, fit_terms
from divbench_builtin.divergences.auto.views import Views

_MOST_MIXTURE_COLUMNS = 24


@dataclass(frozen=True)
class OnView:
    """A model of some columns of one view."""

    view: str
    columns: Indices
    model: Callable[[Array], Array]

    def __call__(self, rows: Sample) -> Array:
        assert isinstance(rows, Views)
        return self.model(_columns(rows[self.view], self.columns))


def _columns(x: Array, chosen: Indices) -> Array:
    return x if len(chosen) == x.shape[1] else x[:, chosen]


def _pooled(p: Views, q: Views) -> tuple[Views, Mask]:
    return p.followed_by(q), np.arange(len(p) + len(q)) < len(p)


def _on_view(view: str, fit: Callable[[Array, Mask], Any], p: Views, q: Views) -> OnView:
    x, in_p = np.vstack([p[view], q[view]]), np.arange(len(p) + len(q)) < len(p)
    if not x.shape[1]:
        raise NotApplicable(f"the view {view} has no columns")
    among = slice(None) if view == "normal" else p.coordinates.continuous
    columns = most_changed(np.vstack([p["normal"][:, among], q["normal"][:, among]]), in_p)
    return OnView(view, columns, fit(_columns(x, columns), in_p))


def _on_pooled(fit: Callable[[Views, Mask], LogRatio], p: Views, q: Views) -> LogRatio:
    return fit(*_pooled(p, q))


def _columnwise(p: Views, q: Views) -> LogRatio:
    views, in_p = _pooled(p, q)
    if not (d := views["normal"].shape[1]):
        raise NotApplicable("no column has a size")
    return OnView("normal", np.arange(d), elliptical.Columnwise.fit(views["normal"], in_p))


def _kernel(
    view: str, p: Views, q: Views, context: Context, reach: float, density: float = 1.0
) -> LogRatio:
    return _on_view(view, partial(fit_kernel, rng=context.rng, reach=reach, density=density), p, q)


def _mixture(p: Views, q: Views) -> LogRatio:
    learnt = p.coordinates.learnt
    if not 0 < p["raw"].shape[1] <= _MOST_MIXTURE_COLUMNS:
        raise NotApplicable("too many columns for a mixture, or none")
    if "mixture" not in learnt:
        learnt["mixture"] = mixtures.fit_mixture(p.coordinates.first_rows)
    if len(learnt["mixture"].weights) == 1:
        raise NotApplicable("the pooled rows form one cluster")
    return _on_view("raw", partial(mixtures.adapted_ratios, learnt["mixture"]), p, q)


_STUDENT = partial(elliptical.fit_ellipsoids, fit=elliptical.student)

# Fitted on every fold.
STANDING = (
    Ratio("terms", partial(_on_pooled, fit_terms)),
    Ratio("columnwise", _columnwise),
)
# Fitted in this order, each only for as long as it adds to those before it.
RACED = (
    Ratio("gaussians-normal", partial(_on_view, "normal", elliptical.fit_ellipsoids)),
    Ratio("gaussians-warped", partial(_on_view, "warped", elliptical.fit_ellipsoids)),
    Ratio("gaussians-straight", partial(_on_view, "straight", elliptical.fit_ellipsoids)),
    Ratio("students", partial(_on_view, "raw", _STUDENT)),
    Ratio("mixture", _mixture),
    Ratio("rules", partial(_on_pooled, fit_rules)),
)
# Raced too. They can follow any smooth ratio, but slowly, so what they gain is a sign of more.
FLEXIBLE = (
    Ratio("narrow-kernel", partial(_kernel, "normal", reach=4.0)),
    Ratio("wide-kernel", partial(_kernel, "warped", reach=1.5)),
)
# Tried where a kernel has earned weight, to see whether the loss still falls with capacity.
FINER = Ratio("fine-kernel", partial(_kernel, "normal", reach=14.0, density=2.0))
