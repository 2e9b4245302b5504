"""Yates's geomin rotation, by gradient projection (Jennrich, 2002) from many starts at once."""

import numpy as np

from ordim.core.arrays import Bools, Floats
from ordim.core.cancelling import checkpoint

_OFFSET = 0.01
_MAX_STEPS = 3000


def geomin(loadings: Floats, starts: Floats, tolerances: tuple[float, float]) -> tuple[Floats, bool]:
    """The matrix that rotates the loadings, from the best of these orthogonal starts, and if it converged."""
    axes, losses, _ = _descend(loadings, starts.copy(), tolerances[0])
    best = np.argmax(losses < losses.min() + 1e-7 * len(loadings))
    axes, _, converged = _descend(loadings, axes[[best]], max(tolerances[1], 1e-7))
    return np.linalg.inv(axes[0]).T, bool(converged[0])


def _criterion(loadings: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """The sum of each item's geometric mean squared loading, and its gradient along axes of length 1."""
    inverse = np.linalg.inv(axes)
    pattern = loadings @ inverse.swapaxes(1, 2)
    squares = pattern**2 + _OFFSET
    means = np.exp(np.log(squares).mean(axis=2, keepdims=True))
    by_pattern = 2 / axes.shape[1] * means * pattern / squares
    gradient = -(pattern.swapaxes(1, 2) @ by_pattern @ inverse).swapaxes(1, 2)
    return means.sum(axis=(1, 2)), gradient - axes * np.sum(axes * gradient, axis=1, keepdims=True)


def _descend(loadings: Floats, axes: Floats, tol: float) -> tuple[Floats, Floats, Bools]:
    """Barzilai and Borwein's steps, in place. One that raises the loss is halved."""
    losses, gradients = _criterion(loadings, axes)
    steps, moving = np.full(len(axes), 0.1), np.ones(len(axes), dtype=bool)
    for _ in range(_MAX_STEPS):
        checkpoint()
        moving &= np.abs(gradients).max(axis=(1, 2)) > tol
        if not len(own := np.flatnonzero(moving)):
            break
        tried = axes[own] - steps[own, None, None] * gradients[own]
        tried /= np.linalg.norm(tried, axis=1, keepdims=True)
        loss, gradient = _criterion(loadings, tried)
        moved, change = tried - axes[own], gradient - gradients[own]
        is_better = loss <= losses[own] * (1 + 1e-13)
        secant = np.abs(np.sum(moved * change, axis=(1, 2))) / (np.sum(change**2, axis=(1, 2)) + 1e-300)
        steps[own] = np.where(is_better, np.clip(secant, 1e-6, 100), steps[own] / 2)
        better = own[is_better]
        axes[better], losses[better], gradients[better] = (
            tried[is_better],
            loss[is_better],
            gradient[is_better],
        )
    return axes, losses, ~moving
