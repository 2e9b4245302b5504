"""Carrying missing codes between formats: SPSS declares numbers missing, and Stata has .a to .z."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.text import number
from ordim.survey.table import SPECIAL_VALUES, Table, Variable


def special_values(variable: Variable, column: pd.Series) -> list[str]:
    """The values such as ".a" that a numeric column has or labels."""
    known = {*variable.missing_values, *variable.value_labels}
    return [] if column.dtype == "str" else [value for value in SPECIAL_VALUES if value in known]


def with_numeric_missing(table: Table) -> Table:
    """The table with .a, .b, … as numbers above all of a column's answers, declared missing."""
    data, variables = table.data.copy(deep=False), dict(table.variables)
    for name, variable in table.variables.items():
        if not (special := special_values(variable, data[name])):
            continue
        numbers = pd.to_numeric(data[name], errors="coerce")
        labelled = [code for code in variable.value_labels if not isinstance(code, str)]
        base = 9 * 10 ** math.ceil(math.log10(np.nanmax([numbers.max(), *labelled, 99]) + 1))
        codes: dict[float | str, float] = {
            value: base + 1.0 + SPECIAL_VALUES.index(value) for value in special
        }
        data[name] = numbers.fillna(data[name].map(codes)).astype(float)
        labels = {value: value for value in codes} | dict(variable.value_labels)
        variables[name] = replace(
            variable,
            value_labels={codes.get(code, code): str(label) for code, label in labels.items()},
            missing_values=(),
            missing_ranges=((min(codes.values()), max(codes.values())),),
        )
    return replace(table, data=data, variables=variables)


def with_lettered_missing(table: Table) -> Table:
    """The table with each number that is declared missing as one of .a, .b, …, labelled as it was."""
    data, variables = table.data.copy(deep=False), dict(table.variables)
    for name, variable in table.variables.items():
        if data[name].dtype.kind not in "iuf" or not (variable.missing_values or variable.missing_ranges):
            continue
        known = {*map(float, data[name].dropna().unique()), *variable.value_labels, *variable.missing_values}
        codes = sorted(
            code for code in known if not isinstance(code, str) and variable.declares_missing(code)
        )
        # Past the alphabet's end, the codes share its last letter.
        letters: dict[float | str, str] = {code: SPECIAL_VALUES[min(k, 25)] for k, code in enumerate(codes)}
        data[name] = data[name].astype(object).replace(letters)
        labels = {code: number(code) for code in codes} | dict(variable.value_labels)
        variables[name] = replace(
            variable,
            value_labels={letters.get(code, code): label for code, label in labels.items()},
            missing_values=tuple(dict.fromkeys(letters.values())),
            missing_ranges=(),
        )
    return replace(table, data=data, variables=variables)
