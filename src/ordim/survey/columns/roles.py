"""Columns that are no items: ids, dates, weights, free text, attention checks and the like."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from ordim.survey.columns.background import as_numbers
from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import MOST_POINTS, Answer
from ordim.survey.words.vocabulary import fold, mentions, name_words, words
from ordim.survey.words.wording import LONGEST_SCALE, is_scale_wording

_WEIGHT = re.compile(r"[a-z]{0,8}(wgh?t|weight)\d?")
_TOOL_COLUMN = re.compile(
    r"_complete$|(first|last)[ _.]?click$|page[ _.]?submit$|click[ _.]?count$|_do(_\d+)?$|^time\d{3}$", re.I
)
# A wave's mark before a name, as in a_psu, and a word for its number after it.
_AROUND_A_NAME = re.compile(r"^([a-z]|w\d+) | (id|code|no|nr|number)$")
_QUOTED = re.compile(r"[\"'“‘„«]\s*([^\"'”’“»]+)")
_LONGEST_INSTRUCTION = 400
_LEAST_PASSING = 0.45
_NEARLY_ALL = 0.85
_ROWS_TO_WEIGH = 1000


class Role(StrEnum):
    """Why a column is in no battery. The value is the reason that the user reads."""

    ID = "an id"
    DATE = "dates or times"
    WEIGHT = "weights"
    COUNT = "frequencies"
    STRATA = "the sample's strata"
    CLUSTER = "the sample's clusters"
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


DESIGN = (Role.STRATA, Role.CLUSTER)


def find_roles(columns: Sequence[Column], data: pd.DataFrame) -> dict[str, Role]:
    """The role of each column that cannot be in a battery."""
    first = next((column for column in columns if column.kind != "empty"), None)
    roles = {c.name: role for c in columns if (role := _role(c, data[c.name], is_first=c is first))}
    # A grid may well have a row named "Education".
    for before, column, after in zip(columns, columns[1:], columns[2:], strict=False):
        between_items = before.name not in roles and after.name not in roles
        own, others = column.scale.keys, before.scale.keys & after.scale.keys
        on_their_scale = len(own & others) >= max(len(own | others) - 1, min(len(others), 3), 2)
        if roles.get(column.name) in (Role.DEMOGRAPHIC, *DESIGN) and between_items and on_their_scale:
            del roles[column.name]
    return roles


def id_column(columns: Sequence[Column], roles: dict[str, Role]) -> str | None:
    """The column that best tells respondents apart."""
    ids = [column for column in columns if roles.get(column.name) is Role.ID]
    return max(ids, key=lambda column: (column.n_distinct, _is_named_id(column))).name if ids else None


def expected_answer(column: Column) -> Answer:
    """What an attention check asks for: the answer that most people gave."""
    return max(column.scale.answers, key=lambda answer: column.counts.get(answer.key, 0))


def _role(column: Column, values: pd.Series, *, is_first: bool) -> Role | None:
    name = name_words(column.variable.heading)
    if column.kind == "date":
        return Role.DATE
    if column.kind == "empty":
        return Role.EMPTY
    if _is_id(column, values, is_first=is_first):
        return Role.ID
    if _is_attention_check(column, name):
        return Role.ATTENTION
    if not _is_rating(column) and (role := _role_by_name(column, name, values)):
        return role
    if column.kind == "measurement":
        return Role.MEASUREMENT
    seldom_repeats = column.n_filled > 12 and 2 * column.n_distinct > column.n_filled
    is_varied = column.scale.level == "nominal" and (
        len(column.scale.answers) > LONGEST_SCALE or seldom_repeats
    )
    is_text = column.kind == "text" or is_varied or _are_remarks(column, len(values))
    return Role.TEXT if is_text else None


def _are_remarks(column: Column, n_rows: int) -> bool:
    """Whether no two people wrote the same, and either few wrote anything or some wrote at length."""
    if column.kind != "words" or column.n_distinct < column.n_filled or column.question.stem:
        return False
    short = [key for key in column.counts if len(key.split()) <= 3]
    is_open = 2 * column.n_filled < n_rows or (
        column.scale.level == "nominal" and len(short) < len(column.counts)
    )
    return is_open and not any(map(is_scale_wording, short))


def _is_rating(column: Column) -> bool:
    """Whether the wording shows a rating, whatever the column's name."""
    if column.question.stem and column.kind != "measurement":
        return True
    labels = [answer.label for answer in column.scale.answers[:LONGEST_SCALE] if answer.label]
    return len(labels) > 2 and column.scale.level == "ordinal" and all(map(is_scale_wording, labels[::2]))


