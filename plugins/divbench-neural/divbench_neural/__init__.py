"""MINE, InfoNCE and SMILE, as estimators of mutual information and of KL."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import divbench
from divbench import Context, Sample

# MINE's bound on KL goes by its discoverers' initials, since people call their own kl-mine.
_METHODS = {
    "mine": ("kl-dv", "Donsker and Varadhan's bound, as in MINE (Belghazi and others)"),
    "infonce": ("kl-infonce", "the contrastive bound (van den Oord, Li and Vinyals)"),
    "smile": ("kl-smile", "a classifier's clipped ratio (Song and Ermon)"),
}
_REVISION = 1


def _information(method: str, x: Sample, y: Sample, context: Context) -> float:
    from divbench_neural.estimators import information

    return information(method, x, y, context.rng)


def _kl(method: str, p: Sample, q: Sample, context: Context) -> float:
    from divbench_neural.estimators import kl

    return kl(method, p, q, context.rng)


def _load() -> None:
    import_module("divbench_neural.estimators").warm_up()


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Estimator | divbench.Information]:
    for method, (kl_name, source) in _METHODS.items():
        description = f"a neural critic: {source}"
        yield divbench.Information(
            f"mi-{method}",
            partial(_information, method),
            description=description,
            revision=_REVISION,
            takes_samples=True,
            setup=_load,
        )
        yield divbench.Estimator(
            kl_name,
            "kl",
            partial(_kl, method),
            description=description,
            revision=_REVISION,
            takes_samples=True,
            honours_dependence=True,
            scale_free=True,
            setup=_load,
        )
