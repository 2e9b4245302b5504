"""Removing each respondent's own mean answer, as value surveys require."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.stored import stored
from ordim.estimator import Reducer


class Centered(Reducer):
    """Another method, applied to each answer less that respondent's mean answer.

    Ratings on scales of unlike length are first stretched to the longest. A method that needs
    categories gets the differences rounded to whole points of the scale.

    Parameters
    ----------
    estimator : an ordim estimator

    Attributes
    ----------
    estimator_ : the fitted method

    Examples
    --------
    >>> scores = Centered(CATPCA(n_components=3)).fit_transform(survey.answers)  # doctest: +SKIP
    """

    _title = "Analysis of answers less each respondent's mean"
    _takes_measurements = True
    _keeps_constant_items = True
    _stored = stored("estimator_")

    def __init__(self, estimator: Reducer) -> None:
        self.estimator = estimator

    @property
    def _prefix(self) -> str:
        return self.estimator_._prefix

    def _fit(self, answers: Answers) -> None:
        answers = answers.select([j for j, item in enumerate(answers.items) if item.size])
        self.items_ = answers.items
        self.estimator_ = clone(self.estimator).fit(self._centered(answers))
        self.n_scores_ = self.estimator_.n_scores_
        self.holds_answers_ = self.estimator_.holds_answers_
        self.notes_ += self.estimator_.notes_

    def _place(self, answers: Answers) -> Floats:
        return np.nan_to_num(self.estimator_.transform(self._centered(answers)))

    def _tables(self) -> dict[str, pd.DataFrame]:
        return dict(self.estimator_.summary())

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        return self.estimator_.charts(None if answers is None else self._centered(answers), brief=brief)

    def _centered(self, answers: Answers) -> Answers:
        return center(answers, self.items_, whole=not self.estimator._takes_measurements)


def unwrapped(model: Reducer) -> Reducer:
    """The fitted method itself, whether or not its answers are centred."""
    return model.estimator_ if isinstance(model, Centered) else model


def on_one_scale(items: Sequence[Item], scales: Sequence[Item]) -> list[Floats]:
    """The values of each item's categories, with the ratings' `scales` laid over the longest of them."""
    if not all(scale.is_rating for scale in scales):
        return [item.values for item in items]
    longest = max(scale.high - scale.low for scale in scales)
    return [
        (item.values - scale.low) * longest / ((scale.high - scale.low) or 1.0)
        for item, scale in zip(items, scales, strict=True)
    ]


def own_means(answers: Answers, values: Sequence[Floats]) -> Floats:
    """Each row's mean of its answers' `values`, or 0 if it has none."""
    sums = np.concatenate([chunk.lookup(values, missing=0.0).sum(axis=1) for chunk in answers.chunks()])
    return sums / answers.n_answered.clip(1)


def center(answers: Answers, scales: Sequence[Item], *, whole: bool = False) -> Answers:
    """The answers less each row's mean, rounded to whole points if `whole`."""
    values = on_one_scale(answers.items, scales)
    means = own_means(answers, values)
    span = max(scale.high - scale.low for scale in scales)
    items, codes = [], np.full(answers.codes.shape, MISSING, dtype=np.int32)
    for j, (item, column) in enumerate(zip(answers.items, answers.codes.T, strict=True)):
        given = column >= 0
        differences = (values[j][column[given]] - means[given]).round(9)
        distinct, codes[given, j] = np.unique(differences.round(0 if whole else 9), return_inverse=True)
        items.append(Item(item.name, distinct + 0.0, -span, span))
    return replace(answers, codes=codes.astype(code_type(items)), items=tuple(items))
