"""`ordim.invariance`, and the same tests beside another job's groups."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.named_scales import ScaleOption, named_scales, survey_with_scales
from ordim.api.respondents import Respondents
from ordim.api.result import Result
from ordim.api.scale_building import residual_pairs
from ordim.core.errors import FitError, InputError
from ordim.core.notes import warn
from ordim.core.parallel import job
from ordim.core.progress import Progress, silent
from ordim.core.summary import Summary
from ordim.factor.confirmatory.invariance import STEPS
from ordim.report.content import Bullets, Opening, Report
from ordim.report.invariance import (
    gap_chart,
    invariance_finding,
    invariance_lead,
    invariance_methods,
    invariance_section,
    invariance_tables,
)
from ordim.report.references import software_sentence
from ordim.report.sections import survey_report
from ordim.study.measuring.comparability import Comparability, compare_measurement
from ordim.study.measuring.keying import KeyedScales, key_scales


class Invariance(Result):
    """Whether scales measure alike in several groups. `write` gives a report, tables and a figure.

    Attributes
    ----------
    table : DataFrame
        The fit of the steps "configural", "thresholds", "loadings" and "intercepts". `difference` and
        `difference_df` test each against the one before.
    flagged : list of str
        The items that work differently.
    unsettled : list of str
        The scales in which so many do that the groups should not be compared.
    partial : Series or None
        The fit of the last step once those items are freed, tested against the first.
    items : DataFrame
        By item and group, the `difference` from the reference group in points, at equal levels of the scale.
    means : DataFrame
        By scale and group: the observed `mean`, its `gap` from the reference group and Cohen's `d`; the
        `adjusted_gap` and `adjusted_d`; and the factor's `latent_mean` with all items equal, and its
        `adjusted_latent_mean` with the flagged ones freed. Each has its interval or its error.
    reference : str
        The group from which the gaps are taken.
    """

    _name = "scales"

    def __init__(self, found: Comparability, keyed: KeyedScales, respondents: Respondents, by: str) -> None:
        assert found.tested
        self._found, self._keyed, self._respondents, self._by = found, keyed, respondents, by
        self._inputs, self._reading_notes = respondents.survey.table.origin.paths, respondents.source.notes
        steps = found.tested.steps
        self.table: pd.DataFrame = steps.loc[list(STEPS)]
        self.partial = steps.loc["partial"] if "partial" in steps.index else None
        self.flagged, self.unsettled = list(found.tested.flagged), list(found.tested.unsettled)
        self.items, self.means, self.reference = found.tested.items, found.means, found.reference

    def summary(self) -> Summary:
        notes = [*self._respondents.source.design_notes, *self._keyed.model.notes_, *self._found.notes]
        tables = invariance_tables(self._found, self._keyed.reversed)
        return Summary("Measurement invariance", tables, notes, invariance_lead(self._found))

    def _report(self) -> Report:
        found, summary = self._found, self.summary()
        source = self._respondents.keyed_source(self._keyed)
        sentences = [
            f"We analysed {source.described()}.",
            *source.sample_sentences(),
            invariance_methods(found),
        ]
        paragraph = " ".join([*sentences, *source.design_methods(resampled=False), software_sentence()])
        section = invariance_section(found, self._keyed.reversed, [Bullets(summary.notes)])
        lead = invariance_lead(found, source.wording.mention)
        opening = Opening(invariance_finding(found), lead[:1], gap_chart(found))
        return survey_report(summary.title, source, opening, lead, [section], [paragraph], found.groups)

    def _facts(self) -> dict[str, Any]:
        results = {"invariance": self.table.to_dict("index"), "flagged": self.flagged}
        settings = {"scales": self._keyed.model.scales, "by": self._by, "reference": self.reference}
        return self._respondents.facts(**settings, seed=None) | results

    def _write_data(self, folder: Path) -> None:
        self._write_tables(folder, self.summary())


def invariance(
    data: Any,
    scales: ScaleOption | None,
    by: str,
    *,
    reference: str | None = None,
    correlated_residuals: Sequence[str | Sequence[str]] = (),
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Invariance:
    """Test whether the groups of the column `by` may be compared on these scales, and compare them.

    The parameters are as in `scales`, and None takes the codebook's scales. Raises `FitError` if the groups
    are too small or the model is not identified.

    Examples
    --------
    >>> result = ordim.invariance(survey, {"Trust": "trst*"}, "cntry")
    >>> result.table, result.flagged, result.means
    """
    survey = survey_with_scales(data, scales, by, weight=weight, count=count, strata=strata, cluster=cluster)
    if (named := named_scales(survey, scales)) is None:
        raise InputError("Name the `scales`, or let `ordim.scales` find them.")
    respondents = Respondents(survey, where)
    with job(n_jobs, cancel):
        keyed = key_scales(
            respondents.answers, named, correlated_residuals=residual_pairs(survey, correlated_residuals)
        )
        found = compare_measurement(keyed, respondents.groups(by, reference), progress)
    if found.tested is None:
        raise FitError(found.cause)
    warn(note for note in found.notes if note.severity != "info")
    return Invariance(found, keyed, respondents, by)
