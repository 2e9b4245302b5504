"""What latent classes and latent profiles share: shares, covariates and posteriors."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.utils.validation import check_is_fitted

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.options import check_count
from ordim.core.parallel import single_blas
from ordim.core.stored import stored
from ordim.core.text import counted, listed
from ordim.estimator import table_and_weights
from ordim.latent import figures
from ordim.latent.covariates import (
    OTHER,
    SMALLEST_LEVEL,
    Covariate,
    covariate_frame,
    describe,
    regressors,
    standardiser,
)
from ordim.latent.fitted import Classes, Profiles, draw_categories
from ordim.latent.information import Information, Layout, Uncertainty
from ordim.latent.logit import log_softmax
from ordim.latent.membership import FreeShares, LogitShares, class_dummies
from ordim.latent.mixture import Membership, to_posterior
from ordim.latent.model import MixtureModel
from ordim.latent.rows import Population, Rows, population
from ordim.latent.statistics import Classification, is_weighted
from ordim.survey.coding import as_frame, rescale_weights, split_weights
from ordim.survey.partitions import partitions_of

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
    assigned_ : ndarray
        Classes × classes: the summed posteriors (columns) of those whose likeliest class is the row's.
    identified_ : bool
        False if the model is known to be unidentified.
    """

    _size_option = "n_classes"
    _stored = stored("class_shares_", "class_share_errors_", "coefficients_", "covariates_", "assigned_")

    n_classes: int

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
            first level. A row with a blank covariate is left out of the fit.
        """
        if covariates is None:
            return super().fit(X, y, sample_weight, survey_weight=survey_weight)
        if partitions_of(X) is not None:
            raise InputError("Covariates need the answers in memory, as a pandas DataFrame.")
        table, counts, survey_weight = _with_frequencies(X, sample_weight, survey_weight)
        frame = covariate_frame(covariates, len(counts))
        known = frame.notna().all(axis=1).to_numpy()
        if not np.any(counts * known):
            raise InputError("Every row has a blank covariate. Leave out those that are mostly blank.")
        if isinstance(table, Answers):
            table = rescale_weights(table.with_counts(counts * known))
        with single_blas():
            answers = self._read(table, counts * known, survey_weight)
            if n_left_out := counts[~known & (answers.n_answered > 0)].sum():
                self.notes_.append(
                    f"Left out of the fit, for a blank covariate: {counted(n_left_out, 'respondent')}. "
                    "They are scored with the average class shares."
                )
            self._fit_regression(answers.take(answers.informative), frame[answers.informative])
        self._warn(X, self.notes_)
        return self

    def transform(self, X: Any, covariates: Any = None) -> Floats:
        """The posterior probability of each class; NaN for a blank row.

        Without `covariates`, and where one is blank, the average class shares stand in for them.
        """
        return super().transform(X) if covariates is None else self.predict_proba(X, covariates)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and give the posteriors of the same respondents with their covariates."""
        return self.fit(X, y, **fit_params).transform(X, fit_params.get("covariates"))

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """The posteriors as in `transform`, always as an array."""
        with single_blas():
            answers = self._read_new(X)
            if covariates is None:
                return self._scores(answers)
            log_shares, notes = self._log_shares(covariates, answers.n_rows)
            posterior = np.hstack([self._log_density(chunk) for chunk in answers.chunks()]) + log_shares
        to_posterior(posterior)
        posterior[:, answers.n_answered == 0] = np.nan
        self._warn(X, notes)
        return posterior.T

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """The likeliest class, as a column of `predict_proba`, so counted from 0. A blank row gets −1."""
        posterior = self.predict_proba(X, covariates)
        return np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1))

    # What a subclass writes.

    @abstractmethod
    def _fit_classes(
        self, everybody: Population, answers: AnswerSource
    ) -> tuple[Classes, Information | None]:
        """Set the attributes that do not concern covariates."""

    @abstractmethod
    def _profiles(self) -> Profiles: ...

    def _log_density(self, answers: Answers) -> Floats:
        return self._profiles().log_density(answers)

    # The fit.

    def _fit(self, answers: AnswerSource) -> None:
        self.covariates_: tuple[Covariate, ...] = ()
        self.coefficients_: pd.DataFrame | None = None
        self._fit_classes(population(answers), answers)
        self.n_scores_ = len(self.class_shares_)

    def _fit_regression(self, answers: Answers, frame: pd.DataFrame) -> None:
        self.covariates_ = describe(frame, answers.weights, answers.counts)
        if pooled := [covariate.name for covariate in self.covariates_ if OTHER in covariate.levels]:
            self.notes_.append(
                f"In {listed(pooled)}, the categories of fewer than {SMALLEST_LEVEL} respondents are pooled "
                f"as {OTHER}."
            )
        terms = [term for covariate in self.covariates_ for term in covariate.terms]
        rows = Rows(answers, regressors(frame, self.covariates_)[0]).merged()
        scaling = standardiser(rows.covariates, rows.answers.weights, terms)
        rows = replace(rows, covariates=rows.covariates @ scaling)
        classes, matrices = self._fit_classes(rows, answers)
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
                self.coefficients_[column] = _coefficient_errors(
                    matrices.uncertainty(kind), scaling, len(logits)
                )
        errors = self.coefficients_.get("SE")
        if _is_separated(classes, rows) if errors is None else errors.isna().any():
            self.notes_.append(
                "The covariates rule out a class for some respondents, so coefficients are on the boundary: "
                "they tend to infinity, and have no standard errors. Merge rare categories of the covariates."
            )

    def _membership(self, everybody: Population, answers: AnswerSource, prior: float = 0.0) -> Membership:
        n_classes = check_count("The number of classes", self.n_classes)
        if n_classes > MAX_CLASSES:
            raise InputError(f"Too many classes: {n_classes}. Ask for {MAX_CLASSES} or fewer.")
        if n_classes > answers.n_respondents:
            raise InputError(f"Too few respondents: {answers.n_respondents:g} for {n_classes} classes.")
        pseudo_share = prior / n_classes / answers.n_respondents
        if isinstance(everybody, Rows) and self.covariates_ and n_classes > 1:
            return LogitShares(
                class_dummies(n_classes), np.abs(everybody.covariates).max(axis=0), pseudo_share
            )
        return FreeShares(n_classes, pseudo_share)

    @staticmethod
    def _by_size(membership: Membership, parameters: Floats, everybody: Population) -> tuple[Ints, Floats]:
        """The classes from largest to smallest, and their logits in that order."""
        covariates: Floats = np.ones((1, 1))
        weights: Floats = np.ones(1)
        if isinstance(everybody, Rows):
            covariates, weights = everybody.covariates, everybody.answers.weights
        log_shares = membership.log_shares(parameters, covariates)[0]
        order = np.argsort(-np.sum(np.exp(log_shares) * weights, axis=1), kind="stable")
        if isinstance(membership, LogitShares):
            return order, membership.class_coefficients(parameters)[0, order]
        return order, np.pad(log_shares[order], ((0, 0), (0, covariates.shape[1] - 1)))

    def _record_shares(
        self,
        classes: Classes,
        layout: Layout | None,
        members: Classification,
        everybody: Population,
        answers: AnswerSource,
    ) -> tuple[Information | None, Uncertainty | None]:
        """Store the shares and, given a `layout`, their errors."""
        matrices = None if layout is None else self._information(classes, layout, members, everybody, answers)
        uncertainty = self._uncertainty(matrices, answers)
        self.class_shares_ = members.shares
        self.class_share_errors_ = (
            None if uncertainty is None else uncertainty.errors(uncertainty.share_gradients)
        )
        self.assigned_ = members.assigned
        sizes = members.shares * answers.n_respondents
        if small := [
            name for name, size in zip(self._class_names, sizes, strict=True) if size < _FEWEST_MEMBERS
        ]:
            self.notes_.append(
                f"Fewer than {_FEWEST_MEMBERS} respondents are in {listed(small)}. Try fewer classes."
            )
        return matrices, uncertainty

    # Using the fit.

    @property
    def _class_names(self) -> list[str]:
        return [f"class {r + 1}" for r in range(len(self.class_shares_))]

    def _class_logits(self) -> Floats:
        """Classes × terms, in the covariates' own units."""
        if self.coefficients_ is None:
            raise InputError("The model was fitted without covariates, so it cannot use any.")
        n_terms = 1 + sum(len(covariate.means) for covariate in self.covariates_)
        return np.vstack(
            [np.zeros(n_terms), self.coefficients_["coefficient"].to_numpy().reshape(-1, n_terms)]
        )

    def _log_shares(self, covariates: Any, n_rows: int) -> tuple[Floats, list[str]]:
        """Classes × rows, and notes on categories that the fit never saw."""
        check_is_fitted(self)
        logits = self._class_logits()
        frame = covariate_frame(covariates, n_rows, [covariate.name for covariate in self.covariates_])
        columns, notes = regressors(frame, self.covariates_)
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
            shares = np.exp(self._log_shares(covariates, answers.n_rows)[0]).T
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
            tables["Covariates: log odds against class 1"] = _with_odds_ratios(self.coefficients_)
        return tables

    def _covariate_charts(self) -> list[Chart]:
        if not self.covariates_:
            return []
        return [figures.shares_by_covariate(self.covariates_, self._class_logits(), self._class_names)]


