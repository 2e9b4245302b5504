"""The combinations of the levels of discrete factors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ordim.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class FactorGrid:
    """Every combination of levels is a class. The last factor's level changes fastest."""

    n_factors: int
    n_levels: int

    @cached_property
    def levels(self) -> Ints:
        """Classes × factors."""
        return np.indices([self.n_levels] * self.n_factors).reshape(self.n_factors, -1).T

    @property
    def scores(self) -> Floats:
        """Classes × factors, evenly from 0 to 1."""
        return self.levels / (self.n_levels - 1)

    @property
    def has_level(self) -> Floats:
        """Classes × factors × levels, as 0 and 1."""
        return np.eye(self.n_levels)[self.levels]

    def share_design(self, correlated: bool) -> Floats:
        """The log-linear terms: each level but the first, and for correlated factors each product."""
        pairs = combinations(self.scores.T, 2) if correlated else ()
        main = self.has_level[:, :, 1:].reshape(len(self.levels), -1)
        return np.column_stack([main, *(first * second for first, second in pairs)])

    def relabelled(self, order: Ints, signs: Floats) -> Ints:
        """The old class of each new one, when factors of sign −1 are reversed and then put in `order`."""
        table = np.arange(len(self.levels)).reshape([self.n_levels] * self.n_factors)
        return np.flip(table, axis=tuple(np.flatnonzero(signs < 0))).transpose(order).ravel()
