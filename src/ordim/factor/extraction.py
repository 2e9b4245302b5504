"""Common factors of a correlation matrix.

Given the uniquenesses, every method's best loadings are eigenvectors, so only the uniquenesses are sought.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from ordim.core.arrays import Bools, Floats
from ordim.core.axes import column_signs
from ordim.core.cancelling import checkpoint
from ordim.factor.options import Extraction

LEAST_UNIQUENESS = 0.005


@dataclass(frozen=True, eq=False)
class Factors:
    """Unrotated loadings.

    Attributes
    ----------
    loss
        The method's own criterion, where its search ended.
    heywood
        The items whose uniqueness is held at `LEAST_UNIQUENESS`.
    """

    loadings: Floats
    loss: float
    heywood: Bools
    n_iter: int
    converged: bool


def extract(correlations: Floats, n_factors: int, method: Extraction, max_iter: int, tol: float) -> Factors:
    """Fit the common factor model to a positive definite matrix."""
    search = _principal_axes if method == "principal" else partial(_descend, likelihood=method == "ml")
    first, *others = _starts(correlations, n_factors)
    best = search(correlations, n_factors, first, max_iter, tol)
    # Local minima mostly differ in which item takes a factor for itself.
    if best.heywood.any() and method != "principal":
        for start in others:
            other = search(correlations, n_factors, start, max_iter, tol)
            best = other if other.loss < best.loss - 1e-7 else best
    return best


def residual_loss(uniquenesses: Floats, correlations: Floats, n_factors: int) -> tuple[float, Floats]:
    """Half the sum of squared residuals, and its gradient."""
    reduced = correlations - np.diag(uniquenesses)
    loadings = axis_loadings(reduced, n_factors)
    residuals = reduced - loadings @ loadings.T
    return float(np.sum(residuals**2) / 2), -np.diag(residuals)


def likelihood_loss(log_uniquenesses: Floats, correlations: Floats, n_factors: int) -> tuple[float, Floats]:
    """ln |Σ| + tr(Σ⁻¹R) for the implied matrix Σ, and its gradient."""
    scaled = _scaled_loadings(log_uniquenesses, correlations, n_factors)
    excess, precisions = np.sum(scaled**2, axis=0), np.exp(-log_uniquenesses)
    loss = np.sum(log_uniquenesses + precisions) + np.sum(np.log1p(excess) - excess)
    return float(loss), np.sum(scaled**2, axis=1) + 1 - precisions


def _starts(correlations: Floats, n_factors: int) -> list[Floats]:
    """Uniquenesses from squared multiple correlations, from the largest correlations, and all alike."""
    n_items = len(correlations)
    unpredictable = 1 / np.diag(np.linalg.inv(correlations))
    largest = np.abs(correlations - np.eye(n_items)).max(axis=1)
    starts = [unpredictable, 1 - largest, np.full(n_items, 1 - n_factors / (2 * n_items))]
    # In a matrix that is all but singular, every item is predictable.
    return [np.clip(start, 0.05, 1) for start in starts[int(unpredictable.min() < 1e-3) :]]


def axis_loadings(matrix: Floats, n_factors: int) -> Floats:
    """The loadings whose product is nearest to a symmetric matrix."""
    checkpoint()
    size = len(matrix)
    values, vectors = eigh(matrix, subset_by_index=(size - n_factors, size - 1), check_finite=False)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def _scaled_loadings(log_uniquenesses: Floats, correlations: Floats, n_factors: int) -> Floats:
    """The likeliest loadings, in units of each item's unique standard deviation."""
    scale = np.exp(-log_uniquenesses / 2)
    return axis_loadings(correlations * np.outer(scale, scale) - np.eye(len(scale)), n_factors)


def _descend(
    matrix: Floats, n_factors: int, start: Floats, max_iter: int, tol: float, *, likelihood: bool
) -> Factors:
    """Minimum residual, or maximum likelihood, which searches among the uniquenesses' logarithms."""
    ends, loss = np.array([LEAST_UNIQUENESS, 1]), likelihood_loss if likelihood else residual_loss
    if likelihood:
        ends, start = np.log(ends), np.log(start)
    options = {"maxiter": max_iter, "gtol": tol, "ftol": 0.0, "maxcor": 20}
    end = minimize(loss, start, (matrix, n_factors), "L-BFGS-B", True, bounds=Bounds(*ends), options=options)
    # Rounding error may end the search a little short of `tol`, which is no failure.
    converged = bool(np.abs(np.clip(end.x - end.jac, *ends) - end.x).max() < max(tol, 1e-4))
    if likelihood:
        uniquenesses, loadings = np.exp(end.x), _scaled_loadings(end.x, matrix, n_factors)
        loadings = loadings * np.exp(end.x / 2)[:, None]
    else:
        uniquenesses, loadings = end.x, axis_loadings(matrix - np.diag(end.x), n_factors)
    return _proper(loadings, uniquenesses, float(end.fun), int(end.nit), converged)


def _principal_axes(matrix: Floats, n_factors: int, start: Floats, max_iter: int, tol: float) -> Factors:
    uniquenesses, n_iter, change = start, 0, np.inf
    while n_iter < max_iter and change >= tol:
        loadings = axis_loadings(matrix - np.diag(uniquenesses), n_factors)
        updated = np.maximum(1 - np.sum(loadings**2, axis=1), LEAST_UNIQUENESS)
        uniquenesses, n_iter, change = updated, n_iter + 1, np.abs(updated - uniquenesses).max()
    loss, _ = residual_loss(uniquenesses, matrix, n_factors)
    return _proper(loadings, uniquenesses, loss, n_iter, bool(change < tol))


def _proper(loadings: Floats, uniquenesses: Floats, loss: float, n_iter: int, converged: bool) -> Factors:
    """The solution, with the loadings of a Heywood case scaled back to the largest communality allowed."""
    excess = np.sum(loadings**2, axis=1) / (1 - LEAST_UNIQUENESS)
    loadings = loadings / np.sqrt(np.maximum(excess, 1))[:, None]
    heywood = uniquenesses < LEAST_UNIQUENESS * 1.001
    return Factors(loadings * column_signs(loadings), loss, heywood, n_iter, converged)
