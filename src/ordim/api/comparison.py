"""`ordim.compare`: the main job."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.named_scales import screen_groups
from ordim.api.respondents import Center, Respondents, as_survey
from ordim.api.result import Result
from ordim.core.options import Rule
from ordim.core.parallel import job, threads_for
from ordim.core.progress import Progress, begin, silent
from ordim.core.summary import Summary
from ordim.methods import Preset, choose_methods
from ordim.report.advice import ranking_notes
from ordim.report.comparison import comparison_report, main_table, reasons, sweep_sentence
from ordim.report.content import Report
from ordim.report.dimensions import RULES_TITLE, rules_table
from ordim.report.groups import groups_section, screening_notes, screening_tables
from ordim.report.meanings import response_style_note
from ordim.report.verdict import comparison_lead, sampling_notes
from ordim.study.comparison import ComparisonPlan, Study, run_comparison
from ordim.study.groups import GroupComparison, Groups, compare_groups
from ordim.study.measuring.screening import Screening
from ordim.study.pairs import ReducedDistance
from ordim.survey.writing.text import write_table


class Comparison(Result):
    """The methods compared on one survey.

    `write` gives report.html, comparison.csv, scores.csv and results.json.

    Attributes
    ----------
    table : DataFrame
        One row for each method, the best first, indexed by its name.
    scores : DataFrame
        Every method's scores, with the rows and the index of the input.
    best : str or None
        The method that recovers the most. None means that no structure was found.
    recommended : str or None
        The plainest method whose gap to the best is too small to matter.
    ceiling : float
        What all the answers recover, unreduced, and no less than the best method does.
    response_style : float
        How much of the gap between the best method and the ceiling is a liking for extreme answers.
    differ_by : {"degree", "type", "unclear"} or None
        None unless methods of both kinds were ranked, among 30 people or more.
    n_components : int
    dimensions : dict
        The number that each rule finds: "major", "detectable", "parallel", "kaiser" and "map".
    models : dict
        The fitted estimators, by method.
    agreement : DataFrame
        The Procrustes correlation of each two methods' scores.
    recovery_by_dimensions : DataFrame or None
        Numbers of dimensions by methods, where a range was asked for.
    """

    _name, _figure_formats = "compare", ()

    def __init__(
        self,
        study: Study,
        respondents: Respondents,
        groups: Sequence[GroupComparison],
        screening: Screening | None,
        settings: dict[str, Any],
    ) -> None:
        self._screening = screening
        self._study, self._respondents, self._groups, self._settings = study, respondents, groups, settings
        self._scores = respondents.scores(
            study.fits[m.name] for m in study.plan.methods if m.name in study.fits
        )
        self._inputs, self._reading_notes = respondents.survey.table.origin.paths, respondents.source.notes
        self.table: pd.DataFrame = study.table
        self.scores: pd.DataFrame = self._scores.frame
        self.best = study.best
        self.recommended = study.recommended
        self.ceiling = study.conclusion.ceiling.value if study.conclusion else math.nan
        self.response_style = (
            study.conclusion.ceiling.style if study.conclusion and study.advice else math.nan
        )
        self.differ_by = study.advice.contest.differ_by if study.advice and study.advice.contest else None
        self.n_components = study.n_dimensions
        self.dimensions = dict(study.choice.counts)
        self.models = {name: fit.model for name, fit in study.fits.items()}
        self.agreement = study.agreement
        self.recovery_by_dimensions = study.sweep
        for model in self.models.values():
            model.codebook_ = respondents.survey.codebook

    def summary(self) -> Summary:
        study, source = self._study, self._respondents.source
        tables, lead = (
            {
                "Methods, by their recovery of hidden answers": main_table(study),
                RULES_TITLE: rules_table(study.choice),
            },
            comparison_lead(study, source),
        )
        if study.sweep is not None:
            tables["Recovery by number of dimensions"] = study.sweep.T.rename_axis("method")
            lead.append(sweep_sentence(study.sweep))
        tables |= {f"{each.method.name} by {self._settings['by']}": each.means for each in self._groups}
        notes = [
            *source.design_notes,
            *study.choice.notes,
            *(study.fits[study.recommended].notes if study.recommended else ()),
            *reasons(study),
            *ranking_notes(study),
            *sampling_notes(study, source),
            *response_style_note(study.people, source),
        ]
        if self._screening:
            tables |= screening_tables(self._screening)
            of_means = (note for each in self._groups for note in each.notes)
            notes += dict.fromkeys([*of_means, *screening_notes(self._settings["by"], self._screening)])
        return Summary("Comparison of methods", tables, notes, lead)

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the input's columns with the scores, as CSV, Excel, SPSS, Stata or Parquet by the suffix."""
        self._scores.write_with_input(path)

    def _report(self) -> Report:
        source, by = self._respondents.source, self._settings["by"]
        extra = [groups_section(by, self._groups, self._screening, source)] if self._screening else []
        return comparison_report(self._study, source, self._groups[0].groups if self._groups else None, extra)

    def _method_settings(self) -> dict[str, dict[str, Any]]:
        return {fit.method.title: fit.model.settings() for fit in self._study.fits.values()}

    def _facts(self) -> dict[str, Any]:
        results = {
            "n_components": self.n_components,
            "dimensions": self.dimensions,
            "best": self.best,
            "recommended": self.recommended,
            "ceiling": self.ceiling,
            "response_style": self.response_style,
            "differ_by": self.differ_by,
            "table": self.table.to_dict("records"),
        }
        numbers = self._respondents.source.numbers(next(iter(self._study.fits.values())))
        return self._respondents.facts(**self._settings) | numbers | results

    def _write_data(self, folder: Path) -> None:
        write_table(self.table, folder / "comparison.csv")
        self._scores.write_alone(folder / "scores.csv")


