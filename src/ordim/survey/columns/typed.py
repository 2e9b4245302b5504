"""What somebody typed into a rating cell. It may be a name or a telephone number, so it is never kept."""

import math
from collections.abc import Collection, Mapping

from ordim.survey.columns.scale import MOST_POINTS, Answer, as_answer, worded_answers
from ordim.survey.formats.contents import Variable
from ordim.survey.words.cells import spelling
from ordim.survey.words.wording import LONGEST_SCALE, is_stock_phrase, split_number

SHARED_BY = 3
"""So many people do not type the same thing."""
LARGEST_CODE = 1000


def typed_answers(counts: Mapping[Answer, int], nearby: Collection[str]) -> list[Answer]:
    """The rare answers of a column whose other answers are the points of a scale.

    `nearby` holds the keys of the answers that several people gave in a neighbouring column.
    """
    if all(answer.code is not None and abs(answer.code) < LARGEST_CODE for answer in counts):
        return []
    by_key: dict[str, int] = {}
    for answer, n in counts.items():
        by_key[spelling(answer.text)] = by_key.get(spelling(answer.text), 0) + n
    total = sum(by_key.values())
    mostly_numbers = 2 * sum(n for answer, n in counts.items() if answer.code is not None) > total
    # Among numbers a word stands out, even if it was typed twice or into many cells.
    most_alike, most = (SHARED_BY - 1, total // 4) if mostly_numbers else (1, total // 10)
    odd = [
        answer
        for answer in counts
        if 0 < by_key[spelling(answer.text)] <= max(most_alike, total // 100)
        and answer.key not in nearby
        and _may_be_typed(answer, mostly_numbers)
    ]
    rest = [answer for answer in counts if answer not in odd]
    if not odd or not rest or sum(counts[answer] for answer in odd) > max(1, most):
        return []
    if mostly_numbers:
        codes = [abs(answer.code) for answer in rest if answer.code is not None]
        is_rating = len(codes) > 2 and max(codes) <= MOST_POINTS
        odd = [answer for answer in odd if is_rating or answer.code is None]
    elif not 2 <= len(rest) <= LONGEST_SCALE or not (_is_scale(rest) or all(a.key in nearby for a in rest)):
        return []
    # A rare end of the scale fits in with the other answers, perhaps only together with the other end.
    # A remark after a comma would fit too, as its first part is read alone.
    signs = set(",;:@/") - set("".join(answer.text for answer in rest))
    plain = [a for a in odd if abs(a.code or 0) < LARGEST_CODE and signs.isdisjoint(split_number(a.text)[1])]
    ends = plain if _is_scale([*rest, *plain]) else [a for a in plain if _is_scale([*rest, a])]
    return [answer for answer in odd if answer not in ends]


def is_own_wording(value: object, variable: Variable, n_people: int) -> bool:
    """Whether an answer that is off the scale may hold more than that, as "Don't know, ask Tom" does."""
    answer = as_answer(value, variable)
    if answer.code is not None:
        return not math.isfinite(answer.code)
    is_declared = value in variable.value_labels or variable.declares_missing(value)
    return n_people < SHARED_BY and not is_declared and not is_stock_phrase(answer.text)


def _may_be_typed(answer: Answer, among_numbers: bool) -> bool:
    if answer.code is None:
        return True
    return not answer.label and (abs(answer.code) >= LARGEST_CODE or not among_numbers)


def _is_scale(answers: list[Answer]) -> bool:
    return worded_answers(sorted({spelling(a.text): a.text for a in answers}.values())) is not None
