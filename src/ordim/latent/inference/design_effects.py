"""By how much weights and clusters inflate likelihood ratios, after Rao and Scott (1981, 1984).

A clustering effect is a variance under the design over that under the weights alone. It is at least 1, and
strata alone earn no discount, as they do little for associations.
"""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg, sparse

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats, Ints
from ordim.core.design import People, degrees_of_freedom
from ordim.core.ranks import mid_ranks
from ordim.core.variance import variances
from ordim.latent.data.cells import indicators
from ordim.latent.data.patterns import ResponsePatterns, UnmergedRows

_MOST_ITEMS = 30
_FLOATS_PER_BLOCK = 1_000_000
# Every fit of the same answers asks for their effect several times.
_known_effects: WeakKeyDictionary[Answers, float] = WeakKeyDictionary()


def has_clusters(answers: AnswerSource) -> bool:
    return answers.design is not None and answers.design.clusters is not None


def kish_effect(answers: AnswerSource) -> float:
    """The factor by which weights that are mere noise inflate variances and likelihood ratios."""
    effect = answers.n_respondents / answers.n_effective
    return effect if effect > 1 + 1e-9 else 1.0


def clustering_effect(answers: AnswerSource) -> float:
    """The mean clustering effect of the covariances of the items' mid-ranks.

    A further class or trait explains associations, on which clusters act far less than on margins. No model
    is needed, so that models of all sizes are judged on one scale.
    """
    if not (isinstance(answers, Answers) and has_clusters(answers)):
        return 1.0
    if answers not in _known_effects:
        some = answers.select(np.argsort(answers.names)[:: -(-len(answers.items) // _MOST_ITEMS)])
        ranks = [mid_ranks(margin) for margin in some.margins()]
        deviations = np.vstack([chunk.lookup(ranks, missing=0.0) for chunk in some.chunks()])
        effects = _product_ratios(UnmergedRows(answers, np.arange(answers.n_rows)), deviations)
        _known_effects[answers] = max(1.0, float(effects.mean()))
    return _known_effects[answers]


def variance_ratios(people: UnmergedRows | None, terms: Callable[[Ints], Floats], n_terms: int) -> Floats:
    """For sums of patterns × `terms` of mean 0: their variances under the design over those without it."""
    if people is None:
        return np.ones(n_terms)
    with_design, without = (
        variances(sample, partial(people.contributions, terms), max(1, _FLOATS_PER_BLOCK // n_terms))
        for sample in (people.answers, People(people.answers.counts, None))
    )
    return np.divide(with_design, without, out=np.ones(n_terms), where=(without > 0) & (with_design > 0))


def _product_ratios(people: UnmergedRows, values: Floats) -> Floats:
    """Those of the product of each pair of these patterns × items `values`, or of a single item's square."""
    weights, n_items = np.bincount(people.patterns, people.answers.weights), values.shape[1]
    first, second = np.triu_indices(n_items, min(1, n_items - 1))
    means = ((values.T * weights) @ values)[first, second] / weights.sum()

    def products(patterns: Ints) -> Floats:
        own = values[patterns]
        return own.take(first, axis=1) * own.take(second, axis=1) - means

    return variance_ratios(people, products, len(first))


def gain_effect(rows: ResponsePatterns, gains: Floats) -> float:
    """The design effect of a gain in log-likelihood: that of the people on whom the two models disagree."""
    weights, disagreements = rows.answers.weights, gains**2 + 1e-12
    centred = (gains - np.average(gains, weights=weights))[:, None]
    of_weights = rows.squared_weights @ disagreements / (weights @ disagreements)
    return float(of_weights * variance_ratios(rows.respondents, centred.__getitem__, 1)[0])


def pair_effects(people: UnmergedRows, residuals: Floats) -> Floats:
    """Items × items: the clustering effect of each association between these patterns × items `residuals`."""
    effects = np.ones((residuals.shape[1],) * 2)
    effects[np.triu_indices(len(effects), 1)] = _product_ratios(people, residuals)
    return np.maximum(effects, effects.T)


def table_effect(patterns: ResponsePatterns, probabilities: Floats) -> float:
    """The clustering effect of what a table's cells hold beyond its margins, which every model fits."""
    people, weights = patterns.respondents, patterns.answers.weights
    if people is None or (design := people.answers.design) is None or design.clusters is None:
        return 1.0
    roots = np.sqrt(probabilities + 1e-100)
    margins = linalg.orth(indicators(patterns.answers).toarray() * roots[:, None])
    _, first, cluster = np.unique(design.clusters, return_index=True, return_inverse=True)
    tables = sparse.csr_array((people.answers.weights, (cluster, people.patterns)))

    def contributions(clusters: Ints) -> Floats:
        own = tables[clusters].toarray()
        residuals = (own - np.outer(own.sum(axis=1), weights / weights.sum())) / roots
        return residuals - residuals @ margins @ margins.T

    sample = People(np.ones(len(first)), design.take(first))
    with_design = variances(sample, contributions, max(1, _FLOATS_PER_BLOCK // len(roots))).sum()
    without = patterns.squared_weights / roots**2 @ (1 - np.sum(margins**2, axis=1))
    return max(1.0, float(with_design / without)) if without > 1e-6 else 1.0


def sample_statistics(answers: AnswerSource) -> dict[str, float]:
    """What the table of fit says of the weights and the design."""
    found: dict[str, float] = {}
    if kish_effect(answers) > 1 or has_clusters(answers):
        found["effective respondents"] = answers.n_effective / clustering_effect(answers)
    if isinstance(answers, Answers) and answers.design is not None:
        found["design degrees of freedom"] = round(degrees_of_freedom(answers))
    return found
