"""The charts of a fitted map."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Line, Plane, Points
from ordim.mds.diagnostics import Shepard
from ordim.mds.mapping import MAX_DOTS
from ordim.mds.pairs import stand_ins
from ordim.mds.tables import axis_names

_MOST_LABELS = 150
_MOST_SHEPARD_PANELS = 16
_MOST_PLANES = 4
_MAP = "Objects that are alike lie near each other. Only distances have a meaning"
_SHEPARD = (
    "Each dot is a pair of objects, and the line is the fitted transformation. The nearer the dots keep "
    "to the line, the lower the stress."
)


def map_charts(
    points: Floats,
    masses: Floats,
    labels: Sequence[str],
    shepards: Sequence[Shepard],
    source_weights: pd.DataFrame | None,
    brief: bool,
) -> list[Chart]:
    """The map, the source weights if any, and the Shepard diagrams. Respondents have no `labels`."""
    planes = _map_planes(points, masses, labels)
    sources = [""] if source_weights is None else list(source_weights.index)
    diagrams = [_shepard_plane(*each) for each in zip(shepards, sources, strict=True)]
    if source_weights is None:
        caption = f"{_MAP}, so the map may be turned or mirrored."
        if brief:
            return [
                Chart(
                    "Map and Shepard diagram",
                    f"The map: {caption} The diagram: {_SHEPARD}",
                    [planes[0], *diagrams],
                )
            ]
        return [Chart("Map", caption, planes), Chart("Shepard diagram", _SHEPARD, diagrams)]

    caption = f"{_MAP}. The sources' weights fix the axes, so the map may not be turned."
    by_source = "A source's weight says how much it stretches a dimension, squared. The mean weight is 1."
    weights = [
        replace(plane, title="Source weights")
        for plane in _planes(source_weights.to_numpy(), sources, None, is_map=False)
    ]
    if brief:
        return [Chart("Map and source weights", f"{caption} {by_source}", [planes[0], weights[0]])]
    cut = (
        f" The first {_MOST_SHEPARD_PANELS} sources are shown." if len(sources) > _MOST_SHEPARD_PANELS else ""
    )
    return [
        Chart("Map", caption, planes),
        Chart("Source weights", by_source, weights),
        Chart("Shepard diagram", _SHEPARD + cut, diagrams[:_MOST_SHEPARD_PANELS]),
    ]


def _map_planes(points: Floats, masses: Floats, labels: Sequence[str]) -> list[Plane]:
    shown, weights = stand_ins(masses, MAX_DOTS, np.random.default_rng(0))
    return _planes(points[shown], labels, _uneven(weights), is_map=True)


def _planes(points: Floats, labels: Sequence[str], weights: Floats | None, is_map: bool) -> list[Plane]:
    """Pairs of dimensions: all pairs of up to three, and otherwise 1 and 2, 3 and 4, and so on."""
    n_axes, labels = points.shape[1], labels if len(labels) <= _MOST_LABELS else ()
    names = axis_names(n_axes)
    if n_axes == 1:
        ranks = np.argsort(np.argsort(points[:, 0])) + 1.0
        return [Plane([Points(points[:, 0], ranks, labels=labels, weights=weights)], names[0], "Rank")]
    pairs = list(combinations(range(n_axes), 2))
    if n_axes > 3:
        pairs = [(a, a + 1) if a + 1 < n_axes else (0, a) for a in range(0, n_axes, 2)][:_MOST_PLANES]
    return [
        Plane(
            [Points(points[:, a], points[:, b], labels=labels, weights=weights)],
            names[a],
            names[b],
            is_map=is_map,
        )
        for a, b in pairs
    ]


def _shepard_plane(shepard: Shepard, title: str) -> Plane:
    dots = Points(shepard.dissimilarities, shepard.distances, weights=_uneven(shepard.weights))
    curve = Line(shepard.curve_dissimilarities, shepard.curve_disparities, style="smooth")
    return Plane([dots, curve], "Dissimilarity", "Distance", title)


def _uneven(weights: Floats) -> Floats | None:
    return weights if np.ptp(weights) > 1e-9 * weights.max() else None
