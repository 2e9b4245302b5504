"""Reversed items: turning their answers round, and telling a table in which that has been done."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import pandas as pd

from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.columns.scale import Answer, Scale, code_index
from ordim.survey.words.cells import as_number
from ordim.survey.words.wording import unused_ends

MARK = "ordim"
"""The key in a frame's `attrs`. Its value is one text, since pandas copies `attrs` in every operation."""


@dataclass(frozen=True)
class Mark:
    """What a survey's `answers` say of themselves.

    Attributes
    ----------
    questions
        Each item's question, or "".
    pivots
        For each reversed item, the sum of a code and its mirror image. Words have none.
    guessed
        The items whose words were paired with an earlier wave's codes, or the other way, by custom alone.
    ends
        The lowest and highest code of each item in words whose codes are consecutive, and not from 1.
    """

    questions: Mapping[str, str] = field(default_factory=dict)
    pivots: Mapping[str, float | None] = field(default_factory=dict)
    guessed: Sequence[str] = ()
    ends: Mapping[str, Sequence[float]] = field(default_factory=dict)


def pivot_of(scale: Scale) -> float | None:
    """Codes are mirrored between the ends of their scale, and a measurement changes sign."""
    if scale.level == "measurement":
        return 0.0
    return scale.codes[0] + scale.codes[-1] if scale.is_numeric else None


def turned(column: pd.Series, pivot: float | None) -> pd.Series:
    """The answers the other way round. Turning twice gives them back."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column if pivot is None else pivot - pd.to_numeric(column, errors="coerce").astype(float)
    column = column.cat.reorder_categories(column.cat.categories[::-1])
    if pivot is None:
        return column
    return column.cat.rename_categories(code_index(pivot - column.cat.categories.to_numpy(float)))


def as_read(
    answers: Mapping[str, pd.Series], codebook: Codebook, questions: Mapping[str, str], guessed: Sequence[str]
) -> pd.DataFrame:
    """The frame of these answers, with the codebook's reversed items turned and a mark that says so."""
    pivots = {entry.name: pivot_of(entry.scale) for entry in codebook.items if entry.reversed}
    columns = {name: turned(each, pivots[name]) if name in pivots else each for name, each in answers.items()}
    ends = {entry.name: found for entry in codebook.items if (found := _ends(entry.scale))}
    return _marked(pd.DataFrame(columns, copy=False), Mark(questions, pivots, guessed, ends))


def counted_as(scale: Scale) -> list[float]:
    """The number for which each ordered answer counts in a mean."""
    numbers = [as_number(answer.text) for answer in scale.answers]
    own = [each for each in numbers if each is not None]
    if len(own) == len(numbers) and own == sorted(own):
        return own
    first = (_ends(scale) or [1.0])[0]
    return [first + k for k in range(len(numbers))]


def _ends(scale: Scale) -> tuple[float, ...]:
    """The codes of a worded scale's first and last answer, unless they count from 1."""
    if not scale.codes and scale.level == "ordinal":
        n_unused = unused_ends(tuple(answer.text for answer in scale.answers))[0]
        return (n_unused + 1, n_unused + len(scale.answers)) if n_unused else ()
    steps = {after - before for before, after in pairwise(scale.codes)}
    if scale.is_numeric or len(scale.codes) < len(scale.answers) or steps not in ({1}, {-1}):
        return ()
    return () if min(scale.codes) == 1 else (min(scale.codes), max(scale.codes))


def turned_back(entry: Entry, pivot: float | None, *, is_declared: bool) -> Entry:
    """The entry of a reversed item, given that which its turned answers show."""
    answers = entry.scale.answers
    if pivot is not None:
        answers = tuple(Answer(pivot - code) for code in entry.scale.codes[::-1])
    elif is_declared:
        answers = answers[::-1]
    return replace(entry, scale=replace(entry.scale, answers=answers), reversed=True)


def mark_of(table: Any) -> Mark:
    """The mark of a survey's `answers`, or of a part of them. That of any other table names no item."""
    text = table.attrs.get(MARK) if isinstance(table, pd.DataFrame) else None
    return _parsed(text) if isinstance(text, str) else Mark()


def renamed(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The frame with these names on its columns, and in its mark."""
    old, mark = list(frame.columns), mark_of(frame)
    if old == list(names):
        return frame
    new, frame = dict(zip(old, names, strict=True)), frame.set_axis(list(names), axis=1)
    questions = {new[name]: text for name, text in mark.questions.items() if name in new}
    pivots = {new[name]: pivot for name, pivot in mark.pivots.items() if name in new}
    return _marked(frame, Mark(questions, pivots, [new[name] for name in mark.guessed if name in new]))


def _marked(frame: pd.DataFrame, mark: Mark) -> pd.DataFrame:
    frame.attrs[MARK] = json.dumps(asdict(mark))
    return frame


@lru_cache(maxsize=8)
def _parsed(text: str) -> Mark:
    try:
        return Mark(**json.loads(text))
    except (ValueError, TypeError):
        return Mark()
