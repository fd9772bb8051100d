"""Estimators of a divergence: ours, the papers' and their rivals."""

divbench_modules = (
    "published",
    "auto",
    "rivals",
    "classifiers",
    "ratios",
)
