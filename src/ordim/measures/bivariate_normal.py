"""The probabilities of the cells into which thresholds cut a standard bivariate normal distribution.

Arrays hold many tables at once, the tables along the first axis. By Plackett's identity, the derivative
of the distribution function in the correlation is the density. So a cell's probability is its value at
a correlation of 0, 1 or −1, plus an integral of the density at its corners.
"""

import numpy as np
from scipy.special import ndtr, roots_sh_legendre

from ordim.core.arrays import Floats
from ordim.core.jit import kernel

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
    rows, columns = np.ascontiguousarray(rows), np.ascontiguousarray(columns)
    densities = _kernels_of_density(rows, columns, rho[:, None])[:, 0]
    corners = np.empty((2, *densities.shape))
    _derivatives(rows, columns, np.ascontiguousarray(rho), densities, corners)
    return _between_corners(corners[0]), _between_corners(corners[1])


def _kernels_of_density(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """Tables × correlations × corners: the density without its constant. NumPy's exp is the fastest."""
    exponents = np.empty((*rho.shape, rows.shape[1], columns.shape[1]))
    _exponents(
        np.ascontiguousarray(rows), np.ascontiguousarray(columns), np.ascontiguousarray(rho), exponents
    )
    return np.exp(exponents, out=exponents)


@kernel
def _exponents(rows: Floats, columns: Floats, rho: Floats, out: Floats) -> None:
    for p in range(len(rho)):
        for node in range(rho.shape[1]):
            r, unit = rho[p, node], 0.5 / (1 - rho[p, node] * rho[p, node])
            for a in range(rows.shape[1]):
                for b in range(columns.shape[1]):
                    h, k = rows[p, a], columns[p, b]
                    out[p, node, a, b] = (2 * r * h * k - h * h - k * k) * unit


@kernel
def _derivatives(rows: Floats, columns: Floats, rho: Floats, densities: Floats, out: Floats) -> None:
    for p in range(len(rho)):
        r, inverse = rho[p], 1 / (1 - rho[p] * rho[p])
        constant = np.sqrt(inverse) / (2 * np.pi)
        for a in range(rows.shape[1]):
            for b in range(columns.shape[1]):
                h, k = rows[p, a], columns[p, b]
                out[0, p, a, b] = densities[p, a, b] * constant
                distance = (h * h + k * k - 2 * r * h * k) * inverse
                out[1, p, a, b] = out[0, p, a, b] * (r + h * k - r * distance) * inverse


def _between_corners(corners: Floats) -> Floats:
    """Each cell's double difference of a function that is zero at the infinite thresholds."""
    cells = np.zeros((len(corners), corners.shape[1] + 1, corners.shape[2] + 1))
    _add_differences(np.ascontiguousarray(corners), cells)
    return cells


@kernel
def _add_differences(corners: Floats, cells: Floats) -> None:
    for p in range(len(corners)):
        for a in range(corners.shape[1]):
            for b in range(corners.shape[2]):
                cells[p, a, b] += corners[p, a, b]
                cells[p, a + 1, b] -= corners[p, a, b]
                cells[p, a, b + 1] -= corners[p, a, b]
                cells[p, a + 1, b + 1] += corners[p, a, b]


def _cumulative(thresholds: Floats) -> Floats:
    shares = np.zeros((len(thresholds), thresholds.shape[1] + 2))
    shares[:, 1:-1], shares[:, -1] = ndtr(thresholds), 1
    return shares


def _from_independence(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """Integrates over the angle whose sine is the correlation."""
    angle, (nodes, weights) = np.arcsin(rho)[:, None], _FROM_ZERO
    densities = _kernels_of_density(rows, columns, np.sin(angle * nodes))
    corners = np.einsum("pn,pnab->pab", weights * angle / (2 * np.pi), densities)
    independent = np.einsum("pa,pb->pab", np.diff(_cumulative(rows)), np.diff(_cumulative(columns)))
    return independent + _between_corners(corners)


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
