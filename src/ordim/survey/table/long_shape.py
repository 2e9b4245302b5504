"""Whether a table has a row for each answer, and which columns hold the person, question and answer.

The shape is judged on all the rows of a few people. Names only settle what the shape leaves open.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.core.arrays import Ints
from ordim.core.errors import InputError
from ordim.survey.formats.contents import DataTable, distinct_cells, sample_rows
from ordim.survey.words.cells import is_date
from ordim.survey.words.vocabulary import name_words

_MOST_COLUMNS = 200
_ROWS_TO_SEE = 1000
_MOST_TRIES = 8
_PEOPLE_TO_SEE = 40
_MOST_ROWS_EACH = 3000
_MOST_POINTS = 11
_FEWEST_QUESTIONS = 3
_SURE_BATTERY = 6


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})(?:s|id|nr|no)?\b")


_PERSON = _any_word(
    r"person\w*|pessoa|osoba|respond[ea]nt\w*|particip\w+|sub(?:j|ject)?|sujet\w?|user|worker|rater|student"
    r"|patient|case|pid|teilnehmer|proband|vp|encuestado"
)
_QUESTION = _any_word(
    r"question\w{0,4}|item\w*|variable|stimulus|statement|frage|pregunta|pergunta|otazka|domanda|vraag|pytanie"
)
_ANSWER = _any_word(
    r"answer|response|resp|value|rating|antwort|wert|respuesta|resposta|valor|reponse|valeur|odpoved|risposta"
)
_WAVE = _any_word(
    r"wave|time|timepoint|year|month|week|day|date|round|visit|occasion|period|phase|event|welle|jahr|ola|vague"
)
_ORDER = _any_word(r"trial\w*|index|order|position|node|row|this\w+|rt|duration|elapsed|type")
_COUNT = re.compile(r"n|count|freq\w*|weight")
_QUESTION_CODE = re.compile(r"(?:q|v|item|question|frage)[\W_]*\d", re.I)
_PERSON_CODE = re.compile(r"(?:p|s|r|id|sub\w*|resp\w*|user|person)[\W_]*\d+$|R_", re.I)


@dataclass(frozen=True)
class LongShape:
    """The columns of a long table. `wording` holds the questions' texts, where `question` has their codes."""

    person: str
    question: str
    answer: str
    wording: str | None


