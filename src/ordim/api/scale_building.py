"""`ordim.scales`: from items to named scales, with the evidence for them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.named_scales import ScaleOption, item_signs, keyed_codebook, named_scales, survey_with_scales
from ordim.api.respondents import Respondents
from ordim.api.result import Result
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.options import check_choice, check_count
from ordim.core.parallel import job
from ordim.core.progress import Progress, silent
from ordim.core.summary import Summary
from ordim.core.text import listed
from ordim.factor.options import ScaleScore, Structure
from ordim.methods import METHODS
from ordim.report.content import Report
from ordim.report.invariance import invariance_tables
from ordim.report.scale_verdicts import direction, fit_grade, scales_lead
from ordim.report.scales import FIT, SCALES, scale_tables, scales_report
from ordim.store.model_file import save
from ordim.study.measuring.building import ScalePlan, ScaleStudy, build_scales
from ordim.study.measuring.finding import Dimensions
from ordim.study.trials import MethodFit
from ordim.survey.survey import Survey
from ordim.survey.writing.text import write_table


class Scales(Result):
    """Named scales.

    `write` gives report.html, results.json, scores.csv, scales.csv, items.csv, codebook.toml, model.ordim,
    tables and figures.

    Attributes
    ----------
    table, items : DataFrame
        A row for each scale, and for each item in each scale or in none: scales.csv and items.csv.
    scales : dict
        Each scale's items.
    scores : DataFrame
        With the rows and the index of the input, and NaN where somebody answered under half of a scale.
    statistics : Series
        The factor model's fit among everybody. Empty if it is not identified.
    confirmation : Series or None
        Its fit among those who had no part in finding the scales, if the sample was halved.
    flagged : list of str
        With `by`, the items that work differently in the groups.
    means : DataFrame or None
        With `by`, as in `Invariance`.
    model : ScaleMeans
        It scores a later wave.
    codebook : Codebook
        The survey's, with the scales and their keys.
    """

    _name = "scales"

    def __init__(self, study: ScaleStudy, respondents: Respondents, by: str | None) -> None:
        survey, keyed = respondents.survey, study.keyed
        self._source = respondents.keyed_source(keyed)
        words = [direction(study, k, self._source.wording) for k in range(len(keyed.names))]
        self._study = replace(study, table=study.table.assign(direction=words))
        self._respondents, self._by = respondents, by
        self._inputs, self._reading_notes = survey.table.origin.paths, respondents.source.notes
        self._codebook_path = survey.codebook.path
        self._fit = MethodFit(METHODS["scale-mean"], keyed.model, keyed.scores)
        self._scores = replace(
            respondents.scores([self._fit]), labels=dict(zip(keyed.names, words, strict=True))
        )
        questions = {entry.name: entry.label for entry in survey.codebook.items}
        self.table: pd.DataFrame = self._study.table
        self.items: pd.DataFrame = study.items.assign(question=study.items["item"].map(questions))
        self.scales, self.scores, self.model = keyed.model.scales_, self._scores.frame, keyed.model
        self.model.codebook_ = replace(survey.codebook, named_scales={}, keyed=False, found={})
        self.codebook = keyed_codebook(survey.codebook, keyed, self._search)
        self.statistics = pd.Series(study.stated.model.statistics if study.stated.model else {}, dtype=float)
        held_out = study.confirmation and study.confirmation.model
        self.confirmation = pd.Series(held_out.statistics, dtype=float) if held_out else None
        compared = study.comparability
        self.flagged = list(compared.tested.flagged) if compared and compared.tested else []
        self.means = compared.means if compared else None

    def summary(self) -> Summary:
        return self._summary

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the input's columns with the scores, as CSV, Excel, SPSS, Stata or Parquet by the suffix."""
        self._scores.write_with_input(path)

    @cached_property
    def _summary(self) -> Summary:
        study, own = self._study, scale_tables(self._study)
        groups = invariance_tables(study.comparability, study.keyed.reversed) if study.comparability else {}
        tables = {SCALES: own[SCALES], FIT: own[FIT], **groups, **own}
        notes = [*self._source.design_notes, *self._own_notes]
        return Summary("Scales", tables, notes, scales_lead(study, self._source))

    @property
    def _own_notes(self) -> list[Note]:
        study = self._study
        turned = listed((name for name, sign in study.keyed.signs.items() if sign < 0), 30)
        keys = [Note("turned-round", f"Turned round for the scores: {turned}.")] if turned else []
        return list(
            dict.fromkeys([*keys, *study.notes, *(study.comparability.notes if study.comparability else ())])
        )

    @property
    def _search(self) -> dict[str, Any]:
        """What repeats the search for the scales."""
        plan, found = self._study.plan, self._study.found
        if found is None or plan.scales is not None:
            return dict(plan.earlier)
        is_rule = found.rule and not isinstance(plan.dimensions, range)
        return {
            "seed": plan.seed,
            "dimensions": (plan.dimensions or "auto") if is_rule else found.pattern.shape[1],
        }

    def _report(self) -> Report:
        return scales_report(self._study, self._source, self._own_notes)

    def _facts(self) -> dict[str, Any]:
        study, plan = self._study, self._study.plan
        options = (
            "scales",
            "dimensions",
            "structure",
            "scoring",
            "cross_loadings",
            "correlated_residuals",
            "seed",
        )
        groups = {"by": self._by, "reference": study.comparability and study.comparability.reference}
        settings = {name: getattr(plan, name) for name in options} | groups
        tested = study.comparability and study.comparability.tested
        results = {
            "scales": self.scales,
            "origin": study.origin,
            "table": self.table.to_dict("records"),
            "statistics": self.statistics.to_dict(),
            "confirmation": None if self.confirmation is None else self.confirmation.to_dict(),
            "fit": fit_grade(study.judged.sound) or None,
            "invariance": tested.steps.to_dict("index") if tested else None,
            "flagged": self.flagged,
        }
        return self._respondents.facts(**settings) | self._source.numbers(self._fit) | results

    def _write_data(self, folder: Path) -> None:
        write_table(self.table, folder / "scales.csv")
        write_table(self.items, folder / "items.csv")
        (folder / "codebook.toml").write_text(self.codebook.to_text(), encoding="utf-8")
        self._scores.write_alone(folder / "scores.csv")
        save(self.model, folder / "model.ordim")
        self._write_tables(folder, self.summary())


