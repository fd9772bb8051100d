"""Estimators of a divergence: ours, the papers' and their rivals."""

from divbench_builtin.divergences.published import fit_and_readouts, with_k_capped
from divbench_builtin.divergences.rivals.distances import energy_unbiased, mmd_unbiased

__all__ = ["energy_unbiased", "fit_and_readouts", "mmd_unbiased", "with_k_capped"]

divbench_modules = (
    "published",
    "auto",
    "rivals",
    "classifiers",
    "ratios",
)
