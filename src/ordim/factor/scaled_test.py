"""The test of a maximum-likelihood solution, for answers that are not normal.

The plain chi-square assumes how much the residual correlations vary. Here that is measured, from each
person's influence on them (Satorra and Bentler's scaling), which allows for blanks, weights and the design.
"""

import numpy as np
from scipy.linalg import orth

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.design import degrees_of_freedom
from ordim.core.moments import Moments
from ordim.core.notes import Note, caution
from ordim.core.variance import variances
from ordim.factor.statistics import likelihood_ratio, model_freedom, typical_n
from ordim.measures.chi_squares import chi_square_p
from ordim.measures.rare_answers import FEW

_FEWEST_ROWS = 1000
_CELLS, _CELLS_PER_BLOCK = 10_000_000, 200_000
_UNTESTED = caution("model-not-tested", "The model is not tested, as too few people gave the rarer answers.")


def model_test(
    answers: Answers, moments: Moments, expected_counts: Floats, loadings: Floats
) -> tuple[dict[str, float], list[Note]]:
    """The plain chi-square, that scaled so that a true model gives its degrees of freedom, and its p."""
    n, freedom = typical_n(moments.n_shared), model_freedom(*loadings.shape)
    plain = likelihood_ratio(moments.correlations, loadings, n)
    too_rare = bool(typical_n(expected_counts) < FEW and not np.isnan(plain))
    plain = scaled = p = np.nan if too_rare else plain
    if not np.isnan(plain):
        expected, unevenness = _residual_variance(answers, moments, loadings)
        # Residuals from fitted means, spreads and correlations understate the spread by about three people.
        scaled = plain * freedom / (n * expected) * (n - 3) / n
        p = chi_square_p(scaled / unevenness, freedom / unevenness, degrees_of_freedom(answers))
    figures = {"Model chi-square": plain, "Scaled model chi-square": scaled, "Model p": p}
    return figures, [_UNTESTED] * too_rare


def _residual_variance(answers: Answers, moments: Moments, loadings: Floats) -> tuple[float, float]:
    """The discrepancy that a true model leaves on average, and Satterthwaite's factor for a design."""
    n_items, most = len(loadings), max(_FEWEST_ROWS, _CELLS // len(loadings) ** 2)
    # A sample of the rows would break up clusters.
    rows = answers if answers.design else answers.sample(most, np.random.default_rng(0))
    (pair_weights,) = rows.total(lambda part: ((part.codes.T >= 0) * part.weights @ (part.codes >= 0),))
    # Residuals count in units of the unique deviations, and only at right angles to the loadings.
    scale = 1 / np.sqrt(1 - np.sum(loadings**2, axis=1))
    basis = orth(loadings * scale[:, None])
    per_weight = np.outer(scale, scale) / np.where(pair_weights > 0, pair_weights, np.inf)
    # The uniquenesses take up a part of what is left.
    sizes, axes = np.linalg.eigh((np.eye(n_items) - basis @ basis.T) ** 2)
    absorbed = axes / np.sqrt(np.where(sizes > 1e-9 * sizes[-1], sizes, np.inf))

    def contributions(which: Ints) -> Floats:
        block = rows.take(which)
        x = (
            np.nan_to_num((block.values() - moments.means) / moments.spreads)
            * np.sqrt(block.weights)[:, None]
        )
        halves = (x**2 / 2)[:, :, None] * (1.0 * (block.codes >= 0))[:, None, :]
        influence = x[:, :, None] * x[:, None, :]
        influence -= moments.correlations * (halves + halves.swapaxes(1, 2))
        influence *= per_weight
        influence -= basis @ (basis.T @ influence)
        influence -= (influence @ basis) @ basis.T
        taken_up = np.diagonal(influence, axis1=1, axis2=2) @ absorbed
        return np.hstack([taken_up, influence.reshape(len(x), -1)])

    spread = variances(rows, contributions, max(1, _CELLS_PER_BLOCK // n_items**2))
    # Clusters may differ in a few items only, whose pairs then make up most of the statistic.
    pairs = spread[n_items:].reshape(n_items, n_items)[np.triu_indices(n_items, 1)]
    unevenness = float(np.mean(pairs**2) / pairs.mean() ** 2) if answers.design else 1.0
    # A sample's residuals vary more than everybody's.
    share = rows.n_effective / answers.n_effective
    return float(spread[n_items:].sum() - spread[:n_items].sum()) / 2 * share, unevenness
