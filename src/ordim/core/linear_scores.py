"""Weighted sums of standardised answers, for people who left some of them blank.

A blank counts as the answer that a factor model expects, given the person's other answers. The score is
then the expected value of the one that they would have had: the fewer answers, the nearer the mean.
"""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.jit import kernel
from ordim.core.stored import record

_MOST_FACTORS = 16
_LEAST_UNIQUENESS = 0.05


@record("BlankModel")
class BlankModel:
    """Standardised answers as uncorrelated factors with these loadings, plus noise of these variances."""

    loadings: Floats
    uniquenesses: Floats

    def fill(self, standardized: Floats) -> Floats:
        """The answers, with the expected value in place of each NaN."""
        filled = np.array(standardized, float, order="C")
        _fill(filled, np.array(self.loadings, order="C"), np.array(self.uniquenesses))
        return filled


@kernel
def _fill(rows: Floats, loadings: Floats, uniquenesses: Floats) -> None:
    """A row's factors have the precision of a complete row, less what its blanks would have told."""
    n_items, n_factors = loadings.shape
    complete, evidence = np.zeros((n_factors, n_factors)), np.zeros((n_factors, n_items))
    for a in range(n_factors):
        complete[a, a] = 1.0
        for j in range(n_items):
            evidence[a, j] = loadings[j, a] / uniquenesses[j]
            for b in range(a + 1):
                complete[a, b] += evidence[a, j] * loadings[j, b]
    root, factors = np.zeros((n_factors, n_factors)), np.zeros(n_factors)
    was_blank, blanks = np.zeros(n_items, np.bool_), np.zeros(n_items, np.int64)
    for i in range(len(rows)):
        row, n_blank, is_new = rows[i], 0, False
        for j in range(n_items):
            is_blank = row[j] != row[j]
            is_new |= is_blank != was_blank[j]
            was_blank[j], blanks[n_blank], n_blank = is_blank, j, n_blank + is_blank
        if not n_blank:
            continue
        for k in range(n_blank):
            row[blanks[k]] = 0.0
        # The Cholesky factor serves the next row too, if that has the same blanks.
        for a in range(n_factors * is_new):
            for b in range(a + 1):
                total = complete[a, b]
                for k in range(n_blank):
                    total -= evidence[a, blanks[k]] * loadings[blanks[k], b]
                for c in range(b):
                    total -= root[a, c] * root[b, c]
                root[a, b] = 1 / np.sqrt(total) if a == b else total * root[b, b]
        for a in range(n_factors):
            total = 0.0
            for j in range(n_items):
                total += evidence[a, j] * row[j]
            for c in range(a):
                total -= root[a, c] * factors[c]
            factors[a] = total * root[a, a]
        for a in range(n_factors - 1, -1, -1):
            for c in range(a + 1, n_factors):
                factors[a] -= root[c, a] * factors[c]
            factors[a] *= root[a, a]
            for k in range(n_blank):
                row[blanks[k]] += factors[a] * loadings[blanks[k], a]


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
