"""How well a map fits one source, computed from the coordinates alone."""

import numpy as np
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.stored import record, unsaved
from ordim.mds.disparities import bins_of
from ordim.mds.stress import Stress


@record("ShepardDiagram")
class ShepardDiagram:
    """The mean disparity along the dissimilarities, and a sample of pairs with their distances."""

    curve_dissimilarities: Floats
    curve_disparities: Floats
    dissimilarities: Floats
    distances: Floats
    weights: Floats


@record("SourceFit")
class SourceFit:
    """The fit figures of one source. Stress-1 and S-stress each have their own best disparities.

    Attributes
    ----------
    rsq
        The squared correlation of distances and disparities.
    unit
        The length in the dissimilarities' units that fits one unit of the map best.
    by_object
        Each object's part of the minimised loss, which is a stress squared.
    """

    stress_1: float
    stress_2: float
    s_stress: float
    rsq: float
    unit: float
    shepard: ShepardDiagram
    degenerate: bool
    by_object: Floats = unsaved()


def assess(
    points: Floats,
    dissimilarities: Floats,
    stress: Stress,
    *,
    level: str,
    squared: bool,
    n_dots: int,
    rng: np.random.Generator,
) -> SourceFit:
    """Assess a map. `squared` says that S-stress was minimised, whose disparities are then described."""
    by_axis, weights = np.array(points.T, order="C"), stress.weights
    s_stress = np.sqrt(stress.measure(by_axis, True))
    if squared:
        misfits, disparities = stress.distances - stress.disparities, np.sqrt(stress.disparities)
    stress_1 = np.sqrt(stress.measure(by_axis, False))
    distances = stress.distances
    if not squared:
        misfits, disparities = distances - stress.disparities, stress.disparities

    # Disparities are a projection, so the other figures follow from a few sums.
    total, weighted = weights.sum(), weights * distances
    mean, mean_square = weighted.sum() / total, weighted @ distances / total
    misfit, fitted_mean = stress_1**2 * mean_square, weights @ stress.disparities / total
    variance, fitted_variance = mean_square - mean**2, mean_square - misfit - fitted_mean**2
    covariance = mean_square - misfit - mean * fitted_mean
    varies = min(variance, fitted_variance) > 1e-12 * mean_square

    misfits *= weights * misfits
    by_object = squareform(misfits[:-1]).sum(axis=1)
    known = weights > 0
    kept = slice(-1) if known[:-1].all() and not known[-1] else known
    given, distances = dissimilarities[kept], distances[kept]
    checkpoint()
    return SourceFit(
        stress_1=float(stress_1),
        stress_2=float(np.sqrt(misfit / variance)) if varies else np.nan,
        s_stress=float(s_stress),
        rsq=float(min(covariance**2 / (variance * fitted_variance), 1.0)) if varies else np.nan,
        unit=float(weighted @ dissimilarities / (total * mean_square)),
        by_object=by_object * ((s_stress if squared else stress_1) ** 2 / (by_object.sum() or 1.0)),
        shepard=_shepard(given, distances, disparities[kept], weights[kept], n_dots, rng),
        degenerate=is_degenerate(given, distances, stress_1, level),
    )


def is_degenerate(dissimilarities: Floats, distances: Floats, stress: float, level: str) -> bool:
    """Whether the map owes its low stress to clumps, within which it says nothing.

    Either a tenth of the pairs have shrunk to almost nothing. Or an ordinal map fits almost perfectly and
    a tenth of its distances are under a fifth of all the others: the clumps could then have any size.
    """
    if level == "ratio":
        return False
    size, given_size = np.sqrt(distances @ distances), np.sqrt(dissimilarities @ dissimilarities)
    least = max(2, int(np.count_nonzero(dissimilarities)) // 10)
    tiny = distances < 0.02 * size / np.sqrt(len(distances))
    if np.count_nonzero(distances[tiny] / size < 0.25 * dissimilarities[tiny] / given_size) >= least:
        return True
    if level != "ordinal" or stress > 0.01:
        return False
    ascending = np.sort(distances[dissimilarities > 0])[least - 1 :]
    return bool(np.any(5 * ascending[:-1] < ascending[1:]))


def _shepard(
    given: Floats,
    distances: Floats,
    disparities: Floats,
    weights: Floats,
    n_dots: int,
    rng: np.random.Generator,
) -> ShepardDiagram:
    bins = bins_of(given)
    totals = np.bincount(bins, weights)
    used = totals > 0
    x, y = (np.bincount(bins, weights * each)[used] / totals[used] for each in (given, disparities))
    dots = np.sort(rng.choice(len(weights), min(n_dots, len(weights)), replace=False))
    return ShepardDiagram(x, y, given[dots], distances[dots], weights[dots])
