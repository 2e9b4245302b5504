"""From answers to factor scores."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.linear_scores import BlankModel, LinearScores
from ordim.core.rotation import Rotated
from ordim.factor.options import ScoreMethod


def factor_scorer(
    means: Floats, spreads: Floats, loadings: Floats, rotated: Rotated, method: ScoreMethod
) -> LinearScores:
    """The scores on the rotated factors, from the unrotated `loadings` of the standardised answers.

    A further factor, the random intercept, is estimated from each person's answers without shrinkage, and
    taken out of them. So a higher level changes no score.
    """
    n_factors, model = len(rotated.score_matrix), BlankModel(loadings, 1 - np.sum(loadings**2, axis=1))
    evidence = loadings / model.uniquenesses[:, None]
    has_prior = np.arange(evidence.shape[1]) >= (0 if method == "regression" else n_factors)
    information = loadings.T @ evidence + np.diag(has_prior)
    coefficients = evidence @ np.linalg.pinv(information, rtol=1e-12, hermitian=True)[:, :n_factors]
    if (intercept := loadings[:, n_factors:]).any():
        level = np.linalg.solve(loadings @ loadings.T + np.diag(model.uniquenesses), intercept)
        coefficients -= level @ (intercept.T @ coefficients) / (intercept.T @ level)
    return LinearScores(means, spreads, coefficients @ rotated.score_matrix, model)
