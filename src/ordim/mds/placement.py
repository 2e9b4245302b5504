"""Placing new objects in a fitted map, each by itself."""

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.jit import kernel
from ordim.core.stored import record

_MAX_STEPS = 60
_ROWS_PER_CALL = 1024
_SMALLEST_STEP = 1e-3


@record("Anchors")
class Anchors:
    """The fitted objects against which new ones are placed.

    Attributes
    ----------
    rows
        Their positions among the fitted objects.
    targets
        The distance that is wanted for each of some evenly spaced dissimilarities from 0 to `reach`.
        Beyond that it grows in proportion.
    offsets
        What is taken from each squared target in Gower's formula, which gives the start.
    loss
        "stress" or "sstress" is then minimised. With "strain" the start is the answer.
    """

    rows: Ints
    points: Floats
    weights: Floats
    targets: Floats
    reach: float
    offsets: Floats
    loss: str

    def place(self, dissimilarities: Floats) -> Floats:
        """The points for rows of dissimilarities to the anchors. A row of NaN is put at the centre."""
        shares = self.weights / self.weights.sum()
        centre = shares @ self.points
        by_axis = np.array((self.points - centre).T, order="C")
        covariance = (by_axis * shares) @ by_axis.T
        projector = np.linalg.pinv(covariance, rtol=1e-8, hermitian=True) @ by_axis / 2
        # The loss's curvature at a typical point, which spares the search its first few steps.
        curvature = (covariance + 0.01 * np.eye(len(centre))) * (2 if self.loss == "sstress" else 1)
        points = np.zeros((len(dissimilarities), len(centre)))
        for start in range(0, len(points), _ROWS_PER_CALL):
            checkpoint()
            _place_rows(
                np.ascontiguousarray(dissimilarities[start : start + _ROWS_PER_CALL]),
                np.array(self.targets),
                (len(self.targets) - 1) / self.reach,
                by_axis,
                shares,
                np.array(self.offsets),
                projector,
                np.linalg.inv(curvature),
                self.loss == "sstress",
                0 if self.loss == "strain" else _MAX_STEPS,
                points[start : start + _ROWS_PER_CALL],
            )
        return np.where(np.isnan(points), 0.0, points + centre)


@kernel
def _place_rows(
    dissimilarities: Floats,
    targets: Floats,
    per_unit: float,
    by_axis: Floats,
    shares: Floats,
    offsets: Floats,
    projector: Floats,
    first_inverse: Floats,
    squared: bool,
    max_steps: int,
    points: Floats,
) -> None:
    """Start each row by Gower's formula, and minimise its own stress by BFGS."""
    n_axes, n = by_axis.shape
    wanted, weights, work = np.empty(n), np.empty(n), np.empty(n)
    vectors, inverse = np.empty((5, n_axes)), np.empty((n_axes, n_axes))
    trial, gradient, change, step, turned = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    last = len(targets) - 1
    for row in range(len(points)):
        point, total, mean = points[row], 0.0, 0.0
        for j in range(n):
            place = dissimilarities[row, j] * per_unit
            weights[j] = shares[j] if place >= 0 else 0.0
            if place < last:
                below = np.uint32(place)
                wanted[j] = targets[below] + (place - below) * (targets[below + 1] - targets[below])
            else:
                wanted[j] = targets[last] * place / last if place >= 0 else 0.0
        for j in range(n):
            work[j] = offsets[j] - wanted[j] * wanted[j]
            total += weights[j]
            mean += weights[j] * work[j]
        for j in range(n):
            weights[j] /= total
        for a in range(n_axes):
            start = 0.0
            for j in range(n):
                start += projector[a, j] * weights[j] * (work[j] - mean / total)
            point[a], step[a], gradient[a] = start, 0.0, 0.0
            for b in range(n_axes):
                inverse[a, b] = first_inverse[a, b]

        lowest = np.inf
        for _ in range(max_steps if total > 0 else 0):
            for a in range(n_axes):
                trial[a] = point[a] + step[a]
            loss = _own_loss(trial, by_axis, wanted, weights, squared, work, change)
            if loss > lowest:
                for a in range(n_axes):
                    step[a] *= 0.3
                continue
            lowest, along = loss, 0.0
            for a in range(n_axes):
                point[a], change[a], gradient[a] = trial[a], change[a] - gradient[a], change[a]
                along += change[a] * step[a]
            if along > 0:
                stretch = _product(inverse, change, turned) / along + 1
                for a in range(n_axes):
                    for b in range(n_axes):
                        inverse[a, b] += (
                            step[a] * (stretch * step[b] - turned[b]) - turned[a] * step[b]
                        ) / along
            _product(inverse, gradient, turned)
            length = 0.0
            for a in range(n_axes):
                # Where the loss curves downwards there is no minimum to head for, so the steps grow.
                step[a] = -turned[a] + (2 * step[a] if along < 0 else 0.0)
                length += step[a] * step[a]
            if length < _SMALLEST_STEP * _SMALLEST_STEP:
                for a in range(n_axes):
                    point[a] += step[a]
                break


@kernel
def _own_loss(
    point: Floats,
    by_axis: Floats,
    wanted: Floats,
    weights: Floats,
    squared: bool,
    work: Floats,
    gradient: Floats,
) -> float:
    """Σw(d − h)² / 2, or Σw(d² − h²)² / 4, of one point. Its gradient is written too."""
    n_axes, n = by_axis.shape
    for j in range(n):
        work[j] = 1e-24
    for a in range(n_axes):
        own = point[a]
        for j in range(n):
            work[j] += (own - by_axis[a, j]) * (own - by_axis[a, j])
    loss = 0.0
    if squared:
        for j in range(n):
            miss = work[j] - wanted[j] * wanted[j]
            work[j] = weights[j] * miss
            loss += work[j] * miss / 4
    else:
        for j in range(n):
            distance = np.sqrt(work[j])
            miss = distance - wanted[j]
            work[j] = weights[j] * miss / distance
            loss += weights[j] * miss * miss / 2
    for a in range(n_axes):
        own, pull = point[a], 0.0
        for j in range(n):
            pull += work[j] * (own - by_axis[a, j])
        gradient[a] = pull
    return loss


@kernel
def _product(matrix: Floats, vector: Floats, out: Floats) -> float:
    """Write matrix · vector into `out`, and return vector · out."""
    form = 0.0
    for a in range(len(out)):
        out[a] = 0.0
        for b in range(len(out)):
            out[a] += matrix[a, b] * vector[b]
        form += vector[a] * out[a]
    return form
