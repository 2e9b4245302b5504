"""Writing a table as an Excel workbook, with its labels on a second sheet."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cache
from itertools import chain
from pathlib import Path
from traceback import clear_frames
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import XlsxFileError

from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.survey.formats.contents import DataTable, Variable
from ordim.survey.words.cells import as_wording
from ordim.survey.writing.carrying import cell_text, decimals, zones_lost

_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15
_MOST_EXACT = 10**_MOST_DIGITS
_LONGEST_ID = 1e20
_LEAST_ABRIDGED = 10**8
_WIDE_COLUMN = 19
_OPTIONS = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}


def write_workbook(table: DataTable, path: Path) -> list[Note]:
    n_rows, n_columns = table.data.shape
    if n_rows >= _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise InputError(
            f"Excel holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns, and this table has "
            f"{n_rows:,} and {n_columns:,}. Write .csv or .parquet."
        )
    with open_workbook(path, **_OPTIONS) as book:
        writer = _Writer(book)
        headings = [variable.heading for variable in table.variables.values()]
        formats = [_number_format(each, table.data[name]) for name, each in table.variables.items()]
        writer.write_sheet("Data", headings, table.data.itertuples(index=False, name=None), formats)
        if described := list(_descriptions(table)):
            writer.write_sheet("Labels", ["column", "label", "value labels", "missing codes"], described)
    cut = f"Texts were cut to Excel's {_LONGEST_TEXT:,} characters in {writer.n_cut:,} cells."
    return ([Note("texts-cut", cut)] if writer.n_cut else []) + zones_lost(table, "Excel")


@contextmanager
def open_workbook(path: Path, **options: Any) -> Iterator[Any]:
    """An XlsxWriter workbook, which is written when the block ends."""
    # The rows wait in a file, which must not outlive a run that is stopped.
    book = xlsxwriter.Workbook(path, {**options, "tmpdir": str(path.parent)})
    try:
        with book:
            yield book
    except XlsxFileError as error:
        # XlsxWriter leaves its sheets' files open, and Windows would then not delete them.
        files = (each for sheet in book.worksheets() for each in (sheet.fh, sheet.row_data_fh))
        for file in filter(None, files):
            with suppress(OSError):
                file.close()
        if isinstance(error.__context__, OSError):
            clear_frames(error.__context__.__traceback__)  # They hold the open archive.
            raise error.__context__ from None
        raise InputError(f"Cannot write {path.name}: {error}.") from error


def write_text(sheet: Any, i: int, j: int, text: str, *look: Any) -> None:
    """Write a cell that stays text, in the format `look` if one is given."""
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup.
        sheet.write_rich_string(i, j, text[0], text[1], text[2:_LONGEST_TEXT], *look)
    else:
        sheet.write_string(i, j, text[:_LONGEST_TEXT], *look)


class _Writer:
    """Writes each cell by its type, so that text stays text. What Excel would change is written as text."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._format = cache(lambda code: book.add_format({"num_format": code}))
        self.n_cut = 0

    def write_sheet(
        self, name: str, headings: list[str], rows: Iterable[Sequence[Any]], formats: Sequence[str] = ()
    ) -> None:
        sheet = self._book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for j, code in enumerate(formats):
            if code:
                sheet.set_column(j, j, _WIDE_COLUMN, None if code == "General" else self._format(code))
        for i, row in enumerate(chain([headings], rows)):
            checkpoint()
            for j, cell in enumerate(row):
                if type(cell) in (float, int) and abs(cell) < _MOST_EXACT:
                    sheet.write_number(i, j, cell)
                elif isinstance(cell, str):
                    self._write_text(sheet, i, j, cell)
                elif pd.isna(cell) is not True:
                    self._write_other(sheet, i, j, cell)

    def _write_other(self, sheet: Any, i: int, j: int, cell: Any) -> None:
        if isinstance(cell, bool | np.bool_):
            sheet.write_boolean(i, j, cell)
        elif _is_exact(cell):
            sheet.write_number(i, j, float(cell))
        elif code := _time_format(cell):
            sheet.write_datetime(i, j, cell, self._format(code))
        else:
            self._write_text(sheet, i, j, cell_text(cell))

    def _write_text(self, sheet: Any, i: int, j: int, text: str) -> None:
        self.n_cut += len(text) > _LONGEST_TEXT
        write_text(sheet, i, j, text)


def _is_exact(cell: object) -> bool:
    """Whether a cell is a number that Excel can hold. It keeps 15 digits, which a long id exceeds."""
    if isinstance(cell, Decimal):
        return cell.is_finite() and len(cell.as_tuple().digits) <= _MOST_DIGITS
    if isinstance(cell, float | np.floating):
        return math.isfinite(cell) and not _MOST_EXACT <= abs(float(cell)) <= _LONGEST_ID
    return isinstance(cell, int | np.integer) and abs(int(cell)) < _MOST_EXACT


def _time_format(cell: object) -> str:
    """The format of a date or time that Excel can show: none before March 1900, and no negative duration."""
    if isinstance(cell, datetime.date) and (cell.year, cell.month) >= (1900, 3):
        return "yyyy-mm-dd hh:mm:ss" if isinstance(cell, datetime.datetime) else "yyyy-mm-dd"
    if isinstance(cell, datetime.timedelta) and cell.days >= 0:
        return "[h]:mm:ss"
    return "hh:mm:ss" if isinstance(cell, datetime.time) else ""


def _number_format(variable: Variable, column: pd.Series) -> str:
    """The format of a column that Excel would show as 1.14E+11, as 1.1 for 1.10, or as ####."""
    if column.dtype.kind not in "iuf":
        return "General" if pd.api.types.infer_dtype(column.dropna()[:1]).startswith("date") else ""
    n_decimals = decimals(variable, column)
    if n_decimals:
        return f"0.{'0' * n_decimals}"
    return "0" if n_decimals == 0 and (column.abs() >= _LEAST_ABRIDGED).any() else ""


def _descriptions(table: DataTable) -> Iterator[tuple[str, str, str, str]]:
    for variable in table.variables.values():
        labels = "; ".join(f"{as_wording(code)} = {label}" for code, label in variable.value_labels.items())
        ranges = [f"{as_wording(low)} to {as_wording(high)}" for low, high in variable.missing_ranges]
        missing = ", ".join([*map(as_wording, variable.missing_values), *ranges])
        if variable.label or labels or missing:
            yield variable.heading, variable.label, labels, missing
