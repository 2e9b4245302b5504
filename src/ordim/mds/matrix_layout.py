"""Finding the labels, the sources and the shape of a matrix in a grid of text."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.text import counted, listed
from ordim.survey.words.cells import BLANKS, as_number

TextCells = list[list[str]]

_EMPTY = BLANKS | {"-", "–", "—"}


def matrix_of(grid: TextCells) -> pd.DataFrame:
    """The square matrix in `grid`, or several indexed by source and object."""
    rows = _trimmed(grid)
    has_header, n_labels = _margins(rows)
    header, body = (rows[0], rows[1:]) if has_header else ([], rows)
    if header and n_labels:
        # R writes no heading above the labels.
        no_corner = header[0] in {row[n_labels - 1] for row in body} or len(header) + n_labels == max(
            map(len, body)
        )
        header = header if no_corner and header[0] else header[n_labels:]
    frames = {
        source: _square(
            [row[n_labels:] for row in block], [row[n_labels - 1] for row in block if n_labels], header
        )
        for source, block in _blocks(body, n_labels).items()
    }
    if len(frames) == 1:
        return next(iter(frames.values()))
    return pd.concat(frames, names=["source", "object"])


def _trimmed(grid: TextCells) -> TextCells:
    """Without empty rows, the empty cells that end a row, and a workbook's empty margin."""
    rows = [[cell.strip() for cell in row] for row in grid]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    rows = [row for row in rows if row]
    if len(rows) < 2:
        raise InputError("it holds no matrix of at least three objects.")
    margin = min(next(k for k, cell in enumerate(row) if cell) for row in rows)
    return [row[margin:] for row in rows]


def _is_word(cell: str) -> bool:
    return cell not in _EMPTY and as_number(cell) is None


def _margins(rows: TextCells) -> tuple[bool, int]:
    """Whether the first row is a header, and how many columns hold labels: 0, 1, or 2 with a source."""
    first, rest = rows[0], rows[1:]

    def column(k: int) -> list[str]:
        return [row[k] if k < len(row) else "" for row in rest]

    def is_labels(k: int) -> bool:
        cells = [cell for cell in column(k) if cell]
        return 2 * sum(map(_is_word, cells)) > len(cells)

    # Labels that are numbers are known by standing both above and beside the matrix.
    for n_labels in (1, 2):
        beside = list(dict.fromkeys(column(n_labels - 1)))
        corner = first[: len(first) - len(beside)]
        if len(beside) > 1 and first[len(corner) :] == beside and len(corner) in (0, n_labels):
            numbers_in_corner = any(as_number(cell) is not None for cell in corner)
            stacked = len(rest) > len(beside)
            if not numbers_in_corner and (
                stacked or (n_labels == 1 and not _is_blank_diagonal(rows, beside))
            ):
                return True, n_labels
    # pandas writes row numbers below an empty corner.
    numbered = not first[0] and _is_word(first[-1])
    n_labels = 2 if is_labels(1) else int(is_labels(0) or numbered)
    if any(map(_is_word, first[n_labels:])) or (n_labels > 0 and not first[0]):
        return True, n_labels
    # A row of numbers above a square is its header.
    above_square = len(rest) == len(first) == len(set(first)) == max(map(len, rest))
    return not n_labels and above_square and all(first), n_labels


def _is_blank_diagonal(rows: TextCells, beside: list[str]) -> bool:
    """Whether what looks like labels is the first row and column of a matrix whose diagonal is blank."""
    if any(map(_is_word, beside)) or any(k < len(row) and row[k] not in _EMPTY for k, row in enumerate(rows)):
        return False
    if not all(label.isdecimal() for label in beside):
        return True
    if beside in ([str(k + first) for k in range(len(beside))] for first in (0, 1)):
        return False
    raise InputError(
        "its first row may hold labels or values. For labels, write a word in the top left cell. For "
        "values, fill in the diagonal."
    )


def _blocks(body: TextCells, n_labels: int) -> dict[str, TextCells]:
    """The rows of each source. A source's name may be written only in its first row."""
    blocks: dict[str, TextCells] = defaultdict(list)
    source, width = "1", max(map(len, body)) - n_labels
    if n_labels == 2:
        for row in body:
            source = row[0] or source
            blocks[source].append([*row, ""][: max(2, len(row))])
        return blocks
    size = len({row[0] for row in body}) if n_labels else width
    if 2 < size < len(body) and len(body) % size == 0 and size - width in (0, 1):
        return {str(k // size + 1): body[k : k + size] for k in range(0, len(body), size)}
    return {source: body}


def _square(cells: TextCells, labels: list[str], header: list[str]) -> pd.DataFrame:
    """One source's cells as a square. A triangle without its diagonal may lack a row and a column."""
    lengths = [len(row) for row in cells]
    if lengths[-1] <= 1 and np.all(np.diff(lengths) == -1):
        # This upper triangle was written without the blanks before each row.
        width = max(lengths[0], len(header), len(labels))
        cells = [[""] * (width - len(row)) + row for row in cells]
    values = _numbers(cells, labels)
    n_rows, width = values.shape
    names, first_row, first_column = _by_labels(labels, header) if labels else _by_shape(values, header)

    size = len(names) or max(n_rows + first_row, width + first_column)
    all_rows = n_rows + first_row == size or (n_rows + first_row == size - 1 and _is_lower(values.T))
    if not all_rows or not size - 1 <= max(width + first_column, len(header)) <= size:
        raise InputError(
            f"it has {counted(n_rows, 'row')} of up to {counted(width, 'number')}, which is no square or "
            "triangular matrix. For a table of answers, choose a distance in place of precomputed."
        )
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"more than one object is named {listed(map(repr, repeated))}. Give each its own name."
        )
    square = np.full((size, size), np.nan)
    square[first_row : first_row + n_rows, first_column : first_column + width] = values
    if not names:
        return pd.DataFrame(square)
    return pd.DataFrame(square, names, header if sorted(header) == sorted(names) else names)[names]


def _by_labels(labels: list[str], header: list[str]) -> tuple[list[str], int, int]:
    """The objects, and which of them the first row and the first column belong to."""
    if header and header[1:] in (labels, labels[:-1]):
        return [header[0], *labels], 1, 0
    if header and header[:-1] == labels[1:]:
        return [labels[0], *header], 0, 1
    if header and header == labels[1:]:
        return labels, 0, 1
    return header if header[:-1] == labels else labels, 0, 0


def _by_shape(values: Floats, header: list[str]) -> tuple[list[str], int, int]:
    """As `_by_labels`, for rows without labels. With no header, a diagonal is told by being constant."""
    diagonal = np.diag(values)
    cut = len(header) == len(values) + 1 if header else len(np.unique(diagonal[~np.isnan(diagonal)])) > 1
    if cut and _is_lower(values):
        return header, 1, 0
    return header, 0, int(cut and _is_lower(values.T) and len(values) == values.shape[1])


def _is_lower(values: Floats) -> bool:
    return not np.triu(~np.isnan(values), 1).any()


def _numbers(cells: TextCells, labels: list[str]) -> Floats:
    values = np.full((len(cells), max(map(len, cells))), np.nan)
    for i, row in enumerate(cells):
        for j, cell in enumerate(row):
            if cell not in _EMPTY:
                value = as_number(cell)
                if value is None:
                    where = f"the row of {labels[i]}" if labels else f"row {i + 1} of the numbers"
                    raise InputError(
                        f"{where} holds {cell!r}, which is no number. Leave a missing cell blank."
                    )
                values[i, j] = value
    return values
