"""Exploratory factor analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.linear_scores import LinearScores
from ordim.core.loadings import rotation_sentence, variance_sentence
from ordim.core.moments import pearson_moments, smooth
from ordim.core.options import check_dimensions
from ordim.core.progress import Progress, begin
from ordim.core.reversal import directions
from ordim.core.rotation import rotate
from ordim.core.stored import record
from ordim.core.text import counted
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, FitResult, informative_rows
from ordim.estimator.sweep import Sweep, merged_notes
from ordim.factor import display, notes, statistics
from ordim.factor.confirmatory.exploratory import exploratory_fits, fit_chart
from ordim.factor.confirmatory.sample import sample_statistics
from ordim.factor.confirmatory.testing import fit_table
from ordim.factor.correlations import coarsened, correlate
from ordim.factor.extraction import Factors, extract
from ordim.factor.options import FactorAnalysisOptions
from ordim.factor.reliability import reliabilities
from ordim.factor.scaled_test import model_test
from ordim.factor.scoring import factor_scorer
from ordim.factor.support import supported_factors

_LEAST_EIGENVALUE = 1e-6
_NAMES = {"polychoric": "polychoric", "spearman": "Spearman", "pearson": "Pearson"}
_KMO = "Kaiser-Meyer-Olkin measure"


@record("FactorAnalysis")
class FactorResult(FitResult):
    """`category_scores` are what each item's categories count as, and `reliability` holds columns."""

    correlation: str
    loadings: Floats
    intercept_loadings: Floats | None
    communalities: Floats
    factor_correlations: Floats
    correlations: Floats
    eigenvalues: Floats
    statistics: dict[str, float]
    item_kmo: Floats
    reliability: dict[str, Floats]
    n_iter: int
    converged: bool
    category_scores: tuple[Floats, ...]
    scorer: LinearScores

    def place(self, answers: Answers) -> Floats:
        tables = list(self.category_scores)
        if self.correlation == "spearman":
            # A value that the fit never saw ranks between its neighbours.
            known = zip(answers.items, self.labels.items, tables, strict=True)
            tables = [np.interp(item.values, fitted.values, ranks) for item, fitted, ranks in known]
        return self.scorer(answers.lookup(tables) if tables else answers.values())

    @property
    def variance_shares(self) -> Floats:
        return np.mean(self.loadings * (self.loadings @ self.factor_correlations), axis=0)

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.loadings)


