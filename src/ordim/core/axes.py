"""Principal axes, with signs that do not depend on the machine."""

import numpy as np

from ordim.core.arrays import Floats


def column_signs(columns: Floats) -> Floats:
    """The factor, 1 or -1, that makes each column's large entries mostly positive.

    The sum of cubes decides. Where it is zero, as in a symmetric column, the first large entry does.
    """
    sizes = np.abs(columns)
    lean = np.sum(columns**3, axis=0)
    first = columns[np.argmax(sizes >= 0.49 * sizes.max(axis=0), axis=0), np.arange(columns.shape[1])]
    return np.where(np.where(np.abs(lean) > 1e-6 * np.sum(sizes**3, axis=0), lean, first) < 0, -1.0, 1.0)


def leading_axes(matrix: Floats, n_axes: int | None = None) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, descending, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1][:n_axes], vectors[:, ::-1][:, :n_axes]
    return values.copy(), vectors * column_signs(vectors)


def principal_axes(points: Floats, weights: Floats | None = None) -> Floats:
    """The points centred, and turned so that their axes are uncorrelated and in order of spread."""
    weights = np.ones(len(points)) if weights is None else weights
    centred = points - np.average(points, axis=0, weights=weights)
    turned = centred @ leading_axes(centred.T @ (centred * weights[:, None]))[1]
    return turned * column_signs(turned * np.cbrt(weights)[:, None])
