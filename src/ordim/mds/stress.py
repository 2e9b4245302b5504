"""The loss of one source, and its gradient."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.jit import kernel
from ordim.mds.disparities import DisparityModel


class Stress:
    """Σw(d − h)² / Σwd² at the best disparities h: Stress-1 squared.

    With d² and h² in the place of d and h it is S-stress squared, at the best scale. After `measure`,
    `distances` and `disparities` hold d and h, or their squares.
    """

    def __init__(self, dissimilarities: Floats, weights: Floats, model: DisparityModel) -> None:
        checkpoint()
        self.weights = weights
        self.distances, self.disparities = np.zeros(len(weights)), np.zeros(len(weights))
        self._transformation = model.transformation(dissimilarities, weights)

    def measure(self, by_axis: Floats, squared: bool) -> float:
        """The loss of the points whose coordinates are the columns of `by_axis`."""
        checkpoint()
        _fill_distances(by_axis, squared, self.distances)
        self._transformation.fit(self.distances, squared, self.disparities)
        misfit, self._total = _sums_of_squares(self.distances, self.disparities, self.weights)
        return misfit / self._total

    def with_gradient(self, by_axis: Floats, squared: bool) -> tuple[float, Floats]:
        # The disparities are at their best, so their change with the points adds nothing to the gradient.
        loss, gradient = self.measure(by_axis, squared), np.zeros(by_axis.shape)
        _add_gradient(by_axis, self.distances, self.disparities, self.weights, 1 - loss, squared, gradient)
        return loss, gradient * (2 / self._total)


@kernel
def _fill_distances(by_axis: Floats, squared: bool, distances: Floats) -> None:
    n_axes, n = by_axis.shape
    start = 0
    for i in range(n - 1):
        row = distances[start : start + n - 1 - i]
        for j in range(len(row)):
            row[j] = 0.0
        for axis in range(n_axes):
            own, others = by_axis[axis, i], by_axis[axis, i + 1 :]
            for j in range(len(row)):
                row[j] += (own - others[j]) * (own - others[j])
        if not squared:
            for j in range(len(row)):
                row[j] = np.sqrt(row[j])
        start += len(row)


@kernel
def _sums_of_squares(distances: Floats, disparities: Floats, weights: Floats) -> tuple[float, float]:
    misfit = total = 0.0
    for p in range(len(weights)):
        misfit += weights[p] * (distances[p] - disparities[p]) * (distances[p] - disparities[p])
        total += weights[p] * distances[p] * distances[p]
    return misfit, total


@kernel
def _add_gradient(
    by_axis: Floats,
    distances: Floats,
    disparities: Floats,
    weights: Floats,
    fit: float,
    squared: bool,
    gradient: Floats,
) -> None:
    n_axes, n = by_axis.shape
    pulls = np.empty(n)
    start = 0
    for i in range(n - 1):
        stop = start + n - 1 - i
        d, h, w = distances[start:stop], disparities[start:stop], weights[start:stop]
        for j in range(len(d)):
            pull = w[j] * (fit * d[j] - h[j])
            pulls[j] = 2 * pull if squared else (pull / d[j] if d[j] > 0 else 0.0)
        for axis in range(n_axes):
            own, others, on_others = by_axis[axis, i], by_axis[axis, i + 1 :], gradient[axis, i + 1 :]
            on_own = 0.0
            for j in range(len(d)):
                force = pulls[j] * (own - others[j])
                on_own += force
                on_others[j] -= force
            gradient[axis, i] += on_own
        start = stop
