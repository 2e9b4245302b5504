"""Placing new objects in a fitted map, each by itself."""

from functools import cached_property

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.jit import kernel, part
from ordim.core.stored import record

_LANES = 64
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

    def place(self, dissimilarities: Floats, precision: type = np.float64) -> Floats:
        """The points for rows of dissimilarities to the anchors. A row of NaN is put at the centre.

        Single `precision` is twice as fast, and moves a point far less than the search's last step.
        """
        centre, first_inverse, arrays = self._prepared
        points = np.zeros((len(dissimilarities), len(centre)))
        for start in range(0, len(points), _ROWS_PER_CALL):
            checkpoint()
            _place_rows(
                np.ascontiguousarray(dissimilarities[start : start + _ROWS_PER_CALL]),
                (len(self.targets) - 1) / self.reach,
                first_inverse,
                self.loss == "sstress",
                0 if self.loss == "strain" else _MAX_STEPS,
                points[start : start + _ROWS_PER_CALL],
                *arrays[precision],
            )
        return np.where(np.isnan(points), 0.0, points + centre)

    @cached_property
    def _prepared(self) -> tuple[Floats, Floats, dict[type, list[Floats]]]:
        shares = self.weights / self.weights.sum()
        centre = shares @ self.points
        by_axis = (self.points - centre).T
        covariance = (by_axis * shares) @ by_axis.T
        projector = np.linalg.pinv(covariance, rtol=1e-8, hermitian=True) @ by_axis / 2
        # The loss's curvature at a typical point, which spares the search its first few steps.
        curvature = (covariance + 0.01 * np.eye(len(centre))) * (2 if self.loss == "sstress" else 1)
        # Anchors without weight fill the last vector of each loop, whose rest would go one by one.
        rows = np.pad(
            np.vstack([shares, self.offsets, by_axis, projector]), ((0, 0), (0, -len(shares) % _LANES))
        )
        parts = [self.targets, rows[2 : 2 + len(centre)], rows[0], rows[1], rows[2 + len(centre) :]]
        arrays: dict[type, list[Floats]] = {
            precision: [np.array(each, precision, order="C") for each in parts]
            for precision in (np.float32, np.float64)
        }
        return centre, np.linalg.inv(curvature), arrays


@kernel
def _place_rows(
    dissimilarities: Floats,
    per_unit: float,
    first_inverse: Floats,
    squared: bool,
    max_steps: int,
    points: Floats,
    targets: Floats,
    by_axis: Floats,
    shares: Floats,
    offsets: Floats,
    projector: Floats,
) -> None:
    """Start each row by Gower's formula, and minimise its own stress by BFGS."""
    (n_axes, n), real = by_axis.shape, by_axis.dtype.type
    wanted, weights, work = np.zeros(n, real), np.zeros(n, real), np.zeros(n, real)
    vectors, inverse = np.empty((5, n_axes)), np.empty((n_axes, n_axes))
    trial, gradient, change, step, turned = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    last, zero = real(len(targets) - 1), real(0)
    for row in range(len(points)):
        point, given, total, mean = points[row], dissimilarities[row], zero, zero
        for j in range(len(given)):
            place = real(given[j] * per_unit)
            weights[j] = shares[j] if place >= 0 else zero
            work[j] = place if place >= 0 else zero
        for j in range(len(given)):
            if work[j] < last:
                below = np.uint32(work[j])
                wanted[j] = targets[below] + (work[j] - real(below)) * (targets[below + 1] - targets[below])
            else:
                wanted[j] = targets[len(targets) - 1] * work[j] / last
        for j in range(n):
            work[j] = offsets[j] - wanted[j] * wanted[j]
            total += weights[j]
            mean += weights[j] * work[j]
        for j in range(n):
            weights[j] = weights[j] / total if total > 0 else zero
            work[j] = weights[j] * (work[j] - mean / total)
        for a in range(n_axes):
            start = zero
            for j in range(n):
                start += projector[a, j] * work[j]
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


@part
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
    (n_axes, n), real = by_axis.shape, by_axis.dtype.type
    own = real(point[0])
    for j in range(n):
        work[j] = real(1e-24) + (own - by_axis[0, j]) * (own - by_axis[0, j])
    for a in range(1, n_axes):
        own = real(point[a])
        for j in range(n):
            work[j] += (own - by_axis[a, j]) * (own - by_axis[a, j])
    loss = real(0)
    if squared:
        for j in range(n):
            miss = work[j] - wanted[j] * wanted[j]
            work[j] = weights[j] * miss
            loss += work[j] * miss
    else:
        for j in range(n):
            distance = np.sqrt(work[j])
            miss = distance - wanted[j]
            work[j] = weights[j] * miss / distance
            loss += weights[j] * miss * miss
    for a in range(n_axes):
        own, pull = real(point[a]), real(0)
        for j in range(n):
            pull += work[j] * (own - by_axis[a, j])
        gradient[a] = pull
    return float(loss) / (4 if squared else 2)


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
