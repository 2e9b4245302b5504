"""Exploratory factor analysis."""

from collections.abc import Sequence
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
from ordim.core.rotation import UNFINISHED_ROTATION, Rotated, Rotation, rotate
from ordim.core.stored import stored
from ordim.core.text import counted, listed
from ordim.estimator import Reducer
from ordim.factor import display, statistics
from ordim.factor.extraction import LEAST_UNIQUENESS, Extraction, Factors, extract
from ordim.factor.scoring import Scores, score_coefficients, spreads_of
from ordim.measures.polychoric import normal_scores, polychoric_matrix

Correlation = Literal["polychoric", "spearman", "pearson"]

_LEAST_EIGENVALUE = 1e-6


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
    max_iter : int
        The most iterations of the extraction.
    tol : float
        The slope, or for principal axes the change in a communality, at which the extraction stops.

    Attributes
    ----------
    loadings_ : DataFrame, items by factors
        After an oblique rotation, the pattern.
    communalities_ : Series
    factor_correlations_ : DataFrame
    correlations_ : DataFrame
        The matrix that was analysed, after any smoothing.
    eigenvalues_ : array
        All the eigenvalues of that matrix, descending.
    statistics_ : Series
        The Kaiser-Meyer-Olkin measure, Bartlett's test, and the model's fit.
    item_kmo_ : Series
        Each item's measure of sampling adequacy. NaN for a smoothed matrix.
    reliability_ : DataFrame
        Alpha and omega of each factor's items and of all, ordinal ones under polychoric correlations.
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
        max_iter: int = 1000,
        tol: float = 1e-6,
    ) -> None:
        self.n_components = n_components
        self.correlation = correlation
        self.extraction = extraction
        self.rotation = rotation
        self.scoring = scoring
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
        moments = spearman_moments(answers) if self.correlation == "spearman" else pearson_moments(answers)
        observed = polychoric_matrix(answers) if self.correlation == "polychoric" else moments.correlations
        mended = mend(
            np.where(np.isnan(moments.correlations), np.nan, observed), n_factors, _LEAST_EIGENVALUE
        )
        factors = extract(mended.matrix, n_factors, self.extraction, self.max_iter, self.tol)
        rotated = rotate(factors.loadings, self.rotation)

        self.n_scores_ = n_factors
        items, names = self._item_index(), self.get_feature_names_out()
        self.loadings_ = pd.DataFrame(rotated.pattern, items, names)
        self.communalities_ = pd.Series(np.sum(factors.loadings**2, axis=1), items)
        self.factor_correlations_ = pd.DataFrame(rotated.correlations, names, names)
        self.correlations_ = pd.DataFrame(mended.matrix, items, items.rename(None))
        self.eigenvalues_ = np.linalg.eigvalsh(mended.matrix)[::-1].copy()
        self.n_iter_, self.converged_ = factors.n_iter, factors.converged
        self._set_scoring(answers, moments, factors, rotated)
        self._set_statistics(moments, mended, factors)
        self._set_reliability(mended, factors, rotated)
        self.notes_ += mended.notes() + self._diagnose(factors, rotated)

    def _check_options(self) -> None:
        check_choice("correlation", self.correlation, Correlation)
        check_choice("extraction", self.extraction, Extraction)
        check_choice("rotation", self.rotation or "none", Rotation)
        check_choice("scoring", self.scoring, Scores)
        check_count("max_iter", self.max_iter)
        if not isinstance(self.tol, Real) or not self.tol > 0:
            raise InputError(f"tol is {self.tol!r}, and must be a number above 0.")

    def _set_scoring(
        self, answers: AnswerSource, moments: Moments, factors: Factors, rotated: Rotated
    ) -> None:
        means, spreads, loadings = moments.means, moments.spreads, factors.loadings
        self._category_scores_: tuple[Floats, ...] = ()
        if self.correlation == "spearman":
            self._category_scores_ = tuple(map(mid_ranks, answers.margins()))
            # A new measurement is ranked among the fitted ones, which a saved model must therefore keep.
            self.holds_answers_ = not all(item.is_rating for item in self.items_)
        elif self.correlation == "polychoric":
            weights = answers.margins()
            self._category_scores_ = tuple(normal_scores(margin[None])[0] for margin in weights)
            means, spreads = np.zeros(len(means)), spreads_of(self._category_scores_, weights)
            # A category's normal score correlates with the variable behind it as much as it spreads.
            loadings = loadings * spreads[:, None]
        model = BlankModel(loadings, 1 - np.sum(loadings**2, axis=1))
        coefficients = score_coefficients(model, self.scoring) @ rotated.score_matrix
        self._scorer_ = LinearScores(means, spreads, coefficients, model)

    def _set_statistics(self, moments: Moments, mended: Mended, factors: Factors) -> None:
        n_items, n_factors = factors.loadings.shape
        # Partial correlations of a smoothed matrix reflect the smoothing, and not the answers.
        kmo, item_kmo = (np.nan, np.nan) if mended.smoothed else statistics.sampling_adequacy(mended.matrix)
        if mended.smoothed:
            self.notes_.append(
                "The Kaiser-Meyer-Olkin measure is not given, as it needs the inverse of the correlations "
                "as they were."
            )
        n_respondents = statistics.typical_n(moments.n_shared)
        # Polychoric correlations vary more than the test allows for, so it always takes observed ones.
        sphericity = statistics.likelihood_ratio(moments.correlations, np.empty((n_items, 0)), n_respondents)
        figures = {
            "Kaiser-Meyer-Olkin measure": kmo,
            "Bartlett's chi-square": sphericity.statistic,
            "Bartlett's degrees of freedom": sphericity.degrees_of_freedom,
            "Bartlett's p": sphericity.p_value,
            "Root mean square residual": statistics.root_mean_square_residual(
                mended.matrix, factors.loadings
            ),
            "Model degrees of freedom": statistics.degrees_of_freedom(n_items, n_factors),
        }
        if self.extraction == "ml" and self.correlation == "pearson":
            test = statistics.likelihood_ratio(moments.correlations, factors.loadings, n_respondents)
            figures |= {"Model chi-square": test.statistic, "Model p": test.p_value}
        self.statistics_ = pd.Series(figures, dtype=float)
        self.item_kmo_ = pd.Series(item_kmo, self.loadings_.index)

    def _set_reliability(self, mended: Mended, factors: Factors, rotated: Rotated) -> None:
        """An item counts towards its main factor's scale, reversed if its loading is negative."""
        is_main = np.abs(rotated.pattern).argmax(axis=1)[:, None] == np.arange(self.n_scores_)
        signs = np.where(np.column_stack([rotated.pattern, factors.loadings[:, 0]]) < 0, -1.0, 1.0)
        keys = signs * np.column_stack([is_main, np.ones(len(signs))])
        rows = [
            (
                np.count_nonzero(key),
                np.sum(key < 0),
                *statistics.reliability(mended.matrix, factors.loadings, key),
            )
            for key in keys.T
        ]
        kind = "ordinal " if self.correlation == "polychoric" else ""
        scales = pd.Index([*self.loadings_.columns, "all items"], name="scale")
        self.reliability_ = pd.DataFrame(rows, scales, ["items", "reversed", f"{kind}alpha", f"{kind}omega"])

    def _diagnose(self, factors: Factors, rotated: Rotated) -> list[str]:
        n_items, n_factors = factors.loadings.shape
        notes = []
        if statistics.degrees_of_freedom(n_items, n_factors) < 0:
            most = max(k for k in range(n_factors) if statistics.degrees_of_freedom(n_items, k) >= 0)
            remedy = f"Ask for {most} or fewer." if most else "One factor needs three items."
            notes.append(
                f"The model is not identified: with {counted(n_factors, 'factor')} for {n_items} items, "
                f"other loadings fit as well as these. {remedy}"
            )
        if held := listed(self.loadings_.index[factors.heywood]):
            notes.append(
                f"Heywood case: the communality of {held} reached 1, and was held at {1 - LEAST_UNIQUENESS}. "
                "Too many factors, too few respondents or duplicate items cause this."
            )
        if n_empty := int(np.sum(np.abs(factors.loadings).max(axis=0) < 1e-3)):
            notes.append(f"Nothing loads on {counted(n_empty, 'factor')}. Ask for fewer.")
        if not factors.converged:
            notes.append(
                f"The extraction had not converged after {counted(factors.n_iter, 'iteration')}. "
                "Raise max_iter, or ask for fewer factors."
            )
        if not rotated.converged:
            notes.append(UNFINISHED_ROTATION)
        return notes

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
        return {
            "Loadings": self.loadings_.assign(communality=self.communalities_, KMO=self.item_kmo_),
            "Variance explained": display.variance_table(self.eigenvalues_, explained),
            **display.oblique_tables(self.loadings_, self.factor_correlations_),
            "Adequacy and fit": self.statistics_.to_frame("value"),
            "Reliability": self.reliability_,
            "Score coefficients": pd.DataFrame(
                self._scorer_.coefficients, self.loadings_.index, self.loadings_.columns
            ),
        }

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        loadings = loadings_chart(self.loadings_.to_numpy(), list(self.loadings_.index))
        return [loadings] if brief else [loadings, display.scree_chart(self.eigenvalues_)]
