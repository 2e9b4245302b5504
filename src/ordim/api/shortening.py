"""`ordim.shorten`: a shorter questionnaire."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

from ordim.api.respondents import Respondents, as_survey
from ordim.api.result import Result, write_tables_and_figures
from ordim.core.charts import Chart
from ordim.core.options import check_count
from ordim.core.parallel import job
from ordim.core.progress import Progress, begin, silent
from ordim.core.reversal import marked_charts
from ordim.core.summary import Summary
from ordim.items.shortening import Shortening, shorten_items
from ordim.report.content import Report
from ordim.report.shortening import shortening_lead, shortening_report


class ShortForm(Result):
    """The questions to keep. `write` gives report.html, results.json, and the tables and figures.

    Attributes
    ----------
    kept, dropped : list of str
        The items' names.
    """

    def __init__(self, shortening: Shortening, respondents: Respondents, settings: dict[str, Any]) -> None:
        self._shortening, self._respondents, self._settings = shortening, respondents, settings
        self._inputs, self._reading_notes = respondents.survey.table.origin.paths, respondents.source.notes
        self.kept = list(shortening.kept)
        self.dropped = list(shortening.dropped)

    def summary(self) -> Summary:
        own = self._shortening.summary(self._respondents.survey.reversed)
        source = self._respondents.source
        return replace(
            own, notes=[*source.design_notes, *own.notes], lead=shortening_lead(self._shortening, source)
        )

    @cached_property
    def _charts(self) -> list[Chart]:
        return marked_charts(self._shortening.charts(), self._respondents.survey.reversed)

    def _report(self) -> Report:
        source, seed = self._respondents.source, self._settings["seed"]
        return shortening_report(self.summary(), self._charts, len(self.kept), source, seed)

    def _facts(self) -> dict[str, Any]:
        results = {"kept": self.kept, "dropped": self.dropped, "loss": self._shortening.loss}
        return self._respondents.facts(**self._settings) | results

    def _write_data(self, folder: Path, report: Report) -> None:
        write_tables_and_figures(folder, "shorten", self.summary(), self._charts, report.wording)


def shorten(
    data: Any,
    keep: int,
    *,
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
    """Find the `keep` questions from which the others are best predicted.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
    keep : int
        The length of the short form.
    include, exclude : list of str
        Items that must stay, and items that must go.
    weight, count, strata, cluster, where, random_state, n_jobs, progress, cancel
        As in `compare`.

    Examples
    --------
    >>> ordim.shorten(survey, 10, include=["A1"]).kept
    """
    respondents = Respondents(
        as_survey(data, weight=weight, count=count, strata=strata, cluster=cluster), where
    )
    seed = check_count("The seed", random_state, 0)
    with job(n_jobs, cancel):
        begin(progress, "Choosing the questions")
        shortening = shorten_items(respondents.answers, keep, include=include, exclude=exclude, seed=seed)
    return ShortForm(
        shortening, respondents, {"keep": keep, "include": include, "exclude": exclude, "seed": seed}
    )
