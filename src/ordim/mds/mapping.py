"""From pairs to a finished map: its points, its fit, and what places new objects."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ordim.core.arrays import Floats
from ordim.mds.classical import Classical, classical_scaling
from ordim.mds.diagnostics import SourceFit, assess
from ordim.mds.disparities import Scaling
from ordim.mds.pairs import Pairs, stand_ins
from ordim.mds.placement import Anchors
from ordim.mds.solver import Objective, Solution, oriented, search

Loss = Literal["stress", "sstress", "strain"]

MAX_DOTS = 2000
# A new point's error from using so few adds about 1 % to its stress.
MAX_ANCHORS = 500
_TARGETS = 1024


@dataclass(frozen=True, eq=False)
class Map:
    """A fitted map of distinct objects.

    Attributes
    ----------
    anchors
        None for several sources, whose map takes no new objects.
    variances
        For classical scaling, the variance on each axis and then the sum over all axes.
    """

    solution: Solution
    masses: Floats
    sources: tuple[SourceFit, ...]
    anchors: Anchors | None
    variances: Floats | None

    @property
    def degenerate(self) -> bool:
        return 2 * sum(source.degenerate for source in self.sources) >= len(self.sources)

    @property
    def unit(self) -> float:
        """The length in the dissimilarities' units of one unit of the map."""
        if self.variances is not None:
            return float(np.sqrt(np.maximum(self.variances[:-1], 0).sum()))
        return float(np.mean([source.unit for source in self.sources]))

    def pooled(self, figure: str) -> float:
        """The root mean square of a stress over the sources."""
        return float(np.sqrt(np.mean([getattr(source, figure) ** 2 for source in self.sources])))


def fit_map(
    pairs: Pairs,
    n_axes: int,
    scaling: Scaling,
    loss: Loss,
    *,
    start: Floats | None,
    levels: Floats | None,
    n_init: int,
    persists: bool,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Map:
    """Fit the pairs. A map on a line is turned to rise with the objects' `levels`, if they have any."""
    objective = Objective(pairs, scaling, squared=loss == "sstress")
    classical = variances = None
    if loss == "strain":
        classical = classical_scaling(pairs, n_axes)
        solution = oriented(Solution(classical.points, np.ones((1, n_axes)), np.nan), pairs.masses)
        variances = np.append(
            classical.variances, np.average(classical.mean_squares, weights=pairs.masses) / 2
        )
    else:
        solution = search(
            objective,
            n_axes,
            start=start,
            n_init=n_init,
            persists=persists,
            max_iter=max_iter,
            tol=tol,
            rng=rng,
        )
    if (
        n_axes == 1
        and levels is not None
        and (pairs.masses * levels) @ solution.points[:, 0] < -1e-6 * pairs.masses.sum()
    ):
        solution = replace(solution, points=-solution.points)
    sources = tuple(
        assess(
            solution.points * stretches,
            dissimilarities,
            stress,
            level="ratio" if classical else scaling.level,
            squared=objective.squared,
            n_dots=MAX_DOTS if pairs.n_sources == 1 else MAX_DOTS // 4,
            rng=rng,
        )
        for stretches, dissimilarities, stress in zip(
            solution.stretches, pairs.dissimilarities, objective.sources, strict=True
        )
    )
    anchors = None
    if classical:
        anchors = _classical_anchors(solution.points, pairs.masses, classical)
    elif len(sources) == 1:
        anchors = _anchors(solution.points, pairs.masses, sources[0], loss, rng)
    return Map(solution, pairs.masses, sources, anchors, variances)


def _anchors(points: Floats, masses: Floats, fit: SourceFit, loss: Loss, rng: np.random.Generator) -> Anchors:
    given, fitted = fit.shepard.curve_dissimilarities, fit.shepard.curve_disparities
    if given[0] > 0:
        given, fitted = np.append(0.0, given), np.append(min(fitted[0], 0.0), fitted)
    targets = np.interp(np.linspace(0, given[-1], _TARGETS), given, fitted)
    # Disparities are the distances' projection, and so too short. Only when they are lengthened again is
    # each fitted point at its own minimum, and a new point on the same scale.
    targets /= np.sqrt(1 - fit.s_stress**2) if loss == "sstress" else 1 - fit.stress_1**2
    rows, weights = stand_ins(masses, MAX_ANCHORS, rng)
    offsets = np.sum((points[rows] - np.average(points[rows], axis=0, weights=weights)) ** 2, axis=1)
    return Anchors(rows, points[rows], weights, targets, float(given[-1]), offsets, loss)


def _classical_anchors(points: Floats, masses: Floats, classical: Classical) -> Anchors:
    spread = float(np.sqrt(np.maximum(classical.variances, 0).sum()))
    offsets = classical.mean_squares / spread**2
    return Anchors(np.arange(len(points)), points, masses, np.array([0.0, 1.0]), spread, offsets, "strain")
