"""Matrices that the user brings, in any usual form, as checked dissimilarities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.text import listed, number
from ordim.mds.pairs import require_room

_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class ProximityMatrices:
    """Square matrices over the same objects, sources by objects by objects. NaN is an empty cell.

    `labelled` says that the labels came with the data. One matrix has no `sources`.
    """

    values: Floats
    labels: list[str]
    sources: list[str]
    labelled: bool

    def cell(self, source: int, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        where = f" in source {self.sources[source]}" if self.sources else ""
        value = number(self.values[source, row, column])
        return f"{self.labels[row]} to {self.labels[column]}{where} is {value}"


def as_matrices(data: Any, what: str = "The matrix") -> ProximityMatrices:
    """Read a condensed vector or a square table, or a mapping, list or stack of several."""
    if isinstance(data, pd.DataFrame) and data.index.nlevels == 2:
        data = {source: rows.droplevel(0) for source, rows in data.groupby(level=0, sort=False)}
    elif not isinstance(data, Mapping) and _is_stack(data):
        data = {k + 1: matrix for k, matrix in enumerate(data)}
    several = isinstance(data, Mapping)
    parts = [_square(matrix, what) for matrix in (data.values() if several else [data])]
    sources = [str(source) for source in data] if several and len(parts) > 1 else []
    if not parts:
        raise InputError(f"{what} is empty.")
    first, labels = parts[0]
    for source, (values, own) in zip(sources, parts, strict=False):
        if values.shape != first.shape or (labels and own and set(own) != set(labels)):
            raise InputError(f"Source {source} does not have the same objects as source {sources[0]}.")
    stack = np.array([_in_order(values, own, labels) for values, own in parts])
    return ProximityMatrices(stack, labels or [str(k + 1) for k in range(len(first))], sources, bool(labels))


def as_dissimilarities(
    matrices: ProximityMatrices, similarities: bool
) -> tuple[Floats, float | None, list[Note]]:
    """Symmetric dissimilarities with a zero diagonal, the similarity that became 0 if any, and notes."""
    remedy = "Fit a part of the matrix, and place the other objects with transform."
    require_room(len(matrices.labels), len(matrices.values), remedy)
    values, notes = _symmetric(matrices)
    diagonal = np.eye(values.shape[1], dtype=bool)
    for source, matrix in enumerate(values):
        if np.isnan(matrix[~diagonal]).all():
            raise InputError(
                f"{f'Source {matrices.sources[source]}' if matrices.sources else 'The matrix'} is blank."
            )
    top, noise = None, _ROUNDING * np.nanmax(np.abs(values), axis=(1, 2), keepdims=True)
    if similarities:
        tops = np.nanmax(values, axis=(1, 2), keepdims=True)
        values, top = tops - values, float(tops[0, 0, 0])
        largest = "the source's largest" if matrices.sources else number(top)
        notes.append(
            Note("similarities", f"Each similarity s was turned into the dissimilarity {largest} − s.")
        )
    else:
        for wrong, rule in (
            (diagonal & (np.abs(values) > noise), "an object's dissimilarity to itself must be 0 or blank"),
            (values < -noise, "a dissimilarity cannot be negative"),
        ):
            if wrong.any():
                raise InputError(
                    f"{matrices.cell(*np.argwhere(wrong)[0])}, but {rule}. If larger numbers mean more "
                    "alike, set `similarities=True`. Leave a missing cell blank."
                )
    return np.where(diagonal, 0.0, np.maximum(values, 0.0)), top, notes


def as_pair_weights(data: Any, matrices: ProximityMatrices) -> Floats:
    """Condensed weights for the pairs of `matrices`, with one row or one for each source. Blank is 0."""
    weights = as_matrices(data, "`pair_weight`")
    n_sources, n_objects, _ = weights.values.shape
    if n_objects != len(matrices.labels) or n_sources not in (1, len(matrices.values)):
        raise InputError(
            f"`pair_weight` has shape {weights.values.shape}, and the matrix {matrices.values.shape}."
        )
    for own, wanted in ((weights.labels, matrices.labels), (weights.sources, matrices.sources)):
        if weights.labelled and matrices.labelled and own and set(own) != set(wanted):
            raise InputError(
                f"`pair_weight` names {listed(sorted(set(own) - set(wanted)))}, which the matrix lacks."
            )
    if (weights.values < 0).any():
        raise InputError(
            f"The weight of {weights.cell(*np.argwhere(weights.values < 0)[0])}. It must be 0 or more."
        )
    values = _symmetric(weights)[0]
    if weights.labelled and matrices.labelled:
        values = np.array([_in_order(matrix, weights.labels, matrices.labels) for matrix in values])
    if weights.sources and set(weights.sources) == set(matrices.sources):
        values = values[[weights.sources.index(source) for source in matrices.sources]]
    return np.nan_to_num([squareform(matrix, checks=False) for matrix in values])


def as_numbers(data: Any, what: str) -> Floats:
    if sparse.issparse(data):
        raise TypeError("Sparse input is not supported: 0 is a dissimilarity. Use NaN for a missing cell.")
    try:
        values = (
            data.to_numpy(float, na_value=np.nan) if isinstance(data, pd.DataFrame) else np.array(data, float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold only numbers, with labels as its index: {error}.") from error
    if np.isinf(values).any():
        raise InputError(f"{what} holds infinity. Use NaN for a missing cell.")
    return values


def _is_stack(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return len(data) > 0 and np.ndim(data[0]) == 2
    return np.ndim(data) == 3


def _square(data: Any, what: str) -> tuple[Floats, list[str]]:
    """One matrix as a square, and its labels if it has any."""
    if isinstance(data, list | tuple) and len(data) > 1 and np.ndim(data[0]) == 1:
        data = _from_ragged_rows(data)
    values = as_numbers(data, what)
    if values.ndim == 1:
        n = (1 + isqrt(1 + 8 * len(values))) // 2
        if n * (n - 1) // 2 != len(values):
            raise InputError(f"{what} has {len(values):,} entries, and a condensed vector has n(n − 1)/2.")
        return np.where(np.eye(n, dtype=bool), np.nan, squareform(values)), []
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise InputError(
            f"{what} has shape {values.shape}, and must be square or a condensed vector. For a table of "
            'answers, choose a distance such as `dissimilarity="rank"`.'
        )
    if not hasattr(data, "columns"):
        return values, []
    rows, columns = _labels(getattr(data, "index", [])), _labels(data.columns)
    if repeated := [label for label, times in Counter(rows or columns).items() if times > 1]:
        raise InputError(f"More than one object is named {listed(repeated)}. Give each its own name.")
    if rows and set(rows) == set(columns):
        values = values[:, pd.Index(columns).get_indexer(rows)]
    elif any(label in rows and label != row for label, row in zip(columns, rows, strict=False)):
        raise InputError(
            f"{what} has different objects in its rows and columns: {listed(sorted({*rows} ^ {*columns}))}."
        )
    return values, rows or columns


def _from_ragged_rows(rows: Sequence[Any]) -> Any:
    """A triangle that is written as rows of growing or shrinking length, as a square."""
    lengths = [len(row) for row in rows]
    lower = lengths == list(range(lengths[0], lengths[0] + len(rows))) and lengths[0] <= 1
    upper = lengths == list(range(lengths[0], lengths[0] - len(rows), -1)) and lengths[-1] <= 1
    if not (lower or upper):
        return rows
    edges = [row[-1 if lower else 0] for row in rows if len(row)]
    # A diagonal is told by its being the same throughout.
    has_diagonal = min(lengths) == 1 and len(np.unique(edges)) == 1
    n = max(lengths) + (not has_diagonal)
    square = np.full((n, n), np.nan)
    cells = np.tril_indices(n, has_diagonal - 1) if lower else np.triu_indices(n, 1 - has_diagonal)
    square[cells] = np.concatenate(rows)
    return square


def _labels(index: Any) -> list[str]:
    labels = [str(label) for label in index]
    return [] if labels == [str(k) for k in range(len(labels))] else labels


def _in_order(values: Floats, own: list[str], labels: list[str]) -> Floats:
    if not own or not labels or own == labels:
        return values
    order = pd.Index(own).get_indexer(labels)
    return values[np.ix_(order, order)]


def _symmetric(matrices: ProximityMatrices) -> tuple[Floats, list[Note]]:
    """Each cell as the mean of it and its mirror image, or the one that is filled in."""
    values = matrices.values.copy()
    upper = ~np.tri(values.shape[1], dtype=bool)
    for matrix in values:
        for triangle in (upper, upper.T):
            # A triangle of nothing but zeros, as np.tril leaves it, is an empty one.
            if not matrix[triangle].any() and np.nan_to_num(matrix[triangle.T]).any():
                matrix[triangle] = np.nan
    mirrored = values.transpose(0, 2, 1)
    gaps, notes = np.nan_to_num(np.abs(values - mirrored)), []
    if gaps.max(initial=0) > _ROUNDING * np.abs(np.nan_to_num(values)).max(initial=0):
        source, row, column = map(int, np.unravel_index(np.argmax(gaps), gaps.shape))
        text = (
            "The matrix is not symmetric, so each cell was averaged with its mirror image. The widest gap: "
            f"{matrices.cell(source, row, column)}, and {matrices.cell(source, column, row)}."
        )
        notes.append(caution("asymmetric-matrix", text))
    return (np.fmin(values, mirrored) + np.fmax(values, mirrored)) / 2, notes
