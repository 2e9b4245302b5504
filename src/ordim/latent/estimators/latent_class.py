"""Latent class analysis, latent class regression and ordinal clusters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Bools, Floats
from ordim.core.charts import Chart
from ordim.core.notes import caution
from ordim.core.stored import record
from ordim.core.text import counted
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput
from ordim.latent.data.cells import cell_items, first_cells, margins
from ordim.latent.estimators.base import ClassModel, nominal_names, residual_matrix, response_words
from ordim.latent.fitting.assessment import assess, pair_residuals, slope_fields, with_errors, with_table_fit
from ordim.latent.fitting.search import MixtureProblem, MixtureSolution, pose, search, search_with_intercept
from ordim.latent.fitting.shares import by_size, class_fields, class_membership
from ordim.latent.inference.information import ParameterMap
from ordim.latent.inference.parameter_maps import multinomial_map, ordinal_map
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.dispatch import Categorical, categorical_map, fitted_profiles
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture
from ordim.latent.mixture.membership import class_dummies
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.options import LatentClassOptions
from ordim.latent.output import figures, tables
from ordim.latent.results import ClassResult


@record("LatentClass")
class LatentClassResult(ClassResult):
    """`probabilities` is cells × classes. The `nominal` items have `slopes` for each answer."""

    probabilities: Floats
    probability_errors: Floats | None
    bivariate_residuals: Floats | None
    nominal: tuple[bool, ...] = ()
    slopes: Floats | None = None
    slope_errors: Floats | None = None

    def profiles(self) -> CategoricalProfiles:
        return self.categorical_profiles(self.probabilities.T)

    def log_density(self, answers: Answers) -> Floats:
        return self.profiles().forgiving_log_density(answers, self.class_shares * self.n_respondents)


def _by_answer(fit: LatentClassResult, values: Floats | None) -> pd.DataFrame:
    return tables.by_class(fit, values, tables.cell_index(fit.labels.items))


def _by_term(fit: LatentClassResult, values: Floats | None) -> pd.DataFrame | None:
    if values is None:
        return None
    return tables.by_class(fit, values, tables.slope_index(fit.labels.items, fit.nominal))


class LatentClass(LatentClassOptions, ClassModel[LatentClassResult]):
    """Classes of respondents, within each of which the answers to the items are independent.

    The scores are the posterior probabilities of the classes, which are sorted by size. A missing answer
    leaves the likelihood. With covariates in `fit`, the shares are a multinomial logit of those.

    Attributes
    ----------
    probabilities_, probability_errors_ : DataFrame
        Each answer's probability in each class, and its standard error (None if not computed). With a
        random intercept, they are averaged over the levels.
    slopes_, slope_errors_ : DataFrame or None
        With ordinal items: β in each class against the first.
    bivariate_residuals_ : DataFrame or None
        Items × items. Values well above 1 show an association that the classes do not explain.
    class_shares_, coefficients_, log_likelihood_, n_parameters_, statistics_, random_intercept_slope_
        See `ClassModel` and `LatentModel`.

    Examples
    --------
    >>> model = LatentClass(n_classes=3).fit(answers, covariates=people[["age", "group"]])  # doctest: +SKIP
    >>> model.summary()["Classes"]  # doctest: +SKIP
    """

    title = "Latent class analysis"
    _streams = True

    probabilities_ = Fitted(lambda fit: _by_answer(fit, fit.probabilities))
    probability_errors_ = Fitted(lambda fit: _by_answer(fit, fit.probability_errors))
    slopes_ = Fitted(lambda fit: _by_term(fit, fit.slopes))
    slope_errors_ = Fitted(lambda fit: _by_term(fit, fit.slope_errors))
    bivariate_residuals_ = Fitted(residual_matrix)

    @property
    def prefix(self) -> str:
        return "lca" if str(self.response) == "nominal" else "lc_cluster"

    def _nominal_items(self, items: Sequence[Item]) -> set[str]:
        return nominal_names(self, [item.name for item in items])

    def estimate(self, given: FitInput, for_test: bool = False) -> LatentClassResult:
        problem, named = pose(self, self.title, given, for_test), nominal_names(self, given.columns)
        nominal = [item.name in named or not item.ordered for item in problem.answers.items]
        solution = _search(problem, int(self.n_classes), nominal, float(self.prior))
        measurement, state = cast(Categorical, solution.model.measurement), solution.unpack()[1]
        order, logits = by_size(solution, problem.rows)
        profiles = fitted_profiles(measurement, state, order)
        fit = with_table_fit(assess(problem, solution, FittedMixture(profiles, logits)), self.prior)
        fit = with_errors(fit, lambda: categorical_map(measurement, class_dummies(len(order))))

        zero, one = _on_boundary(profiles, fit.members.answered, nominal)
        notes, slopes, errors = [], {}, fit.errors(profiles.derivatives)
        if zero.any() and not self.prior and self.standard_errors != "none":
            zeros = counted(zero.sum(), "answer probability", "answer probabilities")
            text = (
                f"The solution is on the boundary, with {zeros} of 0. Those have no standard errors, and "
                "tests are approximate. `prior=1` avoids this."
            )
            notes.append(caution("on-boundary", text))
        ordinal = measurement.plain if isinstance(measurement, InterceptLogit) else measurement
        if isinstance(ordinal, OrdinalLogit) and not isinstance(measurement, Multinomial):
            own = (measurement.slopes(state) @ ordinal.design.T)[:, order]
            slopes = slope_fields(fit, ordinal, own[:, 1:] - own[:, :1])
        return LatentClassResult(
            **class_fields(fit, *notes),
            **slopes,
            labels=given.labels(len(order)),
            probabilities=profiles.probabilities.T,
            probability_errors=None if errors is None else np.where((zero | one).T, np.nan, errors),
            bivariate_residuals=None if for_test else pair_residuals(fit, profiles),
        )

    def parameter_map(self) -> ParameterMap:
        fit, pseudo_count = self.result_, float(self.prior) / self.n_scores_
        if fit.slopes is None:
            return multinomial_map(fit.profiles().sizes, self.n_scores_, pseudo_count)
        dummies, shares = class_dummies(self.n_scores_), fit.probabilities @ fit.class_shares
        places = fit.random_intercept.places if fit.random_intercept else None
        return ordinal_map(
            OrdinalLogit(self.items_, fit.nominal, dummies, shares, pseudo_count, places=places), dummies
        )

    def _model_sentences(self) -> str:
        return f"Within a class the answers were independent, with {response_words(self.response)}."

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit = self.result_
        found = tables.class_tables(fit) | tables.intercept_tables(fit)
        if len(means := _mean_answers(fit)):
            found["Mean answers"] = means
        found["Answer probabilities"] = tables.beside(self.probabilities_, self.probability_errors_)
        if (slopes := self.slopes_) is not None:
            found[f"Slopes against {fit.class_names[0]}"] = tables.beside(slopes, self.slope_errors_)
        return found | tables.residual_tables(fit, fit.bivariate_residuals)

    def _charts(self, answers: Answers | None) -> list[Chart]:
        fit, names = self.result_, self.result_.class_names
        charts = [figures.answer_probabilities(fit.profiles().probabilities, self.items_, names)]
        if ordered := [item for item in self.items_ if item.ordered]:
            charts.insert(0, figures.class_profiles(_mean_answers(fit).to_numpy(), ordered, fit))
        return charts + figures.shares_by_covariate(fit)


def _search(problem: MixtureProblem, n_classes: int, nominal: list[bool], prior: float) -> MixtureSolution:
    answers, membership = problem.answers, class_membership(problem, n_classes, prior)
    cell_shares, pseudo_count = margins(answers), prior / n_classes
    ordinal = OrdinalLogit(answers.items, nominal, class_dummies(n_classes), cell_shares, pseudo_count)
    free = all(nominal) or n_classes == 1
    plain = Multinomial(answers.sizes, cell_shares, n_classes, pseudo_count) if free else ordinal
    model = Mixture(plain, membership)
    most = 50 if all(nominal) else 24
    most = most if model.n_parameters < answers.n_respondents else most // 2
    if not problem.options.random_intercept:
        fewest = min(most, 20 if all(nominal) else 10)
        return search(problem, model, lambda work: np.clip(2e7 / work, fewest, most))
    if free:
        ordinal = replace(ordinal, nominal=[not item.ordered for item in answers.items])
    return search_with_intercept(
        problem, ordinal, membership, lambda work: np.clip(2e6 / work, 10, most // 2), free=free
    )


def _on_boundary(profiles: CategoricalProfiles, answered: Floats, nominal: list[bool]) -> tuple[Bools, Bools]:
    """Which probabilities are 0, and which are 1, but for rounding."""
    probabilities, items = profiles.probabilities, cell_items(profiles.sizes)
    least = np.minimum(1e-4, 1e-3 / (answered[:, items] + 1e-9))
    one = probabilities > 1 - least
    certain = np.logical_or.reduceat(one, first_cells(profiles.sizes), axis=1)
    # The far end of an ordinal scale can be most unlikely under a finite slope.
    return (probabilities < least) & (nominal | certain)[:, items], one


def _mean_answers(fit: LatentClassResult) -> pd.DataFrame:
    """Those of each class to each item that has an order."""
    items = fit.labels.items
    cells = zip(tables.split_cells(fit.profiles().probabilities, items), items, strict=True)
    means = np.array([table @ item.values + item.offset for table, item in cells])
    return tables.by_class(fit, means, fit.labels.item_index)[[item.ordered for item in items]]
