"""The ceiling of recovery: what the visible answers predict, unreduced, and the part of response style."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.linear_scores import blank_model
from ordim.study.centering import on_one_scale, own_means
from ordim.study.decoder import principal_predictors
from ordim.study.recovery import Fold, at_the_mean

_FEWEST_POINTS = 4


@dataclass(frozen=True)
class Ceiling:
    """What there is to recover.

    Attributes
    ----------
    unreduced
        The recovery of all the visible answers, with each person's share of extreme ones.
    best, with_style
        That of the best method, and of its scores with that share. NaN if the scales have no extremes.
    """

    unreduced: float
    best: float
    with_style: float

    @property
    def value(self) -> float:
        """Scores are made of the visible answers, so those can recover no less than the best scores do."""
        return max(self.unreduced, self.best)

    @property
    def style(self) -> float:
        """How much of the gap between the best method and the ceiling is response style."""
        return float(np.clip(self.with_style - self.best, 0, self.value - self.best))


def extreme_shares(answers: Answers, groups: Sequence[Ints]) -> Floats:
    """Groups × rows: the share of the other answers that are at an end of a scale of four or more points.

    It is NaN where there is no such answer.
    """
    tables = [
        np.where(item.is_rating and item.high - item.low + 1 >= _FEWEST_POINTS, is_end, np.nan)
        for item in answers.items
        for is_end in [(item.values <= item.low) | (item.values >= item.high)]
    ]
    at_end = answers.lookup(tables)
    is_visible = 1.0 - np.array([np.isin(np.arange(len(tables)), group) for group in groups])
    n_answers = is_visible @ ~np.isnan(at_end).T
    return is_visible @ (at_end == 1).T / np.where(n_answers, n_answers, np.nan)


def response_styles(fold: Fold) -> Floats:
    return extreme_shares(fold.people, fold.groups)


def unreduced(n_dimensions: int, fold: Fold) -> Iterator[Floats]:
    """Every visible answer as a predictor, and the share of extreme ones.

    A blank counts as what `n_dimensions` components expect of it, as in the linear methods.
    """
    people, training = fold.people, fold.training
    seen = on_one_scale(people.items, people.items)
    answers, is_used = people.lookup(seen), training @ (people.codes >= 0) > 0
    # Only centring makes an item's values depend on which others are hidden.
    shared = None if fold.centered else _correlated(answers, training)
    for group, shares in zip(fold.groups, response_styles(fold), strict=True):
        values, correlations = shared or _correlated(
            answers - own_means(people.blank(group), seen)[:, None], training
        )
        visible = np.setdiff1d(np.flatnonzero(is_used), group)
        values = values.take(visible, axis=1)
        if np.isnan(values).any():
            values = blank_model(correlations[np.ix_(visible, visible)], n_dimensions).fill(values)
        style = np.nan_to_num(_standard(shares[:, None], training))
        # The style bears on every item, so its prior is that of a dimension and not of one answer.
        weight = np.sqrt(max(values.shape[1] / (2 * n_dimensions), 1.0))
        yield principal_predictors(np.column_stack([values, weight * style]), training, whiten=False)


def _correlated(columns: Floats, training: Floats) -> tuple[Floats, Floats]:
    """The standardised columns, and their pairwise correlations."""
    values, root = _standard(columns, training), np.sqrt(training)[:, None]
    zeros, given = np.nan_to_num(values) * root, ~np.isnan(values) * root
    return values, np.clip(zeros.T @ zeros / (given.T @ given).clip(1e-300), -1, 1)


def _standard(columns: Floats, training: Floats) -> Floats:
    """The columns with mean 0 and variance 1 among the training people. NaN stays."""
    centred, known = at_the_mean(columns, training), ~np.isnan(columns)
    spreads = np.sqrt(training @ centred**2 / (training @ known).clip(1e-300))
    return np.where(known, centred / np.where(spreads > 1e-9, spreads, np.inf), np.nan)
