"""The rows of a matrix as the objects of a map."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.stored import stored
from ordim.core.text import listed
from ordim.mds.pairs import Pairs, twins_weight
from ordim.mds.placement import Anchors
from ordim.mds.proximities import as_dissimilarities, as_matrices, as_numbers
from ordim.survey.answers.coding import encode


@dataclass(frozen=True, eq=False)
class MatrixObjects:
    """What a fit remembers of its matrix.

    Attributes
    ----------
    point_of
        Each object's point in the map. Identical objects share one.
    row_sums
        Each object's total dissimilarity, by which it is recognised.
    top
        The similarity that became the dissimilarity 0, or None for dissimilarities.
    """

    labels: list[str]
    point_of: Ints
    row_sums: Floats
    top: float | None = None

    _stored = stored("labels", "point_of", "row_sums", "top")

    @property
    def firsts(self) -> Ints:
        """The first object at each point."""
        return np.unique(self.point_of, return_index=True)[1]

    @property
    def point_names(self) -> list[str]:
        return pd.Series(self.labels).groupby(self.point_of).agg(" = ".join).tolist()

    def place(self, data: Any, points: Floats, anchors: Anchors | None) -> Floats:
        """The points of the fitted matrix itself, or of rows of proximities to the fitted objects."""
        if self._is_fitted_matrix(data):
            return points[self.point_of]
        if anchors is None:
            raise InputError("A map of several sources takes no new objects. Fit it again with them.")
        rows = self._as_rows(data)
        placed = anchors.place(rows[:, self.firsts[anchors.rows]])
        gaps = np.where(rows == 0, np.abs(np.nansum(rows, axis=1)[:, None] - self.row_sums), np.inf)
        known = np.isfinite(gaps).any(axis=1)
        placed[known] = points[self.point_of[np.argmin(gaps[known], axis=1)]]
        placed[np.isnan(rows).all(axis=1)] = np.nan
        return placed

    def _is_fitted_matrix(self, data: Any) -> bool:
        with suppress(InputError):
            sums = row_sums(as_dissimilarities(as_matrices(data), self.top is not None)[0])
            return sums.shape == self.row_sums.shape and np.allclose(sums, self.row_sums, rtol=1e-12, atol=0)
        return False

    def _as_rows(self, data: Any) -> Floats:
        if isinstance(data, pd.DataFrame) and set(map(str, data.columns)) >= set(self.labels):
            data = data.rename(columns=str)[self.labels]
        rows = as_numbers(data, "X")
        if rows.ndim != 2 or rows.shape[1] != len(self.labels):
            raise InputError(
                f"X has shape {rows.shape}, and needs a row for each new object and a column for each of "
                f"the {len(self.labels)} fitted ones. Reshape your data: one object is array.reshape(1, -1)."
            )
        if self.top is not None:
            return np.maximum(self.top - rows, 0.0)
        if (rows < 0).any():
            raise InputError(f"X holds {np.nanmin(rows):g}, but a dissimilarity cannot be negative.")
        return rows


def row_sums(dissimilarities: Floats) -> Floats:
    return np.nansum(dissimilarities, axis=(0, 2))


def object_weights(labels: list[str], sample_weight: Any, survey_weight: Any) -> tuple[Floats, Floats]:
    """What each object weighs, and its frequency."""
    # The weights are checked and rescaled just as those of so many respondents would be.
    rows = encode(np.zeros((len(labels), 1)), sample_weight, survey_weight)
    weights = rows.weights
    if not weights.all():
        weightless = listed(label for label, weight in zip(labels, weights, strict=True) if not weight)
        raise InputError(f"The weight of {weightless} is 0. Leave it out, and place it with transform.")
    return weights, rows.counts


def matrix_pairs(
    dissimilarities: Floats, weights: Floats, counts: Floats, pair_weights: Floats | None
) -> tuple[Pairs, Ints]:
    """The pairs of square matrices, sources first, and each object's place among the distinct objects."""
    n_sources, n_objects, _ = dissimilarities.shape
    point_of = np.arange(n_objects)
    if pair_weights is None and np.count_nonzero(dissimilarities == 0) > n_sources * n_objects:
        rows = np.nan_to_num(np.hstack(list(dissimilarities)), nan=-1.0)
        point_of = pd.factorize(np.array([row.tobytes() for row in rows], dtype=object))[0]
    firsts = np.unique(point_of, return_index=True)[1]
    masses, own_squares = (
        np.bincount(point_of, each).astype(float) for each in (weights, weights**2 / counts)
    )
    twin_weight = twins_weight(masses, own_squares).sum()
    condensed = np.array(
        [squareform(matrix[np.ix_(firsts, firsts)], checks=False) for matrix in dissimilarities]
    )
    return Pairs.of(condensed, masses, twin_weight, pair_weights), point_of
