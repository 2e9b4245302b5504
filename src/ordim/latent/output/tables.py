"""The tables of the latent models, from the arrays of their results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, stdtr

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.variance import critical_value
from ordim.latent.data.cells import first_cells
from ordim.latent.data.covariates import all_terms
from ordim.latent.results import ClassResult, LatentResult, numbered

WALD_TITLE = "Covariates: Wald tests"


def labelled(values: Floats | None, index: pd.Index, word: str) -> Any:
    """A table whose columns are numbered, as in "trait 2". None if there are no values."""
    if values is None:
        return None
    return pd.DataFrame(values, index, numbered(word, values.shape[1]), copy=True)


def by_class(fit: ClassResult, values: Floats | None, index: pd.Index) -> Any:
    """The same with a column for each class, or for each but the first."""
    if values is None:
        return None
    return pd.DataFrame(values, index, fit.class_names[len(fit.class_shares) - values.shape[1] :], copy=True)


def cell_index(items: Sequence[Item]) -> pd.MultiIndex:
    cells = [(item.name, answer) for item in items for answer in item.categories]
    return pd.MultiIndex.from_tuples(cells, names=["item", "answer"])


def slope_index(items: Sequence[Item], nominal: Sequence[bool]) -> pd.MultiIndex:
    terms = [
        (item.name, answer)
        for item, own in zip(items, nominal, strict=True)
        for answer in (item.categories[1:] if own else ["one step up"])
    ]
    return pd.MultiIndex.from_tuples(terms, names=["item", "answer"])


def split_cells(cells: Floats, items: Sequence[Item]) -> list[Floats]:
    """Each item's part of an array whose last axis is the cells."""
    return np.split(cells, first_cells(np.array([item.size for item in items]))[1:], axis=-1)


def beside(estimates: pd.DataFrame, errors: pd.DataFrame | None) -> pd.DataFrame:
    """Each column of estimates, followed by its standard errors if there are any."""
    if errors is None:
        return estimates
    both = pd.concat([estimates, errors.add_suffix(" SE")], axis=1)
    return both[[name + suffix for name in estimates.columns for suffix in ("", " SE")]]


def fit_table(fit: LatentResult) -> pd.DataFrame:
    return pd.Series(fit.statistics, dtype=object).rename_axis("statistic").to_frame("value")


def coefficient_table(fit: ClassResult) -> pd.DataFrame | None:
    if fit.coefficients is None:
        return None
    rows = [fit.class_names[1:], ["intercept", *all_terms(fit.covariates)]]
    columns = ["coefficient", "SE", "outer-product SE"][: fit.coefficients.shape[1]]
    index = pd.MultiIndex.from_product(rows, names=["class", "term"])
    return pd.DataFrame(fit.coefficients, index, columns, copy=True)


def class_tables(fit: ClassResult) -> dict[str, pd.DataFrame]:
    sizes = fit.assigned.sum(axis=1)
    classes = pd.DataFrame({"share": fit.class_shares}, pd.Index(fit.class_names, name="class"))
    if fit.class_share_errors is not None:
        classes["SE"] = fit.class_share_errors
    classes["share assigned"] = sizes / sizes.sum()
    classes["mean posterior"] = np.diag(fit.assigned) / np.where(sizes > 0, sizes, np.nan)
    tables = {"Fit": fit_table(fit), "Classes": classes}
    if (coefficients := coefficient_table(fit)) is not None and len(coefficients):
        if (tests := wald_table(fit)) is not None:
            tables[WALD_TITLE] = tests
        title = f"Covariates: log odds against {fit.class_names[0]}"
        tables[title] = _with_odds_ratios(coefficients, _design_freedom(fit))
    return tables


def wald_table(fit: ClassResult) -> pd.DataFrame | None:
    """With a design, the test is Korn and Graubard's F, which allows for a covariance from few clusters."""
    if fit.wald_statistics is None:
        return None
    kinds = [
        f"categories, against {each.levels[0]}" if each.levels else "a number" for each in fit.covariates
    ]
    df = np.array([len(each.terms) for each in fit.covariates]) * (len(fit.class_shares) - 1)
    index = pd.Index([each.name for each in fit.covariates], name="covariate")
    table = pd.DataFrame({"taken as": kinds, "Wald": fit.wald_statistics, "df": df}, index)
    if (freedom := _design_freedom(fit)) == np.inf:
        return table.assign(p=chdtrc(df, fit.wald_statistics))
    left = np.where(freedom >= df, freedom - df + 1, np.nan)
    f = fit.wald_statistics * left / (freedom * df.clip(1))
    return table.assign(F=f, **{"denominator df": left}, p=fdtrc(df, left, f))


def _design_freedom(fit: ClassResult) -> float:
    return fit.statistics.get("design degrees of freedom", np.inf)


def _with_odds_ratios(coefficients: pd.DataFrame, freedom: float) -> pd.DataFrame:
    """Add Wald tests, and odds ratios with 95 % intervals, on the design's degrees of `freedom`."""
    table, logits = coefficients.iloc[:, :2].copy(), coefficients["coefficient"]
    with np.errstate(over="ignore"):
        table["odds ratio"] = np.exp(logits)
        if "SE" in table:
            reach = critical_value(0.95, freedom) * table["SE"]
            table["low"], table["high"] = np.exp(logits - reach), np.exp(logits + reach)
            table["p"] = 2 * stdtr(freedom, -np.abs(logits) / table["SE"])
    return pd.concat([table.replace(np.inf, np.nan), coefficients.iloc[:, 2:]], axis=1)


def intercept_tables(fit: LatentResult) -> dict[str, pd.DataFrame]:
    if (level := fit.random_intercept) is None:
        return {}
    table = pd.DataFrame({"slope": [level.slope]}, pd.Index(["random intercept"], name="variable"))
    if level.error is not None:
        table["SE"] = level.error
    table["distribution"] = "normal" if level.levels is None else "estimated"
    if level.levels is not None and level.shares is not None and len(level.shares) > len(level.levels):
        table["share of straight-liners"] = level.shares[len(level.levels) :].sum()
    return {"Response style": table}


def residual_tables(fit: LatentResult, residuals: Floats | None) -> dict[str, pd.DataFrame]:
    if residuals is None:
        return {}
    names, (first, second) = fit.labels.item_index, np.triu_indices(len(residuals), 1)
    table = pd.DataFrame({"with": names[second], "residual": residuals[first, second]}, names[first])
    return {"Largest bivariate residuals": table.dropna().nlargest(20, "residual")}
