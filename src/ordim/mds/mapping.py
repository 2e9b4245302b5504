"""From pairs to a finished map: its points, its fit, and what places new objects."""

from dataclasses import replace

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.stored import record
from ordim.mds.classical import classical_scaling
from ordim.mds.diagnostics import SourceFit, assess
from ordim.mds.disparities import DisparityModel
from ordim.mds.options import MDSLoss, MDSOptions
from ordim.mds.pairs import WeightedPairs, systematic_sample
from ordim.mds.placement import Anchors
from ordim.mds.solver import Configuration, MapSearch, StressObjective, oriented, search

MAX_DOTS = 2000
# A new point's error from using so few adds about 1 % to its stress.
MAX_ANCHORS = 500
_TARGETS = 1024


@record("FittedMap")
class FittedMap:
    """A map of distinct objects, and how well it fits each source.

    Attributes
    ----------
    anchors
        None for several sources, whose map takes no new objects.
    search, variances
        Classical scaling has no search, but the variance on each axis and then the sum over all axes.
    """

    points: Floats
    masses: Floats
    loss: MDSLoss
    sources: tuple[SourceFit, ...]
    source_weights: Floats
    anchors: Anchors | None
    search: MapSearch | None
    variances: Floats | None

    @property
    def stress(self) -> float:
        return self.pooled("s_stress" if self.loss == "sstress" else "stress_1")

    @property
    def degenerate(self) -> bool:
        return 2 * sum(source.degenerate for source in self.sources) >= len(self.sources)

    @property
    def unit(self) -> float:
        """The length in the dissimilarities' units of one unit of the map."""
        return float(np.mean([source.unit for source in self.sources]))

    def pooled(self, figure: str) -> float:
        """The root mean square of a stress over the sources."""
        return float(np.sqrt(np.mean([getattr(source, figure) ** 2 for source in self.sources])))

    def loss_shares(self) -> Floats:
        """Each point's share of the loss, which a loaded map no longer knows."""
        total = np.sum([source.by_object for source in self.sources], axis=0)
        return total / (total.sum() or 1.0)


def fit_map(
    pairs: WeightedPairs,
    options: MDSOptions,
    start: Floats | None,
    rng: np.random.Generator,
    mean_answers: Floats | None = None,
) -> FittedMap:
    """Fit the pairs. A map on a line is turned to rise with the objects' `mean_answers`, if they have any."""
    n_axes, loss, masses = options.n_components, options.loss, pairs.masses
    model = DisparityModel(options.level, options.ties, options.degree, options.n_knots)
    objective = StressObjective(pairs, model, squared=loss == "sstress")
    classical = classical_scaling(pairs, n_axes) if loss == "strain" else None
    if classical:
        best, found = oriented(Configuration(classical.points, np.ones((1, n_axes)), np.nan), masses), None
    else:
        best, found = search(objective, options, start, rng)
    rise = 0.0 if mean_answers is None or n_axes > 1 else (masses * mean_answers) @ best.points[:, 0]
    points = -best.points if rise < -1e-6 * masses.sum() else best.points
    fits = [
        assess(
            points * stretches,
            dissimilarities,
            stress,
            level="ratio" if classical else model.level,
            squared=objective.squared,
            n_dots=MAX_DOTS if pairs.n_sources == 1 else MAX_DOTS // 4,
            rng=rng,
        )
        for stretches, dissimilarities, stress in zip(
            best.stretches, pairs.dissimilarities, objective.sources, strict=True
        )
    ]
    anchors = variances = None
    if classical:
        variances = np.append(classical.variances, np.average(classical.mean_squares, weights=masses) / 2)
        unit = float(np.sqrt(np.maximum(classical.variances, 0).sum()))
        fits = [replace(fits[0], unit=unit)]
        everybody, offsets = np.arange(len(points)), classical.mean_squares / unit**2
        anchors = Anchors(everybody, points, masses, np.array([0.0, 1.0]), unit, offsets, loss)
    elif len(fits) == 1:
        anchors = _anchors(points, masses, fits[0], loss, rng)
    return FittedMap(points, masses, loss, tuple(fits), best.stretches**2, anchors, found, variances)


def _anchors(
    points: Floats, masses: Floats, fit: SourceFit, loss: MDSLoss, rng: np.random.Generator
) -> Anchors:
    given, fitted = fit.shepard.curve_dissimilarities, fit.shepard.curve_disparities
    if given[0] > 0:
        given, fitted = np.append(0.0, given), np.append(min(fitted[0], 0.0), fitted)
    targets = np.interp(np.linspace(0, given[-1], _TARGETS), given, fitted)
    # Disparities are the distances' projection, and so too short. Only when they are lengthened again is
    # each fitted point at its own minimum, and a new point on the same scale.
    targets /= np.sqrt(1 - fit.s_stress**2) if loss == "sstress" else 1 - fit.stress_1**2
    rows, weights = systematic_sample(masses, MAX_ANCHORS, rng)
    offsets = np.sum((points[rows] - np.average(points[rows], axis=0, weights=weights)) ** 2, axis=1)
    return Anchors(rows, points[rows], weights, targets, float(given[-1]), offsets, loss)
