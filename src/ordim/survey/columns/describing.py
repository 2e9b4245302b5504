"""What each column holds, and its scale as far as the column alone shows it."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.arrays import Ints
from ordim.survey.columns.background import as_numbers, no_answer_codes
from ordim.survey.columns.scale import (
    MOST_POINTS,
    Answer,
    Scale,
    as_answer,
    labelled_answers,
    worded_answers,
)
from ordim.survey.columns.sentinels import SURE_CODES, WELL_USED, undeclared_missing
from ordim.survey.columns.typed import LARGEST_CODE, SHARED_BY, is_own_wording, typed_answers
from ordim.survey.formats.contents import Table, Variable
from ordim.survey.words.cells import SPECIAL_VALUES, as_number, is_date, spelling
from ordim.survey.words.questions import Question, split_questions
from ordim.survey.words.wording import continues_scale, is_off_scale, is_scale_wording, is_unsure

Kind = Literal["empty", "date", "text", "measurement", "numbers", "labels", "words"]
"""`labels` have an order that the file declares, by codes or as an ordered categorical. `words` have none."""

_MOST_COUNTED = 3 * MAX_CATEGORIES
_NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class Column:
    """One column. `counts` holds the number of each answer on its scale, by key.

    `typed` holds what single people typed into it, and `codes_apart` the codes that mean no answer if
    the column is no item. Neither goes into a codebook.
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

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def n_answers(self) -> int:
        return sum(self.counts.values())

    def with_answers(self, answers: Sequence[Answer]) -> "Column":
        """The same column on a longer scale, which takes back any answer that seemed to be off it."""
        known = {meaning for answer in answers for meaning in (answer.code, spelling(answer.text))}
        missing = (
            each
            for each in self.scale.missing
            if (spelling(each) if isinstance(each, str) else each) not in known
        )
        return replace(self, scale=Scale(tuple(answers), tuple(missing)))

    def without_codes(self, codes: Sequence[float]) -> "Column":
        """The same column, with these codes off its scale."""
        kept = tuple(answer for answer in self.scale.answers if answer.code not in codes)
        scale = Scale(kept, (*self.scale.missing, *codes))
        return replace(
            self, scale=scale, counts={key: n for key, n in self.counts.items() if key in scale.keys}
        )


@dataclass
class _Tally:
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


