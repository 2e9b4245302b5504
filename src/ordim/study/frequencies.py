"""The answers themselves, as people gave them: how many of each, and their mean and median."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.people import SMALLEST_GROUP, cross_table
from ordim.study.groups import Groups
from ordim.survey.answers.turning import mark_of, turned
from ordim.survey.columns.recoding import is_filled
from ordim.survey.formats.contents import distinct_cells
from ordim.survey.survey import Survey
from ordim.survey.words.cells import as_number, as_wording
from ordim.survey.words.wording import unused_ends

RARE = "(rarer answers)"
_MOST_POINTS = 21
_FROM_ONE = (tuple("345"), tuple("2345"), tuple("234567"))


@dataclass(frozen=True, eq=False)
class Frequencies:
    """One item among some people. The counts are of people, and all the other figures are weighted.

    Attributes
    ----------
    answers
        From the low end to the high. A measurement has none.
    values
        The number for which each answer counts, or None if they have no order.
    weights
        Of each answer or value. They are NaN in a group of too few people to show.
    n_off_scale
        Cells that are neither blank nor on the scale, such as "Don't know".
    """

    item: str
    answers: tuple[str, ...]
    values: Floats | None
    weights: Floats
    n: float
    n_missing: float
    n_off_scale: float

    @cached_property
    def shares(self) -> Floats:
        return self.weights / (self.weights.sum() or np.nan)

    @property
    def mean(self) -> float:
        return math.nan if self.values is None or not self.n else float(self.shares @ self.values)

    @property
    def sd(self) -> float:
        if self.values is None or self.n <= 1:
            return math.nan
        return math.sqrt(self.shares @ (self.values - self.mean) ** 2 * self.n / (self.n - 1))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    def quantile(self, share: float) -> float:
        """Midway between two answers, if exactly that share of the weight lies below the second."""
        if self.values is None or math.isnan(self.mean):
            return math.nan
        places = np.searchsorted(np.cumsum(self.shares), [share - 1e-10, share + 1e-10])
        return float(self.values[places].mean())

    @cached_property
    def unused(self) -> tuple[int, int]:
        """How many answers the scale evidently has below and above those that the file shows."""
        if self.answers in _FROM_ONE:
            return int(self.answers[0]) - 1, 0
        return unused_ends(self.answers)

    @property
    def ends(self) -> tuple[float, float]:
        """The shares of the two highest answers and of the two lowest, on a scale of three or more."""
        if self.values is None or len(self.answers) < 3 or math.isnan(self.mean):
            return math.nan, math.nan
        shares = np.pad(self.shares, self.unused)
        return float(shares[-2:].sum()), float(shares[:2].sum())


def count_answers(survey: Survey, coded: Answers, groups: Groups | None = None) -> list[list[Frequencies]]:
    """The items in each group, or among everybody as one group. A row of weight 0 counts nowhere."""
    is_counted = coded.weights > 0 if survey.weights is None else survey.weights > 0
    members = np.where(is_counted, 0 if groups is None else groups.codes, -1)
    columns = {entry.name: column for column, entry in survey.entries.items()}
    by_item = [
        _of_item(survey, item, columns[item.name], coded, members, len(groups.names) if groups else 1)
        for item in coded.items
    ]
    return [list(own) for own in zip(*by_item, strict=True)]


def _of_item(
    survey: Survey, item: Item, column: str, coded: Answers, members: Ints, n_groups: int
) -> list[Frequencies]:
    given = survey.answers[item.name]
    if item.name in survey.reversed:
        given = turned(given, mark_of(survey.answers).pivots[item.name])
    cells, seen = distinct_cells(given)
    unanswered = np.flatnonzero(cells < 0)
    # The two kinds of no answer are counted as two further answers.
    cells = cells.astype(np.int64)
    cells[unanswered] = len(seen) + is_filled(
        survey.data[column].iloc[unanswered], survey.table.variables[column]
    )
    people = cross_table(members, cells, (n_groups, len(seen) + 2), coded.counts)
    is_weighted = survey.weights is not None
    weights = (cross_table(members, cells, people.shape, coded.weights) if is_weighted else people)[:, :-2]
    answers, values, weights = _scale(given, seen, item, people[:, :-2].sum(axis=0), weights)
    found = [
        Frequencies(item.name, answers, values, own, counts[:-2].sum(), counts[-2], counts[-1])
        for own, counts in zip(weights, people, strict=True)
    ]
    hidden = np.full(weights.shape[1], np.nan)
    return [
        replace(each, weights=hidden) if n_groups > 1 and each.n < SMALLEST_GROUP else each for each in found
    ]


def _scale(
    given: pd.Series, seen: pd.Index, item: Item, people: Floats, weights: Floats
) -> tuple[tuple[str, ...], Floats | None, Floats]:
    """The answers, their values, and the groups' weights in that order."""
    if not isinstance(given.dtype, pd.CategoricalDtype):
        order = np.argsort(seen)
        return (), seen.to_numpy(float)[order], weights[:, order]
    answers = tuple(map(as_wording, seen))
    if not given.cat.ordered:
        # A rare answer in words may be somebody's own.
        is_common = people >= SMALLEST_GROUP
        common = tuple(answer for answer, shown in zip(answers, is_common, strict=True) if shown)
        if not people[~is_common].any():
            return common, None, weights[:, is_common]
        return (
            (*common, RARE),
            None,
            np.column_stack([weights[:, is_common], weights[:, ~is_common].sum(axis=1)]),
        )
    values = np.array([as_number(answer) for answer in answers], dtype=float)
    if np.isnan(values).any() or np.any(np.diff(values) <= 0):
        values = np.arange(1.0, len(answers) + 1) + item.offset
    return answers if len(answers) <= _MOST_POINTS else (), values, weights


def figures_table(items: Sequence[Frequencies]) -> pd.DataFrame:
    rows = [
        (each.n, each.n_missing, each.n_off_scale, each.mean, each.sd, each.median, *each.ends)
        for each in items
    ]
    columns = ["n", "missing", "off_scale", "mean", "sd", "median", "top_two", "bottom_two"]
    table = pd.DataFrame(rows, pd.Index([each.item for each in items], name="item"), columns)
    return table.astype({name: int for name in columns[:3] if not np.any(table[name] % 1)})


def shares_table(items: Sequence[Frequencies]) -> pd.DataFrame:
    rows = [(each.item, *pair) for each in items for pair in zip(each.answers, each.shares, strict=False)]
    return pd.DataFrame(rows, columns=["item", "answer", "share"]).set_index(["item", "answer"])
