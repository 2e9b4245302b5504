"""Finite mixtures, composed of a measurement model and a membership model."""
