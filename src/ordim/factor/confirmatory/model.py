"""A measurement model as a table of parameters, and the statistics that it implies.

An item's underlying response has the mean ν + Λα and the standard deviation s. Its thresholds τ become
(τ − ν − Λα) / s, and two items correlate (ΛΦΛ′ + Θ) / ss′. In one group, ν and α are 0, and s and the
diagonal of Φ are 1: the delta parameterisation.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ordim.core.arrays import Bools, Floats, Ints
from ordim.factor.confirmatory.sample import pair_numbers

Relation = Literal["correlated", "uncorrelated", "second-order"]


@dataclass(frozen=True, eq=False)
class Parameters:
    """The parts of a row of the table, or of several rows. The last axis runs over a part's entries.

    Attributes
    ----------
    loadings, covariances
        Those of the pattern, row by row, and the upper triangle of Φ.
    general
        The factors' loadings on a second-order one, which then set the covariances.
    residuals
        The covariances of the pairs of residuals that may correlate.
    """

    loadings: NDArray[Any]
    covariances: NDArray[Any]
    general: NDArray[Any]
    residuals: NDArray[Any]
    thresholds: NDArray[Any]
    intercepts: NDArray[Any]
    spreads: NDArray[Any]
    means: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Layout:
    """Which parameters a group has. `pattern` is items × factors, and `residual_pairs` is pairs × 2."""

    pattern: Bools
    residual_pairs: Ints
    n_thresholds: Ints
    relation: Relation = "correlated"

    @cached_property
    def sizes(self) -> list[int]:
        """The number of entries in each part of `Parameters`."""
        n_items, n_factors = self.pattern.shape
        n_general = n_factors * (self.relation == "second-order")
        n_loadings, n_cuts, n_pairs = self.pattern.sum(), self.n_thresholds.sum(), len(self.residual_pairs)
        triangle = n_factors * (n_factors + 1) // 2
        return list(map(int, [n_loadings, triangle, n_general, n_pairs, n_cuts, n_items, n_items, n_factors]))

    @cached_property
    def _slices(self) -> list[slice]:
        return list(starmap(slice, pairwise(accumulate(self.sizes, initial=0))))

    @cached_property
    def places(self) -> Parameters:
        """Where each parameter stands in a row."""
        return self.parts(np.arange(sum(self.sizes)))

    @cached_property
    def loaded(self) -> tuple[Ints, Ints]:
        """Each loading's item and factor."""
        items, factors = np.nonzero(self.pattern)
        return items, factors

    @cached_property
    def threshold_items(self) -> Ints:
        return np.repeat(np.arange(len(self.pattern)), self.n_thresholds)

    @cached_property
    def covariance_numbers(self) -> Ints:
        """Factors × factors: each entry's place among the covariances."""
        numbers = np.zeros((self.pattern.shape[1],) * 2, dtype=np.int64)
        numbers[np.triu_indices(len(numbers))] = np.arange(self.sizes[1])
        return np.maximum(numbers, numbers.T)

    @cached_property
    def variances(self) -> Ints:
        """The places in a row of the factors' variances."""
        return self.places.covariances[np.diag(self.covariance_numbers)]

    def parts(self, rows: NDArray[Any]) -> Parameters:
        """Views of the rows, through which they can also be written."""
        return Parameters(*(rows[..., own] for own in self._slices))

    def of_item(self, item: int) -> Ints:
        """The places of an item's loadings and thresholds."""
        own = (
            self.places.loadings[self.loaded[0] == item],
            self.places.thresholds[self.threshold_items == item],
        )
        return np.concatenate(own)

    def matrices(self, rows: Floats) -> tuple[Floats, Floats]:
        """Λ and Φ, for each of the rows."""
        parts, loadings = self.parts(rows), np.zeros((*rows.shape[:-1], *self.pattern.shape))
        loadings[..., self.pattern] = parts.loadings
        covariances = parts.covariances[..., self.covariance_numbers]
        if self.relation == "second-order":
            products = parts.general[..., None] * parts.general[..., None, :]
            covariances = np.where(np.eye(self.pattern.shape[1]), covariances, products)
        return loadings, covariances

    def implied(self, rows: Floats) -> Floats:
        """Groups × statistics."""
        parts, (loadings, covariances), owner = self.parts(rows), self.matrices(rows), self.threshold_items
        centres = parts.intercepts + np.einsum("gjk,gk->gj", loadings, parts.means)
        cuts = (parts.thresholds - centres[:, owner]) / parts.spreads[:, owner]
        first, second = np.triu_indices(len(self.pattern), 1)
        shared = (loadings @ covariances @ loadings.swapaxes(1, 2))[:, first, second]
        shared[:, pair_numbers(len(self.pattern))[tuple(self.residual_pairs.T)]] += parts.residuals
        return np.hstack([cuts, shared / (parts.spreads[:, first] * parts.spreads[:, second])])

    def derivatives(self, rows: Floats) -> tuple[Ints, Ints, Floats]:
        """Terms that add up to the Jacobian of `implied`: their statistics, their places, groups × values."""
        parts, (loadings, covariances), at = self.parts(rows), self.matrices(rows), self.places
        (item, factor), owner, n_items = self.loaded, self.threshold_items, len(self.pattern)
        implied, inverse, pair = self.implied(rows), 1 / parts.spreads, len(owner) + pair_numbers(n_items)
        scaled, reach = parts.loadings * inverse[:, item], loadings @ covariances * inverse[:, :, None]
        e, other = np.nonzero(item[:, None] != np.arange(n_items))
        j, k = self.residual_pairs.T
        terms = [
            (pair[item[e], other], at.loadings[e], reach[:, other, factor[e]] * inverse[:, item[e]]),
            (pair[j, k], at.residuals, inverse[:, j] * inverse[:, k]),
        ]
        if self.relation == "correlated":
            e, f = np.nonzero(item[:, None] < item)
            own = at.covariances[self.covariance_numbers[factor[e], factor[f]]]
            terms.append((pair[item[e], item[f]], own, scaled[:, e] * scaled[:, f]))
        elif self.relation == "second-order":
            e, f = np.nonzero((item[:, None] != item) & (factor[:, None] != factor))
            products = scaled[:, e] * scaled[:, f] * parts.general[:, factor[f]]
            terms.append((pair[item[e], item[f]], at.general[factor[e]], products))
        if len(owner):
            cut, (t, e) = np.arange(len(owner)), np.nonzero(owner[:, None] == item)
            j, k = np.nonzero(~np.eye(n_items, dtype=bool))
            terms += [
                (cut, at.thresholds, inverse[:, owner]),
                (cut, at.intercepts[owner], -inverse[:, owner]),
                (cut, at.spreads[owner], -implied[:, cut] * inverse[:, owner]),
                (t, at.loadings[e], -parts.means[:, factor[e]] * inverse[:, item[e]]),
                (t, at.means[factor[e]], -scaled[:, e]),
                (pair[j, k], at.spreads[j], -implied[:, pair[j, k]] * inverse[:, j]),
            ]
        statistics, places, values = (np.concatenate(each, axis=-1) for each in zip(*terms, strict=True))
        return statistics, places, values


