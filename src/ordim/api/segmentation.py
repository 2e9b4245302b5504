"""`ordim.segment`: types of respondent, described and put to use."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from ordim.api.other_columns import Columns, OtherColumns, set_aside
from ordim.api.respondents import Center, Respondents, as_survey
from ordim.api.result import Result
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.options import by_item, check_count
from ordim.core.parallel import job
from ordim.core.progress import Progress, silent
from ordim.core.reversal import REVERSED
from ordim.core.summary import Summary
from ordim.core.text import clipped, file_stem, listed
from ordim.latent.estimators.segments import checked_names
from ordim.latent.options import MOST_QUESTIONS, Response, SegmentsOptions
from ordim.report.content import Report
from ordim.report.segments.page import SegmentPages
from ordim.report.segments.tables import PROFILE, SEGMENTS, SIZES, profile_table
from ordim.report.segments.words import sets_apart
from ordim.store.model_file import save
from ordim.study.groups import Groups
from ordim.study.maps import components, group_map
from ordim.study.segments.building import SegmentPlan, SegmentStudy, build_segments
from ordim.study.segments.reality import MOSTLY_LEVEL
from ordim.survey.columns.points import shows_order
from ordim.survey.columns.roles import Role
from ordim.survey.writing.text import write_table

_NO_PROFILE = (Role.ID, Role.DATE, Role.EMPTY)
_PASSED_OVER = (*_NO_PROFILE, Role.TEXT, Role.TOOL, Role.WEIGHT, Role.COUNT, Role.STRATA, Role.CLUSTER)


class Segmentation(Result):
    """Segments of respondents.

    `write` gives report.html, results.json, scores.csv, segments.csv, model.ordim, tables and figures, and
    with a typing tool also typing.ordim and typing.xlsx.

    Attributes
    ----------
    n_classes : int
    verdict : {"distinct", "continuum", "untested", "none"}
        Whether the segments are groups apart or slices of a continuum. "none" is no better than one group.
    scores : DataFrame
        With the rows and the index of the input: `segment` from 1, any `segment_name`, and the probability
        of each segment.
    table : DataFrame
        segments.csv: the items and the profile's columns, with the segments beside the total.
    segments, sizes : DataFrame
        A row for each segment, and for each number of segments that was fitted.
    model : Segments
        It scores a later wave.
    typing : TypingTool or None
    """

    _name = "segment"

    def __init__(
        self, study: SegmentStudy, columns: OtherColumns, colours: Groups | None, settings: Mapping[str, Any]
    ) -> None:
        respondents, survey = columns.respondents, columns.respondents.survey
        self._study, self._respondents, self._settings = study, respondents, settings
        self._inputs, self._reading_notes = survey.table.origin.paths, respondents.source.notes
        self._own_notes = list(
            dict.fromkeys(
                [*study.notes, *study.model.notes_, *columns.notes, *(colours.notes if colours else ())]
            )
        )
        self._scores = respondents.scores([study.fit])
        self.n_classes, self.verdict, self.scores = study.size, study.verdict, self._scores.frame
        self.model, self.typing = study.model, study.typing
        self.model.codebook_ = survey.codebook
        columns.record_in(self.model)
        if self.typing:
            self.typing.codebook_ = survey.codebook.only([item.name for item in self.typing.items_])
        answers, numbers = respondents.answers, [str(k + 1) for k in range(study.size)]
        places = components(
            self.model.scoring_.read(answers)[0], study.size - 1, centered=study.plan.centered
        )
        maps = [
            group_map(places, Groups("segment", study.titles, study.segments, ()), answers.weights, numbers)
        ]
        if colours:
            other = group_map(places, colours, answers.weights)
            is_taken = file_stem(other.title) == file_stem(maps[0].title)
            maps.append(replace(other, title=other.title + ", the column" * is_taken))
        self._pages = SegmentPages(
            study, respondents.source_with([*settings["profile"], *settings["covariates"]]), maps
        )
        self.table: pd.DataFrame = profile_table(study, self._pages.source)
        self.segments: pd.DataFrame = self._pages.tables[SEGMENTS]
        self.sizes: pd.DataFrame = self._pages.tables[SIZES]

    def summary(self) -> Summary:
        notes = [*self._respondents.source.design_notes, *self._own_notes]
        return Summary("Segments", self._pages.tables, notes, self._pages.lead)

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the input's columns with the scores, as CSV, Excel, SPSS, Stata or Parquet by the suffix."""
        self._scores.write_with_input(path)

    def _report(self) -> Report:
        return self._pages.report(self._own_notes)

    def _facts(self) -> dict[str, Any]:
        study, tool = self._study, self.typing
        results = {
            "n_classes": study.size,
            "names": list(self.model.value_names),
            "shares": self.model.class_shares_,
            "descriptions": [
                sets_apart(study.profiles, k, self._pages.source.wording) for k in range(study.size)
            ],
            "verdict": study.verdict,
            "mostly_level": bool(study.is_supported and study.level_share >= MOSTLY_LEVEL),
            "sizes": self.sizes.reset_index().to_dict("records"),
            "typing": tool
            and {
                "items": [item.name for item in tool.items_],
                "agreement": tool.result_.agreements[len(tool.items_) - 1],
            },
        }
        facts = self._respondents.facts(**self._settings, response=study.plan.response, seed=study.plan.seed)
        return facts | self._respondents.source.numbers(study.fit) | results

    def _write_data(self, folder: Path) -> None:
        write_table(self.table, folder / "segments.csv")
        self._scores.write_alone(folder / "scores.csv")
        save(self.model, folder / "model.ordim")
        if self.typing:
            save(self.typing, folder / "typing.ordim")
            self._write_workbook(folder / "typing.xlsx")
        tables = {title: table for title, table in self._pages.tables.items() if title != PROFILE}
        self._write_tables(folder, tables)

    def _write_workbook(self, path: Path) -> None:
        from ordim.report.typing_workbook import write_typing_workbook
        from ordim.survey.writing.spellings import spellings

        assert self.typing
        survey, kept = self._respondents.survey, {item.name: item for item in self.typing.items_}
        # People answer the question as it was asked, and paste columns in the file's order.
        questions = {
            name: text.removesuffix(REVERSED) for name, text in survey.labels.items() if name in kept
        }
        write_typing_workbook(
            path, self.typing, questions, {name: spellings(survey, kept[name]) for name in questions}
        )


