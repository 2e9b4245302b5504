"""The random intercept: a factor with equal loadings, for how high each person answers.

`signs` is 1 for an item that runs as people saw it, and -1 for one that was turned round.
"""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.rotation import rotate
from ordim.factor.extraction import LEAST_UNIQUENESS, axis_loadings

_MOST_VARIANCE = 0.99
_N_SHARES = 25
# How far the items' mean complexity may rise with a further factor, and how far it must fall to need one.
_ALIKE, _SIMPLER = 0.2, 0.1


@dataclass(frozen=True, eq=False)
class Split:
    """The common part of a correlation matrix, as uncorrelated factors and the intercept's variance."""

    loadings: Floats
    variance: float


def split(correlations: Floats, n_factors: int, signs: Floats | None, tol: float) -> Split:
    """Least squares by iterated principal axes. The intercept starts with all that the items share."""
    n_items = len(correlations)
    reduced = correlations - np.eye(n_items)
    communalities, variance = np.abs(reduced).max(axis=1), 0.0
    level = np.zeros(n_items) if signs is None else signs
    loadings: Floats = np.empty((n_items, 0))
    for _ in range(200):
        np.fill_diagonal(reduced, communalities)
        # Only the part of the intercept that the factors cannot imitate tells its variance.
        own = level - loadings @ np.linalg.lstsq(loadings, level)[0]
        if own @ own > 1e-9:
            variance = float(np.clip(own @ reduced @ own / (own @ own) ** 2, 0, _MOST_VARIANCE))
        if n_factors:
            loadings = axis_loadings(reduced - variance * np.outer(level, level), n_factors)
        communalities = np.minimum(np.sum(loadings**2, axis=1) + variance, 1 - LEAST_UNIQUENESS)
        if np.abs(communalities - np.diag(reduced)).max() < tol:
            break
    return Split(loadings, variance)


def hidden_factor(found: Split, signs: Floats) -> tuple[float, bool] | None:
    """The intercept's variance beside one more factor that it may hide, and whether that is simpler.

    Three groups of items that are keyed alike differ in only two contrasts, and their third factor looks
    like a personal level. Every division of that level between the two fits equally well. So the division
    is the one with the simplest uncorrelated factors, if those are as simple as the ones found.
    """
    if not found.loadings.size or not found.variance:
        return None
    variances = found.variance * np.arange(_N_SHARES) / _N_SHARES
    complexities = [
        _complexity(np.column_stack([found.loadings, np.sqrt(found.variance - variance) * signs]))
        for variance in variances
    ]
    best, before = min(complexities), _complexity(found.loadings, fewest=0)
    variance = float(variances[np.argmin(complexities)])
    return None if best > before + _ALIKE else (variance, best < before - _SIMPLER)


def _complexity(loadings: Floats, fewest: int = 2) -> float:
    """The mean number of factors in an item after varimax, with items weighted by their communalities.

    It is infinite if a factor is the main one of fewer than `fewest` items.
    """
    squares = rotate(loadings, "varimax").pattern ** 2
    if np.bincount(squares.argmax(axis=1), minlength=squares.shape[1]).min() < fewest:
        return np.inf
    communalities = squares.sum(axis=1)
    each = communalities**2 / np.maximum(np.sum(squares**2, axis=1), 1e-300)
    return float(communalities @ each / max(communalities.sum(), 1e-300))
