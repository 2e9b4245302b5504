"""Whether correlations suit a factor model, and how well it fits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ordim.core.arrays import Floats


@dataclass(frozen=True)
class ChiSquare:
    """A test. Its statistic is NaN where the respondents are too few or the matrix is singular."""

    statistic: float
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.degrees_of_freedom, self.statistic))


def degrees_of_freedom(n_items: int, n_factors: int) -> int:
    """The number of correlations, less that of the model's free parameters."""
    return ((n_items - n_factors) ** 2 - n_items - n_factors) // 2


def typical_n(n_shared: Floats) -> float:
    """The harmonic mean of the pairs' sample sizes, which gives the correlations' mean sampling variance.

    A pair whose size is NaN is passed over.
    """
    pairs = n_shared[np.triu_indices(len(n_shared), 1)]
    pairs = pairs[~np.isnan(pairs)]
    return float(1 / np.mean(1 / pairs)) if pairs.all() else 0.0


def sampling_adequacy(correlations: Floats) -> tuple[float, Floats]:
    """The Kaiser-Meyer-Olkin measure, for all the items and for each."""
    precision = np.linalg.inv(correlations)
    off_diagonal = 1 - np.eye(len(correlations))
    plain = np.sum(off_diagonal * correlations**2, axis=0)
    partial = np.sum(off_diagonal * precision**2 / np.outer(np.diag(precision), np.diag(precision)), axis=0)
    with np.errstate(invalid="ignore"):  # An item that correlates with nothing has no measure.
        return float(plain.sum() / (plain.sum() + partial.sum())), plain / (plain + partial)


def likelihood_ratio(correlations: Floats, loadings: Floats, n_respondents: float) -> ChiSquare:
    """The test that these factors suffice, with Bartlett's correction. With none, his test of sphericity."""
    n_items, n_factors = loadings.shape
    freedom = degrees_of_freedom(n_items, n_factors)
    multiplier = n_respondents - 1 - (2 * n_items + 5) / 6 - 2 * n_factors / 3
    if freedom <= 0 or multiplier <= 0 or np.isnan(correlations).any():
        return ChiSquare(np.nan, freedom)
    eigenvalues = np.linalg.eigvalsh(correlations)
    if eigenvalues[0] < 1e-9:
        return ChiSquare(np.nan, freedom)
    implied = implied_correlations(loadings)
    log_ratio = np.linalg.slogdet(implied)[1] - np.log(eigenvalues).sum()
    discrepancy = log_ratio + np.trace(np.linalg.solve(implied, correlations)) - n_items
    return ChiSquare(float(multiplier * max(discrepancy, 0)), freedom)


def sphericity_p(test: ChiSquare, expected_counts: Floats) -> float:
    """The p-value of Bartlett's test, whose sum of squared correlations has a long tail if answers are rare.

    It is that of the shifted and stretched chi-square with the same first three cumulants.
    """
    rarity = 1 / expected_counts[np.triu_indices(len(expected_counts), 1)]
    second, third = np.sum(2 + rarity), np.sum(8 + 22 * rarity + rarity**2)
    stretch, freedom = third / (4 * second), 8 * second**3 / third**2
    return float(chdtrc(freedom, np.maximum(freedom + (test.statistic - len(rarity)) / stretch, 0)))


def implied_correlations(loadings: Floats) -> Floats:
    """The matrix that uncorrelated factors with these loadings give."""
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, 1.0)
    return implied


def root_mean_square_residual(correlations: Floats, loadings: Floats) -> float:
    n_items = len(correlations)
    return float(
        np.linalg.norm(correlations - implied_correlations(loadings)) / np.sqrt(n_items**2 - n_items)
    )
