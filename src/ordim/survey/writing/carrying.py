"""A survey's columns on their way back out: as the file had them, as far as another format allows."""

import datetime
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ordim.core.cancelling import checkpoint
from ordim.core.notes import Note
from ordim.survey.columns.roles import Role
from ordim.survey.formats.clocks import clock_of, duration_text, is_zoned
from ordim.survey.formats.contents import DataTable, Program, Variable, note_on
from ordim.survey.survey import Survey
from ordim.survey.words.cells import in_full

_DECIMALS = re.compile(r"(?:F|COMMA|DOT|DOLLAR|PCT)\d+\.(\d+)|%-?0?\d+[.,](\d+)fc?")
_FRACTION = re.compile(r"[.,]([0-9]+)")
_MOST_DECIMALS = 16
_TEXTS_TO_SEE = 1000
_NO_TEXT = ("date", "datetime", "time", "timedelta", "boolean")


def carried(survey: Survey, program: Program) -> DataTable:
    """The survey's table for a file of this program, with the rows numbered from 0."""
    table, columns, variables = survey.table, {}, {}
    for name in (name for name in table.data.index.names if isinstance(name, str)):
        if name not in table.variables:
            columns[name] = pd.Series(table.data.index.get_level_values(name))
            variables[name] = Variable(name, name)
    spelt = table.origin.cells if table.origin.program == "text" else {}
    for name, variable in table.variables.items():
        columns[name] = carried_column(survey, name, program).reset_index(drop=True)
        is_spelt = name in spelt and table.data[name].dtype.kind == "f"
        variables[name] = replace(variable, format=_spelt_format(table.cells(name))) if is_spelt else variable
    origin = replace(table.origin, cells={})
    return replace(table, data=pd.DataFrame(columns, copy=False), variables=variables, origin=origin)


def carried_column(survey: Survey, name: str, program: Program) -> pd.Series:
    """One column. For SPSS and Stata, dates from one of their kind are still that program's numbers."""
    checkpoint()
    table, source = survey.table, survey.table.origin.program
    values, cells = table.data[name], table.cells(name)
    if name not in table.origin.cells:
        return values
    if source == "Excel" and (program in ("Excel", "text") or pd.api.types.infer_dtype(cells) in _NO_TEXT):
        return cells
    if source in ("text", "Excel"):
        # As a number, the id 1.10 would be 1.1.
        if survey.layout.skipped.get(name) is Role.ID and values.dtype.kind == "f" and (values % 1).any():
            return cells.astype("str").mask(values.isna())
        return _spelt(cells, values) if program == "text" else values
    if program in ("SPSS", "Stata") or not clock_of(source, table.variables[name].format):
        return cells
    is_code = values.isna() & cells.notna()
    return values.astype(object).mask(is_code, cells) if program and is_code.any() else values


def blanked_dates(table: DataTable) -> list[Note]:
    """A note on the columns of dates that hold something else too, for which Parquet has no room."""
    names = [
        name for name in table.origin.cells if clock_of(table.origin.program, table.variables[name].format)
    ]
    odd = [name for name in names if table.data[name].count() < table.cells(name).count()]
    return note_on("dates-blanked", "Missing codes and impossible dates in {} are blank in Parquet.", odd)


def zones_lost(table: DataTable, program: Program) -> list[Note]:
    zoned = (name for name, column in table.data.items() if is_zoned(column))
    return note_on("zones-lost", f"{program} has no time zones, so {{}} holds the local times alone.", zoned)


def decimals(variable: Variable, numbers: pd.Series) -> int | None:
    """How many decimals show a column as it was, if that is known."""
    stated = _DECIMALS.fullmatch(variable.format)
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    if not np.any(np.abs(values[np.isfinite(values)]) % 1):
        return 0
    return min(int(stated[1] or stated[2]), _MOST_DECIMALS) if stated else None


def uniform(column: pd.Series) -> pd.Series:
    """A column of Python objects in the one type that holds them all, which may be text."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "O":
        kept = column.cat.categories.inferred_type == "string"
        return column if kept else uniform(column.astype(object))
    if isinstance(column.dtype, pd.IntervalDtype | pd.PeriodDtype):
        return as_text(column)
    if column.dtype != object:
        return column
    given = column.dropna()
    if len(set(map(type, given))) > 1:
        kind = pd.api.types.infer_dtype(given)
        if kind in ("date", "datetime") and not any(getattr(cell, "tzinfo", None) for cell in given):
            return column.astype("M8[us]")
        is_exact = kind in ("integer", "floating") or (
            kind == "mixed-integer-float" and given.abs().max() < 2**53
        )
        if not is_exact:
            return as_text(column)
    try:
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column, from_pandas=True)), column.index)
    except (pa.ArrowException, OverflowError):
        return as_text(column)


def as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(cell_text, na_action="ignore").astype("str")


def cell_text(cell: object) -> str:
    return duration_text(pd.Timedelta(cell)) if isinstance(cell, datetime.timedelta) else in_full(cell)


def _spelt(cells: pd.Series, numbers: pd.Series) -> pd.Series:
    """The texts of a column of numbers, or the numbers themselves if they would be written the same."""
    texts = cells.cat.categories
    given = pa.array(texts[texts != ""])
    with suppress(pa.ArrowInvalid):
        respelt = given.cast(pa.from_numpy_dtype(numbers.dtype)).cast(given.type)
        if respelt.equals(given) and not texts.str.contains("e", regex=False).any():
            return numbers
    if texts.str.contains(",", regex=False).any():  # The scores beside them have decimal points.
        cells = cells.cat.rename_categories(texts.str.replace(",", ".", regex=False))
    return cells.mask(np.asarray(texts == "")[cells.array.codes])


def _spelt_format(cells: pd.Series) -> str:
    """The format that shows the decimals of these texts."""
    texts = [text.strip() for text in cells.cat.categories[:_TEXTS_TO_SEE].tolist()]
    most = max((len(found[1]) for text in texts if (found := _FRACTION.search(text))), default=0)
    return f"F8.{most}" if most and not any("e" in text.lower() for text in texts) else ""
