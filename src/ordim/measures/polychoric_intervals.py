"""Standard errors, intervals and tests of polychoric correlations.

An interval holds the correlations that a likelihood-ratio test does not reject, so it leaves out 0 exactly
when p says so. It keeps its width where the likelihood is flat or lopsided, as a symmetric one does not.
"""

import numpy as np
from scipy.special import ndtr, xlogy

from ordim.core.arrays import Floats, Ints
from ordim.measures.bivariate_normal import TINY, cell_probabilities
from ordim.measures.polychoric import (
    LIMIT,
    PairedItems,
    PolychoricEstimates,
    falling_root,
    likelihood_terms,
)


def polychoric_inference(
    pairs: PairedItems, found: PolychoricEstimates, score_variance: Floats, least: Floats, reach: Floats
) -> Floats:
    """Rows of standard errors, lower and upper ends, and z. The ends are `reach` normal deviates away.

    The likelihood overstates the evidence by the sandwich, or by `least`. An error is NaN at the `LIMIT`.
    """
    rho, each = found.rho, np.arange(len(found.rho))

    def log_likelihood(which: Ints, at: Floats) -> tuple[Floats, Floats, Floats]:
        """With its slope and its curvature."""
        cells, slope, curvature = likelihood_terms(pairs, which, at)
        return xlogy(pairs.tables[which], np.maximum(cells, TINY)).sum(axis=(1, 2)), slope, curvature

    highest, _, curvature = log_likelihood(each, rho)
    information = found.prior + np.maximum(-curvature, 0)
    information = np.where((np.abs(rho) < LIMIT) & (information > 0), information, np.nan)
    sandwich = score_variance / information
    overstated = np.fmax(sandwich, least)
    errors = np.sqrt(np.where(found.prior > 0, overstated, sandwich) / information)

    # The prior lowers the peak and nothing else, so it can only widen an interval.
    peak = highest - found.prior * rho**2 / 2
    floor = peak - overstated * reach**2 / 2

    def end(side: float) -> Floats:
        def above_floor(which: Ints, outwards: Floats) -> tuple[Floats, Floats]:
            value, slope, _ = log_likelihood(which, side * outwards)
            return value - floor[which], side * slope

        guess = np.tanh(np.arctanh(side * rho) + reach * np.fmin(errors / (1 - rho**2), 0.5))
        outwards = falling_root(above_floor, np.clip(guess, -LIMIT, LIMIT), side * rho, np.ones(len(rho)))[0]
        return side * np.where(outwards < LIMIT, outwards, 1.0)

    gain = np.maximum(peak - log_likelihood(each, np.zeros(len(rho)))[0], 0)
    return np.array([errors, end(-1), end(1), np.sign(rho) * np.sqrt(2 * gain / overstated)])


def score_influence(pairs: PairedItems, rho: Floats) -> Floats:
    """What an answer in each cell `with_blanks` adds to the score, directly and through the thresholds."""
    scores, _ = _cell_scores(pairs, rho)
    return _with_thresholds(pairs, rho, scores, scores)


def estimate_influence(pairs: PairedItems, found: PolychoricEstimates) -> Floats:
    """What an answer in each cell `with_blanks` adds to the estimate, as in Muthén (1984).

    The information is that of the scores' observed products. A thin table's estimate varies as its
    posterior does, where the sandwich would call the least informative table the most precise.
    """
    scores, cells = _cell_scores(pairs, found.rho)
    scores, n_both = np.where(pairs.tables > 0, scores, 0.0), pairs.tables.sum(axis=(1, 2), keepdims=True)
    information = np.sum(pairs.tables * scores**2, axis=(1, 2))
    centred = scores - np.sum(pairs.tables * scores, axis=(1, 2), keepdims=True) / n_both
    as_observed = scores * pairs.tables / (n_both * np.maximum(cells, 1e-100))
    divisor = np.sqrt(information * (information + found.prior))
    divisor = np.where((np.abs(found.rho) < LIMIT) & (divisor > 0), divisor, np.inf)
    return _with_thresholds(pairs, found.rho, centred, as_observed) / divisor[:, None, None]


def _cell_scores(pairs: PairedItems, rho: Floats) -> tuple[Floats, Floats]:
    """The slope of each cell's log probability in the correlation, and that probability."""
    cells, slopes, _ = cell_probabilities(*pairs.cuts, rho)
    cells = np.maximum(cells, TINY)
    return slopes / cells, cells


def _with_thresholds(pairs: PairedItems, rho: Floats, scores: Floats, pulling: Floats) -> Floats:
    """The `scores`, less what an answer takes from the mean of the `pulling` ones by moving thresholds."""
    rows, columns = pairs.cuts
    n_both = pairs.tables.sum(axis=(1, 2))[:, None]
    by_row = n_both * _threshold_influence(pulling, rows, columns, rho, pairs.row_margins)
    by_column = n_both * _threshold_influence(
        pulling.swapaxes(1, 2), columns, rows, rho, pairs.column_margins
    )
    own = np.pad(np.where(pairs.tables > 0, scores, 0.0), ((0, 0), (0, 1), (0, 1)))
    own[:, :-1] -= by_row[:, :, None]
    own[:, :, :-1] -= by_column[:, None, :]
    return own


def _threshold_influence(scores: Floats, own: Floats, other: Floats, rho: Floats, margins: Floats) -> Floats:
    """How much an answer in each category lowers the mean score, by moving the item's thresholds."""
    r = rho[:, None, None]
    below = ndtr((other[:, None, :] - r * own[:, :, None]) / np.sqrt(1 - r**2))
    given_threshold = np.diff(below, axis=2, prepend=0, append=1)
    pull = -np.sum(np.diff(scores, axis=1) * given_threshold, axis=2)
    lies_below = np.arange(margins.shape[1])[:, None] <= np.arange(own.shape[1])
    moves = (lies_below - ndtr(own)[:, None, :]) / margins.sum(axis=1)[:, None, None]
    return np.einsum("pat,pt->pa", moves, pull)
