"""Distributions that can be sampled and evaluated, and pairs of them with derived truths."""
