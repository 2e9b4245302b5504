"""Distances between respondents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.jit import kernel
from ordim.core.memory import require_memory
from ordim.core.notes import Note, warn
from ordim.core.options import check_choice
from ordim.core.parallel import single_blas
from ordim.core.ranks import mid_ranks
from ordim.core.stored import record
from ordim.core.text import counted, listed
from ordim.measures.concordance import (
    COEFFICIENTS,
    Terms,
    coefficient_by_table,
    cosine,
    kendall_by_product,
    n_words,
    own_levels,
    pair_signs,
)
from ordim.measures.names import Distance as Distance
from ordim.survey.answers.coding import encode

MIN_SHARED = 3
"""Two respondents who share fewer items have no distance, unless the questionnaire itself is shorter."""
_PAIRS_PER_BLOCK = 65_536
_STEPS_PER_BLOCK = 300_000_000


def dissimilarities(
    data: Any,
    measure: Distance = "rank",
    *,
    sample_weight: Any = None,
    survey_weight: Any = None,
    undefined: Literal["fill", "nan"] = "fill",
) -> Floats:
    """The distances between all respondents, as SciPy's condensed vector.

    A pair is compared on the items that both answered, and sums are scaled up to all the items. A pair
    that shares fewer than three items gets NaN.

    Parameters
    ----------
    data : DataFrame or array, respondents by items
        Numbers or ordered categoricals, with NaN for a missing answer.
    measure : str
        ``"rank"`` is Euclidean on each item's standardised mid-ranks (divisor n). ``"euclidean"`` and
        ``"manhattan"`` use the answers as they are, and ``"standardized"`` is Euclidean on z-scores
        (divisor n − 1). ``"kendall"`` is 1 − τb, and ``"spearman"``, ``"gamma"``, ``"tau_c"`` and
        ``"somers"`` (symmetric) are likewise 1 − the coefficient. These five and ``"braycurtis"`` first
        put each item on 0 to 1 by the ends of its scale.
    sample_weight, survey_weight : array, optional
        Frequencies and sampling weights. They enter the mid-ranks, means and standard deviations.
    undefined : {"fill", "nan"}
        An ordinal coefficient is undefined for somebody who gave one answer throughout. ``"fill"`` does
        as `MDS` does, and warns: such people are at 1 from the rest, and from each other at the gap
        between their answers. It also puts identical respondents at 0 under τc, which is below 1 for them.

    Examples
    --------
    >>> dissimilarities([[1, 2, 3], [1, 3, 5], [5, 4, 1]], "kendall")
    array([0., 2., 2.])
    """
    check_choice("undefined", undefined, ("fill", "nan"))
    answers = encode(data, sample_weight, survey_weight)
    metric = Metric.of(answers, measure)
    with single_blas():
        distances = condensed(
            metric.profiles(answers)[:, answers.sizes > 0], measure, fill=undefined == "fill"
        )
    if undefined == "fill":
        warn(straight_liner_notes(answers, metric))
    return distances


def respondent_distances(answers: Answers, measure: Distance, blocks: Iterable[Ints]) -> Iterator[Floats]:
    """The condensed distances within each block of rows, on the scales of all `answers`. NaN is none."""
    metric = Metric.of(answers, measure)
    for rows in blocks:
        yield condensed(metric.profiles(answers.take(rows))[:, answers.sizes > 0], measure, fill=False)


def straight_liner_notes(answers: Answers, metric: "Metric") -> list[Note]:
    """What was done about those who gave one answer throughout, if there was a need."""
    if metric.measure not in COEFFICIENTS:
        return []
    n_flat = 0.0
    for chunk in answers.chunks():
        profiles = metric.profiles(chunk)
        flat = np.fmax.reduce(profiles, axis=1) == np.fmin.reduce(profiles, axis=1)
        n_flat += chunk.counts[flat & (chunk.n_answered >= min(MIN_SHARED, len(chunk.items)))].sum()
    text = (
        f"{counted(n_flat, 'respondent')} gave one answer throughout, for which the {metric.measure} "
        "distance is undefined. They are put at 1 from the rest, and from each other at the gap between "
        "their answers."
    )
    return [Note("undefined-distances", text)] if n_flat else []


@record("Metric")
class Metric:
    """How answers become profiles, the numbers that a distance compares.

    A profile's entry is (x − origin) / unit. x is the answer, or for the rank distance its mid-rank, which
    is interpolated between the item's `categories`.
    """

    measure: str
    origins: Floats
    units: Floats
    categories: tuple[Floats, ...] = ()
    mid_ranks: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, answers: Answers, measure: str) -> Self:
        check_choice("The distance", measure, Distance)
        _require_order(answers.items)
        if measure in ("euclidean", "manhattan"):
            return cls(measure, np.zeros(len(answers.items)), np.ones(len(answers.items)))
        if measure not in ("rank", "standardized"):
            low, high = np.array([(item.low, item.high) for item in answers.items]).T
            # An item with one point has no scale, and lies in the middle.
            return cls(measure, np.where(high > low, low, low - 0.5), np.where(high > low, high - low, 1.0))
        margins, values = answers.margins(), tuple(item.values for item in answers.items)
        if measure == "standardized":
            means, spreads = np.array([_moments(*each, 1) for each in zip(values, margins, strict=True)]).T
            return cls(measure, means, spreads)
        ranks = tuple(mid_ranks(margin) if margin.any() else margin for margin in margins)
        means, spreads = np.array([_moments(*each, 0) for each in zip(ranks, margins, strict=True)]).T
        return cls(measure, means, spreads, values, ranks)

    def profiles(self, answers: Answers) -> Floats:
        """Respondents by items, with NaN where an answer is missing. The answers may be new ones."""
        tables = []
        for j, item in enumerate(answers.items):
            values = item.values
            if self.mid_ranks and item.size:
                values = np.interp(values, self.categories[j], self.mid_ranks[j])
            tables.append((values - self.origins[j]) / self.units[j])
        return answers.lookup(tables)


class Reference:
    """Profiles, made ready for many distances to them.

    With `fill`, an undefined ordinal coefficient gives the distance that MDS uses, and otherwise NaN.
    """

    def __init__(self, profiles: Floats, measure: str, *, fill: bool = True) -> None:
        self.measure, self.fill = measure, fill
        # A step is about a nanosecond's work.
        n_items = profiles.shape[1]
        self._steps_a_pair, self._by_product = n_items, False
        if measure in COEFFICIENTS:
            self._steps_a_pair = 200 + n_items
            if measure != "kendall" or n_words(n_items) > self._steps_a_pair:
                self._steps_a_pair += 2 * int(own_levels(profiles).max()) ** 2
            if measure == "kendall" and n_words(n_items) <= self._steps_a_pair:
                self._steps_a_pair, self._by_product = n_words(n_items) + 1, True
        self._parts = self._prepare(profiles)

    def blocks(self, n_rows: int) -> Iterator[slice]:
        """Runs of rows whose distances to the reference stay in the cache and take under a second."""
        n_reference = max(1, len(self._parts[0]))
        step = min(max(32, _PAIRS_PER_BLOCK // n_reference), 1024)
        step = max(1, min(step, _STEPS_PER_BLOCK // (n_reference * self._steps_a_pair)))
        for start in range(0, n_rows, step):
            checkpoint()
            yield slice(start, min(start + step, n_rows))

    def distances(self, profiles: Floats) -> Floats:
        """From each of these profiles to each of the reference."""
        return self._compare(self._prepare(profiles), self._parts)

    def onwards(self, rows: slice) -> Floats:
        """From these rows of the reference to its rows from `rows.start` on."""
        return self._compare(
            [part[rows] for part in self._parts], [part[rows.start :] for part in self._parts]
        )

    def without(self, profiles: Floats, groups: Sequence[Ints]) -> Iterator[tuple[int, slice, Floats]]:
        """The distances with each group of items blank in turn, with the group's number and the rows.

        Where a distance comes from sums over items or their pairs, a group's part is taken off the whole.
        """
        is_sum = self._by_product or self.measure not in (*COEFFICIENTS, "braycurtis")
        whole = self._prepare(profiles)
        parts = [
            [self._prepare(each, group) for each in (profiles, self._parts[0])] for group in groups if is_sum
        ]
        for rows in self.blocks(len(profiles)):
            own = [part[rows] for part in whole]
            sums, shared = self._sums(own, self._parts) if is_sum else (0, 0)
            for k, group in enumerate(groups):
                visible = own[0].copy()
                visible[:, group] = np.nan
                if is_sum:
                    less, fewer = self._sums([part[rows] for part in parts[k][0]], parts[k][1])
                    yield (
                        k,
                        rows,
                        self._finished(
                            np.subtract(sums, less, out=less), shared - fewer, visible, self._parts[0]
                        ),
                    )
                else:
                    yield k, rows, self.distances(visible)

    def _prepare(self, profiles: Floats, group: Ints | None = None) -> list[Any]:
        """With a `group`, only what those items add to the sums."""
        own = profiles if group is None else profiles[:, group]
        parts = [own, (~np.isnan(own)).astype(np.float32)]
        if self._by_product:
            return [*parts, pair_signs(profiles, group)]
        return [*parts, own_levels(profiles)] if self.measure in COEFFICIENTS else parts

    def _compare(self, first: list[Any], second: list[Any]) -> Floats:
        return self._finished(*self._sums(first, second), first[0], second[0])

    def _sums(self, first: list[Any], second: list[Any]) -> tuple[Any, Any]:
        """The summed gaps or a coefficient's terms, and the numbers of shared items."""
        complete = first[1].all() and second[1].all()
        shared = np.full((1, 1), first[0].shape[1], np.float32) if complete else first[1] @ second[1].T
        if self._by_product:
            return kendall_by_product(first[2], second[2]), shared
        if self.measure in COEFFICIENTS:
            return coefficient_by_table(first[2], second[2], self.measure), shared
        return summed_gaps(
            first[0], second[0], 1 if self.measure in ("manhattan", "braycurtis") else 2
        ), shared

    def _finished(self, sums: Any, shared: Any, first: Floats, second: Floats) -> Floats:
        n_items = first.shape[1]
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.measure in COEFFICIENTS:
                distances = self._ordinal(sums, shared, first, second)
            elif self.measure == "braycurtis":
                totals = np.abs(np.nan_to_num(first)) @ ~np.isnan(second).T
                totals += ~np.isnan(first) @ np.abs(np.nan_to_num(second)).T
                distances = np.where(sums > 0, sums / totals, 0.0)
            else:
                distances = sums
                if shared.shape != (1, 1) or shared[0, 0] != n_items:
                    distances *= n_items
                    distances /= shared
                # A sum from which a part was taken may have been rounded to just below 0.
                np.abs(distances, out=distances)
                if self.measure != "manhattan":
                    np.sqrt(distances, out=distances)
        if shared.min() < min(MIN_SHARED, n_items):
            distances[np.broadcast_to(shared < min(MIN_SHARED, n_items), distances.shape)] = np.nan
        return distances

    def _ordinal(self, terms: Terms, shared: Any, first: Floats, second: Floats) -> Floats:
        distances = cosine(terms)
        np.subtract(1, distances, out=distances)
        if self.fill and self.measure == "tau_c":
            # With ties τc stays below 1 even for identical respondents, who must still share a point.
            n_first, n_second = ((~np.isnan(each)).sum(axis=1) for each in (first, second))
            distances[
                (shared == np.maximum(n_first[:, None], n_second)) & (summed_gaps(first, second, 1) == 0)
            ] = 0.0
        if self.fill and (undefined := np.isnan(distances)).any():
            distances[undefined] = 1.0
            if len(rows := np.flatnonzero(terms[1].min(axis=1) == 0)):
                gaps = summed_gaps(first[rows], second, 1) / np.broadcast_to(shared, distances.shape)[rows]
                distances[rows] = np.where(
                    (terms[1, rows] == 0) & (terms[2, rows] == 0), gaps, distances[rows]
                )
        return distances


