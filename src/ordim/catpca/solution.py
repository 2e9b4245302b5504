"""From quantifications to components: eigenvalues, loadings and the rule that scores people."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ordim.catpca.columns import QuantifiedItems, columns_of
from ordim.catpca.counting import BurtTables, RowSource
from ordim.catpca.kernels import sum_entries, sums_by_bin
from ordim.catpca.levels import OptimalScaling
from ordim.catpca.solver import ALSSettings, Quantification
from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.axes import leading_axes
from ordim.core.counts import category_starts
from ordim.core.moments import smooth

_ROUNDING = 1e-9
# People are sorted by their squared score into bins that are 2 % wide, from 2⁻¹⁶ to 2³².
_BINS_PER_DOUBLING = 32
_DOUBLINGS = (-16, 32)
SHARE_STEPS = 100


@dataclass(frozen=True, eq=False)
class ExtremeResponses:
    """The people, their weights and scores, by end of the scales and by the share of answers at it."""

    people: Floats
    weights: Floats
    scores: Floats


@dataclass(frozen=True, eq=False)
class UnrotatedSolution:
    """Unrotated components, with scores of mean 0 and variance 1.

    Attributes
    ----------
    varies
        Which items vary among the people in the fit.
    correlations
        The pairwise correlations of the `columns`, with NaN where one is unknown.
    n_unknown
        The number of pairs of items whose correlation had to be inferred.
    eigenvalues
        All of them, descending.
    loadings
        For each of the `columns`, its correlation with each dimension.
    coefficients, offset
        The scores are `passive_sums` of the coefficients, less the offset.
    concentration
        Two rows of shares of each dimension's sum of squares: that of the most extreme who are together
        under 1 % of the people, and that of the most extreme 5 %. Both count at least one person.
    """

    counts: BurtTables
    scaling: OptimalScaling
    quantified: Quantification
    columns: QuantifiedItems
    varies: Bools
    correlations: Floats
    n_unknown: int
    eigenvalues: Floats
    loadings: Floats
    coefficients: Floats
    offset: Floats
    concentration: Floats
    ends: ExtremeResponses


def solve(
    answers: RowSource,
    counts: BurtTables,
    scaling: OptimalScaling,
    quantified: Quantification,
    settings: ALSSettings,
    groups: Ints,
    positions: Floats,
) -> UnrotatedSolution:
    """The solution for these counts and quantifications.

    For each category of `answers`, `groups` gives its place in the counts, and `positions` what it adds
    to a person's shares at the ends of the scales.
    """
    columns = columns_of(scaling, quantified.quantifications, counts.margins)
    varies = columns.scores.power(2) @ counts.margins > 0
    observed = columns.correlations(counts.plain)
    correlations, n_unknown = _known_correlations(observed, varies, settings)

    root = np.sqrt(scaling.item_weights)[columns.items, None]
    eigenvalues, vectors = leading_axes(root * correlations * root.T)
    eigenvalues[np.abs(eigenvalues) < _ROUNDING * eigenvalues[0]] = 0.0
    leading = eigenvalues[: settings.n_components]
    score_weights = root * vectors[:, : len(leading)] / np.sqrt(np.where(leading > 0, leading, np.inf))
    coefficients = columns.scores.T @ score_weights

    describe = partial(_describe_scores, coefficients[groups], positions, scaling.item_weights)
    products, people, squares, by_end = answers.total(describe)
    end_people, end_weights, firsts = by_end[..., 0], by_end[..., 1], by_end[..., 2:]
    weight = end_weights[0].sum()
    mean = firsts[0].sum(axis=0) / weight
    # Missing answers leave the scores a little off centre and correlated.
    whitening = _inverse_root(products / weight - np.outer(mean, mean))
    return UnrotatedSolution(
        counts=counts,
        scaling=scaling,
        quantified=quantified,
        columns=columns,
        varies=np.bincount(columns.items, varies) > 0,
        correlations=observed,
        n_unknown=n_unknown,
        eigenvalues=eigenvalues,
        loadings=correlations @ score_weights,
        coefficients=coefficients @ whitening,
        offset=mean @ whitening,
        concentration=_concentration(people, squares),
        ends=ExtremeResponses(end_people, end_weights, (firsts - end_weights[..., None] * mean) @ whitening),
    )


def passive_sums(answers: Answers, coefficients: Floats, item_weights: Floats) -> Floats:
    """The sum of the coefficients of each row's answers, scaled up to all the items."""
    starts = category_starts(answers.sizes)[:-1]
    n_sums = coefficients.shape[1]
    # The next sum is the weight of the items that were answered.
    spare = np.zeros((len(coefficients), -(n_sums + 1) % 3))
    entries = np.column_stack([coefficients, np.repeat(item_weights, answers.sizes), spare])
    # Each item's entries are preceded by zeros, which is where the missing code then points.
    padded = np.ascontiguousarray(np.insert(entries, starts, 0.0, axis=0))
    codes = np.ascontiguousarray(answers.codes, dtype=np.int32)
    sums = sum_entries(codes, starts + np.arange(1, len(starts) + 1), padded)
    answered = sums[:, n_sums, None]
    return sums[:, :n_sums] * (item_weights.sum() / np.where(answered > 0, answered, np.inf))


