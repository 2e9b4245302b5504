"""Polychoric correlations by the two-step method (Olsson, 1979)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats, Ints
from ordim.core.counts import burt_table, categories_of, item_pairs, two_way_tables
from ordim.measures.bivariate_normal import cell_derivatives, cell_probabilities

LIMIT = 0.9999
"""The largest correlation that is returned. The likelihood of a table may rise all the way to 1."""
_MAX_STEPS = 60
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class PairedItems:
    """Equally shaped two-way tables, with the margins of everybody who answered each of the items."""

    tables: Floats
    row_margins: Floats
    column_margins: Floats


def polychoric_matrix(answers: AnswerSource) -> Floats:
    """The polychoric correlations of all items, not smoothed.

    An item's thresholds come from everybody who answered it, and a correlation from those who answered
    both. It is NaN where either item does not vary among them.
    """
    table = burt_table(answers)
    matrix = np.full((len(answers.sizes),) * 2, np.nan)
    np.fill_diagonal(matrix, 1.0)
    for first, second, (pairs,) in paired_items([table], answers.sizes):
        matrix[first, second] = matrix[second, first] = polychoric(pairs)
    return matrix


def paired_items(tables: list[Floats], sizes: Ints) -> Iterator[tuple[Ints, Ints, list[PairedItems]]]:
    """Runs of item pairs, with their counts in each Burt table.

    Categories without weight in the first table are dropped, and so are pairs in which an item does not
    vary among those who answered both.
    """
    used = np.diag(tables[0]) > 0
    if not used.all():
        sizes = np.bincount(np.repeat(np.arange(len(sizes)), sizes)[used], minlength=len(sizes))
        tables = [table[np.ix_(used, used)] for table in tables]
    for first, second in item_pairs(sizes):
        occupied = two_way_tables(tables[0], sizes, first, second) > 0
        varies = (occupied.any(axis=1).sum(axis=1) > 1) & (occupied.any(axis=2).sum(axis=1) > 1)
        first, second = first[varies], second[varies]
        if len(first):
            rows, columns = categories_of(sizes, first), categories_of(sizes, second)
            yield (
                first,
                second,
                [
                    PairedItems(
                        two_way_tables(each, sizes, first, second),
                        np.diag(each)[rows],
                        np.diag(each)[columns],
                    )
                    for each in tables
                ],
            )


def polychoric(pairs: PairedItems) -> Floats:
    """The correlation of each pair, by Newton's method inside a shrinking bracket."""
    tables = _without_lone_zeros(pairs.tables)
    rows, columns = _thresholds(pairs.row_margins), _thresholds(pairs.column_margins)
    rho = _first_guess(pairs)
    low, high = np.full(len(rho), -1.0), np.full(len(rho), 1.0)
    moving = np.arange(len(rho))
    for _ in range(_MAX_STEPS):
        now = rho[moving]
        slope, curvature = _likelihood_derivatives(tables[moving], rows[moving], columns[moving], now)
        low[moving] = np.where(slope > 0, now, low[moving])
        high[moving] = np.where(slope < 0, now, high[moving])
        newton = now - slope / np.minimum(curvature, -1e-100)
        inside = (low[moving] <= newton) & (newton <= high[moving]) & (curvature < 0)
        rho[moving] = np.clip(np.where(inside, newton, (low[moving] + high[moving]) / 2), -LIMIT, LIMIT)
        # Newton's method squares the error, so a step of 1e-4 leaves about 1e-8.
        moving = moving[np.abs(rho[moving] - now) > np.where(inside, 1e-4 * (1 - now**2), 1e-9)]
        if not len(moving):
            break
    return rho


