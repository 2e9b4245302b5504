"""From answers to factor scores."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.linear_scores import BlankModel

Scores = Literal["regression", "bartlett"]


def spreads_of(tables: Sequence[Floats], margins: Sequence[Floats]) -> Floats:
    """The standard deviation of each item's category scores, whose mean is 0."""
    return np.sqrt(
        [np.average(table**2, weights=margin) for table, margin in zip(tables, margins, strict=True)]
    )


def score_coefficients(model: BlankModel, n_factors: int, method: Scores) -> Floats:
    """The weights of the standardised answers in the scores on the first `n_factors` uncorrelated factors.

    A further factor, the random intercept, is estimated from each person's answers without shrinkage, and
    taken out of them. So a higher level changes no score.
    """
    evidence = model.loadings / model.uniquenesses[:, None]
    has_prior = np.arange(evidence.shape[1]) >= (0 if method == "regression" else n_factors)
    information = model.loadings.T @ evidence + np.diag(has_prior)
    coefficients = evidence @ np.linalg.pinv(information, rtol=1e-12, hermitian=True)[:, :n_factors]
    if not (intercept := model.loadings[:, n_factors:]).any():
        return coefficients
    level = np.linalg.solve(model.loadings @ model.loadings.T + np.diag(model.uniquenesses), intercept)
    return coefficients - level @ (intercept.T @ coefficients) / (intercept.T @ level)
