"""What a fit takes, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.linear_scores import LinearScores
from ordim.core.notes import Note
from ordim.core.parallel import thread_map
from ordim.core.progress import inner_stage
from ordim.core.stored import record
from ordim.survey.answers.stream import Stream
from ordim.survey.waves.wave import Covariate


@record("Labels")
class Labels:
    """The items of a fit and the names of its scores, which make tables of its arrays."""

    items: tuple[Item, ...]
    scores: tuple[str, ...]

    @property
    def item_index(self) -> pd.Index:
        return pd.Index([item.name for item in self.items], name="item")

    def by_item(self, values: Any) -> pd.Series:
        return pd.Series(values, self.item_index, copy=True)

    def items_by_scores(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.item_index, list(self.scores), copy=True)

    def items_by_items(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.item_index, self.item_index.rename(None), copy=True)

    def scores_by_scores(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, list(self.scores), list(self.scores), copy=True)


@dataclass(frozen=True, eq=False)
class FitInput:
    """All that a method is fitted to. It has no constant item and no unused category.

    Attributes
    ----------
    every_row
        The coded answers, with their weights and design. A method that streams may get a `Stream`.
    columns
        The names of all the given items, to which options by item refer.
    prefix
        How the names of the scores begin.
    every_covariate, start
        The covariates of every row, and where the search is to begin.
    """

    every_row: Answers
    columns: Sequence[str]
    prefix: str
    every_covariate: pd.DataFrame | None = None
    start: Any = None

    @cached_property
    def answers(self) -> Answers:
        """The rows that can enter the fit."""
        return informative_rows(self.every_row)

    @property
    def covariates(self) -> pd.DataFrame | None:
        """Those of `answers`."""
        return None if self.every_covariate is None else self.every_covariate[self.every_row.informative]

    def labels(self, n_scores: int, items: Sequence[Item] | None = None) -> Labels:
        return Labels(
            tuple(self.every_row.items if items is None else items), score_names(self.prefix, n_scores)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult(ABC):
    """A finished fit: all that scores, tables and charts are made from, and that a model file holds.

    A method adds its arrays in a `record` that inherits from this. Studies know only what is here.

    Attributes
    ----------
    n_respondents
        The number of people in the fit.
    left_out
        How many more are only scored, by the words for the cause. Those with too many blanks are not listed.
    holds_answers
        Whether the result keeps respondents' answers, in order to place new people.
    n_supported
        How many of the scores stand out from chance, if the method judges that.
    degenerate
        Whether the solution fits well only because it has collapsed.
    """

    labels: Labels
    n_respondents: float
    notes: tuple[Note, ...] = ()
    left_out: Mapping[str, float] = field(default_factory=dict)
    holds_answers: bool = False
    n_supported: int | None = None
    degenerate: bool = False

    @abstractmethod
    def place(self, answers: Answers) -> Floats:
        """The finite scores of one chunk of rows."""

    def scores(self, answers: Answers) -> Floats:
        """The scores of answers in the fit's coding, with NaN for a blank row."""
        chunks = list(answers.chunks())
        finished = inner_stage("Scoring the respondents", len(chunks))
        scores = np.concatenate(thread_map(lambda chunk: finished(self.place(chunk)), chunks))
        scores[answers.n_answered == 0] = np.nan
        return scores

    def place_without(self, answers: Answers, groups: Sequence[Ints]) -> Floats:
        """Groups × rows × scores: `place`, with each group of items blank in turn."""
        return np.array([self.place(answers.blank(group)) for group in groups])

    def scores_without(self, answers: Answers, groups: Sequence[Ints]) -> Floats:
        """The same for any number of rows, with NaN where a row has no other answer."""
        scores = np.concatenate([self.place_without(chunk, groups) for chunk in answers.chunks()], axis=1)
        for own, group in zip(scores, groups, strict=True):
            own[answers.select(group).n_answered == answers.n_answered] = np.nan
        return scores

    def scores_given(
        self, answers: Answers, covariates: pd.DataFrame, unasked: Collection[str]
    ) -> tuple[Floats, list[Note]]:
        """The scores with the use of covariates, of which the wave did not ask some, and notes."""
        raise InputError("The model was fitted without covariates, so it cannot use any.")

    @property
    def needed_covariates(self) -> Sequence[Covariate]:
        return ()

    @property
    def finds_covariates(self) -> bool:
        """Whether the covariates are taken from a table's columns without being passed."""
        return bool(self.needed_covariates)

    @property
    def unused_items(self) -> Collection[str]:
        """The fitted items that have no part in the scores, and that a later wave need not ask."""
        return ()

    @property
    def turned_items(self) -> Collection[str]:
        """The items that the model itself turns round, beyond any reversal in the reading."""
        return ()

    @property
    def keeps_values(self) -> Sequence[bool] | None:
        """Which items' new answers keep their own values, if not all or none as the estimator says."""
        return None

    @property
    def variance_shares(self) -> Floats | None:
        """Each dimension's share of the items' variance, if the method has such a figure."""
        return None

    @property
    def formulas(self) -> Sequence[str]:
        """A sentence for each score that says how to work it out by hand, if one can."""
        return ()


@dataclass(frozen=True, eq=False)
class LinearResult(FitResult):
    """A fit whose scores are weighted sums of the standardised answers."""

    scorer: LinearScores

    def place(self, answers: Answers) -> Floats:
        return self.scorer(answers.values())

    @property
    def unused_items(self) -> Collection[str]:
        return set(self.labels.item_index[~self.scorer.coefficients.any(axis=1)])


def score_names(prefix: str, n_scores: int) -> tuple[str, ...]:
    return tuple(f"{prefix}_{k + 1}" for k in range(n_scores))


def informative_rows(answers: Answers) -> Answers:
    """The rows that can enter a fit. A stream holds no others."""
    if isinstance(answers, Stream):
        return answers
    used = answers.informative
    return answers if used.all() else answers.take(used)
