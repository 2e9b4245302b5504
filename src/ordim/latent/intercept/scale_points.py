"""The points of a bounded scale, on which latent profiles with a random intercept are fitted.

Near a ceiling the items' means draw together and their variances shrink. A normal distribution cannot
follow that, and would make a class of those who answer high. Nor can it follow a level that is not normal.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordim.core.answers import Answers, Item
from ordim.core.reversal import directions

_MOST_POINTS = 21
# The share of answers that may pile up at the ends of measurements before those count as bounds.
_LARGEST_PILE = 0.02
# Outliers can spread the points so far that they would blur most answers.
_WIDEST_STEP_IN_IQR = 1.25


def scale_points(answers: Answers) -> tuple[Item, ...] | None:
    """The items with 21 points at most, or None if a normal distribution can follow them."""
    shares = [margin / margin.sum() for margin in answers.margins()]
    piles = [max(0, own[0] - own[1]) + max(0, own[-1] - own[-2]) for own in shares]
    are_short = all(
        item.is_rating or item.size <= _MOST_POINTS < answers.n_respondents / 2 for item in answers.items
    )
    are_bounded = np.mean(piles) > max(_LARGEST_PILE, 3 / answers.n_effective)
    if not (are_short or are_bounded or (_has_odd_level(answers) and _fit_on_points(answers))):
        return None
    items = [
        item
        if item.size <= _MOST_POINTS
        else replace(item, values=np.linspace(item.values[0], item.values[-1], _MOST_POINTS))
        for item in answers.items
    ]
    return on_points(answers, items).compact().items


def _has_odd_level(answers: Answers) -> bool:
    """Whether people's mean answers are clearly not normal, by Jarque and Bera's statistic."""
    values, weights = answers.values() * directions(answers.items), answers.weights / answers.weights.sum()
    answered = answers.codes >= 0
    values -= weights @ np.nan_to_num(values) / (weights @ answered)
    levels = np.nansum(values, axis=1) / np.maximum(answers.n_answered, 1)
    second, third, fourth = weights @ (levels - weights @ levels)[:, None] ** np.arange(2, 5)
    if not second > 0:
        return False
    statistic = answers.n_effective * (third**2 / second**3 / 6 + (fourth / second**2 - 3) ** 2 / 24)
    return bool(statistic > 4 * np.log(answers.n_effective))


def _fit_on_points(answers: Answers) -> bool:
    for item, margin in zip(answers.items, answers.margins(), strict=True):
        quartiles = item.values[np.searchsorted(np.cumsum(margin) / margin.sum(), [0.25, 0.75])]
        step = np.ptp(item.values) / (_MOST_POINTS - 1)
        if item.size > _MOST_POINTS and step > _WIDEST_STEP_IN_IQR * np.ptp(quartiles):
            return False
    return True


def on_points(answers: Answers, items: Sequence[Item]) -> Answers:
    """Each answer at the nearest point of its item."""
    tables = [
        np.searchsorted((item.values[1:] + item.values[:-1]) / 2, given.values)
        for item, given in zip(items, answers.items, strict=True)
    ]
    return answers.recode(items, tables)
