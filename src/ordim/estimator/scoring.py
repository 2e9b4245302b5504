"""Scoring new answers, from whatever holds them, with a finished fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.parallel import single_blas
from ordim.core.text import listed
from ordim.estimator.coding import Coding, covariate_frame, has_names
from ordim.estimator.result import FitResult
from ordim.survey.answers.coding import encode_like, match, new_answers_note
from ordim.survey.answers.turning import renamed
from ordim.survey.formats.contents import Variable
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.partitions import DaskFrame, ParquetFolder, Score, partitions_of, warn_from_worker
from ordim.survey.formats.sources import is_survey_file
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey
from ordim.survey.table.opening import paths_of
from ordim.survey.waves.wave import Reader, Wave

CANNOT_SCORE = "cannot-score"
"""The code of a note that says why a result can only be read."""


@dataclass(frozen=True, eq=False)
class Scoring:
    """`keeps_values` tells for each item whether new answers keep their values, or get the fit's nearest."""

    coding: Coding
    result: FitResult
    keeps_values: Sequence[bool]
    estimator_name: str

    @cached_property
    def wave(self) -> Wave:
        coding, result = self.coding, self.result
        if causes := [note for note in result.notes if note.code == CANNOT_SCORE]:
            raise InputError(causes[0])
        return Wave(
            result.labels.items,
            coding.codebook,
            coding.partners,
            coding.matches,
            result.unused_items,
            result.turned_items,
        )

    def scores(self, X: Any, covariates: Any = None) -> tuple[Floats, list[Note]]:
        """The scores and the notes. Those of a table in parts are warned as each part is scored."""
        if is_survey_file(X) or (isinstance(X, list | tuple) and paths_of(X)):
            survey = read_survey(X, codebook=self.wave.record)
            scores, notes = self.scores(survey, covariates)
            return scores, [*survey.notes, *notes]
        if covariates is None and (parts := partitions_of(X)) is not None:
            return self._of_parts(parts), []
        with single_blas():
            answers, notes = self.read(X)
            if covariates is None and isinstance(X, Survey) and self.result.finds_covariates:
                covariates = self.wave.covariates(X, self.result.needed_covariates)
            if covariates is not None:
                frame = covariate_frame(covariates, X, answers.n_rows, self._covariates)
                scores, more = self._given(answers, frame, checked=not isinstance(X, Answers))
            else:
                has_more = self._covariates and hasattr(X, "columns")
                scores, more = self._beside(answers, as_frame(X) if has_more else None)
        return scores, notes + more

    def without(self, answers: Answers, groups: Sequence[Ints]) -> Floats:
        """Groups × rows × scores, with each group of the columns of `answers` blank in turn."""
        fitted, names = self.read(answers)[0], np.array(answers.names)
        with single_blas():
            own = [np.flatnonzero(np.isin(fitted.names, names[group])) for group in groups]
            return self.result.scores_without(fitted, own)

    def read(self, X: Any) -> tuple[Answers, list[Note]]:
        """Code answers in memory to the fitted items, and name those that the fit never saw."""
        if isinstance(X, Answers):
            answers = X if X.names == self._names else X.select([X.names.index(n) for n in self._names])
            return answers if all(self.keeps_values) else self._matched(answers)[0], []
        if isinstance(X, Survey):
            frame, notes = self.wave.from_survey(X)
        elif is_survey_file(X) or partitions_of(X) is not None:
            raise InputError(
                "This needs the answers in memory. Pass a Survey, or a sample as a pandas DataFrame."
            )
        else:
            frame = as_frame(X)
            frame = renamed(frame[self._columns(list(frame.columns), has_names(X))], self._names)
            read, notes = self.wave.reader(frame, {}, named=has_names(X), is_file=False)
            frame, more = read(frame)
            notes += more
        answers, new = self._coded(frame)
        return answers, notes + new

    @property
    def _names(self) -> list[str]:
        return [item.name for item in self.wave.items]

    @property
    def _covariates(self) -> list[str]:
        return [each.name for each in self.result.needed_covariates]

    def _matched(self, answers: Answers) -> tuple[Answers, list[Note]]:
        known = zip(answers.items, self.wave.items, self.keeps_values, strict=True)
        return match(answers, [new if keeps else old for new, old, keeps in known])

    def _coded(self, frame: pd.DataFrame) -> tuple[Answers, list[Note]]:
        """The answers in the fitted items' columns, and the notes on those that are new."""
        answers, notes = encode_like(frame, self.wave.items)
        for item, old, keeps in zip(answers.items, self.wave.items, self.keeps_values, strict=True):
            is_kept_rating = keeps and self.result.keeps_values is None and old.is_rating
            if is_kept_rating and len(new := np.setdiff1d(item.values, old.values, True)):
                notes.append(new_answers_note(item, new, "its place on the scale"))
        answers, more = self._matched(answers)
        return answers, notes + more

    def _columns(self, columns: Sequence[Any], named: bool) -> list[Any]:
        """Which columns hold the fitted items: by name where both tables have names, else by position."""
        if named and self.coding.named:
            names = [self.coding.matches.get(name) or name for name in self._names]
            if absent := [name for name in names if name not in columns]:
                raise InputError(
                    f"The model needs {listed(absent)}, which the new answers lack. If it has another name "
                    "now, say so with `with_match`."
                )
            return names
        if len(columns) != len(self.coding.columns):
            raise InputError(
                f"X has {len(columns)} features, but {self.estimator_name} is expecting "
                f"{len(self.coding.columns)} features as input."
            )
        in_place = dict(zip(self.coding.columns, columns, strict=True))
        return [in_place[name] for name in self._names]

    def _covariate_columns(self, columns: Sequence[Any]) -> list[Any]:
        wanted = [self.coding.matches.get(name) or name for name in self._covariates]
        return wanted if self.result.finds_covariates and set(wanted) <= set(columns) else []

    def _beside(self, answers: Answers, table: pd.DataFrame | None) -> tuple[Floats, list[Note]]:
        """The scores of the answers in `table`, with the use of any covariates that it holds."""
        if not (names := self._covariates):
            return self.result.scores(answers), []
        if table is not None and (columns := self._covariate_columns(list(table.columns))):
            return self._given(answers, table[columns].set_axis(names, axis=1), checked=True)
        text = (
            f"Scored without {listed(names)}, so the average class shares stand in. Pass them as covariates."
        )
        return self.result.scores(answers), [caution("no-covariates", text)]

    def _given(self, answers: Answers, frame: pd.DataFrame, *, checked: bool) -> tuple[Floats, list[Note]]:
        if checked:
            frame = self.wave.as_fitted(frame, self.result.needed_covariates)
        empty = [str(name) for name, column in frame.items() if not column.count()]
        return self.result.scores_given(answers, frame, list(filter(self.wave.is_matched, empty)))

    def _of_parts(self, parts: ParquetFolder | DaskFrame) -> Floats:
        columns = self.wave.by_question(parts) or self._columns(parts.columns, has_names(parts))
        pairs = zip(self._names, columns, strict=True)
        variables = {item: parts.variables[name] for item, name in pairs if name in parts.variables}
        prepare = partial(
            self._part_scorer, columns, variables, has_names(parts), isinstance(parts, ParquetFolder)
        )
        needed = dict.fromkeys([*columns, *self._covariate_columns(parts.columns)])
        return parts.select(list(needed)).scores(prepare, np.array(self.result.labels.scores, dtype=object))

    def _part_scorer(
        self,
        columns: list[Any],
        variables: Mapping[str, Variable],
        named: bool,
        is_file: bool,
        sample: pd.DataFrame,
    ) -> Score:
        items = renamed(sample[columns], self._names)
        read, notes = self.wave.reader(items, variables, named=named, is_file=is_file)
        for note in notes:
            warn_from_worker(note)
        return partial(self._part_scores, columns, read)

    def _part_scores(self, columns: list[Any], read: Reader, part: pd.DataFrame) -> Floats:
        frame, notes = read(renamed(part[columns], self._names))
        answers, new = self._coded(frame)
        scores, more = self._beside(answers, part)
        for note in notes + new + more:
            warn_from_worker(note)
        return scores
