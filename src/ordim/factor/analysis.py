"""Exploratory factor analysis."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.answers import MAX_CATEGORIES, Answers, AnswerSource, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.linear_scores import BlankModel, LinearScores
from ordim.core.loadings import loadings_chart
from ordim.core.moments import Mended, Moments, mend, mid_ranks, pearson_moments, spearman_moments
from ordim.core.options import check_choice, check_count, check_dimensions
from ordim.core.rotation import Rotated, Rotation, rotate
from ordim.core.stored import Field, stored
from ordim.core.text import counted
from ordim.estimator import Reducer
from ordim.factor import display, notes, reliability, statistics
from ordim.factor.extraction import Extraction, Factors, extract
from ordim.factor.scaled_test import scaled_test
from ordim.factor.scoring import Scores, score_coefficients, spreads_of
from ordim.factor.support import Evidence, supported_factors
from ordim.measures.polychoric import normal_scores, polychoric_estimates, thin_notes
from ordim.measures.rare_answers import FEW, expected_counts, shapes

Correlation = Literal["polychoric", "spearman", "pearson"]

_LEAST_EIGENVALUE = 1e-6
_NAMES = {"polychoric": "polychoric", "spearman": "Spearman", "pearson": "Pearson"}
_KMO = "Kaiser-Meyer-Olkin measure"


class FactorAnalysis(Reducer):
    """Exploratory factor analysis, on polychoric correlations unless told otherwise.

    Each correlation uses everybody who answered both items. A matrix that is not positive definite is
    smoothed, and a communality is held at 0.995 at most; `notes_` reports either.

    Parameters
    ----------
    n_components : int
        The number of factors.
    correlation : {"polychoric", "spearman", "pearson"}
        The correlations to analyse. The last two also take continuous items.
    extraction : {"minres", "ml", "principal"}
        Minimum residual, maximum likelihood, or iterated principal axes.
    rotation : {"varimax", "none", "quartimax", "equamax", "promax", "oblimin"}
        The rotation of the loadings, with Kaiser's normalisation.
    scoring : {"regression", "bartlett"}
        The kind of factor score. Regression scores err least; Bartlett's are unbiased for complete rows.
    random_intercept : bool
        Allow for how high each person answers, by one more factor with equal loadings. It is uncorrelated
        with the others, and no part of the scores.
    max_iter : int
        The most iterations of the extraction.
    tol : float
        The slope, or for principal axes the change in a communality, at which the extraction stops.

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

    _title = "Factor analysis"
    _prefix = "factor"
    _streams = True
    _stored = stored(
        "loadings_",
        "communalities_",
        "factor_correlations_",
        "correlations_",
        "eigenvalues_",
        "statistics_",
        "item_kmo_",
        "reliability_",
        "n_iter_",
        "converged_",
        Field("n_supported_", in_format_1=None),
        Field("intercept_loadings_", in_format_1=None),
        category_scores="_category_scores_",
        scorer="_scorer_",
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        correlation: Correlation = "polychoric",
        extraction: Extraction = "minres",
        rotation: Rotation = "varimax",
        scoring: Scores = "regression",
        random_intercept: bool = False,
        max_iter: int = 1000,
        tol: float = 1e-6,
    ) -> None:
        self.n_components = n_components
        self.correlation = correlation
        self.extraction = extraction
        self.rotation = rotation
        self.scoring = scoring
        self.random_intercept = random_intercept
        self.max_iter = max_iter
        self.tol = tol

    @property
    def _takes_measurements(self) -> bool:  # type: ignore[override]
        return self.correlation != "polychoric"

    def _usable(self, items: Sequence[Item]) -> list[int]:
        for item in items:
            if item.ordered and item.size > MAX_CATEGORIES and not self._takes_measurements:
                raise InputError(
                    f"{item.name} has {counted(item.size, 'distinct answer')}, and polychoric correlations "
                    f"take at most {MAX_CATEGORIES}. Set correlation to pearson or spearman, or leave it out."
                )
        return super()._usable(items)

    def _fit(self, answers: AnswerSource) -> None:
        self._check_options()
        n_factors = check_dimensions(self.n_components, len(answers.items), answers.n_respondents)
        pearson = pearson_moments(answers)
        moments = spearman_moments(answers) if self.correlation == "spearman" else pearson
        margins = answers.margins()
        self._set_category_scores(margins)
        observed = moments.correlations
        kept: Floats = np.ones(len(margins))
        if self.correlation == "polychoric":
            found = polychoric_estimates(answers)
            observed = np.where(np.isnan(observed), np.nan, found.rho)
            self.notes_ += thin_notes(found.prior > 0, [item.name for item in self.items_])
            kept = spreads_of(self._category_scores_, margins) ** 2
        values = [item.values for item in self.items_]
        item_shapes = shapes(self._category_scores_ if self.correlation == "spearman" else values, margins)
        counts = expected_counts(item_shapes, moments.n_shared)
        mended = mend(observed, n_factors + self.random_intercept, _LEAST_EIGENVALUE)
        evidence = Evidence(observed, mended.matrix, moments.n_shared, kept, moments.correlations, counts)
        signs = np.array([-1.0 if item.reversed else 1.0 for item in self.items_])
        support = supported_factors(evidence, n_factors, signs if self.random_intercept else None)
        intercept = np.sqrt(support.variance) * signs
        content = mended.matrix - np.outer(intercept, intercept)
        factors = self._extract(content, n_factors)
        rotated = rotate(factors.loadings, self.rotation)

        self.n_scores_, self.n_supported_ = n_factors, support.n_factors
        items, names = self._item_index(), self.get_feature_names_out()
        self.loadings_ = pd.DataFrame(rotated.pattern, items, names)
        self.intercept_loadings_ = pd.Series(intercept, items) if self.random_intercept else None
        self.communalities_ = pd.Series(np.sum(factors.loadings**2, axis=1), items)
        self.factor_correlations_ = pd.DataFrame(rotated.correlations, names, names)
        self.correlations_ = pd.DataFrame(mended.matrix, items, items.rename(None))
        self.eigenvalues_ = np.linalg.eigvalsh(content)[::-1].copy()
        self.n_iter_, self.converged_ = factors.n_iter, factors.converged
        loadings = (
            np.column_stack([factors.loadings, intercept]) if self.random_intercept else factors.loadings
        )
        self._set_scorer(moments, np.sqrt(kept), loadings, rotated)
        raw = mend(pearson.correlations, loadings.shape[1], _LEAST_EIGENVALUE)
        self._set_adequacy(raw, mended)
        self._set_tests(answers, moments, counts, loadings)
        self._set_reliability(raw.matrix, pearson.spreads, margins, factors.loadings, intercept)
        self.notes_ += mended.notes() + notes.solution_notes(factors, rotated, list(items))
        self.notes_ += notes.support_notes(support, n_factors, self.random_intercept)

    def _check_options(self) -> None:
        check_choice("correlation", self.correlation, Correlation)
        check_choice("extraction", self.extraction, Extraction)
        check_choice("rotation", self.rotation or "none", Rotation)
        check_choice("scoring", self.scoring, Scores)
        if not isinstance(self.random_intercept, bool | np.bool_):
            raise InputError(f"random_intercept is {self.random_intercept!r}, and must be True or False.")
        check_count("max_iter", self.max_iter)
        if not isinstance(self.tol, Real) or not self.tol > 0:
            raise InputError(f"tol is {self.tol!r}, and must be a number above 0.")

    def _set_category_scores(self, margins: list[Floats]) -> None:
        self._category_scores_: tuple[Floats, ...] = ()
        if self.correlation == "spearman":
            self._category_scores_ = tuple(map(mid_ranks, margins))
            # A new measurement is ranked among the fitted ones, which a saved model must therefore keep.
            self.holds_answers_ = not all(item.is_rating for item in self.items_)
        elif self.correlation == "polychoric":
            self._category_scores_ = tuple(normal_scores(margin[None])[0] for margin in margins)

    def _extract(self, content: Floats, n_factors: int) -> Factors:
        """The factors of what the intercept leaves of the correlations."""
        if not self.random_intercept:
            return extract(content, n_factors, self.extraction, self.max_iter, self.tol)
        left = content[0, 0]
        matrix = mend(content / left, n_factors, _LEAST_EIGENVALUE).matrix
        factors = extract(matrix, n_factors, self.extraction, self.max_iter, self.tol)
        return replace(factors, loadings=factors.loadings * np.sqrt(left))

    def _set_scorer(self, moments: Moments, kept: Floats, loadings: Floats, rotated: Rotated) -> None:
        """A category's normal score correlates with the variable behind it as much as it spreads: `kept`."""
        means, spreads = moments.means, moments.spreads
        if self.correlation == "polychoric":
            means, spreads, loadings = np.zeros(len(means)), kept, loadings * kept[:, None]
        model = BlankModel(loadings, 1 - np.sum(loadings**2, axis=1))
        coefficients = score_coefficients(model, self.n_scores_, self.scoring) @ rotated.score_matrix
        self._scorer_ = LinearScores(means, spreads, coefficients, model)

    def _set_adequacy(self, raw: Mended, analysed: Mended) -> None:
        """Partial correlations of a smoothed matrix reflect the smoothing, so it gets no measure."""
        kmo, item_kmo = (np.nan, np.nan) if raw.smoothed else statistics.sampling_adequacy(raw.matrix)
        self.item_kmo_ = pd.Series(item_kmo, self.loadings_.index)
        self.statistics_ = pd.Series({_KMO: kmo}, dtype=float)
        if self.correlation != "pearson":
            self.statistics_[f"{_KMO}, {_NAMES[self.correlation]}"] = (
                np.nan if analysed.smoothed else statistics.sampling_adequacy(analysed.matrix)[0]
            )
        if raw.smoothed:
            self.notes_.append(f"The {_KMO} is not given, as Pearson's correlations have no proper inverse.")

    def _set_tests(self, answers: AnswerSource, moments: Moments, counts: Floats, loadings: Floats) -> None:
        n_items, n_respondents = len(loadings), statistics.typical_n(moments.n_shared)
        # Polychoric correlations vary more than the test allows for, so it always takes observed ones.
        sphericity = statistics.likelihood_ratio(moments.correlations, np.empty((n_items, 0)), n_respondents)
        figures = {
            "Bartlett's chi-square": sphericity.statistic,
            "Bartlett's degrees of freedom": sphericity.degrees_of_freedom,
            "Bartlett's p": statistics.sphericity_p(sphericity, counts),
            "Root mean square residual": statistics.root_mean_square_residual(
                self.correlations_.to_numpy(), loadings
            ),
            "Model degrees of freedom": statistics.degrees_of_freedom(n_items, self.n_scores_)
            - self.random_intercept,
        }
        if self.random_intercept:
            figures["Variance of the random intercept"] = loadings[0, -1] ** 2
        elif self.extraction == "ml" and self.correlation == "pearson":
            figures |= self._model_test(answers, moments, counts, loadings)
        self.statistics_ = pd.concat([self.statistics_, pd.Series(figures, dtype=float)])

    def _model_test(
        self, answers: AnswerSource, moments: Moments, counts: Floats, loadings: Floats
    ) -> dict[str, float]:
        n_respondents = statistics.typical_n(moments.n_shared)
        test = statistics.likelihood_ratio(moments.correlations, loadings, n_respondents)
        if statistics.typical_n(counts) < FEW and not np.isnan(test.statistic):
            self.notes_.append("The model is not tested, as too few people gave the rarer answers.")
            test = replace(test, statistic=np.nan)
        scaled = scaled_test(test, answers, moments, loadings, n_respondents)
        return {
            "Model chi-square": test.statistic,
            "Scaled model chi-square": scaled.statistic,
            "Model p": scaled.p_value,
        }

    def _set_reliability(
        self, pearson: Floats, spreads: Floats, margins: list[Floats], loadings: Floats, intercept: Floats
    ) -> None:
        """An item counts towards its main factor's scale, reversed if its loading is negative."""
        covariances, reach = pearson * np.outer(spreads, spreads), spreads
        if self.correlation == "polychoric":
            # The covariance of an answer with the variable behind it.
            each = zip(self.items_, self._category_scores_, margins, strict=True)
            reach = np.array([np.average(item.values * z, weights=margin) for item, z, margin in each])
        ordinal = self.correlation == "polychoric"
        alpha, omega = ("ordinal alpha", "ordinal omega") if ordinal else ("standardised alpha", "omega")
        rows = []
        for keys in reliability.scale_keys(self.loadings_.to_numpy(), loadings[:, 0]):
            row = {"items": np.count_nonzero(keys), "reversed": np.sum(keys < 0)}
            row["alpha"] = reliability.alpha(covariances, keys)
            if self.random_intercept:
                row["alpha less the intercept"] = reliability.alpha(covariances, keys, intercept * reach)
            row[alpha] = reliability.alpha(self.correlations_.to_numpy(), keys)
            rows.append(row | {omega: reliability.omega(loadings, intercept, keys)})
        self.reliability_ = pd.DataFrame(rows, pd.Index([*self.loadings_.columns, "all items"], name="scale"))
        self.reliability_.iloc[self.n_supported_ : -1 if self.n_supported_ else None, 2:] = np.nan

    def _place(self, answers: Answers) -> Floats:
        if self.correlation == "pearson":
            return self._scorer_(answers.values())
        tables = list(self._category_scores_)
        if self.correlation == "spearman":
            # A value that the fit never saw ranks between its neighbours.
            known = zip(answers.items, self.items_, tables, strict=True)
            tables = [np.interp(item.values, fitted.values, ranks) for item, fitted, ranks in known]
        return self._scorer_(answers.lookup(tables))

    def _tables(self) -> dict[str, pd.DataFrame]:
        explained = (self.loadings_ * (self.loadings_ @ self.factor_correlations_)).sum()
        # A model of format 1 holds only the measures of the analysed correlations.
        kind = _NAMES[self.correlation] if self.n_supported_ is None else "Pearson"
        loadings = self.loadings_.copy()
        if self.intercept_loadings_ is not None:
            loadings["random intercept"] = self.intercept_loadings_
        loadings["communality"], loadings[f"KMO, {kind}"] = self.communalities_, self.item_kmo_
        return {
            "Loadings": loadings,
            "Variance explained": display.variance_table(self.eigenvalues_, explained, len(loadings)),
            **display.oblique_tables(self.loadings_, self.factor_correlations_),
            "Adequacy and fit": self.statistics_.rename({_KMO: f"{_KMO}, {kind}"}).to_frame("value"),
            **({} if self.n_supported_ == 0 else {"Reliability": self.reliability_}),
            "Score coefficients": pd.DataFrame(
                self._scorer_.coefficients, self.loadings_.index, self.loadings_.columns
            ),
        }

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        loadings = loadings_chart(self.loadings_.to_numpy(), list(self.loadings_.index))
        return [loadings] if brief else [loadings, display.scree_chart(self.eigenvalues_)]
