"""One scale for neighbouring columns in words, from all the answers that they show between them."""

from collections.abc import Sequence
from dataclasses import replace

from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import Answer, worded_answers
from ordim.survey.words.cells import spelling


def pooled_answers(columns: Sequence[Column]) -> tuple[Answer, ...] | None:
    """All these columns' answers in order, or None if that is not certain."""
    texts = {spelling(answer.text): answer.text for c in reversed(columns) for answer in c.scale.answers}
    return worded_answers(sorted(texts.values()))


def with_shared_words(run: list[Column]) -> list[Column]:
    """Give each column in words the run's whole scale. One with an answer that is not on it has no order."""
    worded = [column for column in run if column.kind != "labels" or _is_alphabetical(column, run)]
    if all(column.kind == "numbers" for column in worded):
        return run
    ordinal = [column for column in worded if column.scale.level == "ordinal"]
    mostly_ordinal = 2 * len(ordinal) > len(worded)
    shared = pooled_answers(worded) or (pooled_answers(ordinal) if mostly_ordinal else None)
    if shared:
        keys = {answer.key for answer in shared}
        changed = {c: c.with_answers(_with_codes(shared, c)) for c in worded if c.scale.keys <= keys}
    elif mostly_ordinal:
        changed = {}
    else:
        texts = {spelling(answer.text): answer.text for column in worded for answer in column.scale.answers}
        names = tuple(Answer(None, text) for text in sorted(texts.values()))
        changed = {c: _as_nominal(c.with_answers(names)) for c in worded}
    return [changed.get(column, column) for column in run]


def _as_nominal(column: Column) -> Column:
    return replace(column, scale=replace(column.scale, level="nominal"))


def _is_alphabetical(column: Column, run: Sequence[Column]) -> bool:
    """Whether the codes only number the words that happen to occur, as Stata's encode does."""
    by_code = [answer.label for answer in sorted(column.scale.answers, key=lambda answer: answer.code or 0)]
    if not (column.scale.codes and all(by_code) and by_code == sorted(by_code)):
        return False
    return any(other.scale.keys != column.scale.keys for other in run)


def _with_codes(answers: Sequence[Answer], column: Column) -> list[Answer]:
    codes = {answer.key: answer.code for answer in column.scale.answers} if column.kind == "labels" else {}
    return [Answer(codes.get(answer.key, answer.code), answer.label) for answer in answers]
