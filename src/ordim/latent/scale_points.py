"""The points of a bounded scale, on which latent profiles with a random intercept are fitted.

Near a ceiling the items' means draw together and their variances shrink. A normal distribution cannot
follow that, and would make a class of those who answer high.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordim.core.answers import Answers, Item

_MOST_POINTS = 21
# The share of answers that may pile up at the ends of measurements before those count as bounds.
_LARGEST_PILE = 0.02


def scale_points(answers: Answers) -> tuple[Item, ...] | None:
    """The items with 21 points at most, or None if they are measurements without a floor or a ceiling."""
    shares = [margin / margin.sum() for margin in answers.margins()]
    piles = [max(0, own[0] - own[1]) + max(0, own[-1] - own[-2]) for own in shares]
    are_short = all(
        item.is_rating or item.size <= _MOST_POINTS < answers.n_respondents / 2 for item in answers.items
    )
    if not are_short and np.mean(piles) <= max(_LARGEST_PILE, 3 / answers.n_effective):
        return None
    items = [
        item
        if item.size <= _MOST_POINTS
        else replace(item, values=np.linspace(item.values[0], item.values[-1], _MOST_POINTS))
        for item in answers.items
    ]
    return on_points(answers, items).compact().items


def on_points(answers: Answers, items: Sequence[Item]) -> Answers:
    """Each answer at the nearest point of its item."""
    tables = [
        np.searchsorted((item.values[1:] + item.values[:-1]) / 2, given.values)
        for item, given in zip(items, answers.items, strict=True)
    ]
    return answers.recode(items, tables)
