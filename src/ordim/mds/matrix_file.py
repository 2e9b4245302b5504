"""Reading a matrix of proximities from a text file or a workbook."""

import csv
import os
from pathlib import Path

import pandas as pd

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note, warn
from ordim.mds.matrix_layout import TextCells, matrix_of
from ordim.survey.formats.delimited import lines, read_text
from ordim.survey.formats.sources import file_format, naming_the_file
from ordim.survey.formats.workbook import sheet_cells
from ordim.survey.words.cells import as_number, commas_may_be_thousands

_MEMORY_PER_BYTE = 40


def read_matrix(
    path: str | os.PathLike[str], *, sheet: str | int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read what ``MDS(dissimilarity="precomputed")`` fits.

    The matrix may be full or either triangle, with or without its diagonal, and with labels above, beside,
    both or neither. Several matrices stand one below the other, with the source in a first column.

    Parameters
    ----------
    path : path
        Text with commas, semicolons, tabs, bars or spaces between the cells, or a workbook.
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1. The default is the largest.
    encoding : str, optional
        A text file's encoding, should the one that is found be wrong.

    Returns
    -------
    DataFrame
        Square, with NaN for an empty cell. Several matrices are indexed by source and object.

    Examples
    --------
    >>> MDS(dissimilarity="precomputed").fit(read_matrix("cities.csv"))  # doctest: +SKIP
    """
    path = Path(path)
    with naming_the_file(path):
        cells, notes = _cells(path, sheet, encoding)
        matrix = matrix_of(cells)
    warn(notes)
    return matrix


def _cells(path: Path, sheet: str | int | None, encoding: str | None) -> tuple[TextCells, list[Note]]:
    kind = file_format(path)
    if kind == "Excel":
        return sheet_cells(path, sheet)
    if kind != "text":
        raise InputError(f"a matrix is read from text or Excel, and not from {kind} files. Save it as CSV.")
    if sheet is not None:
        raise InputError("it is not a workbook, so it has no sheets.")
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, "reading it", "Map fewer objects.")
    text, dialect, notes = read_text(path, encoding)
    # Spaces that line up the columns are no empty cells.
    rows = (" ".join(line.split()) if dialect["delimiter"] == " " else line for line in lines(text))
    cells = list(csv.reader(rows, **dialect))
    with_comma = [cell for row in cells for cell in row if "," in cell and as_number(cell) is not None]
    if dialect["delimiter"] != ";" and commas_may_be_thousands(with_comma):
        raise InputError(
            f"the comma in {with_comma[0]!r} may mark thousands or decimals. Write numbers without it."
        )
    return cells, notes
