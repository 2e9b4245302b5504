"""Tests of sums of squares whose terms are correlated and vary unevenly, and the indices of fit from them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chndtr, fdtrc, ndtr

from ordim.core.arrays import Floats

# Past this, a noncentral chi-square is as good as normal, and its series is slow.
_NEARLY_NORMAL = 1e5


def chi_square_p(statistic: float, freedom: float, design_freedom: float) -> float:
    """The upper tail. A statistic that a design's variances have scaled follows Thomas and Rao's F."""
    statistic = np.maximum(statistic, 0)
    if design_freedom == np.inf:
        return float(chdtrc(freedom, statistic))
    return float(fdtrc(freedom, freedom * design_freedom, statistic / freedom))


def cumulant_p(excess: float, second: float, third: float, design_freedom: float) -> float:
    """The upper tail of the shifted and stretched chi-square that has a statistic's first three cumulants.

    `excess` is the statistic less its mean.
    """
    stretch, freedom = third / (4 * second), 8 * second**3 / third**2
    return chi_square_p(freedom + excess / stretch, freedom, design_freedom)


def weighted_squares_p(statistic: float, weights: Floats, design_freedom: float) -> float:
    """The upper tail of a sum of squared normal variables with these weights."""
    first, second, third = (weights[:, None] ** [1, 2, 3]).sum(axis=0) * [1, 2, 8]
    return cumulant_p(statistic - first, second, third, design_freedom) if third > 0 else 1.0


@dataclass(frozen=True)
class ScaledTest:
    """Asparouhov and Muthén's (2010) scaled and shifted test, which matches the mean and the variance.

    Attributes
    ----------
    trace, trace_of_square
        The mean and half the variance of the `plain` statistic under a true model, as estimated.
    design_freedom
        The degrees of freedom of those estimates, if the sample has a design.
    """

    plain: float
    freedom: int
    trace: float
    trace_of_square: float
    design_freedom: float = np.inf

    @property
    def statistic(self) -> float:
        if self.freedom == 0:
            return 0.0
        if not self.trace > 0:
            return np.nan
        square, n = self.trace_of_square, max(self.design_freedom, 2)
        if n < np.inf:
            # From few clusters, the noise in a covariance matrix makes up much of its square.
            square = n**2 / ((n - 1) * (n + 2)) * (square - self.trace**2 / n)
        factor = np.sqrt(self.freedom / max(square, self.trace**2 / self.freedom))
        return float(max(self.freedom + factor * (self.plain - self.trace), 0.0))

    @property
    def p(self) -> float:
        return chi_square_p(self.statistic, self.freedom, self.design_freedom) if self.freedom else np.nan


def rmsea(statistic: float, freedom: float, n: float) -> tuple[float, float, float]:
    """The root mean square error of approximation, and the ends of its 90 % interval."""
    if not freedom or np.isnan(statistic) or not n > 0:
        return np.nan, np.nan, np.nan

    def below(shift: float) -> float:
        if statistic > _NEARLY_NORMAL:
            return float(ndtr((statistic - freedom - shift) / np.sqrt(2 * freedom + 4 * shift)))
        return float(chndtr(statistic, freedom, shift))

    def end(share: float) -> float:
        most = statistic + 8 * np.sqrt(statistic) + 20
        return brentq(lambda shift: below(shift) - share, 0, most, xtol=1e-9) if below(0) > share else 0.0

    point, low, high = np.sqrt(np.array([max(statistic - freedom, 0), end(0.95), end(0.05)]) / (freedom * n))
    return float(point), float(low), float(high)


def comparative_fit(excess: float, baseline_excess: float) -> float:
    """Bentler's CFI, from how far the two statistics exceed what a true model would give."""
    excess = float(np.maximum(excess, 0))
    return 1.0 if excess == 0 else float(1 - excess / np.maximum(baseline_excess, excess))
