"""Stage 3: what each column holds."""
