"""Rotation of loadings to simple structure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.axes import column_signs
from ordim.core.cancelling import checkpoint
from ordim.core.geomin import geomin
from ordim.core.jit import kernel
from ordim.core.notes import caution
from ordim.core.options import OBLIQUE, Rotation

UNFINISHED_ROTATION = caution(
    "rotation-not-converged", "The rotation did not converge. Try another `rotation`, or fewer dimensions."
)
_PROMAX_POWER = 4
_MOST_STARTS, _FEWEST_STARTS = 100, 20
# The starts times the items times the squared number of factors, past which there are fewer starts.
_WORK = 4_000_000
# A kernel makes up to so many sweeps in a call, and is called up to so many times.
_MAX_SWEEPS, _MAX_CALLS = 200, 25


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


def rotate(loadings: Floats, rotation: Rotation | None, rough_starts: int | None = None) -> Rotated:
    """Rotate items × factors loadings. "none" and None change nothing.

    As is customary, all rotations have Kaiser's normalisation but geomin and quartimin.
    Every criterion has local optima, so the result is the best of many starts, which are always the same.
    With `rough_starts`, only so many are tried, and the loadings are good to about two decimals.
    """
    n_factors = loadings.shape[1]
    matrix, converged = np.eye(n_factors), True
    # A factor without loadings has no direction, and would make an oblique rotation singular.
    strength = np.linalg.norm(loadings, axis=0)
    live = np.flatnonzero(strength > 1e-6 * strength.max())
    rotated = rotation not in ("none", None) and len(live) > 1
    if rotated:
        matrix[np.ix_(live, live)], converged = _simple_structure(
            loadings[:, live], str(rotation), rough_starts
        )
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
        oblique=rotated and rotation in OBLIQUE,
        converged=converged,
    )


def _simple_structure(loadings: Floats, rotation: str, rough_starts: int | None) -> tuple[Floats, bool]:
    n_items, n_factors = loadings.shape
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    is_raw = rotation in ("geomin", "quartimin")
    normalised = loadings if is_raw else loadings / np.where(lengths > 1e-9, lengths, np.inf)
    gamma = {"quartimax": 0.0, "equamax": n_factors / 2}.get(rotation, 1.0)
    tolerances = (1e-3, 1e-3) if rough_starts else (1e-4, 1e-9)
    starts = _starts(n_factors)[: rough_starts or max(_FEWEST_STARTS, _WORK // (n_items * n_factors**2))]
    # In a plane, the best angle is known outright.
    turn, converged = _best_turn(
        lambda rows, tol: _orthomax(rows, gamma, tol),
        normalised,
        starts[:1] if n_factors == 2 else starts,
        tolerances,
    )
    if rotation == "geomin":
        return geomin(loadings, turn @ starts, tolerances)
    if rotation in ("oblimin", "quartimin"):
        return _best_turn(
            lambda rows, tol: _quartimin(rows, np.linalg.inv(rows[:, n_items:].T), tol),
            normalised,
            turn @ starts,
            tolerances,
        )
    if rotation == "promax":
        varimax = normalised @ turn
        target = np.sign(varimax) * np.abs(varimax) ** _PROMAX_POWER
        turn = turn @ np.linalg.lstsq(loadings @ turn, target)[0]
        turn = turn * np.linalg.norm(np.linalg.inv(turn), axis=1)
    return turn, converged


@cache
def _starts(n_factors: int) -> Floats:
    """The identity, and then orthogonal matrices that are spread evenly."""
    draws = np.random.default_rng(0).standard_normal((_MOST_STARTS, n_factors, n_factors))
    draws[0] = np.eye(n_factors)
    return np.linalg.qr(draws).Q


def _best_turn(
    descend: Callable[[Floats, float], tuple[float, bool]],
    loadings: Floats,
    starts: Floats,
    tolerances: tuple[float, float],
) -> tuple[Floats, bool]:
    """Follow every start far enough to rank it, and the first of the best to its end."""

    def follow(rows: Floats, tol: float) -> tuple[float, bool]:
        for _ in range(_MAX_CALLS):
            checkpoint()
            loss, converged = descend(rows, tol)
            if converged:
                break
        return loss, converged

    # A row is a factor: its loadings, and then its column of the rotation matrix, which turns with them.
    runs = np.concatenate([loadings @ starts, starts], axis=1).swapaxes(1, 2).copy()
    losses = np.array([follow(rows, tolerances[0])[0] for rows in runs])
    best = runs[np.argmax(losses < losses.min() + 1e-7 * len(loadings))]
    _, converged = follow(best, tolerances[1])
    return best[:, len(loadings) :].T, converged


@kernel
def _orthomax(rows: Floats, gamma: float, tol: float) -> tuple[float, bool]:
    """Kaiser's planar rotations, in place. Each takes its best angle, so a saddle point cannot stop them."""
    n_factors, width = rows.shape
    n_items, largest = width - n_factors, 0.0
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for a in range(n_factors):
            for b in range(a + 1, n_factors):
                x, y = rows[a], rows[b]
                sum_u = sum_v = along = across = 0.0
                for i in range(n_items):
                    u, v = x[i] * x[i] - y[i] * y[i], 2 * x[i] * y[i]
                    sum_u, sum_v = sum_u + u, sum_v + v
                    along, across = along + u * u - v * v, across + 2 * u * v
                along -= gamma * (sum_u * sum_u - sum_v * sum_v) / n_items
                across -= gamma * 2 * sum_u * sum_v / n_items
                angle = np.arctan2(across, along) / 4 if abs(along) + abs(across) > 1e-12 else 0.0
                cosine, sine = np.cos(angle), np.sin(angle)
                for i in range(width):
                    x[i], y[i] = cosine * x[i] + sine * y[i], cosine * y[i] - sine * x[i]
                largest = max(largest, abs(angle))
        if largest < tol:
            break
    loss = 0.0
    for a in range(n_factors):
        variance = 0.0
        for i in range(n_items):
            square = rows[a, i] * rows[a, i]
            variance, loss = variance + square, loss - square * square
        loss += gamma * variance * variance / n_items
    return loss, largest < tol


