"""Latent class, profile and trait models."""
