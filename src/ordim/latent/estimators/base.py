"""What the latent models share as estimators: the search, its notes, and the table of fit."""

from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Literal, cast

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.options import check_choice, check_count, generator
from ordim.core.stored import stored
from ordim.core.text import counted
from ordim.estimator import Reducer
from ordim.latent.data.patterns import PatternSource, ResponsePatterns, search_rows, stages
from ordim.latent.inference.information import (
    ErrorKind,
    Information,
    ParameterCovariance,
    ParameterMap,
    information,
)
from ordim.latent.inference.statistics import (
    Classification,
    bivariate_residuals,
    classify,
    criteria,
    design_effect,
    is_weighted,
    n_table_cells,
    table_fit,
)
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.restarts import Restarts
from ordim.latent.optimize.em import EMResult, solve
from ordim.latent.output.item_tables import Response, is_nominal

StandardErrors = Literal["auto", "observed", "sandwich", "outer", "none"]

# Multiplications that take a few seconds. Output that would cost more is left to a request.
_AFFORDABLE = 1e11
ERROR_NAMES = {"observed": "observed information", "sandwich": "sandwich", "outer": "outer product"}


class LatentModel(Reducer):
    """A model with a likelihood.

    Attributes
    ----------
    log_likelihood_ : float
        Without any prior.
    n_parameters_ : int
    statistics_ : dict
        Every figure of the table of fit, by name. One that does not apply is absent.
    converged_ : bool
    n_iter_ : int
        The passes over the data that the best start took.
    """

    # The option that `compare_sizes` varies.
    _size_option: ClassVar[str]

    max_iter: int | Literal["auto"]
    tol: float
    standard_errors: StandardErrors
    identified_: bool
    random_state: Any
    # The many fits of a bootstrap test keep to their first starts, and keep each row's likelihood.
    _in_test = False
    _row_fit: tuple[ResponsePatterns, Floats] | None = None

    _stored = stored(
        "log_likelihood_", "n_parameters_", "statistics_", "converged_", "n_iter_", "identified_"
    )

    @abstractmethod
    def _simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        """Answers drawn from the fitted model, for people with these blanks, weights and covariates."""

    @property
    def _max_iter(self) -> int | None:
        return None if self.max_iter == "auto" else check_count("max_iter", self.max_iter)

    def _check_shared_options(self) -> None:
        check_amount("tol", self.tol)
        check_choice("standard_errors", self.standard_errors, StandardErrors)

    def _record_fit(
        self,
        solution: EMResult,
        log_likelihood: float,
        n_parameters: int,
        answers: AnswerSource,
        members: Classification | None = None,
    ) -> None:
        self.log_likelihood_ = log_likelihood
        self.n_parameters_ = n_parameters
        self.converged_ = solution.converged
        self.n_iter_ = solution.n_passes
        self.statistics_: dict[str, Any] = {
            "respondents": whole(answers.n_respondents),
            **({"effective respondents": answers.n_effective} if is_weighted(answers) else {}),
            "log-likelihood": log_likelihood,
            "parameters": n_parameters,
            **criteria(log_likelihood, n_parameters, answers, members),
        }
        if not solution.converged:
            self.notes_.append(
                f"The likelihood was still rising after {counted(solution.n_passes, 'pass', 'passes')} over "
                "the data, so the estimates are not final. Raise max_iter, or fit a smaller model."
            )

    def _record_table_fit(
        self,
        everybody: PatternSource,
        answers: AnswerSource,
        log_probabilities: Callable[[ResponsePatterns], Floats] | None,
    ) -> None:
        """Add the degrees of freedom, and G² and X² if the table of answers is at hand and complete."""
        n_free = min(whole(answers.n_respondents), n_table_cells(answers.sizes) - 1)
        self.statistics_["degrees of freedom"] = n_free - self.n_parameters_
        self._keep_row_fit(everybody, answers, log_probabilities)
        if log_probabilities and isinstance(everybody, ResponsePatterns) and everybody.is_table:
            self.statistics_ |= table_fit(
                everybody, log_probabilities(everybody), self.n_parameters_, design_effect(answers)
            )

    def _keep_row_fit(
        self,
        everybody: PatternSource,
        answers: AnswerSource,
        log_probabilities: Callable[[ResponsePatterns], Floats] | None,
    ) -> None:
        wanted = self._in_test and self._row_fit is None and is_weighted(answers)
        if wanted and log_probabilities and isinstance(everybody, ResponsePatterns):
            self._row_fit = everybody, log_probabilities(everybody)

    def _error_kind(self, weighted: bool) -> ErrorKind:
        if self.standard_errors in ("sandwich", "outer"):
            return self.standard_errors
        return "sandwich" if weighted else "observed"

    def _fit_table(self) -> pd.DataFrame:
        return pd.Series(self.statistics_, dtype=object).rename_axis("statistic").to_frame("value")


