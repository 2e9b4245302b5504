"""Reduction by dropping, merging and selecting items."""