def compare(
    data: Any,
    n_components: int | range | Rule | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    center: Center | None = None,
    by: str | None = None,
    label: str | None = None,
    preset: Preset | None = None,
    dissimilarity: str | None = None,
    reduced_distance: ReducedDistance = "euclidean",
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Comparison:
    """Fit the methods to a survey, and find which keeps the most of its structure.

    Methods are ranked by how well their scores predict hidden answers of respondents whom the fit never
    saw. A method that cannot be fitted stays in the table with its reason.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
        In a table, every column is an item but those that the other arguments name.
    n_components : int, range, "auto", "parallel" or "kaiser", optional
        The number of dimensions, or the rule that chooses it; the default, "auto", takes the major ones.
        With a range, recovery is also measured at each number in it.
    methods : list of str, optional
        Names such as ``"catpca"`` and ``"lca"``. The default is all fifteen.
    weight, count : str, optional
        The columns of survey weights and of frequencies. A `Survey` has its own.
    strata, cluster : str, optional
        The columns of the sample's strata and primary sampling units. A `Survey` has its own.
    where : str, optional
        Keep only these respondents, as in ``"age >= 30"``. The others get blank scores, and their clusters
        still count in the design.
    center : "respondent", optional
        Take out how high each person answers: by a random intercept in the latent models and factor
        analysis, and by subtracting their mean answer in the others.
    by : str, optional
        A column whose groups are compared on the recommended scores, and on the best of the other kind:
        classes or dimensions. The items are tested for invariance. ``"age:30,50"`` cuts into bands.
    label : str, optional
        A column for the nearest neighbours to predict. By default they predict clusters of the answers.
    preset : "prokop", optional
        Follow Prokop and Řezanková: their four methods, Kaiser's rule, as many classes as dimensions, and
        SPSS's defaults.
    dissimilarity : str, optional
        The distance to which proxscal and alscal are fitted, in place of ``"rank"``.
    reduced_distance : {"euclidean", "kendall"}
        The distance between scores in `spearman` and the stresses. Kendall's changes as the scores rotate.
    random_state : int
        The seed. The same seed gives the same result, whatever `n_jobs`.
    n_jobs : int, optional
        The number of threads. The default is every core, or one for a survey too small to gain from more.
    progress : callable, optional
        Called with a stage's name, its finished steps and all its steps.
    cancel : threading.Event, optional
        Set it from another thread to stop the job, which then raises `Cancelled`.

    Examples
    --------
    >>> result = ordim.compare(ordim.read_survey("wave1.sav", items="trst*"))
    >>> result.table[["recovery", "spearman"]]
    >>> result.write("out")
    """
    chosen = choose_methods(methods, preset, dissimilarity)
    rule: Rule = "kaiser" if preset else "auto"
    dimensions = rule if n_components is None else n_components
    plan = ComparisonPlan(chosen, dimensions, reduced_distance, center is not None, random_state)
    respondents = Respondents(
        as_survey(data, [by, label], weight=weight, count=count, strata=strata, cluster=cluster),
        where,
        center,
    )
    with job(threads_for(respondents.answers.codes.size, n_jobs), cancel):
        groups = None if by is None else respondents.groups(by)
        labels = None if label is None else pd.factorize(respondents.column(label))[0]
        study = run_comparison(respondents.answers, plan, labels, progress)
        compared = [] if groups is None else _compare_groups(groups, respondents, study, progress)
        screening = screen_groups(respondents, groups, random_state, progress) if groups else None
    settings = {
        "methods": [method.name for method in chosen],
        "dimensions": dimensions,
        "preset": preset,
        "dissimilarity": dissimilarity,
        "reduced_distance": reduced_distance,
        "by": by,
        "label": label,
        "seed": random_state,
    }
    return Comparison(study, respondents, compared, screening, settings)


def _compare_groups(
    groups: Groups, respondents: Respondents, study: Study, progress: Progress
) -> list[GroupComparison]:
    """The groups on one method that gives dimensions and on one class model: recommended, or the highest."""
    begin(progress, "Comparing the groups")
    names = [*reversed(list(study.fits)), *([study.recommended] if study.recommended else [])]
    leaders = {study.fits[name].model.kind.are_posteriors: study.fits[name] for name in names}
    fits = [leaders[is_class] for is_class in sorted(leaders)]
    compared = [compare_groups(groups, respondents.answers, fit) for fit in fits]
    if compared:
        compared[0] = replace(compared[0], maps=[respondents.map(fits[0], groups)])
    return compared
