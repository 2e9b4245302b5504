"""The discrete factor model."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import column_signs
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.options import check_count, check_dimensions
from ordim.core.stored import Field, stored
from ordim.core.text import listed
from ordim.latent.data.cells import margins
from ordim.latent.data.patterns import PatternSource, pattern_source
from ordim.latent.estimators.base import StandardErrors, check_amount
from ordim.latent.estimators.intercept_model import RandomInterceptModel
from ordim.latent.inference.information import ParameterCovariance
from ordim.latent.inference.statistics import classify, criteria
from ordim.latent.intercept.categorical import InterceptLogit, InterceptState
from ordim.latent.intercept.dispatch import categorical_map, fitted_profiles, for_errors
from ordim.latent.intercept.factor_support import with_factors
from ordim.latent.mixture.factor_grid import FactorGrid
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture, draw_categories
from ordim.latent.mixture.membership import LogitShares
from ordim.latent.mixture.model import Mixture, to_posterior
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import EMResult
from ordim.latent.output import figures
from ordim.latent.output.item_tables import Response, beside, by_item, cell_index, is_nominal, slope_tables

MAX_COMBINATIONS = 1024
# A factor that moves the log odds of an item's ends this far decides the answer.
_DECISIVE_SLOPE = 12.0


class DiscreteFactor(RandomInterceptModel):
    """Factors with a few ordered levels each, scored evenly from 0 to 1.

    P(answer m) ∝ exp(α_m + m·Σ β_f·v_f) for a respondent with the factor scores v. The scores that
    `transform` gives are posterior means. Factors are sorted by the variance that they explain, and run
    so that their large loadings are positive. A missing answer leaves the likelihood.

    Parameters
    ----------
    n_components : int
        The number of factors.
    n_levels : int
        The levels of each factor. There may be 1,024 combinations of levels at most.
    response : {"ordinal", "nominal"} or mapping
        How an item depends on a factor. A nominal item has a slope for each answer. A mapping sets it by
        item; the items that it omits are ordinal.
    correlated : bool
        Let the factors correlate, through a linear-by-linear association of each pair.
    random_intercept : bool
        Allow for how high each person answers: a level, with one slope for all items, that is integrated
        out and is no part of the scores. Its distribution is estimated if it is clearly not normal.
    prior : float
        The number of imaginary respondents who keep estimates off the boundary. 0 is maximum likelihood.
    n_init : int or "auto"
        The number of starts. "auto" takes from 4 to 64, the more the cheaper they are.
    max_iter : int or "auto"
        The most passes over the data for one start. "auto" is 5,000, or from 16 to 100 for a survey of
        over five million answers.
    tol : float
        The gain in log-likelihood for each respondent at which the best start stops.
    standard_errors : {"auto", "observed", "sandwich", "outer", "none"}
        The kind of standard errors. "auto" is "observed" where that takes a few seconds at most. With
        survey weights every kind is a sandwich.
    random_state : int, Generator or None
        The seed of the starts.

    Attributes
    ----------
    loadings_ : DataFrame
        Items × factors: the standardised linear regression of the answers on the factors, under the
        model. For a nominal item, the correlation ratio, which has no sign.
    slopes_, slope_errors_ : DataFrame
        β, and its standard error (None if not computed).
    level_shares_, level_share_errors_ : DataFrame
        Factors × levels.
    combination_shares_ : ndarray
        The share of each combination of levels, with an axis for each factor.
    probabilities_ : ndarray
        Combinations × the answers of all items. The last factor's level changes fastest.
    n_supported_ : int or None
        With `random_intercept`: the number of leading factors that has the lowest BIC. It is 0 where the
        answers hold nothing but each person's level.
    support_ : DataFrame or None
        The fit of the intercept alone, and with each number of the leading factors.
    random_intercept_slope_, random_intercept_error_
        See `RandomInterceptModel`.
    bivariate_residuals_, log_likelihood_, n_parameters_, statistics_, identified_
        As in `LatentClass`.

    Examples
    --------
    >>> model = DiscreteFactor(n_components=3).fit(answers)  # doctest: +SKIP
    >>> model.loadings_  # doctest: +SKIP
    """

    _title = "Discrete factor model"
    _size_option = "n_components"
    _stored = stored(
        "probabilities_",
        "combination_shares_",
        "loadings_",
        "slopes_",
        "slope_errors_",
        "level_shares_",
        "level_share_errors_",
        "bivariate_residuals_",
        Field("n_supported_", in_format_1=None),
        Field("support_", in_format_1=None),
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_levels: int = 2,
        response: Response | Mapping[str, Response] = "ordinal",
        correlated: bool = False,
        random_intercept: bool = False,
        prior: float = 0,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        tol: float = 1e-10,
        standard_errors: StandardErrors = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_levels = n_levels
        self.response = response
        self.correlated = correlated
        self.random_intercept = random_intercept
        self.prior = prior
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.standard_errors = standard_errors
        self.random_state = random_state

    @property
    def _prefix(self) -> str:
        return "dfactor"

    def _is_nominal(self, item: Item) -> bool:
        return is_nominal(self.response, item, "ordinal")

    def _fit(self, answers: Answers) -> None:
        grid, prior = self._checked_grid(answers), check_amount("prior", self.prior)
        everybody, pseudo_count = pattern_source(answers), prior / len(grid.levels)
        membership = LogitShares(
            grid.share_design(self.correlated), np.ones(1), pseudo_count / answers.n_respondents
        )
        ordinal = OrdinalLogit(
            self.items_, self._nominal_items("ordinal"), grid.scores, margins(answers), pseudo_count
        )
        measurement, model, solution = self._search_factors(ordinal, membership, everybody, answers)

        share_parameters, state = model.unpack(solution.parameters[None])
        log_shares = membership.log_shares(share_parameters, np.ones((1, 1)))[0]
        probabilities = fitted_profiles(measurement, state, np.arange(len(grid.levels))).probabilities
        loadings = _loadings(ordinal, probabilities, np.exp(log_shares[:, 0]))
        slopes = measurement.slopes(state)
        signs = column_signs(slopes if all(ordinal.nominal) else loadings[np.logical_not(ordinal.nominal)])
        order = np.argsort(-np.sum(loadings**2, axis=0), kind="stable")
        combinations = grid.relabelled(order, signs)
        profiles = fitted_profiles(measurement, state, combinations)
        classes = FittedMixture(profiles, log_shares[combinations])

        members = self._record_classes(solution, model, classes, everybody, answers)
        if prior:
            self.statistics_["log-posterior"] = solution.objective
        self._record_categorical(classes, profiles, everybody, answers)
        vcov = parameter_map = None
        if self._wants_errors:
            parameter_map = categorical_map(measurement, membership.design)
            matrices = self._information(
                for_errors(classes, parameter_map, everybody), parameter_map, members, everybody, answers
            )
            vcov = self._vcov(matrices, answers)
        self._record_intercept(profiles, parameter_map, vcov)
        self.probabilities_ = profiles.probabilities
        self.combination_shares_ = members.shares.reshape([grid.n_levels] * grid.n_factors)
        self._record_factors(ordinal, (slopes * signs)[:, order], vcov)
        self.n_supported_: int | None = None
        self.support_: pd.DataFrame | None = None
        if isinstance(measurement, InterceptLogit):
            self._record_support(measurement, state, order, everybody, answers)
        self.n_scores_ = grid.n_factors

    def _search_factors(
        self, ordinal: OrdinalLogit, membership: LogitShares, everybody: PatternSource, answers: Answers
    ) -> tuple[OrdinalLogit | InterceptLogit, Mixture, EMResult]:
        model = Mixture(ordinal, membership)
        # The M step costs as much as the E step of some hundreds of respondents.
        m_step = 40 * len(ordinal.margins) * len(ordinal.design)
        most = 64 if model.n_parameters < answers.n_respondents else 8
        if self._has_intercept:
            return self._search_with_intercept(
                ordinal, membership, everybody, lambda work: np.clip(np.sqrt(2e7 / (work + m_step)), 4, most)
            )
        solution = self._search(
            model, everybody, lambda work: np.clip(np.sqrt(2e8 / (work + m_step)), 4, most)
        )
        return ordinal, model, solution

    def _record_support(
        self,
        measurement: InterceptLogit,
        state: InterceptState,
        order: Ints,
        everybody: PatternSource,
        answers: Answers,
    ) -> None:
        columns = ["log-likelihood", "parameters", "BIC"]
        fits = []
        for k in range(len(order)):
            classes, n_parameters = with_factors(
                measurement, state, order[:k], self.n_levels, self.correlated, everybody
            )
            members = classify(classes, everybody)
            bic = criteria(members.log_likelihood, n_parameters, answers, members)["BIC"]
            fits.append([members.log_likelihood, n_parameters, bic])
        fits.append([self.statistics_[name] for name in columns])
        self.support_ = pd.DataFrame(fits, columns=columns).rename_axis("factors")
        self.n_supported_ = self.statistics_["supported factors"] = int(self.support_["BIC"].argmin())
        if not self.n_supported_:
            self.notes_.append(
                "The data support no factor: by BIC, how high each person answers is enough to account for "
                "the answers. Do not interpret the factors or their scores."
            )

    def _checked_grid(self, answers: Answers) -> FactorGrid:
        n_factors = check_dimensions(self.n_components, len(self.items_), answers.n_respondents)
        n_levels = check_count("n_levels", self.n_levels, 2)
        if n_levels**n_factors > MAX_COMBINATIONS:
            raise InputError(
                f"Too many dimensions: {n_factors} factors of {n_levels} levels have more than "
                f"{MAX_COMBINATIONS:,} combinations. Ask for fewer factors or levels."
            )
        return FactorGrid(n_factors, n_levels)

    def _record_factors(
        self, measurement: OrdinalLogit, slopes: Floats, vcov: ParameterCovariance | None
    ) -> None:
        grid, shares = self._grid, self.combination_shares_.ravel()
        factors = pd.Index([f"factor {f + 1}" for f in range(grid.n_factors)], name="factor")
        levels = [f"level {level + 1}" for level in range(grid.n_levels)]
        loadings = _loadings(measurement, self.probabilities_, shares)
        self.loadings_ = pd.DataFrame(loadings, self._item_index(), list(factors))
        self.slopes_, self.slope_errors_ = slope_tables(measurement, slopes, vcov, list(factors))
        self.level_shares_ = pd.DataFrame(np.tensordot(shares, grid.has_level, 1), factors, levels)
        self.statistics_["smallest class"] = float(self.level_shares_.min(axis=None))
        self.level_share_errors_ = None
        if vcov is not None:
            gradients = grid.has_level.reshape(len(shares), -1).T @ vcov.share_gradients
            self.level_share_errors_ = pd.DataFrame(
                vcov.errors(gradients).reshape(len(factors), -1), factors, levels
            )
        steps = np.array(
            [
                1 if nominal else item.size - 1
                for item, nominal in zip(self.items_, measurement.nominal, strict=True)
            ]
        )
        steep = (
            np.abs(slopes).max(axis=1) / steps[measurement.term_items] / (grid.n_levels - 1) > _DECISIVE_SLOPE
        )
        if decided := [self.items_[j].name for j in np.unique(measurement.term_items[steep])]:
            self.notes_.append(
                f"The solution is on the boundary: a factor rules out answers to {listed(decided)}, "
                "whose slopes tend to infinity. A prior of 1 avoids this."
            )

    @property
    def _grid(self) -> FactorGrid:
        return FactorGrid(self.combination_shares_.ndim, len(self.combination_shares_))

    def _profiles(self) -> CategoricalProfiles:
        return self._categorical_profiles(self.probabilities_)

    def _place(self, answers: Answers) -> Floats:
        shares = self.combination_shares_.ravel()
        posterior = self._profiles().forgiving_log_density(answers, shares * self.n_respondents_)
        posterior += np.log(np.maximum(shares, 1e-300))[:, None]
        to_posterior(posterior)
        return posterior.T @ self._grid.scores

    def _simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        combinations = draw_categories(self.combination_shares_.reshape(1, -1), answers.n_rows, rng)
        return self._profiles().draw(answers, combinations, rng)

    def _tables(self) -> dict[str, pd.DataFrame]:
        grid, shares, factors = self._grid, self.combination_shares_.ravel(), self.level_shares_.index
        tables = {
            "Fit": self._fit_table(),
            "Loadings": self.loadings_,
            "Shares of the levels": beside(self.level_shares_, self.level_share_errors_),
            "Slopes": beside(self.slopes_, self.slope_errors_),
        }
        tables |= self._intercept_table()
        if self.support_ is not None:
            tables["Fit with the leading factors"] = self.support_
        if self.correlated:
            scores = _standardised(grid.scores, shares)
            tables["Factor correlations"] = pd.DataFrame((scores.T * shares) @ scores, factors, list(factors))
        given_level = grid.has_level.reshape(len(shares), -1) * shares[:, None]
        names = [f"{factor}, {level}" for factor in factors for level in self.level_shares_.columns]
        probabilities = self.probabilities_.T @ given_level / given_level.sum(axis=0)
        tables["Answer probabilities"] = pd.DataFrame(probabilities, cell_index(self.items_), names)
        return tables | self._residual_table()

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        loadings = self.loadings_
        caption = "How strongly each item follows each factor, as a standardised regression weight."
        charts = [
            figures.loading_map(loadings.to_numpy(), list(loadings.index), list(loadings.columns), caption)
        ]
        if not brief:
            table = self._tables()["Answer probabilities"]
            charts.append(figures.answer_probabilities(table.to_numpy().T, self.items_, list(table.columns)))
        return charts


def _standardised(scores: Floats, shares: Floats) -> Floats:
    centred = scores - shares @ scores
    return centred / np.sqrt(shares @ centred**2 + 1e-300)


def _loadings(measurement: OrdinalLogit, probabilities: Floats, shares: Floats) -> Floats:
    """Items × factors, from the regression of each answer's indicator on the standardised factors."""
    scores = _standardised(measurement.design, shares)
    root = np.sqrt(shares)[:, None]
    weights = by_item(np.linalg.lstsq(scores * root, probabilities * root)[0], measurement.items)
    item_margins = by_item(shares @ probabilities, measurement.items)
    return np.array(
        [
            np.sqrt(cells**2 @ (1 / margin)) if nominal else cells @ _standardised(item.values, margin)
            for item, nominal, cells, margin in zip(
                measurement.items, measurement.nominal, weights, item_margins, strict=True
            )
        ]
    )
