"""Answers that are too many for memory, and are coded anew, part by part, in every pass."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item, Totals, add_up
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.survey.answers.coding import encode_like, match, read_tallies
from ordim.survey.answers.sampling import Sampling
from ordim.survey.answers.tally import Tally, tally_columns
from ordim.survey.answers.weights import MOST_PEOPLE
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.partitions import Partitions, Result, digest

MOST_DISTINCT = 10_000
"""The most distinct answers to one item. They are all held, so they must not grow with the rows."""


@dataclass(frozen=True, eq=False)
class _Coder:
    """Turns a part into the rows that can enter a fit. This, and not the stream, travels to the workers."""

    items: tuple[Item, ...]
    sampling: Sampling
    survey_scale: float = 1.0

    def __call__(self, part: pd.DataFrame) -> Answers:
        frame, counts, survey_weights, _ = self.sampling.split(part)
        frame = frame.rename(columns=str)[[item.name for item in self.items]]
        answers, _ = match(encode_like(frame, self.items)[0], self.items)
        counts = answers.counts if counts is None else counts
        weights = counts if survey_weights is None else counts * survey_weights * self.survey_scale
        answers = replace(answers, weights=weights, counts=counts)
        used = answers.informative
        return answers if used.all() else answers.take(used)


@dataclass(frozen=True, eq=False)
class _Census:
    """The rows of each part, by its number, and the sums that a stream's properties need."""

    n_rows: dict[int, int]
    counts: float
    weights: float
    squares: float
    margins: Totals

    def __add__(self, other: "_Census") -> "_Census":
        return _Census(
            self.n_rows | other.n_rows,
            self.counts + other.counts,
            self.weights + other.weights,
            self.squares + other.squares,
            _added(self.margins, other.margins),
        )


@dataclass(frozen=True, eq=False)
class Stream:
    """An `AnswerSource` over a table in parts. It holds the rows that have an answer and a weight.

    Its items, sums and samples are those of the same table in memory. `open_stream` makes one.
    """

    _parts: Partitions
    _coder: _Coder
    notes: Sequence[Note] = ()
    design: None = None

    @property
    def items(self) -> tuple[Item, ...]:
        return self._coder.items

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @property
    def sizes(self) -> Ints:
        return np.array([item.size for item in self.items], dtype=np.int64)

    @property
    def n_rows(self) -> int:
        return sum(self._census.n_rows.values())

    @property
    def n_respondents(self) -> float:
        return self._census.counts

    @property
    def n_effective(self) -> float:
        """Kish's effective sample size."""
        return self._census.weights**2 / self._census.squares

    @property
    def has_survey_weights(self) -> bool:
        return not np.allclose([self._census.weights, self._census.squares], self._census.counts, 1e-12, 0)

    def margins(self) -> list[Floats]:
        """The weight of each category of each item."""
        return list(self._census.margins)

    def select(self, columns: Sequence[int]) -> Self:
        """These items."""
        return self._with(items=tuple(self.items[j] for j in columns))

    def compact(self) -> Self:
        """The same answers, without the categories that have no weight."""
        used = [margin > 0 for margin in self.margins()]
        if all(kept.all() for kept in used):
            return self
        pairs = zip(self.items, used, strict=True)
        return self._with(items=tuple(replace(item, values=item.values[kept]) for item, kept in pairs))

    def total(self, count: Callable[[Answers], Totals]) -> Totals:
        """Add up `count` over chunks of rows, in one pass."""
        return _found(self._parts.fold(partial(_part_total, self._coder, count, self._census.n_rows), _added))

    def sample(self, size: int, rng: np.random.Generator) -> Answers:
        """At most `size` rows, drawn evenly and kept in order, in one pass."""
        n_rows = self._census.n_rows
        total = self.n_rows
        rows = np.arange(total) if total <= size else np.sort(rng.choice(total, size, replace=False))
        ends = np.cumsum(list(n_rows.values()))
        shares = zip(n_rows, ends, np.split(rows, rows.searchsorted(ends[:-1])), strict=True)
        wanted = {part: own - (end - n_rows[part]) for part, end, own in shares if len(own)}
        pieces = _found(self._parts.fold(partial(_part_sample, self._coder, wanted, n_rows), operator.add))
        codes, weights, counts = map(np.concatenate, zip(*pieces, strict=True))
        return Answers(codes, self.items, weights, counts)

    def rescaled(self) -> Self:
        """With the survey weights at mean 1."""
        return self._with(survey_scale=self._census.counts / self._census.weights)

    @cached_property
    def _census(self) -> _Census:
        return _found(self._parts.fold(partial(_part_census, self._coder), operator.add))

    def _with(self, **changes: Any) -> Self:
        return replace(self, _coder=replace(self._coder, **changes))


