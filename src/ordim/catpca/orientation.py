"""Rotating and normalising a solution."""

from dataclasses import dataclass

import numpy as np

from ordim.catpca.columns import QuantifiedItems
from ordim.catpca.solution import UnrotatedSolution
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.options import Rotation
from ordim.core.rotation import Rotated, rotate

# The powers of the dimensions' variances by which the scores and the loadings are multiplied.
_POWERS = {"variable": (0, 0), "object": (0.5, -0.5), "symmetrical": (0.25, -0.25), "independent": (0.5, 0)}


@dataclass(frozen=True, eq=False)
class Orientation:
    """A rotation, and then a unit for each dimension of the scores and of the loadings."""

    rotated: Rotated
    score_units: Floats
    loading_units: Floats

    def scores(self, unrotated: Floats) -> Floats:
        return unrotated @ self.rotated.score_matrix * self.score_units

    def loadings(self, columns: QuantifiedItems, unrotated: Floats) -> Floats:
        """The items' pattern, from the loadings of their columns."""
        return columns.item_loadings(unrotated @ self.rotated.matrix) * self.loading_units


def orient(solution: UnrotatedSolution, rotation: Rotation | None, normalization: str | float) -> Orientation:
    """Rotate by the active items that have loadings, which a multiple nominal item has not."""
    columns, n_components = solution.columns, solution.loadings.shape[1]
    weights = solution.scaling.item_weights[columns.items]
    weighted = np.sqrt(weights)[:, None] * solution.loadings
    guides = (weights > 0) & ~columns.multiple
    wanted = rotation not in ("none", None) and n_components > 1
    products = weighted[guides].T @ weighted[guides]
    if wanted and columns.multiple.any() and np.linalg.matrix_rank(products, 1e-8) < n_components:
        raise InputError(
            f"The items that are not multiple nominal do not span {n_components} dimensions, so they cannot "
            "guide a rotation. Leave `rotation` out."
        )
    rotated = rotate(weighted[guides] if wanted else weighted, rotation)
    explained = np.sum((weighted @ rotated.matrix) * (weighted @ rotated.score_matrix), axis=0)
    units = np.where(explained > 1e-9, explained, 1.0)
    if isinstance(normalization, str):
        score_power, loading_power = _POWERS[normalization]
    else:
        score_power, loading_power = (1 + normalization) / 4, -(1 + normalization) / 4
    return Orientation(rotated, units**score_power, units**loading_power)
