"""The estimators, which hold labels and checks, and the choice of their size."""
