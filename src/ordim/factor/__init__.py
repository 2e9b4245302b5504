"""Principal components and factor analysis."""
