"""Panels with one labelled row for each thing: heat maps, bars and intervals.

Each function draws its panel with the rows from y = 0 downwards, and leaves their names to `Rows`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.charts import Bars, Heatmap, Intervals, Stacks, scale_middle
from ordim.plot.axis import Axis, Limits, figure, finite, span
from ordim.plot.keys import heat, paragraph, part_colours
from ordim.plot.lettering import widest, width, wrap
from ordim.plot.marks import (
    Areas,
    Block,
    Dots,
    Mark,
    Pixels,
    Strokes,
    Texts,
    boxes,
    in_lines,
    places,
    segments,
)
from ordim.plot.style import (
    BLUE,
    BODY,
    GRID,
    INK,
    LEADING,
    MUTED,
    PAPER,
    RULE,
    SIDES,
    SMALL,
    STRIPE,
    VERMILION,
    hex_colour,
    is_dark,
)

_SMALLEST_TYPE = 5.5
_MOST_VECTOR_CELLS = 3000
_MOST_NUMBERED_CELLS = 1500
_VALUE_ROOM = 25.0


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a panel and their names. A row is `pitch` high, or as high as its name needs."""

    heights: Floats
    pitch: float
    names: Block

    @property
    def middles(self) -> Floats:
        return np.cumsum(self.heights) - self.heights / 2

    @property
    def bottom(self) -> float:
        return float(self.heights.sum())

    @property
    def value_size(self) -> float:
        return min(SMALL, type_size(self.pitch)) - 0.5

    def stripes(self, length: float) -> Mark:
        """A shade behind every other row, which leads the eye from its name."""
        y, half = self.middles[::2], self.heights[::2] / 2
        return Areas(boxes(0, y - half, length, y + half), STRIPE)


def row_pitch(n_rows: int) -> float:
    """The height of a row: less for more rows, but always enough for its name."""
    return float(np.interp(n_rows, [14, 30, 100], [15.0, 12.0, 10.0]))


def type_size(pitch: float) -> float:
    return float(np.clip(round(pitch / 0.65) / 2, _SMALLEST_TYPE, BODY))


def named_rows(names: Sequence[str], room: float, pitch: float | None = None) -> Rows:
    pitch = pitch or row_pitch(len(names))
    size = type_size(pitch)
    wrapped = [wrap(name, room, size) for name in names]
    heights = np.array(
        [max(pitch, len(lines) * size * LEADING + 4.5 * (len(lines) > 1)) for lines in wrapped]
    )
    right = widest((line for lines in wrapped for line in lines), size)
    xy, lines = in_lines(places(right, np.cumsum(heights) - heights / 2), wrapped, size)
    return Rows(heights, pitch, Block(right + 5, heights.sum(), [Texts(xy, lines, "end", size)]))


def category_names(names: Sequence[str], x: Floats, pitch: float, above: bool) -> Block:
    """Names for the places `x`: level where their words fit, and else upright, if need be every other."""
    size = min(SMALL, type_size(pitch))
    wrapped = [wrap(name, pitch - 2, size) for name in names]
    n_lines = max(map(len, wrapped), default=0)
    if n_lines <= 4 and all(" ".join(lines) == name for lines, name in zip(wrapped, names, strict=True)):
        halves = np.array(list(map(len, wrapped))) * size * LEADING / 2
        height = n_lines * size * LEADING
        xy, lines = in_lines(places(x, height - halves if above else halves), wrapped, size)
        return Block(0, height, [Texts(xy, lines, size=size)])
    shown = slice(None, None, int(np.ceil(_SMALLEST_TYPE * 1.1 / pitch)))
    most = max(1, int((pitch - 2) / (size * LEADING)))
    room = max(widest(" ".join(names).split(), size), widest(names, size) / most)
    room = min(room, max(60, widest(names, size) / most))
    while max(map(len, wrapped := [wrap(name, room + 0.1, size) for name in names[shown]])) > most:
        room *= 1.15
    height = widest((line for lines in wrapped for line in lines), size)
    xy, lines = in_lines(places(x[shown], above * height), wrapped, size, angle=90)
    return Block(0, height, [Texts(xy, lines, "start" if above else "end", size, angle=90)])


