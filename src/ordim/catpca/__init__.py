"""Categorical principal component analysis."""
