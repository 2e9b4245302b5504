"""The probabilities of the cells into which thresholds cut a standard bivariate normal distribution.

Arrays hold many tables at once, the tables along the first axis. By Plackett's identity, the derivative
of the distribution function in the correlation is the density. So a cell's probability is its value at
a correlation of 0, 1 or −1, plus an integral of the density at its corners.
"""

import numpy as np
from scipy.special import ndtr, roots_sh_legendre

from ordim.core.arrays import Floats

TINY = 1e-300  # The least probability that is divided by.
_WEAK = 0.5
_FROM_ZERO = roots_sh_legendre(6)
_FROM_ONE = roots_sh_legendre(64)


def cell_probabilities(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """The probability of each cell, from the finite thresholds of the `rows` and of the `columns`."""
    cells = np.empty((len(rho), rows.shape[1] + 1, columns.shape[1] + 1))
    weak, positive, negative = np.abs(rho) <= _WEAK, rho > _WEAK, rho < -_WEAK
    if weak.any():
        cells[weak] = _from_independence(rows[weak], columns[weak], rho[weak])
    if positive.any():
        cells[positive] = _from_identity(rows[positive], columns[positive], rho[positive])
    if negative.any():
        cells[negative] = _from_identity(rows[negative], -columns[negative, ::-1], -rho[negative])[:, :, ::-1]
    return cells


def cell_derivatives(rows: Floats, columns: Floats, rho: Floats) -> tuple[Floats, Floats]:
    """The first and second derivatives of `cell_probabilities` in the correlation."""
    h, k, r = rows[:, :, None], columns[:, None, :], rho[:, None, None]
    rest = 1 - r**2
    product = h * k
    distance = (h**2 + k**2 - 2 * r * product) / rest
    density = np.exp(-distance / 2) / (2 * np.pi * np.sqrt(rest))
    return _between_corners(density), _between_corners(density * (r + product - r * distance) / rest)


def _between_corners(corners: Floats) -> Floats:
    """Each cell's double difference of a function that is zero at the infinite thresholds."""
    cells = np.zeros((len(corners), corners.shape[1] + 1, corners.shape[2] + 1))
    cells[:, :-1, :-1] = corners
    cells[:, 1:, :-1] -= corners
    cells[:, :-1, 1:] -= corners
    cells[:, 1:, 1:] += corners
    return cells


def _cumulative(thresholds: Floats) -> Floats:
    return np.pad(ndtr(thresholds), ((0, 0), (1, 1)), constant_values=(0, 1))


def _from_independence(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """Integrates over the angle whose sine is the correlation."""
    h, k, angle = rows[:, :, None], columns[:, None, :], np.arcsin(rho)[:, None, None]
    product, squares = h * k, (h**2 + k**2) / 2
    corners = np.zeros_like(product)
    for node, weight in zip(*_FROM_ZERO, strict=True):
        sine = np.sin(node * angle)
        corners += weight * np.exp((sine * product - squares) / (1 - sine**2))
    independent = np.diff(_cumulative(rows))[:, :, None] * np.diff(_cumulative(columns))[:, None, :]
    return independent + _between_corners(corners * angle / (2 * np.pi))


def _from_identity(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """Integrates over u = √((1 − ρ) / (1 + ρ)).

    A far cell is exactly empty at ρ = 1, so its tiny probability is not lost in a subtraction. That
    matters, as one careless respondent there has a large part in the likelihood.
    """
    h, k = rows[:, :, None, None], columns[:, None, :, None]
    nodes, weights = _FROM_ONE
    end = np.sqrt((1 - rho) / (1 + rho))[:, None, None, None]
    # Cubing crowds the nodes towards 0, where the integrand of nearly equal thresholds falls steeply.
    u, width = end * nodes**3, end * 3 * nodes**2 * weights
    integrand = np.exp(-((h + k) ** 2 * (1 + u**2) + (h - k) ** 2 * (1 + u**-2)) / 8)
    corners = np.sum(integrand * (width / (np.pi * (1 + u**2))), axis=3)
    a, b = _cumulative(rows)[:, :, None], _cumulative(columns)[:, None, :]
    overlap = np.minimum(a[:, 1:], b[:, :, 1:]) - np.maximum(a[:, :-1], b[:, :, :-1])
    return np.maximum(overlap, 0) - _between_corners(corners)
