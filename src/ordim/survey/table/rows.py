"""From the text cells below a header to a table of typed columns."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools
from ordim.core.cancelling import checkpoint
from ordim.survey.formats.contents import DataTable, Origin, make_table, passed_over
from ordim.survey.formats.grid import Grid, Row
from ordim.survey.table.footers import footer_rows
from ordim.survey.table.headers import find_header
from ordim.survey.words.cells import BLANKS, NUMBER

_FEWEST_WITH_IDS = 11
_FEW = 20
# Leading zeros, more digits than a float holds, and an E as no program writes it belong to ids.
_ID_LIKE = r"[+-]?(?:0[0-9].*|[0-9]{16,}(?:\.0*)?)|[0-9]+[eE][0-9]+"
_PADDED_FRACTION = r"[+-]?[0-9]*\.[0-9]*[1-9]0+"


def build_table(grid: Grid) -> DataTable:
    """The table of respondents. Its columns keep their positions, and unnamed empty ones at the end go."""
    header = find_header(grid.head)
    body = grid.body(header.end, len(header.variables))
    columns, sheet, decimal_comma = body.columns, body.sheet, grid.decimal_comma
    notes = [*grid.notes, *header.notes]
    n_rows = len(columns[0])
    repeats = np.zeros(n_rows, dtype=bool)
    for row in header.rows:
        repeats |= _rows_equal_to(row, columns)
    notes += passed_over(repeats.sum(), "in which the header is repeated")
    empty = _rows_equal_to([""] * len(columns), columns)
    summaries = footer_rows(columns, ~(empty | repeats))
    notes += passed_over(summaries.sum(), "of totals or remarks below the answers")
    dropped = repeats | summaries
    dropped |= _padding(empty, columns, dropped)
    if dropped.any():
        columns = [column[~dropped].remove_unused_categories() for column in columns]
    data = {j: typed(column, decimal_comma) for j, column in enumerate(columns)}
    while data and not header.variables[len(data) - 1].name and data[len(data) - 1].isna().all():
        data.popitem()
    if sheet is None:
        cells = {j: pd.Series(columns[j], copy=False) for j in data if data[j].dtype.kind in "if"}
    else:
        cells = {j: own[~dropped].reset_index(drop=True) for j, own in sheet.items()}
    origin = Origin("text" if sheet is None else "Excel", cells)
    return make_table(pd.DataFrame(data, copy=False), header.variables[: len(data)], notes, origin)


def _rows_equal_to(row: Row, columns: Sequence[pd.Categorical]) -> Bools:
    equal = np.ones(len(columns[0]), dtype=bool)
    for cell, column in zip(row, columns, strict=True):
        equal &= np.asarray(column.categories.str.strip() == cell)[column.codes]
        if not equal.any():
            break
    return equal


def _tells_apart(column: pd.Categorical, people: Bools) -> bool:
    """Whether a column holds an id or a time: a value for each person, and no measurement."""
    n_people = people.sum()
    is_distinct = (
        len(column.categories) >= n_people > _FEWEST_WITH_IDS
        and len(np.unique(column.codes[people])) == n_people
    )
    return bool(is_distinct and not column.categories.str.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9]").any())


def _padding(empty: Bools, columns: Sequence[pd.Categorical], dropped: Bools) -> Bools:
    """The empty rows that are nobody.

    Where everybody has an id or a time, none is a respondent. Otherwise one may be a person who
    answered nothing, and must keep its place; only a run of them at the end is a spreadsheet's padding.
    """
    people = ~empty & ~dropped
    if not empty.any() or not people.any():
        return empty
    if any(_tells_apart(column, people) for column in columns):
        return empty
    after = np.arange(len(empty)) > np.flatnonzero(people)[-1]
    return empty & after if after.sum() > 1 else np.zeros_like(empty)


def typed(column: pd.Categorical, decimal_comma: bool) -> pd.Series:
    """Numbers if every cell is one or is blank, and text otherwise or if it is their spelling that counts."""
    checkpoint()
    texts = column.categories
    if len(texts) <= _FEW:
        # The items of a battery have the same few texts, though not in the same order.
        order = texts.argsort()
        numbers = _few_numbers(tuple(texts[order]), decimal_comma)
        numbers = None if numbers is None else numbers[order.argsort()]
    else:
        numbers = _numbers(texts, decimal_comma)
    if numbers is not None:
        return pd.Series(numbers[column.codes], copy=False)
    values = pd.Series(column.remove_categories(texts[texts.str.strip() == ""]))
    return values if 2 * len(texts) <= len(column) else values.astype("str")


@lru_cache(maxsize=256)
def _few_numbers(texts: tuple[str, ...], decimal_comma: bool) -> np.ndarray | None:
    return _numbers(pd.Index(texts, dtype="str"), decimal_comma)


def _numbers(texts: pd.Index, decimal_comma: bool) -> np.ndarray | None:
    texts = texts.str.strip()
    blank = np.asarray(texts.isin(BLANKS))
    figures = texts[~blank]
    if decimal_comma and not figures.str.contains(".", regex=False).any():
        figures = figures.str.replace(",", ".", regex=False)
    if not figures.str.fullmatch(NUMBER).all() or _are_ids(figures):
        return None
    numbers = np.full(len(texts), np.nan)
    numbers[~blank] = figures.astype(float)
    is_whole = not blank.any() and not np.any(numbers % 1) and np.all(np.abs(numbers) < 2**53)
    return numbers.astype(np.int64) if is_whole else numbers


def _are_ids(figures: pd.Index) -> bool:
    """Whether no one way of writing numbers gives these texts, as with 007, +4479…, 10E1, or 1.9 and 1.10."""
    odd = figures[figures.str.fullmatch(rf"{_ID_LIKE}|\+.*|{_PADDED_FRACTION}")]
    if odd.str.fullmatch(_ID_LIKE).any():
        return True
    if odd.str.startswith("+").any() and not figures.str.startswith("-").any():
        return True
    if not odd.str.fullmatch(_PADDED_FRACTION).any():
        return False
    fractions = figures[figures.str.contains(r"\.[0-9]*[1-9][0-9]*$")]
    n_decimals = fractions.str.len() - fractions.str.find(".")
    return bool(n_decimals.min() < n_decimals.max())
