"""Coded answers: the form in which every method sees a survey."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.design import Design
from ordim.core.stored import record
from ordim.core.text import number

MISSING = -1
MAX_CATEGORIES = 101
"""The most distinct answers that a categorical method takes in one item: a scale from 0 to 100."""
_CELLS_PER_CHUNK = 2_000_000

Totals = tuple[NDArray[Any], ...]


@record("Item")
class Item:
    """One question, and the answers that were given to it.

    Attributes
    ----------
    values
        The place on the scale of each category that occurs, ascending. A code indexes this.
    low, high
        The ends of the scale, whether or not anybody used them.
    labels
        For an item in words, the whole scale. The label at index k has the value k + 1.
    ordered
        False for words that have no order. Their values are then only names.
    reversed
        Whether the answers were turned round, so that `values` run against the scale that people saw.
    pivot
        For a reversed item in numbers, the sum of a value and the code that the person gave.
    missing
        Codes that were found beside the scale, and mean no answer.
    shares
        For a short scale, the share of the answers at each point from `low` to `high`.
    offset
        For an item in words, what turns a value into the file's code: -1 for a labelled scale from 0.
    """

    name: str
    values: Floats
    low: float
    high: float
    labels: tuple[str, ...] = ()
    ordered: bool = True
    reversed: bool = False
    pivot: float | None = None
    missing: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    offset: float = 0.0

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def categories(self) -> list[str]:
        """The wording of each category that occurs."""
        return [self.wording(value) for value in self.values]

    @property
    def is_rating(self) -> bool:
        """Whether the answers are points of a short scale, and not measurements."""
        return bool(self.labels) or (self.high - self.low <= 20 and not np.any(self.values % 1))

    def wording(self, value: float) -> str:
        return self.labels[int(value) - 1] if self.labels else number(value)


class AnswerSource(Protocol):
    """Answers that may be too many for memory. A method that only adds up counts needs no more."""

    @property
    def items(self) -> tuple[Item, ...]: ...

    @property
    def sizes(self) -> Ints: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def n_respondents(self) -> float: ...

    @property
    def n_effective(self) -> float: ...

    @property
    def design(self) -> Design | None: ...

    def margins(self) -> list[Floats]:
        """The weight of each category of each item."""

    def total(self, count: Callable[["Answers"], Totals]) -> Totals:
        """Add up `count` over chunks of rows."""

    def sample(self, size: int, rng: np.random.Generator) -> "Answers":
        """At most `size` rows that stand in for everybody."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Respondents by items, as category codes.

    Attributes
    ----------
    codes
        Indices into each item's `values`, or `MISSING`. C-ordered int16, or int32 for measurements.
    weights
        What each row weighs in an estimate: its count times its survey weight.
    counts
        How many people each row stands for. Without survey weights, the same as `weights`.
    design
        The rows' strata and clusters, if the sample has any. `core/variance.py` puts them to use.
    """

    codes: Ints
    items: tuple[Item, ...]
    weights: Floats
    counts: Floats
    design: Design | None = None

    def __post_init__(self) -> None:
        assert self.design is None or len(self.design.strata) == len(self.codes)

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @cached_property
    def sizes(self) -> Ints:
        """The number of categories of each item."""
        return np.array([item.size for item in self.items], dtype=np.int64)

    @cached_property
    def n_answered(self) -> Ints:
        """The number of items that each row answered."""
        return np.count_nonzero(self.codes >= 0, axis=1)

    @property
    def informative(self) -> Bools:
        """The rows that can enter a fit: those with an answer and a weight."""
        return (self.n_answered > 0) & (self.weights > 0)

    @property
    def n_respondents(self) -> float:
        return float(self.counts.sum())

    @property
    def n_effective(self) -> float:
        """Kish's effective sample size. Frequencies count in full."""
        used = self.counts > 0
        return float(self.weights.sum() ** 2 / np.sum(self.weights[used] ** 2 / self.counts[used]))

    @property
    def has_survey_weights(self) -> bool:
        return not np.allclose(self.weights, self.counts)

    def lookup(self, tables: Sequence[Floats], missing: float = np.nan) -> Floats:
        """Replace each answer by its category's entry in that item's table."""
        # Each table is preceded by the filler, which is where the missing code then points.
        flat = np.concatenate([np.concatenate(([missing], table)) for table in tables])
        return flat[self.codes + (np.cumsum(self.sizes + 1) - self.sizes)]

    def values(self) -> Floats:
        """The answers as numbers, with NaN where one is missing."""
        return self.lookup([item.values for item in self.items])

    def margins(self) -> list[Floats]:
        """The weight of each category of each item."""
        return [margin.copy() for margin in self._margins]

    @cached_property
    def _margins(self) -> Totals:
        """A chunk's columns stay in the cache, where a column of all the rows would load every other too."""
        return self.total(
            lambda chunk: tuple(
                np.bincount(column + 1, chunk.weights, item.size + 1)[1:].astype(float)
                for column, item in zip(chunk.codes.T, self.items, strict=True)
            )
        )

    def take(self, rows: Ints | Bools | slice) -> Self:
        """These rows, with the same coding. In a design, they are a subpopulation."""
        design = self.design and self.design.take(rows)
        return type(self)(self.codes[rows], self.items, self.weights[rows], self.counts[rows], design)

    def select(self, columns: Sequence[int] | Ints) -> Self:
        """These items."""
        return replace(
            self, codes=self.codes.take(columns, axis=1), items=tuple(self.items[j] for j in columns)
        )

    def varying(self) -> Self:
        """The items that have more than one category."""
        return self.select(np.flatnonzero(self.sizes > 1))

    def blank(self, columns: Sequence[int] | Ints) -> Self:
        """The same answers, with these items missing for everybody."""
        codes = self.codes.copy()
        codes[:, columns] = MISSING
        return replace(self, codes=codes)

    def recode(self, items: Sequence[Item], tables: Sequence[Ints]) -> Self:
        """Answers to `items`, where each table gives the new code of each old one."""
        changed = [j for j, table in enumerate(tables) if not np.array_equal(table, np.arange(len(table)))]
        codes: Ints = self.codes.astype(code_type(items), copy=bool(changed))
        for j in changed:
            codes[:, j] = np.append(tables[j], MISSING)[self.codes[:, j]]
        return replace(self, codes=codes, items=tuple(items))

    def compact(self) -> Self:
        """The same answers, without the categories that have no weight."""
        used = [margin > 0 for margin in self.margins()]
        items = [replace(item, values=item.values[kept]) for item, kept in zip(self.items, used, strict=True)]
        return self.recode(items, [np.where(kept, np.cumsum(kept) - 1, MISSING) for kept in used])

    def scaled(self, factors: Floats) -> Self:
        """The same rows, each counted so many times as often, as in a bootstrap replicate."""
        return replace(self, weights=self.weights * factors, counts=self.counts * factors)

    def patterns(self) -> tuple[Self, Ints]:
        """The distinct rows in sorted order with their weights added up, and each row's pattern.

        `n_effective` and the design are to be read before merging, which evens out weights and drops it.
        """
        words = self._packed()
        order = np.argsort(words[0])
        # Most rows of a long questionnaire differ in their first word.
        same = np.flatnonzero(np.diff(words[0, order]) == 0)
        tied = np.union1d(same, same + 1)
        order[tied] = order[tied][np.lexsort(words[::-1, order[tied]])]
        is_new = np.ones(len(order), bool)
        is_new[same + 1] = np.any(words[:, order[same]] != words[:, order[same + 1]], axis=0)
        first, pattern = order[is_new], np.empty(len(order), np.intp)
        pattern[order] = np.cumsum(is_new) - 1
        weights, counts = (np.bincount(pattern, each).astype(float) for each in (self.weights, self.counts))
        return type(self)(self.codes[first], self.items, weights, counts), pattern

    def _packed(self) -> Ints:
        """Words × rows: the codes as the digits of whole numbers, which sort as the rows do."""
        base = int(self.sizes.max(initial=1)) + 1
        n_digits = max(1, 52 // base.bit_length())
        places = np.arange(len(self.items))
        worths = np.zeros((len(places) // n_digits + 1, len(places)))
        worths[places // n_digits, places] = base ** (n_digits - 1 - places % n_digits)
        return np.hstack([(worths @ (chunk.codes.T + 1.0)).astype(np.int64) for chunk in self.chunks()])

    def chunks(self) -> Iterator[Self]:
        """Runs of rows that are small enough to hold as floats."""
        step = max(1, _CELLS_PER_CHUNK // max(1, len(self.items)))
        for start in range(0, max(1, self.n_rows), step):
            checkpoint()
            yield self.take(slice(start, start + step))

    def total(self, count: Callable[["Answers"], Totals]) -> Totals:
        """Add up `count` over chunks of rows."""
        return add_up(map(count, self.chunks()))

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """At most `size` rows, drawn evenly and kept in order with their weights and coding."""
        if self.n_rows <= size:
            return self
        return self.take(np.sort(rng.choice(self.n_rows, size, replace=False)))


def code_type(items: Sequence[Item]) -> type[np.int16] | type[np.int32]:
    return np.int16 if all(item.size < 2**15 - 1 for item in items) else np.int32


def add_up(parts: Iterator[Totals]) -> Totals:
    """The sums of equally shaped tuples of arrays."""
    sums = next(parts)
    for part in parts:
        sums = tuple(a + b for a, b in zip(sums, part, strict=True))
    return sums