def pair_codes(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes, in the order of first appearance. -1 is a code like any other."""
    return pd.factorize((first.astype(np.int64) + 1) * (int(second.max()) + 2) + second + 1)[0]


def _n_pairs(first: Ints, second: Ints) -> int:
    return int(pair_codes(first, second).max()) + 1 if len(first) else 0


class _Column:
    """Some rows of a column, as codes with -1 for a blank."""

    def __init__(self, name: str, cells: pd.Series) -> None:
        self.name, self.cells = name, cells
        self.codes, self.values = distinct_cells(cells, as_seen=True)
        self.n = len(self.values)
        self.is_numeric = self.values.dtype.kind in "iuf"

    @cached_property
    def texts(self) -> list[str]:
        return [str(value).removesuffix(".0") for value in self.values[:50].tolist()]

    @cached_property
    def _words(self) -> str:
        return name_words(self.name) if len(self.name) < 40 else ""

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self._words))

    @property
    def is_time(self) -> bool:
        return self.values.dtype.kind in "mM" or all(map(is_date, self.texts[:3]))

    @property
    def is_few(self) -> bool:
        """Whether a few values make up most of the column, as they do among ratings."""
        counts = np.sort(np.bincount(self.codes[self.codes >= 0]))
        return self.n <= _MOST_POINTS or 5 * counts[-_MOST_POINTS:].sum() >= 3 * counts.sum() > 15 * self.n

    @cached_property
    def is_like_people(self) -> float:
        """The evidence that the column names people and not questions, in doublings of its values."""
        texts = self.texts[:10]
        is_id = self.is_named(_PERSON) or self._words.replace(" ", "").endswith("id")
        by_name = -8 if self.is_named(_QUESTION) else 8 * self.is_named(_PERSON) or 6 * is_id
        by_codes = 2 * all(map(_PERSON_CODE.match, texts)) - 3 * all(map(_QUESTION_CODE.match, texts))
        are_sentences = sum(text.count(" ") for text in texts) >= 2 * len(texts)
        return math.log2(self.n) + by_name + by_codes + self.is_numeric - 4 * (are_sentences or self.is_time)

    def follows(self, key: Ints) -> bool:
        """Whether each key has one value, apart from blanks."""
        filled = self.codes >= 0
        return _n_pairs(key[filled], self.codes[filled]) == len(np.unique(key[filled]))

    def shares_values(self, other: "_Column") -> bool:
        own, others = set(self.texts), set(other.texts)
        return 2 * len(own & others) > max(len(own), len(others))


def find_shape(table: DataTable) -> LongShape | None:
    data = table.data
    if not 3 <= data.shape[1] <= _MOST_COLUMNS or len(data) < 3 * _FEWEST_QUESTIONS:
        return None
    drawn = sample_rows(data, _ROWS_TO_SEE, in_order=True)
    sample = {name: _Column(name, cells) for name, cells in drawn.items()}
    possible = [each for each in sample.values() if _may_name_people(each, len(data))]
    for person in sorted(possible, key=lambda each: -each.is_like_people)[:_MOST_TRIES]:
        n_people = min(_PEOPLE_TO_SEE, max(3, _ROWS_TO_SEE * 10 * person.n // len(data)))
        some = person.values[:: max(1, person.n // n_people)][:n_people]
        theirs = data[person.name].isin(some).to_numpy()
        if not _FEWEST_QUESTIONS * len(some) <= 1.2 * theirs.sum() <= _MOST_ROWS_EACH * len(some):
            continue
        people = _Column(person.name, data[person.name][theirs])
        shape = _shape(people, _varying(data, np.flatnonzero(theirs), people))
        if shape is None or not sample[shape.question].n:
            continue
        lead = person.is_like_people - sample[shape.question].is_like_people
        if lead >= 1:
            return shape
        if lead > -1:
            raise InputError(
                f"it has a row for each answer, and either of {shape.person!r} and {shape.question!r} could "
                "hold the respondents. Rename that column to 'respondent'."
            )
    return None


def _may_name_people(column: _Column, n_rows: int) -> bool:
    if column.n < 3 or 2 * np.count_nonzero(column.codes < 0) > len(column.codes):
        return False
    if column.is_numeric and np.any(column.values % 1) and not column.is_named(_PERSON):
        return False
    if column.n > _MOST_POINTS:
        return 2 * column.n <= n_rows
    # A handful of people is told from a rating by a name, or by having about as many rows each.
    counts = np.bincount(column.codes[column.codes >= 0])
    is_even = 4 * counts.min() >= 3 * counts.max()
    return n_rows <= _MOST_ROWS_EACH * column.n and (is_even or column.is_named(_PERSON))


def _varying(data: pd.DataFrame, rows: Ints, person: _Column) -> list[_Column]:
    """The columns that vary within a person, or none as soon as a battery shows among them."""
    varying: list[_Column] = []
    n_alike = 0
    for name, cells in data.items():
        column = _Column(name, cells.iloc[rows])
        if column.n > 1 and not column.follows(person.codes):
            is_alike = bool(varying) and column.n > 2 and column.shares_values(varying[-1])
            n_alike = n_alike + 1 if is_alike else 0
            if n_alike == _SURE_BATTERY:
                return []
            varying.append(column)
    return varying


def _shape(person: _Column, varying: Sequence[_Column]) -> LongShape | None:
    questions = sorted((each for each in varying if _may_ask(each, person)), key=_rank, reverse=True)
    for question in questions[:_MOST_TRIES]:
        rest = [each for each in varying if each is not question]
        asked = question.codes >= 0
        times = np.bincount(pair_codes(person.codes[asked], question.codes[asked]))
        is_once = 10 * len(times) >= 9 * times.sum()
        wave = None if is_once else _wave(person, question, rest)
        # Without a wave, questions that all come twice are still a design, and chance is not so even.
        is_even = 10 * np.bincount(times).max() >= 9 * len(times) >= 9 * 2 * _MOST_POINTS
        if not (is_once or wave or is_even or (person.is_named(_PERSON) and question.is_named(_QUESTION))):
            continue
        unit = pair_codes(person.codes, wave.codes) if wave else person.codes
        free = [each for each in rest if not each.follows(unit) and not each.follows(question.codes)]
        answer = _answer(free, unit, question)
        if answer is None:
            return None
        is_small = person.n <= _MOST_POINTS and not person.is_named(_PERSON)
        if is_small and (person.shares_values(answer) or person.shares_values(question)):
            return None
        twins = [each for each in rest if each.follows(question.codes) and question.follows(each.codes)]
        rivals = [each for each in questions if each in free and each is not answer]
        if rival := next((each for each in rivals if _rank(each)[:2] == _rank(question)[:2]), None):
            raise InputError(
                f"it has a row for each answer, and either of {question.name!r} and {rival.name!r} could "
                "hold the questions. Rename that column to 'question'."
            )
        return _with_wording(person, question, answer, [each for each in twins if each.n == question.n])
    return None


def _may_ask(column: _Column, person: _Column) -> bool:
    """Whether everybody has much the same several values in a column, and those are no waves or trials."""
    if column.n < _FEWEST_QUESTIONS or column.is_time:
        return False
    is_named = column.is_named(_QUESTION)
    if any(map(column.is_named, (_ORDER, _ANSWER))) or (column.is_named(_WAVE) and not is_named):
        return False
    asked = column.codes >= 0
    n_pairs = _n_pairs(person.codes[asked], column.codes[asked])
    least = 0.05 if is_named else 0.8 if person.n <= _MOST_POINTS else 0.5 if column.is_numeric else 0.15
    return n_pairs >= max(least * person.n * column.n, 2.5 * person.n, 1.5 * column.n)


def _rank(question: _Column) -> tuple[bool, bool, int]:
    return question.is_named(_QUESTION), not question.is_numeric, question.n


def _wave(person: _Column, question: _Column, others: Sequence[_Column]) -> _Column | None:
    """The column that best tells a person's rounds of the questions apart, if one does."""
    asked = question.codes >= 0
    pairs, n_rows = pair_codes(person.codes, question.codes)[asked], int(asked.sum())
    found: list[tuple[int, int, int, int, _Column]] = []
    for each in others:
        n_rounds = _n_pairs(person.codes[asked], each.codes[asked])
        n_repeats = n_rows - _n_pairs(pairs, each.codes[asked])
        is_key = 20 * n_repeats <= n_rows - len(np.unique(pairs)) and 2.5 * n_rounds <= n_rows
        if is_key and n_rounds <= 2 * person.n * np.bincount(pairs).max():
            found.append((n_repeats, n_rounds, each.n, len(found), each))
    return min(found)[-1] if found else None


def find_wave(rows: pd.DataFrame, shape: LongShape) -> str | None:
    """The column that tells apart the repeated questions in these rows of some people."""
    columns = {name: _Column(name, cells) for name, cells in rows.items() if name != shape.answer}
    wave = _wave(columns.pop(shape.person), columns.pop(shape.question), list(columns.values()))
    return wave.name if wave else None


def is_named_wave(column: pd.Series) -> bool:
    """Whether a column's name or values say that it holds waves."""
    first = _Column(str(column.name), column.head(_ROWS_TO_SEE))
    return first.is_named(_WAVE) or first.is_time or first.is_numeric


def _answer(free: Sequence[_Column], unit: Ints, question: _Column) -> _Column | None:
    """The one column of answers among those that vary freely. With several, the table is a wide one."""
    # Times, row numbers and the order of presentation never repeat within a person.
    once = {each for each in free if _n_pairs(unit, each.codes) == len(unit)}
    named = [e for e in free if e.is_named(_ANSWER) and not (e.is_named(_ORDER) or e.is_named(_WAVE))]
    data = [
        e for e in free if e in named or not (e.is_time or e.is_named(_ORDER) or (e in once and e.is_few))
    ]
    if not data:
        return None
    answer = max(data, key=lambda e: (e.is_few, e in named, np.count_nonzero(e.codes >= 0), min(e.n, 3)))
    given = pair_codes(question.codes, answer.codes)
    others = [each for each in data if each is not answer]
    # An answer's code, its words and its score say the same, and are no further items.
    rivals = [each for each in others if not each.follows(given)]
    n_alike = sum(each.shares_values(answer) for each in others)
    has_items = n_alike > 1 or any(each.shares_values(answer) for each in rivals)
    n_ratings = sum(each.is_few and each.n > 2 for each in rivals)
    if has_items or n_ratings > 1 or _COUNT.fullmatch(answer.name.lower()):
        return None
    if answer in named and len(named) <= 3 and (answer.is_few or not any(e in named for e in rivals)):
        return answer if question.is_named(_QUESTION) or len(rivals) <= 3 else None
    if any(each.is_few for each in rivals) or (rivals and not answer.is_few):
        return None
    # A reaction time and a clock may run beside the answers. More measurements than that are items.
    return answer if sum(each.is_numeric for each in rivals) <= 2 - question.is_numeric else None


def _with_wording(person: _Column, question: _Column, answer: _Column, twins: Sequence[_Column]) -> LongShape:
    """Of several columns that name the questions, the shortest gives names and the longest labels."""
    texts = [each for each in (question, *twins) if not each.is_numeric and not each.is_named(_ORDER)]
    texts.sort(key=lambda each: sum(map(len, each.texts)))
    has_codes = len(texts) > 1 or any(" " not in "".join(each.texts) for each in texts)
    names = texts[0] if has_codes else question
    wording = texts[-1].name if texts and texts[-1] is not names else None
    return LongShape(person.name, names.name, answer.name, wording)
