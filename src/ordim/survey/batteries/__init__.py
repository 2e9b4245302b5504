"""Stage 4: which columns form batteries, and the scale that each battery shows."""
