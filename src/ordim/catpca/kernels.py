"""The steps of one iteration over all items, and the loop that scores people.

An iteration sees no respondent. Scores are described by `directions`, dimensions × categories: a person's
score is the sum of the entries of their answers. `sums` holds the sum of the scores in each category.
"""

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.jit import kernel


@kernel
def orthonormalize(directions: Floats, sums: Floats) -> None:
    """Make the scores orthonormal in place, by Gram and Schmidt. A redundant dimension becomes 0."""
    n_dimensions, n_categories = sums.shape
    for a in range(n_dimensions):
        for b in range(a + 1):
            product = 0.0
            for k in range(n_categories):
                product += directions[a, k] * sums[b, k]
            if b == a:
                product = 1 - 1 / np.sqrt(product) if product > 1e-10 else 1.0
            for k in range(n_categories):
                directions[a, k] -= product * directions[b, k]
                sums[a, k] -= product * sums[b, k]


@kernel
def restricted_targets(
    sums: Floats, quantified: Floats, margins: Floats, starts: Ints, n_rising: Ints
) -> Floats:
    """The best quantifications for the present loadings, not yet scaled. Centres `sums` within each item.

    The first `n_rising` categories of an item are kept in order, by pooling adjacent violators.
    """
    targets = np.zeros(len(margins))
    pool_sums, pool_weights, pool_ends = targets.copy(), targets.copy(), targets.copy()
    for j in range(len(n_rising)):
        start, stop = starts[j], starts[j + 1]
        for row in sums:
            loading = total = weight = 0.0
            for k in range(start, stop):
                loading += row[k] * quantified[k]
                total += row[k]
                weight += margins[k]
            for k in range(start, stop):
                row[k] -= margins[k] * (total / weight)
                targets[k] += loading * row[k]
        n_pools = 0
        for k in range(start, stop):
            total, weight = targets[k], margins[k]
            rising = k < start + n_rising[j]
            while rising and n_pools and pool_sums[n_pools - 1] * weight > total * pool_weights[n_pools - 1]:
                n_pools -= 1
                total += pool_sums[n_pools]
                weight += pool_weights[n_pools]
            pool_sums[n_pools], pool_weights[n_pools], pool_ends[n_pools] = total, weight, k
            n_pools += 1
        pool = 0
        for k in range(start, stop):
            targets[k] = pool_sums[pool] / pool_weights[pool]
            pool += k == pool_ends[pool]
    return targets


@kernel
def update_directions(
    targets: Floats,
    sums: Floats,
    margins: Floats,
    starts: Ints,
    item_weights: Floats,
    multiple: Bools,
    quantified: Floats,
    directions: Floats,
) -> float:
    """Scale the targets into `quantified`, write the next `directions`, and return the variance explained."""
    explained = 0.0
    for j in range(len(item_weights)):
        start, stop = starts[j], starts[j + 1]
        length = 0.0
        for k in range(start, stop):
            length += margins[k] * targets[k] ** 2
        # An item that has nothing to do with the scores has no target, and stays as it is.
        if length > 1e-20:
            for k in range(start, stop):
                quantified[k] = targets[k] / np.sqrt(length)
        for a in range(len(sums)):
            loading = 0.0
            for k in range(start, stop):
                loading += sums[a, k] * quantified[k]
            for k in range(start, stop):
                coordinate = sums[a, k] / margins[k] if multiple[j] else loading * quantified[k]
                directions[a, k] = item_weights[j] * coordinate
                explained += directions[a, k] * sums[a, k]
    return explained


@kernel
def sum_entries(codes: Ints, firsts: Ints, entries: Floats) -> Floats:
    """The sum over a row's items j of the row of `entries` at firsts[j] + the code.

    The columns are taken three at a time, which shares the look-up, so their number is a multiple of 3.
    """
    sums = np.empty((len(codes), entries.shape[1]))
    for i in range(len(codes)):
        for t in range(0, entries.shape[1], 3):
            first = second = third = 0.0
            for start, code in zip(firsts, codes[i]):  # noqa: B905  (Numba's zip takes no keyword)
                k = np.uint64(start + code)
                first += entries[k, np.uint64(t)]
                second += entries[k, np.uint64(t + 1)]
                third += entries[k, np.uint64(t + 2)]
            sums[i, t], sums[i, t + 1], sums[i, t + 2] = first, second, third
    return sums


@kernel
def sums_by_bin(bins: Ints, values: Floats, n_bins: int) -> Floats:
    """For each column of `bins`, the sums of the rows of `values` in each bin."""
    sums = np.zeros((bins.shape[1], n_bins, values.shape[1]))
    for i in range(len(bins)):
        for t in range(bins.shape[1]):
            for a in range(values.shape[1]):
                sums[t, np.uint64(bins[i, t]), a] += values[i, a]
    return sums
