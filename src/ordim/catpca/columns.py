"""The quantified items as columns of numbers, and their correlations."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ordim.catpca.levels import Scaling, contrasts
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.moments import moments_from_sums


@dataclass(frozen=True, eq=False)
class Columns:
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


def single_columns(scaling: Scaling, quantifications: Floats) -> Columns:
    """One column for each item, whatever its level."""
    n_items = len(scaling.sizes)
    scores = sparse.csr_array((quantifications, np.arange(len(quantifications)), scaling.starts))
    return Columns(scores, np.arange(n_items), np.zeros(n_items, dtype=bool))


def columns_of(scaling: Scaling, quantifications: Floats, margins: Floats) -> Columns:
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
    return Columns(scores, items, multiple[items])
