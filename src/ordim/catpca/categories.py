"""What the fit found out about each category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.catpca.collapse import RARE
from ordim.catpca.columns import single_columns
from ordim.catpca.counting import Counts
from ordim.catpca.discretizing import LONGEST_SCALE
from ordim.catpca.guard import Guarded
from ordim.catpca.levels import Scaling
from ordim.catpca.orientation import Orientation
from ordim.catpca.preparation import Recoding
from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.stored import stored


@dataclass(frozen=True, eq=False)
class Categories:
    """One row for each category of each item. Merged categories have the same results.

    Attributes
    ----------
    quantifications
        NaN for a multiple nominal item, which is quantified by its centroids.
    centroids
        The mean scores of those who gave each answer. NaN for a rare value of a measurement.
    """

    people: Floats
    quantifications: Floats
    centroids: Floats

    _stored = stored("people", "quantifications", "centroids")


def describe_categories(guarded: Guarded, counts: Counts, orientation: Orientation) -> Categories:
    solution = guarded.solution
    margins, scaling = solution.counts.margins, solution.scaling
    sums = solution.counts.passive @ solution.coefficients
    centroids = sums / np.where(margins > 0, margins, np.nan)[:, None] - solution.offset
    multiple = scaling.at("multiple_nominal")[scaling.owners]
    quantifications = np.where(multiple, np.nan, solution.quantified.quantifications)
    # The mean score of a handful of people with one value of a measurement would point to them.
    is_long = (scaling.sizes > LONGEST_SCALE)[scaling.owners]
    centroids[is_long & ~multiple & (solution.counts.people < RARE)] = np.nan
    return Categories(
        counts.people.copy(), quantifications[guarded.groups], orientation.scores(centroids)[guarded.groups]
    )


def original_correlations(counts: Counts, scaling: Scaling) -> Floats:
    """The pairwise correlations of the categories' values. An extra category counts as missing."""
    columns = single_columns(scaling, scaling.standardized(counts.margins))
    correlations = columns.correlations(counts.plain, ~np.isnan(scaling.values))
    return np.where(scaling.ordered & scaling.ordered[:, None], correlations, np.nan)


def quantified_correlations(
    guarded: Guarded, categories: Categories, counts: Counts, scaling: Scaling
) -> Floats:
    """The pairwise correlations after quantification, by the first dimension for a multiple nominal item."""
    if not guarded.solution.columns.multiple.any():
        return guarded.solution.correlations
    scores = np.where(
        np.isnan(categories.quantifications), categories.centroids[:, 0], categories.quantifications
    )
    return single_columns(scaling, np.nan_to_num(scores)).correlations(counts.plain)


def category_keys(items: Sequence[Item], recoding: Recoding) -> list[pd.Index]:
    """Each item's categories as they are in the data: numbers or words, and NaN for an extra one."""
    keys = []
    for item, size in zip(items, recoding.sizes, strict=True):
        groups = recoding.groupings.get(item.name)
        own: list[object] = list(item.categories if item.labels else item.values)
        if groups is not None and np.any(groups.lowest < groups.highest):
            ends = zip(map(item.wording, groups.lowest), map(item.wording, groups.highest), strict=True)
            own = [low if low == high else f"{low} to {high}" for low, high in ends]
        keys.append(pd.Index(own + [np.nan] * (size - len(own)), name="category"))
    return keys
