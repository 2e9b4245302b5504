"""Cronbach's alpha, and the covariances of answers that it rests on."""

import numpy as np
from scipy.special import fdtri

from ordim.core.answers import Totals
from ordim.core.arrays import Floats
from ordim.core.moments import moments_from_sums, smooth

RELIABLE = 0.7
"""The usual least reliability of a scale."""


def pairwise_covariances(sums: Totals, n_factors: int = 1) -> Floats:
    """From `value_sums`, with divisor n − 1. So many factors of the others give an unknown one."""
    moments, (weights, _, firsts, _, products) = moments_from_sums(sums, np.zeros(len(sums[0]))), sums
    n, divisor = np.maximum(moments.n_shared, 2), np.where(weights > 0, weights, np.inf)
    covariances = (products - firsts * firsts.T / divisor) / divisor * n / (n - 1)
    is_unknown = moments.n_shared < 2.5
    if not is_unknown.any() or np.isnan(moments.correlations[~np.eye(len(n), dtype=bool)]).all():
        return covariances
    inferred = smooth(moments.correlations, n_factors).matrix * np.outer(moments.spreads, moments.spreads)
    return np.where(is_unknown, inferred, covariances)


def alpha(covariances: Floats, keys: Floats, intercept: Floats | None = None) -> float:
    """Cronbach's alpha of the keyed sum. Given the items' covariances with an `intercept`, that is error."""
    intercept = np.zeros(len(keys)) if intercept is None else intercept
    n_items, total = np.count_nonzero(keys), keys @ covariances @ keys
    if n_items < 2 or total <= 0:
        return np.nan
    own = keys**2 @ (np.diag(covariances) - intercept**2)
    return float(n_items / (n_items - 1) * (total - (keys @ intercept) ** 2 - own) / total)


def feldt_interval(value: float, n_people: float, n_items: int) -> tuple[float, float]:
    """Feldt's 95 % interval of an alpha."""
    low, high = 1 - (1 - value) * fdtri(n_people - 1, (n_people - 1) * (n_items - 1), [0.975, 0.025])
    return float(low), float(high)


def sum_correlation(covariances: Floats, first: Floats, second: Floats) -> float:
    """The correlation of two weighted sums of the answers. NaN if either does not vary."""
    product = (first @ covariances @ first) * (second @ covariances @ second)
    return (
        float(np.clip(first @ covariances @ second / np.sqrt(product), -1, 1)) if product > 1e-20 else np.nan
    )