class MixtureModel(LatentModel):
    """A latent model with finitely many classes, or combinations of factor levels."""

    n_init: int | Literal["auto"]

    def _search(
        self,
        model: Mixture,
        everybody: PatternSource,
        auto_starts: Callable[[float], float],
        least_tol: float = 0.0,
    ) -> EMResult:
        """`auto_starts` gives the default number of starts, from the size of one start's E step."""
        self._check_shared_options()
        rng = generator(self.random_state)
        samples = stages(everybody, rng)
        sample = cast(ResponsePatterns, samples[0])
        n_classes = model.membership.n_classes
        wanted = auto_starts(sample.answers.codes.size * n_classes) if self.n_init == "auto" else None
        n_starts = check_count("n_init", self.n_init if wanted is None else int(wanted))
        n_starts = n_starts if n_classes > 1 else 1
        n_floats = model.n_parameters + n_classes * sum(min(item.size, 101) for item in self.items_)
        require_memory(200.0 * n_starts * n_floats, self._title, "Ask for a smaller model, or fewer starts.")
        starts = model.starts(sample, n_starts, rng)
        searches_on = wanted is not None and len(samples) == 1 and not (least_tol or self._in_test)
        solution = solve(
            model,
            starts,
            samples,
            tol=max(self.tol, least_tol),
            max_iter=self._max_iter,
            search_on=Restarts(model, sample, rng, self._max_iter) if searches_on else None,
        )
        if len(samples) > 1 and n_starts > 1:
            self.notes_.append(
                f"The starts were compared on a sample of at most {search_rows(sample.n_items):,} "
                "respondents. The best was then fitted to everybody."
            )
        return solution

    def _record_classes(
        self,
        solution: EMResult,
        model: Mixture,
        classes: FittedMixture,
        everybody: PatternSource,
        answers: AnswerSource,
    ) -> Classification:
        members = classify(classes, everybody)
        self._record_fit(solution, members.log_likelihood, model.n_parameters, answers, members)
        self._keep_row_fit(everybody, answers, classes.log_likelihoods)
        self.statistics_ |= members.statistics()
        self.statistics_ |= {
            "starts": solution.n_starts,
            "starts at best": solution.n_at_best,
            "failed starts": solution.n_failed,
            **({"restarts": solution.n_restarts} if solution.n_restarts else {}),
        }
        if solution.n_failed:
            self.notes_.append(f"{solution.n_failed} of {solution.n_starts} starts failed, and were dropped.")
        if solution.n_at_best == 1 < solution.n_starts:
            searched, advice = "", "Raise n_init."
            if solution.n_restarts:
                searched = f" in {solution.n_restarts:,} restarts"
                advice = "A smaller model, or another seed, shows how much that matters."
            self.notes_.append(
                f"Only one of {solution.n_starts} starts reached the best likelihood{searched}, so a better "
                f"solution may exist. {advice}"
            )
        return members

    def _record_categorical(
        self,
        classes: FittedMixture,
        profiles: CategoricalProfiles,
        everybody: PatternSource,
        answers: AnswerSource,
    ) -> None:
        """Add what is said of models for categorical answers: the table's fit, and pairs' residuals."""
        self._record_table_fit(everybody, answers, classes.log_likelihoods)
        self.identified_ = self.statistics_["degrees of freedom"] >= 0
        if not self.identified_:
            n_free = n_table_cells(answers.sizes) - 1
            limit = counted(answers.n_respondents, "respondent")
            if n_free < answers.n_respondents:
                limit = f"a table of answers with {counted(n_free, 'free cell')}"
            self.notes_.append(
                f"The model is unidentified: it has {self.n_parameters_:,} parameters for {limit}. "
                "Do not interpret its estimates, or fit a smaller model."
            )
        n_classes, n_cells = profiles.probabilities.shape
        cost = (
            everybody.n_rows * (n_cells**2 + n_classes * len(self.items_) ** 2) + 50 * n_classes * n_cells**2
        )
        self.bivariate_residuals_ = None
        if cost <= _AFFORDABLE and n_cells <= 5000:
            residuals = bivariate_residuals(classes, profiles, everybody, design_effect(answers))
            self.bivariate_residuals_ = pd.DataFrame(
                residuals, index=self._item_index(), columns=self._item_index().rename(None)
            )

    def _nominal_items(self, default: Response) -> list[bool]:
        """Which items the option `response` makes nominal."""
        responses = self._by_item("response", default)
        return [is_nominal(each, item, default) for each, item in zip(responses, self.items_, strict=True)]

    def _residual_table(self) -> dict[str, pd.DataFrame]:
        if self.bivariate_residuals_ is None:
            return {}
        first, second = np.triu_indices(len(self.items_), 1)
        names = self.bivariate_residuals_.index
        table = pd.DataFrame(
            {"with": names[second], "residual": self.bivariate_residuals_.to_numpy()[first, second]},
            index=names[first],
        )
        return {"Largest bivariate residuals": table.dropna().nlargest(20, "residual")}

    def _information(
        self,
        classes: FittedMixture,
        parameter_map: ParameterMap,
        members: Classification,
        everybody: PatternSource,
        answers: AnswerSource,
    ) -> Information | None:
        """The information matrices, if standard errors were asked for or are cheap."""
        n_own, n_free = parameter_map.designs[0].shape
        n_classes = len(parameter_map.designs)
        cost = (everybody.n_rows + n_free) * (n_free**2 + n_classes * n_own**2) + 100 * n_classes * n_free**2
        if self.standard_errors == "auto" and cost > _AFFORDABLE:
            self.statistics_["standard errors"] = "on request"
            return None
        require_memory(80.0 * n_free**2, "The information matrix", 'Set standard_errors to "none".')
        return information(classes, parameter_map, members, everybody, weighted=is_weighted(answers))

    def _vcov(self, matrices: Information | None, answers: AnswerSource) -> ParameterCovariance | None:
        if matrices is None:
            return None
        kind = self._error_kind(is_weighted(answers))
        vcov = matrices.vcov(kind)
        if vcov is not None:
            self.statistics_["standard errors"] = ERROR_NAMES[kind]
        elif kind == "outer":
            self.notes_.append(
                'The outer product of the scores is singular. Set standard_errors to "observed".'
            )
        elif self.converged_:
            self.identified_ = False
            self.notes_.append(
                "The model is unidentified at this solution: the likelihood does not fall in every direction "
                "from it, so there are no standard errors. Fit a smaller model."
            )
        return vcov

    @property
    def _wants_errors(self) -> bool:
        return self.standard_errors != "none" and self.identified_


def check_amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} is {value!r}, and must be a number, 0 or more.")
    return float(value)


def whole(amount: float) -> float:
    """An integer where the amount is one, so that tables show it so."""
    return round(amount) if abs(amount - round(amount)) < 1e-6 else amount
