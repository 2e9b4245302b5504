"""The rows of a matrix as the objects of a map."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.seeds import generator
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.estimator.result import Labels, score_names
from ordim.mds.checks import check_mappable, given_start
from ordim.mds.mapping import FittedMap, fit_map
from ordim.mds.notes import map_notes
from ordim.mds.options import MDSOptions
from ordim.mds.pairs import WeightedPairs, duplicate_pairs_weight
from ordim.mds.proximities import as_dissimilarities, as_matrices, as_numbers, as_pair_weights
from ordim.mds.result import NamedObjectMap
from ordim.survey.answers.coding import encode
from ordim.survey.answers.sampling import Sampling


@record("MatrixMap")
class MatrixMap(NamedObjectMap):
    """A map of the rows of one matrix, or of several.

    Attributes
    ----------
    row_sums
        Each object's total dissimilarity, by which it is recognised.
    max_similarity
        The similarity that became the dissimilarity 0, or None for dissimilarities.
    """

    row_sums: Floats
    max_similarity: float | None

    def place(self, answers: Answers) -> Floats:
        raise InputError("This is the map of a matrix, so it cannot score answers.")

    def place_objects(self, data: Any) -> Floats:
        """The points of the fitted matrix itself, or of rows of proximities to the fitted objects."""
        if self._is_fitted_matrix(data):
            return self.embedding
        if (anchors := self.map.anchors) is None:
            raise InputError("A map of several sources takes no new objects. Fit it again with them.")
        rows = self._as_rows(data)
        placed = anchors.place(rows[:, _first_objects(self.point_of)[anchors.rows]])
        gaps = np.where(rows == 0, np.abs(np.nansum(rows, axis=1)[:, None] - self.row_sums), np.inf)
        known = np.isfinite(gaps).any(axis=1)
        placed[known] = self.embedding[np.argmin(gaps[known], axis=1)]
        placed[np.isnan(rows).all(axis=1)] = np.nan
        return placed

    def _is_fitted_matrix(self, data: Any) -> bool:
        with suppress(InputError):
            sums = _row_sums(as_dissimilarities(as_matrices(data), self.max_similarity is not None)[0])
            return sums.shape == self.row_sums.shape and np.allclose(sums, self.row_sums, rtol=1e-12, atol=0)
        return False

    def _as_rows(self, data: Any) -> Floats:
        if isinstance(data, pd.DataFrame) and set(map(str, data.columns)) >= set(self.objects):
            data = data.rename(columns=str)[list(self.objects)]
        rows = as_numbers(data, "X")
        if rows.ndim != 2 or rows.shape[1] != len(self.objects):
            raise InputError(
                f"X has shape {rows.shape}, and needs a row for each new object and a column for each of "
                f"the {len(self.objects)} fitted ones. Reshape your data: one object is array.reshape(1, -1)."
            )
        if self.max_similarity is not None:
            return np.maximum(self.max_similarity - rows, 0.0)
        if (rows < 0).any():
            raise InputError(f"X holds {np.nanmin(rows):g}, but a dissimilarity cannot be negative.")
        return rows


def map_matrix(
    data: Any, options: MDSOptions, prefix: str, sampling: Sampling, pair_weight: Any, init: Any
) -> MatrixMap:
    if sampling.has_design:
        raise InputError(
            "`strata` and `cluster` describe respondents, and a matrix has none. Leave them out."
        )
    matrices = as_matrices(data)
    if matrices.sources and options.loss == "strain":
        raise InputError('Classical scaling takes one matrix. Average them, or use `loss="stress"`.')
    values, max_similarity, notes = as_dissimilarities(matrices, options.similarities)
    weights, counts = _object_weights(matrices.labels, sampling)
    pair_weights = None if pair_weight is None else as_pair_weights(pair_weight, matrices)
    pairs, point_of = matrix_pairs(values, weights, counts, pair_weights)
    fitted, percent = map_objects(pairs, matrices.labels, point_of, weights, options, init, matrices.sources)
    return MatrixMap(
        labels=Labels((), score_names(prefix, options.n_components)),
        n_respondents=0.0,
        notes=(*notes, *map_notes(fitted, options.level)),
        degenerate=fitted.degenerate,
        map=fitted,
        objects=tuple(matrices.labels),
        point_of=point_of,
        stress_percent=percent,
        sources=tuple(matrices.sources),
        row_sums=_row_sums(values),
        max_similarity=max_similarity,
    )


def map_objects(
    pairs: WeightedPairs,
    names: list[str],
    point_of: Ints,
    weights: Floats,
    options: MDSOptions,
    init: Any,
    sources: Sequence[str] = (),
) -> tuple[FittedMap, Floats]:
    """The map of objects that have names, and each one's percentage of the loss."""
    if isinstance(init, pd.DataFrame) and set(map(str, init.index)) >= set(names):
        init = init.rename(index=str).loc[names]
    firsts = _first_objects(point_of)
    start = given_start(init, len(names), firsts, options.n_components)
    check_mappable(pairs, options.n_components, options.level, [names[k] for k in firsts], sources)
    fitted = fit_map(pairs, options, start, generator(options.random_state))
    return fitted, 100 * ((fitted.loss_shares() / pairs.masses)[point_of] * weights)


def _first_objects(point_of: Ints) -> Ints:
    """The first object at each point."""
    return np.unique(point_of, return_index=True)[1]


def _row_sums(dissimilarities: Floats) -> Floats:
    return np.nansum(dissimilarities, axis=(0, 2))


def _object_weights(labels: list[str], sampling: Sampling) -> tuple[Floats, Floats]:
    """What each object weighs, and its frequency."""
    # The weights are checked and rescaled just as those of so many respondents would be.
    rows = encode(np.zeros((len(labels), 1)), sampling.sample_weight, sampling.survey_weight)
    weights = rows.weights
    if not weights.all():
        weightless = listed(label for label, weight in zip(labels, weights, strict=True) if not weight)
        raise InputError(f"The weight of {weightless} is 0. Leave it out, and place it with transform.")
    return weights, rows.counts


def matrix_pairs(
    dissimilarities: Floats, weights: Floats, counts: Floats, pair_weights: Floats | None
) -> tuple[WeightedPairs, Ints]:
    """The pairs of square matrices, sources first, and each object's place among the distinct objects."""
    n_sources, n_objects, _ = dissimilarities.shape
    point_of = np.arange(n_objects)
    if pair_weights is None and np.count_nonzero(dissimilarities == 0) > n_sources * n_objects:
        rows = np.nan_to_num(np.hstack(list(dissimilarities)), nan=-1.0)
        point_of = pd.factorize(np.array([row.tobytes() for row in rows], dtype=object))[0]
    firsts = _first_objects(point_of)
    masses, own_squares = (
        np.bincount(point_of, each).astype(float) for each in (weights, weights**2 / counts)
    )
    duplicates_weight = duplicate_pairs_weight(masses, own_squares).sum()
    condensed = np.array(
        [squareform(matrix[np.ix_(firsts, firsts)], checks=False) for matrix in dissimilarities]
    )
    return WeightedPairs.of(condensed, masses, duplicates_weight, pair_weights), point_of
