"""What every method shares: coding, the frozen result, scoring, and the base of the estimators."""
