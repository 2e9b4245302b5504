"""How a file's columns fall into batteries, and why the others are skipped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Ints
from ordim.core.text import counted, listed
from ordim.survey.batteries.relations import strongest_relations
from ordim.survey.batteries.runs import Run, find_runs, points, pool_by_points
from ordim.survey.columns.background import SURE_CODES
from ordim.survey.columns.describing import Column, describe_columns
from ordim.survey.columns.recoding import places_of
from ordim.survey.columns.roles import Role, find_roles, id_column
from ordim.survey.columns.scale import Scale
from ordim.survey.formats.contents import DataTable, sample_rows

FEWEST_POINTS = 3
_ROWS_TO_COMPARE = 5000
_EDGE = 12


@dataclass(frozen=True, eq=False)
class Battery:
    """Neighbouring items on one scale. It `continues` the one before if it is the next grid on that scale."""

    id: str
    columns: tuple[Column, ...]
    continues: bool

    @property
    def n_answers(self) -> int:
        return sum(column.n_answers for column in self.columns)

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
    """Every column by name, with its scale; the batteries; and the role of each column that is in none.

    `sample` holds the rows that served as evidence, in random order.
    """

    columns: Mapping[str, Column]
    batteries: tuple[Battery, ...]
    skipped: Mapping[str, Role]
    id_column: str | None
    sample: pd.DataFrame

    @property
    def main_battery(self) -> Battery | None:
        """The one with the most answers, with or without an order. A binary one comes after all others."""
        return max(self.batteries, key=lambda b: (b.points >= FEWEST_POINTS, b.n_answers), default=None)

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


def find_layout(table: DataTable) -> Layout:
    data = table.data[~table.is_trial] if table.trial_rows else table.data
    described = describe_columns(replace(table, data=data))
    roles = find_roles(described, data)
    sample = sample_rows(data, _ROWS_TO_COMPARE)
    runs = find_runs(described, roles, sample)
    columns = {column.name: column for column in described}
    columns.update({column.name: column for run in runs for column in run})
    runs = sorted((run for run in runs if run[0].name not in roles), key=lambda run: run[0].position)
    if not any(len(run) >= 3 and points(run) >= FEWEST_POINTS for run in runs):
        runs = pool_by_points(runs)
    batteries: list[Battery] = []
    for run in runs:
        before: Run = []
        for _, grid in groupby(run, lambda column: column.question.stem):
            for k, part in enumerate(_batteries_in(list(grid), sample, roles)):
                continues = not k and bool(before) and _have_same_people(before, part, sample)
                batteries.append(Battery(str(len(batteries) + 1), tuple(part), continues))
                before = part
    members = {name for battery in batteries for name in battery.names}
    others = (column for column in columns.values() if column.name not in members)
    skipped = {each.name: roles.get(each.name) or _single_role(each, len(data)) for each in others}
    return Layout(columns, tuple(batteries), skipped, id_column(described, roles), sample)


def _batteries_in(run: Run, sample: pd.DataFrame, roles: dict[str, Role]) -> Iterator[Run]:
    """The batteries of a run. Marks its rankings in `roles`."""
    level = "ordinal" if any(column.scale.level == "ordinal" for column in run) else "nominal"
    run = [column for column in run if column.scale.level == level and column.n_answers > len(column.typed)]
    if len(run) < 2 or all(len(column.counts) < 2 for column in run):
        return
    places = places_of(run, sample)
    ranked = _ranked(run, places)
    roles.update({run[j].name: Role.RANKING for j in np.flatnonzero(ranked)})
    is_start = _asked_of_others(places >= 0) | (ranked[1:] != ranked[:-1])
    for part in np.split(np.arange(len(run)), np.flatnonzero(is_start) + 1):
        for _ in range(2):  # Each end in turn.
            while _is_outsider([run[j] for j in part[:_EDGE]], places[part[:_EDGE]]):
                part = part[1:]
            part = part[::-1]
        if len(part) > 1 and not ranked[part[0]]:
            yield [run[j] for j in part]


def _have_same_people(first: Run, second: Run, sample: pd.DataFrame) -> bool:
    one, other = ((places_of(run[:3], sample) >= 0).any(axis=0) for run in (first, second))
    return bool(2 * np.sum(one & other) > np.sum(one | other))


def _is_outsider(edge: Run, places: Ints) -> bool:
    """Whether a first column of bare codes stands apart, or is unrelated and unlike in name or range."""
    if len(edge) < 5 or edge[0].kind != "numbers" or edge[0].question.stem:
        return False
    steps = np.abs(np.diff([column.position for column in edge[:5]]))
    stops_short = max(edge[0].codes, default=0) < min(max(column.codes, default=0) for column in edge[1:])
    is_apart = steps[0] > steps[1:].max()
    if is_apart and (stops_short or (steps[0] > 3 and edge[0].kinship(edge[1]) < 2)):
        return True
    has_other_name = not edge[0].n_figures and all(column.n_figures for column in edge[3:])
    is_binary = len(edge[0].counts) == 2 < min(len(column.counts) for column in edge[1:]) - 1
    goes_beyond = any(all(code not in column.codes for column in edge[1:]) for code in edge[0].codes)
    if not (is_apart or has_other_name or is_binary or (goes_beyond and edge[0].kinship(edge[1]) < 2)):
        return False
    relations = strongest_relations(np.where(places < 0, np.nan, places))
    return bool(relations[0] < 0.6 * np.median(relations[1:]))


def _asked_of_others(answered: Bools) -> Bools:
    """For each column but the first, whether it begins another version of the form, for other people.

    Modules that follow the same first items are one battery, as are forms that take the items in turn.
    """
    starts = np.zeros(len(answered) - 1, dtype=bool)
    people = answered[0]
    for j, own in enumerate(answered[1:]):
        starts[j] = people.mean() * own.sum() >= 10 and not np.any(people & own)
        people = own if starts[j] else people | own
    is_linked = answered[:, answered[0]].any(axis=1).all() or 4 * starts.sum() > len(answered)
    # A single column is a version of one question, and not of the form.
    padded = np.pad(starts, 1, constant_values=True)
    return starts & ~padded[:-2] & ~padded[2:] & (not is_linked)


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
    if column.kind == "measurement":
        return Role.MEASUREMENT
    if len(column.counts) == 1:
        return Role.TICK_BOX if column.n_filled < n_rows and column.question.stem else Role.CONSTANT
    if column.scale.level == "nominal":
        return Role.TEXT if column.n_distinct == column.n_filled else Role.UNORDERED
    return Role.SINGLE