def distinct_cells(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each cell's index into the column's distinct values, or -1. A categorical gives all its categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.cat.categories
    try:
        return pd.factorize(column)
    except TypeError:  # Lists and other containers cannot be hashed.
        return pd.factorize(column.astype("str"))


def count_cells(cells: Ints, n_values: int) -> Ints:
    return np.bincount(cells.astype(np.intp) + 1, minlength=n_values + 1)[1:]


def describe_columns(table: Table) -> list[Column]:
    variables = list(table.variables.values())
    questions = split_questions([variable.question for variable in variables], list(table.variables))
    tallies = [_tally(table.data[variable.name], variable) for variable in variables]
    codes = [tally.codes if len(tally.counts) <= 2 * MOST_POINTS else {} for tally in tallies]
    shared = [{answer.key for answer, n in tally.counts.items() if n >= SHARED_BY} for tally in tallies]
    columns = []
    for j, (variable, question, tally) in enumerate(zip(variables, questions, tallies, strict=True)):
        sides = (range(max(0, j - _NEIGHBOURS), j), range(j + 1, min(len(codes), j + _NEIGHBOURS + 1)))
        nearby = [{c for k in side if questions[k].stem == question.stem for c in codes[k]} for side in sides]
        is_declared = getattr(table.data[variable.name].dtype, "ordered", False)
        if not is_declared:
            neighbours = [side for side in nearby if side]
            _drop_undeclared(tally, neighbours)
            if not variable.value_labels or tally.codes:
                _drop_typed(tally, {key for side in sides for k in side for key in shared[k]}, neighbours)
        kind, scale = _scale(tally, is_declared)
        counts: Counter[str] = Counter()
        for answer, n in tally.counts.items():
            counts[answer.key] += n
        held = (+counts, tally.n_filled, tally.n_distinct, tuple(tally.typed), tally.codes_apart)
        columns.append(Column(j, variable, question, kind, scale, *held))
    return columns


def _tally(column: pd.Series, variable: Variable) -> _Tally:
    cells, values = distinct_cells(column)
    times = count_cells(cells, len(values))
    tally = _Tally(int(times.sum()), int(np.count_nonzero(times)))
    sample = list(values[:_MOST_COUNTED])
    if 2 * sum(map(_is_date, sample[:20])) > len(sample[:20]):
        return replace(tally, kind="date")
    if values.dtype.kind in "iuf" or any(as_number(str(value)) is not None for value in sample[:20]):
        tally.codes_apart = no_answer_codes(as_numbers(values), times)
    if len(values) > _MOST_COUNTED:
        return _tally_of_many(tally, values, sample)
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
    worded = {
        value for value, answer in answers.items() if value not in declared and is_off_scale(answer.text)
    }
    labelled = [
        answer
        for value, answer in answers.items()
        if answer.label and value not in declared and value not in worded
    ]
    labels = list({spelling(answer.label): answer.label for answer in labelled}.values())
    codes = [answer.code for answer in labelled if answer.code is not None]

    def is_on_scale(answer: Answer) -> bool:
        in_middle = bool(codes) and answer.code == (min(codes) + max(codes)) / 2
        return (in_middle and is_unsure(answer.label)) or continues_scale(answer.text, labels)

    return declared | {value for value in worded if not is_on_scale(answers[value])}


def _tally_of_many(tally: _Tally, values: pd.Index, sample: Sequence[Any]) -> _Tally:
    if values.dtype.kind not in "iuf":
        mostly_numbers = 10 * sum(as_number(str(value)) is not None for value in sample) >= 9 * len(sample)
        return replace(tally, kind="measurement" if mostly_numbers else "text")
    negative = set(values[values < 0][:_MOST_COUNTED])
    return replace(
        tally, kind="measurement", missing=sorted(map(float, negative)) if negative <= SURE_CODES else []
    )


def _is_date(value: object) -> bool:
    return isinstance(value, datetime.date | datetime.time | datetime.timedelta) or (
        isinstance(value, str) and is_date(value)
    )


def _drop_undeclared(tally: _Tally, neighbours: Sequence[set[float]]) -> None:
    """Take the usual codes for no answer off the scale."""
    worded, codes = [answer for answer in tally.counts if answer.code is None], tally.codes
    apart = undeclared_missing(codes, neighbours)
    if worded and all(code < 0 or code in SURE_CODES for code in codes):
        apart = set(codes)
    for answer in [a for a in tally.counts if a.code in apart and not is_scale_wording(a.label)]:
        if tally.counts.pop(answer) and answer.code is not None:
            tally.missing.append(answer.code)


def _drop_typed(tally: _Tally, nearby: set[str], neighbours: Sequence[set[float]]) -> None:
    if typed := typed_answers(tally.counts, nearby):
        for answer in typed:
            del tally.counts[answer]
            tally.typed.append(answer.text)
        # The codes for no answer stand out only once the slips are gone.
        _drop_undeclared(tally, neighbours)


def _scale(tally: _Tally, is_declared: bool) -> tuple[Kind, Scale]:
    missing = tuple(dict.fromkeys(tally.missing))
    measurement = Scale(missing=missing, level="measurement")
    answers = list(tally.counts)
    if tally.kind or not tally.counts.total():
        return tally.kind or "empty", measurement
    if is_declared:
        return "labels", Scale(tuple(answers), missing)
    if all(answer.code is not None for answer in answers):
        labels = {answer.code: answer.label for answer in answers if answer.code is not None}
        n_labelled = sum(map(bool, labels.values()))
        if n_labelled >= 2 and len(labels) <= MAX_CATEGORIES and len(labels) - n_labelled < MOST_POINTS:
            return "labels", Scale(labelled_answers(labels), missing)
        points = _rating_codes(Counter(tally.codes))
        if points is None:
            return "measurement", measurement
        scale = Scale(tuple(Answer(code, labels.get(code, "")) for code in points), missing)
        return "labels" if n_labelled else "numbers", scale
    commonest_first = sorted(answers, key=lambda answer: (-tally.counts[answer], answer.text))
    texts = sorted({spelling(answer.text): answer.text for answer in commonest_first[::-1]}.values())
    if len(texts) > MAX_CATEGORIES:
        return "text", measurement
    if in_order := worded_answers(texts):
        return "words", Scale(in_order, missing)
    if 5 * len(tally.codes) > 4 * len(answers) and len(answers) > MOST_POINTS + 2:
        return "measurement", measurement
    return "words", Scale(tuple(Answer(None, text) for text in texts), missing, "nominal")


def _rating_codes(counts: Counter[float]) -> Sequence[float] | None:
    """The codes of a rating scale with these answers, or None if they are measurements."""
    codes = sorted(counts)
    is_whole = not any(code % 1 for code in codes)
    repeats = counts.total() / len(codes)
    if len(codes) > MOST_POINTS or max(map(abs, codes)) >= LARGEST_CODE:
        return None
    if is_whole and codes[-1] - codes[0] < MOST_POINTS and (repeats >= 2 or codes[-1] <= MOST_POINTS):
        # Between two well-used codes, one that nobody chose is a gap in the numbering.
        if not any(b - a > 1 and min(counts[a], counts[b]) >= WELL_USED for a, b in pairwise(codes)):
            return np.arange(codes[0], codes[-1] + 1).tolist()
        return codes
    return codes if repeats >= 5 else None
