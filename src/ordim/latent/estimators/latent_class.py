"""Latent class analysis, latent class regression and ordinal clusters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, AnswerSource, Item
from ordim.core.arrays import Bools, Floats
from ordim.core.charts import Chart
from ordim.core.stored import stored
from ordim.core.text import counted
from ordim.latent.data.cells import cell_items, first_cells, margins
from ordim.latent.data.patterns import PatternSource
from ordim.latent.estimators.base import StandardErrors, check_amount
from ordim.latent.estimators.class_model import ClassModel
from ordim.latent.estimators.intercept_model import RandomInterceptModel
from ordim.latent.inference.information import Information
from ordim.latent.inference.statistics import Classification
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.dispatch import Categorical, categorical_map, fitted_profiles, for_errors
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture
from ordim.latent.mixture.membership import class_dummies
from ordim.latent.mixture.model import Membership, Mixture
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import EMResult
from ordim.latent.output import figures
from ordim.latent.output.item_tables import (
    Response,
    beside,
    cell_index,
    is_nominal,
    mean_answers,
    slope_tables,
)


class LatentClass(ClassModel, RandomInterceptModel):
    """Classes of respondents, within each of which the answers to the items are independent.

    The scores are the posterior probabilities of the classes, which are sorted by size. A missing answer
    leaves the likelihood. With covariates in `fit`, the shares are a multinomial logit of those.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    response : {"nominal", "ordinal"} or mapping
        How an item depends on the class. "nominal" gives each class free answer probabilities.
        "ordinal" gives it one slope β, with P(answer m) ∝ exp(α_m + β·m). A mapping sets it by item;
        the items that it omits are nominal.
    random_intercept : bool
        Allow for how high each person answers: a level, with one slope for all items, that is integrated
        out and is no part of the scores. Its distribution is estimated if it is clearly not normal.
    prior : float
        The number of imaginary respondents who keep estimates off the boundary. They are spread evenly
        over the classes, and answer as the whole sample does. 0 is maximum likelihood.
    n_init : int or "auto"
        The number of random starts. "auto" takes up to 50, and fewer where they are costly.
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
    probabilities_, probability_errors_ : DataFrame
        Each answer's probability in each class, and its standard error (None if not computed). With a
        random intercept, they are averaged over the levels.
    slopes_, slope_errors_ : DataFrame or None
        With ordinal items: β in each class against the first.
    bivariate_residuals_ : DataFrame or None
        Items × items. Values well above 1 show an association that the classes do not explain.
    class_shares_, coefficients_, log_likelihood_, n_parameters_, statistics_, identified_
        See `ClassModel` and `LatentModel`.
    random_intercept_slope_, random_intercept_error_
        See `RandomInterceptModel`.

    Examples
    --------
    >>> model = LatentClass(n_classes=3).fit(answers, covariates=people[["age", "group"]])  # doctest: +SKIP
    >>> model.summary()["Classes"]  # doctest: +SKIP
    """

    _title = "Latent class analysis"
    _streams = True
    _stored = stored(
        "probabilities_", "probability_errors_", "slopes_", "slope_errors_", "bivariate_residuals_"
    )

    def __init__(
        self,
        n_classes: int = 2,
        *,
        response: Response | Mapping[str, Response] = "nominal",
        random_intercept: bool = False,
        prior: float = 0,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        tol: float = 1e-10,
        standard_errors: StandardErrors = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.n_classes = n_classes
        self.response = response
        self.random_intercept = random_intercept
        self.prior = prior
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.standard_errors = standard_errors
        self.random_state = random_state

    @property
    def _prefix(self) -> str:
        return "lca" if self.response == "nominal" else "lc_cluster"

    def _is_nominal(self, item: Item) -> bool:
        return is_nominal(self.response, item, "nominal")

    def _fit_classes(
        self, everybody: PatternSource, answers: AnswerSource
    ) -> tuple[FittedMixture, Information | None]:
        prior = check_amount("prior", self.prior)
        membership = self._membership(everybody, answers, prior)
        n_classes = membership.n_classes
        measurement, model, solution = self._search_classes(membership, everybody, answers)

        share_parameters, state = model.unpack(solution.parameters[None])
        order, coefficients = self._by_size(membership, share_parameters, everybody)
        profiles = fitted_profiles(measurement, state, order)
        classes = FittedMixture(profiles, coefficients)
        members = self._record_classes(solution, model, classes, everybody, answers)
        if prior:
            self.statistics_["log-posterior"] = solution.objective
        self._record_categorical(classes, profiles, everybody, answers)
        parameter_map = categorical_map(measurement, class_dummies(n_classes)) if self._wants_errors else None
        matrices, vcov = self._record_shares(
            for_errors(classes, parameter_map, everybody), parameter_map, members, everybody, answers
        )
        self._record_intercept(profiles, parameter_map, vcov)

        on_boundary = self._note_boundary(profiles, members)
        self.probabilities_ = pd.DataFrame(
            profiles.probabilities.T, cell_index(self.items_), self._class_names
        )
        self.probability_errors_ = self.slopes_ = self.slope_errors_ = None
        if vcov is not None and parameter_map is not None:
            errors = [
                vcov.errors(profiles.derivatives(r) @ own) for r, own in enumerate(parameter_map.designs)
            ]
            self.probability_errors_ = pd.DataFrame(
                np.where(on_boundary, np.nan, errors).T, self.probabilities_.index, self._class_names
            )
        ordinal = measurement.plain if isinstance(measurement, InterceptLogit) else measurement
        if isinstance(ordinal, OrdinalLogit) and not isinstance(measurement, Multinomial):
            slopes = (measurement.slopes(state) @ ordinal.design.T)[:, order]
            self.slopes_, self.slope_errors_ = slope_tables(
                ordinal, slopes[:, 1:] - slopes[:, :1], vcov, self._class_names[1:]
            )
        return classes, matrices

    def _search_classes(
        self, membership: Membership, everybody: PatternSource, answers: AnswerSource
    ) -> tuple[Categorical, Mixture, EMResult]:
        nominal, n_classes = self._nominal_items("nominal"), membership.n_classes
        cell_shares, pseudo_count = margins(answers), self.prior / n_classes
        ordinal = OrdinalLogit(self.items_, nominal, class_dummies(n_classes), cell_shares, pseudo_count)
        free = all(nominal) or n_classes == 1
        plain = Multinomial(answers.sizes, cell_shares, n_classes, pseudo_count) if free else ordinal
        model = Mixture(plain, membership)
        most = 50 if all(nominal) else 24
        most = most if model.n_parameters < answers.n_respondents else most // 2
        if not self._has_intercept:
            fewest = min(most, 20 if all(nominal) else 10)
            return (
                plain,
                model,
                self._search(model, everybody, lambda work: np.clip(2e7 / work, fewest, most)),
            )
        if free:
            ordinal = replace(ordinal, nominal=[not item.ordered for item in self.items_])
        return self._search_with_intercept(
            ordinal, membership, everybody, lambda work: np.clip(2e6 / work, 10, most // 2), free=free
        )

    def _note_boundary(self, profiles: CategoricalProfiles, members: Classification) -> Bools:
        """Say which probabilities are on the boundary: 0 or 1, but for rounding."""
        probabilities, items = profiles.probabilities, cell_items(profiles.sizes)
        least = np.minimum(1e-4, 1e-3 / (members.answered[:, items] + 1e-9))
        one = probabilities > 1 - least
        # The far end of an ordinal scale can be most unlikely under a finite slope.
        nominal = np.array([self._is_nominal(item) for item in self.items_])[items]
        certain = np.logical_or.reduceat(one, first_cells(profiles.sizes), axis=1)[:, items]
        zero = (probabilities < least) & (nominal | certain)
        if zero.any() and not self.prior and self.standard_errors != "none":
            zeros = counted(zero.sum(), "answer probability", "answer probabilities")
            self.notes_.append(
                f"The solution is on the boundary, with {zeros} of 0. Those have no standard errors, and "
                "tests are approximate. A prior of 1 avoids this."
            )
        return zero | one

    def _profiles(self) -> CategoricalProfiles:
        return self._categorical_profiles(self.probabilities_.to_numpy().T)

    def _log_density(self, answers: Answers) -> Floats:
        return self._profiles().forgiving_log_density(answers, self.class_shares_ * self.n_respondents_)

    def _means(self) -> pd.DataFrame:
        """The mean answer of each class to each item that has an order."""
        means = mean_answers(self._profiles().probabilities, self.items_)
        return pd.DataFrame(means, self._item_index(), self._class_names)[
            [item.ordered for item in self.items_]
        ]

    def _tables(self) -> dict[str, pd.DataFrame]:
        tables = self._class_tables() | self._intercept_table()
        if len(means := self._means()):
            tables["Mean answers"] = means
        tables["Answer probabilities"] = beside(self.probabilities_, self.probability_errors_)
        if self.slopes_ is not None:
            tables["Slopes against class 1"] = beside(self.slopes_, self.slope_errors_)
        return tables | self._residual_table()

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        charts = []
        if len(means := self._means()):
            ordered = [item for item in self.items_ if item.ordered]
            charts.append(figures.class_profiles(means.to_numpy(), ordered, self.class_shares_))
        charts.append(
            figures.answer_probabilities(self._profiles().probabilities, self.items_, self._class_names)
        )
        return charts[:1] if brief else charts + self._covariate_charts()
