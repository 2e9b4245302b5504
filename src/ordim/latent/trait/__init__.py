"""The solver of the graded response model."""
