"""Means, spreads and pairwise correlations of items that may be continuous."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ordim.core.answers import MAX_CATEGORIES, Answers, AnswerSource, Totals
from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.cancelling import checkpoint
from ordim.core.counts import burt_table, item_pairs, two_way_tables
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note, caution
from ordim.core.ranks import mid_ranks
from ordim.core.text import counted

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted moments. Each uses everybody who answered the item, or both items of the pair.

    Attributes
    ----------
    spreads
        Standard deviations, with divisor n.
    correlations
        NaN where fewer than three people answered both items, or where their answers do not vary.
    n_shared
        Kish's effective number of people behind each correlation.
    weights
        The total weight of each item's answers.
    """

    means: Floats
    spreads: Floats
    correlations: Floats
    n_shared: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class SmoothedMatrix:
    """A usable correlation matrix, and what was wrong with the one that it came from."""

    matrix: Floats
    n_unknown: int
    smallest_eigenvalue: float
    smoothed: bool

    def notes(self) -> list[Note]:
        notes = inferred_notes(self.n_unknown)
        if self.smoothed:
            text = (
                f"The correlation matrix was not positive definite (smallest eigenvalue "
                f"{self.smallest_eigenvalue:z.2g}), and was smoothed. Few respondents, missing answers, "
                "rare answers, duplicate items or centring on each respondent's mean cause this."
            )
            notes.append(caution("smoothed-correlations", text))
        return notes


def inferred_notes(n_unknown: int) -> list[Note]:
    text = (
        f"Too few people answered both items, or their answers did not vary, in {counted(n_unknown, 'pair')} "
        "of items. Those correlations were inferred from the rest."
    )
    return [caution("inferred-correlations", text)] if n_unknown else []


