"""The tables of a fitted CATPCA."""

import numpy as np
import pandas as pd

from ordim.catpca.discretizing import LONGEST_SCALE
from ordim.catpca.levels import SPLINES
from ordim.catpca.result import CATPCAResult
from ordim.core.arrays import Bools, Ints
from ordim.core.loadings import loading_order


def tables(fit: CATPCAResult) -> dict[str, pd.DataFrame]:
    found, signed, labels = {"Model summary": _model_summary(fit)}, fit.signed_items, fit.labels
    order = signed[loading_order(fit.loadings[signed])]
    if len(signed):
        found["Loadings"] = labels.items_by_scores(fit.loadings).iloc[order]
        if fit.intervals is not None:
            found["Intervals of the loadings"] = _loading_intervals(fit, signed)
    if not np.allclose(fit.component_correlations, np.eye(fit.n_components)):
        found["Structure"] = labels.items_by_scores(fit.structure).iloc[order]
        found["Correlations of the dimensions"] = labels.scores_by_scores(fit.component_correlations)
    by_item = labels.items_by_scores(fit.variance_by_item)
    by_item = by_item.assign(total=by_item.sum(axis=1), level=list(fit.levels))
    if np.any(fit.item_weights != 1):
        by_item["weight"] = fit.item_weights
    return found | {
        "Variance by item": by_item,
        "Quantifications": _quantifications(fit),
        "Correlations before quantification": labels.items_by_items(fit.original_correlations),
        "Correlations after quantification": labels.items_by_items(fit.correlations),
    }


def quantifications_by_item(fit: CATPCAResult) -> dict[str, pd.Series | pd.DataFrame]:
    return {
        item.name: pd.DataFrame(fit.centroids[own], fit.category_keys(j), list(fit.labels.scores), copy=True)
        if fit.levels[j] == "multiple_nominal"
        else pd.Series(fit.quantifications[own], fit.category_keys(j), name=item.name, copy=True)
        for j, (item, own) in enumerate(zip(fit.labels.items, fit.spans, strict=True))
    }


def _model_summary(fit: CATPCAResult) -> pd.DataFrame:
    weights = fit.item_weights
    n_items = weights.sum()
    eigenvalues = np.append(fit.eigenvalues, fit.eigenvalues.sum())
    table = pd.DataFrame(
        {"eigenvalue": eigenvalues}, pd.Index([*fit.labels.scores, "total"], name="dimension")
    )
    if fit.intervals is not None:
        table["low"], table["high"] = fit.intervals.eigenvalues
    table["percent of variance"] = 100 * eigenvalues / n_items
    # Alpha counts items, so it needs weights that are at least one item each.
    n_counted = n_items / min(1.0, weights[weights > 0].min())
    table["alpha"] = (n_counted - n_items / np.where(eigenvalues > 0, eigenvalues, np.nan)) / (n_counted - 1)
    rotated = weights @ fit.variance_by_item
    if not np.allclose(rotated, fit.eigenvalues):
        table["variance after rotation"] = np.append(rotated, rotated.sum())
        table["percent after rotation"] = 100 * table["variance after rotation"] / n_items
    return table


def _loading_intervals(fit: CATPCAResult, items: Ints) -> pd.DataFrame:
    assert fit.intervals is not None
    low, high = fit.intervals.loadings
    keys = [fit.labels.item_index[items], fit.labels.scores]
    index = pd.MultiIndex.from_product(keys, names=["item", "dimension"])
    errors = np.sqrt(np.einsum("jaa->ja", fit.intervals.covariances))
    columns = {"loading": fit.loadings, "standard error": errors, "low": low, "high": high}
    return pd.DataFrame({name: values[items].ravel() for name, values in columns.items()}, index)


def _quantifications(fit: CATPCAResult) -> pd.DataFrame:
    items, whole = fit.labels.items, fit.people.round().astype(int)
    keys = [(item.name, label) for j, item in enumerate(items) for label in fit.category_labels(j)]
    people = whole if np.allclose(fit.people, whole, rtol=0) else fit.people
    columns = {"respondents": people, "quantification": fit.quantifications}
    if fit.intervals is not None:
        ends = np.where(np.isnan(fit.quantifications), np.nan, fit.intervals.quantifications)
        columns |= {"low": ends[0], "high": ends[1]}
    columns |= {f"centroid {k + 1}": centroids for k, centroids in enumerate(fit.centroids.T)}
    table = pd.DataFrame(columns, pd.MultiIndex.from_tuples(keys, names=["item", "category"]))
    return table[np.concatenate([_listed_categories(fit, j) for j in range(len(items))])]


def _listed_categories(fit: CATPCAResult, item: int) -> Bools:
    """All of an item's categories, but only a selection of the points on a measurement's curve."""
    size = fit.recoding.sizes[item]
    if not fit.measured[item] or fit.levels[item] not in ("numeric", *SPLINES):
        return np.ones(size, dtype=bool)
    return np.isin(np.arange(size), np.linspace(0, size - 1, LONGEST_SCALE).round())
