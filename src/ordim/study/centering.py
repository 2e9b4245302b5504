"""Taking out how high each respondent answers, as value surveys require."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.catpca.estimator import CATPCA
from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.stored import Field, stored
from ordim.estimator import Reducer

_OPTION = "random_intercept"


class Centered(Reducer):
    """Another method, with how high each respondent answers taken out.

    A method that has the option `random_intercept` is fitted with it. Any other gets each answer less
    that respondent's mean answer, after ratings on scales of unlike length are stretched to the longest.

    Parameters
    ----------
    estimator : an ordim estimator

    Attributes
    ----------
    estimator_ : the fitted method
    subtracts_means_ : bool
        False if the method has a random intercept.

    Examples
    --------
    >>> scores = Centered(CATPCA(n_components=3)).fit_transform(survey.answers)  # doctest: +SKIP
    """

    _title = "Analysis without each respondent's level"
    _takes_measurements = True
    _keeps_constant_items = True
    _stored = stored("estimator_", Field("subtracts_means_", in_format_1=True))

    def __init__(self, estimator: Reducer) -> None:
        self.estimator = estimator

    @property
    def _prefix(self) -> str:
        return self.estimator_._prefix

    def _fit(self, answers: Answers) -> None:
        answers = answers.select([j for j, item in enumerate(answers.items) if item.size])
        self.items_ = answers.items
        self.subtracts_means_ = not has_intercept(self.estimator)
        method = clone(self.estimator) if self.subtracts_means_ else without_level(self.estimator)
        if isinstance(method, CATPCA) and method.level != "numeric":
            method.set_params(level="numeric")
            self.notes_.append(
                "Centred answers are fitted at the numeric level, as optimal scaling would bring each "
                "respondent's own level back."
            )
        self.estimator_ = method.fit(self._given(answers))
        self.n_scores_ = self.estimator_.n_scores_
        self.n_respondents_ = self.estimator_.n_respondents_
        self.holds_answers_ = self.estimator_.holds_answers_
        self.notes_ += self.estimator_.notes_

    def _place(self, answers: Answers) -> Floats:
        return np.nan_to_num(self.estimator_.transform(self._given(answers)))

    def _tables(self) -> dict[str, pd.DataFrame]:
        return dict(self.estimator_.summary())

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        return self.estimator_.charts(None if answers is None else self._given(answers), brief=brief)

    def _given(self, answers: Answers) -> Answers:
        """The answers as the method gets them."""
        if not self.subtracts_means_:
            return answers
        # Only a model from a file of format 1 both subtracts means and needs categories, which it rounds.
        return center(answers, self.items_, decimals=9 if self.estimator._takes_measurements else 0)


def has_intercept(estimator: Reducer) -> bool:
    """Whether the method can model each respondent's level, and so needs no centred answers."""
    return _OPTION in estimator.get_params()


def without_level(estimator: Reducer) -> Reducer:
    """The method, unfitted, in the form that takes out how high each respondent answers."""
    return clone(estimator).set_params(**{_OPTION: True}) if has_intercept(estimator) else Centered(estimator)


def is_without_level(model: Reducer) -> bool:
    return isinstance(model, Centered) or bool(getattr(model, _OPTION, False))


def unwrapped(model: Reducer) -> Reducer:
    """The fitted method itself, whether or not its answers are centred."""
    return model.estimator_ if isinstance(model, Centered) else model


def on_one_scale(items: Sequence[Item], scales: Sequence[Item]) -> list[Floats]:
    """The values of each item's categories, with the ratings' `scales` laid over the longest of them.

    A reversed item is turned back, since people answer high or low on the scale that they see.
    """
    pairs = list(zip(items, scales, strict=True))
    seen = [
        item.values if not scale.reversed else scale.is_rating * (scale.low + scale.high) - item.values
        for item, scale in pairs
    ]
    if not all(scale.is_rating for scale in scales):
        return seen
    longest = max(scale.high - scale.low for scale in scales)
    return [
        (values - scale.low) * longest / ((scale.high - scale.low) or 1.0)
        for values, scale in zip(seen, scales, strict=True)
    ]


def own_means(answers: Answers, values: Sequence[Floats]) -> Floats:
    """Each row's mean of its answers' `values`, or 0 if it has none."""
    sums = np.concatenate([chunk.lookup(values, missing=0.0).sum(axis=1) for chunk in answers.chunks()])
    return sums / answers.n_answered.clip(1)


def center(answers: Answers, scales: Sequence[Item], *, decimals: int = 9) -> Answers:
    """The answers less each row's mean. A reversed item's differences are reversed again."""
    values = on_one_scale(answers.items, scales)
    means = own_means(answers, values)
    span = max(scale.high - scale.low for scale in scales)
    items, codes = [], np.full(answers.codes.shape, MISSING, dtype=np.int32)
    for j, (scale, column) in enumerate(zip(scales, answers.codes.T, strict=True)):
        given = column >= 0
        differences = (values[j][column[given]] - means[given]).round(9) * (-1 if scale.reversed else 1)
        distinct, codes[given, j] = np.unique(differences.round(decimals), return_inverse=True)
        items.append(Item(scale.name, distinct + 0.0, -span, span, reversed=scale.reversed))
    return replace(answers, codes=codes.astype(code_type(items)), items=tuple(items))
