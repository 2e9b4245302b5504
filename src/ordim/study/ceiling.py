"""The ceiling of recovery: what the visible answers predict, unreduced, and the part of response style."""

from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.linear_scores import blank_model
from ordim.study.centering import on_one_scale, own_means
from ordim.study.decoder import principal_predictors
from ordim.study.recovery import Predictors, at_the_mean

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


def extreme_shares(answers: Answers) -> Floats:
    """Each row's share of answers at an end of the scale. NaN if it has none to a scale of four points."""
    tables = [
        np.where(item.is_rating and item.high - item.low + 1 >= _FEWEST_POINTS, is_end, np.nan)
        for item in answers.items
        for is_end in [(item.values <= item.low) | (item.values >= item.high)]
    ]
    at_end = answers.lookup(tables)
    return np.nansum(at_end, axis=1) / np.where(n := np.count_nonzero(~np.isnan(at_end), axis=1), n, np.nan)


def unreduced(n_dimensions: int, centered: bool) -> Predictors:
    """Every visible answer as a predictor, and the share of extreme ones.

    A blank counts as what `n_dimensions` components expect of it, as in the linear methods.
    """

    def predictors(visible: Answers, training: Floats) -> Floats:
        seen = on_one_scale(visible.items, visible.items)
        values = visible.lookup(seen) - (own_means(visible, seen)[:, None] if centered else 0.0)
        values = _standard(values[:, training @ (visible.codes >= 0) > 0], training)
        if np.isnan(values).any():
            zeros = np.nan_to_num(values) * np.sqrt(training)[:, None]
            given = ~np.isnan(values) * np.sqrt(training)[:, None]
            correlations = np.clip(zeros.T @ zeros / (given.T @ given).clip(1e-300), -1, 1)
            values = blank_model(correlations, n_dimensions).fill(values)
        style = np.nan_to_num(_standard(extreme_shares(visible)[:, None], training))
        # The style bears on every item, so its prior is that of a dimension and not of one answer.
        weight = np.sqrt(max(values.shape[1] / (2 * n_dimensions), 1.0))
        return principal_predictors(np.column_stack([values, weight * style]), training, whiten=False)

    return predictors


def _standard(columns: Floats, training: Floats) -> Floats:
    """The columns with mean 0 and variance 1 among the training people. NaN stays."""
    centred, known = at_the_mean(columns, training), ~np.isnan(columns)
    spreads = np.sqrt(training @ centred**2 / (training @ known).clip(1e-300))
    return np.where(known, centred / np.where(spreads > 1e-9, spreads, np.inf), np.nan)
