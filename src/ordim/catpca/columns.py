"""The quantified items as columns of numbers, and their correlations."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ordim.catpca.levels import OptimalScaling, contrasts
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.moments import moments_from_sums


@dataclass(frozen=True, eq=False)
class QuantifiedItems:
    """One column for each item, but for a multiple nominal item, which has one for each contrast.

    Attributes
    ----------
    scores
        Columns × categories, with mean 0 and variance 1 among those who answered.
    items
        The item of each column.
    multiple
        Which columns are contrasts.
    """

    scores: sparse.csr_array
    items: Ints
    multiple: Bools

    def item_totals(self, by_column: Floats) -> Floats:
        return np.add.reduceat(by_column, np.unique(self.items, return_index=True)[1])

    def item_loadings(self, loadings: Floats) -> Floats:
        """One row for each item. That of a multiple nominal item is the length of its contrasts' loadings."""
        multiple = np.bincount(self.items, self.multiple)[:, None] > 0
        return np.where(multiple, np.sqrt(self.item_totals(loadings**2)), self.item_totals(loadings))

    def products(self, table: Floats) -> Floats:
        """The sums of products of all columns."""
        return self.scores @ (self.scores @ table).T

    def correlations(self, table: Floats, counted: Bools | None = None) -> Floats:
        """Pearson's correlations among those who answered both items, or NaN where that is impossible.

        Contrasts keep their overall mean and variance, so that their choice has no effect.
        `counted` leaves out the people in other categories.
        """
        marks = np.ones(self.scores.nnz) if counted is None else counted[self.scores.indices].astype(float)
        answered, squared = self._like(marks), self._like(self.scores.data**2)
        by_category = np.ascontiguousarray((answered @ table).T)
        weights, single = answered @ by_category, ~self.multiple[:, None]
        firsts = (self.scores @ by_category) * single
        squares = np.where(single, squared @ by_category, weights)
        sums = (weights, weights, firsts, squares, self.products(table))
        return moments_from_sums(sums, np.zeros(len(weights))).correlations

    def _like(self, data: Floats) -> sparse.csr_array:
        return sparse.csr_array((data, self.scores.indices, self.scores.indptr), self.scores.shape)


def single_columns(scaling: OptimalScaling, quantifications: Floats) -> QuantifiedItems:
    """One column for each item, whatever its level."""
    n_items = len(scaling.sizes)
    scores = sparse.csr_array((quantifications, np.arange(len(quantifications)), scaling.starts))
    return QuantifiedItems(scores, np.arange(n_items), np.zeros(n_items, dtype=bool))


def columns_of(scaling: OptimalScaling, quantifications: Floats, margins: Floats) -> QuantifiedItems:
    """The columns whose principal components are the solution."""
    multiple = scaling.at("multiple_nominal")
    if not multiple.any():
        return single_columns(scaling, quantifications)
    spans = [scaling.categories(j) for j in range(len(multiple))]
    blocks = [
        contrasts(margins[span]) if is_multiple else quantifications[None, span]
        for span, is_multiple in zip(spans, multiple, strict=True)
    ]
    items = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    # A score of 0 is stored too, since the pattern also tells which categories are the item's.
    data = np.concatenate([block.ravel() for block in blocks])
    indices = np.concatenate([np.arange(spans[j].start, spans[j].stop) for j in items])
    scores = sparse.csr_array((data, indices, np.append(0, np.cumsum(scaling.sizes[items]))))
    return QuantifiedItems(scores, items, multiple[items])