def _role_by_name(column: Column, name: str, values: pd.Series) -> Role | None:
    question, joined = column.question.text, name.replace(" ", "")
    names = {name, joined, fold(question)}
    for role, key in zip(DESIGN, ("strata", "clusters"), strict=True):
        is_named = {*names, _AROUND_A_NAME.sub("", name)} & words(key)
        if is_named and column.n_distinct > 1 and not (values.dtype.kind == "f" and (values % 1).any()):
            return role
    has_codes = column.kind == "numbers" and not any(code % 1 for code in column.scale.codes)
    # With whole codes, only a plain name is believed: W and N are as often two of a run of items.
    if column.kind in ("numbers", "measurement") and (len(name) > 1 or not has_codes):
        hints_at_weight = _WEIGHT.fullmatch(joined) or set(name.split()) & words("weights")
        if names & words("weights") or (hints_at_weight and not has_codes):
            return Role.DEMOGRAPHIC if _are_body_weights(values) else Role.WEIGHT
        if names & words("counts"):
            return Role.COUNT
    if names & words("bookkeeping") or _TOOL_COLUMN.search(column.variable.heading):
        return Role.TOOL
    is_short_question = len(question) < 80 and not set("?？؟").isdisjoint(question)
    is_asked = is_short_question and mentions(question, "demographic_questions")
    return Role.DEMOGRAPHIC if is_asked or names & words("demographics") else None


def _are_body_weights(values: pd.Series) -> bool:
    """Whether these may be kilograms or pounds, which people give in round figures."""
    numbers = as_numbers(values[:_ROWS_TO_WEIGH])
    numbers = numbers[numbers > 0]
    if not len(numbers) or not np.allclose(numbers, numbers.round(1)):
        return False
    return bool(20 <= np.median(numbers) <= min(300, 2 * float(np.quantile(numbers, 0.1))))


def names_an_id(text: str) -> bool:
    """Whether a column's name or label says that it holds ids."""
    name = name_words(text)
    return bool({name, name.replace(" ", "")} & words("ids")) or name.endswith(" id")


def _is_named_id(column: Column) -> bool:
    return names_an_id(column.variable.heading) or names_an_id(column.variable.label)


def _is_id(column: Column, values: pd.Series, *, is_first: bool) -> bool:
    """Whether a column is named as an id and seldom repeats, or comes first and numbers or names the rows."""
    if _is_named_id(column) and 2 * column.n_distinct >= column.n_filled:
        return True
    if not is_first or column.n_distinct < len(values) or len(values) < 3:
        return False
    if values.dtype.kind in "iuf":
        steps = np.diff(values.to_numpy(dtype=float))
        return bool(np.all(steps > 0) and not np.any(steps % 1)) and len(values) > MOST_POINTS
    is_short = values.head(100).astype("str").str.count(" ").max() <= 2
    return bool(is_short) and column.scale.level != "ordinal"


def _is_attention_check(column: Column, name: str) -> bool:
    """Whether most people gave the same answer, to a question that is named as a check or dictates one."""
    text = column.question.row
    passing = max(column.counts.values(), default=0) / max(column.n_answers, 1)
    if not column.scale.answers or passing < _LEAST_PASSING or len(text) > _LONGEST_INSTRUCTION:
        return False
    bare_name = fold(re.sub(r"\d+", " ", name))
    if bare_name in words("attention_names") and passing >= _NEARLY_ALL:
        return True
    is_tick_box = fold(expected_answer(column).label) == name
    is_named = mentions(bare_name, "attention") or mentions(text, "attention")
    return is_named or (not is_tick_box and _dictates(column))


def _dictates(column: Column) -> bool:
    """Whether the question asks for one answer: the commonest, as far as the column's labels can tell."""
    text, expected = column.question.row, expected_answer(column)
    tokens = fold(text).split()
    verb = next((k for k, token in enumerate(tokens) if token in words("instructions")), None)
    if verb is None or (verb > 0 and not mentions(text, "requests")) or text.endswith("?"):
        return False
    if not (asked := tokens[verb + 1 :]):
        return False
    if column.kind != "numbers":
        before, found, after = f" {' '.join(asked)} ".partition(f" {_first_wording(expected.key)} ")
        others = (_first_wording(answer.text) for answer in column.scale.answers if answer != expected)
        return bool(found) and not any(f" {other} " in f"{before} {after}" for other in others)
    if figures := [token for token in asked if token.isdigit()]:
        return figures == [expected.text]
    return any(map(is_scale_wording, [*_QUOTED.findall(text), " ".join(asked[:2])]))


def _first_wording(answer: str) -> str:
    """An answer without its translations."""
    return fold(re.split(r" [|/] ", answer)[0])
