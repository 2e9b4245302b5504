"""What every method shares as a scikit-learn transformer."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordim.core.answers import MAX_CATEGORIES, Answers, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.parallel import single_blas
from ordim.core.reversal import marked_charts, marked_tables
from ordim.core.stored import Field, stored
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.survey.answers.codebook import Codebook
from ordim.survey.answers.coding import encode_like, encode_with_notes, match, new_answers_note
from ordim.survey.answers.stream import Stream, open_stream
from ordim.survey.answers.turning import renamed
from ordim.survey.answers.weights import check_spread
from ordim.survey.formats.contents import Variable
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.partitions import ParquetFolder, Score, partitions_of, warn_from_worker
from ordim.survey.formats.sources import is_survey_file
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey
from ordim.survey.table.opening import paths_of
from ordim.survey.waves.partners import Partners, find_partners
from ordim.survey.waves.statements import parse_matches
from ordim.survey.waves.wave import Reader, Wave

MIN_RESPONDENTS = 3


class Reducer(TransformerMixin, BaseEstimator, ABC):
    """A method that reduces answers to a few scores for each respondent.

    A subclass writes `_fit`, `_place`, `_tables` and `_charts`, and never sees a DataFrame, a blank
    row, a constant item or an unused category. Studies pass coded `Answers` as `X`; the notes are
    then stored and not warned.

    Attributes
    ----------
    items_ : tuple of Item
        The items in the fit, with their categories.
    n_scores_ : int
        The number of columns that `transform` gives.
    n_respondents_ : float
        The number of people in the fit.
    notes_ : list of str
        What a reader of the results should know. Each note is also warned, once.
    codebook_ : Codebook or None
        How the answers were read, if they came as a `Survey`.
    holds_answers_ : bool
        Whether the model keeps respondents' answers, also when saved, in order to place new people.
    """

    _title: ClassVar[str]
    # Such a method gets new answers with their own values, not matched to the fitted categories.
    _takes_measurements: ClassVar[bool] = False
    _keeps_constant_items: ClassVar[bool] = False
    # Such a method reads its `answers` only as an `AnswerSource`.
    _streams: ClassVar[bool] = False
    # What a model file holds of a fit. A subclass names only what it adds.
    _stored = stored(
        "items_",
        "n_scores_",
        "n_features_in_",
        "notes_",
        Field("holds_answers_", in_format_1=False),
        # A table may have no names, and the map of a matrix has no respondents.
        Field("feature_names_in_", optional=True),
        Field("columns_", optional=True),
        Field("n_respondents_", optional=True),
        partners=Field("_partners_", in_format_1=()),
    )

    items_: tuple[Item, ...]
    n_scores_: int
    notes_: list[str]
    codebook_: Codebook | None
    holds_answers_: bool = False
    _partners_: Partners = ()
    _matches: Mapping[str, str] = {}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, survey_weight: Any = None) -> Self:
        """Fit the method.

        Parameters
        ----------
        X : DataFrame, array or Survey, respondents by items
            Numbers or ordered categoricals, with NaN for a missing answer. A `Survey` brings its own
            weights, unless others are given. The methods that only add up counts also take a Dask
            DataFrame, or the path of a folder of Parquet files.
        y : ignored
        sample_weight : array or name of a column, optional
            Frequencies, whole or not. They act as repeated rows.
        survey_weight : array or name of a column, optional
            Sampling weights. Their scale is irrelevant, and tests and standard errors allow for them.
        """
        with single_blas():
            self._fit(informative_rows(self._read(X, sample_weight, survey_weight)))
        self._warn(X, self.notes_)
        return self

    def transform(self, X: Any) -> Floats:
        """Score respondents. A row's score does not depend on the other rows; a blank row gets NaN.

        `X` is what `fit` takes, or a survey's file or files. Answers coded unlike the fit's are refused.
        A Dask DataFrame gives a Dask DataFrame of scores, which is computed only when asked for.
        """
        check_is_fitted(self)
        if is_survey_file(X) or (isinstance(X, list | tuple) and paths_of(X)):
            survey = read_survey(X, codebook=self._wave().record)
            self._warn(X, survey.notes)
            return self.transform(survey)
        parts = partitions_of(X)
        if parts is None:
            with single_blas():
                return self._scores(self._read_new(X))
        names = self.get_feature_names_out()
        columns = self._wave().by_question(parts) or self._fitted_columns(parts.columns, _has_names(parts))
        pairs = zip(self.items_, columns, strict=True)
        variables = {item.name: parts.variables[name] for item, name in pairs if name in parts.variables}
        is_file, others = isinstance(parts, ParquetFolder), self._other_columns(parts.columns)
        prepare = partial(self._part_scorer, columns, variables, _has_names(parts), is_file)
        return parts.select(list(dict.fromkeys([*columns, *others]))).scores(prepare, names)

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
        names = [*self.columns_, *(each.name for each in getattr(self, "covariates_", ()))]
        model = copy(self)
        model._matches = {**self._matches, **parse_matches(match, names)}
        if self.codebook_ is not None:
            model.codebook_ = replace(self.codebook_, is_record=True, matched=model._matches)
        return model

    def summary(self) -> Summary:
        """The fit's tables and notes."""
        check_is_fitted(self)
        return Summary(self._title, marked_tables(self._tables(), self._reversed), tuple(self.notes_))

    def charts(self, X: Any = None, *, brief: bool = False) -> list[Chart]:
        """The fit's figures, for `ordim.draw`. Some need the answers `X`. `brief` keeps the main ones."""
        check_is_fitted(self)
        with single_blas():
            charts = self._charts(None if X is None else self._read_new(X), brief)
        return marked_charts(charts, self._reversed)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the scores, such as ``catpca_1``."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
            if hasattr(self, "feature_names_in_") and list(input_features) != list(self.feature_names_in_):
                raise InputError("input_features is not equal to feature_names_in_.")
        return np.array([f"{self._prefix}_{k + 1}" for k in range(self.n_scores_)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = not self._takes_measurements
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_scores_")

    # What a subclass writes.

    @property
    @abstractmethod
    def _prefix(self) -> str:
        """The method's name, as its scores' names begin."""

    @abstractmethod
    def _fit(self, answers: Answers) -> None:
        """Set the fitted attributes, `n_scores_` among them, and append to `notes_`."""

    @abstractmethod
    def _place(self, answers: Answers) -> Floats:
        """The finite scores of one chunk of rows."""

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """The tables by title, the most important first."""

    @abstractmethod
    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        """The figures. `brief` asks for the one or two that a comparison shows."""

    def _is_nominal(self, item: Item) -> bool:
        """Whether the method ignores the order of this item's answers."""
        return False

    def _unused(self) -> Collection[str]:
        """The fitted items that have no part in the scores, and that a later wave need not ask."""
        return ()

    # What a subclass may call.

    def _read(self, X: Any, sample_weight: Any, survey_weight: Any) -> Answers:
        """Start a fit: code and check every row of the items that can be used.

        Where `_streams` is set, the result may be a `Stream`, which has only the informative rows.
        """
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.codebook_ = X.codebook if isinstance(X, Survey) else None
        X, sample_weight, survey_weight = table_and_weights(X, sample_weight, survey_weight)
        answers, self.notes_ = self._coded(X, sample_weight, survey_weight)
        self._matches = {}
        self.columns_ = answers.names
        self.n_features_in_ = len(answers.items)
        if isinstance(X, Answers) or _has_names(partitions_of(X) or X):
            self.feature_names_in_ = np.array(answers.names, dtype=object)
        n_people = _n_people(answers)
        if n_people < MIN_RESPONDENTS:
            raise InputError(
                f"Too few respondents: {self._title} needs at least {MIN_RESPONDENTS} who answered, "
                f"and has n_samples = {n_people:g}."
            )
        if survey_weight is not None:
            check_spread(answers if isinstance(answers, Stream) else informative_rows(answers))
        usable = self._usable(answers.items)
        if len(usable) < len(answers.items):
            answers = answers.select(usable)
            n_people = _n_people(answers)
        self.items_ = answers.items
        self.n_respondents_ = n_people
        self._partners_ = () if isinstance(answers, Stream) else find_partners(answers)
        return cast(Answers, answers)

    def _coded(self, X: Any, sample_weight: Any, survey_weight: Any) -> tuple[Answers | Stream, list[str]]:
        """The answers, with only those categories that have a weight, and notes on the reading."""
        parts = partitions_of(X)
        if parts is None:
            answers, notes = encode_with_notes(X, sample_weight, survey_weight)
            return answers.compact() if answers is X or not answers.weights.all() else answers, notes
        if not self._streams:
            raise InputError(
                f"{self._title} needs its answers in memory; only CATPCA, PCA, FactorAnalysis and "
                "LatentClass are fitted in parts. Fit it to a sample in a pandas DataFrame, and then score "
                "everybody."
            )
        stream = open_stream(parts, sample_weight, survey_weight)
        return stream.compact(), list(stream.notes)

    def _usable(self, items: Sequence[Item]) -> list[int]:
        """The positions of the items that enter the fit."""
        n_varying = sum(item.size > 1 for item in items)
        if n_varying < 2:
            raise InputError(
                f"{self._title} needs at least 2 items whose answers vary, and has n_features = {n_varying}."
            )
        for item in items:
            if not item.ordered and not self._is_nominal(item):
                raise InputError(
                    f"The order of the answers to {item.name} is not certain: "
                    f"{listed(map(repr, item.labels))}. Make it an ordered categorical, order it in a "
                    'codebook with level = "ordinal", or treat it as nominal.'
                )
            if item.size > MAX_CATEGORIES and not self._takes_measurements:
                raise InputError(
                    f"{item.name} has {counted(item.size, 'distinct answer')}, and {self._title} takes at "
                    f"most {MAX_CATEGORIES}. Group its values, or leave it out."
                )
        fewest = 1 if self._keeps_constant_items else 2
        if constant := [item.name for item in items if item.size < fewest]:
            self.notes_.append(f"Left out, as the answers do not vary: {listed(constant)}.")
        return [j for j, item in enumerate(items) if item.size >= fewest]

    def _read_new(self, X: Any) -> Answers:
        """Code answers to the fitted items, and name those that the fit never saw."""
        check_is_fitted(self)
        if isinstance(X, Answers):
            names = [item.name for item in self.items_]
            answers = X if X.names == names else X.select([X.names.index(name) for name in names])
            return answers if self._takes_measurements else match(answers, self.items_)[0]
        if isinstance(X, Survey):
            frame, notes = self._wave().from_survey(X)
        elif is_survey_file(X) or partitions_of(X) is not None:
            raise InputError(
                "This needs the answers in memory. Pass a Survey, or a sample as a pandas DataFrame."
            )
        else:
            frame = as_frame(X)
            frame = self._as_items(frame[self._fitted_columns(list(frame.columns), _has_names(X))])
            read, notes = self._wave().reader(frame, {}, named=_has_names(X), is_file=False)
            frame, more = read(frame)
            notes += more
        answers, new = self._coded_anew(frame)
        self._warn(X, notes + new)
        return answers

    def _wave(self) -> Wave:
        return Wave(self.items_, self.codebook_, self._partners_, self._matches, self._unused())

    def _as_items(self, frame: pd.DataFrame) -> pd.DataFrame:
        return renamed(frame, [item.name for item in self.items_])

    def _coded_anew(self, frame: pd.DataFrame) -> tuple[Answers, list[str]]:
        """The answers in the fitted items' columns, and the notes on those that are new."""
        answers, notes = encode_like(frame, self.items_)
        if not self._takes_measurements:
            answers, new = match(answers, self.items_)
            return answers, notes + new
        for item, old in zip(answers.items, self.items_, strict=True):
            if old.is_rating and len(unseen := np.setdiff1d(item.values, old.values, assume_unique=True)):
                notes.append(new_answers_note(item, unseen, "its place on the scale"))
        return answers, notes

    def _fitted_columns(self, columns: Sequence[Any], named: bool) -> list[Any]:
        """Which columns hold the fitted items: by name where both tables have names, else by position."""
        names = [item.name for item in self.items_]
        if named and hasattr(self, "feature_names_in_"):
            names = [self._matches.get(name) or name for name in names]
            if absent := [name for name in names if name not in columns]:
                raise InputError(
                    f"The model needs {listed(absent)}, which the new answers lack. If it has another name "
                    "now, say so with model.with_match."
                )
            return names
        if len(columns) != self.n_features_in_:
            raise InputError(
                f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        in_place = dict(zip(self.columns_, columns, strict=True))
        return [in_place[name] for name in names]

    def _part_scorer(
        self,
        columns: list[Any],
        variables: Mapping[str, Variable],
        named: bool,
        is_file: bool,
        sample: pd.DataFrame,
    ) -> Score:
        read, notes = self._wave().reader(
            self._as_items(sample[columns]), variables, named=named, is_file=is_file
        )
        for note in notes:
            warn_from_worker(note)
        return partial(self._part_scores, columns, read)

    def _part_scores(self, columns: list[Any], read: Reader, part: pd.DataFrame) -> Floats:
        frame, notes = read(self._as_items(part[columns]))
        answers, new = self._coded_anew(frame)
        scores, more = self._scores_beside(answers, part)
        for note in notes + new + more:
            warn_from_worker(note)
        return scores

    def _other_columns(self, columns: Sequence[Any]) -> list[Any]:
        """Those of a table's columns that the scores use beside the items."""
        return []

    def _scores_beside(self, answers: Answers, table: pd.DataFrame) -> tuple[Floats, list[str]]:
        """The scores of the answers in `table`, with the use of its other columns, and notes."""
        return self._scores(answers), []

    def _scores(self, answers: Answers) -> Floats:
        scores = np.concatenate([self._place(chunk) for chunk in answers.chunks()])
        scores[answers.n_answered == 0] = np.nan
        return scores

    def _by_item(self, option: str, default: Any) -> list[Any]:
        """An option's value for each fitted item, from one value, one for each column, or a mapping."""
        value = getattr(self, option)
        if isinstance(value, pd.Series):
            value = value.to_dict()
        if isinstance(value, Mapping):
            named = {str(name): each for name, each in value.items()}
            if unknown := [name for name in named if name not in self.columns_]:
                raise InputError(f"{option} names {listed(unknown)}, which is not among the items.")
        elif isinstance(value, str) or not isinstance(value, Collection):
            return [default if value is None else value] * len(self.items_)
        elif len(value) == len(self.columns_):
            named = dict(zip(self.columns_, value, strict=True))
        else:
            raise InputError(f"{option} has {len(value)} entries for {len(self.columns_)} items.")
        return [named.get(item.name, default) for item in self.items_]

    @property
    def _reversed(self) -> set[str]:
        """The names of the reversed items. A model of format 1 knows them only from its codebook."""
        codebook = getattr(self, "codebook_", None)
        return {each.name for each in (*self.items_, *(codebook.items if codebook else ())) if each.reversed}

    def _item_index(self) -> pd.Index:
        return pd.Index([item.name for item in self.items_], name="item")

    @staticmethod
    def _warn(X: Any, notes: Sequence[str]) -> None:
        if not isinstance(X, Answers):
            for note in notes:
                warnings.warn(note, OrdimWarning, stacklevel=3)


def table_and_weights(X: Any, sample_weight: Any, survey_weight: Any) -> tuple[Any, Any, Any]:
    """The arguments of a fit, with a `Survey` taken apart into its answers and weights."""
    if not isinstance(X, Survey):
        return X, sample_weight, survey_weight
    counts, weights = (
        own if given is None else X.column(given) if isinstance(given, str) else given
        for given, own in ((sample_weight, X.counts), (survey_weight, X.weights))
    )
    return X.answers, counts, weights


def informative_rows(answers: Answers) -> Answers:
    """The rows that can enter a fit. A stream holds no others."""
    if isinstance(answers, Stream):
        return answers
    used = answers.informative
    return answers if used.all() else answers.take(used)


def _n_people(answers: Answers | Stream) -> float:
    if isinstance(answers, Stream):
        return answers.n_respondents
    return float(answers.counts[answers.informative].sum())


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)