def polychoric_error(pairs: PairedItems, squared: PairedItems, rho: Floats) -> Floats:
    """Sandwich standard errors that allow for the estimated thresholds. NaN at the `LIMIT`.

    `squared` holds the same counts with each person's weight squared.
    """
    rows, columns = _thresholds(pairs.row_margins), _thresholds(pairs.column_margins)
    tables = _without_lone_zeros(pairs.tables)
    cells = np.maximum(cell_probabilities(rows, columns, rho), _TINY)
    scores = cell_derivatives(rows, columns, rho)[0] / cells
    n_both = tables.sum(axis=(1, 2))[:, None]
    by_row = n_both * _threshold_influence(scores, rows, columns, rho, pairs.row_margins)
    by_column = n_both * _threshold_influence(scores.swapaxes(1, 2), columns, rows, rho, pairs.column_margins)
    both = squared.tables + (tables - pairs.tables) * (pairs.tables == 0)
    variance = (
        np.sum(both * (scores - by_row[:, :, None] - by_column[:, None, :]) ** 2, axis=(1, 2))
        + np.sum((squared.row_margins - squared.tables.sum(axis=2)) * by_row**2, axis=1)
        + np.sum((squared.column_margins - squared.tables.sum(axis=1)) * by_column**2, axis=1)
    )
    information = -_likelihood_derivatives(tables, rows, columns, rho)[1]
    return np.sqrt(np.abs(variance)) / np.where(
        (np.abs(rho) < LIMIT) & (information > 0), information, np.nan
    )


def normal_scores(margins: Floats) -> Floats:
    """The mean of the latent normal variable within each category."""
    heights = np.pad(_density(_thresholds(margins)), ((0, 0), (1, 1)))
    return -np.diff(heights) * margins.sum(axis=1, keepdims=True) / margins


def _density(x: Floats) -> Floats:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def _thresholds(margins: Floats) -> Floats:
    shares = np.cumsum(margins, axis=1)[:, :-1] / margins.sum(axis=1, keepdims=True)
    return ndtri(np.clip(shares, 1e-15, 1 - 1e-15))


def _without_lone_zeros(tables: Floats) -> Floats:
    """Move half a respondent into the only empty cell of a 2 × 2 table, and keep its margins.

    Such a table would give ±1 however weak the evidence.
    """
    if tables.shape[1:] != (2, 2):
        return tables
    checker = np.array([[1.0, -1.0], [-1.0, 1.0]])
    empty = tables == 0
    direction = np.sum(empty * checker, axis=(1, 2), keepdims=True) * checker
    smallest_donor = np.min(np.where(direction < 0, tables, np.inf), axis=(1, 2), keepdims=True)
    lone = empty.sum(axis=(1, 2), keepdims=True) == 1
    return tables + lone * direction * np.minimum(0.5, smallest_donor / 2)


def _first_guess(pairs: PairedItems) -> Floats:
    """The estimate that is exact to first order in the correlation."""
    x, y = normal_scores(pairs.row_margins), normal_scores(pairs.column_margins)
    covariance = np.einsum("pab,pa,pb->p", pairs.tables, x, y) / pairs.tables.sum(axis=(1, 2))
    kept = np.average(x**2, 1, pairs.row_margins) * np.average(y**2, 1, pairs.column_margins)
    return np.clip(covariance / kept, -0.9, 0.9)


def _likelihood_derivatives(
    tables: Floats, rows: Floats, columns: Floats, rho: Floats
) -> tuple[Floats, Floats]:
    cells = cell_probabilities(rows, columns, rho)
    first, second = cell_derivatives(rows, columns, rho)
    usable = cells > np.where(np.abs(rho) > 0.5, _TINY, 1e-16)[:, None, None]
    scores = np.divide(first, cells, out=np.zeros_like(cells), where=usable)
    bends = np.divide(second, cells, out=np.zeros_like(cells), where=usable)
    slope, curvature = (
        np.einsum("pab,pab->p", tables, scores),
        np.einsum("pab,pab->p", tables, bends - scores**2),
    )
    # An answer in a cell without any probability shows that the correlation has gone too far.
    too_far = np.any(~usable & (tables > 0), axis=(1, 2))
    return np.where(too_far, -rho, slope), np.where(too_far, 0.0, curvature)


def _threshold_influence(scores: Floats, own: Floats, other: Floats, rho: Floats, margins: Floats) -> Floats:
    """How much an answer in each category lowers the mean score, by moving the item's thresholds."""
    r = rho[:, None, None]
    below = ndtr((other[:, None, :] - r * own[:, :, None]) / np.sqrt(1 - r**2))
    given_threshold = np.diff(below, axis=2, prepend=0, append=1)
    pull = -np.sum(np.diff(scores, axis=1) * given_threshold, axis=2)
    lies_below = np.arange(margins.shape[1])[:, None] <= np.arange(own.shape[1])
    moves = (lies_below - ndtr(own)[:, None, :]) / margins.sum(axis=1)[:, None, None]
    return np.einsum("pat,pt->pa", moves, pull)
