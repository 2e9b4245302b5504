"""What the solver needs to know of the respondents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy import sparse

from ordim.catpca.levels import OptimalScaling
from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.counts import count_pairs, require_tables


class RowSource(Protocol):
    """Answers that are read only by adding up over chunks of them."""

    def total(self, count: Callable[[Answers], Totals]) -> Totals: ...


@dataclass(frozen=True, eq=False)
class RowSelection:
    """What `select` makes of each chunk of `source`."""

    source: RowSource
    select: Callable[[Answers], Answers]

    def total(self, count: Callable[[Answers], Totals]) -> Totals:
        select = self.select  # A worker is to be sent this, and not the whole source.
        return self.source.total(lambda chunk: count(select(chunk)))


@dataclass(frozen=True, eq=False)
class BurtTables:
    """Two Burt tables.

    Attributes
    ----------
    plain
        With the respondents' weights.
    passive
        With each weight multiplied by the number of items over the number that the row answered.
    people
        The number of people in each category, whatever their survey weights.
    """

    plain: Floats
    passive: Floats
    people: Floats
    n_people: float

    @property
    def margins(self) -> Floats:
        return np.diag(self.plain)

    def merged(self, groups: Ints) -> "BurtTables":
        """The counts after each category has joined its group."""
        join = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        plain = join @ (join @ self.plain).T
        passive = plain if self.passive is self.plain else join @ (join @ self.passive).T
        return BurtTables(plain, passive, join @ self.people, self.n_people)


def count(answers: RowSource, scaling: OptimalScaling) -> BurtTables:
    """Count everybody in one pass."""
    require_tables(scaling.sizes, 7)
    plain, surplus, people, n_people = answers.total(partial(_count_chunk, scaling.item_weights))
    return BurtTables(plain, plain + surplus if surplus.any() else plain, people, float(n_people))


def inflation(codes: Ints, item_weights: Floats) -> Floats:
    """The number of items over the number that each row answered, both by weight. 0 without answers."""
    factors = np.ones(len(codes))
    blank = codes < 0
    if blank.any():
        incomplete = blank.any(axis=1)
        answered = ~blank[incomplete] @ item_weights
        factors[incomplete] = item_weights.sum() / np.where(answered > 0, answered, np.inf)
    return factors


def _count_chunk(item_weights: Floats, chunk: Answers) -> Totals:
    plain = count_pairs(chunk.codes, chunk.sizes, chunk.weights)
    # Only incomplete rows differ between the two tables, so the others are counted once.
    added = chunk.weights * np.maximum(inflation(chunk.codes, item_weights) - 1, 0)
    surplus = count_pairs(chunk.codes, chunk.sizes, added) if added.any() else np.zeros(())
    people = np.diag(plain)
    if not np.array_equal(chunk.weights, chunk.counts):
        people = np.concatenate(replace(chunk, weights=chunk.counts).margins())
    return plain, surplus, people, np.asarray(chunk.n_respondents)