def _with_frequencies(X: Any, sample_weight: Any, survey_weight: Any) -> tuple[Any, Floats, Any]:
    """The answers without any columns of weights, each row's frequency, and the survey weights."""
    if isinstance(X, Answers):
        return X, X.counts, None
    table, sample_weight, survey_weight = table_and_weights(X, sample_weight, survey_weight)
    frame = as_frame(table)
    items, counts, survey_weight = split_weights(frame, sample_weight, survey_weight)
    return (
        X if items.shape == frame.shape else items,
        np.ones(len(items)) if counts is None else counts,
        survey_weight,
    )


def _coefficient_errors(uncertainty: Uncertainty | None, scaling: Floats, n_contrasts: int) -> Floats:
    """The errors in the covariates' own units. Their coefficients are the last parameters."""
    to_own_units = np.kron(np.eye(n_contrasts), scaling)
    if uncertainty is None:
        return np.full(len(to_own_units), np.nan)
    first = len(uncertainty.root) - len(to_own_units)
    return uncertainty.errors(np.pad(to_own_units, ((0, 0), (first, 0))), blank_boundary=True)


def _with_odds_ratios(coefficients: pd.DataFrame) -> pd.DataFrame:
    """Add Wald tests, and odds ratios with 95 % intervals."""
    table, logits = coefficients.iloc[:, :2].copy(), coefficients["coefficient"]
    with np.errstate(over="ignore"):
        table["odds ratio"] = np.exp(logits)
        if "SE" in table:
            table["low"] = np.exp(logits - ndtri(0.975) * table["SE"])
            table["high"] = np.exp(logits + ndtri(0.975) * table["SE"])
            table["p"] = 2 * ndtr(-np.abs(logits) / table["SE"])
    return pd.concat([table.replace(np.inf, np.nan), coefficients.iloc[:, 2:]], axis=1)


def _is_separated(classes: Classes, rows: Rows) -> bool:
    """Whether some mix of the standardised covariates leaves no doubt about membership of a class."""
    shares = np.exp(classes.log_shares(rows.covariates))
    doubts = shares * (1 - shares) * rows.answers.weights / rows.answers.weights.sum()
    least = [np.linalg.eigvalsh((rows.covariates.T * doubt) @ rows.covariates)[0] for doubt in doubts]
    return len(shares) > 1 and bool(min(least) < 1e-6)
