"""The classifier two-sample test."""

from functools import partial

import numpy as np

from divbench import Context, NotApplicable, Ratio, Sample

FEWEST_ROWS = 20


def by_witness(ratio: Ratio, p: Sample, q: Sample, context: Context) -> float:
    """Fit on half of the rows, and compare the samples' mean predictions on the other half.

    That has more power than counting right guesses (Kubler and others 2022).
    """
    from divbench.learn import permutation_p_value, shuffles

    if min(len(p), len(q)) < FEWEST_ROWS:
        raise NotApplicable(f"it needs {FEWEST_ROWS} rows a side")
    (fit_p, test_p), (fit_q, test_q) = (
        map(side.take, np.array_split(context.rng.permutation(len(side)), 2)) for side in (p, q)
    )
    log_ratio = ratio.fit(fit_p, fit_q, context)
    assert callable(log_ratio)
    witness = np.tanh(log_ratio(test_p.followed_by(test_q)) / 2)  # P's probability, rescaled
    witness -= np.median(witness)
    in_p = np.arange(len(witness)) < len(test_p)
    draw = partial(shuffles, in_p, rng=context.rng)
    return permutation_p_value(lambda labels: {"mean": witness @ labels}, in_p, draw)
