"""From a row for each answer to a row for each respondent."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Ints
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.core.text import clipped, counted
from ordim.survey.formats.contents import (
    DataTable,
    Variable,
    check_size,
    distinct_cells,
    make_table,
    note_on,
    passed_over,
)
from ordim.survey.table.long_shape import LongShape, find_wave, is_named_wave, pair_codes
from ordim.survey.table.rows import typed

_PEOPLE_TO_SEE = 200


def widened(table: DataTable, shape: LongShape) -> DataTable:
    """The people in the order of their first rows: the columns that are their own, and then the questions."""
    data = table.data
    people = distinct_cells(data[shape.person], as_seen=True)[0]
    questions, values = distinct_cells(data[shape.question], as_seen=True)
    answers = distinct_cells(data[shape.answer], as_seen=True)[0]
    used = (people >= 0) & (questions >= 0)
    wave = _wave(data, shape, people, questions, used)
    if wave and _names_scales(data[wave], questions, used):
        numbers = data[shape.question].map(_text, na_action="ignore").astype("str")
        kept = {name: each for name, each in table.variables.items() if name != wave}
        joined = data.drop(columns=wave).assign(**{shape.question: data[wave].astype("str") + "_" + numbers})
        note = Note(
            "scales", f"Each value of {wave!r} has questions of its own, so it is part of their names."
        )
        return widened(replace(table, data=joined, variables=kept, notes=(*table.notes, note)), shape)
    units = people if wave is None else pair_codes(people, distinct_cells(data[wave], as_seen=True)[0])
    units[people >= 0] = pd.factorize(units[people >= 0])[0]
    units[people < 0] = -1
    n_units = int(units.max()) + 1
    check_size(n_units, len(values))
    require_memory(16 * n_units * len(values), "a column for each of its questions", "Export fewer.")
    rows = np.flatnonzero(used & (answers >= 0))
    places = np.full((len(values), n_units), -1)
    places[questions[rows], units[rows]] = rows
    if (clash := answers[places[questions[rows], units[rows]]] != answers[rows]).any():
        raise InputError(
            f"it has a row for each answer, and {counted(len(np.unique(units[rows[clash]])), 'respondent')} "
            f"in {shape.person!r} gave different answers to the same question, such as "
            f"{clipped(_text(values[questions[rows[clash][0]]]))!r}. Keep one answer to each question, "
            "or add a column that tells the waves apart."
        )

    keys = (shape.person, *([wave] if wave else []))
    others = [name for name in data if name not in (*keys, shape.question, shape.answer, shape.wording)]
    own = {name: at for name in (*keys, *others) if (at := _own_rows(data[name], units, n_units)) is not None}
    columns = [_taken(data[name], at) for name, at in own.items()]
    variables = [replace(table.variables[name], name=table.variables[name].heading) for name in own]
    variables[0] = replace(variables[0], label=variables[0].label or "Respondent id")
    cells = {
        j: table.origin.cells[name].iloc[at].reset_index(drop=True)
        for j, (name, at) in enumerate(own.items())
        if name in table.origin.cells
    }
    asked = _questions(table, shape, questions, values)
    for k in _order(data[shape.question], values, units[used], questions[used]):
        columns.append(_answers(data[shape.answer], places[k]))
        variables.append(asked[k])
    text = (
        f"The table has a row for each answer. Took {shape.person!r} for the respondent, {shape.question!r} "
        f"for the question and {shape.answer!r} for the answer, which gives {counted(n_units, 'row')} and "
        f"{counted(len(values), 'question')}."
    )
    notes = [Note("long-table", text)]
    if wave:
        notes += [
            Note("waves", f"The questions recur, so a respondent has a row for each value of {wave!r}.")
        ]
    lost = [name for name in others if name not in own]
    notes += note_on("columns-vary", "Left out the columns that vary within a respondent: {}.", lost, 8)
    notes += passed_over((~used).sum(), "without a respondent or a question")
    notes += passed_over(len(rows) - int(np.count_nonzero(places >= 0)), "in which an answer is repeated")
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    wide = make_table(frame, variables, [*table.notes, *notes], replace(table.origin, cells=cells))
    names = dict(zip(own, wide.variables, strict=False))
    file = tuple(names[name] for name in table.file if name in names)
    return replace(wide, person=tuple(names[name] for name in keys), file=file)


def _wave(data: pd.DataFrame, shape: LongShape, people: Ints, questions: Ints, used: Bools) -> str | None:
    again = used & pd.Series(pair_codes(people, questions)).duplicated().to_numpy()
    if not again.any():
        return None
    repeaters = np.bincount(people[again])
    # A round of the questions has more than one or two of them.
    some = np.flatnonzero(repeaters > 2)[:_PEOPLE_TO_SEE]
    return find_wave(data[np.isin(people, some)], shape) if len(some) else None


def _names_scales(column: pd.Series, questions: Ints, used: Bools) -> bool:
    """Whether a column holds scales of different lengths whose items are numbered anew, and no waves."""
    parts = distinct_cells(column, as_seen=True)[0]
    lengths = pd.Series(questions[used]).groupby(parts[used]).nunique()
    return not is_named_wave(column) and bool(lengths.min() < lengths.max())


def _own_rows(column: pd.Series, units: Ints, n_units: int) -> Ints | None:
    """A row with each person's value, or None if somebody has two. It may be written only once."""
    codes, at = distinct_cells(column, as_seen=True)[0], np.zeros(n_units, dtype=np.intp)
    anybody, filled = np.flatnonzero(units >= 0), np.flatnonzero((units >= 0) & (codes >= 0))
    at[units[anybody]] = anybody
    at[units[filled]] = filled
    return at if np.array_equal(codes[at[units[filled]]], codes[filled]) else None


