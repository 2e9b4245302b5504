"""The search for the map of least stress, from one start or from many."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats
from ordim.core.axes import column_signs, principal_axes
from ordim.core.errors import FitError
from ordim.core.stored import record, unsaved
from ordim.mds.classical import classical_scaling
from ordim.mds.disparities import DisparityModel
from ordim.mds.options import MDSOptions
from ordim.mds.pairs import WeightedPairs
from ordim.mds.stress import Stress

# Starts that end within this of each other have found the same solution.
_SAME_STRESS = 1e-4
_PATIENCE = 3
# The spread of the noise with which the best map is shaken, where the map's own spread is 1.
_SHAKES = (1.0, 1.7)
_MOST_SHAKES = 30
_MOST_ROUNDS = 4
_PROJECTED_AXES = 3
# One standard normal number in five lies farther from 0 than this.
_ONE_IN_FIVE = 1.3
_MOST_WITHOUT_BINNED_STAGE = 300
# L-BFGS makes a first step of length 1, which is then a tenth of the map's size.
_SIZE = 10.0


@dataclass(frozen=True, eq=False)
class Configuration:
    """A map. Source s sees it with each axis multiplied by `stretches[s]`."""

    points: Floats
    stretches: Floats
    stress: float
    n_iter: int = 0
    converged: bool = True


@record("MapSearch")
class MapSearch:
    """How the best map was found.

    Attributes
    ----------
    gain
        How much lower its stress is than where the best start ended.
    recurred
        Whether a second descent, from a start or a shake, ended within 1 % of its stress.
    """

    n_starts: int
    n_at_best: int
    gain: float
    n_iter: int
    converged: bool
    n_failed: int = unsaved(0)
    recurred: bool = unsaved(True)


class StressObjective:
    """The mean over the sources of their squared stress, or squared S-stress."""

    def __init__(self, pairs: WeightedPairs, model: DisparityModel, squared: bool) -> None:
        self.pairs, self.model, self.squared = pairs, model, squared
        self.sources = [
            Stress(*source, model) for source in zip(pairs.dissimilarities, pairs.weights, strict=True)
        ]

    def with_gradients(self, by_axis: Floats, stretches: Floats) -> tuple[float, Floats, Floats]:
        """The loss, and its gradients for the coordinates (axes by objects) and the stretches."""
        total, by_points, by_stretches = 0.0, np.zeros(by_axis.shape), np.empty(stretches.shape)
        for s, source in enumerate(self.sources):
            loss, gradient = source.with_gradient(by_axis * stretches[s, :, None], self.squared)
            total += loss
            by_points += gradient * stretches[s, :, None]
            by_stretches[s] = np.vecdot(gradient, by_axis)
        return total / len(stretches), by_points / len(stretches), by_stretches / len(stretches)


def _automatic_starts(pairs: WeightedPairs) -> int:
    """Many starts where they are cheap. A large map's local minima differ little in stress."""
    work = pairs.n_sources * (pairs.n_objects * (pairs.n_objects - 1) // 2 + 200)
    return int(np.clip(40_000 // work, 1, 80))


def search(
    objective: StressObjective, options: MDSOptions, start: Floats | None, rng: np.random.Generator
) -> tuple[Configuration, MapSearch]:
    """The best of `n_init` descents. The first is from `start` or the classical map, the rest at random.

    Where there are several, the best map is then shaken and descended from again a number of times. That
    frees objects that are stuck on the wrong side, which new starts seldom all get right at once. An
    automatic search repeats all this, a few times at most, until its best stress has recurred.

    On a line, objects cannot pass each other, so a descent keeps much of its start's order. There the
    random starts are projections of a classical map, and a shake moves only a few objects, but far.
    """
    pairs, stages = objective.pairs, [objective]
    n_axes, n_init, max_iter, tol = options.n_components, options.n_init, options.max_iter, options.tol
    if n_init == "auto":
        n_init = _automatic_starts(pairs) if start is None else 1
    if objective.model.level == "ordinal" and pairs.n_objects > _MOST_WITHOUT_BINNED_STAGE:
        stages.insert(0, StressObjective(pairs, replace(objective.model, binned=True), objective.squared))
    ranks = cache(partial(_remoteness_ranks, pairs))

    def random_map() -> Floats:
        return rng.standard_normal((pairs.n_objects, n_axes))[ranks()] / np.sqrt(n_axes)

    @cache
    def classical_map() -> Floats:
        points = classical_scaling(pairs, _PROJECTED_AXES, tol=1e-6).points
        return points * column_signs(points * np.cbrt(pairs.masses)[:, None])

    def random_start() -> Floats:
        if n_axes > 1:
            return random_map()
        view = classical_map() @ rng.standard_normal((_PROJECTED_AXES, 1))
        return view + 1e-3 * classical_map().std() * random_map()

    def shake(strength: float) -> Floats:
        if n_axes > 1:
            return strength * random_map()
        return (strength + 1) * random_map() * (np.abs(random_map()) > _ONE_IN_FIVE)

    def descent(points: Floats) -> Configuration:
        end = Configuration(points, np.ones((pairs.n_sources, n_axes)), np.inf)
        for stage in stages:
            end = descend(stage, end, max_iter, tol if n_init == 1 else 10 * tol)
        return end

    if start is None:
        start = classical_scaling(pairs, n_axes, tol=1e-6).points
    if np.linalg.matrix_rank(start - start.mean(axis=0), rtol=1e-6) < n_axes:
        # The gradient never leads out of a subspace in which all the points lie.
        start = start + 1e-3 * start.std() * random_map()
    ends, shaken = [descent(start)], list[float]()
    best = ends[0]
    for n_rounds in range(1, (_MOST_ROUNDS if options.n_init == "auto" and n_init > 1 else 1) + 1):
        ends += [descent(random_start()) for _ in range(n_rounds * n_init - len(ends))]
        finite = [end for end in (best, *ends) if np.isfinite(end.stress)]
        if not finite:
            raise FitError("No start gave a map with a finite stress. Try another level or distance.")
        best = oriented(min(finite, key=lambda end: end.stress), pairs.masses)
        for strength in np.resize(_SHAKES, min(n_init, _MOST_SHAKES) if n_init > 1 and best.converged else 0):
            end = descent(best.points + shake(strength))
            shaken.append(end.stress)
            if end.converged and end.stress < best.stress - 10 * tol:
                best = oriented(end, pairs.masses)
        stresses = sorted(end.stress for end in ends if np.isfinite(end.stress))
        recurred = sum(stress <= 1.01 * best.stress + _SAME_STRESS for stress in stresses + shaken) > 1
        if recurred or not best.converged:
            break
    if shaken:
        best = replace(oriented(descend(objective, best, max_iter, tol / 1000), pairs.masses), converged=True)
    n_at_best = sum(stress <= best.stress + _SAME_STRESS for stress in stresses)
    gain, n_failed = max(0.0, round(stresses[0] - best.stress, 4)), len(ends) - len(stresses)
    return best, MapSearch(len(stresses), n_at_best, gain, best.n_iter, best.converged, n_failed, recurred)


def descend(objective: StressObjective, start: Configuration, max_iter: int, tol: float) -> Configuration:
    """L-BFGS, until a few iterations together lower the stress by less than `tol`.

    The iterations that led to `start` count towards `max_iter`.
    """
    if (n_left := max_iter - start.n_iter) <= 0:
        return replace(start, converged=False)
    shares = objective.pairs.masses / objective.pairs.masses.sum()
    points, stretches = _unit_spread(start.points, shares), start.stretches
    # The variables are scaled so that the loss curves about equally in each.
    point_scale, stretch_scale = _SIZE * np.sqrt(shares), _SIZE / np.sqrt(stretches.size)
    individual = len(stretches) > 1

    def unpack(variables: Floats) -> tuple[Floats, Floats]:
        by_axis = variables[: points.size].reshape(-1, len(points)) / point_scale
        by_source = variables[points.size :].reshape(-1, len(by_axis)) / stretch_scale
        return by_axis, by_source if individual else stretches

    def pack(by_axis: Floats, by_source: Floats) -> Floats:
        return np.concatenate((by_axis.ravel(), by_source.ravel())) if individual else by_axis.ravel()

    def loss_and_gradient(variables: Floats) -> tuple[float, Floats]:
        loss, by_points, by_stretches = objective.with_gradients(*unpack(variables))
        return loss, pack(by_points / point_scale, by_stretches / stretch_scale)

    path = [np.inf] * _PATIENCE

    def stop_when_converged(intermediate_result: OptimizeResult) -> None:
        path.append(np.sqrt(intermediate_result.fun))
        if path[-1 - _PATIENCE] - path[-1] < tol:
            raise StopIteration

    result = minimize(
        loss_and_gradient,
        pack(points.T * point_scale, stretches * stretch_scale),
        jac=True,
        method="L-BFGS-B",
        callback=stop_when_converged,
        options={"maxiter": n_left, "maxfun": 10 * max_iter + 20, "ftol": 0.0, "gtol": 1e-14},
    )
    by_axis, stretches = unpack(result.x)
    return Configuration(
        by_axis.T, stretches, float(np.sqrt(result.fun)), start.n_iter + result.nit, result.status != 1
    )


def oriented(solution: Configuration, masses: Floats) -> Configuration:
    """The same map: centred, of unit spread, with the longest axis first and with fixed signs.

    With several sources the axes cannot be turned. Each source then sees a map of unit spread, and each
    axis has a mean squared stretch of 1.
    """
    shares = masses / masses.sum()
    points = _unit_spread(solution.points, shares)
    if len(solution.stretches) == 1:
        return replace(solution, points=principal_axes(points, masses))
    variances = shares @ points**2
    squares = solution.stretches**2 / (solution.stretches**2 @ variances)[:, None]
    means = squares.mean(axis=0)
    order = np.argsort(-variances * means)
    points = (points * np.sqrt(means))[:, order]
    points *= column_signs(points * np.cbrt(masses)[:, None])
    return replace(solution, points=points, stretches=np.sqrt(squares / means)[:, order])


def _unit_spread(points: Floats, shares: Floats) -> Floats:
    centred = points - shares @ points
    return centred / np.sqrt(shares @ np.sum(centred**2, axis=1))


def _remoteness_ranks(pairs: WeightedPairs) -> np.ndarray:
    """An order of the objects that the data fix, so that random starts do not depend on the row order."""
    remoteness = squareform(np.sum(pairs.weights * pairs.dissimilarities**1.5, axis=0)[:-1]).sum(axis=1)
    return np.argsort(np.argsort(np.round(remoteness / remoteness.max(), 10), kind="stable"))
