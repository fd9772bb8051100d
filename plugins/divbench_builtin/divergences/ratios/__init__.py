"""An estimator for each model of the ratio and each measure that has a ratio term."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np

import divbench
from divbench import Estimate, Measure, Ratio, Sample

REVISION = 4


def _estimate(
    ratio: Ratio, measure: Measure, p: Sample, q: Sample, context: divbench.Context
) -> Estimate:
    from divbench_builtin.divergences.ratios.readout import Readout

    fit, share = ratio(p, q, context), len(p) / (len(p) + len(q))
    if fit.stack is None:  # it did its own fitting, so what it missed is unknown
        value = measure.from_log_ratios(np.append(fit.p, fit.q), share, prior=share)
        advantage = (np.sign(fit.p).mean() - np.sign(fit.q).mean()) / 2
        accuracy = Estimate((1 + max(float(advantage), 0.0)) / 2)
        return Estimate(
            float(np.clip(value, *measure.range)), p_value=fit.p_value, accuracy=accuracy
        )
    readout = context.shared(
        (Readout, ratio), lambda: Readout(fit, may_be_gaussian=ratio.cross_fits)
    )
    return readout.estimate(measure)


def _setup(ratio: Ratio) -> None:
    import_module(f"{__name__}.readout")
    import_module("divbench.learn.crossfit")
    if ratio.setup:
        ratio.setup()


@divbench.hookimpl
def divbench_estimators(
    ratios: Sequence[Ratio], measures: Sequence[Measure]
) -> Iterator[divbench.Estimator]:
    for ratio in ratios:
        setup = partial(_setup, ratio)
        for measure in (each for each in measures if each.term is not None):
            yield divbench.Estimator(
                f"{measure.name}-{ratio.name}",
                measure.name,
                partial(_estimate, ratio, measure),
                description=f"{ratio.description or ratio.name}, cross-fitted",
                revision=REVISION,
                parts=(ratio, measure),
                takes_samples=True,
                honours_dependence=ratio.is_stacked,
                honours_weights=ratio.is_stacked,
                honours_given=ratio.is_stacked,
                scale_free=ratio.scale_free,
                weaknesses=ratio.weaknesses,
                setup=setup,
                cost=ratio.cost,
            )
