"""Survey files, answer scales and codebooks."""
