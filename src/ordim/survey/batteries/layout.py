"""How a file's columns fall into batteries, and why the others are skipped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Ints
from ordim.core.text import counted, listed
from ordim.survey.batteries.runs import Run, find_runs, points, pool_by_points
from ordim.survey.columns.describing import Column, describe_columns
from ordim.survey.columns.recoding import answer_places
from ordim.survey.columns.roles import Role, find_roles, id_column
from ordim.survey.columns.scale import Answer, Scale
from ordim.survey.columns.sentinels import SURE_CODES
from ordim.survey.formats.contents import Table

FEWEST_POINTS = 3
_FEWEST_REFUSED = 6
_MOST_REFUSED = 0.03
_ROWS_TO_COMPARE = 5000
# Such a column inside a grid does not end it.
_SEEN_THROUGH = (Role.ATTENTION, Role.EMPTY, Role.WEIGHT)


@dataclass(frozen=True, eq=False)
class Battery:
    """Neighbouring items on one scale. `size` is the most of them that one respondent answered."""

    id: str
    columns: tuple[Column, ...]
    size: int

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def points(self) -> int:
        return points(self.columns)

    @property
    def scale(self) -> Scale:
        n_points = self.points
        return next(column.scale for column in self.columns if len(column.scale.answers) == n_points)

    @property
    def is_rating(self) -> bool:
        return self.points >= FEWEST_POINTS and self.columns[0].scale.level == "ordinal"

    @property
    def span(self) -> str:
        """The first and last item by name, or by position where the names are long."""
        first, last = self.columns[0], self.columns[-1]
        if len(first.name + last.name) <= 60:
            return f"{first.name} to {last.name}"
        return f"columns {first.position + 1} to {last.position + 1}"

    def __str__(self) -> str:
        return f"{self.id} ({counted(len(self.columns), 'item')}, {self.span})"


@dataclass(frozen=True, eq=False)
class Layout:
    """Every column by name, with its scale; the batteries; and the role of each column that is in none."""

    columns: Mapping[str, Column]
    batteries: tuple[Battery, ...]
    skipped: Mapping[str, Role]
    id_column: str | None

    def having(self, role: Role) -> list[Column]:
        return [self.columns[name] for name, own in self.skipped.items() if own is role]

    def reason(self, name: str) -> str:
        """Why a column is skipped, or is of no use in its battery. This may quote its answers."""
        if self.skipped.get(name, Role.UNORDERED) is not Role.UNORDERED:
            return str(self.skipped[name])
        return f"{Role.UNORDERED}: {listed(repr(a.text[:40]) for a in self.columns[name].scale.answers)}"

    def as_covariate(self, name: str) -> Column:
        """A column for grouping or selecting. Outside a battery, an undeclared 9 may well be a value."""
        column = self.columns[name]
        missing = column.scale.missing
        if name in self.skipped:
            sure = [code for code in missing if isinstance(code, str) or code in SURE_CODES]
            labelled = column.variable.value_labels if column.kind == "labels" else {}
            missing = tuple(dict.fromkeys([*sure, *(c for c in column.codes_apart if c not in labelled)]))
        return replace(column, scale=replace(column.scale, missing=(*missing, *column.typed)))

    def largest(self) -> Battery | None:
        """The largest battery of ratings. Of two as large, the one with more answers."""
        return max(
            (battery for battery in self.batteries if battery.is_rating),
            key=lambda battery: (battery.size, sum(column.n_answers for column in battery.columns)),
            default=None,
        )


def find_layout(table: Table) -> Layout:
    described = describe_columns(table)
    roles = find_roles(described, table.data)
    blocks = [find_runs(block) for block in _blocks(described, roles)]
    if not any(len(run) >= 3 and points(run) >= FEWEST_POINTS for runs in blocks for run in runs):
        blocks = [pool_by_points(runs) for runs in blocks]
    sample = _sample(table.data)
    columns = {column.name: column for column in described}
    batteries: list[Battery] = []
    for run in (run for runs in blocks for run in runs):
        run = _without_refusal_codes(_without_blank_zeros(run, sample, table.data), sample)
        columns.update({column.name: column for column in run})
        for part, size in _batteries_in(run, sample, roles):
            batteries.append(Battery(str(len(batteries) + 1), tuple(part), size))
    members = {name for battery in batteries for name in battery.names}
    skipped = {
        name: roles.get(name) or _single_role(column, len(table.data))
        for name, column in columns.items()
        if name not in members
    }
    return Layout(columns, tuple(batteries), skipped, id_column(described, roles))


def _sample(data: pd.DataFrame) -> pd.DataFrame:
    if len(data) <= _ROWS_TO_COMPARE:
        return data
    return data.take(np.random.default_rng(0).choice(len(data), _ROWS_TO_COMPARE, replace=False))


def _blocks(columns: Sequence[Column], roles: Mapping[str, Role]) -> list[list[Column]]:
    """The stretches of columns that may be items."""
    seen = [
        column
        for column in columns
        if column.name not in roles or not (roles[column.name] in _SEEN_THROUGH or column.question.stem)
    ]
    return [list(block) for skip, block in groupby(seen, lambda column: column.name in roles) if not skip]


def _places(run: Run, data: pd.DataFrame) -> Ints:
    """Items by rows: each answer's place on its scale, or -1."""
    return np.array([answer_places(data[c.name], c.variable, c.scale).places for c in run])