def pearson_moments(source: AnswerSource) -> Moments:
    """The moments of the answers' values, in one pass."""
    n_items = len(source.items)
    require_memory(160 * n_items**2, f"Correlating {n_items:,} items", "Choose fewer items.")
    # Sums about a central answer keep their digits, however far the values lie from 0.
    centres = np.array([item.values[item.size // 2] for item in source.items])
    return moments_from_sums(source.total(value_sums), centres)


def spearman_moments(source: AnswerSource) -> Moments:
    """The moments of the mid-ranks. For a correlation, those who answered both items are ranked anew.

    That takes the two-way counts. If an item has too many distinct values for those, every item is ranked
    only once, among all who answered it, which differs a little where answers are missing.
    """
    ranks = [mid_ranks(margin) for margin in source.margins()]
    moments = moments_from_sums(source.total(partial(pair_sums, ranks)), np.zeros(len(ranks)))
    if source.sizes.max() > MAX_CATEGORIES:
        return moments
    counts, correlations = burt_table(source), moments.correlations.copy()
    for first, second in item_pairs(source.sizes):
        checkpoint()
        known = ~np.isnan(correlations[first, second])
        if known.any():
            i, j = first[known], second[known]
            correlations[i, j] = correlations[j, i] = _spearman(two_way_tables(counts, source.sizes, i, j))
    return replace(moments, correlations=correlations)


def value_sums(answers: Answers) -> Totals:
    """The `pair_sums` of the values, less each item's central one."""
    return pair_sums([item.values - item.values[item.size // 2] for item in answers.items], answers)


def pair_sums(tables: Sequence[Floats], answers: Answers) -> Totals:
    """For each pair of items, sums over those who answered both. They add up over sets of rows.

    `tables` hold the categories' values. The sums are those of the weights, of the squared weights, and
    of the first item's values, its squares and the two items' products.
    """
    values, root = answers.lookup(tables, missing=0.0), np.sqrt(answers.weights)[:, None]
    answered, weighted = (answers.codes >= 0) * root, values * root
    weights = squared_weights = answered.T @ answered
    if answers.has_survey_weights:
        each = np.divide(answers.weights, answers.counts, out=np.zeros(len(root)), where=answers.counts > 0)
        squared_weights = answered.T @ (answered * each[:, None])
    firsts, squares = weighted.T @ answered, (weighted * values).T @ answered
    return weights, squared_weights, firsts, squares, weighted.T @ weighted


def moments_from_sums(sums: Totals, centres: Floats) -> Moments:
    """The moments, from the `pair_sums` of the values less `centres`."""
    weights, squared_weights, firsts, squares, products = sums
    divisor = np.where(weights > 0, weights, np.inf)
    means, mean_squares = firsts / divisor, squares / divisor
    variances = np.maximum(mean_squares - means**2, 0)
    n_shared = weights**2 / np.where(weights > 0, squared_weights, np.inf)
    varies = variances > 1e-12 * mean_squares
    # Two people always give 1 or -1.
    known = varies & varies.T & (n_shared > 2 + _ROUNDING)
    spreads = np.sqrt(variances)
    correlations = (products / divisor - means * means.T) / np.where(known, spreads * spreads.T, np.nan)
    np.fill_diagonal(correlations, 1.0)
    means, spreads, weights = (np.diag(each).copy() for each in (means, spreads, weights))
    return Moments(centres + means, spreads, np.clip(correlations, -1, 1), n_shared, weights)


def smooth(correlations: Floats, n_factors: int, floor: float = 0.0) -> SmoothedMatrix:
    """Make a correlation matrix of pairwise estimates.

    An unknown (NaN) entry becomes what `n_factors` common factors of the others imply. Eigenvalues
    below `floor` are then raised to it, and the diagonal is scaled back to 1.
    """
    require_known(correlations)
    unknown = np.isnan(correlations)
    matrix = _inferred(correlations, n_factors) if unknown.any() else correlations
    smallest = float(np.linalg.eigvalsh(matrix)[0])
    smoothed = smallest < floor - _ROUNDING
    if smoothed:
        values, vectors = np.linalg.eigh(matrix)
        root = vectors * np.sqrt(np.maximum(values, floor))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        matrix = root @ root.T
    return SmoothedMatrix(matrix, int(unknown.sum()) // 2, smallest, smoothed)


def require_known(correlations: Floats) -> None:
    if np.isnan(correlations).sum() == correlations.size - len(correlations):
        raise InputError(
            "No two items can be correlated: that needs three people who answered both, and not alike."
        )


def components(matrix: Floats, n_components: int) -> tuple[Floats, Floats]:
    """All the eigenvalues, and the leading vectors. Refuses a component that has no variance."""
    values, vectors = leading_axes(matrix)
    rank = int(np.sum(values > _ROUNDING * values[0]))
    if n_components > rank:
        raise InputError(
            f"Too many dimensions: {n_components}, where the answers span {rank}. Ask for {rank} or fewer."
        )
    return np.where(values > _ROUNDING * values[0], values, 0.0), vectors[:, :n_components]


def _inferred(correlations: Floats, n_factors: int) -> Floats:
    """Iterated principal axes, which refit the unknown entries along with the communalities."""
    free = np.isnan(correlations) | np.eye(len(correlations), dtype=bool)
    matrix = np.where(free, 0.0, correlations)
    values, vectors = leading_axes(matrix)
    vectors, shift = vectors[:, :n_factors], -values[-1]
    for _ in range(200):
        checkpoint()
        # The axes move little, so one power step follows them. The shift keeps it off the negative ones.
        basis = np.linalg.qr(matrix @ vectors + shift * vectors).Q
        values, turn = np.linalg.eigh(basis.T @ matrix @ basis)
        vectors = basis @ turn
        implied = np.clip(((vectors * np.maximum(values, 0)) @ vectors.T)[free], -1, 1)
        change = np.abs(implied - matrix[free]).max()
        matrix[free] = implied
        if change < 1e-4:
            break
    np.fill_diagonal(matrix, 1.0)
    return (matrix + matrix.T) / 2


def _spearman(tables: Floats) -> Floats:
    rows, columns = tables.sum(axis=2), tables.sum(axis=1)
    x, y = mid_ranks(rows), mid_ranks(columns)
    spreads = np.sqrt(np.sum(rows * x**2, axis=1) * np.sum(columns * y**2, axis=1))
    return np.clip(np.einsum("pi,pij,pj->p", x, tables, y) / spreads, -1, 1)
