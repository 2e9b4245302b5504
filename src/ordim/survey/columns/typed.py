"""What somebody typed into a rating cell. It may be a name or a telephone number, so it is never kept."""

import math
import re
from collections.abc import Mapping

from ordim.survey.columns.scale import MOST_POINTS, Answer, as_answer, worded_answers
from ordim.survey.formats.contents import Variable
from ordim.survey.words.wording import is_stock_phrase

SHARED_BY = 3
"""So many people do not type the same thing."""
LARGEST_CODE = 1000
_LABEL = re.compile(r"[^\W\d]|[+<>]")


def odd_cells(counts: Mapping[Answer, int]) -> list[Answer]:
    """The rare words among numbers, the rare fractions among ratings, and rare long numbers among either."""
    total = sum(counts.values())
    whole = {a: n for a, n in counts.items() if a.code is not None and a.code % 1 == 0}
    n_small = sum(n for answer, n in whole.items() if abs(answer.code or 0) <= MOST_POINTS)
    is_rating = 4 * n_small >= 3 * total and len(whole) > 2
    rare = [answer for answer, n in counts.items() if 0 < n <= max(SHARED_BY - 1, total // 100)]
    words = [answer for answer in rare if answer.code is None]
    fractions = [answer for answer in counts if answer.code is not None and answer not in whole]
    long = [answer for answer in rare if abs(answer.code or 0) >= LARGEST_CODE and not answer.label]
    if words and (scale := worded_answers(sorted(answer.text for answer in counts))):
        # Words may label the points of a scale, but "3 or 4" lies between two.
        between = [
            each.text for each in scale[1:-1] if each.code is None and any(map(str.isdigit, each.text))
        ]
        words = [each for each in words if each.text in between or not _LABEL.search(each.text)]
    is_slip = sum(counts[answer] for answer in fractions) <= max(1, total // 100)
    odd = list(dict.fromkeys([*words, *long * is_rating, *fractions * (is_rating and is_slip)]))
    has_numbers = 2 * sum(n for answer, n in counts.items() if answer.code is not None) > total
    odd = odd if has_numbers else long
    return odd if 4 * sum(counts[answer] for answer in odd) <= max(total, 4) else []


def is_own_wording(value: object, variable: Variable, n_people: int) -> bool:
    """Whether an answer that is off the scale may hold more than that, as "Don't know, ask Tom" does."""
    answer = as_answer(value, variable)
    if answer.code is not None:
        return not math.isfinite(answer.code)
    is_declared = value in variable.value_labels or variable.declares_missing(value)
    return n_people < SHARED_BY and not is_declared and not is_stock_phrase(answer.text)
