"""Response patterns, their cells and their covariates."""
