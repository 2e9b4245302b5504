"""Answers in words as the labelled codes that SPSS and Stata can analyse."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np
import pandas as pd

from ordim.core.arrays import Ints
from ordim.core.notes import Note
from ordim.survey.batteries.layout import FEWEST_POINTS
from ordim.survey.columns.describing import count_cells
from ordim.survey.columns.recoding import answer_places, measurements
from ordim.survey.columns.roles import Role
from ordim.survey.columns.scale import Scale
from ordim.survey.formats.contents import DataTable, Program, Variable, distinct_cells, note_on
from ordim.survey.survey import Survey
from ordim.survey.words.cells import BLANKS, as_number

_MOST_DECLARED = 3
"""SPSS declares three values missing, or a range and one."""


@dataclass(frozen=True, eq=False)
class _Worded:
    """Each cell's index among a column's distinct texts, and each text's place on the scale or -1."""

    scale: Scale
    cells: Ints
    texts: list[str]
    places: Ints

    def codes(self) -> list[float]:
        """The answers' own codes if they run one way, and else 1, 2, 3, …"""
        own, n = self.scale.codes, len(self.scale.answers)
        runs_one_way = len({low < high for low, high in pairwise(own)}) <= 1
        return list(own) if len(set(own)) == n and runs_one_way else [k + 1.0 for k in range(n)]

    def strays(self) -> Counter[str]:
        """The texts that are off the scale."""
        found: Counter[str] = Counter()
        times = count_cells(self.cells, len(self.texts))
        for text, place, n in zip(self.texts, self.places, times, strict=True):
            if n and place < 0 and text not in BLANKS:
                found[text] += int(n)
        return found


def with_codes(table: DataTable, survey: Survey, program: Program) -> tuple[DataTable, list[Note]]:
    """`table` with the survey's worded items and ratings as codes in their order, and a note.

    Reversed items are not turned. A text that is off the scale gets a labelled code that is declared missing.
    """
    data, variables, worded = table.data.copy(deep=False), dict(table.variables), {}
    for name, scale in _scales(survey).items():
        column, variable = survey.data[name], variables[name]
        # Files of several programs, stacked, have no one program, and keep their codes all the same.
        is_labelled = table.origin.program in ("SPSS", "Stata", "SAS") or (
            bool(variable.value_labels) and column.dtype != "str"
        )
        if column.dtype.kind != "O" or (is_labelled and _is_coded(column, variable, program)):
            if program == "SPSS" and name in survey.entries:
                variables[name] = _declared(variable, scale, table.origin.program)
        elif scale.level == "measurement":
            numbers, off_scale, unknown = measurements(column, replace(variable, missing_values=()))
            if not off_scale and not unknown:
                data[name] = numbers
        elif found := _placed(survey, name, scale):
            worded[name] = found
    strays = sum((each.strays() for each in worded.values()), Counter[str]())
    used = [code for each in worded.values() for code in each.codes()] + [as_number(t) or 0 for t in strays]
    base = next(9 * 10**k for k in count(1) if 9 * 10**k > min(max(used, default=0), 1e8))
    # One text has one code in every column.
    spare = {text: base + k + 1.0 for k, (text, _) in enumerate(strays.most_common())}
    for name, each in worded.items():
        data[name], variables[name] = _coded(each, variables[name], spare)
    changed = [name for name in worded if variables[name].value_labels]
    note = "The answers in {} are now codes in their order, with the words as value labels."
    return replace(table, data=data, variables=variables), note_on("words-coded", note, changed)


def _scales(survey: Survey) -> dict[str, Scale]:
    """The scale of each item, of each other rating in words, and of the weights."""
    layout = survey.layout
    others = {
        name: column.scale
        for name, column in layout.columns.items()
        if _is_worded_rating(column.scale) and layout.skipped.get(name) in (None, Role.SINGLE, Role.ATTENTION)
    }
    weights = {name: Scale(level="measurement") for name in (survey.weight_name, survey.count_name) if name}
    return others | weights | {name: entry.scale for name, entry in survey.entries.items()}


def _is_worded_rating(scale: Scale) -> bool:
    has_words = any(answer.label for answer in scale.answers) or str in map(type, scale.missing)
    return scale.level == "ordinal" and len(scale.answers) >= FEWEST_POINTS and has_words


def _is_coded(column: pd.Series, variable: Variable, program: Program) -> bool:
    """Whether a labelled file's column has numbers among its letters, or texts whose labels SPSS keeps."""
    return column.dtype != "str" or (program == "SPSS" and bool(variable.value_labels))


def _declared(variable: Variable, scale: Scale, source: Program) -> Variable:
    """An item's variable with its level, and with the missing codes that its file could not declare."""
    if variable.measure in ("", "unknown") and scale.level != "measurement":
        variable = replace(variable, measure=scale.level)
    missing = tuple(code for code in scale.missing if not isinstance(code, str))
    if source in ("SPSS", "Stata", "SAS") or variable.missing_values or variable.missing_ranges:
        return variable
    return replace(variable, missing_values=missing) if len(missing) <= _MOST_DECLARED else variable


def _placed(survey: Survey, name: str, scale: Scale) -> _Worded | None:
    """A column on this scale, or on its own where a codebook spells its answers in another way."""
    variable = survey.table.variables[name]
    cells, values = distinct_cells(survey.data[name])
    texts = [str(variable.value_labels.get(value, value)).strip() for value in values]
    entry = survey.entries.get(name)
    answered = cells[survey.answers[entry.name].notna().to_numpy()] if entry else cells[:0]
    is_answer = count_cells(answered, len(values)) > 0
    for each in (scale, survey.layout.columns[name].scale):
        places = answer_places(pd.Series(values), variable, each).places
        if each.answers and np.all(places[is_answer] >= 0):
            return _Worded(each, cells, texts, places)
    return None


def _coded(worded: _Worded, variable: Variable, spare: dict[str, float]) -> tuple[np.ndarray, Variable]:
    codes, strays = worded.codes(), list(worded.strays())
    own = {text: code for text in strays if (code := as_number(text)) is not None and code not in codes}
    if len(own) > 1 and len(strays) > _MOST_DECLARED:
        own = {}
    labels: dict[float | str, str] = {
        code: answer.label for code, answer in zip(codes, worded.scale.answers, strict=True) if answer.label
    }
    added = {spare[text]: text for text in strays if text not in own}
    lookup = [
        codes[place] if place >= 0 else own.get(text, spare.get(text, np.nan))
        for text, place in zip(worded.texts, worded.places, strict=True)
    ]
    is_few = len(strays) <= _MOST_DECLARED
    return np.array([*lookup, np.nan])[worded.cells], replace(
        variable,
        value_labels=labels | dict(sorted(added.items())),
        missing_values=(*own.values(), *(sorted(added) if is_few else ())),
        missing_ranges=() if is_few else ((min(added), max(added)),),
        measure=worded.scale.level,
        format="",
    )
