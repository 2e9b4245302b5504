"""Rotation of loadings to simple structure."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.axes import column_signs
from ordim.core.options import check_choice

Rotation = Literal["none", "varimax", "quartimax", "equamax", "promax", "oblimin"]

UNFINISHED_ROTATION = "The rotation did not converge. Try another rotation, or fewer dimensions."
_PROMAX_POWER = 4


@dataclass(frozen=True, eq=False)
class Rotated:
    """Rotated loadings. All parts share one order of the factors: by the variance that they explain.

    Attributes
    ----------
    pattern
        The factors' weights in the items: the unrotated loadings times `matrix`.
    structure
        The items' correlations with the factors. Equal to `pattern` after an orthogonal rotation.
    correlations
        The factors' correlations.
    score_matrix
        Standardised unrotated scores times this are the rotated scores.
    """

    pattern: Floats
    structure: Floats
    correlations: Floats
    matrix: Floats
    score_matrix: Floats
    oblique: bool
    converged: bool


def rotate(loadings: Floats, rotation: Rotation | None) -> Rotated:
    """Rotate items × factors loadings, with Kaiser's normalisation. "none" and None change nothing."""
    check_choice("rotation", rotation or "none", Rotation)
    n_factors = loadings.shape[1]
    matrix, converged = np.eye(n_factors), True
    # A factor without loadings has no direction, and would make an oblique rotation singular.
    strength = np.linalg.norm(loadings, axis=0)
    live = np.flatnonzero(strength > 1e-6 * strength.max())
    rotated = rotation not in ("none", None) and len(live) > 1
    if rotated:
        matrix[np.ix_(live, live)], converged = _simple_structure(loadings[:, live], str(rotation))
        pattern = loadings @ matrix
        explained = np.sum(pattern * (pattern @ np.linalg.inv(matrix.T @ matrix)), axis=0)
        matrix = (matrix * column_signs(pattern))[:, np.argsort(-explained.round(9), kind="stable")]
    score_matrix = np.linalg.inv(matrix).T
    return Rotated(
        pattern=loadings @ matrix,
        structure=loadings @ score_matrix,
        correlations=score_matrix.T @ score_matrix,
        matrix=matrix,
        score_matrix=score_matrix,
        oblique=rotated and rotation in ("promax", "oblimin"),
        converged=converged,
    )


def _simple_structure(loadings: Floats, rotation: str) -> tuple[Floats, bool]:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    normalised = loadings / np.where(lengths > 1e-9, lengths, np.inf)
    gamma = {"quartimax": 0.0, "equamax": loadings.shape[1] / 2}.get(rotation, 1.0)
    turn, converged = _orthomax(normalised, gamma)
    if rotation == "oblimin":
        return _quartimin(normalised, turn)
    if rotation == "promax":
        varimax = normalised @ turn
        target = np.sign(varimax) * np.abs(varimax) ** _PROMAX_POWER
        turn = turn @ np.linalg.lstsq(loadings @ turn, target)[0]
        turn = turn * np.linalg.norm(np.linalg.inv(turn), axis=1)
    return turn, converged


def _orthomax(loadings: Floats, gamma: float) -> tuple[Floats, bool]:
    """Kaiser's planar rotations. Each takes its best angle, so a saddle point cannot stop them."""
    n_items, n_factors = loadings.shape
    # The rotation matrix rides below the loadings, and is turned with them.
    rows = np.hstack([loadings.T, np.eye(n_factors)])
    for _ in range(1000):
        largest = 0.0
        for a, b in combinations(range(n_factors), 2):
            plane = rows[a] + 1j * rows[b]
            squares = plane[:n_items] ** 2
            pull = squares @ squares - gamma * squares.sum() ** 2 / n_items
            angle = float(np.angle(pull)) / 4 if abs(pull) > 1e-12 else 0.0
            plane *= np.exp(-1j * angle)
            rows[a], rows[b] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < 1e-8:
            break
    return rows[:, n_items:].T, largest < 1e-8


def _quartimin(loadings: Floats, axes: Floats) -> tuple[Floats, bool]:
    """Direct oblimin with δ = 0, by gradient projection (Jennrich, 2002) from the given axes."""

    def criterion(axes: Floats) -> tuple[float, Floats]:
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        others = np.sum(pattern**2, axis=1, keepdims=True) - pattern**2
        gradient = -(pattern.T @ (pattern * others) @ inverse).T
        return float(np.sum(pattern**2 * others) / 4), gradient - axes * np.sum(axes * gradient, axis=0)

    value, gradient = criterion(axes)
    step = 1.0
    for _ in range(5000):
        slope = float(np.sum(gradient**2))
        if slope < 1e-14 * len(loadings):
            return np.linalg.inv(axes).T, True
        step *= 2
        for _ in range(40):
            trial = axes - step * gradient
            trial /= np.linalg.norm(trial, axis=0)
            trial_value, trial_gradient = criterion(trial)
            if value - trial_value > 0.5 * step * slope:
                break
            step /= 2
        else:  # Rounding error now hides any gain.
            return np.linalg.inv(axes).T, slope < 1e-8
        axes, value, gradient = trial, trial_value, trial_gradient
    return np.linalg.inv(axes).T, False