def _taken(column: pd.Series, rows: Ints) -> pd.Series:
    """The cells of these rows, with a blank for -1."""
    return pd.Series(pd.api.extensions.take(column.array, rows, allow_fill=True))


def _answers(column: pd.Series, rows: Ints) -> pd.Series:
    """One question's answers. They may be numbers although another question's are words."""
    cells = _taken(column, rows)
    if getattr(cells.dtype, "ordered", False) or cells.dtype.kind != "O":
        return cells
    codes, values = distinct_cells(cells, as_seen=True)
    if values.inferred_type not in ("string", "empty"):
        return cells.infer_objects()
    texts = pd.Categorical.from_codes(codes + 1, pd.Index(["", *values], dtype="str"))
    return typed(texts.remove_unused_categories(), decimal_comma=False)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _questions(table: DataTable, shape: LongShape, questions: Ints, values: pd.Index) -> list[Variable]:
    """A variable for each question, with the labels and missing codes of the column of answers."""
    labels = [table.variables[shape.question].value_labels.get(value, "") for value in values]
    if shape.wording and (at := _own_rows(table.data[shape.wording], questions, len(values))) is not None:
        labels = ["" if pd.isna(text) else str(text) for text in table.data[shape.wording].iloc[at]]
    # A bare number would be taken for a position.
    names = [f"{shape.question}_{text}" if text.isdecimal() else text for text in map(_text, values)]
    answer = table.variables[shape.answer]
    return [replace(answer, name=name, label=label) for name, label in zip(names, labels, strict=True)]


def _order(column: pd.Series, values: pd.Index, units: Ints, questions: Ints) -> list[int]:
    """The order in which everybody was asked, unless there is none or the questions' numbers give one."""
    if getattr(column.dtype, "ordered", False):
        return np.argsort(column.cat.categories.get_indexer(values)).tolist()
    texts = list(map(_text, values))
    fullest = questions[units == np.bincount(units).argmax()]
    order = list(dict.fromkeys([*fullest.tolist(), *range(len(texts))]))
    known = np.isin(questions, fullest)
    ranks = pd.Series(np.argsort(order)[questions[known]])
    is_shared = not (ranks.groupby(units[known]).diff() < 0).any()
    is_sorted = [texts[k] for k in order] == sorted(texts)
    if is_sorted or not is_shared or len({re.sub(r"\d+", "", text) for text in texts}) == 1:
        order.sort(key=lambda k: re.sub(r"\d+", lambda digits: digits[0].zfill(20), texts[k].casefold()))
    # Gorilla follows each answer with its code, which would cut a battery into single columns.
    return sorted(order, key=lambda k: texts[k].endswith("-quantised"))
