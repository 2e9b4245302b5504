"""Items as the objects of a map."""

from functools import partial

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.measures.association import Measure, association, n_shared
from ordim.measures.dissimilarity import MIN_SHARED, Metric, summed_gaps

_ASSOCIATIONS: dict[str, Measure] = {
    "kendall": "tau_b",
    "spearman": "spearman",
    "gamma": "gamma",
    "tau_c": "tau_c",
    "somers": "somers_symmetric",
}


def item_dissimilarities(answers: Answers, measure: str) -> Floats:
    """Items by items, over the respondents who answered both. Sums over respondents become means."""
    if measure in _ASSOCIATIONS:
        distances = 1 - association(answers, _ASSOCIATIONS[measure]).to_numpy()
    else:
        gaps, totals = answers.total(partial(_sums, metric=Metric.of(answers, measure)))
        means = np.divide(gaps, totals, out=np.zeros(gaps.shape), where=totals > 0)
        distances = means if measure in ("manhattan", "braycurtis") else np.sqrt(means)
    distances[n_shared(answers) < MIN_SHARED - 1e-9] = np.nan
    np.fill_diagonal(distances, 0.0)
    return distances


def preferences(standardised: Floats, points: Floats) -> Floats:
    """Each respondent's mean of the answered items' points, weighted by their standardised mid-ranks."""
    n_answered = np.count_nonzero(~np.isnan(standardised), axis=1)
    return np.nan_to_num(standardised) @ points / np.maximum(n_answered, 1)[:, None]


def _sums(answers: Answers, metric: Metric) -> Totals:
    profiles = metric.profiles(answers)
    answered = (~np.isnan(profiles)).astype(float)
    weights = answers.weights[:, None]
    if metric.measure in ("manhattan", "braycurtis"):
        weighted: Floats = profiles * weights
        gaps = summed_gaps(weighted.T, weighted.T, 1)
    else:
        weighted = profiles * np.sqrt(weights)
        gaps = summed_gaps(weighted.T, weighted.T, 2)
    if metric.measure != "braycurtis":
        return gaps, answered.T @ (answered * weights)
    own = np.nan_to_num(weighted).T @ answered
    return gaps, own + own.T
