"""The dots, arrows, curves and ellipses inside a plane."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ordim.core.arrays import Floats
from ordim.core.charts import Ellipses, Line, Plane, Points
from ordim.plot.axis import finite
from ordim.plot.keys import SAMPLE_WIDTH
from ordim.plot.marks import Areas, Dots, Mark, Strokes, Texts, known_rows, parted, places, segments
from ordim.plot.style import BLUE, INK, MUTED, PAPER, SMALL, VERMILION, Look, look

Layer = Points | Line | Ellipses
ToPage = Callable[[ArrayLike, ArrayLike], Floats]

_GUIDE = Look(MUTED, dash=(5.0, 3.0))
_BACKGROUND = Look("#a3acb7")
_CROWD = 60
_RIBBON = 0.5


class Series:
    """The look of each named layer, which is the same in all the panels of a chart."""

    def __init__(self, planes: Sequence[Plane]) -> None:
        self._looks: dict[str, Look] = {}
        self._samples: dict[str, dict[type, list[Mark]]] = defaultdict(dict)
        n_coloured = n_guides = 0
        for plane in planes:
            for layer in plane.layers:
                if isinstance(layer, Ellipses) or not layer.name:
                    continue
                if layer.name not in self._looks:
                    if _is_guide(layer):
                        self._looks[layer.name] = replace(_GUIDE, dash=look(n_guides + 1, marked=False).dash)
                        n_guides += 1
                    elif _is_background(layer, plane):
                        self._looks[layer.name] = _BACKGROUND
                    else:
                        self._looks[layer.name] = look(
                            n_coloured, isinstance(layer, Points) or layer.style == "marked"
                        )
                        n_coloured += 1
                self._samples[layer.name][type(layer)] = _sample(layer, self._looks[layer.name])

    def look(self, layer: Layer, plane: Plane) -> Look:
        if isinstance(layer, Ellipses):
            return Look(BLUE)
        if layer.name:
            return self._looks[layer.name]
        if _is_guide(layer):
            return _GUIDE
        if _is_background(layer, plane):
            return _BACKGROUND
        if layer.centres if isinstance(layer, Points) else layer.style == "ribbon":
            return Look(INK)
        over_dots = isinstance(layer, Line) and any(_is_crowd(other) for other in plane.layers)
        return Look(VERMILION if over_dots else BLUE)

    @property
    def entries(self) -> list[tuple[str, list[Mark]]]:
        """Each name, with its sample for the legend."""
        return [
            (name, [mark for marks in kinds.values() for mark in marks])
            for name, kinds in self._samples.items()
        ]


def _is_guide(layer: Layer) -> bool:
    return isinstance(layer, Line) and layer.style == "guide"


def _is_crowd(layer: Layer) -> bool:
    return isinstance(layer, Points) and not (layer.arrows or layer.centres or len(layer.labels))


def _is_background(layer: Layer, plane: Plane) -> bool:
    """Whether these are the only nameless dots behind labelled ones, as are the respondents in a biplot."""
    labelled = any(isinstance(other, Points) and len(other.labels) for other in plane.layers)
    return labelled and _is_crowd(layer) and sum(map(_is_crowd, plane.layers)) == 1


def _sample(layer: Points | Line, style: Look) -> list[Mark]:
    middle = Dots(places(SAMPLE_WIDTH / 2, 0), style.colour, 2.3, style.shape)
    if isinstance(layer, Points):
        return _arrows(places(0, 0), places(SAMPLE_WIDTH, 0), style) if layer.arrows else [middle]
    if layer.style == "ribbon":
        return [Strokes(segments(0, 0, SAMPLE_WIDTH, 0), style.colour, 7, opacity=_RIBBON)]
    line = Strokes(
        segments(0, 0, SAMPLE_WIDTH, 0), style.colour, 0.7 if _is_guide(layer) else 1.2, style.dash
    )
    return [line, middle] if layer.style == "marked" else [line]


def extent(layers: Sequence[Layer]) -> tuple[Floats, Floats]:
    """Every finite x and y that the layers reach."""
    x: list[ArrayLike] = []
    y: list[ArrayLike] = []
    for layer in layers:
        if isinstance(layer, Ellipses):
            outlines = rims(layer)
            x.append(outlines[:, 0])
            y.append(outlines[:, 1])
            continue
        x.append(layer.x)
        y.append(layer.y)
        if isinstance(layer, Line):
            y += [edge for edge in (layer.low, layer.high) if edge is not None]
        elif layer.arrows:
            x.append(0)
            y.append(0)
    return finite(x), finite(y)


def layer_marks(layer: Layer, plane: Plane, style: Look, to_page: ToPage, side: float) -> list[Mark]:
    """The marks of a layer, in a panel whose longer side is `side` points."""
    if isinstance(layer, Ellipses):
        outlines = to_page(*rims(layer).T)
        return [Areas(outlines, style.colour, 0.08), Strokes(outlines, style.colour, 0.4, opacity=0.5)]
    xy = to_page(layer.x, layer.y)
    if isinstance(layer, Line):
        return _curve(layer, xy, style, to_page, side)
    if layer.arrows:
        return _arrows(to_page(0, 0), xy, style)
    if layer.centres:
        discs = [Dots(xy, colour, size, style.shape) for colour, size in ((PAPER, 6.8), (style.colour, 5.4))]
        return [
            *discs,
            Texts(xy[: len(layer.labels)], list(layer.labels), size=SMALL, colour=PAPER, bold=True),
        ]
    # The crowds of a plane have dots of one size, or the smallest group would look the largest.
    alike = [other for other in plane.layers if _is_crowd(other)] if _is_crowd(layer) else [layer]
    n_dots = sum(len(other.x) for other in alike if isinstance(other, Points))
    return _dots(xy, layer.weights, style, side, n_dots, labelled=len(layer.labels) > 0)


def rims(ellipses: Ellipses) -> Floats:
    centres, shapes = np.asarray(ellipses.centres, dtype=float), np.asarray(ellipses.shapes, dtype=float)
    known = np.isfinite(centres).all(axis=1) & np.isfinite(shapes).all(axis=(1, 2))
    squares, axes = np.linalg.eigh(shapes[known])
    angles = np.linspace(0, 2 * np.pi, 37)
    xy = (axes * np.sqrt(np.maximum(squares, 0))[:, None, :]) @ np.array([np.cos(angles), np.sin(angles)])
    return parted(xy.transpose(0, 2, 1) + centres[known, None, :])


def _curve(line: Line, xy: Floats, style: Look, to_page: ToPage, side: float) -> list[Mark]:
    marks: list[Mark] = []
    if line.low is not None and line.high is not None:
        low, high = to_page(line.x, line.low), to_page(line.x, line.high)
        if line.style == "ribbon":
            return [Areas(np.vstack([low, high[::-1]]), style.colour, _RIBBON)]
        known = known_rows(low + high)
        for run in np.split(np.arange(len(known)), np.flatnonzero(np.diff(known)) + 1):
            if len(run) > 1:
                marks.append(Areas(np.vstack([low[run], high[run][::-1]]), style.colour, 0.16))
            else:
                marks.append(Strokes(np.vstack([low[run], high[run]]), style.colour, 4, opacity=0.25))
    if line.style == "guide":
        return [*marks, Strokes(xy, style.colour, 0.7, style.dash)]
    marks.append(
        Strokes(xy, style.colour, 1.2 if line.style == "smooth" or len(xy) < _CROWD else 0.7, style.dash)
    )
    if line.style == "marked" or len(xy) == 1:
        marks.append(
            Dots(xy, style.colour, float(np.clip(side / max(1, len(xy)) / 4, 1.2, 2.3)), style.shape)
        )
    return marks


def _arrows(origin: Floats, tips: Floats, style: Look) -> list[Mark]:
    many = len(tips) > _CROWD
    lengths = np.hypot(*(tips - origin).T)[:, None]
    head = (tips - origin) * (4.0 if many else 5.5) / np.maximum(lengths, 6.0)
    neck, barb = tips - head, head[:, ::-1] * [0.33, -0.33]
    return [
        Strokes(
            segments(*origin.T, *neck.T), style.colour, 0.5 if many else 0.8, opacity=0.3 if many else 0.65
        ),
        Areas(parted(np.stack([tips, neck + barb, neck - barb], axis=1)), style.colour),
    ]


def _dots(
    xy: Floats, weights: Floats | None, style: Look, side: float, n_dots: int, labelled: bool
) -> list[Mark]:
    radius = float(np.clip(0.16 * side / np.sqrt(max(1, n_dots)), 0.9, 2.5))
    opacity = 1.0 if labelled else float(np.interp(n_dots, [30, 300, 2000], [0.9, 0.55, 0.35]))
    weights = np.zeros(0) if weights is None else np.nan_to_num(weights, posinf=0)
    if not np.any(weights > 0):
        return [Dots(xy, style.colour, radius, style.shape, opacity)]
    # The typical dot keeps its size, unless the heaviest would then be a blot.
    unit = max(np.median(weights[weights > 0]), weights.max() * (radius / 7) ** 2)
    radii = np.where(weights > 0, np.maximum(0.5, np.round(radius * np.sqrt(weights / unit), 1)), 0)
    return [
        Dots(xy[radii == each], style.colour, each, style.shape, opacity)
        for each in np.unique(radii[radii > 0])[::-1]
    ]
