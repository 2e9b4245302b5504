"""How many factors stand out from chance.

For k = 0, 1, …, what k factors leave of each correlation is divided by its standard error. Were k enough,
that matrix would be noise, whose largest eigenvalue has a known limit (Tracy and Widom's law).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigvalsh, orth

from ordim.core.arrays import Floats
from ordim.core.moments import Moments
from ordim.factor.design import DesignedSample
from ordim.factor.intercept import Split, hidden_factor, split
from ordim.factor.statistics import model_freedom, typical_n
from ordim.measures.rare_answers import normalised

FEWEST_PEOPLE = 30
"""Among fewer, a loading's 95 % interval is wider than the gap between a weak and a strong one."""
_LEAST_NOISE = 0.05
# A personal level never acts on all items quite equally. Loadings that vary by this share make no factor.
_UNEVENNESS = 0.2


@dataclass(frozen=True, eq=False)
class SampleCorrelations:
    """Correlations, and how much they vary from sample to sample.

    Attributes
    ----------
    observed, proper
        As estimated, with NaN for an unknown pair, and made into a proper matrix.
    kept
        The share of each variable's variance that its answers keep: 1, but for polychoric correlations.
    plain, expected_counts
        The moments of the answers themselves, and how heavy the tails of their correlations are.
    """

    observed: Floats
    proper: Floats
    kept: Floats
    plain: Moments
    expected_counts: Floats
    design: DesignedSample | None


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


def supported_factors(sample: SampleCorrelations, most: int, signs: Floats | None) -> Support:
    """Test up to `most` factors. With `signs`, there is a random intercept."""
    support = _search(sample, most, signs)
    if sample.design is None or signs is None:
        return support
    # The intercept is an estimate, on which the loadings rest, so the design has no say in it.
    return replace(_search(replace(sample, design=None), most, signs), n_factors=support.n_factors)


def _search(sample: SampleCorrelations, most: int, signs: Floats | None) -> Support:
    too_few = bool(sample.plain.n_shared.max() < FEWEST_PEOPLE - 1e-6)
    tol = min(1e-3, 0.02 / np.sqrt(sample.plain.n_shared.max()))
    for n_factors in range(most):
        found = split(sample.proper, n_factors, signs, tol)
        if too_few or not _more_stands_out(sample, found, signs):
            break
    else:
        variance = 0.0 if signs is None else split(sample.proper, most, signs, tol).variance
        return Support(most, variance, too_few=False)
    if signs is not None and (hidden := hidden_factor(found, signs)):
        variance, is_simpler = hidden
        # Where both fit alike and are as simple, the number that was asked for decides.
        if is_simpler or most == n_factors + 1:
            return Support(n_factors + 1, variance, too_few=False, shares_level=True)
    return Support(n_factors, found.variance, too_few)


def _more_stands_out(sample: SampleCorrelations, found: Split, signs: Floats | None) -> bool:
    intercept = [] if signs is None else [np.sqrt(found.variance) * signs]
    loadings = np.column_stack([found.loadings, *intercept])
    n_items, n_factors = found.loadings.shape
    if model_freedom(n_items, n_factors) - (signs is not None) <= 0:
        return False
    if not loadings.size:
        # Of rare answers, the plain correlations show more surely that something is shared.
        sample = replace(sample, observed=sample.plain.correlations, kept=np.ones(n_items))
    known = ~np.isnan(sample.observed) & ~np.eye(n_items, dtype=bool)
    implied = loadings @ loadings.T
    residuals = np.where(known, sample.observed - implied, 0.0)
    if found.variance and _largest(residuals, loadings) < _UNEVENNESS**2 * found.variance * n_items:
        return False

    noise = np.maximum(1 / sample.kept - np.diag(implied), _LEAST_NOISE)
    n_pairs = np.maximum(sample.plain.n_shared - 1, 1)
    # The factors' own sampling error leaves the residuals only so far as all pairs share their people.
    unshared = np.clip(1 - n_pairs / np.sqrt(np.outer(np.diag(n_pairs), np.diag(n_pairs))), 0, 1)
    whole = np.outer(sample.kept, sample.kept)
    plain = np.outer(noise, noise)
    variances = plain + unshared * np.maximum((1 - whole * implied**2) ** 2 / whole - plain, 0)
    z = residuals * np.sqrt(n_pairs / variances)
    n_people = typical_n(np.where(known, sample.plain.n_shared, np.nan))
    if design := sample.design:
        effects = design.effects(loadings * np.sqrt(sample.kept)[:, None], noise * sample.kept)
        # Wallace's approximation gives a t the tail of a normal variable.
        z = np.sign(z) * np.sqrt((design.freedom - 0.5) * np.log1p(z**2 / (effects * design.freedom)))
        n_people = design.n_for_eigenvalue(n_people, effects[known].mean())
    if np.all(sample.kept == 1):
        z = normalised(z, sample.expected_counts)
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
