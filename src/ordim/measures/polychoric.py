"""Polychoric correlations by the two-step method (Olsson, 1979).

With an empty cell, the likelihood may be nearly flat all the way to ±1, and its maximum then says nothing.
Such a table is thin, and gets a weak normal prior about 0. The prior's slope is finite, so it cannot hold
back a correlation that the answers do push to 1.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.counts import burt_table, categories_of, item_pairs, two_way_tables
from ordim.core.jit import kernel
from ordim.core.notes import Note, caution
from ordim.core.text import counted, listed
from ordim.measures.bivariate_normal import TINY, WEAK, cell_probabilities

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

    @cached_property
    def cuts(self) -> tuple[Floats, Floats]:
        """The thresholds of the rows, and of the columns."""
        return thresholds(self.row_margins), thresholds(self.column_margins)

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
        rows, columns = categories_of(sizes, first), categories_of(sizes, second)
        counts = [
            PairedItems(two_way_tables(t, sizes, first, second), t.diagonal()[rows], t.diagonal()[columns])
            for t in tables
        ]
        given = (
            np.count_nonzero(np.einsum(side, counts[0].tables), axis=0) for side in ("pab->ap", "pab->bp")
        )
        if (varies := np.minimum(*given) > 1).any():
            yield first[varies], second[varies], [each.take(varies) for each in counts]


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
    return _mean_scores(thresholds(margins), margins / margins.sum(axis=1, keepdims=True))


def _mean_scores(cuts: Floats, shares: Floats) -> Floats:
    heights = np.zeros((len(cuts), cuts.shape[1] + 2))
    heights[:, 1:-1] = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    return -np.diff(heights) / shares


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

    def slopes(which: Ints, rho: Floats) -> tuple[Floats, Floats]:
        _, slope, curvature = likelihood_terms(pairs, which, rho)
        return slope - prior[which] * rho, curvature - prior[which]

    return falling_root(slopes, start, np.full(len(start), -1.0), np.ones(len(start)))


def _first_guess(pairs: PairedItems) -> Floats:
    """The estimate that is exact to first order in the correlation."""
    shares = [each / np.einsum("pa->p", each)[:, None] for each in (pairs.row_margins, pairs.column_margins)]
    x, y = map(_mean_scores, pairs.cuts, shares)
    covariance = np.einsum("pab,pa,pb->p", pairs.tables, x, y) / np.einsum("pab->p", pairs.tables)
    kept = np.einsum("pa,pa->p", x**2, shares[0]) * np.einsum("pa,pa->p", y**2, shares[1])
    return np.clip(covariance / kept, -0.9, 0.9)


def likelihood_terms(pairs: PairedItems, which: Ints, rho: Floats) -> tuple[Floats, Floats, Floats]:
    """Some pairs' cell probabilities, and the slope and curvature of their log-likelihoods."""
    cells = cell_probabilities(pairs.cuts[0][which], pairs.cuts[1][which], rho)
    found = np.empty((2, len(rho)))
    _sum_scores(pairs.tables[which], cells, np.ascontiguousarray(rho), found)
    return cells[0], found[0], found[1]


@kernel
def _sum_scores(tables: Floats, cells: Floats, rho: Floats, found: Floats) -> None:
    for p in range(len(rho)):
        least, slope, curvature, is_too_far = TINY if abs(rho[p]) > WEAK else 1e-16, 0.0, 0.0, False
        for a in range(tables.shape[1]):
            for b in range(tables.shape[2]):
                if cells[0, p, a, b] > least:
                    inverse = 1 / cells[0, p, a, b]
                    score = cells[1, p, a, b] * inverse
                    slope += tables[p, a, b] * score
                    curvature += tables[p, a, b] * (cells[2, p, a, b] * inverse - score * score)
                else:
                    # An answer in a cell without any probability shows that the correlation has gone too far.
                    is_too_far |= tables[p, a, b] > 0
        found[0, p], found[1, p] = (-rho[p], 0.0) if is_too_far else (slope, curvature)
