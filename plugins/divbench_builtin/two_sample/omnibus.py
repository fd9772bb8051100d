"""`test-auto`: the omnibus test that gives `js-auto` its p-value."""

import numpy as np

from divbench import Sample
from divbench.learn import two_sample_p_value
from divbench.toolkit import Pool


def of_samples(p: Sample, q: Sample, rng: np.random.Generator) -> float:
    return two_sample_p_value(Pool.of(p, q, rng), rng)
