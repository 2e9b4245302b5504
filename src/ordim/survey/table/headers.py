"""Finding the header among a sheet's first rows, and the names and questions in it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.survey.formats.contents import Variable, check_size, passed_over
from ordim.survey.formats.grid import Row
from ordim.survey.words.cells import BLANKS, as_number, is_date, spelling
from ordim.survey.words.wording import is_off_scale, is_scale_wording, order_words

_COLUMNS_TO_SEE = 300
_MOST_HEADER_ROWS = 4
_MOST_TITLE_CELLS = 3
_DASHES = {"-", "–", "—"}
# What SurveyMonkey, pandas, R and people put into a header's cell that has nothing to say.
_FILLER = re.compile(r"(open-ended )?response|unnamed: \d+\w*|\.{3}\d+|[-–—]", re.I)


@dataclass(frozen=True)
class Header:
    """The variables, the header's own rows, and how many rows precede the first respondent."""

    variables: list[Variable]
    rows: list[Row]
    end: int
    notes: list[Note]


def find_header(head: Sequence[Row]) -> Header:
    """Read the header of a table that begins with these rows."""
    width = max(map(len, head), default=0)
    check_size(0, width)
    padded = [[cell.replace("\0", "").strip() for cell in row] + [""] * (width - len(row)) for row in head]
    numbers = [k for k, row in enumerate(padded) if any(row)]
    rows = [padded[k] for k in numbers]
    if not rows:
        raise InputError("it is empty.")
    start = _count_titles(rows, [len(head[k]) < width or after > k + 1 for k, after in pairwise(numbers)])
    notes = passed_over(start, "of text above the header")
    if _is_respondent(rows[start], rows[start + 1 :]):
        notes.append(
            Note("no-header", "The first row holds answers, so the columns are named V1, V2 and so on.")
        )
        return Header([Variable(f"V{j + 1}") for j in range(width)], [], numbers[start], notes)
    end, most = start + 1, min(len(rows), start + _MOST_HEADER_ROWS)
    while end < most and _continues_header(rows[start:end], rows[end], rows[end + 1 :]):
        end += 1
    texts = [row for row in rows[start:end] if not _is_import_ids(row)] or [rows[start]]
    return Header(_variables(texts), list(rows[start:end]), numbers[end - 1] + 1, notes)


def _filled(row: Row) -> list[int]:
    return [j for j, cell in enumerate(row) if cell]


def _count_titles(rows: Sequence[Row], stands_apart: Sequence[bool]) -> int:
    """The rows above the header: those of a few cells, or that stand apart above a row of names."""
    width = max(len(_filled(row)) for row in rows)
    for k, (row, next_row) in enumerate(pairwise(rows)):
        filled, below = _filled(row), _filled(next_row)
        narrow = len(filled) <= _MOST_TITLE_CELLS and 2 * len(filled) <= width
        over_names = len(set(next_row)) >= width > len(filled) and not any(map(_is_value, next_row))
        # A grid's question stands beside a name with nothing below it, or over numbers that start anew.
        heads_grid = 1 < len(filled) <= len(below) and (filled[0] not in below or _runs(next_row) > 1)
        if heads_grid or not (narrow or (stands_apart[k] and over_names)):
            return k
    return len(rows) - 1


def _is_value(cell: str) -> bool:
    return as_number(cell) is not None or is_date(cell)


def _runs(row: Row) -> int:
    """How often a row counts 1, 2, 3 and on, if that is most of what it holds."""
    figures = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
    counts = all(after in (1, before + 1) for before, after in pairwise([0, *figures]))
    return figures.count(1) * (counts and len(figures) >= max(3 * figures.count(1), len(_filled(row)) / 2))


def _is_respondent(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first row repeats itself and the rows below, as answers do and names do not."""
    cells = [cell for cell in row if cell]
    answers = {cell for other in below for cell in other[1:]}
    known = [cell for cell in cells if cell in answers and (_is_value(cell) or is_scale_wording(cell))]
    repeats = len(set(known)) < len(known) or len(known) == len(cells)
    return 2 * len(known) > len(cells) and repeats and not _runs(row) and cells != ["1", "2"]


def _is_import_ids(row: Row) -> bool:
    return any(cell.startswith("{") and "ImportId" in cell for cell in row)


def _continues_header(above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether a row names or numbers unnamed columns, or has texts of its own where people choose."""
    unnamed = [j for j in _filled(row) if not any(upper[j] for upper in above)]
    names_grid = above[0][0] and not row[0] and sum(not _is_value(row[j]) for j in unnamed) >= 2
    if names_grid or any(map(_is_import_ids, [row, *below[:1]])):
        return True
    if _runs(row):
        _, *numbered = (j for j, cell in enumerate(row) if cell.isdecimal())
        beyond = len(numbered) > 4 and all(other[j] != row[numbered[-1]] for other in below for j in numbered)
        return beyond or 2 * sum(not above[-1][j] for j in numbered) > len(numbered)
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
    """A column's name and question come from its own rows, and its stem from the rows that span columns."""
    if len(rows) == 1:
        return [Variable(name) for name in rows[0]]
    lowest, rows = rows[-1], [["" if _FILLER.fullmatch(cell) else cell for cell in row] for row in rows]
    n_spanning = next((k for k in range(len(rows) - 1, 0, -1) if _spans(rows[k - 1], rows[k])), 0)
    # A text that recurs alone under questions, as "Respuesta" or "1-5" does, tells no column apart.
    alone = Counter(
        low
        for low, up, after in zip(rows[1], rows[0], [*rows[0][1:], "…"], strict=True)
        if up and after not in ("", up)
    )
    usual = {text for text, n in alone.items() if n > 1 and (n_spanning or 2 * n > len(rows[1]))}
    rows = [rows[0], ["" if cell in usual else cell for cell in rows[1]], *rows[2:]]
    names, texts = [*rows[n_spanning:], [""] * len(rows[0])][:2]
    if _are_codes(texts) and not _are_codes(names) and len(set(texts) - {""}) == len(_filled(texts)):
        names, texts = texts, names
    variables, stem = [], ""
    for name, text, cell, *over in zip(names, texts, lowest, *rows[:n_spanning], strict=True):
        above = next(filter(None, reversed(over)), "")
        stem = (above or stem) if name or cell else ""
        label = f"{stem} [{text or name}]" if stem and (text or name) else text
        variables.append(Variable(label if stem and name.isdecimal() else name or text or above, label=label))
    return variables


def _spans(upper: Row, lower: Row) -> bool:
    """Whether a row's texts stand for several columns each, as merged cells and a grid's question do."""
    under = [j for j in _filled(lower) if j and upper[j] in ("", upper[j - 1])]
    texts = [cell for cell in lower if cell]
    are_rows = not _are_codes(upper) and len(set(texts)) < len(texts) and any(not upper[j] for j in under)
    return bool(under) and (4 * len(under) >= len(texts) or are_rows)


def _are_codes(row: Row) -> bool:
    """Chinese and Japanese, with their three bytes to a letter, write sentences without spaces."""
    return 2 * sum(" " in cell or len(cell.encode()) > 2 * len(cell) for cell in row) < len(_filled(row))