class FactorAnalysis(FactorAnalysisOptions, Reducer[FactorResult]):
    """Exploratory factor analysis, on polychoric correlations unless told otherwise.

    Each correlation uses everybody who answered both items. A matrix that is not positive definite is
    smoothed, and a communality is held at 0.995 at most; `notes_` reports either.

    Attributes
    ----------
    loadings_ : DataFrame, items by factors
        After an oblique rotation, the pattern.
    n_supported_ : int
        How many of the leading factors stand out from chance, at the 1 % level. It is 0 among fewer than
        30 respondents.
    intercept_loadings_ : Series or None
        The loadings on the random intercept, negative for a reversed item. Their square is its variance.
    communalities_ : Series
        The variance that the factors explain, without any random intercept.
    factor_correlations_ : DataFrame
    correlations_ : DataFrame
        The matrix that was analysed, after any smoothing.
    eigenvalues_ : array
        All the eigenvalues of that matrix less any random intercept, descending.
    statistics_ : Series
        The Kaiser-Meyer-Olkin measure of Pearson's correlations and of those analysed, Bartlett's test,
        and the model's fit.
    item_kmo_ : Series
        Each item's measure of sampling adequacy, from Pearson's correlations. NaN if those need smoothing.
    reliability_ : DataFrame
        For each factor's items and for all: the alpha of the sum of the answers, and then alpha and omega
        from the analysed correlations. NaN for a factor that does not stand out from chance.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> answers = [[1, 2, 1], [2, 1, 2], [3, 4, 4], [4, 3, 5], [5, 5, 3]]
    >>> FactorAnalysis(n_components=1, correlation="pearson").fit(answers).loadings_.shape
    (3, 1)
    """

    title = "Factor analysis"
    prefix = "factor"
    _streams = True
    _remedy_for_measurements = "Set `correlation` to pearson or spearman"

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)
    n_supported_ = Fitted[int | None]()
    intercept_loadings_ = Fitted(
        lambda fit: None if fit.intercept_loadings is None else fit.labels.by_item(fit.intercept_loadings)
    )
    communalities_ = Fitted[pd.Series](lambda fit: fit.labels.by_item(fit.communalities))
    factor_correlations_ = Fitted(lambda fit: fit.labels.scores_by_scores(fit.factor_correlations))
    correlations_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_items(fit.correlations))
    eigenvalues_ = Fitted[Floats]()
    statistics_ = Fitted[pd.Series](lambda fit: pd.Series(fit.statistics, dtype=float))
    item_kmo_ = Fitted[pd.Series](lambda fit: fit.labels.by_item(fit.item_kmo))
    reliability_ = Fitted[pd.DataFrame](
        lambda fit: pd.DataFrame(fit.reliability, pd.Index([*fit.labels.scores, "all items"], name="scale"))
    )
    n_iter_ = Fitted[int]()
    converged_ = Fitted[bool]()

    @property
    def takes_measurements(self) -> bool:
        return self.correlation != "polychoric"

    def main_choices(self) -> str:
        rotated = f" and {self.rotation} rotation" * (
            self.n_scores_ > 1 and self.rotation not in ("none", None)
        )
        return f"used {_NAMES[self.correlation]} correlations{rotated}"

    def procedure(self) -> str:
        how = {"minres": "minimum residuals", "ml": "maximum likelihood"}.get(
            self.extraction, "principal axes"
        )
        sentences = [
            f"The factors were extracted by {how} from {_NAMES[self.correlation]} correlations, each among "
            "everybody who answered both items.",
            rotation_sentence(self.rotation, self.n_scores_),
            "Scores were estimated by "
            f"{'regression' if self.scoring == 'regression' else 'the method of Bartlett'}, with a missing "
            "answer predicted from the respondent's other answers.",
        ]
        return " ".join(filter(None, sentences))

    def how_well(self) -> str:
        of = "the responses that underlie the items" if self.correlation == "polychoric" else "the items"
        return variance_sentence(self.result_.variance_shares.sum(), of)

    def sweep(
        self, X: Any, sizes: Sequence[int], progress: Progress, n_bootstrap: int = 0, **fit_params: Any
    ) -> Sweep[Self] | None:
        """The models, and the fit that each number of factors reaches by WLSMV."""
        if self.random_intercept or self.correlation != "polychoric":
            return None
        finished = begin(progress, "Fitting each size", len(sizes))
        models = {size: finished(clone(self).set_params(n_components=size).fit(X)) for size in sizes}
        answers = informative_rows(X.compact())
        table = exploratory_fits(sample_statistics(coarsened(answers.varying())), sizes)
        notes = merged_notes(
            {f"With {counted(size, 'factor')}": each.notes_ for size, each in models.items()}
        )
        why = (
            f"The table of fit tests {sizes[0]} to {sizes[-1]} factors by diagonally weighted least squares."
        )
        return Sweep(models, fit_table(table), fit_chart(table), notes, why)

    def _fit(self, given: FitInput) -> FactorResult:
        answers, is_ranked = given.answers, self.correlation == "spearman"
        n_factors = check_dimensions(self.n_components, len(answers.items), answers.n_respondents)
        labels, sample = given.labels(n_factors), correlate(answers, self.correlation)
        moments, counts, design, kept = sample.plain, sample.expected_counts, sample.design, sample.kept
        pearson, names = pearson_moments(answers) if is_ranked else moments, list(labels.item_index)
        means, spreads, reach, remarks = moments.means, moments.spreads, pearson.spreads, list(sample.notes)
        if ordinal := self.correlation == "polychoric":
            # The covariances of the answers with the variable behind them.
            each = zip(answers.items, sample.scores, answers.margins(), strict=True)
            reach = np.array([np.average(item.values * z, weights=margin) for item, z, margin in each])
            means, spreads = np.zeros(len(names)), np.sqrt(kept)

        proper = smooth(sample.observed, n_factors + self.random_intercept, _LEAST_EIGENVALUE)
        signs = directions(answers.items)
        support = supported_factors(sample, n_factors, signs if self.random_intercept else None)
        intercept = np.sqrt(support.variance) * signs
        content = proper.matrix - np.outer(intercept, intercept)
        factors = self._extract(content, n_factors)
        rotated = rotate(factors.loadings, self.rotation)
        loadings = np.column_stack([factors.loadings, *[intercept] * bool(self.random_intercept)])

        raw = smooth(pearson.correlations, loadings.shape[1], _LEAST_EIGENVALUE)
        kmo, item_kmo = statistics.sampling_adequacy(raw)
        remarks += [notes.NO_ADEQUACY] * raw.smoothed
        figures = {_KMO: kmo}
        if self.correlation != "pearson":
            figures[f"{_KMO}, {_NAMES[self.correlation]}"] = statistics.sampling_adequacy(proper)[0]
        # Polychoric correlations vary more than the test allows for, so it always takes observed ones.
        figures |= statistics.sphericity(moments, counts, design)
        figures["Root mean square residual"] = statistics.root_mean_square_residual(proper.matrix, loadings)
        freedom = statistics.model_freedom(len(names), n_factors) - self.random_intercept
        figures["Model degrees of freedom"] = freedom
        if self.random_intercept:
            figures["Variance of the random intercept"] = intercept[0] ** 2
        elif self.extraction == "ml" and self.correlation == "pearson":
            tested, cautions = model_test(answers, moments, counts, loadings)
            figures, remarks = figures | tested, remarks + cautions
        remarks += proper.notes() + notes.solution_notes(factors, rotated, names)
        covariances = raw.matrix * np.outer(pearson.spreads, pearson.spreads)
        return FactorResult(
            labels=labels,
            n_respondents=answers.n_respondents,
            notes=(*remarks, *notes.support_notes(support, n_factors, self.random_intercept)),
            # A new measurement is ranked among the fitted ones, which a saved model must therefore keep.
            holds_answers=is_ranked and not all(item.is_rating for item in answers.items),
            n_supported=support.n_factors,
            correlation=self.correlation,
            loadings=rotated.pattern,
            intercept_loadings=intercept if self.random_intercept else None,
            communalities=np.sum(factors.loadings**2, axis=1),
            factor_correlations=rotated.correlations,
            correlations=proper.matrix,
            eigenvalues=np.linalg.eigvalsh(content)[::-1].copy(),
            statistics=figures,
            item_kmo=item_kmo,
            reliability=reliabilities(
                covariances, proper.matrix, reach, loadings, rotated.pattern, support.n_factors, ordinal
            ),
            n_iter=factors.n_iter,
            converged=factors.converged,
            category_scores=tuple(sample.scores) if is_ranked or ordinal else (),
            scorer=factor_scorer(means, spreads, loadings * np.sqrt(kept)[:, None], rotated, self.scoring),
        )

    def _extract(self, content: Floats, n_factors: int) -> Factors:
        """The factors of what the intercept leaves of the correlations."""
        if not self.random_intercept:
            return extract(content, n_factors, self.extraction, self.max_iter, self.tol)
        left = content[0, 0]
        matrix = smooth(content / left, n_factors, _LEAST_EIGENVALUE).matrix
        factors = extract(matrix, n_factors, self.extraction, self.max_iter, self.tol)
        return replace(factors, loadings=factors.loadings * np.sqrt(left))

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit, loadings = self.result_, self.loadings_
        explained = pd.Series(fit.variance_shares * len(loadings), loadings.columns)
        # A model of format 1 holds only the measures of the analysed correlations.
        kind = _NAMES[fit.correlation] if fit.n_supported is None else "Pearson"
        if fit.intercept_loadings is not None:
            loadings["random intercept"] = fit.intercept_loadings
        loadings["communality"], loadings[f"KMO, {kind}"] = fit.communalities, fit.item_kmo
        return {
            "Loadings": loadings,
            "Variance explained": display.variance_table(fit.eigenvalues, explained, len(loadings)),
            **display.oblique_tables(self.loadings_, self.factor_correlations_),
            "Adequacy and fit": self.statistics_.rename({_KMO: f"{_KMO}, {kind}"}).to_frame("value"),
            **({} if fit.n_supported == 0 else {"Reliability": self.reliability_}),
            "Score coefficients": fit.labels.items_by_scores(fit.scorer.coefficients),
        }

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return display.charts(self.loadings_, self.eigenvalues_)