def _without_blank_zeros(run: Run, sample: pd.DataFrame, data: pd.DataFrame) -> Run:
    """Take 0 off the scale if it is found only in rows that are all 0."""
    starts_at_zero = all(column.scale.answers[0] == Answer(0.0) for column in run)
    if not starts_at_zero or points(run) <= FEWEST_POINTS or sum("0" in column.counts for column in run) < 3:
        return run
    for rows in (sample, data):
        places = _places(run, rows)
        if np.any((places == 0).any(axis=0) & (places > 0).any(axis=0)):
            return run
    return [column.without_codes([0.0]) for column in run]


def _without_refusal_codes(run: Run, sample: pd.DataFrame) -> Run:
    """Take 7, 8 and 9 off a scale of 1…6 if they are rare, and mostly given by people who gave nothing else.

    Large social surveys code a refusal, "don't know" and no answer so, with no gap to give them away.
    """
    tops = {column.scale.codes[-1] if column.scale.is_numeric and column.scale.codes else 0 for column in run}
    if len(run) < _FEWEST_REFUSED or not tops <= {6, 7, 8, 9} or max(tops) < 8:
        return run
    codes = np.array(
        [
            np.append(column.scale.codes, np.nan)[row]
            for column, row in zip(run, _places(run, sample), strict=True)
        ]
    )
    high, low = codes >= 7, codes < 7
    throughout = high[:, ~low.any(axis=0) & (high.sum(axis=0) >= _FEWEST_REFUSED)]
    if throughout.shape[1] < 3 or 2 * throughout.sum() < high.sum() or high.sum() > _MOST_REFUSED * low.sum():
        return run
    return [column.without_codes([7.0, 8.0, 9.0]) for column in run]


def _batteries_in(run: Run, sample: pd.DataFrame, roles: dict[str, Role]) -> Iterator[tuple[Run, int]]:
    """The batteries of a run with their sizes. Marks its rankings in `roles`."""
    if any(column.scale.level == "ordinal" for column in run):
        run = [column for column in run if column.scale.level == "ordinal"]
    if len(run) < 2 or all(len(column.counts) < 2 for column in run):
        return
    places = _places(run, sample)
    ranked = _ranked(run, places)
    roles.update({run[j].name: Role.RANKING for j in np.flatnonzero(ranked)})
    answered = places >= 0
    is_start = _asked_of_others(answered) | (ranked[1:] != ranked[:-1])
    for part in np.split(np.arange(len(run)), np.flatnonzero(is_start) + 1):
        n_answered = answered[part].sum(axis=0)
        if len(part) > 1 and not ranked[part[0]]:
            yield [run[j] for j in part], int(n_answered.max())


def _asked_of_others(answered: Bools) -> Bools:
    """For each pair of neighbours, whether they went to different people, as two versions of a form do."""
    shares = answered.mean(axis=1)
    expected = shares[1:] * shares[:-1] * answered.shape[1]
    apart = (expected >= 10) & ~(answered[1:] & answered[:-1]).any(axis=1)
    # Where forms are spread over the items in turn, they make up one battery.
    return apart if 4 * apart.sum() <= len(answered) else np.zeros_like(apart)


def _ranked(run: Run, places: Ints) -> Bools:
    """Which columns belong to a ranking: the whole run, or as many neighbours as there are ranks."""
    ranked = np.zeros(len(run), dtype=bool)
    n_ranks = points(run)
    if n_ranks < FEWEST_POINTS or _has_no_ties(places, n_ranks):
        return ranked | (n_ranks >= FEWEST_POINTS)
    for start in range(len(run) - n_ranks + 1):
        if not ranked[start] and _has_no_ties(places[start : start + n_ranks, :300], n_ranks):
            ranked[start : start + n_ranks] = True
    return ranked


def _has_no_ties(places: Ints, n_ranks: int) -> bool:
    """Whether nearly nobody gave the same answer twice, where chance would have had many do so."""
    in_order = np.sort(places, axis=0)
    tied = ((in_order[1:] == in_order[:-1]) & (in_order[1:] >= 0)).any(axis=0)
    n_answered = (places >= 0).sum(axis=0)
    untied_by_chance = np.cumprod([1, *np.clip(1 - np.arange(len(places)) / n_ranks, 0, 1)])
    expected = np.sum(1 - untied_by_chance[n_answered])
    return bool(expected >= 8 and tied.sum() <= 0.05 * expected)


def _single_role(column: Column, n_rows: int) -> Role:
    if len(column.counts) == 1:
        return Role.TICK_BOX if column.n_filled < n_rows and column.question.stem else Role.CONSTANT
    if column.scale.level == "nominal":
        return Role.TEXT if column.n_distinct == column.n_filled else Role.UNORDERED
    return Role.SINGLE
