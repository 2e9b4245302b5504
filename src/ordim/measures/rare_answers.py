"""Tests of independence that hold when a correlation rests on a few people.

Between two items with rare answers, a correlation is in effect a count of the people who gave both. Such
a count is Poisson and not normal: one person can lie many standard errors above its mean.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammainc

from ordim.core.arrays import Floats

FEW = 16.0
"""The expected count from which on the normal distribution serves."""
_MANY = 1e8


def shapes(values: Sequence[Floats], margins: Sequence[Floats]) -> Floats:
    """The skewness and the excess kurtosis of each item's category values: 2 × items."""
    found = []
    for each, margin in zip(values, margins, strict=True):
        shares = margin / margin.sum()
        centred = each - shares @ each
        standard = centred / np.sqrt(shares @ centred**2)
        found.append((shares @ standard**3, shares @ standard**4 - 3))
    return np.array(found).T


def expected_count(first: Floats, second: Floats, n: Floats) -> Floats:
    """The mean of the Poisson count whose tail is as heavy as that of a correlation among `n` people.

    `first` and `second` are the two items' `shapes`.
    """
    heaviness = np.maximum((first[0] * second[0]) ** 2, np.maximum(first[1], 0) * np.maximum(second[1], 0))
    return np.maximum(n, 1) / np.maximum(heaviness, np.maximum(n, 1) / _MANY)


def expected_counts(item_shapes: Floats, n_shared: Floats) -> Floats:
    """`expected_count` for all pairs of items."""
    return expected_count(item_shapes[:, :, None], item_shapes[:, None, :], n_shared)


def guarded_p(p_values: Floats, z: Floats, expected: Floats) -> Floats:
    """Two-sided p-values. Where the count is small, none is below the mid-p of a count `z` errors high."""
    mean = np.minimum(expected, FEW)
    count = mean + np.abs(z) * np.sqrt(mean)
    mid_p = np.minimum(gammainc(count, mean) + gammainc(count + 1, mean), 1)
    return np.where(expected < FEW, np.maximum(p_values, mid_p), p_values)


def normalised(z: Floats, expected: Floats) -> Floats:
    """`z` with a normal tail: the signed root of the deviance of a count that is so many errors high."""
    excess = np.abs(z) / np.sqrt(expected)
    return np.sign(z) * np.sqrt(2 * expected * np.maximum((1 + excess) * np.log1p(excess) - excess, 0))
