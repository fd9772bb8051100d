"""Estimators of a divergence: ours, the papers' and their rivals."""
