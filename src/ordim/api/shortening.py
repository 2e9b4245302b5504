"""`ordim.shorten`: a shorter questionnaire."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.named_scales import ScaleOption, codebook_scales, named_scales, survey_with_scales
from ordim.api.respondents import Respondents
from ordim.api.result import Result
from ordim.core.answers import Answers
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.options import check_choice, check_count
from ordim.core.parallel import job
from ordim.core.progress import Progress, begin, reporting_to, silent
from ordim.core.reversal import marked_charts
from ordim.core.summary import Summary
from ordim.core.text import listed
from ordim.items.options import Aim
from ordim.items.shortening import Shortening, shorten_items
from ordim.report.content import Report
from ordim.report.shortening import shortening_lead, shortening_report
from ordim.study.measuring.finding import find_scales
from ordim.study.measuring.keying import Scales, key_scales

_MOST_OF_THE_ITEMS = 2 / 3


class ShortForm(Result):
    """The questions to keep. `write` gives report.html, results.json, and the tables and figures.

    Attributes
    ----------
    kept, dropped : list of str
        The items' names.
    scales : DataFrame or None
        If the choice keeps scales: each one's alpha in both forms, and the correlation between them.
    """

    _name = "shorten"

    def __init__(self, shortening: Shortening, respondents: Respondents, settings: dict[str, Any]) -> None:
        self._shortening, self._respondents, self._settings = shortening, respondents, settings
        self._inputs, self._reading_notes = respondents.survey.table.origin.paths, respondents.source.notes
        self.kept = list(shortening.kept)
        self.dropped = list(shortening.dropped)
        self.scales = shortening.scales

    def summary(self) -> Summary:
        own = self._shortening.summary(self._respondents.survey.reversed)
        source = self._respondents.source
        return replace(
            own, notes=[*source.design_notes, *own.notes], lead=shortening_lead(self._shortening, source)
        )

    def _report(self) -> Report:
        source, seed = self._respondents.source, self._settings["seed"]
        charts = marked_charts(self._shortening.charts(), self._respondents.survey.reversed)
        summary = replace(
            self.summary(), lead=shortening_lead(self._shortening, source, source.wording.mention)
        )
        return shortening_report(summary, charts, len(self.kept), source, seed)

    def _facts(self) -> dict[str, Any]:
        results = {"kept": self.kept, "dropped": self.dropped, "loss": self._shortening.loss}
        results["scales"] = None if self.scales is None else self.scales.to_dict("index")
        return self._respondents.facts(**self._settings) | results

    def _write_data(self, folder: Path) -> None:
        self._write_tables(folder, self.summary())


def shorten(
    data: Any,
    keep: int,
    *,
    scales: ScaleOption | None = None,
    aim: Aim | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> ShortForm:
    """Find the `keep` questions that best keep the survey's scales, or else predict the other questions.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
    keep : int
        The length of the short form.
    scales : dict, optional
        As in `ordim.scales`. By default they are the codebook's, or else they are found.
    aim : {"scales", "items"}, optional
        To keep each scale's reliability and its correlation with the long form, or to predict every item.
        The default is the scales, if any are named, or if those found hold most items and can keep two each.
    include, exclude : list of str
        Items that must stay, and items that must go.
    weight, count, strata, cluster, where, random_state, n_jobs, progress, cancel
        As in `compare`.

    Examples
    --------
    >>> ordim.shorten(survey, 10, include=["A1"]).kept
    """
    if aim is not None:
        check_choice("aim", aim, Aim)
    survey = survey_with_scales(data, scales, weight=weight, count=count, strata=strata, cluster=cluster)
    respondents, seed = Respondents(survey, where), check_count("The seed", random_state, 0)
    named = codebook_scales(survey) if scales is None else named_scales(survey, scales)
    with job(n_jobs, cancel), reporting_to(progress):
        begin(progress, "Choosing the questions")
        is_wanted = aim == "scales" or named is not None
        slopes, notes = (
            (None, []) if aim == "items" else _slopes(respondents.answers, named, seed, is_wanted=is_wanted)
        )
        shortening = shorten_items(
            respondents.answers,
            keep,
            include=include,
            exclude=exclude,
            scales=slopes,
            must_keep_scales=is_wanted,
            seed=seed,
        )
    if shortening.scales is not None:
        shortening = replace(shortening, notes=(*notes, *shortening.notes))
    settings = {
        "keep": keep,
        "scales": named,
        "aim": aim,
        "include": include,
        "exclude": exclude,
        "seed": seed,
    }
    return ShortForm(shortening, respondents, settings)


def _slopes(
    answers: Answers, named: Scales | None, seed: int, *, is_wanted: bool
) -> tuple[pd.DataFrame | None, list[Note]]:
    """Each item's slope in each scale, if there are scales, and notes on them."""
    try:
        scales = named or find_scales(answers, "auto", seed).scales
    except InputError:
        if is_wanted:
            raise
        return None, []
    keyed = key_scales(answers, scales)
    if not is_wanted and len(keyed.answers.items) < _MOST_OF_THE_ITEMS * len(answers.items):
        return None, []
    found = "; ".join(f"{name} ({listed(own, 12)})" for name, own in scales.items())
    notes = [Note("scales-found", f"These scales were found, and `scales` names others: {found}.")] * (
        named is None
    )
    notes += [note for note in keyed.model.notes_ if note.severity != "info"]
    return pd.DataFrame(keyed.slopes, keyed.answers.names, keyed.names), notes
