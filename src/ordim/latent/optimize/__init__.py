"""Accelerated EM and Newton steps, for any latent model."""
