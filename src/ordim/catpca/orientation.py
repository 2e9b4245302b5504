"""Rotating and normalising a solution."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from ordim.catpca.columns import Columns
from ordim.catpca.solution import Solution
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.options import check_choice
from ordim.core.rotation import Rotated, Rotation, rotate

Normalization = Literal["variable", "object", "symmetrical", "independent"]

_POWERS = {
    "variable": (0.0, 0.0),
    "object": (0.5, -0.5),
    "symmetrical": (0.25, -0.25),
    "independent": (0.5, 0.0),
}


@dataclass(frozen=True, eq=False)
class Orientation:
    """A rotation, and then a unit for each dimension of the scores and of the loadings.

    Attributes
    ----------
    explained
        The variance that each rotated dimension accounts for.
    """

    rotated: Rotated
    explained: Floats
    score_units: Floats
    loading_units: Floats

    def scores(self, unrotated: Floats) -> Floats:
        return unrotated @ self.rotated.score_matrix * self.score_units

    def loadings(self, columns: Columns, unrotated: Floats) -> Floats:
        """The items' pattern, from the loadings of their columns."""
        return by_item(columns, unrotated @ self.rotated.matrix) * self.loading_units


def powers(normalization: object) -> tuple[float, float]:
    """The powers of the dimensions' variances by which the scores and the loadings are multiplied."""
    if not isinstance(normalization, Real):
        check_choice("normalization", normalization, Normalization)
        return _POWERS[str(normalization)]
    if not -1 <= float(normalization) <= 1:
        raise InputError(f"normalization is {normalization}, and as a number must lie between -1 and 1.")
    power = (1 + float(normalization)) / 4
    return power, -power


def orient(solution: Solution, rotation: Rotation | None, normalization: object) -> Orientation:
    """Rotate by the active items that have loadings, which a multiple nominal item has not."""
    columns, n_components = solution.columns, solution.loadings.shape[1]
    weights = solution.scaling.item_weights[columns.items]
    weighted = np.sqrt(weights)[:, None] * solution.loadings
    guides = (weights > 0) & ~columns.multiple
    wanted = rotation not in ("none", None) and n_components > 1
    if (
        wanted
        and columns.multiple.any()
        and np.linalg.matrix_rank(weighted[guides].T @ weighted[guides], 1e-8) < n_components
    ):
        raise InputError(
            f"The items that are not multiple nominal do not span {n_components} dimensions, so they cannot "
            "guide a rotation. Leave the rotation out."
        )
    rotated = rotate(weighted[guides] if wanted else weighted, rotation)
    explained = np.sum((weighted @ rotated.matrix) * (weighted @ rotated.score_matrix), axis=0)
    units = np.where(explained > 1e-9, explained, 1.0)
    score_power, loading_power = powers(normalization)
    return Orientation(rotated, explained, units**score_power, units**loading_power)


def item_totals(columns: Columns, by_column: Floats) -> Floats:
    """The sums over each item's columns."""
    return np.add.reduceat(by_column, np.unique(columns.items, return_index=True)[1])


def by_item(columns: Columns, loadings: Floats) -> Floats:
    """One row for each item. That of a multiple nominal item is the length of its contrasts' loadings."""
    multiple = item_totals(columns, columns.multiple[:, None].astype(float)) > 0
    return np.where(multiple, np.sqrt(item_totals(columns, loadings**2)), item_totals(columns, loadings))
