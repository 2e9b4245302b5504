"""Fit statistics, information matrices and standard errors."""
