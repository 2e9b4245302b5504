"""How well one set of distances keeps the order of another."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from ordim.core.arrays import Floats, Ints
from ordim.core.moments import mid_ranks

# Values that differ by less than this share are equal but for rounding error.
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Ranked:
    """Weighted values, each with its index among the distinct values, ascending, and its `mid_ranks`."""

    values: Floats
    shares: Floats
    levels: Ints
    ranks: Floats

    def above(self, amounts: Floats) -> Floats:
        """For each value, the weighted sum of `amounts` over the larger values and half the equal ones."""
        totals = np.bincount(self.levels, self.shares * amounts)
        return (totals.sum() - np.cumsum(totals) + totals / 2)[self.levels]


def ranked(values: Floats, weights: Floats) -> Ranked:
    order = np.argsort(values)
    ascending = values[order]
    levels = np.zeros(len(values), dtype=np.int64)
    levels[order[1:]] = np.cumsum(np.diff(ascending) > _TIE * np.abs(ascending[1:]))
    shares = weights / weights.sum()
    return Ranked(
        values, shares, levels, mid_ranks(np.bincount(levels, shares).astype(float, copy=False))[levels]
    )


def spearman(x: Ranked, y: Ranked) -> tuple[float, Floats]:
    """Spearman's correlation with mid-ranks, and its derivative by the logarithm of each weight.

    The derivative allows for the ranks' own movement. A constant has no correlation, and gives NaN.
    """
    if not (x.levels.any() and y.levels.any()):
        return np.nan, np.zeros(len(x.values))
    x_spread, y_spread = x.shares @ x.ranks**2, x.shares @ y.ranks**2
    scale = np.sqrt(x_spread * y_spread)
    correlation = float(x.shares @ (x.ranks * y.ranks) / scale)
    slope = (x.ranks * y.ranks + x.above(y.ranks) + y.above(x.ranks)) / scale
    for side, spread in ((x, x_spread), (y, y_spread)):
        slope -= correlation * (side.ranks**2 / 2 + side.above(side.ranks)) / spread
    return correlation, x.shares * (slope - x.shares @ slope)


def stresses(original: Ranked, reduced: Ranked) -> tuple[float, float]:
    """Kruskal's Stress-1 and Takane's S-stress of the best monotone fit. Ties may be untied."""
    if not reduced.levels.any():
        return np.nan, np.nan
    order = np.argsort(original.levels * len(original.levels) + reduced.levels)
    distances, shares = reduced.values[order], reduced.shares[order]

    def stress(target: Floats) -> float:
        fitted = isotonic_regression(target, weights=shares).x
        return float(np.sqrt(shares @ (target - fitted) ** 2 / (shares @ target**2)))

    return stress(distances), stress(distances**2)
