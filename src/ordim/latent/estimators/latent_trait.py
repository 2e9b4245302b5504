"""The graded response model."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import column_signs, leading_axes
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.options import check_choice, check_count, check_dimensions, generator
from ordim.core.parallel import single_blas, thread_budget
from ordim.core.rotation import Rotation, rotate
from ordim.core.stored import Field, stored
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.estimators.base import ERROR_NAMES, LatentModel, StandardErrors
from ordim.latent.inference.information import ErrorKind
from ordim.latent.inference.statistics import is_weighted
from ordim.latent.mixture.fitted import with_codes
from ordim.latent.output import figures
from ordim.latent.output.item_tables import beside, cell_index
from ordim.latent.output.trait_figures import information_curves, item_curves
from ordim.latent.output.trait_notes import (
    boundary_notes,
    is_identified,
    size_notes,
    support_notes,
    thin_notes,
)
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

MAX_DIMENSIONS = 20
_MOST_PASSES = 500
_FIT_ROWS = 50_000
_FIT_CELLS = 2_500_000
# Answers × parameters up to which the observed information takes about a second.
_AFFORDABLE = 3e6
# The sum of squared loadings under which a trait is not rotated.
_VANISHED = 0.05


class LatentTrait(LatentModel):
    """Samejima's graded response model: P(answer ≥ m) = logistic(slopes · θ + intercept m).

    The traits θ are standard normal, and the scores are their posterior means (EAP). A missing answer
    leaves the likelihood. Integrals are adapted to each respondent's posterior: a Gauss-Hermite grid
    up to three dimensions, and a random spherical-radial rule beyond.

    Parameters
    ----------
    n_components : int
        The number of traits, at most 20.
    rotation : {"varimax", "quartimax", "equamax", "promax", "oblimin", "none"}
        How the loadings are turned. "none" leaves them on their principal axes.
    random_intercept : bool
        Whether to take out how high each person answers. This adds a normal variable that is uncorrelated
        with the traits, has one slope for all items (negated in a reversed item), and gets no score.
    n_points : int or "auto"
        About how many quadrature points each respondent gets in the fit. "auto" starts with 32, 81 and
        125 in one to three dimensions and 6 for each dimension beyond, and adds more if those prove rough.
    max_iter : int or "auto"
        The most passes over the data. "auto" is 500.
    tol : float
        The change in log-likelihood for each respondent at which the fit stops.
    standard_errors : {"auto", "observed", "sandwich", "outer", "none"}
        The kind of standard errors, for one trait. "auto" is "observed" where that takes about a
        second at most, and else "outer". With survey weights every kind is a sandwich.
    random_state : int, Generator or None
        The seed of the random starts and rule, and of the sample that stands in for a very large survey.
    n_jobs : int or None
        The number of threads. None is every core. The results do not depend on it.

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

    _title = "Graded response model"
    _size_option = "n_components"
    random_intercept_error_: float | None
    _stored = stored(
        "loadings_",
        "slopes_",
        "slope_errors_",
        "intercepts_",
        "intercept_errors_",
        "factor_correlations_",
        "log_likelihood_error_",
        Field("random_intercept_slope_", in_format_1=None),
        Field("random_intercept_error_", in_format_1=None),
        Field("n_supported_", in_format_1=None),
    )

    def __init__(
        self,
        n_components: int = 1,
        *,
        rotation: Rotation = "varimax",
        random_intercept: bool = False,
        n_points: int | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        tol: float = 1e-6,
        standard_errors: StandardErrors = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.random_intercept = random_intercept
        self.n_points = n_points
        self.max_iter = max_iter
        self.tol = tol
        self.standard_errors = standard_errors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def score_errors(self, X: Any) -> Floats:
        """The posterior standard deviation of each score that `transform` gives; NaN for a blank row."""
        with single_blas():
            answers = self._read_new(X)
            errors = np.concatenate([self._posterior(chunk)[1] for chunk in answers.chunks()])
        errors[answers.n_answered == 0] = np.nan
        return errors

    @property
    def _prefix(self) -> str:
        return "latent_trait"

    def _fit(self, answers: Answers) -> None:
        with thread_budget(self.n_jobs):
            self._fit_traits(answers)

    def _fit_traits(self, answers: Answers) -> None:
        n_traits, n_points = self._checked_options(answers)
        rng, everybody = generator(self.random_state), ResponsePatterns.plain(answers).merged()
        size = min(_FIT_ROWS, max(5000, _FIT_CELLS // len(self.items_)))
        sample = covering_sample(everybody, size, rng)
        signs = self._signs if self.random_intercept else None
        fit = fit_traits(
            sample, n_traits, signs, n_points, rng, tol=self.tol, max_iter=self._max_iter or _MOST_PASSES
        )
        if sample is not everybody:
            self.notes_.append(
                f"The items were fitted to a sample of {size:,} respondents. The likelihood and the scores "
                "are everybody's."
            )
        log_likelihood, self.log_likelihood_error_ = total_log_likelihood(fit, sample, everybody)
        self._record_fit(fit.solution, log_likelihood, fit.items.n_free, answers)
        self._record_table_fit(
            everybody, answers, (lambda _: fit.log_likelihoods) if sample is everybody else None
        )
        on_grid = fit.items.slopes.shape[1] <= MOST_GRID_DIMENSIONS
        self.statistics_ |= {
            "integration": "adaptive grid" if on_grid else "adaptive spherical-radial rule",
            "quadrature points": len(fit.model.rule.weights),
            "error of the log-likelihood": self.log_likelihood_error_,
        }
        self._record_items(fit.items, fit.n_supported)
        regular = self._record_verdicts(fit, answers)
        self.slope_errors_ = self.intercept_errors_ = self.random_intercept_error_ = None
        if regular and n_traits == 1 and self.standard_errors != "none":
            self._record_errors(fit, sample, is_weighted(answers) and sample is everybody)
        self.n_scores_ = n_traits

    @property
    def _signs(self) -> Floats:
        """A response style acts on the scale as people saw it."""
        return np.array([-1.0 if item.reversed else 1.0 for item in self.items_])

    def _checked_options(self, answers: Answers) -> tuple[int, int | None]:
        self._check_shared_options()
        check_choice("rotation", self.rotation, Rotation)
        if not isinstance(self.random_intercept, bool | np.bool_):
            raise InputError(f"random_intercept is {self.random_intercept!r}, and must be True or False.")
        n_traits = check_dimensions(self.n_components, len(self.items_), answers.n_respondents)
        if n_traits > MAX_DIMENSIONS:
            raise InputError(f"Too many dimensions: {n_traits}. Ask for {MAX_DIMENSIONS} or fewer.")
        if self.n_points == "auto":
            return n_traits, None
        if check_count("n_points", self.n_points, 3) > 10_000:
            raise InputError(f"n_points is {self.n_points}, and must be 10,000 or fewer.")
        return n_traits, int(self.n_points)

    def _record_items(self, items: GradedItems, n_supported: int | None) -> None:
        spreads = items.spreads[:, None]
        loadings = items.trait_slopes / spreads
        strengths, axes = leading_axes(loadings.T @ loadings)
        loadings = loadings @ axes * column_signs(loadings @ axes)
        # An oblique rotation would blow up a trait that has all but vanished.
        n_turned = max(1, int(np.sum(strengths > _VANISHED)))
        if items.signs is not None and n_supported is not None:
            # Surplus traits come last, and their noise stays out of the others.
            n_turned = min(n_turned, max(1, n_supported))
        rotated = rotate(loadings[:, :n_turned], self.rotation)
        pattern = np.hstack([rotated.pattern, loadings[:, n_turned:]])
        correlations = np.eye(items.n_traits)
        correlations[:n_turned, :n_turned] = rotated.correlations
        if not rotated.converged:
            self.notes_.append(
                f"The {self.rotation} rotation did not converge. Try another, or fewer traits."
            )
        traits = [f"trait {k + 1}" for k in range(loadings.shape[1])]
        self.loadings_ = pd.DataFrame(pattern, self._item_index(), traits)
        self.slopes_ = self.loadings_ * spreads
        self.factor_correlations_ = pd.DataFrame(correlations, pd.Index(traits, name="trait"), traits)
        self.intercepts_ = pd.Series(
            items.intercepts, cell_index(self.items_)[items.upper_cells], name="intercept"
        )
        self.random_intercept_slope_ = None if items.signs is None else items.level_slope

    def _record_verdicts(self, fit: TraitFit, answers: Answers) -> bool:
        """Say what the data can bear. Returns whether the estimates are regular enough to have errors."""
        self.identified_ = is_identified(fit.items)
        self.n_supported_ = fit.n_supported if self.identified_ else None
        if self.n_supported_ is not None:
            self.statistics_["traits supported"] = self.n_supported_
        if n_steadied := np.count_nonzero(np.broadcast_to(fit.model.prior, len(self.items_))):
            self.statistics_["items with a prior"] = int(n_steadied)
        boundary = boundary_notes(fit.items, answers.names)
        self.notes_ += support_notes(fit.items, self.n_supported_)
        self.notes_ += size_notes(fit.items, self.n_respondents_) + boundary
        if self.n_supported_ == 0:
            return False
        self.notes_ += thin_notes(answers)
        return self.identified_ and not boundary

    def _record_errors(self, fit: TraitFit, rows: ResponsePatterns, weighted: bool) -> None:
        n_parameters = fit.items.n_free
        # Passes take about three times as long with a random intercept.
        cost = rows.answers.codes.size * n_parameters * (1 if fit.items.signs is None else 3)
        kind: ErrorKind = self._error_kind(weighted)
        if self.standard_errors == "auto" and cost > _AFFORDABLE:
            kind = "outer"
            # The outer product overstates errors unless the respondents far outnumber the parameters.
            if rows.n_rows < 10 * n_parameters:
                self.statistics_["standard errors"] = "on request"
                return
        errors = trait_errors(fit, rows, kind)
        if errors is None:
            self.notes_.append("The information matrix is singular, so there are no standard errors.")
            return
        self.statistics_["standard errors"] = ERROR_NAMES[kind]
        self.slope_errors_ = pd.DataFrame(errors.trait_slopes, self.slopes_.index, self.slopes_.columns)
        self.intercept_errors_ = pd.Series(errors.intercepts, self.intercepts_.index, name="intercept")
        self.random_intercept_error_ = None if errors.signs is None else errors.level_slope

    def _items(self, slopes: Floats) -> GradedItems:
        """The fitted items, with these slopes on the traits."""
        sizes, intercepts = np.array([item.size for item in self.items_]), self.intercepts_.to_numpy()
        if self.random_intercept_slope_ is None:
            return GradedItems(sizes, slopes, intercepts)
        slopes = np.column_stack([slopes, self.random_intercept_slope_ * self._signs])
        return GradedItems(sizes, slopes, intercepts, self._signs)

    def _independent(self) -> tuple[GradedItems, Floats]:
        """The items on independent traits, and the matrix that takes their dimensions to the scores."""
        root = np.linalg.cholesky(self.factor_correlations_.to_numpy())
        items = self._items(self.slopes_.to_numpy() @ root)
        return items, root @ np.eye(len(root), items.slopes.shape[1])

    def _posterior(self, answers: Answers) -> tuple[Floats, Floats]:
        items, root = self._independent()
        with thread_budget(self.n_jobs):
            found = items.posteriors(answer_cells(answers), scoring_rule(root.shape[1]))
        means = found.means @ root.T
        squares = np.sum(root @ found.second_moments * root, axis=2)
        return means, np.sqrt(np.maximum(squares - means**2, 0))

    def _place(self, answers: Answers) -> Floats:
        return self._posterior(answers)[0]

    def _simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        return with_codes(answers, draw_answers(self._independent()[0], answers, rng))

    def _tables(self) -> dict[str, pd.DataFrame]:
        loadings, correlations = self.loadings_, self.factor_correlations_
        communalities = np.sum(loadings.to_numpy() @ correlations.to_numpy() * loadings.to_numpy(), axis=1)
        errors = None if self.intercept_errors_ is None else self.intercept_errors_.to_frame()
        intercepts = beside(self.intercepts_.to_frame(), errors)
        if self.n_scores_ == 1 and self.n_supported_ != 0:
            slopes = np.repeat(self.slopes_.to_numpy()[:, 0], [item.size - 1 for item in self.items_])
            intercepts["threshold"] = -self.intercepts_ / np.where(slopes != 0, slopes, np.nan)
        tables = {"Fit": self._fit_table(), "Loadings": loadings.assign(communality=communalities)}
        if self.n_scores_ > 1 and self.rotation in ("promax", "oblimin"):
            tables["Trait correlations"] = correlations
        if self.random_intercept_slope_ is not None:
            slope, error = self.random_intercept_slope_, self.random_intercept_error_
            standardised = slope / self._independent()[0].spreads
            tables["Loadings"]["random intercept"] = self._signs * standardised
            row = {"slope": slope, "SE": error, "share of the items' variance": np.mean(standardised**2)}
            table = pd.DataFrame(row, pd.Index(["cumulative log odds"], name="one SD of level"))
            tables["Response style"] = table.dropna(axis=1)
        return tables | {"Slopes": beside(self.slopes_, self.slope_errors_), "Intercepts": intercepts}

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        loadings = self.loadings_
        caption = "How strongly each item follows each trait, as a standardised factor loading."
        charts = [
            figures.loading_map(loadings.to_numpy(), list(loadings.index), list(loadings.columns), caption)
        ]
        if brief:
            return charts
        items = self._items(self.slopes_.to_numpy())
        return [*charts, item_curves(items, self.items_), information_curves(items, self.items_)]