def segment(
    data: Any,
    n_classes: int | range | None = None,
    *,
    profile: Columns = (),
    names: str | Sequence[str] = (),
    typing: int | None = None,
    covariates: Columns = (),
    numeric: Columns = (),
    categorical: Columns = (),
    reference: Mapping[str, Any] | None = None,
    color: str | None = None,
    response: str | Mapping[str, str] | None = None,
    center: Center | None = None,
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Segmentation:
    """Find segments of respondents, test whether they are real, and describe them.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
        In a table, every column is an item but those that the options name.
    n_classes : int or range, optional
        The number of segments, or the numbers among which one is recommended. The default is 1 to 8.
    profile : str or list of str
        Other columns by which the segments are described and tested. They do not shape the segments.
    names : list of str
        One for each segment, in the order of their numbers.
    typing : int, optional
        The number of questions of a typing tool.
    covariates : str or list of str
        Columns that predict the segment within the model, and so also shape it.
    numeric, categorical : str or list of str
        Which of those other columns are numbers, and which are categories, where that is not as they look.
    reference : dict, optional
        For a covariate, the category with which its others are compared.
    color : str, optional
        A column by whose groups a second map of the respondents is coloured.
    response : {"ordinal", "nominal"} or dict by item, optional
        As in `LatentClass`. By default, ordered answers are ordinal unless the data clearly ask for more.
        An item that is named as nominal also counts as unordered in the profile.
    center, weight, count, strata, cluster, where, random_state, n_jobs, progress, cancel
        As in `compare`.

    Examples
    --------
    >>> result = ordim.segment(survey, 3, profile=["age", "region"], names=["Keen", "Casual", "Cold"])
    >>> result.write("out", scores="segments.sav")
    """
    n_classes, names = _checked_sizes(n_classes), checked_names(names)
    if typing is not None and check_count("typing", typing) > MOST_QUESTIONS:
        raise InputError(f"`typing` is {typing}, and a typing tool has at most {MOST_QUESTIONS} questions.")
    others = [color, *set_aside(data, profile, covariates)]
    survey = as_survey(data, others, weight=weight, count=count, strata=strata, cluster=cluster)
    respondents = Respondents(survey, where, center)
    columns = OtherColumns(respondents, numeric, categorical, reference)
    predictors, described = list(columns.named(covariates)), _profiled(columns, profile)
    if among := [name for name in predictors if name in survey.entries]:
        raise InputError(f"{listed(among)} cannot be both an item and one of the `covariates`.")
    columns.check(predictors, list(columns.named(profile)))
    plan = SegmentPlan(
        n_classes,
        *_responses(columns, response),
        center is not None,
        columns.read(predictors) if predictors else None,
        columns.read(described) if described else None,
        names,
        typing,
        check_count("The seed", random_state, 0),
    )
    settings: dict[str, Any] = {
        "n_classes": n_classes,
        "profile": described,
        "covariates": predictors,
        "typing": typing,
        "color": color,
    }
    settings |= {"numeric": numeric, "categorical": categorical, "reference": reference}
    with job(n_jobs, cancel):
        colours = None if color is None else respondents.groups(color)
        return Segmentation(build_segments(respondents.answers, plan, progress), columns, colours, settings)


def _checked_sizes(sizes: Any) -> int | range | None:
    if sizes is None:
        return None
    if not isinstance(sizes, range | list | tuple | np.ndarray):
        return check_count("The number of segments", sizes)
    numbers = sorted({check_count("The number of segments", size) for size in sizes})
    if not numbers or numbers[-1] - numbers[0] >= len(numbers):
        raise InputError(f"`n_classes` is {sizes!r}, and must be a number or a range without gaps.")
    return range(numbers[0], numbers[-1] + 1) if len(numbers) > 1 else numbers[0]


def _profiled(columns: OtherColumns, profile: Columns) -> list[str]:
    """The columns of the profile. A range or a glob passes over those that cannot be in one."""
    survey, names, passed = columns.respondents.survey, [], []
    for name, is_named in columns.named(profile).items():
        role = survey.layout.skipped.get(name)
        if name in survey.entries:
            passed.append(f"{clipped(name, 40)} (an item, which has its row already)")
        elif is_named and role in _NO_PROFILE:
            raise InputError(
                f"{clipped(name)} is {role}, and so describes no segment. Leave it out of the `profile`."
            )
        elif not is_named and role in _PASSED_OVER:
            passed.append(f"{clipped(name, 40)} ({role})")
        else:
            names.append(name)
    if passed:
        columns.notes.append(Note("columns-left-out", f"Left out of the profile: {listed(passed)}."))
    return names


def _responses(columns: OtherColumns, response: Any) -> tuple[Response | None, list[str]]:
    """How the ordered items are fitted, if the user says, and the items whose codes are only names."""
    survey = columns.respondents.survey
    names = list(survey.answers.columns)
    said = by_item(SegmentsOptions(response="ordinal" if response is None else response), "response", names)
    is_for_all = isinstance(response, str)
    if is_for_all and response == "ordinal":
        return "ordinal", []
    named = () if is_for_all or response is None else names if isinstance(response, Sequence) else response
    stated = {str(name): said[str(name)] for name in named}
    in_grids = {name for own in survey.layout.batteries if len(own.columns) > 2 for name in own.names}
    doubtful = [
        entry.name
        for name, entry in survey.entries.items()
        if survey.stated is None and entry.name not in stated and name not in in_grids
        and survey.table.variables[name].value_labels and survey.table.variables[name].measure != "ordinal"
        and entry.scale.level == "ordinal" and not shows_order(entry.scale)
    ]  # fmt: skip
    if doubtful:
        text = (
            f"The labels of {listed(clipped(name, 40) for name in doubtful)} show no order, so they are "
            'nominal. If their codes are in order, give `response="ordinal"`, for all items or by item.'
        )
        columns.notes.append(Note("nominal-items", text))
    nominal = [name for name, own in stated.items() if own == "nominal"]
    return "nominal" if is_for_all else "ordinal" if stated else None, doubtful + nominal
