"""Writing a table as an Excel workbook, with its labels on a second sheet."""

import datetime
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import XlsxFileError

from ordim.core.errors import InputError
from ordim.core.text import number
from ordim.survey.table import Table

_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_MOST_EXACT = 10**15
_OPTIONS = {
    "constant_memory": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
    "use_zip64": True,
}


def write_workbook(table: Table, path: Path) -> list[str]:
    n_rows, n_columns = table.data.shape
    if n_rows >= _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise InputError(
            f"Excel holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns, and this table has "
            f"{n_rows:,} and {n_columns:,}. Write .csv or .parquet."
        )
    headings = [variable.heading for variable in table.variables.values()]
    try:
        with xlsxwriter.Workbook(path, _OPTIONS) as book:
            n_cut = _write_sheet(book, "Data", headings, table.data.itertuples(index=False, name=None))
            if described := list(_descriptions(table)):
                _write_sheet(
                    book, "Labels", ["column", "label", "value labels", "missing codes"], iter(described)
                )
    except XlsxFileError as error:
        raise InputError(f"Cannot write {path.name}: {error}.") from error
    return [f"Texts were cut to Excel's {_LONGEST_TEXT:,} characters in {n_cut:,} cells."] if n_cut else []


def _write_sheet(book: Any, name: str, headings: list[str], rows: Iterator[tuple[Any, ...]]) -> int:
    """Write each cell by its type, so that text stays text. Returns the number of texts that were cut."""
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    for j, heading in enumerate(headings):
        sheet.write_string(0, j, heading)
    n_cut = 0
    for i, row in enumerate(rows, start=1):
        for j, cell in enumerate(row):
            if (
                cell is None
                or cell is pd.NA
                or cell is pd.NaT
                or (isinstance(cell, float) and math.isnan(cell))
            ):
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(i, j, cell)
            elif pd.api.types.is_number(cell) and (
                abs(cell) < _MOST_EXACT or (isinstance(cell, float) and math.isfinite(cell))
            ):
                sheet.write_number(i, j, cell)
            elif isinstance(cell, datetime.date):
                sheet.write_datetime(i, j, cell)
            else:
                n_cut += len(str(cell)) > _LONGEST_TEXT
                sheet.write_string(i, j, str(cell)[:_LONGEST_TEXT])
    return n_cut


def _descriptions(table: Table) -> Iterator[tuple[str, str, str, str]]:
    for variable in table.variables.values():
        labels = "; ".join(f"{_code(code)} = {label}" for code, label in variable.value_labels.items())
        ranges = [f"{_code(low)} to {_code(high)}" for low, high in variable.missing_ranges]
        missing = ", ".join([*map(_code, variable.missing_values), *ranges])
        if variable.label or labels or missing:
            yield variable.heading, variable.label, labels, missing


def _code(code: float | str) -> str:
    return code if isinstance(code, str) else number(code)
