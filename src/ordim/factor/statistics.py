"""Whether correlations suit a factor model, and how well it fits."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.moments import Moments, SmoothedMatrix
from ordim.factor.design import DesignedSample
from ordim.measures.chi_squares import cumulant_p


def model_freedom(n_items: int, n_factors: int) -> int:
    """The number of correlations, less that of the model's free parameters."""
    return ((n_items - n_factors) ** 2 - n_items - n_factors) // 2


def typical_n(n_shared: Floats) -> float:
    """The harmonic mean of the pairs' sample sizes, which gives the correlations' mean sampling variance.

    A pair whose size is NaN is passed over.
    """
    pairs = n_shared[np.triu_indices(len(n_shared), 1)]
    pairs = pairs[~np.isnan(pairs)]
    return float(1 / np.mean(1 / pairs)) if pairs.all() else 0.0


def sampling_adequacy(proper: SmoothedMatrix) -> tuple[float, Floats]:
    """The Kaiser-Meyer-Olkin measure, for all the items and for each. Smoothing would distort it."""
    correlations = proper.matrix
    if proper.smoothed:
        return np.nan, np.full(len(correlations), np.nan)
    precision = np.linalg.inv(correlations)
    off_diagonal = 1 - np.eye(len(correlations))
    plain = np.sum(off_diagonal * correlations**2, axis=0)
    partial = np.sum(off_diagonal * precision**2 / np.outer(np.diag(precision), np.diag(precision)), axis=0)
    with np.errstate(invalid="ignore"):  # An item that correlates with nothing has no measure.
        return float(plain.sum() / (plain.sum() + partial.sum())), plain / (plain + partial)


def likelihood_ratio(correlations: Floats, loadings: Floats, n_respondents: float) -> float:
    """The chi-square of these factors, with Bartlett's correction. NaN for too few people or no inverse."""
    n_items, n_factors = loadings.shape
    multiplier = n_respondents - 1 - (2 * n_items + 5) / 6 - 2 * n_factors / 3
    if model_freedom(n_items, n_factors) <= 0 or multiplier <= 0 or np.isnan(correlations).any():
        return np.nan
    eigenvalues = np.linalg.eigvalsh(correlations)
    if eigenvalues[0] < 1e-9:
        return np.nan
    implied = implied_correlations(loadings)
    log_ratio = np.linalg.slogdet(implied)[1] - np.log(eigenvalues).sum()
    return float(multiplier * max(log_ratio + np.trace(np.linalg.solve(implied, correlations)) - n_items, 0))


def sphericity(moments: Moments, expected_counts: Floats, design: DesignedSample | None) -> dict[str, float]:
    """Bartlett's test, whose sum of squared correlations has a long tail if answers are rare.

    Its p-value is that of the shifted and stretched chi-square with the same first three cumulants.
    """
    pairs = np.triu_indices(n_items := len(expected_counts), 1)
    effects = design.effects() if design else np.ones((n_items, n_items))
    n_people = typical_n(moments.n_shared / effects)
    statistic = likelihood_ratio(moments.correlations, np.empty((n_items, 0)), n_people)
    rarity, shares = 1 / expected_counts[pairs], effects[pairs] / effects[pairs].mean()
    second, third = shares**2 @ (2 + rarity), shares**3 @ (8 + 22 * rarity + rarity**2)
    p = cumulant_p(statistic - len(rarity), second, third, design.freedom if design else np.inf)
    figures = {"chi-square": statistic, "degrees of freedom": len(rarity), "p": p}
    return {f"Bartlett's {name}": figure for name, figure in figures.items()}


def implied_correlations(loadings: Floats) -> Floats:
    """The matrix that uncorrelated factors with these loadings give."""
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, 1.0)
    return implied


def root_mean_square_residual(correlations: Floats, loadings: Floats) -> float:
    residuals = correlations - implied_correlations(loadings)
    return float(np.linalg.norm(residuals) / np.sqrt(residuals.size - len(residuals)))
