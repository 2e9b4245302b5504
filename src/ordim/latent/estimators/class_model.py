"""What latent classes and latent profiles share: shares, covariates and posteriors."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.options import check_count, generator
from ordim.core.parallel import single_blas
from ordim.core.stored import Field, stored
from ordim.core.text import listed
from ordim.latent.data.blanks import expected
from ordim.latent.data.covariates import (
    OTHER,
    SMALLEST_LEVEL,
    CovariateCoding,
    all_terms,
    covariate_frame,
    describe,
    new_regressors,
)
from ordim.latent.data.patterns import PatternSource, ResponsePatterns, pattern_source, stages
from ordim.latent.estimators.base import MixtureModel
from ordim.latent.inference.information import Information, ParameterCovariance, ParameterMap
from ordim.latent.inference.regression import (
    EFFECT_SD,
    coefficient_errors,
    effect_precision,
    log_shares_of,
    regression,
    runs_away,
    with_odds_ratios,
)
from ordim.latent.inference.statistics import Classification, is_weighted
from ordim.latent.mixture.fitted import FittedMixture, Profiles, draw_categories
from ordim.latent.mixture.membership import FreeShares, LogitShares, class_dummies, logit_shares
from ordim.latent.mixture.model import Membership, Mixture, to_posterior
from ordim.latent.optimize.em import EMResult, solve
from ordim.latent.optimize.logit import log_softmax
from ordim.latent.output import figures
from ordim.survey.columns.background import without_no_answer_codes
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.partitions import partitions_of
from ordim.survey.survey import Survey
from ordim.survey.table.opening import paths_of

MAX_CLASSES = 100
_FEWEST_MEMBERS = 5


class ClassModel(MixtureModel):
    """A model whose scores are the posterior probabilities of classes, sorted by size.

    Attributes
    ----------
    class_shares_ : ndarray
        With covariates, averaged over the respondents.
    class_share_errors_ : ndarray or None
    coefficients_ : DataFrame or None
        With covariates: the log odds of each class against the first, with standard errors.
    covariates_ : tuple of Covariate
    covariate_moments_ : ndarray or None
        The second moments of the constant and the centred terms, from which a blank is integrated out.
    assigned_ : ndarray
        Classes × classes: the summed posteriors (columns) of those whose likeliest class is the row's.
    identified_ : bool
        False if the model is known to be unidentified.
    """

    _size_option = "n_classes"
    _stored = stored(
        "class_shares_",
        "class_share_errors_",
        "coefficients_",
        "covariates_",
        "assigned_",
        Field("covariate_moments_", in_format_1=None),
    )

    n_classes: int
    # That of the prior which the last search needed to keep the covariates' effects finite.
    _effect_precision: Floats | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : DataFrame, array or Survey, respondents by items
            With NaN for a missing answer. Without covariates, `LatentClass` also takes a Dask DataFrame.
        y : ignored
        sample_weight : array or name of a column, optional
            Frequencies, whole or not. They act as repeated rows.
        survey_weight : array or name of a column, optional
            Sampling weights. Their scale is irrelevant, and tests and standard errors allow for them.
        covariates : DataFrame or array, optional
            Predictors of the class, row for row with `X`. Text and categoricals are compared with their
            first level. A blank is integrated out, given the respondent's other covariates.
        """
        if covariates is None:
            return super().fit(X, y, sample_weight, survey_weight=survey_weight)
        if partitions_of(X) is not None:
            raise InputError("Covariates need the answers in memory, as a pandas DataFrame.")
        with single_blas():
            answers = self._read(X, sample_weight, survey_weight)
            frame = covariate_frame(covariates, answers.n_rows)
            self._fit_regression(answers.take(answers.informative), frame[answers.informative])
        self._warn(X, self.notes_)
        return self

    def transform(self, X: Any, covariates: Any = None) -> Floats:
        """The posterior probability of each class; NaN for a blank row.

        Without `covariates`, they are taken from the columns of a survey, file or table that has them.
        Otherwise the average class shares stand in. A blank covariate is treated as in the fit.
        """
        if covariates is None and (paths_of(X) or partitions_of(X) is not None):
            return super().transform(X)
        return self.predict_proba(X, covariates)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and give the posteriors of the same respondents with their covariates."""
        return self.fit(X, y, **fit_params).transform(X, fit_params.get("covariates"))

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """The posteriors as in `transform`, always as an array."""
        with single_blas():
            answers = self._read_new(X)
            if covariates is None and isinstance(X, Survey) and self.covariate_moments_ is not None:
                covariates = self._wave().covariates(X, self.covariates_)
            if covariates is not None:
                names = [each.name for each in self.covariates_]
                frame = covariate_frame(covariates, answers.n_rows, names)
                scores, notes = self._scores_given(answers, frame, checked=not isinstance(X, Answers))
            else:
                table = as_frame(X) if self.covariates_ and hasattr(X, "columns") else pd.DataFrame()
                scores, notes = self._scores_beside(answers, table)
        self._warn(X, notes)
        return scores

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """The likeliest class, as a column of `predict_proba`, so counted from 0. A blank row gets −1."""
        posterior = self.predict_proba(X, covariates)
        return np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1))

    # What a subclass writes.

    @abstractmethod
    def _fit_classes(
        self, everybody: PatternSource, answers: AnswerSource
    ) -> tuple[FittedMixture, Information | None]:
        """Set the attributes that do not concern covariates."""

    @abstractmethod
    def _profiles(self) -> Profiles: ...

    def _log_density(self, answers: Answers) -> Floats:
        return self._profiles().log_density(answers)

    # The fit.

    def _fit(self, answers: AnswerSource) -> None:
        self.covariates_: tuple[CovariateCoding, ...] = ()
        self.coefficients_: pd.DataFrame | None = None
        self.covariate_moments_: Floats | None = None
        self._fit_classes(pattern_source(answers), answers)
        self.n_scores_ = len(self.class_shares_)

    def _fit_regression(self, answers: Answers, frame: pd.DataFrame) -> None:
        frame, notes = without_no_answer_codes(frame)
        self.notes_ += notes
        self.covariates_ = describe(frame, answers.weights, answers.counts)
        if pooled := [covariate.name for covariate in self.covariates_ if OTHER in covariate.levels]:
            self.notes_.append(
                f"In {listed(pooled)}, the categories of fewer than {SMALLEST_LEVEL} respondents are pooled "
                f"as {OTHER}."
            )
        n_blank = zip(frame.columns, answers.counts @ frame.isna().to_numpy(), strict=True)
        if blanks := [f"{name} ({count:,.0f})" for name, count in n_blank if count]:
            self.notes_.append(
                f"Some respondents left a covariate blank: {listed(blanks)}. They are in the fit, with each "
                "blank integrated out given their other covariates."
            )
        problem = regression(answers, frame, self.covariates_)
        terms, scaling, self.covariate_moments_ = (
            all_terms(self.covariates_),
            problem.scaling,
            problem.moments,
        )
        classes, matrices = self._fit_classes(problem.rows, answers)
        self.n_scores_ = len(self.class_shares_)

        logits = (classes.coefficients[1:] - classes.coefficients[0]) @ scaling.T
        index = pd.MultiIndex.from_product(
            [self._class_names[1:], ["intercept", *terms]], names=["class", "term"]
        )
        self.coefficients_ = pd.DataFrame({"coefficient": logits.ravel()}, index)
        if matrices is not None and self.class_share_errors_ is not None:
            for column, kind in (
                ("SE", self._error_kind(is_weighted(answers))),
                ("outer-product SE", "outer"),
            ):
                self.coefficients_[column] = coefficient_errors(matrices.vcov(kind), scaling, len(logits))
        if self._effect_precision is not None:
            self.notes_.append(
                "The covariates all but rule out a class for some respondents. To keep the odds ratios "
                f"finite, each effect has a weak normal prior, with an SD of {EFFECT_SD} in log odds."
            )

    def _search(
        self,
        model: Mixture,
        everybody: PatternSource,
        auto_starts: Callable[[float], float],
        least_tol: float = 0.0,
    ) -> EMResult:
        """Maximum likelihood, unless that sends a covariate's effect towards infinity."""
        solution, membership = super()._search(model, everybody, auto_starts, least_tol), model.membership
        self._effect_precision = None
        if not (isinstance(membership, LogitShares) and isinstance(everybody, ResponsePatterns)):
            return solution
        precision = effect_precision(self.covariates_, membership.n_classes)
        start = solution.parameters[None]
        if not runs_away(membership, model.unpack(start)[0], everybody, precision):
            return solution
        self._effect_precision = precision
        membership = replace(membership, precision=precision / everybody.answers.weights.sum())
        samples = stages(everybody, generator(self.random_state))
        options: dict[str, Any] = {"tol": max(self.tol, least_tol), "max_iter": self._max_iter}
        final = solve(replace(model, membership=membership), start, samples, **options)
        return replace(
            solution,
            parameters=final.parameters,
            objective=final.objective,
            converged=final.converged,
            n_passes=solution.n_passes + final.n_passes,
        )

    def _membership(self, everybody: PatternSource, answers: AnswerSource, prior: float = 0.0) -> Membership:
        n_classes = check_count("The number of classes", self.n_classes)
        if n_classes > MAX_CLASSES:
            raise InputError(f"Too many classes: {n_classes}. Ask for {MAX_CLASSES} or fewer.")
        if n_classes > answers.n_respondents:
            raise InputError(f"Too few respondents: {answers.n_respondents:g} for {n_classes} classes.")
        pseudo_share = prior / n_classes / answers.n_respondents
        if isinstance(everybody, ResponsePatterns) and self.covariates_ and n_classes > 1:
            return LogitShares(
                class_dummies(n_classes), np.abs(expected(everybody.covariates)).max(axis=0), pseudo_share
            )
        return FreeShares(n_classes, pseudo_share)

    @staticmethod
    def _by_size(membership: Membership, parameters: Floats, everybody: PatternSource) -> tuple[Ints, Floats]:
        """The classes from largest to smallest, and their logits in that order."""
        if isinstance(membership, LogitShares):
            logits = membership.class_coefficients(parameters)[0]
            (sizes,) = everybody.total(
                lambda rows: (np.exp(logit_shares(logits, rows.covariates)) @ rows.answers.weights,)
            )
        else:
            n_terms = everybody.covariates.shape[1] if isinstance(everybody, ResponsePatterns) else 1
            logits = np.pad(membership.log_shares(parameters, np.ones((1, 1)))[0], ((0, 0), (0, n_terms - 1)))
            sizes = logits[:, 0]
        order = np.argsort(-sizes, kind="stable")
        return order, logits[order]

    def _record_shares(
        self,
        classes: FittedMixture,
        parameter_map: ParameterMap | None,
        members: Classification,
        everybody: PatternSource,
        answers: AnswerSource,
    ) -> tuple[Information | None, ParameterCovariance | None]:
        """Store the shares and, given a `parameter_map`, their errors."""
        if parameter_map is not None and self._effect_precision is not None:
            parameter_map = replace(parameter_map, share_precision=self._effect_precision)
        matrices = (
            None
            if parameter_map is None
            else self._information(classes, parameter_map, members, everybody, answers)
        )
        vcov = self._vcov(matrices, answers)
        self.class_shares_ = members.shares
        self.class_share_errors_ = None if vcov is None else vcov.share_errors()
        self.assigned_ = members.assigned
        sizes = members.shares * answers.n_respondents
        if small := [
            name for name, size in zip(self._class_names, sizes, strict=True) if size < _FEWEST_MEMBERS
        ]:
            self.notes_.append(
                f"Fewer than {_FEWEST_MEMBERS} respondents are in {listed(small)}. Try fewer classes."
            )
        return matrices, vcov

    # Using the fit.

    @property
    def _class_names(self) -> list[str]:
        return [f"class {r + 1}" for r in range(len(self.class_shares_))]

    def _class_logits(self) -> Floats:
        """Classes × terms, in the covariates' own units."""
        if self.coefficients_ is None:
            raise InputError("The model was fitted without covariates, so it cannot use any.")
        n_terms = 1 + len(all_terms(self.covariates_))
        return np.vstack(
            [np.zeros(n_terms), self.coefficients_["coefficient"].to_numpy().reshape(-1, n_terms)]
        )

    def _other_columns(self, columns: Sequence[Any]) -> list[Any]:
        """The covariates' columns. A model of format 1 uses covariates only when it is given them."""
        wanted = [self._matches.get(each.name) or each.name for each in self.covariates_]
        return wanted if self.covariate_moments_ is not None and set(wanted) <= set(columns) else []

    def _scores_beside(self, answers: Answers, table: pd.DataFrame) -> tuple[Floats, list[str]]:
        names = [each.name for each in self.covariates_]
        if columns := self._other_columns(list(table.columns)):
            return self._scores_given(answers, table[columns].set_axis(names, axis=1), checked=True)
        note = (
            f"Scored without {listed(names)}, so the average class shares stand in. Pass them as covariates."
        )
        return self._scores(answers), [note] if names else []

    def _scores_given(
        self, answers: Answers, frame: pd.DataFrame, *, checked: bool
    ) -> tuple[Floats, list[str]]:
        if checked:
            self._wave().check_covariates(frame, self.covariates_)
        log_shares, notes = self._log_shares(frame)
        posterior = np.hstack([self._log_density(chunk) for chunk in answers.chunks()]) + log_shares
        to_posterior(posterior)
        posterior[:, answers.n_answered == 0] = np.nan
        return posterior.T, notes

    def _log_shares(self, frame: pd.DataFrame) -> tuple[Floats, list[str]]:
        """Classes × rows, and notes on values that count as blank."""
        logits, wave = self._class_logits(), self._wave()
        unasked = [
            name for name, column in frame.items() if wave.is_matched(str(name)) and not column.count()
        ]
        columns, notes = new_regressors(frame, self.covariates_, unasked)
        if self.covariate_moments_ is not None:
            return log_shares_of(logits, columns, self.covariates_, self.covariate_moments_), notes
        # A model from a file of format 1 was fitted to complete covariates, and knows no more of a blank.
        log_shares = log_softmax(logits @ np.nan_to_num(columns).T, axis=0)
        log_shares[:, np.isnan(columns).any(axis=1)] = np.log(self.class_shares_)[:, None]
        return log_shares, notes

    def _place(self, answers: Answers) -> Floats:
        posterior = self._log_density(answers) + np.log(self.class_shares_)[:, None]
        to_posterior(posterior)
        return posterior.T

    def _simulate(
        self, answers: Answers, covariates: pd.DataFrame | None, rng: np.random.Generator
    ) -> Answers:
        shares = self.class_shares_[None]
        if covariates is not None:
            shares = np.exp(self._log_shares(covariates)[0]).T
        return self._profiles().draw(answers, draw_categories(shares, answers.n_rows, rng), rng)

    def _class_tables(self) -> dict[str, pd.DataFrame]:
        sizes = self.assigned_.sum(axis=1)
        classes = pd.DataFrame({"share": self.class_shares_}, pd.Index(self._class_names, name="class"))
        if self.class_share_errors_ is not None:
            classes["SE"] = self.class_share_errors_
        classes["share assigned"] = sizes / sizes.sum()
        classes["mean posterior"] = np.diag(self.assigned_) / np.where(sizes > 0, sizes, np.nan)
        tables = {"Fit": self._fit_table(), "Classes": classes}
        if self.coefficients_ is not None and len(self.coefficients_):
            tables["Covariates: log odds against class 1"] = with_odds_ratios(self.coefficients_)
        return tables

    def _covariate_charts(self) -> list[Chart]:
        if not self.covariates_:
            return []
        return [figures.shares_by_covariate(self.covariates_, self._class_logits(), self._class_names)]
