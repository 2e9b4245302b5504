"""Latent profile analysis: a mixture of normal distributions."""

from dataclasses import replace
from typing import Literal, cast

import numpy as np
import pandas as pd
from scipy import sparse

from ordim.core.answers import Answers, AnswerSource, Item, Totals
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import FitError, InputError
from ordim.core.options import check_choice
from ordim.core.stored import Field, stored
from ordim.core.text import listed
from ordim.latent.data.cells import margins
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.data.scales import directions
from ordim.latent.estimators.base import StandardErrors
from ordim.latent.estimators.class_model import ClassModel
from ordim.latent.estimators.intercept_model import RandomInterceptModel
from ordim.latent.inference.information import Information
from ordim.latent.inference.parameter_maps import normal_map, with_shared
from ordim.latent.inference.statistics import CRITERIA
from ordim.latent.intercept.dispatch import categorical_map, fitted_profiles, for_errors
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
from ordim.latent.optimize.em import EMResult
from ordim.latent.output import figures
from ordim.latent.output.item_tables import beside

Variances = Literal["equal", "varying"]
Covariance = Literal["diagonal", "full"]


class LatentProfile(ClassModel, RandomInterceptModel):
    """Classes of respondents, within each of which the answers are normally distributed.

    The answers are taken as numbers, and may be measurements. The scores are the posterior probabilities
    of the classes, which are sorted by size. A missing answer leaves the likelihood. With covariates in
    `fit`, the shares are a multinomial logit of those.

    Under a random intercept, ratings and other answers with a floor or a ceiling keep to the points of
    their scale: the normal distribution gives way to its discrete counterpart, the adjacent-category
    logit. With equal variances, that is the ordinal `LatentClass`. Measurements whose level is clearly not
    normal are fitted in the same way, on 21 points.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    variances : {"equal", "varying"}
        Whether the classes share their variances and covariances. On rating scales a varying variance
        tends to collapse onto one answer.
    covariance : {"diagonal", "full"}
        Whether the items are independent within a class, or correlate.
    random_intercept : bool
        Allow for how high each person answers: a level, with one slope for all items, that is integrated
        out and is no part of the scores. Its distribution is estimated if it is clearly not normal.
    n_init : int or "auto"
        The number of random starts. "auto" takes from 10 to 30, the more the cheaper they are.
    max_iter : int or "auto"
        The most passes over the data for one start. "auto" is 5,000, or from 16 to 100 for a survey of
        over five million answers.
    tol : float
        The gain in log-likelihood for each respondent at which the best start stops.
    standard_errors : {"auto", "observed", "sandwich", "outer", "none"}
        The kind of standard errors, for a diagonal covariance. "auto" is "observed" where that takes a
        few seconds at most. With survey weights every kind is a sandwich.
    random_state : int, Generator or None
        The seed of the starts.

    Attributes
    ----------
    means_, mean_errors_ : DataFrame
        Items × classes, and the standard errors (None if not computed).
    covariances_ : ndarray
        Classes × items variances, or classes × items × items for a full covariance. With a random
        intercept, they are the variances among people of the same level.
    points_ : tuple of Item or None
        With a random intercept: the items as they were fitted, if on the points of their scale.
    random_intercept_slope_, random_intercept_error_
        See `RandomInterceptModel`.
    class_shares_, coefficients_, log_likelihood_, n_parameters_, statistics_
        See `ClassModel` and `LatentModel`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(LatentProfile(n_classes=3).fit(load_iris().data).log_likelihood_, 2)
    -361.43
    """

    _title = "Latent profile analysis"
    _takes_measurements = True
    _stored = stored("means_", "mean_errors_", "covariances_", Field("points_", in_format_1=None))

    def __init__(
        self,
        n_classes: int = 2,
        *,
        variances: Variances = "equal",
        covariance: Covariance = "diagonal",
        random_intercept: bool = False,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        tol: float = 1e-10,
        standard_errors: StandardErrors = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.n_classes = n_classes
        self.variances = variances
        self.covariance = covariance
        self.random_intercept = random_intercept
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.standard_errors = standard_errors
        self.random_state = random_state

    @property
    def _prefix(self) -> str:
        return "latent_profile"

    def _fit_classes(
        self, everybody: PatternSource, answers: AnswerSource
    ) -> tuple[FittedMixture, Information | None]:
        membership = self._membership(everybody, answers)
        check_choice("variances", self.variances, Variances)
        check_choice("covariance", self.covariance, Covariance)
        self.points_: tuple[Item, ...] | None = None
        if self._has_intercept:
            if self.covariance == "full":
                raise InputError(
                    "A full covariance cannot be told from a random intercept, which is one part of it. "
                    'Set covariance to "diagonal", or leave the intercept out.'
                )
            self.points_ = scale_points(cast(Answers, answers))
        if self.points_ is not None:
            rows = cast(ResponsePatterns, everybody)
            rows = replace(rows, answers=on_points(rows.answers, self.points_))
            return self._fit_on_points(membership, rows, answers)
        return self._fit_normal(membership, everybody, answers)

    def _fit_normal(
        self, membership: Membership, everybody: PatternSource, answers: AnswerSource
    ) -> tuple[FittedMixture, Information | None]:
        measurement = self._measurement(everybody, membership.n_classes, answers.n_respondents)
        model, solution = self._search_uncollapsed(measurement, membership, everybody)

        share_parameters, (means, spreads, *slopes) = model.unpack(solution.parameters[None])
        order, coefficients = self._by_size(membership, share_parameters, everybody)
        spreads = np.broadcast_to(spreads[0], (len(order), *spreads.shape[2:]))[order]
        scales, diagonal = measurement.scales, spreads.ndim == 2
        self.covariances_ = spreads * (scales**2 if diagonal else np.outer(scales, scales))
        if slopes:
            # EM only approaches a slope of 0.
            slope = abs(float(slopes[0][0]))
            self.random_intercept_slope_ = slope if slope**2 * np.sum(scales**-2) > 1e-6 else 0.0
        profiles = self._normal_profiles(measurement.centres + scales * means[0, order])
        classes = FittedMixture(profiles, coefficients)
        n_earlier = len(self.notes_)
        members = self._record_classes(solution, model, classes, everybody, answers)
        search_notes = slice(n_earlier, len(self.notes_))
        self.identified_ = not self._note_collapse(spreads)
        if not self.identified_:
            del self.notes_[search_notes]  # They advise more starts or passes, which cure no collapse.
        smallest = members.shares.min() * answers.n_respondents
        if not (diagonal or measurement.equal) and smallest < len(scales) + SPARE_MEMBERS:
            self.notes_.append(
                "The smallest class has hardly more respondents than items, so its covariances are not to be "
                "trusted. Try equal variances, or fewer classes."
            )
        parameter_map = None
        if diagonal and self._wants_errors:
            parameter_map = normal_map(scales, len(order), measurement.equal)
            parameter_map = with_shared(parameter_map, unit=float(scales.mean())) if slopes else parameter_map
        matrices, vcov = self._record_shares(
            for_errors(classes, parameter_map, everybody), parameter_map, members, everybody, answers
        )
        self._record_slope_error(np.append(np.zeros(2 * len(scales)), 1.0), parameter_map, vcov)

        self.means_ = pd.DataFrame(profiles.means.T, self._item_index(), self._class_names)
        self.mean_errors_ = None
        if vcov is not None:
            errors = vcov.errors(sparse.eye_array(self.means_.size, format="csr"), blank_boundary=True)
            self.mean_errors_ = pd.DataFrame(
                (errors.reshape(len(order), -1) * scales).T, self._item_index(), self._class_names
            )
        return classes, matrices

    def _fit_on_points(
        self, membership: Membership, rows: ResponsePatterns, answers: AnswerSource
    ) -> tuple[FittedMixture, Information | None]:
        items, dummies = rows.answers.items, class_dummies(membership.n_classes)
        ordinal = OrdinalLogit(
            items, [False] * len(items), dummies, margins(rows.answers), curved=self.variances == "varying"
        )
        measurement, model, solution = self._search_with_intercept(
            ordinal, membership, rows, lambda work: np.clip(2e6 / work, 10, 12)
        )
        share_parameters, state = model.unpack(solution.parameters[None])
        order, coefficients = self._by_size(membership, share_parameters, rows)
        profiles = cast(InterceptProfiles, fitted_profiles(measurement, state, order))
        classes = FittedMixture(profiles, coefficients)
        members = self._record_classes(solution, model, classes, rows, answers)
        self.identified_ = True
        if self.variances == "equal":
            self.notes_.append(
                "With a random intercept, the ratings are fitted on their scale's points. With equal "
                "variances, that is the same model as lc-cluster."
            )
        parameter_map = categorical_map(measurement, dummies) if self._wants_errors else None
        matrices, vcov = self._record_shares(
            for_errors(classes, parameter_map, rows), parameter_map, members, rows, answers
        )
        self._record_intercept(profiles, parameter_map, vcov)

        values = sparse.csr_array(sparse.block_diag([item.values[None] for item in items]))
        self.means_ = pd.DataFrame(values @ profiles.probabilities.T, self._item_index(), self._class_names)
        self.covariances_ = profiles.variances(np.concatenate([item.values for item in items]))
        self.mean_errors_ = None
        if vcov is not None and parameter_map is not None:
            gradients = [
                values @ profiles.derivatives(r) @ own for r, own in enumerate(parameter_map.designs)
            ]
            self.mean_errors_ = pd.DataFrame(
                np.column_stack(list(map(vcov.errors, gradients))),
                self._item_index(),
                self._class_names,
            )
        return classes, matrices

    def _measurement(
        self, everybody: PatternSource, n_classes: int, n_people: float
    ) -> DiagonalGaussian | FullGaussian:
        equal, n_items = self.variances == "equal", len(self.items_)
        count, first, second = everybody.total(_count_moments)
        centres = first / count + [item.values[0] for item in self.items_]
        scales = np.sqrt(second / count - (first / count) ** 2)
        if self.covariance == "diagonal":
            ratings = all(item.is_rating for item in self.items_)
            return DiagonalGaussian(
                centres, scales, n_classes, equal, search_type=np.float32 if ratings else np.float64
            )
        fewest = n_items + SPARE_MEMBERS
        if n_people < (needed := fewest + n_classes if equal else fewest * n_classes):
            raise InputError(
                f"Too few respondents: a full covariance of {n_items} items needs at least {needed}, and has "
                f'{n_people:g}. Set covariance to "diagonal".'
            )
        return FullGaussian(centres, scales, n_classes, equal)

    def _search_uncollapsed(
        self, measurement: DiagonalGaussian | FullGaussian, membership: Membership, everybody: PatternSource
    ) -> tuple[Mixture, EMResult]:
        """The best solution in which no variance collapses. Only if there is none may one do so."""
        budget = 8e6 if isinstance(measurement, DiagonalGaussian) else 2e7 / len(self.items_)
        try:
            model = self._mixture(measurement, membership)
            return model, self._search(model, everybody, lambda work: np.clip(budget / work, 10, 30))
        except FitError:
            model = self._mixture(
                replace(measurement, hold_collapsed=True, search_type=np.float64), membership
            )
            # A collapsed variance makes the likelihood too noisy for a tight tolerance.
            return model, self._search(model, everybody, lambda work: 6, least_tol=1e-5)

    def _mixture(self, measurement: DiagonalGaussian | FullGaussian, membership: Membership) -> Mixture:
        if self.random_intercept and isinstance(measurement, DiagonalGaussian):
            return Mixture(
                InterceptGaussian(measurement, directions(self.items_) / measurement.scales), membership
            )
        return Mixture(measurement, membership)

    def _note_collapse(self, spreads: Floats) -> bool:
        """Name the items whose standardised variance, given the other items, has collapsed."""
        own = spreads if spreads.ndim == 2 else 1 / np.einsum("rjj->rj", np.linalg.inv(spreads))
        least = own.min(axis=0) / (1 if spreads.ndim == 2 else len(self.items_))
        collapsed = [
            item.name for item, each in zip(self.items_, least, strict=True) if each < 2 * LEAST_VARIANCE
        ]
        if collapsed:
            self.notes_.append(
                f"The solution is on the boundary: in every start a class's variance collapsed to 0, here "
                f"in {listed(collapsed)}. The likelihood then means nothing, so there are no criteria. "
                "Try equal variances, fewer classes, or a latent class model."
            )
            self.statistics_ = {
                name: value for name, value in self.statistics_.items() if name not in CRITERIA
            }
        return bool(collapsed)

    def _normal_profiles(self, means: Floats) -> NormalProfiles:
        if self.random_intercept_slope_ is None:
            return NormalProfiles(means, self.covariances_)
        return InterceptNormalProfiles(
            means, self.covariances_, directions(self.items_), self.random_intercept_slope_
        )

    def _profiles(self) -> Profiles:
        on_scale = self.points_ and self._intercept_profiles(self.points_)
        return on_scale or self._normal_profiles(self.means_.to_numpy().T)

    def _as_fitted(self, answers: Answers) -> Answers:
        return answers if self.points_ is None else on_points(answers, self.points_)

    def _log_density(self, answers: Answers) -> Floats:
        return super()._log_density(self._as_fitted(answers))

    def _simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        return super()._simulate(self._as_fitted(answers), covariates, rng)

    def _tables(self) -> dict[str, pd.DataFrame]:
        deviations = np.sqrt(NormalProfiles(self.means_.to_numpy().T, self.covariances_).variances).T
        return self._class_tables() | {
            "Means": beside(self.means_, self.mean_errors_),
            "Standard deviations": pd.DataFrame(deviations, self._item_index(), self._class_names),
            **self._intercept_table(),
        }

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        profiles = figures.class_profiles(self.means_.to_numpy(), self.items_, self.class_shares_)
        return [profiles] if brief else [profiles, *self._covariate_charts()]


def _count_moments(rows: ResponsePatterns) -> Totals:
    """Each item's weight, sum and sum of squares, from its lowest value so that little cancels."""
    answers, weights = rows.answers, rows.answers.weights
    heights = deviations_from(answers, np.array([item.values[0] for item in answers.items]))
    return weights @ (answers.codes >= 0), heights @ weights, heights**2 @ weights
