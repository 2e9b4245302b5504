"""The test of a maximum-likelihood solution, for answers that are not normal.

The plain chi-square assumes how much the residual correlations vary. Here that is measured, from each
person's influence on them (Satorra and Bentler's scaling), which also allows for blanks and weights.
"""

import numpy as np
from scipy.linalg import orth

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats
from ordim.core.moments import Moments
from ordim.factor.statistics import ChiSquare

_FEWEST_ROWS = 1000
_CELLS, _CELLS_PER_BLOCK = 10_000_000, 200_000


def scaled_test(
    plain: ChiSquare, answers: AnswerSource, moments: Moments, loadings: Floats, n: float
) -> ChiSquare:
    """`plain`, which took the people to be `n`, scaled so that a true model gives its degrees of freedom."""
    if np.isnan(plain.statistic):
        return plain
    n_items = len(loadings)
    rows = answers.sample(max(_FEWEST_ROWS, _CELLS // n_items**2), np.random.default_rng(0))
    given = 1.0 * (rows.codes >= 0)
    z = np.nan_to_num((rows.values() - moments.means) / moments.spreads)
    pair_weights = given.T @ (given * rows.weights[:, None])
    # Residuals count in units of the unique deviations, and only at right angles to the loadings.
    scale = 1 / np.sqrt(1 - np.sum(loadings**2, axis=1))
    basis = orth(loadings * scale[:, None])
    beside = np.eye(n_items) - basis @ basis.T
    # The uniquenesses take up a part of what is left.
    absorbed = np.linalg.pinv(beside**2, rtol=1e-9, hermitian=True)
    per_weight = np.outer(scale, scale) / np.where(pair_weights > 0, pair_weights, np.inf)
    squares = np.divide(rows.weights**2, rows.counts, out=np.zeros(rows.n_rows), where=rows.counts > 0)

    expected, step = 0.0, max(1, _CELLS_PER_BLOCK // n_items**2)
    for start in range(0, rows.n_rows, step):
        x, block = z[start : start + step], slice(start, start + step)
        halves = x[:, :, None] ** 2 * given[block, None, :] / 2
        influence = x[:, :, None] * x[:, None, :] - moments.correlations * (halves + halves.swapaxes(1, 2))
        influence *= per_weight
        influence -= basis @ (basis.T @ influence)
        influence -= (influence @ basis) @ basis.T
        diagonals = np.diagonal(influence, axis1=1, axis2=2)
        lengths = np.sum(influence**2, axis=(1, 2)) - np.sum((diagonals @ absorbed) * diagonals, axis=1)
        expected += squares[block] @ lengths / 2
    # A sample's residuals vary more than everybody's.
    expected *= rows.n_effective / answers.n_effective
    freedom = plain.degrees_of_freedom
    # Residuals from fitted means, spreads and correlations understate the spread by about three people.
    return ChiSquare(plain.statistic * freedom / (n * expected) * (n - 3) / n, freedom)
