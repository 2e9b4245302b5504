"""The reliability of the scales that factors suggest."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.factor.statistics import implied_correlations


def scale_keys(pattern: Floats, first_factor: Floats) -> Floats:
    """Scales × items, each 1, -1 or 0: the items whose main factor is each one in turn, and then all."""
    is_main = np.abs(pattern).argmax(axis=1)[:, None] == np.arange(pattern.shape[1])
    signs = np.where(np.column_stack([pattern, first_factor]) < 0, -1.0, 1.0)
    return (signs * np.column_stack([is_main, np.ones(len(signs))])).T


def alpha(covariances: Floats, keys: Floats, intercept: Floats | None = None) -> float:
    """Cronbach's alpha of the keyed sum. Given the items' covariances with an `intercept`, that is error."""
    intercept = np.zeros(len(keys)) if intercept is None else intercept
    n_items, total = np.count_nonzero(keys), keys @ covariances @ keys
    if n_items < 2 or total <= 0:
        return np.nan
    own = keys**2 @ (np.diag(covariances) - intercept**2)
    return float(n_items / (n_items - 1) * (total - (keys @ intercept) ** 2 - own) / total)


def omega(loadings: Floats, intercept: Floats, keys: Floats) -> float:
    """McDonald's omega total of the keyed sum of standardised items. A random intercept is error."""
    if np.count_nonzero(keys) < 2:
        return np.nan
    implied = implied_correlations(np.column_stack([loadings, intercept]))
    return float(np.sum((keys @ loadings) ** 2) / (keys @ implied @ keys))
