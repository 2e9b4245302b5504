"""The respondents of a job: who is analysed, and where their scores go."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.notes import Note, warn
from ordim.core.options import check_choice
from ordim.core.reversal import REVERSED, by_shown_name, marked_wording
from ordim.estimator.result import informative_rows
from ordim.report.source import Source
from ordim.report.wording import Wording
from ordim.study.checks import check_data
from ordim.study.groups import Groups, find_groups, split_bands
from ordim.study.maps import group_map, places_of
from ordim.study.measuring.keying import KeyedScales
from ordim.study.trials import MethodFit
from ordim.survey.answers.sampling import design_notes
from ordim.survey.answers.weights import check_spread
from ordim.survey.formats.frames import as_frame
from ordim.survey.options import Reading
from ordim.survey.reading import read
from ordim.survey.survey import Survey
from ordim.survey.table.opening import paths_of
from ordim.survey.writing.scores import write_with_ids, write_with_scores

Center = Literal["respondent"]


@dataclass(frozen=True, eq=False)
class Respondents:
    """A survey, and the rows of it that are analysed: all, or those that `where` keeps, but no trials."""

    survey: Survey
    where: str | None = None
    center: Center | None = None
    # The report's notes on the reading. Each column that the job takes may add one.
    _notes: list[Note] = field(default_factory=list, init=False)
    _design_notes: list[Note] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.center is not None:
            check_choice("center", self.center, Center)
        tested = [] if self.where is None else self.survey.tested_by(self.where)
        self._notes.extend([*self.survey.public_notes, *self.survey.column_notes(tested)])

    @cached_property
    def kept(self) -> Bools:
        if self.where is None:
            return ~self.survey.table.is_trial
        kept = self.survey.matching(self.where) & ~self.survey.table.is_trial
        if not kept.any():
            raise InputError(f"No respondent meets the condition {self.where!r}.")
        return kept

    @cached_property
    def answers(self) -> Answers:
        answers = self._analysed.coded()
        has_weights = self.survey.weights is not None
        if (has_weights or answers.design) and answers.informative.any():
            people = informative_rows(answers)
            if has_weights:
                check_spread(people, self.survey.weight_name)
            self._design_notes.extend(design_notes(people))
        return answers

    @cached_property
    def source(self) -> Source:
        survey = self.survey
        labels, row_labels, short_labels = map(
            by_shown_name, (survey.labels, survey.row_labels, survey.short_labels)
        )
        return Source(
            name=survey.file_names,
            n_rows=len(survey.answers),
            survey=self._analysed,
            answers=self.answers,
            wording=Wording(labels, row_labels, short_labels, survey.poles),
            notes=self._notes,
            checks=check_data(self._analysed),
            weight_name=survey.weight_name,
            where=self.where and survey.public_condition(self.where),
            centered=self.center is not None,
            design_notes=self._design_notes,
            design_names=(survey.strata_name, survey.cluster_name),
        )

    @cached_property
    def _analysed(self) -> Survey:
        return self.survey if self.kept.all() else self.survey.take(self.kept)

    def column(self, name: str) -> pd.Series:
        """Another column of the survey, for the analysed rows."""
        column = self.survey.column(name)
        self._notes.extend(n for n in self.survey.column_notes([str(column.name)]) if n not in self._notes)
        return column[self.kept]

    def groups(self, by: str, reference: str | None = None) -> Groups:
        """Those of a column, or of its bands as in "age:30,50". Any `reference` comes first."""
        name, cuts = (by, []) if by in self.survey.table.variables else split_bands(by)
        groups = find_groups(self.column(name), self.answers, cuts)
        groups = replace(groups, label=self.survey.table.variables[groups.column].label)
        return groups if reference is None else groups.led_by(str(reference))

    def map(self, fit: MethodFit, groups: Groups) -> Chart:
        """The respondents by this fit's scores, coloured by their groups."""
        places = places_of(fit, self.answers, centered=self.center is not None)
        return group_map(places, groups, self.answers.weights)

    def source_with(self, columns: Sequence[str]) -> Source:
        """With the wording of these other columns too."""
        old, variables = self.source.wording, self.survey.table.variables
        own = {name: variables[name].label or name for name in columns}
        wording = replace(old, labels={**own, **old.labels}, row_labels={**own, **old.row_labels})
        return replace(self.source, wording=wording)

    def keyed_source(self, keyed: KeyedScales) -> Source:
        """With the scales' items marked as they are keyed, and their poles to match."""
        names = keyed.reversed | (self.survey.reversed - set(keyed.signs))
        old, changed = self.source.wording, self.survey.reversed ^ names
        labels = (
            by_shown_name(marked_wording({k: text.removesuffix(REVERSED) for k, text in own.items()}, names))
            for own in (self.survey.labels, self.survey.row_labels, self.survey.short_labels)
        )
        poles = {
            name: (high, low) if name in changed else (low, high) for name, (low, high) in old.poles.items()
        }
        whole, rows, short = labels
        return replace(self.source, wording=Wording(whole, rows, short, poles))

    def facts(self, **settings: Any) -> dict[str, Any]:
        """The entries of results.json that describe the data and the settings."""
        survey, n = self.survey, self.source.n_respondents
        return {
            "file": self.source.name,
            "n_rows": self.source.n_rows,
            "n_respondents": int(n) if n.is_integer() else n,
            "items": self.answers.names,
            "design": self.source.design,
            "seed": settings["seed"],
            "settings": {
                "weight": survey.weight_name,
                "count": survey.count_name,
                "strata": survey.strata_name,
                "cluster": survey.cluster_name,
                "where": self.source.where,
                "center": self.center,
                **settings,
            },
        }

    def scores(self, fits: Iterable[MethodFit]) -> "Scores":
        """The scores of these fits, with a row for each row of the survey."""
        columns: dict[str, Any] = {}
        labels: dict[str, str] = {}
        value_labels = {}
        for fit in fits:
            values, kind, names = self._for_every_row(fit.scores), fit.model.kind, fit.model.value_names
            likeliest = kind.likeliest or f"{fit.method.prefix}_class"
            if kind.likeliest:
                # What a client uses comes first.
                columns |= dict.fromkeys([likeliest, *[f"{likeliest}_name"] * bool(names)])
                words = names or [f"{kind.one.capitalize()} {k + 1}" for k in range(values.shape[1])]
                value_labels[likeliest] = {k + 1.0: word for k, word in enumerate(words)}
            for k, name in enumerate(fit.score_names):
                columns[name] = values[:, k]
                labels[name] = f"{fit.method.title}: {kind.label} {k + 1}" + (
                    f", {names[k]}" if names else ""
                )
            for name, errors in zip(
                fit.score_names, () if fit.errors is None else self._for_every_row(fit.errors).T, strict=False
            ):
                columns[f"{name}_se"], labels[f"{name}_se"] = errors, f"{labels[name]}, standard error"
            if kind.are_posteriors:
                places, is_blank = values.argmax(axis=1), np.isnan(values[:, 0])
                columns[likeliest] = pd.arrays.IntegerArray(places + 1, is_blank)
                labels[likeliest] = f"{fit.method.title}: likeliest {kind.one}"
                if names:
                    columns[f"{likeliest}_name"] = pd.Categorical.from_codes(
                        np.where(is_blank, -1, places), names
                    )
                    labels[f"{likeliest}_name"] = f"{labels[likeliest]}, by name"
        frame = pd.DataFrame(columns, index=self.survey.answers.index, copy=False)
        return Scores(self.survey, frame, labels, value_labels)

    def _for_every_row(self, values: Floats) -> Floats:
        if len(values) == len(self.kept):
            return values
        spread = np.full((len(self.kept), values.shape[1]), np.nan)
        spread[self.kept] = values
        return spread


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores that belong, row for row, to a survey."""

    survey: Survey
    frame: pd.DataFrame
    labels: dict[str, str]
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)

    def write_alone(self, path: Path) -> None:
        """Write the survey's ids and the scores as CSV."""
        warn(write_with_ids(self.survey, self.frame, path), 4)

    def write_with_input(self, path: str | os.PathLike[str]) -> None:
        warn(write_with_scores(self.survey, self.frame, Path(path), self.labels, self.value_labels), 4)


def as_survey(data: Any, others: Sequence[str | None] = (), **columns: Any) -> Survey:
    """A survey from a `Survey`, a file, or a table in which all but the named columns are items.

    `columns` are those of the weights and the design, as in `Reading`.
    """
    for name in (*columns.values(), *others):
        if not isinstance(name, str | None):
            raise InputError(
                "Weights, strata, clusters, groups, labels and covariates are named by their column, not "
                f"given as a {type(name).__name__}."
            )
    if isinstance(data, Survey):
        if given := [option for option, name in columns.items() if name is not None]:
            raise InputError(f"A Survey has its own weights and design. Give `{given[0]}` to read_survey.")
        return data
    if paths_of(data):
        return read(data, Reading(**columns))
    frame = as_frame(data)
    named = (name if name in frame.columns else split_bands(name)[0] for name in filter(None, others))
    aside = [name for name in named if name in frame.columns]
    if not aside:
        return Survey.from_frame(frame, **columns)
    items = [str(name) for name in frame.columns if name not in (*aside, *columns.values())]
    return read(frame, Reading(items=items, **columns))
