"""Mixtures with a random intercept, which is integrated out."""
