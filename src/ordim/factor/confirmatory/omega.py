"""Omega for the sum of ordered answers (Green and Yang, 2009), over the model's variance.

Two items whose underlying responses correlate ρ have the covariance Σ ρⁿ hₙ h′ₙ, where hₙ are the
Hermite coefficients of an item's answer as a function of its response (the tetrachoric series).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from ordim.core.arrays import Floats
from ordim.core.variance import critical_value
from ordim.factor.confirmatory.fitting import fit_model, solution_notes
from ordim.factor.confirmatory.sample import SampleStatistics
from ordim.factor.confirmatory.specification import Specification

_MOST_TERMS = 1000


@dataclass(frozen=True)
class _Variance:
    """A variance, and its slopes in the items' correlations and in their thresholds."""

    value: float
    by_correlation: Floats
    by_threshold: Floats


class OrderedSum:
    """The sum of one group's answers, each times its slope."""

    def __init__(self, sample: SampleStatistics, slopes: Floats) -> None:
        self._cuts = sample.values[0, : sample.pairs.start]
        self._owner = np.repeat(np.arange(len(slopes)), sample.n_thresholds)
        values = [item.values * slope for item, slope in zip(sample.items, slopes, strict=True)]
        self._steps = np.concatenate([np.diff(own) for own in values])
        # About each item's lowest answer, the answers on the two sides of each threshold, added.
        self._sides = np.concatenate([own[1:] + own[:-1] - 2 * own[0] for own in values])

    def shared(self, correlations: Floats) -> _Variance:
        """The variance that these correlations give. On the diagonal is each item's share with itself."""
        largest = np.clip(np.abs(correlations).max(), 0.1, 1 - 1e-6)
        last, now = np.zeros_like(self._cuts), np.exp(-(self._cuts**2) / 2) / np.sqrt(2 * np.pi)
        value, by_correlation, by_threshold = 0.0, np.zeros_like(correlations), np.zeros_like(now)
        powers = np.ones_like(correlations)
        for n in range(1, min(_MOST_TERMS, int(np.log(1e-10) / np.log(largest))) + 1):
            terms = np.bincount(self._owner, self._steps * now / np.sqrt(n))
            by_correlation += n * powers * np.outer(terms, terms)
            powers *= correlations
            last, now = now, (self._cuts * now - np.sqrt(n - 1) * last) / np.sqrt(n)
            value += float(terms @ powers @ terms)
            by_threshold -= 2 * (powers @ terms)[self._owner] * self._steps * now
        return _Variance(value, by_correlation, by_threshold)

    def total(self, correlations: Floats) -> _Variance:
        """The whole variance. The diagonal of the `correlations` is ignored."""
        is_pair, above = 1 - np.eye(len(correlations)), self._steps * ndtr(-self._cuts)
        between, means = self.shared(correlations * is_pair), np.bincount(self._owner, above)
        density = np.exp(-(self._cuts**2) / 2) / np.sqrt(2 * np.pi)
        return _Variance(
            between.value + above @ self._sides - means @ means,
            between.by_correlation * is_pair,
            between.by_threshold - density * self._steps * (self._sides - 2 * means[self._owner]),
        )


def scale_omega(sample: SampleStatistics, spec: Specification, slopes: Floats) -> tuple[float, float, float]:
    """A scale's omega from its own model of one factor, and the 95 % interval by the delta method.

    Correlated residuals count as error. All are NaN if that model has no possible solution.
    """
    fit = fit_model(sample, spec) if len(spec.items) > 1 else None
    if fit is None or solution_notes(fit, spec) or fit.model.n_free - fit.rank > (len(spec.items) == 2):
        return np.nan, np.nan, np.nan
    layout, answers = fit.model.layout, OrderedSum(sample, slopes)
    loadings = layout.parts(fit.model.values[0]).loadings
    true, whole = answers.shared(np.outer(loadings, loadings)), answers.total(fit.implied_correlations)
    omega = float(np.clip(true.value / whole.value, 1e-9, 1 - 1e-9))
    gradient = np.concatenate(
        [
            2 * (true.by_correlation - omega * whole.by_correlation) @ loadings,
            -2 * omega * whole.by_correlation[tuple(layout.residual_pairs.T)],
            true.by_threshold - omega * whole.by_threshold,
        ]
    )
    error = fit.standard_errors(gradient[:, None])[0] / whole.value
    reach = critical_value(0.95, sample.design_freedom) * error / (omega * (1 - omega))
    return omega, float(expit(logit(omega) - reach)), float(expit(logit(omega) + reach))
