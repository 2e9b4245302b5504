"""The charts of a fitted map."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Line, Plane, Points, axis_labels
from ordim.mds.diagnostics import SourceFit
from ordim.mds.mapping import MAX_DOTS
from ordim.mds.pairs import systematic_sample
from ordim.mds.result import MDSResult, NamedObjectMap
from ordim.mds.tables import axis_names

_MOST_LABELS = 150
_MOST_DIAGRAMS = 16
_MOST_PLANES = 4
_MAP = "Objects that are alike lie near each other. Only distances have a meaning"
_SHEPARD = (
    "Each dot is a pair of objects, and the line is the fitted transformation. The nearer the dots keep "
    "to the line, the lower the stress."
)


def map_charts(result: MDSResult) -> list[Chart]:
    """The map, the source weights if any, and the Shepard diagrams."""
    fitted, labels, sources = result.map, list[str](), list[str]()
    if isinstance(result, NamedObjectMap):
        labels = pd.Series(result.objects).groupby(result.point_of).agg(" = ".join).tolist()
        sources = list(result.sources)
    shown, masses = systematic_sample(fitted.masses, MAX_DOTS, np.random.default_rng(0))
    planes = _planes(fitted.points[shown], labels, _uneven(masses), True, result.variance_shares)
    diagrams = [_shepard_plane(*each) for each in zip(fitted.sources, sources or [""], strict=True)]
    if not sources:
        caption = f"{_MAP}, so the map may be turned or mirrored."
        return [Chart("Map", caption, planes), Chart("Shepard diagram", _SHEPARD, diagrams)]

    caption = f"{_MAP}. The sources' weights fix the axes, so the map may not be turned."
    by_source = "A source's weight says how much it stretches a dimension, squared. The mean weight is 1."
    weights = _planes(fitted.source_weights, sources, None, is_map=False)
    weights = [replace(plane, title="Source weights") for plane in weights]
    cut = f" The first {_MOST_DIAGRAMS} sources are shown." if len(sources) > _MOST_DIAGRAMS else ""
    return [
        Chart("Map", caption, planes),
        Chart("Source weights", by_source, weights),
        Chart("Shepard diagram", _SHEPARD + cut, diagrams[:_MOST_DIAGRAMS]),
    ]


def _planes(
    points: Floats, labels: Sequence[str], weights: Floats | None, is_map: bool, shares: Floats | None = None
) -> list[Plane]:
    """Pairs of dimensions: all pairs of up to three, and otherwise 1 and 2, 3 and 4, and so on."""
    n_axes, labels = points.shape[1], labels if len(labels) <= _MOST_LABELS else ()
    names, dots = axis_labels(axis_names(n_axes), shares), partial(Points, labels=labels, weights=weights)
    if n_axes == 1:
        ranks = np.argsort(np.argsort(points[:, 0])) + 1.0
        return [Plane([dots(points[:, 0], ranks)], names[0], "Rank")]
    pairs = list(combinations(range(n_axes), 2))
    if n_axes > 3:
        pairs = [(a, a + 1) if a + 1 < n_axes else (0, a) for a in range(0, n_axes, 2)][:_MOST_PLANES]
    return [Plane([dots(points[:, a], points[:, b])], names[a], names[b], is_map=is_map) for a, b in pairs]


def _shepard_plane(source: SourceFit, title: str) -> Plane:
    shepard = source.shepard
    dots = Points(shepard.dissimilarities, shepard.distances, weights=_uneven(shepard.weights))
    curve = Line(shepard.curve_dissimilarities, shepard.curve_disparities, style="smooth")
    return Plane([dots, curve], "Dissimilarity", "Distance", title)


def _uneven(weights: Floats) -> Floats | None:
    return weights if np.ptp(weights) > 1e-9 * weights.max() else None
