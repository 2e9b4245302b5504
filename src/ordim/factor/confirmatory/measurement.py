"""A fitted model of one group as arrays, and as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.core.notes import Note, caution
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.core.variance import critical_value
from ordim.factor.confirmatory.fitting import factor_names, fit_model, require_identified, solution_notes
from ordim.factor.confirmatory.omega import OrderedSum
from ordim.factor.confirmatory.sample import SampleStatistics
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.confirmatory.testing import baseline_test, fit_indices, robust_indices
from ordim.factor.keys import AGAINST
from ordim.factor.options import Structure

_N_WORST = 10
_NO_ROBUST = caution(
    "no-robust-indices",
    "The polychoric correlations are not positive definite, so there are no robust indices of fit. Few "
    "respondents, rare answers or many blanks cause this.",
)


@record("Measurement")
class Measurement:
    """Standardised estimates, each with its error. Matrices are items × factors, or square.

    Attributes
    ----------
    general
        The scales' loadings on a second-order factor.
    pairs, pair_covariances
        The items whose residuals may correlate, and their covariances.
    residuals
        The polychoric correlations less those of the model.
    hierarchy
        With a general factor, columns of figures for all the items and then for each scale.
    reach
        How many standard errors a 95 % interval reaches.
    faults
        Why the solution cannot be used, if that is so.
    """

    items: tuple[str, ...]
    factors: tuple[str, ...]
    structure: str
    loadings: Floats
    loading_errors: Floats
    correlations: Floats
    correlation_errors: Floats
    general: Floats
    general_errors: Floats
    pairs: Ints
    pair_covariances: Floats
    pair_errors: Floats
    residuals: Floats
    statistics: dict[str, float]
    hierarchy: dict[str, Floats]
    reach: float
    converged: bool
    faults: tuple[Note, ...]

    @property
    def notes(self) -> list[Note]:
        is_lost = self.statistics["df"] > 0 and np.isnan(self.statistics["robust_cfi"]) and not self.faults
        return [*self.faults, *[_NO_ROBUST] * bool(is_lost), *self._collapsed()]

    def _collapsed(self) -> list[Note]:
        """A note on the specific factors that set some of their items against the others."""
        if self.structure != "bifactor" or self.faults:
            return []
        own = self.loadings[:, 1:] * np.sign(self.loadings[:, :1])
        names = listed(np.array(self.factors[1:])[(own.min(axis=0) < -AGAINST) & (own.max(axis=0) > AGAINST)])
        text = (
            f"The specific factor of {names} has loadings of both signs. The general factor has taken its "
            "place, and so leans towards those items."
        )
        return [caution("collapsed-specific-factor", text)] if names else []

    @property
    def communalities(self) -> Floats:
        return np.sum(self.loadings @ self.correlations * self.loadings, axis=1)

    def tables(self, signs: Floats | None = None) -> dict[str, pd.DataFrame]:
        """All but that of the fit. With `signs`, the items are shown as turned by them."""
        items, factors = np.array(self.items), np.array(self.factors)
        signs = np.ones(len(items)) if signs is None else signs
        k, j = np.nonzero(self.loadings.T)
        index = pd.MultiIndex.from_arrays([factors[k], items[j]], names=["factor", "item"])
        tables = {
            "Loadings": self._estimates(
                "loading", self.loadings[j, k] * signs[j], self.loading_errors[j, k], index
            )
        }
        if len(factors) > 1 and self.structure == "correlated":
            a, b = np.triu_indices(len(factors), 1)
            index = pd.MultiIndex.from_arrays([factors[a], factors[b]], names=["factor", "other factor"])
            found = self.correlations[a, b], self.correlation_errors[a, b]
            tables["Correlations of the factors"] = self._estimates("correlation", *found, index)
        if len(self.general):
            index = pd.Index(factors, name="factor")
            tables["Second-order loadings"] = self._estimates(
                "loading", self.general, self.general_errors, index
            )
        if self.hierarchy:
            rows = pd.Index(["all items", *factors[int(self.structure == "bifactor") :]], name="scale")
            tables["The general factor's share"] = pd.DataFrame(self.hierarchy, rows)
        if len(self.pairs):
            (j, k), left = self.pairs.T, np.where(self.communalities < 1, 1 - self.communalities, np.nan)
            covariances = self.pair_covariances * signs[j] * signs[k]
            table = self._estimates("covariance", covariances, self.pair_errors, self._pair_index(j, k))
            tables["Correlated residuals"] = table.assign(
                correlation=covariances / np.sqrt(left[j] * left[k])
            )
        if self.statistics["df"]:
            j, k = np.triu_indices(len(items), 1)
            worst = np.argsort(-np.abs(self.residuals[j, k]).round(9), kind="stable")[:_N_WORST]
            j, k = j[worst], k[worst]
            left = pd.DataFrame(
                {"residual": self.residuals[j, k] * signs[j] * signs[k]}, self._pair_index(j, k)
            )
            tables["Largest residuals"] = left.dropna()
        return tables

    def _pair_index(self, first: Ints, second: Ints) -> pd.MultiIndex:
        items = np.array(self.items)
        return pd.MultiIndex.from_arrays([items[first], items[second]], names=["item", "other item"])

    def _estimates(self, name: str, values: Floats, errors: Floats, index: pd.Index) -> pd.DataFrame:
        reach = self.reach * errors
        return pd.DataFrame(
            {name: values, "standard error": errors, "low": values - reach, "high": values + reach}, index
        )


def measure(
    sample: SampleStatistics, spec: Specification, structure: Structure = "correlated"
) -> Measurement:
    """Fit and test the model on one group's statistics. Raises `FitError` if it is not identified."""
    correlations = sample.without_thresholds
    fit = fit_model(correlations, spec, structure)
    # A search that drifts ends where the information is singular, which is then not the cause.
    if fit.converged:
        require_identified(fit, spec, structure)
    layout, faults = fit.model.layout, solution_notes(fit, spec, structure)
    (loadings,), (between,) = layout.matrices(fit.model.values)
    found, errors = layout.parts(fit.model.values[0]), layout.parts(fit.errors[0])
    loading_errors = np.zeros_like(loadings)
    loading_errors[layout.pattern] = errors.loadings
    implied = fit.implied_correlations
    statistics = fit_indices(fit, baseline_test(correlations)) | robust_indices(fit)
    hierarchy: dict[str, Floats] = {}
    if structure != "correlated" and not faults:
        general = loadings[:, 0] if structure == "bifactor" else loadings @ found.general
        hierarchy = _hierarchy(sample, spec.keys, general, loadings @ between @ loadings.T, implied)
        statistics |= {name.replace(" ", "_"): float(column[0]) for name, column in hierarchy.items()}
    return Measurement(
        items=spec.items,
        factors=factor_names(spec, structure),
        structure=structure,
        loadings=loadings,
        loading_errors=loading_errors,
        correlations=between,
        correlation_errors=np.where(np.eye(len(between)), 0.0, errors.covariances[layout.covariance_numbers]),
        general=found.general,
        general_errors=errors.general,
        pairs=layout.residual_pairs,
        pair_covariances=found.residuals,
        pair_errors=errors.residuals,
        residuals=correlations.correlations[0] - implied,
        statistics=statistics if fit.converged else dict.fromkeys(statistics, np.nan) | {"df": fit.freedom},
        hierarchy=hierarchy,
        reach=critical_value(0.95, sample.design_freedom),
        converged=fit.converged,
        faults=tuple(faults),
    )


def _hierarchy(
    sample: SampleStatistics, keys: Floats, general: Floats, common: Floats, implied: Floats
) -> dict[str, Floats]:
    """The share of each sum's variance that all the factors explain, and that the general one does."""
    rows: list[Sequence[float]] = []
    for slopes in [np.where(general < 0, -1.0, 1.0), *keys.T]:
        own = np.flatnonzero(slopes)
        answers, among = OrderedSum(sample.select(own), slopes[own]), np.ix_(own, own)
        shares = [answers.shared(each[among]).value for each in (common, np.outer(general, general))]
        omegas = np.array(shares) / answers.total(implied[among]).value
        rows.append([*omegas, np.sum(general[own] ** 2) / np.trace(common[among])])
    return dict(
        zip(("omega", "omega hierarchical", "explained common variance"), np.array(rows).T, strict=True)
    )
