"""Typed samples: their columns, missing values, groups and weights, and the adapter to arrays."""

from divbench.data.adapter import prepare, prepare_labelled

__all__ = ["prepare", "prepare_labelled"]
