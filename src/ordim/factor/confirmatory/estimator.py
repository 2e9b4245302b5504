"""Confirmatory factor analysis."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Intervals
from ordim.core.errors import InputError
from ordim.core.linear_scores import BlankModel, LinearScores
from ordim.core.notes import Note
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, FitResult, Labels
from ordim.factor.confirmatory.fitting import short_scale_notes
from ordim.factor.confirmatory.measurement import Measurement, measure
from ordim.factor.confirmatory.sample import sample_statistics
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.correlations import MOST_POINTS, coarsened, coarsening
from ordim.factor.extraction import LEAST_UNIQUENESS
from ordim.factor.keys import declared_scales, first_factors, keyed
from ordim.factor.options import ConfirmatoryOptions
from ordim.measures.polychoric import normal_scores


@record("ConfirmatoryFactorAnalysis")
class ConfirmatoryResult(FitResult):
    """`category_scores` are the mean underlying response in each category."""

    model: Measurement
    category_scores: tuple[Floats, ...]
    scorer: LinearScores

    def place(self, answers: Answers) -> Floats:
        return self.scorer(answers.lookup(self.category_scores))

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.model.loadings)


class ConfirmatoryFactorAnalysis(ConfirmatoryOptions, Reducer[ConfirmatoryResult]):
    """A stated factor model of ordered answers, with its test (WLSMV).

    It is fitted to pairwise polychoric correlations by diagonally weighted least squares. Errors and tests
    allow for weights, strata and clusters. A model that is not identified raises `FitError`, and `notes_`
    names an impossible solution. The scores are regression scores on the factors.

    Attributes
    ----------
    loadings_, loading_errors_ : DataFrame, items by factors
        Standardised, and 0 where the model has no loading. A factor runs as most of its items do.
    factor_correlations_ : DataFrame
    statistics_ : Series
        The scaled and shifted `chi_square` with `df` and `p`; `cfi`, `tli` and `rmsea` from it; `srmr`; and
        Savalei's `robust_cfi` and `robust_rmsea`, which the usual cut-offs are meant for. Each RMSEA has
        its 90 % interval. A general factor adds `omega_hierarchical` and `explained_common_variance`.
    residuals_ : DataFrame, items by items
        The polychoric correlations less those of the model.
    converged_ : bool

    Examples
    --------
    >>> scales = {"Trust": ["q1", "q2", "q3"], "Mood": ["q4", "q5", "q6"]}
    >>> ConfirmatoryFactorAnalysis(scales=scales).fit(survey).statistics_  # doctest: +SKIP
    """

    title = "Confirmatory factor analysis"
    prefix = "confirmatory"
    _remedy_for_measurements = "Round its values"

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)
    loading_errors_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.model.loading_errors))
    factor_correlations_ = Fitted[pd.DataFrame](
        lambda fit: fit.labels.scores_by_scores(fit.model.correlations)
    )
    statistics_ = Fitted[pd.Series](lambda fit: pd.Series(fit.model.statistics, dtype=float))
    residuals_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_items(fit.model.residuals))
    converged_ = Fitted[bool](lambda fit: fit.model.converged)

    def _used_items(self, items: Sequence[Item]) -> Collection[str] | None:
        if self.scales is None:
            return None
        names = [item.name for item in items]
        return np.array(names)[declared_scales(self.scales, items, names).members.any(axis=1)].tolist()

    def _fit(self, given: FitInput) -> ConfirmatoryResult:
        answers = given.answers
        scales: Any = self.scales or {f"{self.prefix}_1": answers.names}
        declared = declared_scales(scales, answers.items, given.columns)
        sample = sample_statistics(coarsened(answers))
        keys, _ = keyed(
            first_factors(sample.correlations[0], declared.members), declared.members, declared.signs
        )
        spec = Specification.of(answers.names, declared.names, keys, self.correlated_residuals)
        if self.structure != "correlated" and len(spec.scales) < 2:
            raise InputError(f"A {self.structure} model needs several scales.")
        model = measure(sample, spec, self.structure)
        margins = answers.margins()
        scores = [
            normal_scores(np.bincount(table, margin).astype(float)[None])[0][table]
            for table, margin in zip(coarsening(answers), margins, strict=True)
        ]
        kept = np.array([np.average(z * z, weights=own) for z, own in zip(scores, margins, strict=True)])
        return ConfirmatoryResult(
            labels=Labels(answers.items, model.factors),
            n_respondents=answers.n_respondents,
            notes=(*decile_notes(answers), *sample.notes, *short_scale_notes(spec), *model.notes),
            model=model,
            category_scores=tuple(scores),
            scorer=_scorer(model, kept),
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"Fit": self.statistics_.to_frame("value"), **self.result_.model.tables()}

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return [loadings_with_intervals(self.result_.model.tables()["Loadings"])]


def decile_notes(answers: Answers) -> list[Note]:
    names = listed(item.name for item in answers.items if item.size > MOST_POINTS)
    text = f"For the factor models, items of over {MOST_POINTS} points were cut at their deciles: {names}."
    return [Note("cut-at-deciles", text)] if names else []


def loadings_with_intervals(table: pd.DataFrame) -> Chart:
    """From a model's table of loadings."""
    table = table.fillna({"low": table["loading"], "high": table["loading"]})
    panels = []
    for name, rows in table.groupby(level=0, sort=False):
        loadings, low, high = rows[["loading", "low", "high"]].to_numpy().T
        items = list(rows.index.get_level_values(1))
        panels.append(Intervals(loadings, low, high, items, x_label="Loading", title=str(name)))
    return Chart("Loadings", "Each item's standardised loading, with its 95 % interval.", panels)


def _scorer(model: Measurement, kept: Floats) -> LinearScores:
    """`kept` is the share of each response's variance that its answers keep."""
    values, axes = np.linalg.eigh(model.correlations)
    root = axes * np.sqrt(np.maximum(values, 0))
    loadings = model.loadings @ root * np.sqrt(kept)[:, None]
    left = np.maximum(1 - np.sum(loadings**2, axis=1), LEAST_UNIQUENESS)
    implied, (j, k) = loadings @ loadings.T + np.diag(left), model.pairs.T
    implied[j, k] = implied[k, j] = implied[j, k] + model.pair_covariances * np.sqrt(kept[j] * kept[k])
    coefficients = np.linalg.lstsq(implied, loadings @ root.T)[0]
    return LinearScores(np.zeros(len(kept)), np.sqrt(kept), coefficients, BlankModel(loadings, left))
