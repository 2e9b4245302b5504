"""Stage 5: the chosen items as coded answers."""
