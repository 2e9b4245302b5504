"""What the results of the latent models share."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats
from ordim.core.notes import Note
from ordim.core.stored import record, unsaved
from ordim.estimator.result import FitResult
from ordim.latent.data.covariates import CovariateCoding, all_terms, new_regressors
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.data.scales import straight_lines
from ordim.latent.inference.regression import log_shares_of
from ordim.latent.intercept.integral import CategoryScores
from ordim.latent.intercept.nonparametric import NonparametricProfiles
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.mixture.fitted import CategoricalProfiles, Profiles, draw_categories
from ordim.latent.mixture.posterior import to_posterior
from ordim.latent.optimize.logit import log_softmax

RowFit = tuple[ResponsePatterns, Floats]
"""The distinct rows of a fit, and the log-likelihood of each."""


@record("RandomIntercept")
class RandomIntercept:
    """A level of each person, which moves all answers. `LatentModel` describes the fields."""

    slope: float
    error: float | None = None
    places: Floats | None = None
    middle_probabilities: Floats | None = None
    levels: Floats | None = None
    shares: Floats | None = None

    def profiles(self, items: Sequence[Item]) -> InterceptProfiles:
        """The classes of a categorical model."""
        assert self.middle_probabilities is not None and self.places is not None
        scales = CategoryScores(np.array([item.size for item in items]), self.places)
        parts = self.middle_probabilities, scales, self.slope
        if self.levels is None or self.shares is None:
            return InterceptProfiles.of(*parts)
        return NonparametricProfiles.on_nodes(*parts, self.levels, self.shares, straight_lines(items))


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentResult(FitResult):
    """Only the fits of a test with survey weights have a `row_fit`."""

    statistics: Mapping[str, Any]
    converged: bool
    n_iter: int
    identified: bool
    random_intercept: RandomIntercept | None = None
    row_fit: RowFit | None = unsaved()  # noqa: RUF009

    @abstractmethod
    def simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        """Answers drawn from the fitted model, for people with these blanks, weights and covariates."""

    def categorical_profiles(self, probabilities: Floats) -> CategoricalProfiles:
        """The fitted classes, whose answers have these probabilities on average."""
        if self.random_intercept:
            return self.random_intercept.profiles(self.labels.items)
        return CategoricalProfiles(probabilities, np.array([item.size for item in self.labels.items]))


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassResult(LatentResult):
    """Classes, sorted by size.

    Attributes
    ----------
    coefficients
        A row for each term of each class after the first, in the covariates' own units. The columns are the
        log odds, and any standard errors of the chosen kind and from the outer product.
    covariate_moments
        The second moments of the constant and the centred terms, from which a blank is integrated out.
        A model from a file of format 1 has none, and uses covariates only when it is given them.
    wald_statistics
        One for each covariate, if there are standard errors.
    names
        What tables and charts call the classes, if not "class 1" and so on.
    """

    class_shares: Floats
    class_share_errors: Floats | None
    assigned: Floats
    covariates: tuple[CovariateCoding, ...] = ()
    coefficients: Floats | None = None
    covariate_moments: Floats | None = None
    wald_statistics: Floats | None = None
    names: tuple[str, ...] = ()

    @abstractmethod
    def profiles(self) -> Profiles: ...

    @abstractmethod
    def log_density(self, answers: Answers) -> Floats:
        """Classes × rows."""

    def as_fitted(self, answers: Answers) -> Answers:
        """The answers as the `profiles` take them."""
        return answers

    @property
    def class_names(self) -> list[str]:
        return list(self.names) or numbered("class", len(self.class_shares))

    @property
    def needed_covariates(self) -> tuple[CovariateCoding, ...]:
        return self.covariates

    @property
    def finds_covariates(self) -> bool:
        return self.covariate_moments is not None

    @property
    def logits(self) -> Floats:
        """Classes × terms."""
        assert self.coefficients is not None
        n_terms = 1 + len(all_terms(self.covariates))
        return np.vstack([np.zeros(n_terms), self.coefficients[:, 0].reshape(-1, n_terms)])

    def place(self, answers: Answers) -> Floats:
        posterior = self.log_density(answers) + np.log(self.class_shares)[:, None]
        to_posterior(posterior)
        return posterior.T

    def scores_given(
        self, answers: Answers, covariates: pd.DataFrame, unasked: Collection[str]
    ) -> tuple[Floats, list[Note]]:
        if not self.covariates:
            return super().scores_given(answers, covariates, unasked)
        log_shares, notes = self._log_shares(covariates, unasked)
        posterior = np.hstack([self.log_density(chunk) for chunk in answers.chunks()]) + log_shares
        to_posterior(posterior)
        posterior[:, answers.n_answered == 0] = np.nan
        return posterior.T, notes

    def simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        shares = self.class_shares[None] if covariates is None else np.exp(self._log_shares(covariates)[0]).T
        classes = draw_categories(shares, answers.n_rows, rng)
        return self.profiles().draw(self.as_fitted(answers), classes, rng)

    def _log_shares(self, frame: pd.DataFrame, unasked: Collection[str] = ()) -> tuple[Floats, list[Note]]:
        """Classes × rows, and notes on values that count as blank."""
        columns, notes = new_regressors(frame, self.covariates, unasked)
        if self.covariate_moments is not None:
            return log_shares_of(self.logits, columns, self.covariates, self.covariate_moments), notes
        log_shares = log_softmax(self.logits @ np.nan_to_num(columns).T, axis=0)
        log_shares[:, np.isnan(columns).any(axis=1)] = np.log(self.class_shares)[:, None]
        return log_shares, notes


def numbered(word: str, count: int) -> list[str]:
    """Such as "class 1" and "class 2"."""
    return [f"{word} {k + 1}" for k in range(count)]
