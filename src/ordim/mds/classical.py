"""Torgerson's classical scaling."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.cancelling import checkpoint
from ordim.mds.pairs import WeightedPairs

_MOST_FOR_FULL_DECOMPOSITION = 120


@dataclass(frozen=True, eq=False)
class ClassicalSolution:
    """A classical map, in the dissimilarities' units. An axis without positive variance is all zeros.

    Attributes
    ----------
    variances
        The leading eigenvalues, over the total mass.
    mean_squares
        Each object's mean squared dissimilarity. Half of their mean is the sum of all the `variances`.
    """

    points: Floats
    variances: Floats
    mean_squares: Floats


def classical_scaling(pairs: WeightedPairs, n_axes: int, tol: float = 0.0) -> ClassicalSolution:
    """The principal axes of the doubly centred squared dissimilarities, weighted by the masses."""
    squares = squareform(_pooled_squares(pairs))
    shares = pairs.masses / pairs.masses.sum()
    roots = np.sqrt(shares)

    def inner_products(vectors: Floats) -> Floats:
        checkpoint()
        vectors = vectors.reshape(len(roots), -1)
        centred = roots[:, None] * vectors - np.outer(shares, roots @ vectors)
        products = squares @ centred
        return -0.5 * roots[:, None] * (products - shares @ products)

    if pairs.n_objects <= max(_MOST_FOR_FULL_DECOMPOSITION, 4 * n_axes):
        variances, vectors = leading_axes(inner_products(np.eye(len(roots))), n_axes)
    else:
        operator = LinearOperator(squares.shape, inner_products, dtype=float)
        variances, vectors = eigsh(operator, n_axes, which="LA", v0=np.cos(np.arange(len(roots))), tol=tol)
        variances, vectors = variances[::-1], vectors[:, ::-1]
    lengths = np.sqrt(np.where(variances > 1e-12 * variances[0], variances, 0.0))
    return ClassicalSolution(vectors * lengths / roots[:, None], variances, squares @ shares)


def _pooled_squares(pairs: WeightedPairs) -> Floats:
    """The squared dissimilarities, averaged over the sources on one scale. A missing one is their mean."""
    squares, weights = pairs.dissimilarities[:, :-1] ** 2, pairs.weights[:, :-1]
    if pairs.n_sources == 1 and pairs.is_complete:
        return squares[0]
    means = np.average(squares, axis=1, weights=weights)
    n_known = np.count_nonzero(weights, axis=0)
    return means.mean() * np.where(n_known > 0, (1 / means) @ squares / np.maximum(n_known, 1), 1.0)