def open_stream(parts: Partitions, sample_weight: Any = None, survey_weight: Any = None) -> Stream:
    """Find the items of a table in parts. Weights are named by their columns, which are then no items."""
    for option, name in (("sample_weight", sample_weight), ("survey_weight", survey_weight)):
        if not isinstance(name, str | None):
            raise InputError(f"With a Dask frame or Parquet files, `{option}` must be the name of a column.")
    sampling = Sampling(sample_weight, survey_weight)
    tallies = parts.fold(partial(_part_tallies, sampling), _merged_tallies)
    if tallies is None:
        raise InputError("The table is empty: none of its parts has a row.")
    items, _, notes = read_tallies(tallies, cache(lambda: _found(digest(parts))), parts.variables)
    stream = Stream(parts, _Coder(tuple(items), sampling), notes)
    if sample_weight is not None and stream.n_respondents > MOST_PEOPLE:
        raise InputError(f"{sample_weight} adds up to more than {MOST_PEOPLE:,.0f} people.")
    return stream if survey_weight is None or not stream.n_rows else stream.rescaled()


def _part_tallies(sampling: Sampling, _: int, part: pd.DataFrame) -> list[Tally]:
    frame, counts = sampling.split(as_frame(part))[:2]
    return [_bounded(column) for _, column in tally_columns(frame, counts)]


def _merged_tallies(first: list[Tally], second: list[Tally]) -> list[Tally]:
    merged = []
    for one, other in zip(first, second, strict=True):
        codes, seen = pd.factorize(np.concatenate([one.seen, other.seen]))
        frequencies = np.bincount(codes, np.concatenate([one.frequencies, other.frequencies]), len(seen))
        both = replace(one, seen=seen, frequencies=frequencies.astype(float), declared=_declared(one, other))
        merged.append(_bounded(both))
    return merged


def _declared(one: Tally, other: Tally) -> np.ndarray | None:
    """The order that two parts declare: that of either one, if it holds the other's."""
    if one.declared is None and other.declared is None:
        return None
    for whole, part in ((one, other), (other, one)):
        if whole.declared is not None:
            places = pd.Index(whole.declared).get_indexer(
                part.seen if part.declared is None else part.declared
            )
            if np.all(places >= 0) and (part.declared is None or np.all(np.diff(places) > 0)):
                return whole.declared
    raise InputError(
        f"The parts of the table give {one.name} different ordered categories. Give it the same in each."
    )


def _bounded(column: Tally) -> Tally:
    if len(column.seen) > MOST_DISTINCT:
        raise InputError(
            f"{column.name} has more than {MOST_DISTINCT:,} distinct values, the most for an item that is "
            "read in parts. Leave it out, or round it."
        )
    return column


def _part_census(coder: _Coder, number: int, part: pd.DataFrame) -> _Census:
    answers = coder(part)
    counts, weights = answers.counts, answers.weights
    sums = float(counts.sum()), float(weights.sum()), float(np.sum(weights**2 / counts))
    return _Census({number: answers.n_rows}, *sums, tuple(answers.margins()))


def _part_total(
    coder: _Coder, count: Callable[[Answers], Totals], n_rows: dict[int, int], number: int, part: pd.DataFrame
) -> Totals | None:
    answers = _unchanged(coder(part), n_rows.get(number))
    return answers.total(count) if answers.n_rows else None


def _part_sample(
    coder: _Coder, wanted: dict[int, Ints], n_rows: dict[int, int], number: int, part: pd.DataFrame
) -> list[Totals] | None:
    if number not in wanted:
        return None
    drawn = _unchanged(coder(part), n_rows[number]).take(wanted[number])
    return [(drawn.codes, drawn.weights, drawn.counts)]


def _added(first: Totals, second: Totals) -> Totals:
    return add_up(iter([first, second]))


def _unchanged(answers: Answers, n_rows: int | None) -> Answers:
    return _found(answers if answers.n_rows == n_rows else None)


def _found(result: Result | None) -> Result:
    if result is None:
        raise InputError("The table changed while it was being read. Fit it again once nothing writes to it.")
    return result
