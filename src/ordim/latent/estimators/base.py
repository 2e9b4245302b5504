"""What the latent models share as estimators."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import warn
from ordim.core.options import by_item
from ordim.core.progress import Progress
from ordim.core.text import listed
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput
from ordim.estimator.sweep import Sweep
from ordim.latent.data.covariates import CovariateCoding
from ordim.latent.estimators.selection import sweep_sizes
from ordim.latent.inference.information import ParameterMap
from ordim.latent.output.tables import coefficient_table, wald_table
from ordim.latent.results import ClassResult, LatentResult
from ordim.survey.answers.sampling import Sampling
from ordim.survey.formats.partitions import partitions_of
from ordim.survey.formats.sources import is_survey_file

Result = TypeVar("Result", bound=LatentResult)
Classes = TypeVar("Classes", bound=ClassResult)


def _of_intercept(name: str) -> Fitted[Any]:
    return Fitted(lambda fit: fit.random_intercept and getattr(fit.random_intercept, name))


class LatentModel(Reducer[Result]):
    """A model with a likelihood.

    Attributes
    ----------
    log_likelihood_, n_parameters_ : float, int
        The likelihood is without any prior.
    statistics_ : dict
        Every figure of the table of fit, by name. One that does not apply is absent.
    converged_, n_iter_ : bool, int
        Whether the best start converged, and the passes over the data that it took.
    identified_ : bool
        False if the model is known to be unidentified.
    random_intercept_slope_, random_intercept_error_ : float or None
        With `random_intercept`: what a level of one standard deviation adds to the log odds of each step
        up the scale, or to a measurement; and its standard error.
    style_places_, middle_probabilities_ : ndarray or None
        In a categorical mixture, where the answers of all items lie on the scale along which the level
        moves them, and each class's probabilities of those answers for somebody of average level.
    style_levels_, style_shares_ : ndarray or None
        If the level is not normal: evenly spaced levels, in standard deviations from the mean, and the
        share of people at each. The shares go on with those of the straight-liners at each answer.
    """

    log_likelihood_ = Fitted[float](lambda fit: fit.statistics["log-likelihood"])
    n_parameters_ = Fitted[int](lambda fit: fit.statistics["parameters"])
    statistics_ = Fitted[dict[str, Any]](lambda fit: dict(fit.statistics))
    converged_ = Fitted[bool]()
    n_iter_ = Fitted[int]()
    identified_ = Fitted[bool]()
    random_intercept_slope_ = _of_intercept("slope")
    random_intercept_error_ = _of_intercept("error")
    style_places_ = _of_intercept("places")
    middle_probabilities_ = _of_intercept("middle_probabilities")
    style_levels_ = _of_intercept("levels")
    style_shares_ = _of_intercept("shares")

    @abstractmethod
    def estimate(self, given: FitInput, for_test: bool = False) -> Result:
        """The result of a fit. A test's many fits have no restarts or residuals, and may keep a `row_fit`."""

    def _fit(self, given: FitInput) -> Result:
        return self.estimate(given)

    def _model_sentences(self) -> str:
        """What the model assumes, for a paper."""
        return ""

    def procedure(self) -> str:
        figures, prior = self.statistics_, self.get_params().get("prior")
        how = (
            f"maximum likelihood, with a Dirichlet prior of weight {prior:g}"
            if prior
            else "maximum likelihood"
        )
        sentences = [
            self._model_sentences(),
            f"The model was estimated by {how}, from all the answers that were given, which assumes that the "
            "others are missing at random.",
        ]
        if figures.get("starts", 1) > 1:
            sentences.append(
                f"Of {figures['starts']} starts, {figures['starts at best']} reached the best solution."
            )
        return " ".join(filter(None, sentences))

    def sweep(
        self, X: Any, sizes: Sequence[int], progress: Progress, n_bootstrap: int = 0, **fit_params: Any
    ) -> Sweep[Self]:
        """As `compare_sizes`, but the notes are not warned."""
        return sweep_sizes(self, X, sizes, progress, n_bootstrap, **fit_params)


