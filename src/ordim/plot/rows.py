"""Panels with one labelled row for each thing: heat maps, stacked bars and intervals.

Each function draws its panel with the rows from y = 0 downwards, and leaves their names to `row_names`.
"""

from collections.abc import Sequence

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.charts import Heatmap, Intervals, Stacks
from ordim.plot.axis import Axis, figure, finite, span
from ordim.plot.keys import heat, part_colours
from ordim.plot.lettering import shorten, shorten_all, widest, wrap
from ordim.plot.marks import Block, Dots, Mark, Pixels, Strokes, Texts, places, segments
from ordim.plot.style import (
    BLUE,
    BODY,
    GRID,
    INK,
    LEADING,
    MUTED,
    PAPER,
    RULE,
    SMALL,
    STRIPE,
    VERMILION,
    hex_colour,
    is_dark,
)

_SMALLEST_TYPE = 5.5
_MOST_VECTOR_CELLS = 3000
_MOST_NUMBERED_CELLS = 700


def row_pitch(n_rows: int) -> float:
    """The height of a row: less for more rows, but always enough for its name."""
    return float(np.interp(n_rows, [14, 30, 100], [15.0, 12.0, 8.0]))


def middles(n: int, pitch: float) -> Floats:
    return (np.arange(n) + 0.5) * pitch


def type_size(pitch: float) -> float:
    return float(np.clip(round(pitch / 0.65) / 2, _SMALLEST_TYPE, BODY))


def every(pitch: float) -> slice:
    """The names to show, where not all of them have room."""
    return slice(None, None, int(np.ceil(_SMALLEST_TYPE * 1.1 / pitch)))


def row_names(names: Sequence[str], pitch: float, room: float) -> Block:
    size, shown = type_size(pitch), every(pitch)
    texts = shorten_all(names[shown], room, size)
    right = widest(texts, size)
    marks: list[Mark] = [Texts(places(right, middles(len(names), pitch)[shown]), texts, "end", size)]
    return Block(right + 5, len(names) * pitch, marks)


def category_names(names: Sequence[str], x: Floats, pitch: float, room: float, above: bool) -> Block:
    """Names for the places `x`: level where their words fit, and else upright within `room`."""
    size = min(SMALL, type_size(pitch))
    wrapped = [wrap(name, pitch - 2, size, 3) for name in names]
    if all(" ".join(lines) == name for lines, name in zip(wrapped, names, strict=True)):
        n_lines = max(map(len, wrapped), default=0)
        xy = [
            (place, (k + 0.5 + above * (n_lines - len(lines))) * size * LEADING)
            for place, lines in zip(x, wrapped, strict=True)
            for k in range(len(lines))
        ]
        texts = [line for lines in wrapped for line in lines]
        return Block(0, n_lines * size * LEADING, [Texts(np.reshape(xy, (-1, 2)), texts, size=size)])
    shown = every(pitch)
    texts = shorten_all(names[shown], room, size)
    height = widest(texts, size)
    upright = Texts(places(x[shown], above * height), texts, "start" if above else "end", size, angle=90)
    return Block(0, height, [upright])


def heatmap(panel: Heatmap, cell: float, pitch: float) -> Block:
    values = np.asarray(panel.values, dtype=float)
    known = np.isfinite(values)
    rgb = heat(np.where(known, values, 0), panel.limits)
    rgb[~known] = 255
    block = Block(values.shape[1] * cell, len(values) * pitch)
    if values.size > _MOST_VECTOR_CELLS:
        block.marks.append(Pixels(places([0, block.width], [0, block.height]), rgb))
        return block
    x, y = np.meshgrid(middles(values.shape[1], cell), middles(len(values), pitch))
    gap = 0.07 * min(cell, pitch)
    colours = rgb @ np.array([65536, 256, 1])
    for colour in np.unique(colours[known]):
        cells = known & (colours == colour)
        bars = segments(x[cells] - (cell - gap) / 2, y[cells], x[cells] + (cell - gap) / 2, y[cells])
        block.marks.append(Strokes(bars, hex_colour(rgb[cells][0]), pitch - gap))
    if values.size <= _MOST_NUMBERED_CELLS:
        size = min(SMALL, type_size(pitch)) - 0.5
        form = "z.2f" if np.abs(values[known]).max(initial=0) < 100 else "z,.0f"
        texts = np.array([figure(value, form) for value in values.ravel()]).reshape(values.shape)
        if widest(texts[known], size) <= cell - 2:
            for cells, ink in ((known & is_dark(rgb), PAPER), (known & ~is_dark(rgb), INK)):
                block.marks.append(
                    Texts(places(x[cells], y[cells]), list(texts[cells]), size=size, colour=ink)
                )
    return block


def stacks(panel: Stacks, length: float, pitch: float) -> Block:
    shares = np.nan_to_num(np.asarray(panel.shares, dtype=float))
    axis, y = Axis((0, 1), 0, length), middles(len(shares), pitch)
    ends = np.cumsum(shares, axis=1)
    marks: list[Mark] = []
    for share, end, colour in zip(shares.T, ends.T, part_colours(len(panel.parts)), strict=True):
        # A sliver of paper parts neighbours, whose colours may be alike in grey print.
        seen = share * length > 0.5
        bars = segments(axis(end - share)[seen], y[seen], axis(end)[seen] - 0.4, y[seen])
        marks.append(Strokes(bars, colour, pitch * 0.8))
    bottom = len(shares) * pitch
    marks.append(Texts(places(0, bottom + 7), ["0"], "start", SMALL, MUTED))
    marks.append(Texts(places(length, bottom + 7), ["100%"], "end", SMALL, MUTED))
    if length > 90:
        marks.append(Texts(places(length / 2, bottom + 7), ["50%"], "middle", SMALL, MUTED))
    return Block(length, bottom + 12, marks)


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
    if label:
        middle = (axis.start + axis.end) / 2
        marks.append(Texts(places(middle, bottom + 20), [shorten(label, axis.end - axis.start, BODY)]))
    return Block(axis.end, bottom + (25 if label else 13), marks)


def striped_axis(axis: Axis, label: str, n_rows: int, pitch: float) -> Block:
    """The value axis, with a shade behind every other row, which leads the eye from its name."""
    block, y = value_axis(axis, label, n_rows * pitch), middles(n_rows, pitch)[::2]
    block.marks.insert(0, Strokes(segments(0, y, axis.end, y), STRIPE, pitch))
    return block


def intervals(panel: Intervals, length: float, pitch: float) -> Block:
    n_rows = len(panel.rows)
    axis = Axis(span(finite([panel.estimates, panel.low, panel.high])), 0, length)
    block = striped_axis(axis, panel.x_label, n_rows, pitch)
    y = middles(n_rows, pitch)
    marked = np.asarray(panel.marked, dtype=bool) if len(panel.marked) else np.zeros(n_rows, dtype=bool)
    for rows, stands_out in ((~marked, False), (marked, True)):
        colour = VERMILION if stands_out else BLUE
        bars = segments(axis(panel.low)[rows], y[rows], axis(panel.high)[rows], y[rows])
        block.marks.append(Strokes(bars, colour, 1.8 if stands_out else 1.2))
        dots = places(axis(panel.estimates)[rows], y[rows])
        block.marks.append(
            Dots(dots, colour, pitch * (0.24 if stands_out else 0.18), "diamond" if stands_out else "circle")
        )
    return block
