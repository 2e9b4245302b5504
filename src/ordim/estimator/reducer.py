"""What every method shares as a scikit-learn transformer."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import is_dataclass, replace
from operator import attrgetter
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Charts
from ordim.core.declaration import Declaration
from ordim.core.errors import InputError
from ordim.core.notes import Note, warn
from ordim.core.options import check_options, reference
from ordim.core.parallel import single_blas
from ordim.core.progress import Progress
from ordim.core.reversal import marked_charts, marked_tables, marked_wording
from ordim.core.summary import Summary
from ordim.estimator.coding import Coding, Demands, code, covariate_frame
from ordim.estimator.result import FitInput, FitResult
from ordim.estimator.scoring import Scoring
from ordim.estimator.sweep import Sweep
from ordim.survey.answers.codebook import Codebook
from ordim.survey.answers.sampling import Sampling
from ordim.survey.formats.partitions import partitions_of
from ordim.survey.waves.statements import parse_matches
from ordim.survey.words.questions import own_words

Result = TypeVar("Result", bound=FitResult)
Value = TypeVar("Value")


class Fitted(Generic[Value]):
    """A fitted attribute: `read` of the estimator's result, or else the field of the same name."""

    def __init__(self, read: Callable[[Any], Value] | None = None) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._read = self._read or attrgetter(name.removesuffix("_"))

    def __get__(self, model: Any, owner: type | None = None) -> Value:
        if model is None:
            return cast(Value, self)
        if "result_" not in vars(model):
            check_is_fitted(model)
        assert self._read
        return self._read(model.result_)