class ClassModel(LatentModel[Classes]):
    """A model whose scores are the posterior probabilities of classes, sorted by size.

    Attributes
    ----------
    class_shares_, class_share_errors_ : ndarray
        With covariates, averaged over the respondents. The standard errors are None if not computed.
    coefficients_ : DataFrame or None
        With covariates: the log odds of each class against the first, with standard errors.
    covariate_tests_ : DataFrame or None
        Wald's test of each covariate, over all its terms and classes.
    covariates_, covariate_moments_ : tuple of CovariateCoding, ndarray or None
    assigned_ : ndarray
        Classes × classes: the summed posteriors (columns) of those whose likeliest class is the row's.
    """

    class_shares_ = Fitted[Floats]()
    class_share_errors_ = Fitted[Floats | None]()
    coefficients_ = Fitted(coefficient_table)
    covariate_tests_ = Fitted(wald_table)
    covariates_ = Fitted[tuple[CovariateCoding, ...]]()
    covariate_moments_ = Fitted[Floats | None]()
    assigned_ = Fitted[Floats]()

    @abstractmethod
    def parameter_map(self) -> ParameterMap | None:
        """That of the fitted classes, but for a random intercept. None if they can have no errors."""

    def procedure(self) -> str:
        names = listed((each.name for each in self.covariates_), 30)
        regressed = f" The classes were regressed on {names} by a multinomial logit, in one step."
        return super().procedure() + regressed * bool(names)

    def how_well(self) -> str:
        if "entropy R2" not in (figures := self.statistics_):
            return ""
        return (
            f"By the model, {100 * figures['classification error']:.0f} % of people are put into the wrong "
            f"class (entropy R² {figures['entropy R2']:.2f})."
        )

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, survey_weight, strata, cluster
            As for every method. Without covariates, `LatentClass` also takes a Dask DataFrame.
        covariates : DataFrame or array, optional
            Predictors of the class, row for row with `X`. Text and categoricals are compared with their
            first level. A blank is integrated out, given the respondent's other covariates.
        """
        return self._fit_to(X, Sampling(sample_weight, survey_weight, strata, cluster), covariates)

    def transform(self, X: Any, covariates: Any = None) -> Floats:
        """The posterior probability of each class; NaN for a blank row.

        Without `covariates`, they are taken from the columns of a survey, file or table that has them.
        Otherwise the average class shares stand in. A blank covariate is treated as in the fit.
        """
        return self._scores(X, covariates)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and give the posteriors of the same respondents with their covariates."""
        return self.fit(X, y, **fit_params).transform(X, fit_params.get("covariates"))

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """The posteriors as in `transform`, always as an array."""
        if not is_survey_file(X) and partitions_of(X) is not None:
            raise InputError("This needs the answers in memory. `transform` scores a table in parts.")
        posterior, notes = self.scoring_.scores(X, covariates)
        warn(() if isinstance(X, Answers) else notes)
        return posterior

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """The likeliest class, as a column of `predict_proba`, so counted from 0. A blank row gets −1."""
        return likeliest(self.predict_proba(X, covariates))


def likeliest(posterior: Floats, first: int = 0) -> Ints:
    """Each row's class, counted from `first`. A blank row gets −1."""
    return np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1) + first)


def nominal_names(options: Any, columns: Sequence[str]) -> set[str]:
    """The items that the option `response` makes nominal."""
    return {name for name, response in by_item(options, "response", columns).items() if response == "nominal"}


def residual_matrix(fit: Any) -> pd.DataFrame | None:
    return None if fit.bivariate_residuals is None else fit.labels.items_by_items(fit.bivariate_residuals)


def response_words(response: Any) -> str:
    if not isinstance(response, str):
        return "adjacent-category logits where ordinal, and free answer probabilities where nominal"
    return "adjacent-category logits" if response == "ordinal" else "free answer probabilities"
