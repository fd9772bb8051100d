"""The classifier two-sample test, with boosted trees."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, ndtr

from divbench import NotApplicable, Sample
from divbench_builtin.divergences.classifiers import boosting

_FEWEST_ROWS = 20


def boosted_trees(p: Sample, q: Sample, rng: np.random.Generator) -> float:
    """Fit on half of the rows, and compare the samples' mean predictions on the other half.

    That has more power than counting right guesses (Kubler et al. 2022). The p-value is the normal
    limit of the permutation test's.
    """
    if min(len(p), len(q)) < _FEWEST_ROWS:
        raise NotApplicable(f"it needs {_FEWEST_ROWS} rows a side")
    (fit_p, test_p), (fit_q, test_q) = (
        [side.take(half) for half in np.array_split(rng.permutation(len(side)), 2)]
        for side in (p, q)
    )
    log_ratio = boosting.fit(fit_p, fit_q, rng)
    on_p, on_q = expit(log_ratio(test_p)), expit(log_ratio(test_q))
    if not np.ptp(both := np.append(on_p, on_q)):
        return 1.0
    error = both.std(ddof=1) * np.sqrt(1 / len(on_p) + 1 / len(on_q))
    return float(ndtr((on_q.mean() - on_p.mean()) / error))
