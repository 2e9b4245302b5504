"""What strata and clusters do to the errors and tests of pairs of items."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.design import Design
from ordim.core.jit import kernel
from ordim.core.ranks import mid_ranks
from ordim.core.variance import Contributions, variances

_TERMS_PER_BLOCK = 250_000


@dataclass(frozen=True, eq=False)
class PairDesign:
    """A sample design, as it bears on pairs of items.

    Attributes
    ----------
    freedom
        The degrees of freedom of those who answered both items. NaN if they are all in one cluster.
    null_effect
        The factor by which the clusters would raise the variance of a correlation of independent items.
    codes, columns
        Each row's codes, and the two columns of them that give its cell in each pair's table.
    """

    people: Answers
    freedom: Floats
    null_effect: Floats
    codes: Ints
    columns: Ints

    @classmethod
    def of(cls, people: Answers, design: Design, n_shared: Floats) -> Self:
        """For all pairs, as items × items."""
        if design.clusters is None:
            n_units, effect = n_shared, np.ones_like(n_shared)
        else:
            n_units, effect = _n_groups(people, design.clusters), _null_effects(people, design.clusters)
        # As in `degrees_of_freedom`, for all the pairs at once.
        in_strata = _n_groups(people, design.strata, design.n_units - 1)
        freedom = np.where(n_units < 2, np.nan, np.clip(in_strata, 1, n_units - 1))
        return cls(people, freedom, effect, people.codes, np.indices(freedom.shape))

    def for_ratings(self, first: Ints, second: Ints) -> Self:
        """For these pairs, in the shape of the totals of `FullTables`."""
        freedom, effect = (each[first, second, None, None] for each in (self.freedom, self.null_effect))
        return replace(self, freedom=freedom, null_effect=effect, columns=self.columns[:, first, second])

    def for_cells(self, j: int, k: int, rows: Ints, cell: Ints) -> Self:
        """For one pair's `OccupiedCells`, which these rows lie in. They count as a table of one column."""
        codes = np.full((self.people.n_rows, 2), [-1, 0], dtype=np.int32)
        codes[rows, 0] = cell
        freedom, effect = self.freedom[j, [k]], self.null_effect[j, [k]]
        return replace(self, freedom=freedom, null_effect=effect, codes=codes, columns=np.array([[0], [1]]))

    def variances(self, influence: Floats, has_blanks: bool) -> Floats:
        """From the influence of a unit of weight in each cell, with a last row and column if `has_blanks`."""
        tables = influence if influence.ndim > 1 else influence[None, :, None]
        tables = tables if has_blanks else np.pad(tables, ((0, 0), (0, 1), (0, 1)))
        contributions = cell_contributions(self.codes, self.people.weights, self.columns, tables)
        found = variances(self.people, contributions, max(1, _TERMS_PER_BLOCK // len(tables)))
        return found.reshape(self.freedom.shape)

    def reach(self, confidence: float) -> Floats:
        """How many standard errors each interval reaches."""
        return stdtrit(self.freedom, (1 + confidence) / 2)

    def p_values(self, t: Floats) -> Floats:
        return 2 * stdtr(self.freedom, -np.abs(t))


def cell_contributions(codes: Ints, weights: Floats, columns: Ints, tables: Floats) -> Contributions:
    """Each row's weight times its cell in each of the `tables`, whose two items `columns` holds."""
    first, second = np.ascontiguousarray(columns)

    def contributions(rows: Ints) -> Floats:
        terms = np.empty((len(rows), len(tables)))
        _look_up(codes[rows], weights[rows], first, second, tables, terms)
        return terms

    return contributions


def _n_groups(people: Answers, groups: Ints, worth: Floats | None = None) -> Floats:
    """Items × items: the number of groups in which somebody answered both, or the sum of their `worth`."""
    order = np.argsort(groups, kind="stable")
    groups, answered = groups[order], people.codes[order] >= 0
    bits, found = np.packbits(answered, axis=1), np.zeros((len(people.items),) * 2)
    for j, rows in enumerate(answered.T):
        checkpoint()
        starts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
        anybody = np.unpackbits(np.bitwise_or.reduceat(bits[rows], starts), axis=1, count=len(found))
        found[j] = anybody.sum(axis=0) if worth is None else worth[groups[rows][starts]] @ anybody
    return found


def _null_effects(people: Answers, clusters: Ints) -> Floats:
    """1 + (m − 1)ρρ′, for clusters of m people and the intraclass correlations of the two items' ranks."""
    others, alike = np.zeros((2, len(people.items)))
    for j, margin in enumerate(people.margins()):
        if len(margin) < 2:
            continue
        weights = people.weights * (people.codes[:, j] >= 0)
        terms = weights * mid_ranks(margin)[people.codes[:, j]]
        clustered = variances(people, terms[:, None].__getitem__, _TERMS_PER_BLOCK)[0]
        others[j] = np.sum(np.bincount(clusters, weights) ** 2) / np.sum(weights**2 / people.counts) - 1
        alike[j] = (clustered / np.sum(terms**2 / people.counts) - 1) / max(others[j], 1e-9)
    alike = np.clip(alike, 0, 1)
    return 1 + np.minimum.outer(others, others) * np.outer(alike, alike)


@kernel
def _look_up(codes: Ints, weights: Floats, first: Ints, second: Ints, tables: Floats, terms: Floats) -> None:
    """A blank's code of -1 points to the last row or column."""
    for i in range(len(codes)):
        answers, weight = codes[i], weights[i]
        for pair in range(len(tables)):
            terms[i, pair] = weight * tables[pair, answers[first[pair]], answers[second[pair]]]
