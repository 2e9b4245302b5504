"""Finding the header among a sheet's first rows, and the names and questions in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ordim.core.errors import InputError
from ordim.core.text import counted
from ordim.survey.formats.contents import Variable, check_size
from ordim.survey.formats.grid import Row
from ordim.survey.words.cells import BLANKS, as_number, is_date, spelling
from ordim.survey.words.wording import is_off_scale, is_scale_wording, order_words

_COLUMNS_TO_SEE = 300
_MOST_HEADER_ROWS = 4
_MOST_TITLE_CELLS = 3
_DASHES = {"-", "–", "—"}
_PLACEHOLDERS = {"response", "open-ended response"}


@dataclass(frozen=True)
class Header:
    """The variables, the header's own rows, and how many rows precede the first respondent."""

    variables: list[Variable]
    rows: list[Row]
    end: int
    notes: list[str]


def find_header(head: Sequence[Row]) -> Header:
    """Read the header of a table that begins with these rows."""
    width = max(map(len, head), default=0)
    check_size(0, width)
    padded = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    numbers = [k for k, row in enumerate(padded) if any(row)]
    rows = [padded[k] for k in numbers]
    if not rows:
        raise InputError("it is empty.")
    start = _count_titles(rows, [len(head[k]) < width or after > k + 1 for k, after in pairwise(numbers)])
    notes = [f"Passed over {counted(start, 'row')} of text above the header."] if start else []
    if _is_respondent(rows[start], rows[start + 1 :]):
        notes.append("The first row holds answers, so the columns are named V1, V2 and so on.")
        return Header([Variable(f"V{j + 1}") for j in range(width)], [], numbers[start], notes)
    end = start + 1 + (start + 1 < len(rows) and _names_grid_rows(rows[start], rows[start + 1]))
    while end < min(len(rows), start + _MOST_HEADER_ROWS) and _continues_header(rows[end], rows[end + 1 :]):
        end += 1
    texts = [row for row in rows[start:end] if not _is_import_ids(row)] or [rows[start]]
    return Header(_variables(texts), list(rows[start:end]), numbers[end - 1] + 1, notes)


def _filled(row: Row) -> list[int]:
    return [j for j, cell in enumerate(row) if cell]


def _count_titles(rows: Sequence[Row], stands_apart: Sequence[bool]) -> int:
    """The number of rows above the header.

    A title has a few cells where the table has many. One that its commas split into more cells is known
    by standing apart, above a row of names.
    """
    width = max(len(_filled(row)) for row in rows)
    for k, (row, next_row) in enumerate(pairwise(rows)):
        filled, below = _filled(row), _filled(next_row)
        narrow = len(filled) <= _MOST_TITLE_CELLS and 2 * len(filled) <= width
        over_names = len(set(next_row)) >= width > len(filled) and not any(map(_is_value, next_row))
        # A grid's question stands over its rows' texts, and beside a name that has nothing below it.
        heads_grid = len(filled) > 1 and filled[0] not in below and len(below) > len(filled)
        if heads_grid or not (narrow or (stands_apart[k] and over_names)):
            return k
    return len(rows) - 1


def _is_value(cell: str) -> bool:
    return as_number(cell) is not None or is_date(cell)


def _is_respondent(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first row repeats itself and the rows below, as answers do and names do not."""
    cells = [cell for cell in row if cell]
    answers = {cell for other in below for cell in other[1:]}
    known = [cell for cell in cells if cell in answers and (_is_value(cell) or is_scale_wording(cell))]
    numbered = cells == [str(k + 1) for k in range(len(cells))]
    repeats = len(set(known)) < len(known) or len(known) == len(cells)
    return 2 * len(known) > len(cells) and repeats and not numbered


def _names_grid_rows(questions: Row, row: Row) -> bool:
    """Whether a row has words where the row above leaves columns unnamed, and nothing under the id."""
    unnamed = [cell for above, cell in zip(questions, row, strict=True) if cell and not above]
    return bool(questions[0]) and not row[0] and sum(not _is_value(cell) for cell in unnamed) >= 2


def _is_import_ids(row: Row) -> bool:
    return any(cell.startswith("{") and "ImportId" in cell for cell in row)


def _continues_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has texts of its own in the columns where respondents choose among a few answers."""
    if _is_import_ids(row) or (below and _is_import_ids(below[0])):
        return True
    answers = {spelling(cell) for other in below for cell in set(other[:_COLUMNS_TO_SEE]) if len(cell) < 100}
    n_answers = n_over_values = n_over_words = 0
    for j in _filled(row[:_COLUMNS_TO_SEE]):
        cell = row[j]
        column = [other[j] for other in below if other[j] not in BLANKS]
        distinct = set(column)
        if cell in _DASHES:
            n_over_values += cell not in distinct
        elif _is_value(cell) or is_off_scale(cell) or (len(distinct) > 1 and spelling(cell) in answers):
            n_answers += 1
        elif not column or cell in distinct:
            continue
        elif 2 * sum(map(_is_value, distinct)) > len(distinct):
            n_over_values += 1
        elif order_words([cell, *(other for other in distinct if not is_off_scale(other))]):
            n_answers += 1
        else:
            n_over_words += 2 * len(distinct) <= len(column) or all(map(is_scale_wording, distinct))
    return n_over_values + n_over_words > max(n_answers, 0 if n_over_values else 1)


def _variables(rows: Sequence[Row]) -> list[Variable]:
    if len(rows) == 1:
        return [Variable(name) for name in rows[0]]
    upper, lower = rows[0], ["" if cell in _DASHES else cell for cell in rows[1]]
    spanning = sum(
        bool(low) and (not up or up == before)
        for before, up, low in zip(["", *upper], upper, lower, strict=False)
    )
    repeated = len(set(upper) - {""}) < len(set(lower) - {""}) and 4 * spanning >= len(_filled(lower))
    if repeated or any(cell.lower() in _PLACEHOLDERS for cell in lower):
        return _grid_variables(upper, lower)
    if _are_codes(lower) and not _are_codes(upper) and len(set(lower)) == len(lower):
        upper, lower = lower, upper
    return [Variable(name or label, label=label) for name, label in zip(upper, lower, strict=True)]


def _are_codes(row: Row) -> bool:
    return 2 * sum(" " in cell for cell in row) < len(_filled(row))


def _grid_variables(questions: Row, texts: Row) -> list[Variable]:
    """Columns under a question that is written once, over the first of them."""
    variables, question = [], ""
    for above, text in zip(questions, texts, strict=True):
        if not text or text.lower() in _PLACEHOLDERS:
            variables.append(Variable(above))
            question = above if text else ""
        else:
            question = above or question
            variables.append(Variable(text, label=f"{question} [{text}]" if question else ""))
    return variables
