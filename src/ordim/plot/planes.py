"""Panels with two axes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ordim.core.arrays import Floats
from ordim.core.charts import Line, Plane, Points
from ordim.plot.axis import Axis, Limits, span
from ordim.plot.keys import paragraph
from ordim.plot.labelling import Label, Wordings, label_marks
from ordim.plot.layers import Series, ToPage, extent, layer_marks
from ordim.plot.lettering import widest, wrap
from ordim.plot.marks import Areas, Block, Mark, Strokes, Texts, in_lines, known_rows, places, segments
from ordim.plot.rows import Rows, category_names, striped_axis, value_axis
from ordim.plot.style import BODY, GRID, LEADING, MUTED, PAGE_WIDTH, RULE, SMALL

_MOST_UPRIGHT_TICKS = 14
_MOST_UPRIGHT_LETTERS = 90


def n_labels(plane: Plane) -> int:
    return sum(len(layer.labels) for layer in plane.layers if isinstance(layer, Points) and not layer.centres)


def reads_downwards(plane: Plane, n_panels: int) -> bool:
    """Whether the ticks are so many or so wordy that the plane is best turned, to give each a row."""
    n_letters = sum(character.isalpha() for character in "".join(plane.ticks))
    many = len(plane.ticks) > _MOST_UPRIGHT_TICKS and n_letters >= len(plane.ticks)
    return many or n_letters > _MOST_UPRIGHT_LETTERS * (1 if n_panels == 1 else 2)


def y_limits(planes: Sequence[Plane]) -> list[Limits]:
    """Each plane's y limits. Planes of one quantity share theirs, unless that would flatten one."""
    own = [span(extent(plane.layers)[1], 0.12 if n_labels(plane) > 1 else 0.06) for plane in planes]
    if len({plane.y_label for plane in planes}) != 1 or not planes[0].y_label:
        return own
    low, high = min(limits[0] for limits in own), max(limits[1] for limits in own)
    typical = np.median([limits[1] - limits[0] for limits in own])
    return [(low, high)] * len(own) if high - low < 3 * typical else own


def turned_plane(plane: Plane, limits: Limits, series: Series, length: float, rows: Rows) -> Block:
    """The plane with one row for each tick, drawn as the panels of `ordim.plot.rows` are."""
    across = Axis(limits, 0, length)
    ticks, y = [-0.5, *range(len(plane.ticks)), len(plane.ticks) - 0.5], [0, *rows.middles, rows.bottom]

    def to_page(x: ArrayLike, value: ArrayLike) -> Floats:
        return places(across(value), np.interp(np.asarray(x, dtype=float), ticks, y))

    block = striped_axis(across, plane.y_label, rows)
    block.marks += _layers(plane, series, to_page, rows.bottom)
    return block


def upright_plane(
    plane: Plane, wordings: Wordings, limits: Limits, series: Series, width: float, height: float
) -> tuple[Block, Block]:
    """The y axis, and the rest of the plane. The frame is `width` wide, and about `height` high."""
    across, up = _axes(plane, limits, width, height)
    bottom = up.start
    if len(plane.ticks):
        body = Block(width, bottom, [Strokes(segments(0, bottom, width, bottom), RULE, 0.6)])
        x = across(np.arange(len(plane.ticks)))
        body.put(category_names(plane.ticks, x, width / len(x), above=False), 0, bottom + 4)
        body.put(paragraph(plane.x_label, width, "middle"), 0, body.height + 3 * bool(plane.x_label))
    else:
        body = value_axis(across, plane.x_label, bottom)
    values, words = up.ticks(36 if plane.is_map else 24)
    y = up(values)
    if plane.has_y_axis:
        body.marks.insert(0, Strokes(segments(0, y, width, y), GRID, 0.6))
        body.marks.append(Strokes(segments(0, up.zero(), width, up.zero()), RULE, 0.6))
        body.marks.append(Strokes(segments(0, 0, 0, bottom), RULE, 0.6))

    def to_page(x: ArrayLike, y: ArrayLike) -> Floats:
        return places(across(x), up(y))

    body.marks += _layers(plane, series, to_page, width)
    body.marks += label_marks(labels_of(plane, to_page), places([0, width], [0, bottom]), wordings)
    if not plane.has_y_axis or (plane.is_map and np.ptp(np.append(extent(plane.layers)[1], 0)) == 0):
        y, words = y[:0], []
    return _y_axis(y, words, plane.y_label, bottom), body


def _axes(plane: Plane, limits: Limits, width: float, height: float) -> tuple[Axis, Axis]:
    x, y = extent(plane.layers)
    margin = 0.18 if n_labels(plane) > 1 else 0.05
    if len(plane.ticks):
        return Axis((-0.5, len(plane.ticks) - 0.5), 0, width), Axis(limits, height, 0)
    if not plane.is_map:
        return Axis(span(x, margin), 0, width, whole=not np.any(x % 1)), Axis(limits, height, 0)
    x_limits = span(x, margin)
    y_limits = span(y, margin / 2) if len(y) and np.ptp(y) else (float(y[:1].sum()),) * 2
    unit = max(np.ptp(x_limits) / width, np.ptp(y_limits) / height)
    if width > PAGE_WIDTH / 2:
        # A flat map without neighbours gives up the height that neither its points nor its labels need.
        height = min(height, max(np.ptp(y_limits) / unit, 0.4 * height + 8 * n_labels(plane)))

    def centred(limits: Sequence[float], length: float) -> Limits:
        return (sum(limits) - unit * length) / 2, (sum(limits) + unit * length) / 2

    return Axis(centred(x_limits, width), 0, width), Axis(centred(y_limits, height), height, 0)


def _y_axis(y: Floats, words: list[str], label: str, bottom: float) -> Block:
    lines = wrap(label, bottom + 12, BODY)
    thickness = len(lines) * BODY * LEADING
    right = widest(words, SMALL) + thickness + 5 * bool(lines)
    xy, _ = in_lines(places(thickness / 2, bottom / 2), [lines], BODY, angle=90)
    marks: list[Mark] = [Texts(places(right, y), words, "end", SMALL, MUTED), Texts(xy, lines, angle=90)]
    return Block(right + 4, bottom, marks)


def _layers(plane: Plane, series: Series, to_page: ToPage, side: float) -> list[Mark]:
    """The marks of all layers, with every band behind every line."""
    bands: list[Mark] = []
    marks: list[Mark] = []
    for layer in plane.layers:
        style = series.look(layer, plane)
        has_band = isinstance(layer, Line) and layer.style != "ribbon"
        for mark in layer_marks(layer, plane, style, to_page, side):
            (bands if has_band and isinstance(mark, Areas) else marks).append(mark)
    fade = min(1.0, 4 / max(1, len(bands)))
    return [replace(band, opacity=band.opacity * fade) for band in bands if isinstance(band, Areas)] + marks


def labels_of(plane: Plane, to_page: ToPage) -> list[Label]:
    labels = []
    for layer in plane.layers:
        if isinstance(layer, Points) and len(layer.labels) and not layer.centres:
            xy = to_page(layer.x, layer.y)
            known = known_rows(xy)
            centre = (to_page(0, 0) if layer.arrows or not known.any() else xy[known]).mean(axis=0)
            labels += [
                Label(xy[j], name, centre, layer.arrows)
                for j, name in enumerate(layer.labels)
                if known[j] and name
            ]
    return labels
