"""Taking out how high each respondent answers, as value surveys require."""

import dataclasses
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart
from ordim.core.declaration import ScoreKind
from ordim.core.options import declared, option
from ordim.core.stored import record
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, FitResult, Labels

_OPTION = "random_intercept"


@declared
class CenteredOptions:
    estimator: Any = option(dataclasses.MISSING, "Any of ordim's estimators.")


@record("Centered")
class CenteredResult(FitResult):
    """`method` gets answers less their row's mean, to so many `decimals`, or as they are if that is None."""

    method: Reducer[Any]
    decimals: int | None

    def given(self, answers: Answers) -> Answers:
        return (
            answers if self.decimals is None else center(answers, self.labels.items, decimals=self.decimals)
        )

    def place(self, answers: Answers) -> Floats:
        return np.nan_to_num(self.method.transform(self.given(answers)))

    @property
    def variance_shares(self) -> Floats | None:
        return self.method.result_.variance_shares

    @property
    def formulas(self) -> list[str]:
        less = " Each answer is first taken less the respondent's mean answer to all the items."
        return [formula + less for formula in self.method.result_.formulas]


class Centered(CenteredOptions, Reducer[CenteredResult]):
    """Another method, with how high each respondent answers taken out.

    A method that has the option `random_intercept` is fitted with it. Any other gets each answer less
    that respondent's mean answer, after ratings on scales of unlike length are stretched to the longest.

    Attributes
    ----------
    estimator_ : the fitted method
        Its attributes, such as `loadings_`, can also be read from this one.
    subtracts_means_ : bool
        False if the method has a random intercept.

    Examples
    --------
    >>> scores = Centered(CATPCA(n_components=3)).fit_transform(survey.answers)  # doctest: +SKIP
    """

    title = "Analysis without each respondent's level"
    takes_measurements = True
    _keeps_constant_items = True

    estimator_ = Fitted[Reducer[Any]](lambda fit: fit.method)
    subtracts_means_ = Fitted[bool](lambda fit: fit.decimals is not None)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "result_" in vars(self):
            return getattr(self.result_.method, name)
        raise AttributeError(f"'Centered' object has no attribute {name!r}")

    @property
    def prefix(self) -> str:
        return self.estimator.prefix

    @property
    def kind(self) -> ScoreKind:  # type: ignore[override]
        return self.estimator.kind

    @available_if(lambda self: self.kind.are_posteriors)
    def predict_proba(self, X: Any) -> Floats:
        """The posterior probability of each class."""
        return self._scores(X)

    @available_if(lambda self: self.kind.are_posteriors)
    def predict(self, X: Any) -> Ints:
        """The likeliest class, counted from 0. A blank row gets −1."""
        return self.estimator_.predict(self.result_.given(self._read_new(X)))

    def settings(self) -> dict[str, Any]:
        return self.estimator_.settings()

    def main_choices(self) -> str:
        return self.estimator_.main_choices()

    def procedure(self) -> str:
        return self.estimator_.procedure()

    def how_well(self) -> str:
        return self.estimator_.how_well()

    def _fit(self, given: FitInput) -> CenteredResult:
        answers, subtracts = given.answers, not has_intercept(self.estimator)
        method, notes = (
            self.estimator.for_centred_answers(answers) if subtracts else (without_level(self.estimator), [])
        )
        own = method.fit(center(answers, answers.items) if subtracts else answers).result_
        shared = {each.name: getattr(own, each.name) for each in dataclasses.fields(FitResult)}
        shared |= {"labels": Labels(answers.items, own.labels.scores), "notes": (*notes, *own.notes)}
        return CenteredResult(**shared, method=method, decimals=9 if subtracts else None)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return dict(self.estimator_.summary())

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return self.estimator_.charts(None if answers is None else self.result_.given(answers))


def has_intercept(estimator: Reducer[Any]) -> bool:
    """Whether the method can model each respondent's level, and so needs no centred answers."""
    return _OPTION in estimator.get_params()


def without_level(estimator: Reducer[Any]) -> Reducer[Any]:
    """The method, unfitted, in the form that takes out how high each respondent answers."""
    return clone(estimator).set_params(**{_OPTION: True}) if has_intercept(estimator) else Centered(estimator)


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
