"""The definitions of MDS in plain NumPy and SciPy. This shares no code with the package."""

import numpy as np
from scipy.optimize import isotonic_regression


def plain_disparities(given, distances, level="ordinal", ties="primary", weights=None):
    weights = np.ones(len(given)) if weights is None else weights
    if level == "ratio":
        return given * np.sum(weights * given * distances) / np.sum(weights * given**2)
    if level in ("interval", "polynomial"):
        return np.polynomial.Polynomial.fit(
            given, distances, 1 + (level == "polynomial"), w=np.sqrt(weights)
        )(given)
    tie = np.unique(np.round(given / given.max(), 12), return_inverse=True)[1]
    if ties == "secondary":
        totals = np.bincount(tie, weights)
        return isotonic_regression(np.bincount(tie, weights * distances) / totals, weights=totals).x[tie]
    order = np.lexsort((distances, tie))
    return isotonic_regression(distances[order], weights=weights[order]).x[np.argsort(order)]


def plain_stress(given, distances, level="ordinal", ties="primary", loss="stress", weights=None):
    """Stress-1, or S-stress at the ratio or ordinal level, over the pairs that are not NaN."""
    known = ~np.isnan(given)
    weights = (np.ones(len(given)) if weights is None else weights)[known]
    power = 2 if loss == "sstress" else 1
    given, distances = given[known] ** power, distances[known] ** power
    disparities = plain_disparities(given, distances, level, ties, weights)
    if loss == "stress":
        return np.sqrt(weights @ (distances - disparities) ** 2 / (weights @ distances**2))
    scale = weights @ (distances * disparities) / (weights @ distances**2)
    return np.sqrt(weights @ (scale * distances - disparities) ** 2 / (weights @ disparities**2))