@dataclass(frozen=True, eq=False)
class Model:
    """`values` is groups × parameters. `numbers` is -1 for a fixed one, and the same for equal ones."""

    layout: Layout
    values: Floats
    numbers: Ints

    @classmethod
    def of(cls, layout: Layout, values: Floats, free: Bools, equal: Bools | None = None) -> "Model":
        """The `free` parameters that are `equal` to the first group's start at the groups' mean."""
        own = np.arange(values.size).reshape(values.shape)
        if equal is not None:
            own, values = np.where(equal, own[0], own), np.where(equal, values.mean(axis=0), values)
        numbers = np.full(values.shape, -1)
        numbers[free] = np.unique(own[free], return_inverse=True)[1]
        return cls(layout, values, numbers)

    @property
    def n_free(self) -> int:
        return int(self.numbers.max()) + 1

    def moved(self, step: Floats) -> "Model":
        return replace(self, values=self.values + np.append(step, 0.0)[self.numbers])

    def jacobian(self, weights: Floats) -> sparse.csr_array:
        """All the groups' weighted statistics × the free parameters."""
        statistics, places, values = self.layout.derivatives(self.values)
        rows = statistics + weights.shape[1] * np.arange(len(weights))[:, None]
        columns = self.numbers[:, places]
        kept = columns >= 0
        entries = (values * weights[:, statistics])[kept], (rows[kept], columns[kept])
        return sparse.csr_array(entries, (weights.size, self.n_free))


def one_group(layout: Layout, loadings: Floats) -> tuple[Floats, Bools]:
    """A row with these loadings and uncorrelated factors, and which of its parameters are free."""
    row = np.zeros(sum(layout.sizes))
    row[layout.variances] = layout.parts(row).spreads[:] = 1.0
    layout.parts(row).loadings[:] = loadings[layout.pattern]
    free = np.ones(len(row), dtype=bool)
    parts = layout.parts(free)
    parts.covariances[:] = layout.relation == "correlated"
    free[layout.variances] = parts.intercepts[:] = parts.spreads[:] = parts.means[:] = False
    return row, free