def heatmap(panel: Heatmap, cell: float, rows: Rows) -> Block:
    values = np.asarray(panel.values, dtype=float)
    known = np.isfinite(values)
    rgb = heat(np.where(known, values, 0), panel.limits)
    rgb[~known] = 255
    block = Block(values.shape[1] * cell, rows.bottom)
    if values.size > _MOST_VECTOR_CELLS:
        is_even = not np.ptp(rows.heights)
        repeats = 1 if is_even else np.diff(np.cumsum(rows.heights).round(), prepend=0).astype(int)
        block.marks.append(
            Pixels(places([0, block.width], [0, block.height]), np.repeat(rgb, repeats, axis=0))
        )
        return block
    x, y = np.meshgrid((np.arange(values.shape[1]) + 0.5) * cell, rows.middles)
    gap, heights = 0.07 * min(cell, rows.pitch), np.broadcast_to(rows.heights[:, None], values.shape)
    colours = rgb @ np.array([65536, 256, 1])
    for colour in np.unique(colours[known]):
        cells = known & (colours == colour)
        half = (heights[cells] - gap) / 2
        bars = segments(x[cells], y[cells] - half, x[cells], y[cells] + half)
        block.marks.append(Strokes(bars, hex_colour(rgb[cells][0]), cell - gap))
    if values.size <= _MOST_NUMBERED_CELLS:
        texts, size = cell_texts(values), rows.value_size
        if widest(texts[known], size) <= cell - 1:
            for cells, ink in ((known & is_dark(rgb), PAPER), (known & ~is_dark(rgb), INK)):
                block.marks.append(
                    Texts(places(x[cells], y[cells]), list(texts[cells]), size=size, colour=ink)
                )
    return block


def cell_texts(values: Floats) -> np.ndarray:
    form = "z.2f" if np.abs(finite([values])).max(initial=0) < 100 else "z,.0f"
    return np.array([figure(value, form) for value in values.ravel().tolist()]).reshape(values.shape)


def stack_edges(panel: Stacks) -> Floats:
    """Rows × (parts + 1): where each part begins, and the last one ends."""
    shares = np.nan_to_num(np.asarray(panel.shares, dtype=float))
    edges = np.cumsum(np.pad(shares, [(0, 0), (1, 0)]), axis=1)
    low, high = scale_middle(shares.shape[1], panel.unused)
    return edges - panel.diverging * (edges[:, [low]] + edges[:, [high]]) / 2


def stack_limits(panels: Sequence[Stacks]) -> Limits:
    """The limits that these panels share."""
    edges = finite(map(stack_edges, panels))
    if not any(panel.diverging for panel in panels):
        return 0.0, 1.0
    return float(edges.min(initial=-0.1)) - 0.01, float(edges.max(initial=0.1)) + 0.01


def stack_bars(panel: Stacks, limits: Limits, length: float, rows: Rows) -> Block:
    axis, y, size = Axis(limits, 0, length), rows.middles, rows.value_size
    edges, bottom = stack_edges(panel), rows.bottom
    marks: list[Mark] = []
    numbers: list[Mark] = []
    for start, end, colour in zip(edges.T, edges.T[1:], part_colours(panel), strict=False):
        # A sliver of paper parts neighbours, whose colours may be alike in grey print.
        left, right = axis(start), axis(end) - 0.4
        seen, roomy = right - left > 0.1, right - left > width("00", size) + 2.5
        marks.append(Strokes(segments(left[seen], y[seen], right[seen], y[seen]), colour, rows.pitch * 0.8))
        if length > 90:
            ink = PAPER if is_dark(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)) else INK
            words = [f"{100 * share:.0f}" for share in (end - start)[roomy]]
            numbers.append(Texts(places((left + right)[roomy] / 2, y[roomy]), words, size=size, colour=ink))
    if panel.diverging:
        ticks = np.array([tick for tick in (-0.5, 0, 0.5) if 10 < axis(tick) < length - 10 or not tick])
        ticks = ticks if axis(0.5) - axis(0) > 18 else np.zeros(1)
        words = [f"{100 * abs(tick):.0f}%" if tick else "0" for tick in ticks]
        marks.insert(0, Strokes(segments(axis(0), 0, axis(0), bottom + 2), MUTED, 0.6))
        marks.append(Texts(places(axis(ticks), bottom + 7), words, size=SMALL, colour=MUTED))
    else:
        marks.append(Texts(places(0, bottom + 7), ["0"], "start", SMALL, MUTED))
        marks.append(Texts(places(length, bottom + 7), ["100%"], "end", SMALL, MUTED))
    return Block(length, bottom + 12, marks + numbers)


def bar_limits(panels: Sequence[Bars]) -> Limits:
    """The limits that these panels share, which have 0 in the middle if any bar is negative."""
    values = finite(panel.values for panel in panels)
    reach = float(np.abs(values).max(initial=0)) or 1.0
    return -reach * bool(np.any(values < 0)), reach