def condensed(profiles: Floats, measure: str, *, fill: bool = True) -> Floats:
    """The distances among profiles, in SciPy's order."""
    n_rows = len(profiles)
    n_pairs = n_rows * (n_rows - 1) // 2
    require_memory(
        8 * n_pairs + 8192 * n_rows,
        f"Holding the distances between all {n_rows:,} respondents",
        "Take a sample: 10,000 respondents need 0.5 GB. MDS takes one by itself.",
    )
    if n_pairs == 0 or profiles.shape[1] == 0:
        return np.full(n_pairs, np.nan)
    distances, filled = np.empty(n_pairs), 0
    reference = Reference(profiles, measure, fill=fill)
    for rows in reference.blocks(n_rows):
        for k, row in enumerate(reference.onwards(rows), start=1):
            distances[filled : filled + len(row) - k] = row[k:]
            filled += len(row) - k
    return distances


def summed_gaps(first: Floats, second: Floats, power: Literal[1, 2]) -> Floats:
    """Σ |x − y|^power over the columns that both rows have, for each row of `first` and of `second`."""
    sums = np.zeros((len(first), len(second)))
    _add_gaps(np.array(first, float, order="C"), np.array(second.T, float, order="C"), power == 2, sums)
    return sums


@kernel
def _add_gaps(first: Floats, by_item: Floats, squared: bool, sums: Floats) -> None:
    # A matrix product would be quicker, but its rounding leaves identical rows apart and breaks ties.
    for i in range(len(first)):
        row = sums[i]
        for item in range(len(by_item)):
            own, others = first[i, item], by_item[item]
            for j in range(len(row)):
                gap = abs(own - others[j])
                gap = gap if gap > 0 else 0.0
                row[j] += gap * (gap if squared else 1.0)


def _moments(values: Floats, weights: Floats, lost: int) -> tuple[float, float]:
    """The mean and standard deviation, with `lost` degrees of freedom. A constant has the spread 1."""
    total = weights.sum()
    if np.count_nonzero(weights) < 2:
        return float(values[weights > 0].sum()), 1.0
    mean = weights @ values / total
    return mean, np.sqrt(weights @ (values - mean) ** 2 / (total - lost if total > lost else total))


def _require_order(items: tuple[Item, ...]) -> None:
    for item in items:
        if not item.ordered:
            raise InputError(
                f"The order of the answers to {item.name} is not certain: {listed(map(repr, item.labels))}. "
                "Make it an ordered categorical, or leave it out."
            )
