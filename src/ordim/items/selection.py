"""Choosing the items from which a linear regression best predicts all the others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint

_LONGEST_WITH_EXCHANGES = 100
_MOST_RANDOM_STARTS = 12
_WORK_FOR_RANDOM_STARTS = 1_500_000


@dataclass(frozen=True, eq=False)
class Constraints:
    """The items that must stay, and those that the search may keep or drop. Any other must go."""

    required: Bools
    optional: Bools

    @property
    def lengths(self) -> range:
        """Every number of items that can be kept."""
        return range(max(1, int(self.required.sum())), int(np.sum(self.required | self.optional)) + 1)


class ItemSubset:
    """The regression of the dropped items on the kept ones, under Goodnight's sweep operator.

    Among dropped items, `table` holds the residual covariances. Between a kept and a dropped item it
    holds the regression coefficient, and among kept items the inverse of their covariances, negated.
    """

    def __init__(self, covariances: Floats, constraints: Constraints) -> None:
        self.table = covariances.copy()
        self.kept = np.zeros(len(covariances), dtype=bool)
        self.optional = constraints.optional
        for item in np.flatnonzero(constraints.required):
            self.toggle(item)

    @property
    def loss(self) -> float:
        """The residual variance of all the dropped items together."""
        return float(np.diag(self.table)[~self.kept].sum())

    def toggle(self, item: int | np.integer) -> None:
        """Keep a dropped item, or drop a kept one."""
        checkpoint()
        pivot = self.table[item, item]
        column = self.table[item] / pivot
        self.table -= np.outer(self.table[item], column)
        self.table[item] = self.table[:, item] = -column if self.kept[item] else column
        self.table[item, item] = -1 / pivot
        self.kept[item] = not self.kept[item]

    def keep(self, items: Bools) -> "ItemSubset":
        """Keep just these."""
        for item in np.flatnonzero(items != self.kept):
            self.toggle(item)
        return self

    def grow(self, length: int) -> None:
        """Forward selection: add the item that lowers the loss most, until so many are kept."""
        while self.kept.sum() < length:
            candidates = np.flatnonzero(~self.kept & self.optional)
            gains = self.table[candidates] ** 2 @ ~self.kept / self.table[candidates, candidates]
            self.toggle(candidates[np.argmax(gains.round(12))])

    def exchange(self) -> None:
        """Make the best swap of a kept item for a dropped one, for as long as that lowers the loss."""
        while (self.kept & self.optional).any() and (~self.kept & self.optional).any():
            leaving, dropped = np.flatnonzero(self.kept & self.optional), np.flatnonzero(~self.kept)
            gains = np.where(self.optional[dropped], self.exchange_gains(leaving, dropped), 0)
            row, column = np.unravel_index(np.argmax(gains.round(12)), gains.shape)
            if gains[row, column] < 1e-7:
                return
            self.toggle(leaving[row])
            self.toggle(dropped[column])

    def exchange_gains(self, leaving: Ints, dropped: Ints) -> Floats:
        """How far the loss falls if a kept item (row) makes way for a dropped one (column)."""
        residuals, coefficients = self.table[dropped][:, dropped], self.table[leaving][:, dropped]
        # An item that leaves adds its own residual variance, and passes it on through its coefficients.
        own = -1 / self.table[leaving, leaving][:, None]
        reach = 1 + np.sum(coefficients**2, axis=1, keepdims=True)
        passed = own * coefficients
        squares = np.sum(residuals**2, axis=0) + 2 * passed * (coefficients @ residuals) + passed**2 * reach
        return squares / (np.diag(residuals) + passed * coefficients) - own * reach

    def loss_on(self, products: Floats) -> float:
        """The same predictions' squared error among other people, from their answers' mean products."""
        kept, dropped = np.flatnonzero(self.kept), np.flatnonzero(~self.kept)
        coefficients, rows = self.table[kept][:, dropped], products[kept]
        change = np.sum(coefficients * (rows[:, kept] @ coefficients - 2 * rows[:, dropped]))
        return float(products[dropped, dropped].sum() + change)


def select(
    covariances: Floats, constraints: Constraints, length: int, rng: np.random.Generator
) -> ItemSubset:
    """The best result of exchanges from forward selection and from random sets, fewer in a large problem."""
    best = ItemSubset(covariances, constraints)
    n_free = length - int(best.kept.sum())
    best.grow(length)
    best.exchange()
    for _ in range(min(_MOST_RANDOM_STARTS, _WORK_FOR_RANDOM_STARTS // (length * covariances.size))):
        other = ItemSubset(covariances, constraints)
        for item in rng.choice(np.flatnonzero(constraints.optional), n_free, replace=False):
            other.toggle(item)
        other.exchange()
        best = other if other.loss < best.loss - 1e-7 else best
    return best


def every_length(covariances: Floats, constraints: Constraints) -> Iterator[ItemSubset]:
    """The selection at each length in turn, grown from the one before."""
    selection = ItemSubset(covariances, constraints)
    for length in constraints.lengths:
        selection.grow(length)
        # Exchanges cost the cube of the number of items, and gain next to nothing in a long form.
        if length <= _LONGEST_WITH_EXCHANGES:
            selection.exchange()
        yield selection


def losses_in_order(covariances: Floats, products: Floats, constraints: Constraints, order: Ints) -> Floats:
    """`ItemSubset.loss_on` at every length, if the optional items are kept in this order.

    In the order of keeping, the Cholesky factor makes each item a sum of what is new in it and in the
    items before it. A prediction's error is the part of that sum that the kept items do not reach.
    """
    priority = np.where(constraints.required, 0, np.where(constraints.optional, 1, 2))
    order = order[np.argsort(priority[order], kind="stable")]
    factor = np.linalg.cholesky(covariances[order][:, order])
    inverse = np.linalg.inv(factor)
    errors = (factor.T @ factor) * (inverse @ products[order][:, order] @ inverse.T)
    by_first = 2 * np.triu(errors).sum(axis=1) - np.diag(errors)
    return np.append(np.cumsum(by_first[::-1])[::-1], 0.0)[constraints.lengths]


def highest_loadings_first(loadings: Floats, constraints: Constraints) -> Ints:
    """The usual rule: the factors take turns, and each takes the free item that loads highest on it."""
    sizes = np.abs(loadings)
    order = list(np.flatnonzero(~constraints.optional))
    sizes[order] = -1
    for turn in range(len(sizes) - len(order)):
        order.append(np.argmax(sizes[:, turn % sizes.shape[1]]))
        sizes[order[-1]] = -1
    return np.array(order)
