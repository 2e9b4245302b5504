"""Latent profile analysis: a mixture of normal distributions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from ordim.core.answers import Answers, Item, Totals
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import FitError, InputError
from ordim.core.notes import Note, caution
from ordim.core.reversal import directions
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput
from ordim.latent.data.cells import margins
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.estimators.base import ClassModel
from ordim.latent.fitting.assessment import Assessment, assess, with_errors
from ordim.latent.fitting.search import MixtureProblem, MixtureSolution, pose, search, search_with_intercept
from ordim.latent.fitting.shares import by_size, class_fields, class_membership
from ordim.latent.inference.information import ParameterMap
from ordim.latent.inference.parameter_maps import normal_map, ordinal_map, with_shared
from ordim.latent.inference.statistics import CRITERIA
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.dispatch import categorical_map, fitted_profiles
from ordim.latent.intercept.gaussian import InterceptGaussian, InterceptNormalProfiles
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.intercept.scale_points import on_points, scale_points
from ordim.latent.mixture.fitted import FittedMixture, NormalProfiles, Profiles
from ordim.latent.mixture.gaussian import (
    LEAST_VARIANCE,
    SPARE_MEMBERS,
    DiagonalGaussian,
    FullGaussian,
    deviations_from,
)
from ordim.latent.mixture.membership import class_dummies
from ordim.latent.mixture.model import Membership, Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.options import LatentProfileOptions
from ordim.latent.output import figures, tables
from ordim.latent.results import ClassResult, RandomIntercept

Gaussian = DiagonalGaussian | FullGaussian


@record("LatentProfile")
class LatentProfileResult(ClassResult):
    means: Floats
    mean_errors: Floats | None
    covariances: Floats
    points: tuple[Item, ...] | None = None

    @property
    def coded_means(self) -> Floats:
        return self.means + np.array([[item.offset] for item in self.labels.items])

    def profiles(self) -> Profiles:
        if self.points and self.random_intercept:
            return self.random_intercept.profiles(self.points)
        slope = self.random_intercept.slope if self.random_intercept else None
        return _normal_profiles(self.means.T, self.covariances, self.labels.items, slope)

    def log_density(self, answers: Answers) -> Floats:
        return self.profiles().log_density(self.as_fitted(answers))

    def as_fitted(self, answers: Answers) -> Answers:
        return on_points(answers, self.points) if self.points else answers


class LatentProfile(LatentProfileOptions, ClassModel[LatentProfileResult]):
    """Classes of respondents, within each of which the answers are normally distributed.

    The answers are taken as numbers, and may be measurements. The scores are the posterior probabilities
    of the classes, which are sorted by size. A missing answer leaves the likelihood. With covariates in
    `fit`, the shares are a multinomial logit of those.

    Under a random intercept, ratings and other answers with a floor or a ceiling keep to the points of
    their scale: the normal distribution gives way to its discrete counterpart, the adjacent-category
    logit. With equal variances, that is the ordinal `LatentClass`. Measurements whose level is clearly not
    normal are fitted in the same way, on 21 points.

    Attributes
    ----------
    means_, mean_errors_ : DataFrame
        Items × classes, and the standard errors (None if not computed).
    covariances_ : ndarray
        Classes × items variances, or classes × items × items for a full covariance. With a random
        intercept, they are the variances among people of the same level.
    points_ : tuple of Item or None
        With a random intercept: the items as they were fitted, if on the points of their scale.
    class_shares_, coefficients_, log_likelihood_, n_parameters_, statistics_, random_intercept_slope_
        See `ClassModel` and `LatentModel`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(LatentProfile(n_classes=3).fit(load_iris().data).log_likelihood_, 2)
    -361.43
    """

    title = "Latent profile analysis"
    prefix = "latent_profile"
    takes_measurements = True

    means_ = Fitted[pd.DataFrame](
        lambda fit: tables.labelled(fit.coded_means, fit.labels.item_index, "class")
    )
    mean_errors_ = Fitted(lambda fit: tables.labelled(fit.mean_errors, fit.labels.item_index, "class"))
    covariances_ = Fitted[Floats]()
    points_ = Fitted[tuple[Item, ...] | None]()

    def estimate(self, given: FitInput, for_test: bool = False) -> LatentProfileResult:
        if self.random_intercept and self.covariance == "full":
            raise InputError(
                "A full covariance cannot be told from a random intercept, which is one part of it. "
                'Set `covariance="diagonal"`, or leave the intercept out.'
            )
        problem, equal = pose(self, self.title, given, for_test), self.variances == "equal"
        membership = class_membership(problem, int(self.n_classes))
        if self.random_intercept and (points := scale_points(problem.answers)):
            found = _fit_on_points(problem, membership, points, equal)
        else:
            normal = _gaussian(problem, membership.n_classes, equal, self.covariance)
            found = _fit_normal(problem, membership, normal)
        return LatentProfileResult(**found, labels=given.labels(membership.n_classes))

    def parameter_map(self) -> ParameterMap | None:
        fit, equal = self.result_, self.variances == "equal"
        dummies = class_dummies(self.n_scores_)
        if fit.points and isinstance(profiles := fit.profiles(), InterceptProfiles):
            shares, places = fit.class_shares @ profiles.probabilities, profiles.levels.scales.places
            nominal = [False] * len(fit.points)
            ordinal = OrdinalLogit(fit.points, nominal, dummies, shares, places=places, curved=not equal)
            return ordinal_map(ordinal, dummies)
        if self.covariance == "full":
            return None
        return normal_map(np.sqrt(fit.covariances.mean(axis=0)), self.n_scores_, equal)

    def _model_sentences(self) -> str:
        related = "independent" if self.covariance == "diagonal" else "correlated"
        spread = "were equal in all classes" if self.variances == "equal" else "varied by class"
        return f"Within a class the answers were normal and {related}, with variances that {spread}."

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit = self.result_
        deviations = np.sqrt(NormalProfiles(fit.means.T, fit.covariances).variances).T
        return tables.class_tables(fit) | {
            "Means": tables.beside(self.means_, self.mean_errors_),
            "Standard deviations": tables.labelled(deviations, fit.labels.item_index, "class"),
            **tables.intercept_tables(fit),
        }

    def _charts(self, answers: Answers | None) -> list[Chart]:
        profiles = figures.class_profiles(self.result_.coded_means, self.items_, self.result_)
        return [profiles, *figures.shares_by_covariate(self.result_)]


def _fit_normal(problem: MixtureProblem, membership: Membership, measurement: Gaussian) -> dict[str, Any]:
    solution = _search_uncollapsed(problem, measurement, membership)
    means, spreads, *slopes = solution.unpack()[1]
    order, logits = by_size(solution, problem.rows)
    spreads = np.broadcast_to(spreads[0], (len(order), *spreads.shape[2:]))[order]
    scales, diagonal, slope = measurement.scales, spreads.ndim == 2, None
    covariances = spreads * (scales**2 if diagonal else np.outer(scales, scales))
    if slopes:
        # EM only approaches a slope of 0.
        slope = abs(float(slopes[0][0]))
        slope = slope if slope**2 * np.sum(scales**-2) > 1e-6 else 0.0
    means = measurement.centres + scales * means[0, order]
    profiles = _normal_profiles(means, covariances, problem.answers.items, slope)
    fit = _with_collapse(assess(problem, solution, FittedMixture(profiles, logits)), spreads)
    smallest = fit.members.shares.min() * problem.answers.n_respondents
    if not (diagonal or measurement.equal) and smallest < len(scales) + SPARE_MEMBERS:
        text = (
            "The smallest class has hardly more respondents than items, so its covariances are not to be "
            "trusted. Try equal variances, or fewer classes."
        )
        fit = fit.adding(caution("small-class", text))
    if diagonal:
        own = normal_map(scales, len(order), measurement.equal)
        fit = with_errors(fit, lambda: with_shared(own, unit=float(scales.mean())) if slopes else own)
    found = class_fields(fit) | {"means": means.T, "mean_errors": None, "covariances": covariances}
    if fit.vcov is not None:
        errors = fit.vcov.errors(sparse.eye_array(means.size, format="csr"), blank_boundary=True)
        found["mean_errors"] = (errors.reshape(len(order), -1) * scales).T
    if slope is not None:
        error = fit.slope_error(slope, np.append(np.zeros(2 * len(scales)), 1.0))
        found["random_intercept"] = RandomIntercept(slope, error)
    return found


def _fit_on_points(
    problem: MixtureProblem, membership: Membership, points: tuple[Item, ...], equal: bool
) -> dict[str, Any]:
    rows, dummies = cast(ResponsePatterns, problem.rows), class_dummies(membership.n_classes)
    rows = replace(rows, answers=on_points(rows.answers, points))
    problem = replace(problem, rows=rows)
    ordinal = OrdinalLogit(points, [False] * len(points), dummies, margins(rows.answers), curved=not equal)
    solution = search_with_intercept(problem, ordinal, membership, lambda work: np.clip(2e6 / work, 10, 12))
    measurement, (order, logits) = cast(InterceptLogit, solution.model.measurement), by_size(solution, rows)
    profiles = cast(InterceptProfiles, fitted_profiles(measurement, solution.unpack()[1], order))
    fit = assess(problem, solution, FittedMixture(profiles, logits))
    if equal:
        text = (
            "With a random intercept, the ratings are fitted on their scale's points. With equal variances, "
            "that is the same model as lc-cluster."
        )
        fit = fit.adding(Note("on-scale-points", text))
    fit = with_errors(fit, lambda: categorical_map(measurement, dummies))
    values = sparse.csr_array(sparse.block_diag([item.values[None] for item in points]))
    return class_fields(fit) | {
        "means": values @ profiles.probabilities.T,
        "mean_errors": fit.errors(lambda r: values @ profiles.derivatives(r)),
        "covariances": profiles.variances(np.concatenate([item.values for item in points])),
        "points": points,
    }


def _gaussian(problem: MixtureProblem, n_classes: int, equal: bool, covariance: str) -> Gaussian:
    items, n_people = problem.answers.items, problem.answers.n_respondents
    count, first, second = problem.rows.total(_count_moments)
    centres = first / count + [item.values[0] for item in items]
    scales = np.sqrt(second / count - (first / count) ** 2)
    if covariance == "diagonal":
        precision = np.float32 if all(item.is_rating for item in items) else np.float64
        return DiagonalGaussian(centres, scales, n_classes, equal, search_type=precision)
    fewest = len(items) + SPARE_MEMBERS
    if n_people < (needed := fewest + n_classes if equal else fewest * n_classes):
        raise InputError(
            f"Too few respondents: a full covariance of {len(items)} items needs at least {needed}, and has "
            f'{n_people:g}. Set `covariance="diagonal"`.'
        )
    return FullGaussian(centres, scales, n_classes, equal)


def _search_uncollapsed(
    problem: MixtureProblem, measurement: Gaussian, membership: Membership
) -> MixtureSolution:
    """The best solution in which no variance collapses. Only if there is none may one do so."""
    items = problem.answers.items

    def mixture(own: Gaussian) -> Mixture:
        if problem.options.random_intercept and isinstance(own, DiagonalGaussian):
            return Mixture(InterceptGaussian(own, directions(items) / own.scales), membership)
        return Mixture(own, membership)

    budget = 8e6 if isinstance(measurement, DiagonalGaussian) else 2e7 / len(items)
    try:
        return search(problem, mixture(measurement), lambda work: np.clip(budget / work, 10, 30))
    except FitError:
        model = mixture(replace(measurement, hold_collapsed=True, search_type=np.float64))
        # A collapsed variance makes the likelihood too noisy for a tight tolerance.
        return search(problem, model, lambda work: 6, least_tol=1e-5)


def _with_collapse(fit: Assessment, spreads: Floats) -> Assessment:
    """Name the items whose standardised variance, given the other items, has collapsed."""
    items = fit.problem.answers.items
    own = spreads if spreads.ndim == 2 else 1 / np.einsum("rjj->rj", np.linalg.inv(spreads)) / len(items)
    if not (collapsed := [items[j].name for j in np.flatnonzero(own.min(axis=0) < 2 * LEAST_VARIANCE)]):
        return fit
    text = (
        "The solution is on the boundary: in every start a class's variance collapsed to 0, here in "
        f"{listed(collapsed)}. The likelihood then means nothing, so there are no criteria. Try equal "
        "variances, fewer classes, or a latent class model."
    )
    statistics = {name: value for name, value in fit.statistics.items() if name not in CRITERIA}
    # The search's notes are dropped, as they advise more starts or passes, which cure no collapse.
    return replace(fit, statistics=statistics, notes=(caution("collapsed-variance", text),), identified=False)


def _normal_profiles(
    means: Floats, covariances: Floats, items: Sequence[Item], slope: float | None
) -> Profiles:
    if slope is None:
        return NormalProfiles(means, covariances)
    return InterceptNormalProfiles(means, covariances, directions(items), slope)


def _count_moments(rows: ResponsePatterns) -> Totals:
    """Each item's weight, sum and sum of squares, from its lowest value so that little cancels."""
    answers, weights = rows.answers, rows.answers.weights
    heights = deviations_from(answers, np.array([item.values[0] for item in answers.items]))
    return weights @ (answers.codes >= 0), heights @ weights, heights**2 @ weights
