"""Factor models of ordered answers that can be tested: diagonally weighted least squares (WLSMV)."""
