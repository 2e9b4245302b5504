"""How well one set of distances keeps the order of another."""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel

# Values that differ by less than this share are equal but for rounding error.
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Ranked:
    """Weighted values, each with its index among the distinct values, ascending, and its mid-rank.

    `order` sorts them. A mid-rank is a share of the weight, less a half. A value without weight is passed
    over, and is not in `order`.
    """

    values: Floats
    shares: Floats
    order: Ints
    levels: Ints
    ranks: Floats
    n_levels: int


def ranked(values: Floats, weights: Floats, order: Ints | None = None) -> Ranked:
    """`order` spares sorting the values again for other weights."""
    order = np.argsort(values) if order is None else order
    shares, levels, ranks = weights / weights.sum(), np.zeros(len(values), np.uint32), np.zeros(len(values))
    order = (order if weights.all() else order[weights[order] > 0]).astype(np.uint32)
    return Ranked(values, shares, order, levels, ranks, _rank(values, shares, order, levels, ranks))


def spearman(x: Ranked, y: Ranked) -> tuple[float, Floats]:
    """Spearman's correlation with mid-ranks, and its derivative by the logarithm of each weight.

    The derivative allows for the ranks' own movement. A constant has no correlation, and gives NaN.
    """
    slopes = np.zeros(len(x.values))
    if min(x.n_levels, y.n_levels) < 2:
        return np.nan, slopes
    above = (np.zeros(x.n_levels + 1), np.zeros(y.n_levels + 1))
    return _correlate(x.shares, x.ranks, y.ranks, x.levels, y.levels, *above, slopes), slopes


def stresses(original: Ranked, reduced: Ranked) -> tuple[float, float]:
    """Kruskal's Stress-1 and Takane's S-stress of the best monotone fit. Ties may be untied."""
    if reduced.n_levels < 2:
        return np.nan, np.nan
    starts, arranged = np.zeros(original.n_levels + 1, np.uint32), np.empty((4, len(reduced.order)))
    _arrange(reduced.values, reduced.shares, reduced.order, original.levels, starts, *arranged[:2])
    return _stress(False, *arranged), _stress(True, *arranged)


@kernel
def _rank(values: Floats, shares: Floats, order: Ints, levels: Ints, ranks: Floats) -> int:
    """Fill in the levels and the mid-ranks, and return the number of levels."""
    n_levels, start, below, tied = 0, 0, 0.0, 0.0
    for k in range(len(order)):
        tied += shares[order[k]]
        following = values[order[min(k + 1, len(order) - 1)]]
        if k + 1 == len(order) or following - values[order[k]] > _TIE * abs(following):
            for each in range(start, k + 1):
                levels[order[each]], ranks[order[each]] = n_levels, below + tied / 2 - 0.5
            n_levels, start, below, tied = n_levels + 1, k + 1, below + tied, 0.0
    return n_levels


@kernel
def _correlate(
    shares: Floats,
    x: Floats,
    y: Floats,
    x_levels: Ints,
    y_levels: Ints,
    x_above: Floats,
    y_above: Floats,
    slopes: Floats,
) -> float:
    """A weight moves the ranks of all larger values, and half as much those of equal ones."""
    x_spread = y_spread = product = 0.0
    for k in range(len(shares)):
        x_spread += shares[k] * x[k] * x[k]
        y_spread += shares[k] * y[k] * y[k]
        product += shares[k] * x[k] * y[k]
    unit = 1 / np.sqrt(x_spread * y_spread)
    x_pull, y_pull = product * unit / x_spread, product * unit / y_spread
    for k in range(len(shares)):
        x_above[x_levels[k]] += shares[k] * (y[k] * unit - x_pull * x[k])
        y_above[y_levels[k]] += shares[k] * (x[k] * unit - y_pull * y[k])
    for above in (x_above, y_above):
        total = 0.0
        for level in range(len(above) - 1, -1, -1):
            above[level], total = total + above[level] / 2, total + above[level]
    mean = 0.0
    for k in range(len(shares)):
        own = x[k] * y[k] * unit - (x_pull * x[k] * x[k] + y_pull * y[k] * y[k]) / 2
        slopes[k] = own + x_above[x_levels[k]] + y_above[y_levels[k]]
        mean += shares[k] * slopes[k]
    for k in range(len(shares)):
        slopes[k] = shares[k] * (slopes[k] - mean)
    return product * unit


@kernel
def _arrange(
    values: Floats,
    shares: Floats,
    order: Ints,
    levels: Ints,
    starts: Ints,
    distances: Floats,
    weights: Floats,
) -> None:
    """Sort by `levels`, and within a level by `order`."""
    for k in range(len(levels)):
        starts[levels[k] + 1] += shares[k] > 0
    for level in range(1, len(starts)):
        starts[level] += starts[level - 1]
    for k in order:
        place = starts[levels[k]]
        distances[place], weights[place], starts[levels[k]] = values[k], shares[k], place + 1


@kernel
def _stress(squared: bool, distances: Floats, weights: Floats, sums: Floats, masses: Floats) -> float:
    """Pool adjacent violators. The loss is what each pooling adds to the sum of squares within blocks."""
    n_blocks, loss, total = 0, 0.0, 0.0
    for k in range(len(distances)):
        target, mass = distances[k] * (distances[k] if squared else 1.0), weights[k]
        own = target * mass
        total += own * target
        while n_blocks > 0 and sums[n_blocks - 1] * mass >= own * masses[n_blocks - 1]:
            n_blocks -= 1
            gap = sums[n_blocks] * mass - own * masses[n_blocks]
            loss += gap * gap / (masses[n_blocks] * mass * (masses[n_blocks] + mass))
            own, mass = own + sums[n_blocks], mass + masses[n_blocks]
        sums[n_blocks], masses[n_blocks], n_blocks = own, mass, n_blocks + 1
    return np.sqrt(loss / total)
