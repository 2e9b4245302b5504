"""Totals, means, notes and little tables below the answers, known by how they differ from the rows above."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Ints
from ordim.survey.words.cells import BLANKS, as_number, is_date
from ordim.survey.words.vocabulary import fold, words
from ordim.survey.words.wording import is_off_scale, is_scale_wording

_MOST_FOOTER_ROWS = 500
_ROWS_TO_SEE = 200
_MOST_DOUBTFUL = 12
_MOST_CHOICES = 12
_NO_ANSWER_CODE = re.compile(r"-\d+|9+[6-9]|([6-9])\1+")

Verdict = Literal["person", "doubtful", "nobody"]


def footer_rows(columns: Sequence[pd.Categorical], used: Bools) -> Bools:
    """Those of the `used` rows that follow the last respondent.

    A row that could be somebody's answers goes only if it lies below one that cannot.
    """
    rows, found = np.flatnonzero(used), np.zeros(len(used), dtype=bool)
    n_sure = max((len(rows) + 1) // 2, len(rows) - _MOST_FOOTER_ROWS)
    if n_sure < 2:
        return found
    seen = rows[: n_sure : -(-n_sure // _ROWS_TO_SEE)]
    sheet = _Template([_Upper(column, seen) for column in columns], rows)
    n_doubtful = 0
    for k in rows[: n_sure - 1 : -1]:
        verdict = sheet.judge(k)
        n_doubtful = n_doubtful + 1 if verdict == "doubtful" else 0
        if verdict == "person" or n_doubtful > _MOST_DOUBTFUL:
            break
        if verdict == "nobody":
            found[k:] = used[k:]
    return found


def _number(cell: str) -> float | None:
    """A percentage counts as a fraction, which it is in a workbook."""
    return 0.5 if cell.endswith("%") and as_number(cell[:-1]) is not None else as_number(cell)


def _shape(cell: str) -> str:
    if (number := _number(cell)) is not None:
        return "fraction" if number % 1 else "whole"
    return "date" if is_date(cell) else "code" if re.search(r"\d", cell) else "words"


class _Upper:
    """What the respondents of the upper rows have in one column."""

    def __init__(self, cells: pd.Categorical, seen: Ints) -> None:
        self.cells = cells
        self.counts = self.counted(seen)
        n, shapes = self.counts.total(), Counter[str]()
        for cell, times in self.counts.items():
            shapes[_shape(cell)] += times
        self.shapes = set(shapes)
        self.is_full = n == len(seen)
        self.is_numeric = 5 * (shapes["whole"] + shapes["fraction"]) > 4 * n
        self.is_time = 10 * shapes["date"] > 9 * len(seen)
        self.numbers = [x for cell in self.counts if (x := _number(cell)) is not None]
        is_small = self.is_numeric and "fraction" not in shapes and max(self.numbers) < _MOST_CHOICES
        self.is_distinct = len(self.counts) == len(seen) and "fraction" not in shapes
        repeats = 2 * len(self.counts) <= n or (is_small and not self.is_distinct)
        self.is_choice = 0 < len(self.counts) <= _MOST_CHOICES and repeats and "date" not in shapes

    def counted(self, rows: Ints) -> Counter[str]:
        codes, times = np.unique(self.cells.codes[rows], return_counts=True)
        texts = (text.strip() for text in self.cells.categories[codes].tolist())
        return Counter({text: n for text, n in zip(texts, times.tolist(), strict=True) if text not in BLANKS})

    def is_new(self, k: int) -> bool:
        return bool(self.cells.codes[k] not in self.cells.codes[:k])

    def is_figure(self, cell: str) -> bool:
        """Whether a cell holds a number that nobody would answer here, such as a mean or a sum."""
        number = _number(cell)
        if number is None or cell in self.counts or _NO_ANSWER_CODE.fullmatch(cell):
            return False
        if number % 1 and "fraction" not in self.shapes:
            return True
        usual = self.numbers or [1]
        return number > (median(usual) + 10 if self.is_choice else 2 * max(usual))


class _Template:
    """The id, the times and the columns of choices, by which a row below is judged."""

    def __init__(self, columns: Sequence[_Upper], rows: Ints) -> None:
        self.columns, self.rows = columns, rows
        self.id = next((each for each in columns if each.is_distinct and not each.is_time), None)
        self.times = [each for each in columns if each.is_time]
        choices = [each for each in columns if each.is_choice]
        numeric = [each for each in columns if each.is_numeric and each is not self.id]
        self.asked = set(choices if len(choices) >= 3 else choices + numeric)
        self.answers = {cell for each in choices for cell in each.counts}

    def judge(self, k: int) -> Verdict:
        cells = {each: cell for each in self.columns if (cell := each.cells[k].strip()) not in BLANKS}
        if not cells or any(is_date(cells.get(each, "")) for each in self.times):
            return "person"
        labels = [each for each, cell in cells.items() if self._is_label(each, cell, len(cells) == 1, k)]
        own = cells.get(self.id, "") if self.id and self.id not in labels else ""
        has_id = bool(self.id and own and _shape(own) in self.id.shapes and self.id.is_new(k))
        given = {each: cell for each, cell in cells.items() if each in self.asked and each not in labels}
        n_figures = sum(each.is_figure(cell) for each, cell in given.items())
        if 2 * n_figures > len(given) and n_figures > has_id:
            return "nobody"
        if has_id and _shape(own) != "words":
            return "nobody" if not given and self._is_numbered_note(cells, labels) else "person"
        lacks_id = not has_id and bool(self.times or self.id)
        is_apart = k - 1 not in self.rows
        if not given and (lacks_id or labels or (is_apart and has_id)):
            return "nobody"
        n_strange = sum(not self._is_answer(each, cell) for each, cell in given.items())
        is_statistic, is_headed = self._is_statistic(given, k), next(iter(cells)) in labels
        is_total = fold(next(iter(cells.values()))) in words("totals")
        if (is_headed and (is_statistic or is_total)) or (
            lacks_id and (is_headed or is_apart) and n_strange > 1
        ):
            return "nobody"
        if labels and 2 * n_strange > len(given):
            return "nobody"
        return "doubtful" if lacks_id or is_statistic else "person"

    def _is_numbered_note(self, cells: dict[_Upper, str], labels: Sequence[_Upper]) -> bool:
        """Whether an id has one text beside it: where nobody writes, or without what a tool gives all."""
        others = [each for each in cells if each is not self.id]
        if len(others) != 1 or others[0].is_full or _number(cells[others[0]]) is not None:
            return False
        is_stamped = any(each.is_full and len(each.counts) == 1 for each in self.columns)
        return is_stamped or (others[0] in labels and not others[0].counts)

    def _is_answer(self, column: _Upper, cell: str) -> bool:
        if _number(cell) is None:
            return is_off_scale(cell) or not column.is_numeric
        return cell in self.answers or not column.is_choice or bool(_NO_ANSWER_CODE.fullmatch(cell))

    def _is_label(self, column: _Upper, cell: str, is_alone: bool, k: int) -> bool:
        """Whether a cell has words where the others have numbers, dates or nothing, or is a lone sentence."""
        if _shape(cell) not in ("words", "code") or is_off_scale(cell) or not column.is_new(k):
            return False
        if not column.counts:
            return not column.counted(self.rows[self.rows < k][:-_MOST_DOUBTFUL])
        if not column.shapes & {"words", _shape(cell)} and (column is self.id or "code" not in column.shapes):
            return True
        if column is self.id and cell in self.answers:
            return True
        n_words = len(cell.split())
        could_be_name = column is self.id and n_words < 6 and not re.search(r"[:=*]|\.$", cell)
        is_sentence = n_words > 2 and not (could_be_name or is_scale_wording(cell))
        return is_sentence and is_alone and column is self.columns[0] and len(self.columns) > 1

    def _is_statistic(self, given: dict[_Upper, str], k: int) -> bool:
        """Whether a row holds each column's least, greatest, middle or commonest answer."""
        matches, n_columns = {0, 1, 2, 3}, 0
        for column, cell in given.items():
            if matches and column.is_numeric and (own := _number(cell)) is not None:
                above = column.counted(self.rows[self.rows < k])
                counts = Counter({x: n for text, n in above.items() if (x := _number(text)) is not None})
                below, at = sum(n for x, n in counts.items() if x < own), counts[own]
                is_middle = below - 2 <= counts.total() / 2 <= below + at + 2  # Other figures may lie above.
                is_it = own == min(counts), own == max(counts), is_middle, at == max(counts.values())
                matches &= {j for j, holds in enumerate(is_it) if holds}
                n_columns += 1
        return bool(matches) and n_columns >= 3
