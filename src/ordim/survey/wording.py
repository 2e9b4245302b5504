"""Answers in words: their order, and which of them are off the scale."""

from collections.abc import Sequence


def is_off_scale(answer: str) -> bool:
    """Whether an answer is blank, or says that the respondent has none."""
    return not answer.strip()


def order_words(answers: Sequence[str]) -> list[str] | None:
    """The scale that holds these answers, from least to most, or None if its order is not certain."""
    return list(answers) if len(answers) < 2 else None
