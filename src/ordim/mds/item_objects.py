"""Items as the objects of a map."""

from functools import partial

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.core.stored import record
from ordim.estimator.coding import constant_note
from ordim.estimator.result import FitInput
from ordim.mds.matrix_objects import map_objects, matrix_pairs
from ordim.mds.notes import map_notes
from ordim.mds.options import MDSOptions
from ordim.mds.result import NamedObjectMap
from ordim.measures.association import Measure, association, n_shared
from ordim.measures.dissimilarity import MIN_SHARED, Metric, summed_gaps

_ASSOCIATIONS: dict[str, Measure] = {
    "kendall": "tau_b",
    "spearman": "spearman",
    "gamma": "gamma",
    "tau_c": "tau_c",
    "somers": "somers_symmetric",
}


@record("ItemMap")
class ItemMap(NamedObjectMap):
    metric: Metric

    def place(self, answers: Answers) -> Floats:
        """Each respondent's mean of the answered items' points, weighted by their standardised mid-ranks."""
        ranks = self.metric.profiles(answers)
        n_answered = np.count_nonzero(~np.isnan(ranks), axis=1)
        return np.nan_to_num(ranks) @ self.embedding / np.maximum(n_answered, 1)[:, None]


def map_items(given: FitInput, options: MDSOptions) -> ItemMap:
    answers = given.every_row
    if constant := [item.name for item in answers.items if item.size < 2]:
        answers = answers.varying()
    matrix, ones = _item_dissimilarities(answers, options.dissimilarity)[None], np.ones(len(answers.items))
    pairs, point_of = matrix_pairs(matrix, ones, ones, None)
    fitted, percent = map_objects(pairs, answers.names, point_of, ones, options, given.start)
    return ItemMap(
        labels=given.labels(options.n_components, answers.items),
        n_respondents=given.answers.n_respondents,
        notes=(*([constant_note(constant)] if constant else []), *map_notes(fitted, options.level)),
        # A new measurement is ranked among the fitted ones, which the map must therefore keep.
        holds_answers=not all(item.is_rating for item in answers.items),
        degenerate=fitted.degenerate,
        map=fitted,
        objects=tuple(answers.names),
        point_of=point_of,
        stress_percent=percent,
        sources=(),
        metric=Metric.of(answers, "rank"),
    )


def _item_dissimilarities(answers: Answers, measure: str) -> Floats:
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
