"""How many factors stand out from chance.

For k = 0, 1, …, what k factors leave of each correlation is divided by its standard error. Were k enough,
that matrix would be noise, whose largest eigenvalue has a known limit (Tracy and Widom's law).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigvalsh, orth

from ordim.core.arrays import Floats
from ordim.factor.intercept import Split, hidden_factor, split
from ordim.factor.statistics import degrees_of_freedom, typical_n
from ordim.measures.rare_answers import normalised

FEWEST_PEOPLE = 30
"""Among fewer, a loading's 95 % interval is wider than the gap between a weak and a strong one."""
_LEAST_NOISE = 0.05
# A personal level never acts on all items quite equally. Loadings that vary by this share make no factor.
_UNEVENNESS = 0.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """Correlations, and how much they vary from sample to sample.

    Attributes
    ----------
    observed, mended
        As estimated, with NaN for an unknown pair, and made into a proper matrix.
    n_shared
        Kish's effective number of people behind each.
    kept
        The share of each variable's variance that its answers keep: 1, but for polychoric correlations.
    plain, expected_counts
        The correlations of the answers themselves, and how heavy their tails are.
    """

    observed: Floats
    mended: Floats
    n_shared: Floats
    kept: Floats
    plain: Floats
    expected_counts: Floats

    @property
    def too_few(self) -> bool:
        return bool(self.n_shared.max() < FEWEST_PEOPLE - 1e-6)


@dataclass(frozen=True)
class Support:
    """How many factors stand out, and the variance of any random intercept beside them.

    Attributes
    ----------
    shares_level
        Whether one factor is told from the intercept only by taking the factors to be uncorrelated.
    """

    n_factors: int
    variance: float
    too_few: bool
    shares_level: bool = False


def supported_factors(evidence: Evidence, most: int, signs: Floats | None) -> Support:
    """Test up to `most` factors. With `signs`, there is a random intercept."""
    tol = min(1e-3, 0.02 / np.sqrt(evidence.n_shared.max()))
    for n_factors in range(most):
        found = split(evidence.mended, n_factors, signs, tol)
        if evidence.too_few or not _more_stands_out(evidence, found, signs):
            break
    else:
        variance = 0.0 if signs is None else split(evidence.mended, most, signs, tol).variance
        return Support(most, variance, too_few=False)
    hidden = None if signs is None else hidden_factor(found, signs)
    # Where both fit alike and are as simple, the number that was asked for decides.
    if hidden is not None and (hidden.is_simpler or most == n_factors + 1):
        return Support(n_factors + 1, hidden.variance, too_few=False, shares_level=True)
    return Support(n_factors, found.variance, evidence.too_few)


def _more_stands_out(evidence: Evidence, found: Split, signs: Floats | None) -> bool:
    loadings = found.with_intercept(signs)
    n_items, n_factors = found.loadings.shape
    if degrees_of_freedom(n_items, n_factors) - (signs is not None) <= 0:
        return False
    if not loadings.size:
        # Of rare answers, the plain correlations show more surely that something is shared.
        evidence = replace(evidence, observed=evidence.plain, kept=np.ones(n_items))
    known = ~np.isnan(evidence.observed) & ~np.eye(n_items, dtype=bool)
    implied = loadings @ loadings.T
    residuals = np.where(known, evidence.observed - implied, 0.0)
    if found.variance and _largest(residuals, loadings) < _UNEVENNESS**2 * found.variance * n_items:
        return False

    noise = np.maximum(1 / evidence.kept - np.diag(implied), _LEAST_NOISE)
    n_pairs, n_answers = np.maximum(evidence.n_shared - 1, 1), np.maximum(np.diag(evidence.n_shared) - 1, 1)
    # The factors' own sampling error leaves the residuals only so far as all pairs share their people.
    unshared = np.clip(1 - n_pairs / np.sqrt(np.outer(n_answers, n_answers)), 0, 1)
    whole = np.outer(evidence.kept, evidence.kept)
    plain = np.outer(noise, noise)
    variances = plain + unshared * np.maximum((1 - whole * implied**2) ** 2 / whole - plain, 0)
    z = residuals * np.sqrt(n_pairs / variances)
    if np.all(evidence.kept == 1):
        z = normalised(z, evidence.expected_counts)
    n_people = typical_n(np.where(known, evidence.n_shared, np.nan))
    limit = _chance_limit(n_items - loadings.shape[1], n_people)
    return _largest(z, loadings / np.sqrt(noise)[:, None]) > limit


def _largest(matrix: Floats, fitted: Floats) -> float:
    """The largest eigenvalue in the directions at right angles to the `fitted` columns."""
    if fitted.any():
        basis = orth(fitted)
        matrix = matrix - basis @ (basis.T @ matrix)
        matrix -= (matrix @ basis) @ basis.T
    return float(eigvalsh(matrix, subset_by_index=(len(matrix) - 1,) * 2)[0])


def _chance_limit(size: int, n_people: float) -> float:
    """What the largest eigenvalue of √(n − 1)·(R − I) exceeds in about 1 % of samples of unrelated items.

    The form is Tracy and Widom's. The two constants, which allow for the fixed diagonal, were set by
    simulating 2 to 30 normal items among 10 or more people.
    """
    free = max(size - 1.5, 0.5)
    ratio = np.sqrt(free / max(n_people - 1, 1))
    return float(np.sqrt(free) * (2 + ratio) + 1.6 * size ** (-1 / 6) * np.cbrt(1 + ratio))