class Reducer(Declaration, TransformerMixin, BaseEstimator, ABC, Generic[Result]):
    """A method that reduces answers to a few scores for each respondent.

    A subclass inherits its declared options, and writes `_fit`, `_tables` and `_charts`. Studies pass
    coded `Answers` as `X`; the notes are then stored and not warned.

    Attributes
    ----------
    result_, coding_
        The whole fitted state, frozen. The other attributes are read from it.
    items_ : tuple of Item
        The items in the fit, with their categories.
    n_scores_ : int
        The number of columns that `transform` gives.
    n_respondents_ : float
        The number of people in the fit.
    notes_ : list of Note
        What a reader of the results should know. Each note is also warned, once.
    codebook_ : Codebook or None
        How the answers were read, if they came as a `Survey`.
    holds_answers_ : bool
        Whether the model keeps respondents' answers, also when saved, in order to place new people.
    """

    # Such a method reads its answers only as an `AnswerSource`.
    _streams: ClassVar[bool] = False
    _remedy_for_measurements: ClassVar[str] = "Group its values"

    result_: Result
    coding_: Coding
    items_ = Fitted[tuple[Item, ...]](lambda result: result.labels.items)
    n_scores_ = Fitted[int](lambda result: len(result.labels.scores))
    notes_ = Fitted[list[Note]](lambda result: list(result.notes))
    n_respondents_ = Fitted[float]()
    holds_answers_ = Fitted[bool]()

    def __init_subclass__(cls, **more: Any) -> None:
        super().__init_subclass__(**more)
        if is_dataclass(cls) and cls.__doc__:
            opening, heading, rest = inspect.cleandoc(cls.__doc__).partition("\n\nAttributes\n")
            cls.__doc__ = f"{opening}\n\n{reference(cls)}{heading}{rest}"

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
    ) -> Self:
        """Fit the method.

        Parameters
        ----------
        X : DataFrame, array or Survey, respondents by items
            Numbers or ordered categoricals, with NaN for a missing answer. A `Survey` brings its own
            weights and design, unless others are given. The methods that only add up counts also take a
            Dask DataFrame, or the path of a folder of Parquet files.
        y : ignored
        sample_weight : array or name of a column, optional
            Frequencies, whole or not. They act as repeated rows.
        survey_weight : array or name of a column, optional
            Sampling weights. Their scale is irrelevant, and tests and standard errors allow for them.
        strata, cluster : array or name of a column, optional
            Each row's stratum and primary sampling unit, for the standard errors, intervals and tests.
        """
        return self._fit_to(X, Sampling(sample_weight, survey_weight, strata, cluster))

    def transform(self, X: Any) -> Floats:
        """Score respondents. A row's score does not depend on the other rows; a blank row gets NaN.

        `X` is what `fit` takes, or a survey's file or files. Answers coded unlike the fit's are refused.
        A Dask DataFrame gives a Dask DataFrame of scores, which is computed only when asked for.
        """
        return self._scores(X)

    def with_match(self, match: str | Iterable[str] | Mapping[str, str]) -> Self:
        """A copy of the fitted model that takes your word that a later wave has the same items.

        Parameters
        ----------
        match : str, list or dict
            Items or covariates, as in ``"q3, q7"``, or ``"*"`` for all. ``"q3=Q4"`` or ``{"q3": "Q4"}``
            also names the later wave's column.

        Examples
        --------
        >>> scores = model.with_match("q3=Q4, q7").transform(later)  # doctest: +SKIP
        """
        check_is_fitted(self)
        coding, model = self.coding_, copy(self)
        names = [*coding.columns, *(each.name for each in self.result_.needed_covariates)]
        matches = {**coding.matches, **parse_matches(match, names)}
        codebook = coding.codebook and replace(coding.codebook, is_record=True, matched=matches)
        model.coding_ = replace(coding, matches=matches, codebook=codebook)
        return model

    def summary(self) -> Summary:
        """The fit's tables and notes."""
        check_is_fitted(self)
        return Summary(self.title, marked_tables(self._tables(), self._reversed), self.result_.notes)

    def charts(self, X: Any = None) -> Charts:
        """The fit's figures by place or title, for `ordim.draw`. Some need the answers `X`."""
        check_is_fitted(self)
        with single_blas():
            charts = self._charts(None if X is None else self._read_new(X))
        entries = self.codebook_.items if self.codebook_ else ()
        questions = marked_wording(own_words({e.name: e.label or e.name for e in entries}), self._reversed)
        return Charts(replace(chart, questions=questions) for chart in marked_charts(charts, self._reversed))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the scores, such as ``catpca_1``."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
            if self.coding_.named and list(input_features) != self.columns_:
                raise InputError("input_features is not equal to feature_names_in_.")
        return np.array(self.result_.labels.scores, dtype=object)

    @property
    def codebook_(self) -> Codebook | None:
        return self.coding_.codebook

    @codebook_.setter
    def codebook_(self, codebook: Codebook | None) -> None:
        self.coding_ = replace(self.coding_, codebook=codebook)

    @property
    def columns_(self) -> list[str]:
        return list(self.coding_.columns)

    @property
    def n_features_in_(self) -> int:
        return len(self.coding_.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.coding_.named:
            raise AttributeError("The fitted table had no names.")
        return np.array(self.coding_.columns, dtype=object)

    @property
    def scoring_(self) -> Scoring:
        """What reads and scores new answers."""
        check_is_fitted(self)
        keeps = self.result_.keeps_values or [self.takes_measurements] * len(self.items_)
        return Scoring(self.coding_, self.result_, keeps, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = not self.takes_measurements
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    # What a subclass writes.

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def prefix(self) -> str:
        """The method's name, as its scores' names begin."""

    @abstractmethod
    def _fit(self, given: FitInput) -> Result:
        """Fit, and leave the estimator as it is. The options that take one value have been checked."""

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """The result's tables by title, the most important first."""

    @abstractmethod
    def _charts(self, answers: Answers | None) -> list[Chart]:
        """The result's figures."""

    # What a subclass may declare otherwise. Studies and reports ask nothing else about a method.

    @property
    def takes_measurements(self) -> bool:
        """Whether answers count by their values, and may have any number of them."""
        return False

    @property
    def value_names(self) -> Sequence[str]:
        """The user's name for each class, if there are any."""
        return ()

    @property
    def _keeps_constant_items(self) -> bool:
        return False

    def _nominal_items(self, items: Sequence[Item]) -> Collection[str]:
        """The names of those of the given items whose order the method ignores."""
        return ()

    def _used_items(self, items: Sequence[Item]) -> Collection[str] | None:
        """The names of those of the given items that the method is to see, if not all."""
        return None

    def settings(self) -> dict[str, Any]:
        """The options, as a report lists them."""
        return self.get_params()

    def main_choices(self) -> str:
        """What follows the method's name in a paper, such as "took the items at the ordinal level"."""
        return ""

    def procedure(self) -> str:
        """Sentences for a paper on the estimator, any rotation, and what became of missing answers."""
        return ""

    def how_well(self) -> str:
        """A sentence on the fit, in the method's own main figure."""
        return ""

    def own_size(self) -> tuple[int | None, str] | None:
        """The default size and a sentence on it, unless the number of dimensions of the answers sets it."""
        return None

    def sweep(
        self, X: Any, sizes: Sequence[int], progress: Progress, n_bootstrap: int = 0, **fit_params: Any
    ) -> Sweep[Self] | None:
        """Fit each size, if the method has a way to compare them."""
        return None

    def for_centred_answers(self, answers: Answers) -> tuple[Self, list[Note]]:
        """An unfitted copy that suits these answers less each row's mean, and notes on what differs."""
        return clone(self), []

    def fitted_scores(self, X: Any, **fit_params: Any) -> Floats:
        """The scores of what has just been fitted with these arguments."""
        return self._scores(X, fit_params.get("covariates"))

    def fitted_errors(self, X: Any) -> Floats | None:
        """Each score's standard error, if the method has one."""
        return None

    def diagnostics(self, X: Any) -> Summary | None:
        """Checks of the fit on the fitted answers, which only a study of this one method can afford."""
        return None

    # What a subclass may call.

    def _fit_to(self, X: Any, sampling: Sampling, covariates: Any = None, start: Any = None) -> Self:
        self._begin()
        if covariates is not None and partitions_of(X) is not None:
            raise InputError("Covariates need the answers in memory, as a pandas DataFrame.")
        demands = Demands(
            self.title,
            self.takes_measurements,
            self._keeps_constant_items,
            self._streams,
            self._nominal_items,
            self._remedy_for_measurements,
            self._used_items,
        )
        with single_blas():
            coding, answers, notes = code(X, sampling, demands)
            frame = None if covariates is None else covariate_frame(covariates, X, answers.n_rows)
            result = self._fit(FitInput(answers, coding.columns, self.prefix, frame, start))
        self.coding_, self.result_ = coding, replace(result, notes=(*notes, *result.notes))
        warn(() if isinstance(X, Answers) else self.notes_, 4)
        return self

    def _begin(self) -> None:
        """Check the options, and forget any earlier fit, which a failed one must not leave behind."""
        for name in ("result_", "coding_"):
            self.__dict__.pop(name, None)
        check_options(self)

    def _scores(self, X: Any, covariates: Any = None) -> Floats:
        scores, notes = self.scoring_.scores(X, covariates)
        warn(() if isinstance(X, Answers) else notes, 5)
        return scores

    def _read_new(self, X: Any) -> Answers:
        answers, notes = self.scoring_.read(X)
        warn(notes, 4)
        return answers

    @property
    def _reversed(self) -> set[str]:
        """The names of the reversed items. A model of format 1 knows them only from its codebook."""
        described: list[Any] = [*self.items_, *(self.codebook_.items if self.codebook_ else ())]
        return {each.name for each in described if each.reversed}
