"""Standard errors, intervals and tests of polychoric correlations.

An interval holds the correlations that a likelihood-ratio test does not reject, so it leaves out 0 exactly
when p says so. It keeps its width where the likelihood is flat or lopsided, as a symmetric one does not.
"""

import numpy as np
from scipy.special import ndtr, xlogy

from ordim.core.arrays import Floats, Ints
from ordim.measures.bivariate_normal import cell_derivatives, cell_probabilities
from ordim.measures.polychoric import (
    LIMIT,
    Estimates,
    PairedItems,
    falling_root,
    likelihood_derivatives,
    thresholds,
)

_TINY = 1e-300


def polychoric_inference(pairs: PairedItems, squared: PairedItems, found: Estimates, reach: float) -> Floats:
    """Rows of standard errors, lower and upper ends, and z. The ends are `reach` normal deviates away.

    `squared` holds the same counts with each person's weight squared. An error is NaN at the `LIMIT`.
    """
    rho, rows, columns = found.rho, thresholds(pairs.row_margins), thresholds(pairs.column_margins)
    information = found.prior + np.maximum(-likelihood_derivatives(pairs.tables, rows, columns, rho)[1], 0)
    information = np.where((np.abs(rho) < LIMIT) & (information > 0), information, np.nan)
    # How far the likelihood overstates the evidence: by the sandwich, and at least by the uneven weights.
    sandwich = _score_variance(pairs, squared, rho) / information
    overstated = np.fmax(sandwich, squared.tables.sum(axis=(1, 2)) / pairs.tables.sum(axis=(1, 2)))
    errors = np.sqrt(np.where(found.prior > 0, overstated, sandwich) / information)

    def log_likelihood(which: Ints, at: Floats) -> Floats:
        cells = np.maximum(cell_probabilities(rows[which], columns[which], at), _TINY)
        return xlogy(pairs.tables[which], cells).sum(axis=(1, 2))

    # The prior lowers the peak and nothing else, so it can only widen an interval.
    each = np.arange(len(rho))
    peak = log_likelihood(each, rho) - found.prior * rho**2 / 2
    floor = peak - overstated * reach**2 / 2

    def end(side: float) -> Floats:
        def above_floor(which: Ints, outwards: Floats) -> tuple[Floats, Floats]:
            at = side * outwards
            slope = likelihood_derivatives(pairs.tables[which], rows[which], columns[which], at)[0]
            return log_likelihood(which, at) - floor[which], side * slope

        guess = np.tanh(np.arctanh(side * rho) + reach * np.fmin(errors / (1 - rho**2), 0.5))
        outwards = falling_root(above_floor, np.clip(guess, -LIMIT, LIMIT), side * rho, np.ones(len(rho)))[0]
        return side * np.where(outwards < LIMIT, outwards, 1.0)

    gain = np.maximum(peak - log_likelihood(each, np.zeros(len(rho))), 0)
    return np.array([errors, end(-1), end(1), np.sign(rho) * np.sqrt(2 * gain / overstated)])


def _score_variance(pairs: PairedItems, squared: PairedItems, rho: Floats) -> Floats:
    """The variance of the likelihood's slope, which allows for the estimated thresholds."""
    rows, columns = thresholds(pairs.row_margins), thresholds(pairs.column_margins)
    cells = np.maximum(cell_probabilities(rows, columns, rho), _TINY)
    scores = cell_derivatives(rows, columns, rho)[0] / cells
    n_both = pairs.tables.sum(axis=(1, 2))[:, None]
    by_row = n_both * _threshold_influence(scores, rows, columns, rho, pairs.row_margins)
    by_column = n_both * _threshold_influence(scores.swapaxes(1, 2), columns, rows, rho, pairs.column_margins)
    influence = np.where(pairs.tables > 0, scores - by_row[:, :, None] - by_column[:, None, :], 0.0)
    return np.abs(
        np.sum(squared.tables * influence**2, axis=(1, 2))
        + np.sum((squared.row_margins - squared.tables.sum(axis=2)) * by_row**2, axis=1)
        + np.sum((squared.column_margins - squared.tables.sum(axis=1)) * by_column**2, axis=1)
    )


def _threshold_influence(scores: Floats, own: Floats, other: Floats, rho: Floats, margins: Floats) -> Floats:
    """How much an answer in each category lowers the mean score, by moving the item's thresholds."""
    r = rho[:, None, None]
    below = ndtr((other[:, None, :] - r * own[:, :, None]) / np.sqrt(1 - r**2))
    given_threshold = np.diff(below, axis=2, prepend=0, append=1)
    pull = -np.sum(np.diff(scores, axis=1) * given_threshold, axis=2)
    lies_below = np.arange(margins.shape[1])[:, None] <= np.arange(own.shape[1])
    moves = (lies_below - ndtr(own)[:, None, :]) / margins.sum(axis=1)[:, None, None]
    return np.einsum("pat,pt->pa", moves, pull)
