"""Polychoric correlations by the two-step method (Olsson, 1979).

With an empty cell, the likelihood may be nearly flat all the way to ±1, and its maximum then says nothing.
Such a table is thin, and gets a weak normal prior about 0. The prior's slope is finite, so it cannot hold
back a correlation that the answers do push to 1.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.counts import burt_table, categories_of, item_pairs, two_way_tables
from ordim.core.notes import Note, caution
from ordim.core.text import counted, listed
from ordim.measures.bivariate_normal import TINY, cell_derivatives, cell_probabilities

LIMIT = 0.9999
"""The largest correlation that is returned. The likelihood of a table may rise all the way to 1."""
PRIOR_SPREAD = 0.5
# The prior sets in where it would move an estimate by this much, and has its full force at twice that.
_MATTERS = 0.02
_MAX_STEPS = 60


@dataclass(frozen=True, eq=False)
class PairedItems:
    """Equally shaped two-way tables, with the margins of everybody who answered each of the items."""

    tables: Floats
    row_margins: Floats
    column_margins: Floats

    def take(self, which: Ints | Bools) -> "PairedItems":
        return PairedItems(self.tables[which], self.row_margins[which], self.column_margins[which])

    def with_blanks(self) -> Floats:
        """The tables, with a last row and column for those who answered only one of the items."""
        tables = np.pad(self.tables, ((0, 0), (0, 1), (0, 1)))
        tables[:, :-1, -1] = self.row_margins - self.tables.sum(axis=2)
        tables[:, -1, :-1] = self.column_margins - self.tables.sum(axis=1)
        return np.maximum(tables, 0)


@dataclass(frozen=True, eq=False)
class PolychoricEstimates:
    """Correlations, and the precision of each one's prior on the scale of its counts. 0 means none."""

    rho: Floats
    prior: Floats


def polychoric_estimates(answers: AnswerSource) -> PolychoricEstimates:
    """The polychoric correlations of all items, as a matrix that is not smoothed.

    An item's thresholds come from everybody who answered it, and a correlation from those who answered
    both. It is NaN where either item does not vary among them.
    """
    table, n_items = burt_table(answers), len(answers.sizes)
    rho, prior = np.where(np.eye(n_items), 1.0, np.nan), np.zeros((n_items, n_items))
    for first, second, (pairs,) in paired_items([table], answers.sizes):
        found = polychoric(pairs, person_weight(answers))
        rho[first, second] = rho[second, first] = found.rho
        prior[first, second] = prior[second, first] = found.prior
    return PolychoricEstimates(rho, prior)


def thin_notes(is_thin: Bools, names: Sequence[str]) -> list[Note]:
    """A note that names the pairs, of items × items, whose estimate needed the prior."""
    pairs = [f"{names[j]} with {names[k]}" for j, k in np.argwhere(np.triu(is_thin, 1))]
    text = (
        "Thin tables with empty cells leave the polychoric correlation uncertain in "
        f"{counted(len(pairs), 'pair')} of items, where it was drawn towards 0: {listed(pairs)}."
    )
    return [caution("thin-tables", text)] if pairs else []


def person_weight(answers: AnswerSource) -> float:
    """The weight that holds as much information as one person: 1, but for survey weights."""
    return answers.n_respondents / answers.n_effective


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
        checkpoint()
        occupied = two_way_tables(tables[0], sizes, first, second) > 0
        varies = (occupied.any(axis=1).sum(axis=1) > 1) & (occupied.any(axis=2).sum(axis=1) > 1)
        first, second = first[varies], second[varies]
        if len(first):
            rows, columns = categories_of(sizes, first), categories_of(sizes, second)
            cells = rows[:, :, None], columns[:, None, :]
            yield first, second, [PairedItems(t[cells], t[rows, rows], t[columns, columns]) for t in tables]


def polychoric(pairs: PairedItems, unit: float) -> PolychoricEstimates:
    """The correlation of each pair. `unit` is the weight that holds as much information as one person."""
    rho, curvature = _maximum(pairs, _first_guess(pairs), np.zeros(len(pairs.tables)))
    precision = unit / PRIOR_SPREAD**2
    shift = precision * np.abs(rho) / np.maximum(-curvature, 1e-100)
    prior = precision * np.clip(shift / _MATTERS - 1, 0, 1) * np.any(pairs.tables == 0, axis=(1, 2))
    if len(thin := np.flatnonzero(prior)):
        rho[thin] = _maximum(pairs.take(thin), np.clip(rho[thin], -0.9, 0.9), prior[thin])[0]
    return PolychoricEstimates(rho, prior)


