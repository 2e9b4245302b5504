"""Weighted sums of standardised answers, for people who left some of them blank.

A blank counts as the answer that a factor model expects, given the person's other answers. The score is
then the expected value of the one that they would have had: the fewer answers, the nearer the mean.
"""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.stored import record

_MOST_FACTORS = 16
_LEAST_UNIQUENESS = 0.05
_CELLS_PER_BLOCK = 500_000


@record("BlankModel")
class BlankModel:
    """Standardised answers as uncorrelated factors with these loadings, plus noise of these variances."""

    loadings: Floats
    uniquenesses: Floats

    def fill(self, standardized: Floats) -> Floats:
        """The answers, with the expected value in place of each NaN."""
        blank = np.isnan(standardized)
        filled = np.where(blank, 0.0, standardized)
        n_items, n_factors = self.loadings.shape
        evidence = self.loadings / self.uniquenesses[:, None]
        information = (evidence[:, :, None] * self.loadings[:, None, :]).reshape(n_items, -1)
        incomplete = np.flatnonzero(blank.any(axis=1))
        step = max(1, _CELLS_PER_BLOCK // max(n_items, n_factors**2))
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            given, gaps = filled[rows], blank[rows]
            precision = (~gaps @ information).reshape(-1, n_factors, n_factors) + np.eye(n_factors)
            factors = np.linalg.solve(precision, (given @ evidence)[:, :, None])[:, :, 0]
            filled[rows] = given + gaps * (factors @ self.loadings.T)
        return filled


def blank_model(correlations: Floats, n_factors: int) -> BlankModel:
    """The leading components, each less the mean of the other eigenvalues, as in probabilistic PCA.

    Every item keeps some noise, so that two near-duplicates cannot turn a small difference between
    their answers into a wild prediction.
    """
    n_factors = min(n_factors, _MOST_FACTORS, len(correlations))
    values, vectors = leading_axes(correlations)
    rest = values[n_factors:].mean() if n_factors < len(values) else values[-1]
    loadings = vectors[:, :n_factors] * np.sqrt(np.maximum(values[:n_factors] - rest, 0))
    return BlankModel(loadings, np.maximum(1 - np.sum(loadings**2, axis=1), _LEAST_UNIQUENESS))


@record("LinearScores")
class LinearScores:
    """All that turns the answers' values into scores.

    Attributes
    ----------
    coefficients
        Items × scores, for the standardised answers.
    """

    means: Floats
    spreads: Floats
    coefficients: Floats
    blanks: BlankModel

    def __call__(self, values: Floats) -> Floats:
        return self.blanks.fill((values - self.means) / self.spreads) @ self.coefficients


def linear_scores(means: Floats, spreads: Floats, correlations: Floats, coefficients: Floats) -> LinearScores:
    """Scores with these coefficients. An item that enters no score does not help to fill blanks either."""
    used = np.flatnonzero(coefficients.any(axis=1))
    among_used = blank_model(correlations[np.ix_(used, used)], coefficients.shape[1])
    loadings, uniquenesses = np.zeros((len(means), among_used.loadings.shape[1])), np.ones(len(means))
    loadings[used], uniquenesses[used] = among_used.loadings, among_used.uniquenesses
    return LinearScores(means, spreads, coefficients, BlankModel(loadings, uniquenesses))
