"""Items as the objects of a map."""

from functools import partial

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.measures.concordance import COEFFICIENTS
from ordim.measures.dissimilarity import MIN_SHARED, Metric, summed_gaps


def item_dissimilarities(answers: Answers, measure: str) -> Floats:
    """Items by items, over the respondents who answered both. Sums over respondents become means."""
    if measure in COEFFICIENTS:
        raise NotImplementedError
    gaps, totals, shared = answers.total(partial(_sums, metric=Metric.of(answers, measure)))
    means = np.divide(gaps, totals, out=np.zeros(gaps.shape), where=totals > 0)
    distances = means if measure in ("manhattan", "braycurtis") else np.sqrt(means)
    distances[shared < MIN_SHARED] = np.nan
    np.fill_diagonal(distances, 0.0)
    return distances


def preferences(standardised: Floats, points: Floats) -> Floats:
    """Each respondent's mean of the answered items' points, weighted by their standardised mid-ranks."""
    n_answered = np.count_nonzero(~np.isnan(standardised), axis=1)
    return np.nan_to_num(standardised) @ points / np.maximum(n_answered, 1)[:, None]


def _sums(answers: Answers, metric: Metric) -> Totals:
    profiles = metric.profiles(answers)
    answered: Floats = np.where(np.isnan(profiles), 0.0, 1.0)
    weights = answers.weights[:, None]
    if metric.measure in ("manhattan", "braycurtis"):
        weighted = profiles * weights
        gaps = summed_gaps(weighted.T, weighted.T, 1)
    else:
        weighted = profiles * np.sqrt(weights)
        gaps = summed_gaps(weighted.T, weighted.T, 2)
    if metric.measure == "braycurtis":
        totals: Floats = np.nan_to_num(weighted).T @ answered
        totals = totals + totals.T
    else:
        totals = answered.T @ (answered * weights)
    return gaps, totals, answered.T @ (answered * answers.counts[:, None])