def normal_scores(margins: Floats) -> Floats:
    """The mean of the latent normal variable within each category."""
    heights = np.pad(np.exp(-(thresholds(margins) ** 2) / 2) / np.sqrt(2 * np.pi), ((0, 0), (1, 1)))
    return -np.diff(heights) * margins.sum(axis=1, keepdims=True) / margins


def falling_root(
    function: Callable[[Ints, Floats], tuple[Floats, Floats]], start: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """The correlations at which functions fall through 0, by Newton's method inside shrinking brackets.

    `function` gives the values and slopes of those named. The slopes near the roots are returned too.
    """
    rho, low, high, slopes = start.copy(), low.copy(), high.copy(), np.zeros(len(start))
    moving = np.arange(len(rho))
    for _ in range(_MAX_STEPS):
        now = rho[moving]
        value, slope = function(moving, now)
        slopes[moving] = slope
        low[moving] = np.where(value > 0, now, low[moving])
        high[moving] = np.where(value < 0, now, high[moving])
        newton = now - value / np.minimum(slope, -1e-100)
        inside = (low[moving] <= newton) & (newton <= high[moving]) & (slope < 0)
        rho[moving] = np.clip(np.where(inside, newton, (low[moving] + high[moving]) / 2), -LIMIT, LIMIT)
        # Newton's method squares the error, so a step of 1e-4 leaves about 1e-8.
        moving = moving[np.abs(rho[moving] - now) > np.where(inside, 1e-4 * (1 - now**2), 1e-9)]
        if not len(moving):
            break
    return rho, slopes


def thresholds(margins: Floats) -> Floats:
    """Where the normal variable is cut, for items × categories."""
    shares = np.cumsum(margins, axis=1)[:, :-1] / margins.sum(axis=1, keepdims=True)
    return ndtri(np.clip(shares, 1e-15, 1 - 1e-15))


def _maximum(pairs: PairedItems, start: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Where the log-likelihood less the prior's penalty is greatest, and its curvature there."""
    rows, columns = thresholds(pairs.row_margins), thresholds(pairs.column_margins)

    def slopes(which: Ints, rho: Floats) -> tuple[Floats, Floats]:
        slope, curvature = likelihood_derivatives(pairs.tables[which], rows[which], columns[which], rho)
        return slope - prior[which] * rho, curvature - prior[which]

    return falling_root(slopes, start, np.full(len(start), -1.0), np.ones(len(start)))


def _first_guess(pairs: PairedItems) -> Floats:
    """The estimate that is exact to first order in the correlation."""
    x, y = normal_scores(pairs.row_margins), normal_scores(pairs.column_margins)
    covariance = np.einsum("pab,pa,pb->p", pairs.tables, x, y) / pairs.tables.sum(axis=(1, 2))
    kept = np.average(x**2, 1, pairs.row_margins) * np.average(y**2, 1, pairs.column_margins)
    return np.clip(covariance / kept, -0.9, 0.9)


def likelihood_derivatives(
    tables: Floats, rows: Floats, columns: Floats, rho: Floats
) -> tuple[Floats, Floats]:
    """The slope and the curvature of each table's log-likelihood in the correlation."""
    cells = cell_probabilities(rows, columns, rho)
    first, second = cell_derivatives(rows, columns, rho)
    usable = cells > np.where(np.abs(rho) > 0.5, TINY, 1e-16)[:, None, None]
    scores = np.divide(first, cells, out=np.zeros_like(cells), where=usable)
    bends = np.divide(second, cells, out=np.zeros_like(cells), where=usable)
    slope, curvature = (np.einsum("pab,pab->p", tables, each) for each in (scores, bends - scores**2))
    # An answer in a cell without any probability shows that the correlation has gone too far.
    too_far = np.any(~usable & (tables > 0), axis=(1, 2))
    return np.where(too_far, -rho, slope), np.where(too_far, 0.0, curvature)