@kernel
def _quartimin(rows: Floats, axes: Floats, tol: float) -> tuple[float, bool]:
    """Direct oblimin with δ = 0, in place: one factor at a time leans towards another.

    The loss is the sum over items of the products of two squared loadings, and a quartic in the lean.
    `axes` holds each factor's direction as a row.
    """
    n_factors, width = rows.shape
    n_items, largest = width - n_factors, 0.0
    totals = np.zeros(n_items)
    for a in range(n_factors):
        for i in range(n_items):
            totals[i] += rows[a, i] * rows[a, i]
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for a in range(n_factors):
            for b in range(n_factors):
                if a == b:
                    continue
                x, y = rows[a], rows[b]
                cosine = xxyy = xxxy = xxxx = rest_xx = rest_xy = 0.0
                for k in range(n_factors):
                    cosine += axes[a, k] * axes[b, k]
                for i in range(n_items):
                    xx, xy, yy = x[i] * x[i], x[i] * y[i], y[i] * y[i]
                    totals[i] -= xx + yy
                    xxyy, xxxy, xxxx = xxyy + xx * yy, xxxy + xx * xy, xxxx + xx * xx
                    rest_xx, rest_xy = rest_xx + totals[i] * xx, rest_xy + totals[i] * xy
                slope = 2 * (cosine * (xxyy + rest_xx) - xxxy - rest_xy)
                convex = xxyy + xxxx + 2 * rest_xx
                bend, cubic = convex - 4 * cosine * xxxy, 2 * (cosine * xxxx - xxxy)
                lean = -slope / (2 * max(bend, convex / 4, 1e-300))
                while lean * (slope + lean * (bend + lean * (cubic + lean * xxxx))) > 0:
                    lean /= 2
                length = np.sqrt(1 + 2 * cosine * lean + lean * lean)
                for k in range(n_factors):
                    axes[a, k] = (axes[a, k] + lean * axes[b, k]) / length
                for i in range(width):
                    x[i], y[i] = length * x[i], y[i] - lean * x[i]
                for i in range(n_items):
                    totals[i] += x[i] * x[i] + y[i] * y[i]
                largest = max(largest, abs(lean))
        if largest < tol:
            break
    loss = 0.0
    for a in range(n_factors):
        for i in range(n_items):
            square = rows[a, i] * rows[a, i]
            loss += square * (totals[i] - square) / 2
    return loss, largest < tol
