"""What each column holds, as far as the column alone shows it. Its battery settles its scale."""

import datetime
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.arrays import Ints
from ordim.core.notes import Note
from ordim.survey.columns.background import as_numbers, no_answer_codes
from ordim.survey.columns.scale import MOST_POINTS, Answer, Scale, as_answer, worded_answers
from ordim.survey.columns.typed import LARGEST_CODE, is_own_wording, odd_cells
from ordim.survey.formats.contents import DataTable, Variable, distinct_cells
from ordim.survey.words.cells import SPECIAL_VALUES, as_number, is_date, spelling
from ordim.survey.words.questions import Question, split_questions
from ordim.survey.words.wording import continues_scale, is_off_scale, is_unsure

Kind = Literal["empty", "date", "text", "measurement", "numbers", "labels", "words"]
"""`labels` have an order that the file declares, by codes or as an ordered categorical. `words` have none."""

_MOST_COUNTED = 3 * MAX_CATEGORIES
_MOST_CODES_APART = 8
_FIGURES = re.compile(r"\d+")
_LAST_FIGURE = re.compile(r"\d+(?=\D*$)")


@dataclass(frozen=True, eq=False)
class Column:
    """One column. `counts` holds the number of each answer on its scale, by key.

    `typed` holds what single people typed into it, and `codes_apart` the codes that mean no answer if
    the column is no item. Neither goes into a codebook. `doubts` are the close calls in reading it.
    """

    position: int
    variable: Variable
    question: Question
    kind: Kind
    scale: Scale
    counts: Mapping[str, int]
    n_filled: int
    n_distinct: int
    typed: tuple[str, ...] = ()
    codes_apart: tuple[float, ...] = ()
    doubts: tuple[Note, ...] = ()

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def n_answers(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def codes(self) -> dict[float, int]:
        """The number of answers at each code that was used, from the lowest up."""
        used = ((a.code, self.counts.get(a.key, 0)) for a in self.scale.answers if a.code is not None)
        return dict(sorted((code, n) for code, n in used if n))

    @cached_property
    def n_figures(self) -> int:
        """How many numbers its name holds, as Q7_2 has two. A question's wording has one at most."""
        n_figures = len(_FIGURES.findall(self.name))
        return min(n_figures, 1) if " " in self.name else n_figures

    def kinship(self, other: "Column") -> int:
        """4 in one grid, 3 if the names differ in their last number, 2 if in numbers, 1 if both have any."""
        if self.question.stem and self.question.stem == other.question.stem:
            return 4
        if not (self.n_figures and other.n_figures):
            return 0
        return 1 + sum(
            each.sub("", self.name) == each.sub("", other.name) for each in (_FIGURES, _LAST_FIGURE)
        )

    def on_scale(
        self,
        answers: Sequence[Answer],
        off: Collection[float | str] = (),
        doubts: Sequence[Note] = (),
        *,
        is_ordinal: bool = True,
    ) -> "Column":
        """The column on its battery's scale. An answer that is neither on it nor `off` was typed."""
        known = {meaning for answer in answers for meaning in (answer.code, spelling(answer.text))}
        apart = {spelling(each) if isinstance(each, str) else each for each in off}
        missing = [m for m in self.scale.missing if (spelling(m) if isinstance(m, str) else m) not in known]
        counts, typed = dict(self.counts), list(self.typed)
        for answer in self.scale.answers:
            meaning = spelling(answer.text) if answer.code is None else answer.code
            if known.isdisjoint({meaning, spelling(answer.text)}) and counts.pop(answer.key, 0):
                if meaning in apart or spelling(answer.text) in apart:
                    missing.append(answer.label if answer.code is None else answer.code)
                else:
                    typed.append(answer.text)
        scale = Scale(tuple(answers), tuple(missing), "ordinal" if is_ordinal else "nominal")
        return replace(self, scale=scale, counts=counts, typed=tuple(typed), doubts=(*self.doubts, *doubts))

    def as_measurement(self) -> "Column":
        missing = tuple(dict.fromkeys([*self.scale.missing, *self.codes_apart]))
        return replace(self, kind="measurement", scale=Scale(missing=missing, level="measurement"))


@dataclass
class _Contents:
    """A column's distinct answers. `kind` is set where they are too many or cannot be items."""

    n_filled: int
    n_distinct: int
    kind: Kind | None = None
    counts: Counter[Answer] = field(default_factory=Counter)
    missing: list[float | str] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)
    codes_apart: tuple[float, ...] = ()

    @property
    def codes(self) -> dict[float, int]:
        return {answer.code: n for answer, n in self.counts.items() if answer.code is not None}


def count_cells(cells: Ints, n_values: int) -> Ints:
    return np.bincount(cells.astype(np.intp) + 1, minlength=n_values + 1)[1:]


def describe_columns(table: DataTable) -> list[Column]:
    variables = list(table.variables.values())
    questions = split_questions([variable.question for variable in variables], list(table.variables))
    columns = []
    for j, (variable, question) in enumerate(zip(variables, questions, strict=True)):
        cells = table.data[variable.name]
        tally, is_declared = _tally(cells, variable), getattr(cells.dtype, "ordered", False)
        for answer in [] if is_declared else odd_cells(tally.counts):
            del tally.counts[answer]
            tally.typed.append(answer.text)
        kind, scale = _scale(tally, is_declared)
        counts: Counter[str] = Counter()
        for answer, n in tally.counts.items():
            counts[answer.key] += n
        held = (+counts, tally.n_filled, tally.n_distinct, tuple(tally.typed), tally.codes_apart)
        column = Column(j, variable, question, kind, scale, *held)
        columns.append(column.as_measurement() if kind == "measurement" else column)
    return columns


