"""Models of the density ratio."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

from divbench._support.arrays import Array
from divbench._support.context import Context, about
from divbench._support.errors import InputError
from divbench.contracts.records import Record, with_context
from divbench.data.sample import Sample
from divbench.learn.classifiers import fit_classifier, wants_frames
from divbench.learn.ratio import LogRatio as LogRatio
from divbench.learn.ratio import RatioFit as RatioFit
from divbench.learn.ratio import fit_ratio


@dataclass(frozen=True, eq=False)
class Ratio(Record):
    """`fit(p, q)` takes two `Sample`s, and returns a function from a `Sample` to log(p / q).

    It meets every measure that has a ratio term: the ratio `mine` gives `js-mine`, `kl-mine` and
    so on. It becomes a stack of one: it is fitted on folds, its scores are calibrated on the rows
    that each fit left out, and the measure is read off them with an interval. So any score that
    rises with the ratio will do. One that `cross_fits` does the fitting and calibrating itself,
    and its `fit` returns a `RatioFit`.

    `setup`, `cost`, `scale_free` and `weaknesses` pass to its estimators.
    """

    fit: Callable[..., LogRatio | RatioFit]
    _: KW_ONLY
    cross_fits: bool = False
    setup: Callable[[], object] | None = None
    cost: Callable[[int, int, int], float] | None = None
    scale_free: bool = False
    weaknesses: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_classifier(
        cls, name: str, estimator: Any, *, frames: bool | None = None, **fields: Any
    ) -> Ratio:
        """The ratio of a scikit-learn classifier: log(p / q) = logit P(P | x) - log(n / m).

        `estimator` needs `predict_proba` or `decision_function`. Each fold fits a copy, and a
        `random_state` of None is drawn from the context. It gets a finite matrix, coded by
        `toolkit.Encoding`; or with `frames`, the sample's own columns as a pandas frame, with
        categoricals and gaps. `frames` is the default for a pipeline with a `ColumnTransformer`
        or an encoder of categories. `fields` are the record's others, such as `revision`.

        >>> from sklearn.ensemble import RandomForestClassifier
        >>> forest = Ratio.from_classifier("forest", RandomForestClassifier(min_samples_leaf=5))

        Menon and Ong (2016), "Linking losses for density ratio and class-probability estimation".
        """
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(
                f"the ratio {name!r} needs an instance of a scikit-learn classifier, such as"
                f" LogisticRegression(), not {estimator!r}"
            )
        frames = wants_frames(estimator) if frames is None else frames
        fields = {"description": type(estimator).__name__, "scale_free": not frames, **fields}
        return cls(name, partial(fit_classifier, estimator, frames), **fields)

    @cached_property
    def _call(self) -> Callable[..., LogRatio | RatioFit]:
        return with_context(self.fit)

    def __call__(self, p: Sample | Array, q: Sample | Array, context: Context) -> RatioFit:
        """The cross-fit, made once for all the measures that use it."""
        p, q = Sample.of(p), Sample.of(q)
        context = about(context, p, q)
        return context.shared(self, partial(self._fitted, p, q, context))

    def _fitted(self, p: Sample, q: Sample, context: Context) -> RatioFit:
        if not self.is_stacked:
            return cast(RatioFit, self._call(p, q, context=context))
        given = None
        if columns := [p.names.index(name) for name in p.given]:
            on_p, on_q = (replace(each.select(columns), given=()) for each in (p, q))
            given = self(on_p, on_q, context)
        return fit_ratio(p, q, context, given, None if self.cross_fits else self._call)

    @property
    def is_stacked(self) -> bool:
        """Whether `learn` fits it, and so honours groups, weights and conditions."""
        return self.fit is fit_ratio or not self.cross_fits
