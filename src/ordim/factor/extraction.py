"""Common factors of a correlation matrix.

Given the uniquenesses, every method's best loadings are eigenvectors, so only the uniquenesses are sought.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from ordim.core.arrays import Bools, Floats
from ordim.core.axes import column_signs

Extraction = Literal["minres", "ml", "principal"]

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
    search = {"minres": _minimum_residual, "ml": _maximum_likelihood, "principal": _principal_axes}[method]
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
    size = len(matrix)
    values, vectors = eigh(matrix, subset_by_index=(size - n_factors, size - 1), check_finite=False)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def _scaled_loadings(log_uniquenesses: Floats, correlations: Floats, n_factors: int) -> Floats:
    """The likeliest loadings, in units of each item's unique standard deviation."""
    scale = np.exp(-log_uniquenesses / 2)
    return axis_loadings(correlations * np.outer(scale, scale) - np.eye(len(scale)), n_factors)


def _descend(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Bounds, max_iter: int, tol: float
) -> tuple[Floats, float, int, bool]:
    options = {"maxiter": max_iter, "gtol": tol, "ftol": 0.0, "maxcor": 20}
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # Rounding error may end the search a little short of `tol`, which is no failure.
    slope = np.abs(np.clip(result.x - result.jac, bounds.lb, bounds.ub) - result.x).max()
    return result.x, float(result.fun), int(result.nit), bool(slope < max(tol, 1e-4))


def _minimum_residual(
    correlations: Floats, n_factors: int, start: Floats, max_iter: int, tol: float
) -> Factors:
    uniquenesses, loss, n_iter, converged = _descend(
        lambda x: residual_loss(x, correlations, n_factors), start, Bounds(LEAST_UNIQUENESS, 1), max_iter, tol
    )
    loadings = axis_loadings(correlations - np.diag(uniquenesses), n_factors)
    return _proper(loadings, uniquenesses, loss, n_iter, converged)


def _maximum_likelihood(
    correlations: Floats, n_factors: int, start: Floats, max_iter: int, tol: float
) -> Factors:
    logs, loss, n_iter, converged = _descend(
        lambda x: likelihood_loss(x, correlations, n_factors),
        np.log(start),
        Bounds(np.log(LEAST_UNIQUENESS), 0),
        max_iter,
        tol,
    )
    loadings = _scaled_loadings(logs, correlations, n_factors) * np.exp(logs / 2)[:, None]
    return _proper(loadings, np.exp(logs), loss, n_iter, converged)


def _principal_axes(
    correlations: Floats, n_factors: int, start: Floats, max_iter: int, tol: float
) -> Factors:
    uniquenesses, n_iter, change = start, 0, np.inf
    while n_iter < max_iter and change >= tol:
        loadings = axis_loadings(correlations - np.diag(uniquenesses), n_factors)
        updated = np.maximum(1 - np.sum(loadings**2, axis=1), LEAST_UNIQUENESS)
        uniquenesses, n_iter, change = updated, n_iter + 1, np.abs(updated - uniquenesses).max()
    loss, _ = residual_loss(uniquenesses, correlations, n_factors)
    return _proper(loadings, uniquenesses, loss, n_iter, bool(change < tol))


def _proper(loadings: Floats, uniquenesses: Floats, loss: float, n_iter: int, converged: bool) -> Factors:
    """The solution, with the loadings of a Heywood case scaled back to the largest communality allowed."""
    excess = np.sum(loadings**2, axis=1) / (1 - LEAST_UNIQUENESS)
    loadings = loadings / np.sqrt(np.maximum(excess, 1))[:, None]
    heywood = uniquenesses < LEAST_UNIQUENESS * 1.001
    return Factors(loadings * column_signs(loadings), loss, heywood, n_iter, converged)