def scales(
    data: Any,
    scales: ScaleOption | None = None,
    by: str | None = None,
    *,
    reference: str | None = None,
    n_components: Dimensions | None = None,
    structure: Structure = "correlated",
    scoring: ScaleScore = "mean",
    cross_loadings: ScaleOption | None = None,
    correlated_residuals: Sequence[str | Sequence[str]] = (),
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Scales:
    """Build scales from a survey's items, score them, and test them.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
    scales : dict, optional
        Each scale's items, as a list or as in ``"q1:q5"``. Keys come from the answers, unless a minus
        marks the reversed items. By default the scales are the codebook's, or else they are found.
    by : str, optional
        A column whose groups are tested for invariance and compared. ``"age:30,50"`` cuts it into bands.
    reference : str, optional
        The group from which the others' gaps are taken. The default is the first.
    n_components : int, range, "auto", "parallel" or "kaiser", optional
        The number of factors to search for, or the rule for it. A range is that of the table of fit.
    structure : {"correlated", "second-order", "bifactor"}
    scoring : {"mean", "sum"}
    cross_loadings : dict, optional
        For a scale, other scales' items that also load on its factor, and are no part of its score.
    correlated_residuals : list of pairs of items
    weight, count, strata, cluster, where, random_state, n_jobs, progress, cancel
        As in `compare`.

    Examples
    --------
    >>> result = ordim.scales("wave1.sav", {"Trust": "trst*"}, by="gndr")
    >>> result.table[["scale", "alpha", "omega"]]
    """
    if reference is not None and by is None:
        raise InputError("`reference` names one of the groups of `by`, which is not given.")
    check_choice("structure", structure, Structure)
    survey = survey_with_scales(data, scales, by, weight=weight, count=count, strata=strata, cluster=cluster)
    respondents = Respondents(survey, where)
    plan = ScalePlan(
        named_scales(survey, scales),
        n_components,
        structure,
        scoring,
        {
            name: list(item_signs(survey, "`cross_loadings`", own))
            for name, own in (cross_loadings or {}).items()
        },
        residual_pairs(survey, correlated_residuals),
        check_count("The seed", random_state, 0),
        survey.codebook.found if scales is None and survey.codebook.named_scales else {},
    )
    with job(n_jobs, cancel):
        groups = None if by is None else respondents.groups(by, reference)
        return Scales(build_scales(respondents.answers, plan, groups, progress), respondents, by)


def residual_pairs(survey: Survey, pairs: Sequence[str | Sequence[str]]) -> list[list[str]]:
    found = [
        list(item_signs(survey, "`correlated_residuals`", pair))
        for pair in ([pairs] if isinstance(pairs, str) else pairs)
    ]
    if wrong := [own for own in found if len(own) != 2]:
        raise InputError(
            f"`correlated_residuals` takes two different items at a time, and not {listed(wrong[0])}."
        )
    return found
