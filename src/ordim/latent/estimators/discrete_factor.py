"""The discrete factor model."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import column_signs
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.options import check_dimensions
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput
from ordim.latent.data.cells import margins
from ordim.latent.estimators.base import LatentModel, nominal_names, residual_matrix, response_words
from ordim.latent.fitting.assessment import (
    Assessment,
    assess,
    pair_residuals,
    slope_fields,
    with_errors,
    with_table_fit,
)
from ordim.latent.fitting.search import MixtureProblem, MixtureSolution, pose, search, search_with_intercept
from ordim.latent.inference.statistics import classify, criteria
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.dispatch import categorical_map, fitted_profiles
from ordim.latent.intercept.factor_support import with_factors
from ordim.latent.mixture.factor_grid import FactorGrid
from ordim.latent.mixture.fitted import FittedMixture, draw_categories
from ordim.latent.mixture.membership import LogitShares
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.mixture.posterior import to_posterior
from ordim.latent.options import DiscreteFactorOptions
from ordim.latent.output import figures, tables
from ordim.latent.results import LatentResult, numbered

MAX_COMBINATIONS = 1024
# A factor that moves the log odds of an item's ends this far decides the answer.
_DECISIVE_SLOPE = 12.0
_SUPPORT = ["log-likelihood", "parameters", "BIC"]
_NO_FACTOR = caution(
    "no-dimension",
    "The data support no factor: by BIC, how high each person answers is enough to account for the answers. "
    "Do not interpret the factors or their scores.",
)


@record("DiscreteFactor")
class DiscreteFactorResult(LatentResult):
    """`support` has the likelihood, the parameters and the BIC with each number of the leading factors."""

    probabilities: Floats
    combination_shares: Floats
    level_share_errors: Floats | None
    loadings: Floats
    nominal: tuple[bool, ...]
    slopes: Floats
    slope_errors: Floats | None
    bivariate_residuals: Floats | None
    correlated: bool
    support: tuple[tuple[float, int, float], ...] = ()

    @property
    def grid(self) -> FactorGrid:
        return FactorGrid(self.combination_shares.ndim, len(self.combination_shares))

    @property
    def level_shares(self) -> Floats:
        return np.tensordot(self.combination_shares.ravel(), self.grid.has_level, 1)

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return tables.labelled(self.loadings, self.labels.item_index, "factor")

    def place(self, answers: Answers) -> Floats:
        shares, profiles = self.combination_shares.ravel(), self.categorical_profiles(self.probabilities)
        posterior = profiles.forgiving_log_density(answers, shares * self.n_respondents)
        posterior += np.log(np.maximum(shares, 1e-300))[:, None]
        to_posterior(posterior)
        return posterior.T @ self.grid.scores

    def simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        combinations = draw_categories(self.combination_shares.reshape(1, -1), answers.n_rows, rng)
        return self.categorical_profiles(self.probabilities).draw(answers, combinations, rng)


def _by_term(fit: DiscreteFactorResult, values: Floats | None) -> pd.DataFrame:
    return tables.labelled(values, tables.slope_index(fit.labels.items, fit.nominal), "factor")


def _by_level(fit: DiscreteFactorResult, values: Floats | None) -> pd.DataFrame:
    return tables.labelled(values, pd.Index(numbered("factor", fit.grid.n_factors), name="factor"), "level")


class DiscreteFactor(DiscreteFactorOptions, LatentModel[DiscreteFactorResult]):
    """Factors with a few ordered levels each, scored evenly from 0 to 1.

    P(answer m) ∝ exp(α_m + m·Σ β_f·v_f) for a respondent with the factor scores v. The scores that
    `transform` gives are posterior means. Factors are sorted by the variance that they explain, and run
    so that their large loadings are positive. A missing answer leaves the likelihood.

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
    bivariate_residuals_, log_likelihood_, n_parameters_, statistics_, random_intercept_slope_
        As in `LatentClass`.

    Examples
    --------
    >>> model = DiscreteFactor(n_components=3).fit(answers)  # doctest: +SKIP
    >>> model.loadings_  # doctest: +SKIP
    """

    title = "Discrete factor model"
    prefix = "dfactor"

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)
    slopes_ = Fitted(lambda fit: _by_term(fit, fit.slopes))
    slope_errors_ = Fitted(lambda fit: _by_term(fit, fit.slope_errors))
    level_shares_ = Fitted(lambda fit: _by_level(fit, fit.level_shares))
    level_share_errors_ = Fitted(lambda fit: _by_level(fit, fit.level_share_errors))
    combination_shares_ = Fitted[Floats]()
    probabilities_ = Fitted[Floats]()
    n_supported_ = Fitted[int | None]()
    support_ = Fitted(
        lambda fit: (
            pd.DataFrame(fit.support, columns=_SUPPORT).rename_axis("factors") if fit.support else None
        )
    )
    bivariate_residuals_ = Fitted(residual_matrix)

    def _nominal_items(self, items: Sequence[Item]) -> set[str]:
        return nominal_names(self, [item.name for item in items])

    def estimate(self, given: FitInput, for_test: bool = False) -> DiscreteFactorResult:
        answers, named = given.answers, nominal_names(self, given.columns)
        grid, problem = _checked_grid(self, answers), pose(self, self.title, given, for_test)
        pseudo_count, nominal = self.prior / len(grid.levels), [name in named for name in answers.names]
        membership = LogitShares(
            grid.share_design(self.correlated), np.ones(1), pseudo_count / answers.n_respondents
        )
        ordinal = OrdinalLogit(answers.items, nominal, grid.scores, margins(answers), pseudo_count)
        solution = _search(problem, ordinal, membership)

        measurement = cast(OrdinalLogit | InterceptLogit, solution.model.measurement)
        share_parameters, state = solution.unpack()
        log_shares = membership.log_shares(share_parameters, np.ones((1, 1)))[0]
        probabilities = fitted_profiles(measurement, state, np.arange(len(grid.levels))).probabilities
        loadings = _loadings(ordinal, probabilities, np.exp(log_shares[:, 0]))
        slopes = measurement.slopes(state)
        signs = column_signs(slopes if all(nominal) else loadings[np.logical_not(nominal)])
        order = np.argsort(-np.sum(loadings**2, axis=0), kind="stable")
        combinations = grid.relabelled(order, signs)
        profiles = fitted_profiles(measurement, state, combinations)

        fit = assess(problem, solution, FittedMixture(profiles, log_shares[combinations]))
        fit = with_table_fit(fit, self.prior)
        fit = with_errors(fit, lambda: categorical_map(measurement, membership.design))

        shares, errors = fit.members.shares, None
        rarest = {"smallest class": float(np.tensordot(shares, grid.has_level, 1).min())}
        fit = fit.adding(*_boundary_notes(ordinal, slopes, grid), statistics=rarest)
        if fit.vcov is not None:
            gradients = grid.has_level.reshape(len(shares), -1).T @ fit.vcov.share_gradients
            errors = fit.vcov.errors(gradients).reshape(grid.n_factors, -1)
        support: dict[str, Any] = {}
        if isinstance(measurement, InterceptLogit):
            fit, support = _with_support(fit, measurement, order, self)
        return DiscreteFactorResult(
            **fit.result_fields(),
            **slope_fields(fit, ordinal, (slopes * signs)[:, order]),
            **support,
            labels=given.labels(grid.n_factors),
            probabilities=profiles.probabilities,
            combination_shares=shares.reshape([grid.n_levels] * grid.n_factors),
            level_share_errors=errors,
            loadings=_loadings(ordinal, profiles.probabilities, shares),
            bivariate_residuals=pair_residuals(fit, profiles),
            correlated=bool(self.correlated),
        )

    def _model_sentences(self) -> str:
        related = f", and the factors were {'correlated' if self.correlated else 'independent'}" * (
            self.n_scores_ > 1
        )
        return (
            f"Each factor had {self.n_levels} ordered levels{related}. The items had "
            f"{response_words(self.response)}."
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit, shares, factors = self.result_, self.combination_shares_.ravel(), self.level_shares_.index
        found = {
            "Fit": tables.fit_table(fit),
            "Loadings": self.loadings_,
            "Shares of the levels": tables.beside(self.level_shares_, self.level_share_errors_),
            "Slopes": tables.beside(self.slopes_, self.slope_errors_),
            **tables.intercept_tables(fit),
        }
        if (support := self.support_) is not None:
            found["Fit with the leading factors"] = support
        if fit.correlated:
            scores = _standardised(fit.grid.scores, shares)
            found["Factor correlations"] = tables.labelled((scores.T * shares) @ scores, factors, "factor")
        given_level = fit.grid.has_level.reshape(len(shares), -1) * shares[:, None]
        names = [f"{factor}, {level}" for factor in factors for level in numbered("level", fit.grid.n_levels)]
        probabilities = fit.probabilities.T @ given_level / given_level.sum(axis=0)
        found["Answer probabilities"] = pd.DataFrame(probabilities, tables.cell_index(self.items_), names)
        return found | tables.residual_tables(fit, fit.bivariate_residuals)

    def _charts(self, answers: Answers | None) -> list[Chart]:
        table = self._tables()["Answer probabilities"]
        return [
            figures.loading_map(self.loadings_, "factor, as a standardised regression weight"),
            figures.answer_probabilities(table.to_numpy().T, self.items_, list(table.columns)),
        ]


def _checked_grid(options: DiscreteFactorOptions, answers: Answers) -> FactorGrid:
    n_factors = check_dimensions(options.n_components, len(answers.items), answers.n_respondents)
    if (n_levels := int(options.n_levels)) ** n_factors > MAX_COMBINATIONS:
        raise InputError(
            f"Too many dimensions: {n_factors} factors of {n_levels} levels have more than "
            f"{MAX_COMBINATIONS:,} combinations. Ask for fewer factors or levels."
        )
    return FactorGrid(n_factors, n_levels)


def _search(problem: MixtureProblem, ordinal: OrdinalLogit, membership: LogitShares) -> MixtureSolution:
    model = Mixture(ordinal, membership)
    # The M step costs as much as the E step of some hundreds of respondents.
    m_step = 40 * len(ordinal.margins) * len(ordinal.design)
    most = 64 if model.n_parameters < problem.answers.n_respondents else 8
    if problem.options.random_intercept:
        return search_with_intercept(
            problem, ordinal, membership, lambda work: np.clip(np.sqrt(2e7 / (work + m_step)), 4, most)
        )
    return search(problem, model, lambda work: np.clip(np.sqrt(2e8 / (work + m_step)), 4, most))


def _with_support(
    fit: Assessment, measurement: InterceptLogit, order: Ints, options: DiscreteFactorOptions
) -> tuple[Assessment, dict[str, Any]]:
    """Judge how many of the factors, in this order, add to the random intercept."""
    rows, state, fits = fit.problem.rows, fit.solution.unpack()[1], []
    for k in range(len(order)):
        classes, n_parameters = with_factors(
            measurement, state, order[:k], options.n_levels, options.correlated, rows
        )
        members = classify(classes, rows)
        bic = criteria(members.log_likelihood, n_parameters, fit.problem.answers, members)["BIC"]
        fits.append((members.log_likelihood, n_parameters, bic))
    support = (*fits, tuple(fit.statistics[name] for name in _SUPPORT))
    best = int(np.nanargmin([bic for *_, bic in support]))
    fit = fit.adding(*[_NO_FACTOR] * (not best), statistics={"supported factors": best})
    return fit, {"support": support, "n_supported": best}


def _boundary_notes(ordinal: OrdinalLogit, slopes: Floats, grid: FactorGrid) -> list[Note]:
    steps = np.where(ordinal.nominal, 1, ordinal.sizes - 1)[ordinal.term_items]
    steep = np.abs(slopes).max(axis=1) / steps / (grid.n_levels - 1) > _DECISIVE_SLOPE
    if not (decided := [ordinal.items[j].name for j in np.unique(ordinal.term_items[steep])]):
        return []
    text = (
        f"The solution is on the boundary: a factor rules out answers to {listed(decided)}, whose slopes "
        "tend to infinity. `prior=1` avoids this."
    )
    return [caution("on-boundary", text)]


def _standardised(scores: Floats, shares: Floats) -> Floats:
    centred = scores - shares @ scores
    return centred / np.sqrt(shares @ centred**2 + 1e-300)


def _loadings(measurement: OrdinalLogit, probabilities: Floats, shares: Floats) -> Floats:
    """Items × factors, from the regression of each answer's indicator on the standardised factors."""
    scores = _standardised(measurement.design, shares)
    root = np.sqrt(shares)[:, None]
    weights = tables.split_cells(np.linalg.lstsq(scores * root, probabilities * root)[0], measurement.items)
    item_margins = tables.split_cells(shares @ probabilities, measurement.items)
    return np.array(
        [
            np.sqrt(cells**2 @ (1 / margin)) if nominal else cells @ _standardised(item.values, margin)
            for item, nominal, cells, margin in zip(
                measurement.items, measurement.nominal, weights, item_margins, strict=True
            )
        ]
    )
