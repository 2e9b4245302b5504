"""The graded response model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import column_signs, leading_axes
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.loadings import rotation_sentence, variance_sentence
from ordim.core.notes import Note, caution, muted
from ordim.core.options import OBLIQUE, Rotation, check_dimensions
from ordim.core.parallel import single_blas, thread_budget
from ordim.core.reversal import directions, marked_tables
from ordim.core.rotation import rotate
from ordim.core.seeds import generator
from ordim.core.stored import record
from ordim.core.summary import Summary
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput, informative_rows
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.estimators.base import LatentModel
from ordim.latent.fitting.assessment import (
    ERROR_NAMES,
    error_kind,
    likelihood_statistics,
    search_notes,
    table_statistics,
)
from ordim.latent.inference.statistics import is_complex_sample
from ordim.latent.mixture.fitted import with_codes
from ordim.latent.options import LatentTraitOptions, StandardErrors
from ordim.latent.output import figures, tables
from ordim.latent.output.trait_diagnostics import trait_diagnostics
from ordim.latent.output.trait_figures import information_curves, item_curves
from ordim.latent.output.trait_notes import (
    boundary_notes,
    is_identified,
    size_notes,
    support_notes,
    thin_notes,
)
from ordim.latent.results import LatentResult, RandomIntercept, numbered
from ordim.latent.trait.items import GradedItems
from ordim.latent.trait.model import answer_cells
from ordim.latent.trait.quadrature import MOST_GRID_DIMENSIONS, scoring_rule
from ordim.latent.trait.solver import (
    TraitFit,
    covering_sample,
    draw_answers,
    fit_traits,
    total_log_likelihood,
    trait_errors,
)
from ordim.survey.survey import Survey

MAX_DIMENSIONS = 20
_FIT_ROWS = 50_000
_FIT_CELLS = 2_500_000
# Answers × parameters up to which the observed information takes about a second.
_AFFORDABLE = 3e6
# The sum of squared loadings under which a trait is not rotated.
_VANISHED = 0.05


@record("LatentTrait")
class LatentTraitResult(LatentResult):
    """`oblique` says whether the traits may correlate. `n_jobs` threads do the scoring."""

    loadings: Floats
    slopes: Floats
    slope_errors: Floats | None
    intercepts: Floats
    intercept_errors: Floats | None
    factor_correlations: Floats
    oblique: bool
    n_jobs: int | None

    @property
    def variance_shares(self) -> Floats:
        return np.mean(self.loadings * (self.loadings @ self.factor_correlations), axis=0)

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return _by_trait(self, self.loadings)

    def graded_items(self, slopes: Floats) -> GradedItems:
        """The fitted items, with these slopes on the traits."""
        sizes, signs = np.array([item.size for item in self.labels.items]), directions(self.labels.items)
        if self.random_intercept is None:
            return GradedItems(sizes, slopes, self.intercepts)
        slopes = np.column_stack([slopes, self.random_intercept.slope * signs])
        return GradedItems(sizes, slopes, self.intercepts, signs)

    def independent(self) -> tuple[GradedItems, Floats]:
        """The items on independent traits, and the matrix that takes their dimensions to the scores."""
        root = np.linalg.cholesky(self.factor_correlations)
        items = self.graded_items(self.slopes @ root)
        return items, root @ np.eye(len(root), items.slopes.shape[1])

    def posterior(self, answers: Answers) -> tuple[Floats, Floats]:
        """The means and standard deviations of the traits."""
        items, root = self.independent()
        with thread_budget(self.n_jobs):
            found = items.posteriors(answer_cells(answers), scoring_rule(root.shape[1]))
        means = found.means @ root.T
        squares = np.sum(root @ found.second_moments * root, axis=2)
        return means, np.sqrt(np.maximum(squares - means**2, 0))

    def place(self, answers: Answers) -> Floats:
        return self.posterior(answers)[0]

    def simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        return with_codes(answers, draw_answers(self.independent()[0], answers, rng))


def _by_trait(fit: LatentTraitResult, values: Floats | None) -> pd.DataFrame:
    return tables.labelled(values, fit.labels.item_index, "trait")


def _by_threshold(fit: LatentTraitResult, values: Floats | None) -> Any:
    index = tables.cell_index(fit.labels.items)[fit.graded_items(fit.slopes).upper_cells]
    return None if values is None else pd.Series(values, index, name="intercept", copy=True)


class LatentTrait(LatentTraitOptions, LatentModel[LatentTraitResult]):
    """Samejima's graded response model: P(answer ≥ m) = logistic(slopes · θ + intercept m).

    The traits θ are standard normal, and the scores are their posterior means (EAP). A missing answer
    leaves the likelihood. Integrals are adapted to each respondent's posterior: a Gauss-Hermite grid
    up to three dimensions, and a random spherical-radial rule beyond.

    Attributes
    ----------
    slopes_, slope_errors_ : DataFrame
        Items × traits in logits, and the standard errors (None if not computed).
    intercepts_, intercept_errors_ : Series
        For each answer but an item's first: the log odds, at θ = 0, of that answer or a higher one.
    loadings_ : DataFrame
        The slopes as standardised factor loadings, taking 1.702 logits for one probit. The random
        intercept counts towards an item's variance.
    factor_correlations_ : DataFrame
    random_intercept_slope_, random_intercept_error_ : float or None
        The random intercept's slope, which is its standard deviation in logits, and the standard error.
    n_supported_ : int or None
        How many of the traits the data support, by BIC against models with fewer. None if the model is
        unidentified, if `max_iter` is under 30, or for several traits without a random intercept at a `tol`
        of 1e-3 or more.
    log_likelihood_error_ : float
        How far `log_likelihood_` may be from the exact integral. On a grid it is the change from a grid
        half as fine. Beyond three dimensions it is a Monte Carlo standard error.
    log_likelihood_, n_parameters_, statistics_
        See `LatentModel`.

    Examples
    --------
    >>> model = LatentTrait(n_components=2, rotation="oblimin").fit(answers)  # doctest: +SKIP
    >>> scores, errors = model.transform(answers), model.score_errors(answers)  # doctest: +SKIP
    """

    title = "Graded response model"
    prefix = "latent_trait"

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)
    slopes_ = Fitted(lambda fit: _by_trait(fit, fit.slopes))
    slope_errors_ = Fitted(lambda fit: _by_trait(fit, fit.slope_errors))
    intercepts_ = Fitted[pd.Series](lambda fit: _by_threshold(fit, fit.intercepts))
    intercept_errors_ = Fitted[pd.Series | None](lambda fit: _by_threshold(fit, fit.intercept_errors))
    n_supported_ = Fitted[int | None]()
    log_likelihood_error_ = Fitted[float](lambda fit: fit.statistics["error of the log-likelihood"])

    @property
    def factor_correlations_(self) -> pd.DataFrame:
        traits = pd.Index(numbered("trait", self.n_scores_), name="trait")
        return tables.labelled(self.result_.factor_correlations, traits, "trait")

    def score_errors(self, X: Any) -> Floats:
        """The posterior standard deviation of each score that `transform` gives; NaN for a blank row."""
        with single_blas():
            answers = self._read_new(X)
            errors = np.concatenate([self.result_.posterior(chunk)[1] for chunk in answers.chunks()])
        errors[answers.n_answered == 0] = np.nan
        return errors

    def fitted_errors(self, X: Any) -> Floats:
        with muted():  # Reading the same answers for their scores has said it all.
            return self.score_errors(X)

    def diagnostics(self, X: Any) -> Summary | None:
        """C2, marginal reliability, item fit, local dependence and test information, on the fitted answers.

        A `Survey` brings its weights and design. None if the answers support no trait.
        """
        if not (fit := self.result_).identified or fit.n_supported == 0:
            return None
        with single_blas():
            answers = self._read_new(X)
            if isinstance(X, Survey):
                answers = replace(X.coded(), codes=answers.codes, items=answers.items)
            tables, notes = trait_diagnostics(
                fit.graded_items(fit.slopes), *fit.independent(), informative_rows(answers)
            )
        return Summary("Item response diagnostics", marked_tables(tables, self._reversed), notes)

    def estimate(self, given: FitInput, for_test: bool = False) -> LatentTraitResult:
        with thread_budget(self.n_jobs):
            return _estimate(self, given, for_test)

    def _model_sentences(self) -> str:
        return (
            "The items had cumulative logits on standard normal traits, whose posterior means are the "
            f"scores. {rotation_sentence(self.rotation, self.n_scores_)}"
        ).strip()

    def how_well(self) -> str:
        return variance_sentence(self.result_.variance_shares.sum(), "the responses that underlie the items")

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit, errors = self.result_, self.intercept_errors_
        intercepts = tables.beside(self.intercepts_.to_frame(), None if errors is None else errors.to_frame())
        if self.n_scores_ == 1 and fit.n_supported != 0:
            slopes = np.repeat(fit.slopes[:, 0], [item.size - 1 for item in self.items_])
            intercepts["threshold"] = -fit.intercepts / np.where(slopes != 0, slopes, np.nan)
        communalities = np.sum(fit.loadings @ fit.factor_correlations * fit.loadings, axis=1)
        found = {"Fit": tables.fit_table(fit), "Loadings": self.loadings_.assign(communality=communalities)}
        if self.n_scores_ > 1 and fit.oblique:
            found["Trait correlations"] = self.factor_correlations_
        if level := fit.random_intercept:
            standardised = level.slope / fit.independent()[0].spreads
            found["Loadings"]["random intercept"] = directions(self.items_) * standardised
            share = np.mean(standardised**2)
            row = {"slope": level.slope, "SE": level.error, "share of the items' variance": share}
            table = pd.DataFrame(row, pd.Index(["cumulative log odds"], name="one SD of level"))
            found["Response style"] = table.dropna(axis=1)
        return found | {"Slopes": tables.beside(self.slopes_, self.slope_errors_), "Intercepts": intercepts}

    def _charts(self, answers: Answers | None) -> list[Chart]:
        loadings = figures.loading_map(self.loadings_, "trait, as a standardised factor loading")
        items = self.result_.graded_items(self.result_.slopes)
        return [loadings, *item_curves(items, self.items_), information_curves(items, self.items_)]


def _estimate(options: LatentTraitOptions, given: FitInput, for_test: bool) -> LatentTraitResult:
    answers, rng = given.answers, generator(options.random_state)
    n_traits = check_dimensions(options.n_components, len(answers.items), answers.n_respondents)
    if n_traits > MAX_DIMENSIONS:
        raise InputError(f"Too many dimensions: {n_traits}. Ask for {MAX_DIMENSIONS} or fewer.")
    everybody = ResponsePatterns.plain(answers).merged()
    size = min(_FIT_ROWS, max(5000, _FIT_CELLS // len(answers.items)))
    sample = covering_sample(everybody, size, rng)
    fit = fit_traits(sample, everybody, options, rng)
    items, identified = fit.items, is_identified(fit.items)
    keeps_rows = for_test and is_complex_sample(answers) and sample is everybody
    n_supported = fit.n_supported if identified else None
    statistics = _statistics(fit, answers, n_supported)
    loadings, correlations, turning = _rotated(items, options.rotation, fit.n_kept)
    boundary = boundary_notes(items, answers.names)
    notes = []
    if sample is not everybody:
        text = f"The items were fitted to a sample of {size:,} respondents."
        notes.append(Note("sampled-fit", f"{text} The likelihood and the scores are everybody's."))
    notes += search_notes(fit.solution) + turning + support_notes(items, n_supported)
    notes += size_notes(items, answers.n_respondents) + boundary + thin_notes(answers) * (n_supported != 0)
    errors, is_regular = None, identified and not boundary and n_supported != 0
    if is_regular and n_traits == 1 and options.standard_errors != "none":
        errors, kind = _errors(fit, options.standard_errors, is_complex_sample(answers))
        if kind:
            statistics["standard errors"] = kind
        else:
            text = "The information matrix is singular, so there are no standard errors."
            notes.append(caution("singular-information", text))
    level = RandomIntercept(items.level_slope, errors.level_slope if errors else None)
    return LatentTraitResult(
        labels=given.labels(n_traits),
        n_respondents=answers.n_respondents,
        notes=tuple(notes),
        n_supported=n_supported,
        statistics=statistics,
        converged=fit.solution.converged,
        n_iter=fit.solution.n_passes,
        identified=identified,
        random_intercept=level if options.random_intercept else None,
        row_fit=(everybody, fit.log_likelihoods) if keeps_rows else None,
        loadings=loadings,
        slopes=loadings * items.spreads[:, None],
        slope_errors=errors.trait_slopes if errors else None,
        intercepts=items.intercepts,
        intercept_errors=errors.intercepts if errors else None,
        factor_correlations=correlations,
        oblique=options.rotation in OBLIQUE,
        n_jobs=options.n_jobs,
    )


def _statistics(fit: TraitFit, answers: Answers, n_supported: int | None) -> dict[str, Any]:
    log_likelihood, error = total_log_likelihood(fit)
    n_parameters, on_grid = fit.items.n_free, fit.items.slopes.shape[1] <= MOST_GRID_DIMENSIONS
    of_rows = (lambda _: fit.log_likelihoods) if fit.rows is fit.everybody else None
    n_steadied = int(np.count_nonzero(np.broadcast_to(fit.model.prior, len(answers.items))))
    return {
        **likelihood_statistics(log_likelihood, n_parameters, answers),
        **table_statistics(fit.everybody, answers, n_parameters, of_rows),
        "integration": "adaptive grid" if on_grid else "adaptive spherical-radial rule",
        "quadrature points": len(fit.model.rule.weights),
        "error of the log-likelihood": error,
        **({} if n_supported is None else {"traits supported": n_supported}),
        **({"items with a prior": n_steadied} if n_steadied else {}),
    }


def _rotated(
    items: GradedItems, rotation: Rotation, n_supported: int | None
) -> tuple[Floats, Floats, list[Note]]:
    """The loadings, the traits' correlations, and a note if the rotation did not converge."""
    loadings = items.trait_slopes / items.spreads[:, None]
    strengths, axes = leading_axes(loadings.T @ loadings)
    loadings = loadings @ axes * column_signs(loadings @ axes)
    # An oblique rotation would blow up a trait that has all but vanished.
    n_turned = max(1, int(np.sum(strengths > _VANISHED)))
    if items.signs is not None and n_supported is not None:
        # Surplus traits come last, and their noise stays out of the others.
        n_turned = min(n_turned, max(1, n_supported))
    rotated = rotate(loadings[:, :n_turned], rotation)
    correlations = np.eye(items.n_traits)
    correlations[:n_turned, :n_turned] = rotated.correlations
    text = f"The {rotation} rotation did not converge. Try another, or fewer traits."
    notes = [caution("unfinished-rotation", text)] * (not rotated.converged)
    return np.hstack([rotated.pattern, loadings[:, n_turned:]]), correlations, notes


def _errors(fit: TraitFit, asked: StandardErrors, is_complex: bool) -> tuple[GradedItems | None, str]:
    """The standard errors, and their name in the table of fit, which is empty if they do not exist."""
    n_parameters, kind = fit.items.n_free, error_kind(asked, is_complex)
    # Passes take about three times as long with a random intercept.
    cost = fit.rows.answers.codes.size * n_parameters * (1 if fit.items.signs is None else 3)
    if asked == "auto" and cost > _AFFORDABLE:
        kind = "outer"
        # The outer product overstates errors unless the respondents far outnumber the parameters.
        if fit.rows.n_rows < 10 * n_parameters:
            return None, "on request"
    errors = trait_errors(fit, kind)
    return errors, ERROR_NAMES[kind] if errors else ""
