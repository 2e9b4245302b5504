"""Carrying missing codes between formats: SPSS declares numbers missing, and Stata has .a to .z."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.notes import Note
from ordim.core.text import listed, number
from ordim.survey.formats.contents import DataTable, Variable, note_on
from ordim.survey.words.cells import SPECIAL_VALUES, as_wording

_LETTERS = SPECIAL_VALUES[:26]


def special_values(variable: Variable, column: pd.Series) -> list[str]:
    """The values such as ".a" that a numeric column has or labels."""
    known = {*variable.missing_values, *variable.value_labels}
    return [] if column.dtype == "str" else [value for value in SPECIAL_VALUES if value in known]


def with_numeric_missing(table: DataTable) -> tuple[DataTable, list[Note]]:
    """The table with .a, .b, … as numbers above all of a column's answers, declared missing, and a note."""
    data, variables, changed = dict(table.data.items()), dict(table.variables), []
    for name, variable in table.variables.items():
        if not (special := special_values(variable, data[name])):
            continue
        cells, values = pd.factorize(data[name])
        numbers = [value for value in values if not isinstance(value, str)]
        labelled = [code for code in variable.value_labels if not isinstance(code, str)]
        base = 9 * 10 ** math.ceil(math.log10(max([*numbers, *labelled, 99]) + 1))
        codes: dict[float | str, float] = {
            value: base + 1.0 + SPECIAL_VALUES.index(value) for value in special
        }
        # SPSS declares one range, so any numbers that are missing too must move into it.
        declared = sorted({code for code in (*numbers, *labelled) if variable.declares_missing(code)})
        codes |= {code: base + 31.0 + k for k, code in enumerate(declared)}
        data[name] = np.array([*(codes.get(value, value) for value in values), np.nan], dtype=float)[cells]
        labels = {value: as_wording(value) for value in codes} | dict(variable.value_labels)
        variables[name] = replace(
            variable,
            value_labels={codes.get(code, code): str(label) for code, label in labels.items()},
            missing_values=(),
            missing_ranges=((min(codes.values()), max(codes.values())),),
        )
        changed.append(name)
    note = "In {}, the values .a, .b, … are now 901, 902, … or larger, and declared missing."
    frame = pd.DataFrame(data, table.data.index, copy=False)
    return replace(table, data=frame, variables=variables), note_on("missing-numbered", note, changed)


def with_lettered_missing(table: DataTable) -> tuple[DataTable, list[Note]]:
    """The table with each number that is declared missing as one of .a, .b, …, labelled as it was; notes."""
    data, variables = table.data.copy(deep=False), dict(table.variables)
    declared = {name: codes for name, each in variables.items() if (codes := _declared(data[name], each))}
    every = sorted({code for codes in declared.values() for code in codes})
    # As long as the alphabet lasts, a code has the same letter in every column.
    shared = dict(zip(every, _LETTERS, strict=False)) if len(every) <= len(_LETTERS) else {}
    for name, codes in declared.items():
        letters: dict[float | str, str] = {
            code: shared.get(code) or _LETTERS[min(k, 25)] for k, code in enumerate(codes)
        }
        labels = {code: number(code) for code in codes} | dict(variables[name].value_labels)
        if len(codes) > len(_LETTERS):
            labels |= dict.fromkeys(codes[25:], "Other missing values")
        data[name], variables[name] = _replaced(
            data[name], replace(variables[name], value_labels=labels), letters
        )
    key = listed(f"{number(code)} is {letter}" for code, letter in shared.items()) or "they are .a, .b, …"
    crowded = [name for name, codes in declared.items() if len(codes) > len(_LETTERS)]
    notes = note_on("missing-lettered", f"Stata has letters for the missing codes of {{}}: {key}.", declared)
    notes += note_on("missing-merged", "In {}, the missing codes from the 26th on share .z.", crowded)
    for name, variable in variables.items():
        if "._" in (special := special_values(variable, data[name])):
            spare = next((letter for letter in reversed(_LETTERS) if letter not in special), ".z")
            letters = {value: spare if value == "._" else value for value in special}
            data[name], variables[name] = _replaced(data[name], variable, letters)
            text = f"Stata lacks SAS's missing value ._, which in {name} is now {spare}."
            notes.append(Note("missing-lettered", text))
    return replace(table, data=data, variables=variables), notes


def _declared(column: pd.Series, variable: Variable) -> list[float]:
    if column.dtype.kind not in "iuf" or not (variable.missing_values or variable.missing_ranges):
        return []
    known = {*map(float, column.dropna().unique()), *variable.value_labels, *variable.missing_values}
    return sorted(code for code in known if not isinstance(code, str) and variable.declares_missing(code))


def _replaced(
    column: pd.Series, variable: Variable, letters: dict[float | str, str]
) -> tuple[pd.Series, Variable]:
    return column.astype(object).replace(letters), replace(
        variable,
        value_labels={letters.get(code, code): label for code, label in variable.value_labels.items()},
        missing_values=tuple(dict.fromkeys(letters.values())),
        missing_ranges=(),
    )