def is_rating(counts: Mapping[float, int]) -> bool:
    """Whether codes with these counts are the points of a scale, and not measurements."""
    low, high, repeats = min(counts), max(counts), sum(counts.values()) / len(counts)
    if len(counts) > MOST_POINTS or max(-low, high) >= LARGEST_CODE:
        return False
    is_short = high - low < MOST_POINTS and not any(code % 1 for code in counts)
    return repeats >= 5 or (is_short and (repeats >= 2 or high <= MOST_POINTS))


def _tally(column: pd.Series, variable: Variable) -> _Contents:
    cells, values = distinct_cells(column)
    times = count_cells(cells, len(values))
    tally = _Contents(int(times.sum()), int(np.count_nonzero(times)))
    sample = list(values[:_MOST_COUNTED])
    if 2 * sum(map(_is_date, sample[:20])) > len(sample[:20]):
        return replace(tally, kind="date")
    if values.dtype.kind in "iuf" or any(as_number(str(value)) is not None for value in sample[:20]):
        tally.codes_apart = no_answer_codes(as_numbers(values), times)
    if len(values) > _MOST_COUNTED:
        n_numbers = sum(as_number(str(value)) is not None for value in sample)
        is_numeric = values.dtype.kind in "iuf" or 10 * n_numbers >= 9 * len(sample)
        return replace(tally, kind="measurement" if is_numeric else "text")
    found = dict.fromkeys(variable.value_labels, 0) | dict(zip(sample, times.tolist(), strict=True))
    answers = {value: as_answer(value, variable) for value in found}
    off_scale = _off_scale(answers, variable)
    is_declared = getattr(column.dtype, "ordered", False)
    for value, answer in answers.items():
        if value not in off_scale:
            if found[value] or is_declared or value in variable.value_labels:
                tally.counts[answer] += found[value]
        elif found[value] and is_own_wording(value, variable, found[value]):
            tally.typed.append(answer.text)
        elif found[value] and answer.text:
            tally.missing.append(answer.label if answer.code is None else answer.code)
    return tally


def _off_scale(answers: Mapping[Any, Answer], variable: Variable) -> set[Any]:
    """The values that the file declares missing, or whose words say so."""
    declared = {
        value
        for value, answer in answers.items()
        if variable.declares_missing(value) or value in SPECIAL_VALUES or not np.isfinite(answer.code or 0)
    }
    others = {value: answer for value, answer in answers.items() if value not in declared}
    worded = {value for value, answer in others.items() if is_off_scale(answer.text)}
    labelled = [answer for value, answer in others.items() if answer.label and value not in worded]
    labels = list({spelling(answer.label): answer.label for answer in labelled}.values())
    codes = [answer.code for answer in labelled if answer.code is not None]

    def is_on_scale(answer: Answer) -> bool:
        in_middle = bool(codes) and answer.code == (min(codes) + max(codes)) / 2
        return (in_middle and is_unsure(answer.label)) or continues_scale(answer.text, labels)

    return declared | {value for value in worded if not is_on_scale(answers[value])}


def _is_date(value: object) -> bool:
    return isinstance(value, datetime.date | datetime.time | datetime.timedelta) or (
        isinstance(value, str) and is_date(value)
    )


def _scale(tally: _Contents, is_declared: bool) -> tuple[Kind, Scale]:
    missing = tuple(dict.fromkeys(tally.missing))
    measurement = Scale(missing=missing, level="measurement")
    answers = list(tally.counts)
    if tally.kind or not tally.counts.total():
        return tally.kind or "empty", measurement
    if is_declared:
        return "labels", Scale(tuple(answers), missing)
    if all(answer.code is not None for answer in answers):
        n_labelled = sum(bool(answer.label) for answer in answers)
        is_labelled = n_labelled >= 2 and len(answers) - n_labelled < MOST_POINTS + 2
        if len(answers) > MAX_CATEGORIES or not (is_labelled or _holds_a_scale(+Counter(tally.codes))):
            return "measurement", measurement
        by_code = tuple(
            sorted({answer.code: answer for answer in answers}.values(), key=lambda a: a.code or 0)
        )
        return "labels" if n_labelled else "numbers", Scale(by_code, missing)
    # Among words, no point of the scale is a negative or a large number.
    if all(not 0 <= code <= 2 * MOST_POINTS for code in tally.codes) and len(tally.codes) <= 3:
        missing += tuple(tally.codes)
        answers = [answer for answer in answers if answer.code is None]
        tally.counts = Counter({answer: tally.counts[answer] for answer in answers})
    commonest_first = sorted(answers, key=lambda answer: (-tally.counts[answer], answer.text))
    texts = sorted({spelling(answer.text): answer.text for answer in commonest_first[::-1]}.values())
    if len(texts) > MAX_CATEGORIES:
        return "text", measurement
    if (len(texts) < tally.n_filled or len(texts) < 8) and (in_order := worded_answers(texts)):
        return "words", Scale(in_order, missing)
    if 5 * len(tally.codes) > 4 * len(answers) and len(answers) > MOST_POINTS + 2:
        return "measurement", measurement
    return "words", Scale(tuple(Answer(None, text) for text in texts), missing, "nominal")


def _holds_a_scale(counts: Mapping[float, int]) -> bool:
    """Whether these are ratings, perhaps with a few other codes that their battery may find to be none."""
    if len(counts) > MOST_POINTS + _MOST_CODES_APART:
        return False
    windows = ({c: n for c, n in counts.items() if 0 <= c - low < MOST_POINTS} for low in counts)
    core = max(windows, key=lambda window: (len(window), min(window) >= 0))
    n_apart = len(counts) - len(core)
    return is_rating(counts) or (is_rating(core) and n_apart <= min(len(core), _MOST_CODES_APART))
