"""Reading Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.survey.formats.archives import check_unpacked_size
from ordim.survey.formats.choosing import largest, named
from ordim.survey.formats.contents import check_size
from ordim.survey.formats.grid import ROWS_TO_SEE, Body, Grid, text_columns

MAX_CELLS = 100_000_000
_BYTES_PER_CELL = 64
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(path: Path, sheet: str | int | None) -> Grid:
    cells, notes = _read_sheet(path, sheet)

    def body(start: int, width: int) -> Body:
        own = {}
        for j, column in enumerate(zip(*cells[start:], strict=True)):
            kinds = Counter(map(type, column))
            if kinds[float] + kinds[int] + column.count("") < len(column):
                own[j] = pd.Series([None if cell == "" else cell for cell in column], dtype=object)
        return Body(text_columns((list(map(_text, row)) for row in cells[start:]), width), own)

    return Grid([list(map(_text, row)) for row in cells[:ROWS_TO_SEE]], body, notes)


def sheet_cells(path: Path, sheet: str | int | None) -> tuple[list[list[str]], list[Note]]:
    """The texts of the named or numbered sheet, or else of the largest visible one, with a note."""
    cells, notes = _read_sheet(path, sheet)
    return [list(map(_text, row)) for row in cells], notes


def sheet_sizes(path: Path) -> dict[str, int]:
    """The cells of each visible sheet."""
    return _sizes(_sheets(path, None))


def _sizes(sheets: dict[str, Any]) -> dict[str, int]:
    return {name: each.height * each.width for name, each in sheets.items()}


def _sheets(path: Path, sheet: str | int | None) -> dict[str, Any]:
    try:
        if zipfile.is_zipfile(path):
            _check_parts(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = _candidates(book, sheet)
            return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"it is not a whole workbook ({error}). Export it again.") from error


def _read_sheet(path: Path, sheet: str | int | None) -> tuple[list[list[Any]], list[Note]]:
    sheets = _sheets(path, sheet)
    name, notes = largest(_sizes(sheets), "sheet")
    end = sheets[name].end
    if end is None:
        raise InputError(f"the sheet {name!r} is empty.")
    check_size(end[0] + 1, end[1] + 1)
    require_memory(_BYTES_PER_CELL * (end[0] + 1) * (end[1] + 1), "reading it", "Save it as CSV.")
    # With the empty columns before the table, a position is the sheet's own.
    return sheets[name].to_python(skip_empty_area=False), notes


def _check_parts(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        check_unpacked_size(size, "Save it as CSV.")
        # A sheet is held as a full rectangle, so one stray cell in a far corner can exhaust memory.
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096)) if "worksheets/" in name else None
            if extent:
                width = sum(26**k * (letter - 64) for k, letter in enumerate(extent[1][::-1]))
                if width * int(extent[2]) > MAX_CELLS:
                    raise InputError(
                        f"a sheet reaches cell {extent[1].decode()}{extent[2].decode()}, and the limit is "
                        f"{MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                    )
                size += _BYTES_PER_CELL * width * int(extent[2])
    require_memory(size, "reading it", "Save it as CSV.")


def _candidates(book: CalamineWorkbook, sheet: str | int | None) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if not names:
        raise InputError("it has no worksheet.")
    if sheet is None:
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or names
    return [named(names, sheet, "sheet")]


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
