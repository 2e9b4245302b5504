"""Reading weights and frequencies, and refusing those that no method could use."""

from collections.abc import Mapping

import numpy as np

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import counted, listed, number
from ordim.survey.batteries.layout import Layout
from ordim.survey.columns.recoding import measurements
from ordim.survey.columns.roles import Role
from ordim.survey.formats.contents import DataTable

ROLES = {"weight": Role.WEIGHT, "count": Role.COUNT, "strata": Role.STRATA, "cluster": Role.CLUSTER}
"""The options that name a column to describe the sample."""
MOST_PEOPLE = 1e12
_FEWEST_EFFECTIVE = 10


def check_total(name: str, counts: Floats) -> None:
    """Refuse frequencies that cannot be numbers of people."""
    if counts.max(initial=0) > MOST_PEOPLE or counts.sum() > MOST_PEOPLE:
        raise InputError(
            f"{name} adds up to more than {MOST_PEOPLE:,.0f} people, and is {counts.max():g} in row "
            f"{counts.argmax() + 1}. A count is the number of people that a row stands for."
        )


def check_spread(answers: AnswerSource, name: str | None = None) -> None:
    """Refuse survey weights under which a handful of people would decide every estimate."""
    n_people, n_effective = answers.n_respondents, answers.n_effective
    if n_effective < min(_FEWEST_EFFECTIVE, n_people / 5):
        raise InputError(
            f"The survey weights{f' in {name}' if name else ''} are so uneven that "
            f"{counted(n_people, 'respondent')} count as {n_effective:.1f} (the effective sample size). "
            "Look for a wrong weight or a missing code among the largest, or trim the weights."
        )


def read_weights(name: str | None, kind: str, table: DataTable) -> tuple[Floats | None, list[Note]]:
    """The values of a column of weights or counts, and a note on its blanks."""
    if name is None:
        return None, []
    values, _, unknown = measurements(table.data[name], table.variables[name])
    if unknown:
        raise InputError(f"The {kind} {name} must hold numbers, and has {listed(map(repr, unknown), 3)}.")
    if len(negative := np.flatnonzero(values < 0)):
        row = negative[0]
        raise InputError(
            f"The {kind} {name} is {number(values[row])} in row {row + 1}, and must be 0 or more."
        )
    if not np.any(values > 0):
        raise InputError(f"The {kind} {name} is zero or blank in every row.")
    if kind == "count":
        check_total(f"The count {name}", np.nan_to_num(values))
    n_blank = np.isnan(values).sum()
    note = Note("blank-weights", f"{name} is blank in {counted(n_blank, 'row')}, which will count as nobody.")
    return np.nan_to_num(values), [note] if n_blank else []


def unused_columns(
    table: DataTable, layout: Layout, items: list[str], named: Mapping[str, str]
) -> list[Note]:
    """Notes on the columns that may describe the sample, and for which no option has `named` one."""
    notes, declared = [], table.origin.weight
    given = {*named, *(("weight", "count") if {"weight", "count"} & set(named) else ())}
    if declared and "weight" not in given:
        text = f"The file is weighted by {declared}, which is not used. Name it with `weight`."
        notes.append(Note("unused-weight", text))
    for option, role in ROLES.items():
        names = [
            each.name for each in layout.having(role) if each.name not in (*items, *named.values(), declared)
        ]
        if names and option not in given:
            text = f"Not used, although it may hold {role}: {listed(names)}. Name one with `{option}`."
            notes.append(Note(f"unused-{option}", text))
    return notes
