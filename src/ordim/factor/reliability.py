"""The reliability of the scales that factors suggest."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.factor.statistics import implied_correlations
from ordim.measures.alpha import alpha


def reliabilities(
    covariances: Floats,
    analysed: Floats,
    reach: Floats,
    loadings: Floats,
    pattern: Floats,
    n_supported: int,
    ordinal: bool,
) -> dict[str, Floats]:
    """Figures by name, for the items whose main factor is each one in turn, and then for all the items.

    `loadings` are unrotated, with any intercept last. `reach` turns a loading into an answer's covariance.
    """
    n_factors = pattern.shape[1]
    is_main = np.abs(pattern).argmax(axis=1)[:, None] == np.arange(n_factors)
    signs = np.where(np.column_stack([pattern, loadings[:, 0]]) < 0, -1.0, 1.0)
    scales = (signs * np.column_stack([is_main, np.ones(len(signs))])).T
    figures = {"alpha": [alpha(covariances, keys) for keys in scales]}
    for intercept in loadings.T[n_factors:]:
        figures["alpha less the intercept"] = [alpha(covariances, keys, intercept * reach) for keys in scales]
    figures["ordinal alpha" if ordinal else "standardised alpha"] = [alpha(analysed, keys) for keys in scales]
    figures["ordinal omega" if ordinal else "omega"] = [omega(loadings, n_factors, keys) for keys in scales]
    is_shown = np.append(np.arange(n_factors), 0) < n_supported
    counts = {"items": np.count_nonzero(scales, axis=1), "reversed": np.sum(scales < 0, axis=1)}
    return counts | {name: np.where(is_shown, each, np.nan) for name, each in figures.items()}


def omega(loadings: Floats, n_factors: int, keys: Floats) -> float:
    """McDonald's omega total of the keyed sum of standardised items. A random intercept is error."""
    if np.count_nonzero(keys) < 2:
        return np.nan
    return float(np.sum((keys @ loadings)[:n_factors] ** 2) / (keys @ implied_correlations(loadings) @ keys))
