"""Columns that are no items: ids, dates, weights, free text, attention checks and the like."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from ordim.survey.columns import Column
from ordim.survey.scale import MOST_POINTS, Answer
from ordim.survey.vocabulary import fold, mentions, words
from ordim.survey.wording import LONGEST_SCALE, is_scale_wording

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WEIGHT = re.compile(r"[a-z]{0,8}(wgh?t|weight)\d?")
_TOOL_COLUMN = re.compile(
    r"_complete$|_(first|last) click$|_page submit$|_click count$|_do(_\d+)?$|^time\d{3}$", re.I
)
_LONGEST_INSTRUCTION = 400
_LEAST_PASSING = 0.6


class Role(StrEnum):
    """Why a column is in no battery. The value is the reason that the user reads."""

    ID = "an id"
    DATE = "dates or times"
    WEIGHT = "weights"
    COUNT = "frequencies"
    TOOL = "the survey tool's own record"
    EMPTY = "empty"
    TEXT = "free text"
    ATTENTION = "an attention check"
    DEMOGRAPHIC = "a demographic or grouping variable"
    MEASUREMENT = "a slider or measurement"
    RANKING = "a ranking"
    TICK_BOX = "a tick box"
    CONSTANT = "the same answer from everybody"
    UNORDERED = "answers with no certain order"
    SINGLE = "a single question, in no battery"


def find_roles(columns: Sequence[Column], data: pd.DataFrame) -> dict[str, Role]:
    """The role of each column that cannot be in a battery."""
    roles = {column.name: role for column in columns if (role := _role(column, data[column.name]))}
    # A grid may well have a row named "Education".
    for before, column, after in zip(columns, columns[1:], columns[2:], strict=False):
        between_items = before.name not in roles and after.name not in roles
        on_their_scale = before.scale.answers == column.scale.answers == after.scale.answers
        if roles.get(column.name) is Role.DEMOGRAPHIC and between_items and on_their_scale:
            del roles[column.name]
    return roles


def id_column(columns: Sequence[Column], roles: dict[str, Role]) -> str | None:
    """The column that best tells respondents apart."""
    ids = [column for column in columns if roles.get(column.name) is Role.ID]
    return max(ids, key=lambda column: (column.n_distinct, _is_named_id(column))).name if ids else None


def expected_answer(column: Column) -> Answer:
    """What an attention check asks for: the answer that most people gave."""
    return max(column.scale.answers, key=lambda answer: column.counts.get(answer.key, 0))


def _role(column: Column, values: pd.Series) -> Role | None:
    name = _name_words(column)
    if column.kind == "date":
        return Role.DATE
    if column.kind == "empty":
        return Role.EMPTY
    if _is_id(column, values):
        return Role.ID
    if _is_attention_check(column, name):
        return Role.ATTENTION
    if not _is_rating(column) and (role := _role_by_name(column, name)):
        return role
    if column.kind == "measurement":
        return Role.MEASUREMENT
    seldom_repeats = column.n_filled > 12 and 2 * column.n_distinct > column.n_filled
    if column.kind == "text" or (
        column.scale.level == "nominal" and (len(column.scale.answers) > LONGEST_SCALE or seldom_repeats)
    ):
        return Role.TEXT
    return None


def _is_rating(column: Column) -> bool:
    """Whether the wording shows a rating, whatever the column's name."""
    if column.question.stem and column.kind != "measurement":
        return True
    labels = [answer.label for answer in column.scale.answers[:LONGEST_SCALE] if answer.label]
    return len(labels) > 2 and column.scale.level == "ordinal" and all(map(is_scale_wording, labels[::2]))


def _role_by_name(column: Column, name: str) -> Role | None:
    names = {name, name.replace(" ", ""), fold(column.question.text)}
    is_numeric = column.kind in ("numbers", "measurement")
    named_weight = _WEIGHT.fullmatch(name.replace(" ", "")) or set(name.split()) & words("weights") - {"w"}
    if is_numeric and (names & words("weights") or (named_weight and not _has_whole_codes(column))):
        return Role.WEIGHT
    # A single letter is as often one of a run of items.
    if is_numeric and names & words("counts") and (len(name) > 1 or column.kind == "measurement"):
        return Role.COUNT
    if names & words("bookkeeping") or _TOOL_COLUMN.search(column.variable.heading):
        return Role.TOOL
    asked = len(column.question.text) < 80 and mentions(column.question.text, "demographic_questions")
    return (
        Role.DEMOGRAPHIC if names & words("demographics") or (asked and "?" in column.question.text) else None
    )


def _has_whole_codes(column: Column) -> bool:
    return column.kind == "numbers" and not any(code % 1 for code in column.scale.codes)


def _name_words(column: Column) -> str:
    return fold(_WORD_BREAK.sub(" ", column.variable.heading))


def _is_named_id(column: Column) -> bool:
    names = (_name_words(column), fold(_WORD_BREAK.sub(" ", column.variable.label)))
    return any({name, name.replace(" ", "")} & words("ids") or name.endswith(" id") for name in names)


def _is_id(column: Column, values: pd.Series) -> bool:
    """Whether a column is named as an id and seldom repeats, or comes first and numbers or names the rows."""
    if _is_named_id(column) and 2 * column.n_distinct > column.n_filled:
        return True
    if column.position or column.n_distinct < len(values) or len(values) < 3:
        return False
    if values.dtype.kind in "iuf":
        steps = np.diff(values.to_numpy(dtype=float))
        return bool(np.all(steps > 0) and not np.any(steps % 1)) and len(values) > MOST_POINTS
    is_short = values.head(100).astype("str").str.count(" ").max() <= 2
    return bool(is_short) and column.scale.level != "ordinal"


def _is_attention_check(column: Column, name: str) -> bool:
    """Whether the question tells people what to answer, and most did the same."""
    if not column.scale.answers or max(column.counts.values(), default=0) < _LEAST_PASSING * column.n_answers:
        return False
    text = column.question.row
    if len(text) > _LONGEST_INSTRUCTION:
        return False
    if mentions(re.sub(r"\d+", " ", name), "attention") or mentions(text, "attention"):
        return True
    tokens = fold(text).split()
    verbs = [k for k, token in enumerate(tokens) if token in words("instructions")]
    if not verbs or not (verbs[0] == 0 or mentions(text, "requests")) or "?" in text[-2:]:
        return False
    asked = tokens[verbs[0] + 1 : verbs[0] + 9]
    expected = expected_answer(column)
    if column.kind != "numbers":
        if fold(expected.text) == name:  # A tick box holds its own name.
            return False
        others = [fold(answer.text) for answer in column.scale.answers if answer != expected]
        rest = f" {' '.join(asked)} ".replace(f" {fold(expected.key)} ", " | ")
        return "|" in rest and not any(f" {other} " in rest for other in others)
    figures = [token for token in tokens if token.isdigit()]
    quoted = re.findall(r"[\"'“‘„«]\s*([^\"'”’“»]+)", text)
    named = any(is_scale_wording(phrase) for phrase in [*quoted, " ".join(asked[:2])])
    return figures == [expected.text] or (named and not figures)
