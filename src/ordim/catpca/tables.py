"""The tables of a fitted CATPCA."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordim.catpca.categories import category_keys
from ordim.catpca.discretizing import LONGEST_SCALE
from ordim.catpca.levels import SPLINES
from ordim.core.arrays import Bools, Ints
from ordim.core.loadings import loading_order
from ordim.core.text import number

if TYPE_CHECKING:
    from ordim.catpca.estimator import CATPCA


def tables(model: "CATPCA") -> dict[str, pd.DataFrame]:
    found, signed = {"Model summary": _model_summary(model)}, signed_items(model)
    order = signed[loading_order(model.loadings_.to_numpy()[signed])]
    if len(signed):
        found["Loadings"] = model.loadings_.iloc[order]
        if model._uncertainty_ is not None:
            found["Intervals of the loadings"] = _loading_intervals(model, signed)
    if not np.allclose(model.component_correlations_, np.eye(model.n_scores_)):
        found["Structure"] = model.structure_.iloc[order]
        found["Correlations of the dimensions"] = model.component_correlations_
    by_item = model.variance_by_item_.assign(total=model.variance_by_item_.sum(axis=1), level=model.levels_)
    if np.any(model._scorer_.item_weights != 1):
        by_item["weight"] = model._scorer_.item_weights
    return found | {
        "Variance by item": by_item,
        "Quantifications": _quantifications(model),
        "Correlations before quantification": model.original_correlations_,
        "Correlations after quantification": model.correlations_,
    }


def signed_items(model: "CATPCA") -> Ints:
    """The items that have loadings. A multiple nominal item has no direction, and only centroids."""
    return np.flatnonzero(np.array(model.levels_) != "multiple_nominal")


def category_labels(model: "CATPCA") -> list[list[str]]:
    """The wording of each item's categories."""
    return [
        [key if isinstance(key, str) else "(missing)" if np.isnan(key) else number(key) for key in keys]
        for keys in category_keys(model.items_, model._scorer_.recoding)
    ]


def _model_summary(model: "CATPCA") -> pd.DataFrame:
    weights = model._scorer_.item_weights
    n_items = weights.sum()
    eigenvalues = np.append(model.eigenvalues_, model.eigenvalues_.sum())
    table = pd.DataFrame(
        {"eigenvalue": eigenvalues}, pd.Index([*model.loadings_.columns, "total"], name="dimension")
    )
    if model._uncertainty_ is not None:
        table["low"], table["high"] = model._uncertainty_.eigenvalues
    table["percent of variance"] = 100 * eigenvalues / n_items
    # Alpha counts items, so it needs weights that are at least one item each.
    n_counted = n_items / min(1.0, weights[weights > 0].min())
    table["alpha"] = (n_counted - n_items / np.where(eigenvalues > 0, eigenvalues, np.nan)) / (n_counted - 1)
    rotated = weights @ model.variance_by_item_.to_numpy()
    if not np.allclose(rotated, model.eigenvalues_):
        table["variance after rotation"] = np.append(rotated, rotated.sum())
        table["percent after rotation"] = 100 * table["variance after rotation"] / n_items
    return table


def _loading_intervals(model: "CATPCA", items: Ints) -> pd.DataFrame:
    assert model._uncertainty_ is not None
    low, high = model._uncertainty_.loadings
    index = pd.MultiIndex.from_product(
        [model.loadings_.index[items], model.loadings_.columns], names=["item", "dimension"]
    )
    errors = np.sqrt(np.einsum("jaa->ja", model._uncertainty_.covariances))
    columns = {"loading": model.loadings_.to_numpy(), "standard error": errors, "low": low, "high": high}
    return pd.DataFrame({name: values[items].ravel() for name, values in columns.items()}, index)


def _quantifications(model: "CATPCA") -> pd.DataFrame:
    found, labels = model._categories_, category_labels(model)
    keys = [(item.name, label) for item, own in zip(model.items_, labels, strict=True) for label in own]
    people = (
        found.people.round().astype(int)
        if np.allclose(found.people, found.people.round(), rtol=0)
        else found.people
    )
    columns = {"respondents": people, "quantification": found.quantifications}
    if model._uncertainty_ is not None:
        ends = np.where(np.isnan(found.quantifications), np.nan, model._uncertainty_.quantifications)
        columns |= {"low": ends[0], "high": ends[1]}
    columns |= {f"centroid {k + 1}": centroids for k, centroids in enumerate(found.centroids.T)}
    table = pd.DataFrame(columns, pd.MultiIndex.from_tuples(keys, names=["item", "category"]))
    return table[np.concatenate([_listed_categories(model, j) for j in range(len(labels))])]


def _listed_categories(model: "CATPCA", item: int) -> Bools:
    """All of an item's categories, but only a selection of the points on a measurement's curve."""
    size = model._scorer_.recoding.sizes[item]
    if not model._scorer_.measured[item] or model.levels_[item] not in ("numeric", *SPLINES):
        return np.ones(size, dtype=bool)
    return np.isin(np.arange(size), np.linspace(0, size - 1, LONGEST_SCALE).round())
