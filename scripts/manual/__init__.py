"""Builds what the manual takes from the code and from the published results."""
