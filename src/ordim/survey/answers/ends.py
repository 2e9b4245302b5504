"""Answers beyond those that an earlier wave gave: an end of the scale that nobody chose, or no answer."""

from collections.abc import Sequence

from ordim.survey.columns.background import SURE_CODES
from ordim.survey.columns.scale import MOST_POINTS
from ordim.survey.words.wording import order_words

WHOLE_SCALES = frozenset({(1, 5), (1, 6), (1, 7), (1, 10), (0, 4), (0, 6), (0, 10), (-2, 2), (-3, 3)})
"""The usual scales. A wave that showed both these ends has seldom left one out."""


def is_usual_range(low: float, high: float) -> bool:
    """Whether codes from `low` to `high` are numbered as ratings commonly are."""
    return -5 <= low < high <= MOST_POINTS and not (low % 1 or high % 1)


def is_end(code: float, low: float, high: float) -> bool:
    """Whether a code outside `low` … `high` is a further point of that scale. No other cell has a say."""
    beyond = max(low - code, code - high)
    if not is_usual_range(low, high):
        return not (code in SURE_CODES and beyond > high - low)
    if code % 1:
        return beyond < 1
    if code > high:
        shortest_top = 5 if low > 0 else 4 if low == 0 else -low
        return (beyond == 1 and (low, high) != (1, 7)) or (code <= shortest_top and high - low > 1)
    if code == 0:
        return high == 10 or (low == 1 and high not in (5, 6, 7))
    return code > 0 or (low < 0 and code >= min(-high, low - 1))


def side_of(word: str, scale: Sequence[str]) -> int:
    """-1 if a new answer belongs before the first of the scale's, 1 if after the last, and else 0."""
    in_order = order_words([*scale, word]) if len(scale) > 1 else None
    orders = (in_order, in_order[::-1]) if in_order else ()
    return -1 if [word, *scale] in orders else 1 if [*scale, word] in orders else 0
