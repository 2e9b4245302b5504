"""The probabilities of the cells into which thresholds cut a standard bivariate normal distribution.

Arrays hold many tables at once. A weak correlation takes the tetrachoric series, which needs no exponential
for a cell. A strong one takes Plackett's identity: the derivative of the distribution function in the
correlation is the density, so a cell's probability is its value at 1 or −1 plus an integral at its corners.
"""

import math

import numpy as np
from scipy.special import ndtr, roots_sh_legendre

from ordim.core.arrays import Floats
from ordim.core.jit import kernel

TINY = 1e-300  # The least probability that is divided by.
WEAK = 0.5
_LOG_LAST_TERM = math.log(1e-17)
_MOST_TERMS = 64
_BY_FACTORIAL = np.array([1 / math.factorial(n) for n in range(_MOST_TERMS + 1)])
_FROM_ONE = roots_sh_legendre(64)


def cell_probabilities(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """The probability of each cell, and below it its first and second derivatives in the correlation.

    `rows` and `columns` are tables × finite thresholds. The result is 3 × tables × rows × columns.
    """
    cells = np.empty((3, len(rho), rows.shape[1] + 1, columns.shape[1] + 1))
    is_strong, cuts = np.abs(rho) > WEAK, np.hstack([rows, columns])
    _sum_series(ndtr(cuts), np.exp(-(cuts**2) / 2), cuts, np.where(is_strong, 0.0, rho), cells)
    if is_strong.any():
        own, is_negative = columns[is_strong], rho[is_strong, None] < 0
        found = _from_identity(
            rows[is_strong], np.where(is_negative, -own[:, ::-1], own), abs(rho[is_strong])
        )
        mirrored = found[..., ::-1] * np.reshape([1, -1, 1], (3, 1, 1, 1))
        cells[:, is_strong] = np.where(is_negative[:, None], mirrored, found)
    return cells


@kernel
def _sum_series(shares: Floats, heights: Floats, cuts: Floats, rho: Floats, cells: Floats) -> None:
    """Φ(h, k) = Φ(h)Φ(k) + Σ ρⁿ/n! · ψ(h)ψ(k), where ψ is the density times Hermite's polynomial n − 1."""
    n_rows, n_columns = cells.shape[2:]
    # The rows' thresholds, then the columns', each between infinite ones at which ψ is 0.
    below, terms = np.zeros(n_rows + n_columns + 2), np.zeros((n_rows + n_columns + 2, _MOST_TERMS))
    below[n_rows] = below[-1] = 1
    powers = np.zeros((3, _MOST_TERMS + 1))
    for p in range(len(rho)):
        n_terms, power = 8 * (int(_LOG_LAST_TERM / math.log(max(1e-9, abs(rho[p]))) + 2) // 8 + 1), 1.0
        for n in range(n_terms):
            powers[1, n] = powers[2, n + 1] = power * _BY_FACTORIAL[n]
            power *= rho[p]
            powers[0, n] = power * _BY_FACTORIAL[n + 1]
        for t in range(cuts.shape[1]):
            place, cut = t + 1 if t < n_rows - 1 else t + 3, cuts[p, t]
            below[place], before, now = shares[p, t], 0.0, heights[p, t] / math.sqrt(2 * math.pi)
            for n in range(n_terms):
                terms[place, n] = now
                before, now = now, cut * now - n * before
        for a in range(n_rows):
            for b in range(n_columns):
                c = n_rows + 1 + b
                value, slope, bend = (below[a + 1] - below[a]) * (below[c + 1] - below[c]), 0.0, 0.0
                for n in range(n_terms):
                    term = (terms[a + 1, n] - terms[a, n]) * (terms[c + 1, n] - terms[c, n])
                    value += term * powers[0, n]
                    slope += term * powers[1, n]
                    bend += term * powers[2, n]
                cells[0, p, a, b], cells[1, p, a, b], cells[2, p, a, b] = value, slope, bend


def _from_identity(rows: Floats, columns: Floats, rho: Floats) -> Floats:
    """For positive correlations. Integrates over u = √((1 − ρ) / (1 + ρ)).

    A far cell is exactly empty at ρ = 1, so its tiny probability is not lost in a subtraction. That
    matters, as one careless respondent there has a large part in the likelihood.
    """
    h, k, r = rows[:, :, None], columns[:, None, :], rho[:, None, None]
    (nodes, weights), end = _FROM_ONE, np.sqrt((1 - r) / (1 + r))
    # Cubing crowds the nodes towards 0, where the integrand of nearly equal thresholds falls steeply.
    squares, width = end**2 * nodes**6, end * 3 * nodes**2 * weights
    sides = np.stack([(h + k) ** 2, (h - k) ** 2], axis=3).reshape(len(rho), -1, 2)
    exponents = sides @ np.hstack([1 + squares, 1 + 1 / squares]) / -8
    integrand = np.exp(exponents, out=np.zeros(exponents.shape), where=exponents > -700)
    integral = (integrand @ (width / (np.pi * (1 + squares))).swapaxes(1, 2)).reshape(
        len(rho), h.shape[1], -1
    )
    distance = (h**2 + k**2 - 2 * r * h * k) / (1 - r**2)
    density = np.exp(-distance / 2) / (2 * np.pi * np.sqrt(1 - r**2))
    corners = np.zeros((3, len(rho), h.shape[1] + 2, k.shape[2] + 2))
    corners[:, :, 1:-1, 1:-1] = -integral, density, density * (r + h * k - r * distance) / (1 - r**2)
    cells = np.diff(np.diff(corners, axis=2), axis=3)
    a, b = _cumulative(rows)[:, :, None], _cumulative(columns)[:, None, :]
    cells[0] += np.maximum(np.minimum(a[:, 1:], b[:, :, 1:]) - np.maximum(a[:, :-1], b[:, :, :-1]), 0)
    return cells


def _cumulative(thresholds: Floats) -> Floats:
    shares = np.zeros((len(thresholds), thresholds.shape[1] + 2))
    shares[:, 1:-1], shares[:, -1] = ndtr(thresholds), 1
    return shares
