"""Whether the correlations that some factors leave are more than chance.

Each is divided by its standard error. Were the factors enough, that matrix would be noise, whose largest
eigenvalue has a known limit (Tracy and Widom's law).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigvalsh, orth

from ordim.core.arrays import Floats
from ordim.factor.correlations import SampleCorrelations
from ordim.factor.statistics import model_freedom, typical_n
from ordim.measures.rare_answers import normalised

_LEAST_NOISE = 0.05
# A personal level never acts on all items quite equally. Loadings that vary by this share make no factor.
_UNEVENNESS = 0.2


@dataclass(frozen=True, eq=False)
class Residuals:
    """What some factors leave of each correlation.

    Attributes
    ----------
    values, precisions
        The residuals, and the inverses of their sampling variances. Both are 0 for an unknown pair.
    noise
        Each item's variance apart from the factors, with that which its coarse answers add.
    effects
        The design effects, which `precisions` allow for.
    """

    values: Floats
    precisions: Floats
    noise: Floats
    effects: Floats


def residuals_of(sample: SampleCorrelations, loadings: Floats) -> Residuals:
    known, implied = sample.known, loadings @ loadings.T
    noise = np.maximum(1 / sample.kept - np.diag(implied), _LEAST_NOISE)
    n_pairs = np.maximum(sample.plain.n_shared - 1, 1)
    # The factors' own sampling error leaves the residuals only so far as all pairs share their people.
    unshared = np.clip(1 - n_pairs / np.sqrt(np.outer(np.diag(n_pairs), np.diag(n_pairs))), 0, 1)
    whole, plain = np.outer(sample.kept, sample.kept), np.outer(noise, noise)
    variances = plain + unshared * np.maximum((1 - whole * implied**2) ** 2 / whole - plain, 0)
    effects = np.ones_like(whole)
    if sample.design:
        effects = sample.design.effects(loadings * np.sqrt(sample.kept)[:, None], noise * sample.kept)
    values = np.where(known, sample.observed - implied, 0.0)
    return Residuals(values, known * n_pairs / (variances * effects), noise, effects)


def n_standing_out(
    sample: SampleCorrelations, left: Residuals, loadings: Floats, intercept: Floats | None
) -> int:
    """How many eigenvalues of what the factors have `left` exceed chance at the 1 % level.

    `intercept` holds the loadings of a random intercept beside the factors, if there is one.
    """
    n_items, n_factors = loadings.shape
    if model_freedom(n_items, n_factors) - (intercept is not None) <= 0:
        return 0
    if intercept is not None:
        loadings = np.column_stack([loadings, intercept])
    if not loadings.size:
        # Of rare answers, the plain correlations show more surely that something is shared.
        sample = replace(sample, observed=sample.plain.correlations, kept=np.ones(n_items))
        left = residuals_of(sample, loadings)
    level = 0.0 if intercept is None else intercept @ intercept
    if level and _eigenvalues(left.values, loadings)[-1] < _UNEVENNESS**2 * level:
        return 0

    z, n_shared = left.values * np.sqrt(left.precisions), sample.plain.n_shared
    n_people = typical_n(np.where(sample.known, n_shared, np.nan))
    if design := sample.design:
        # Wallace's approximation gives a t the tail of a normal variable.
        z = np.sign(z) * np.sqrt((design.freedom - 0.5) * np.log1p(z**2 / design.freedom))
        n_people = design.n_for_eigenvalue(n_people, left.effects[sample.known].mean())
    if np.all(sample.kept == 1):
        z = normalised(z, sample.expected_counts)
    fitted = loadings * np.sqrt(np.diag(n_shared) / left.noise)[:, None]
    return int(np.sum(_eigenvalues(z, fitted) > _chance_limit(n_items - loadings.shape[1], n_people)))


def _eigenvalues(matrix: Floats, fitted: Floats) -> Floats:
    """Those in the directions at right angles to the `fitted` columns, ascending."""
    if fitted.any():
        basis = orth(fitted)
        matrix = matrix - basis @ (basis.T @ matrix)
        matrix -= (matrix @ basis) @ basis.T
    return eigvalsh(matrix)


def _chance_limit(size: int, n_people: float) -> float:
    """What the largest eigenvalue of √(n − 1)·(R − I) exceeds in about 1 % of samples of unrelated items.

    The form is Tracy and Widom's. The two constants, which allow for the fixed diagonal, were set by
    simulating 2 to 30 normal items among 10 or more people.
    """
    free = max(size - 1.5, 0.5)
    ratio = np.sqrt(free / max(n_people - 1, 1))
    return float(np.sqrt(free) * (2 + ratio) + 1.6 * size ** (-1 / 6) * np.cbrt(1 + ratio))
