"""Cross-fitted prediction of a target from a typed table."""
