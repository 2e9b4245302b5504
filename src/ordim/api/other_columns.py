"""Columns beside the items, as covariates or in a profile: which are numbers, and which are categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import pandas as pd

from ordim.api.respondents import Respondents
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import clipped, listed
from ordim.estimator.reducer import Reducer
from ordim.survey.columns.points import code_labels, on_points, scale_points, seen_numbers
from ordim.survey.columns.scale import as_answer
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.sources import frame_table
from ordim.survey.survey import Survey
from ordim.survey.table.opening import paths_of
from ordim.survey.table.selection import Finder
from ordim.survey.words.cells import as_wording, spelling

Columns = str | Sequence[str]
"""Names, globs or ranges, in a list or with commas between."""

_MOST_CODES = 12


def set_aside(data: Any, *selections: Columns) -> list[str]:
    """The columns of a table in memory that these selections mean, which are then no items."""
    for each in selections:
        if not isinstance(each, str | list | tuple):
            raise InputError(
                f"Covariates and profiles are named by their columns, not given as a {type(each).__name__}."
            )
    given = [each for each in selections if len(each)]
    if not given or isinstance(data, Survey) or paths_of(data):
        return []
    finder = Finder(frame_table(as_frame(data)).variables)
    return [name for each in given for name in finder.many(each)]


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """Reads columns as the user says. Otherwise numbers are numbers, and labels are categories.

    Attributes
    ----------
    reference
        For a covariate, the category with which the others are compared.
    points
        For each column of labels that was read as numbers, the number for each label.
    """

    respondents: Respondents
    numeric: Columns = ()
    categorical: Columns = ()
    reference: Mapping[str, Any] | None = None
    points: dict[str, dict[str, float]] = field(default_factory=dict, init=False)
    notes: list[Note] = field(default_factory=list, init=False)

    def named(self, selection: Columns) -> dict[str, bool]:
        """The columns of a selection, each with whether it was named on its own."""
        return self._finder.many(selection) if len(selection) else {}

    def check(self, covariates: Sequence[str], others: Sequence[str] = ()) -> None:
        """Refuse what is said of a column that is not in use, or that contradicts itself."""
        numeric, categorical = self.named(self.numeric), self.named(self.categorical)
        for option, names in (("numeric", numeric), ("categorical", categorical)):
            if unused := [n for n, is_named in names.items() if is_named and n not in (*covariates, *others)]:
                raise InputError(
                    f"`{option}` names {listed(unused)}, which is no covariate and in no profile."
                )
        if unused := [name for name in self._references if name not in covariates]:
            raise InputError(f"`reference` names {listed(unused)}, which is not among the `covariates`.")
        if both := [name for name in numeric if name in categorical or name in self._references]:
            raise InputError(f"{listed(both)} is `numeric`, and so can have no categories and no reference.")

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns for the analysed rows, as numbers or as categoricals with any reference first."""
        numeric, categorical = self.named(self.numeric), {*self.named(self.categorical), *self._references}
        survey, columns, unsure = self.respondents.survey, {}, []
        for name in names:
            column, scale = self.respondents.column(name), survey.layout.as_covariate(name).scale
            is_number = pd.api.types.is_numeric_dtype(column) and column.dtype.kind != "b"
            if name in categorical:
                column = self._with_reference(column.astype("category"))
            elif not is_number and (name in numeric or seen_numbers(scale)):
                column = self._as_numbers(column, scale_points(scale))
            elif is_number and name not in numeric and name in survey.layout.skipped:
                unsure += [name] * (2 < column.nunique() <= _MOST_CODES and not (column.dropna() % 1).any())
            columns[name] = column
        if unsure:
            text = f"Taken as numbers: {listed(unsure)}. For codes of categories, give `categorical`."
            self.notes.append(Note("taken-as-numbers", text))
        return pd.concat(columns, axis=1)

    def record_in(self, model: Reducer[Any]) -> None:
        """Let a fitted model read its covariates alike in a later wave, from their labels or their codes."""
        survey, known = self.respondents.survey, []
        for each in model.result_.needed_covariates:
            variable, points = survey.table.variables[each.name], self.points.get(each.name, {})
            is_labelled = bool(variable.value_labels) and bool(points or each.levels)
            labels = code_labels(variable, survey.layout.as_covariate(each.name).scale) if is_labelled else {}
            known.append(replace(cast(Any, each), labels=labels, points=points))
        if known:
            model.result_ = replace(model.result_, covariates=tuple(known))

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.respondents.survey.table.variables)

    @cached_property
    def _references(self) -> dict[str, Any]:
        if not isinstance(self.reference, Mapping | None):
            raise InputError('`reference` gives a covariate its category, as in {"region": "North"}.')
        return {self._finder.one(name): level for name, level in (self.reference or {}).items()}

    def _as_numbers(self, column: pd.Series, points: dict[str, float]) -> pd.Series:
        if not points:
            raise InputError(
                f"{clipped(str(column.name))} holds words without codes or a certain order, and so cannot be "
                "`numeric`."
            )
        self.points[str(column.name)] = points
        (low, least), (high, most) = (
            min(points.items(), key=lambda p: p[1]),
            max(points.items(), key=lambda p: p[1]),
        )
        text = f"{column.name} counts as a number, from {least:g} for {low!r} to {most:g} for {high!r}."
        self.notes.append(Note("labels-as-numbers", text))
        return on_points(column, points)

    def _with_reference(self, column: pd.Series) -> pd.Series:
        name = str(column.name)
        if name not in self._references:
            return column
        wanted, variable = self._references[name], self.respondents.survey.table.variables[name]
        answers, counts = self.respondents.answers, column.cat.codes.to_numpy()
        sizes = pd.Series(answers.counts * answers.informative).groupby(counts).sum()
        levels = [each for k, each in enumerate(column.cat.categories) if sizes.get(k, 0) >= SMALLEST_GROUP]
        by_text = {spelling(as_wording(level)): level for level in levels}
        code = as_answer(wanted, variable).code
        texts = [as_wording(wanted), *([] if code is None else [as_answer(code, variable).text])]
        if not (found := [by_text[spelling(text)] for text in texts if spelling(text) in by_text]):
            raise InputError(
                f"The `reference` of {name} is {wanted!r}, and its categories of {SMALLEST_GROUP} or more "
                f"respondents are {listed(map(as_wording, levels), 20)}."
            )
        return column.cat.reorder_categories(sorted(column.cat.categories, key=lambda each: each != found[0]))