def side_words(panel: Bars, limits: Limits) -> tuple[str, str]:
    """What stands left and right of 0. Where there is no left, the right names both ends."""
    low, high = panel.ends
    if not high:
        return "", ""
    return (f"← {low}", f"{high} →") if limits[0] < 0 else ("", f"{low} → {high}")


def bars(panel: Bars, limits: Limits, length: float, rows: Rows) -> tuple[Block, Block]:
    """The words for the two sides, and the bars."""
    axis = Axis(limits, _VALUE_ROOM * (limits[0] < 0), length - _VALUE_ROOM)
    values, y, zero = np.asarray(panel.values, dtype=float), rows.middles, float(axis(0))
    marks: list[Mark] = [rows.stripes(length)]
    for side, own in enumerate((values < 0, values >= 0)):
        tips, words = axis(values[own]), list(cell_texts(values)[own])
        marks.append(Strokes(segments(zero, y[own], tips, y[own]), SIDES[side], rows.pitch * 0.62))
        marks.append(
            Texts(places(tips + 4 * side - 2, y[own]), words, "start" if side else "end", rows.value_size)
        )
    marks.append(Strokes(segments(zero, 0, zero, rows.bottom), MUTED, 0.6))
    low, high = side_words(panel, limits)
    ends = [(paragraph(high, length - zero - 6, "start", 6.5, MUTED), zero + 6 * bool(low))]
    ends += [(paragraph(low, zero - 6, "end", 6.5, MUTED), 0.0)] if low else []
    top, height = Block(), max(words.height for words, _ in ends)
    for block, x in ends:
        top.put(block, x, height - block.height)
    return top, Block(length, rows.bottom, marks)


def value_axis(axis: Axis, label: str, bottom: float) -> Block:
    """Upright grid lines from the top down to `bottom`, with their values and the axis's label below."""
    values, words = axis.ticks(36)
    values, words = axis.ticks(max(36, widest(words, SMALL) * 1.3))
    x = axis(values)
    inside = np.minimum(x - axis.start, axis.end - x) + 6 >= [widest([word], SMALL) / 2 for word in words]
    marks: list[Mark] = [
        Strokes(segments(x, 0, x, bottom), GRID, 0.6),
        Strokes(segments(axis.zero(), 0, axis.zero(), bottom), RULE, 0.6),
        Strokes(segments(axis.start, bottom, axis.end, bottom), RULE, 0.6),
        Texts(places(x[inside], bottom + 8), list(np.array(words)[inside]), size=SMALL, colour=MUTED),
    ]
    block = Block(axis.end, bottom + 13, marks)
    block.put(paragraph(label, axis.end, "middle"), 0, bottom + 15 * bool(label))
    return block


def striped_axis(axis: Axis, label: str, rows: Rows) -> Block:
    block = value_axis(axis, label, rows.bottom)
    block.marks.insert(0, rows.stripes(axis.end))
    return block


def interval_limits(panel: Intervals, panels: Sequence[object]) -> Limits:
    """Its limits, which it shares with those of the chart's panels that show the same quantity."""
    alike = [
        each
        for each in panels
        if isinstance(each, Intervals) and panel.x_label and each.x_label == panel.x_label
    ]
    return span(
        finite(
            part for each in alike or [panel] for part in (each.estimates, each.low, each.high, each.guide)
        )
    )


def intervals(panel: Intervals, limits: Limits, length: float, rows: Rows) -> Block:
    n_rows, y, is_printed = len(panel.rows), rows.middles, panel.decimals is not None
    axis = Axis(limits, 0, length - _VALUE_ROOM * is_printed)
    block = striped_axis(axis, panel.x_label, rows)
    block.marks.append(
        Strokes(segments(axis(panel.guide), 0, axis(panel.guide), rows.bottom), MUTED, 0.7, (5, 3))
    )
    marked = np.asarray(panel.marked, dtype=bool) if len(panel.marked) else np.zeros(n_rows, dtype=bool)
    for own, stands_out in ((~marked, False), (marked, True)):
        colour, radius = (VERMILION, 0.24) if stands_out else (BLUE, 0.18)
        spans = segments(axis(panel.low)[own], y[own], axis(panel.high)[own], y[own])
        block.marks.append(Strokes(spans, colour, 1.8 if stands_out else 1.2))
        dots = places(axis(panel.estimates)[own], y[own])
        block.marks.append(Dots(dots, colour, rows.pitch * radius, "diamond" if stands_out else "circle"))
    if is_printed:
        known = np.isfinite(panel.estimates)
        words = [figure(value, f"z.{panel.decimals}f") for value in np.asarray(panel.estimates)[known]]
        block.marks.append(Texts(places(length, y[known]), words, "end", SMALL))
        block.width = length
    return block