def _known_correlations(correlations: Floats, varies: Bools, settings: ALSSettings) -> tuple[Floats, int]:
    """The matrix with zeros for the columns that do not vary, and its unknown entries inferred."""
    correlations = np.where(varies & varies[:, None], correlations, 0.0)
    if not np.isnan(correlations).any():
        return correlations, 0
    among = np.ix_(varies, varies)
    proper = smooth(correlations[among], settings.n_components, floor=-np.inf)
    correlations[among] = proper.matrix
    return correlations, proper.n_unknown


def _inverse_root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return vectors / np.sqrt(np.where(values > _ROUNDING, values, np.inf)) @ vectors.T


def _describe_scores(coefficients: Floats, positions: Floats, item_weights: Floats, chunk: Answers) -> Totals:
    """The scores' products, the people and sums of squares by score, and the `ExtremeResponses`."""
    sums = passive_sums(chunk, np.hstack([coefficients, positions]), item_weights)
    scores, shares = np.hsplit(sums, [coefficients.shape[1]])
    steps = np.clip((shares - 1e-9) * SHARE_STEPS + 0.5, 0, SHARE_STEPS).astype(np.intp)
    weighted = scores * chunk.weights[:, None]
    squares = (weighted * scores).T
    each = np.clip(squares / np.where(chunk.counts > 0, chunk.counts, 1), *np.exp2(_DOUBLINGS))
    bins = ((_DOUBLINGS[1] - np.log2(each)) * _BINS_PER_DOUBLING).astype(np.intp)
    n_bins = (_DOUBLINGS[1] - _DOUBLINGS[0]) * _BINS_PER_DOUBLING + 1
    return (
        weighted.T @ scores,
        np.array([np.bincount(row, chunk.counts, n_bins) for row in bins]),
        np.array([np.bincount(row, sizes, n_bins) for row, sizes in zip(bins, squares, strict=True)]),
        sums_by_bin(steps, np.column_stack([chunk.counts, chunk.weights, weighted]), SHARE_STEPS + 1),
    )


def _concentration(people: Floats, squares: Floats) -> Floats:
    n_people = people[0].sum()
    few = np.maximum(1.0, [np.ceil(n_people / 100 - _ROUNDING) - 1, np.floor(n_people / 20 + _ROUNDING)])
    within_few = np.clip(few[:, None, None] - (np.cumsum(people, axis=1) - people), 0, people)
    held = np.sum(within_few * (squares / np.where(people > 0, people, 1)), axis=2)
    return held / np.maximum(squares.sum(axis=1), _ROUNDING)
