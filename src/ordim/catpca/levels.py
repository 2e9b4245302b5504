"""The quantifications that each level of measurement allows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import nnls

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.counts import category_starts
from ordim.core.ranks import mid_ranks

SPLINES = ("spline", "nominal_spline")
UNORDERED = ("nominal", "multiple_nominal")


@dataclass(frozen=True, eq=False)
class OptimalScaling:
    """How the items may be quantified.

    Attributes
    ----------
    values
        The value of every category, in the order of the Burt table. The extra category of an item's
        missing answers comes last, has the value NaN, and is free at every level.
    ordered, reversed_items
        Whether each item's categories have neighbours, and whether they run against the scale people saw.
    item_weights
        0 for a supplementary item.
    """

    levels: tuple[str, ...]
    sizes: Ints
    values: Floats
    ordered: Bools
    reversed_items: Bools
    item_weights: Floats
    degree: int = 2
    n_knots: int = 2

    @cached_property
    def starts(self) -> Ints:
        return category_starts(self.sizes)

    @cached_property
    def owners(self) -> Ints:
        """The item of each category."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def has_extra(self) -> Bools:
        return np.isnan(self.values[self.starts[1:] - 1])

    def at(self, *levels: str) -> Bools:
        """Which items have one of these levels."""
        return np.array([level in levels for level in self.levels])

    def categories(self, item: int) -> slice:
        return slice(self.starts[item], self.starts[item + 1])

    def item_sums(self, by_category: Floats) -> Floats:
        return np.add.reduceat(by_category, self.starts[:-1])

    def shares(self, margins: Floats) -> Floats:
        """Each category's share of its item's answers."""
        return margins / np.maximum(self.item_sums(margins), 1e-30)[self.owners]

    def positions(self, margins: Floats) -> Floats:
        """Categories × 4: what each answer adds to the shares of a person's answers that are at an end.

        The ends are the lowest category, the lowest third, the highest category and the highest third of
        the scales as people saw them. An extra category gets its item's mean.
        """
        low, high = (end.reduceat(self.values, self.starts[:-1])[self.owners] for end in (np.fmin, np.fmax))
        steps = np.where(self.reversed_items[self.owners], high - self.values, self.values - low)
        places = _ratio(steps, high - low)
        measures = np.column_stack([places == 0, places < 0.34, places == 1, places > 0.66])
        is_extra = np.isnan(self.values)[:, None]
        known = margins[:, None] * ~is_extra
        means = self.item_sums(known * measures) / np.maximum(self.item_sums(known), 1e-30)
        weights = self.item_weights * self.ordered
        shares = weights[self.owners, None] / (weights.sum() or 1)
        return np.where(is_extra, means[self.owners], measures) * shares

    def standardized(self, margins: Floats) -> Floats:
        """The values with mean 0 and variance 1 in each item. An extra category lies at the mean."""
        known = margins * ~np.isnan(self.values)
        # Starting each item at 0 keeps the digits of large codes, and leaves a constant item exactly 0.
        commonest = np.lexsort((-known, self.owners))[self.starts[:-1]]
        values = np.nan_to_num(self.values - self.values[commonest][self.owners])
        means = _ratio(self.item_sums(known * values), self.item_sums(known))
        centred = np.where(np.isnan(self.values), 0.0, values - means[self.owners])
        variances = _ratio(self.item_sums(margins * centred**2), self.item_sums(margins))
        return _ratio(centred, np.sqrt(variances)[self.owners])


def spline_shape(n_categories: int, degree: int, n_knots: int) -> tuple[int, int]:
    """The degree and interior knots that so many categories can carry. Knots give way first."""
    degree = max(1, min(degree, n_categories - 1))
    return degree, max(0, min(n_knots, n_categories - 1 - degree))


def curve_fitter(scaling: OptimalScaling, item: int, margins: Floats) -> Callable[[Floats], Floats]:
    """The weighted least-squares fit of the item's line or spline to a target for each category."""
    level, values = scaling.levels[item], scaling.values[scaling.categories(item)]
    known = ~np.isnan(values)
    shape = (1, 0) if level == "numeric" else spline_shape(known.sum(), scaling.degree, scaling.n_knots)
    shares = margins[known] / margins[known].sum()
    basis = _rising_splines(values[known], shares, *shape)
    basis -= shares @ basis
    root = np.sqrt(shares)
    design = root[:, None] * basis
    inverse = np.linalg.pinv(design, rcond=1e-7)

    def fit(targets: Floats) -> Floats:
        wanted = root * targets[known]
        coefficients = inverse @ wanted
        if level == "spline" and coefficients.min() < 0:
            coefficients = nnls(design, wanted)[0]
        fitted = targets.copy()
        fitted[known] = basis @ coefficients + root @ wanted
        return fitted

    return fit


def contrasts(margins: Floats) -> Floats:
    """Uncorrelated scores of mean 0 and variance 1, as rows, that span all scores of these categories.

    Each sets one category against those before it. An unused category has none.
    """
    used = np.flatnonzero(margins > 0)
    if len(used) < 2:
        return np.zeros((1, len(margins)))
    shares = margins / margins.sum()
    position, own = np.arange(len(margins)), used[1:, None]
    before = np.cumsum(shares)[own - 1]
    scores = ((position == own) / shares[own] - (position < own) / before) * (margins > 0)
    return scores / np.sqrt(1 / shares[own] + 1 / before)


def _rising_splines(values: Floats, shares: Floats, degree: int, n_knots: int) -> Floats:
    """I-splines (Ramsay, 1988) as columns: any sum with weights of 0 or more rises."""
    if len(values) < 2:
        return np.zeros((1, 1))
    # Knots at plain quantiles would coincide where one answer is very common.
    ranks = mid_ranks(shares)
    interior = np.interp(np.linspace(ranks[0], ranks[-1], n_knots + 2)[1:-1], ranks, values)
    knots = np.concatenate([[values[0]] * (degree + 1), interior, [values[-1]] * (degree + 1)])
    bumps = BSpline(knots, np.eye(n_knots + degree + 1), degree)(values)
    return np.cumsum(bumps[:, ::-1], axis=1)[:, -2::-1]


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)
