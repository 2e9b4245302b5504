"""The respondents of a fit: answers beside covariates, in memory or streamed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ordim.core.answers import Answers, AnswerSource, Totals, add_up
from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.parallel import thread_stream
from ordim.latent.data.blanks import Regressors, expected

_CELLS_PER_CHUNK = 500_000
_ROWS_PER_CHUNK = 10_000
_HELD_CELLS = 5_000_000
_SEARCH_ROWS = 10_000
_SEARCH_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class UnmergedRows:
    """The rows of a sample that has a design, and the pattern into which each was merged."""

    answers: Answers
    patterns: Ints

    def contributions(self, terms: Callable[[Ints], Floats], rows: Ints) -> Floats:
        """Those of these rows, as `core.variance` takes them, from the patterns' `terms`."""
        distinct, place = np.unique(self.patterns[rows], return_inverse=True)
        return terms(distinct)[place] * self.answers.weights[rows, None]


@dataclass(frozen=True, eq=False)
class ResponsePatterns:
    """Answers, and each row's covariates after a leading 1.

    Where rows were merged, `answers.counts` holds Kish's effective number of people behind each, so
    that weight² / count is still the sum of their squared weights. The design, if there is one, is then
    with the `respondents`, which a part of the rows does not keep.
    """

    answers: Answers
    covariates: Regressors
    respondents: UnmergedRows | None = None

    @classmethod
    def plain(cls, answers: Answers) -> Self:
        return cls(answers, np.ones((answers.n_rows, 1)))

    @property
    def n_rows(self) -> int:
        return self.answers.n_rows

    @property
    def n_items(self) -> int:
        return len(self.answers.items)

    @property
    def squared_weights(self) -> Floats:
        """Summed over the people behind each row."""
        return self.answers.weights / self.answers.counts * self.answers.weights

    @property
    def is_table(self) -> bool:
        """Whether the rows are cells of one table of answers: none has a blank or a covariate."""
        return self.covariates.shape[1] == 1 and self.answers.codes.min() >= 0

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.answers.take(rows), self.covariates[rows])

    def merged(self) -> Self:
        """The distinct rows, in an order that does not depend on that of the input."""
        patterns, pattern = self.answers.patterns()
        rows = self.plain(patterns)
        if self.covariates.shape[1] > 1:
            checkpoint()
            keys = np.column_stack([pattern, np.nan_to_num(expected(self.covariates)[:, 1:], nan=np.inf)])
            order = np.lexsort(keys.T[::-1])
            is_new = np.append(True, np.any(keys[order[1:]] != keys[order[:-1]], axis=1))
            rows, pattern[order] = self.take(order[is_new]), np.cumsum(is_new) - 1
        weights = np.bincount(pattern, self.answers.weights).astype(float)
        squares = np.bincount(pattern, self.squared_weights)
        counts = weights * (weights / squares)
        answers = replace(rows.answers, weights=weights, counts=counts, design=None)
        people = None if self.answers.design is None else UnmergedRows(self.answers, pattern)
        return type(self)(answers, rows.covariates, people)

    def blocks(self, size: int) -> Iterator[Self]:
        """Runs of about equal length, none longer than `size`."""
        step = -(-self.n_rows // -(-self.n_rows // size))
        for start in range(0, self.n_rows, step):
            checkpoint()
            yield self.take(slice(start, start + step))

    def chunks(self) -> Iterator[Self]:
        return self.blocks(min(_ROWS_PER_CHUNK, max(1, _CELLS_PER_CHUNK // self.n_items)))

    def total(self, count: Callable[["ResponsePatterns"], Totals]) -> Totals:
        """Add up `count` over chunks of rows."""
        return add_up(thread_stream(count, self.chunks()))

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """All rows if there are at most `size`, else a systematic sample of `size` people."""
        if self.n_rows <= size:
            return self
        reach = np.cumsum(self.answers.weights)
        drawn = np.searchsorted(reach, (np.arange(size) + rng.random()) * (reach[-1] / size))
        kept, times = np.unique(drawn, return_counts=True)
        rows = self.take(kept)
        return replace(rows, answers=replace(rows.answers, weights=1.0 * times, counts=1.0 * times))


@dataclass(frozen=True, eq=False)
class StreamedPatterns:
    """Respondents who can only be sampled, or counted chunk by chunk."""

    source: AnswerSource

    @property
    def n_rows(self) -> int:
        return self.source.n_rows

    @property
    def n_items(self) -> int:
        return len(self.source.items)

    def total(self, count: Callable[[ResponsePatterns], Totals]) -> Totals:
        return self.source.total(partial(_count_chunk, count))

    def sample(self, size: int, rng: np.random.Generator) -> ResponsePatterns:
        return ResponsePatterns.plain(self.source.sample(size, rng)).merged()


PatternSource = ResponsePatterns | StreamedPatterns


def pattern_source(answers: AnswerSource) -> PatternSource:
    """Everybody in a fit without covariates. A stream that is small enough is read into memory."""
    if isinstance(answers, Answers):
        return ResponsePatterns.plain(answers).merged()
    streamed = StreamedPatterns(answers)
    if answers.n_rows <= held_rows(streamed.n_items):
        return streamed.sample(answers.n_rows, np.random.default_rng(0))
    return streamed


def held_rows(n_items: int) -> int:
    """The most rows whose features are kept from one pass to the next."""
    return _HELD_CELLS // n_items


def search_rows(n_items: int) -> int:
    """The most rows on which starts are compared."""
    return min(held_rows(n_items), max(2000, min(_SEARCH_ROWS, _SEARCH_CELLS // n_items)))


def stages(everybody: PatternSource, rng: np.random.Generator) -> list[PatternSource]:
    """A sample for the search, a larger one that can be held, and everybody; without repeats."""
    held = everybody.sample(held_rows(everybody.n_items), rng)
    return list(dict.fromkeys([held.sample(search_rows(everybody.n_items), rng), held, everybody]))


def _count_chunk(count: Callable[[ResponsePatterns], Totals], answers: Answers) -> Totals:
    return ResponsePatterns.plain(answers).total(count)
