"""Stage 1: from a file's bytes to its contents."""
