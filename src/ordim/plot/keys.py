"""Titles, legends and colour bars."""

from collections.abc import Mapping, Sequence

import numpy as np

from ordim.core.charts import Stacks
from ordim.plot.axis import Axis, Limits
from ordim.plot.lettering import BOLD_WIDENING, widest, wrap
from ordim.plot.marks import Anchor, Block, Mark, Pixels, Strokes, Texts, places, segments
from ordim.plot.style import (
    ANSWERS,
    BODY,
    INK,
    LEADING,
    MUTED,
    ONE_SIDED,
    SMALL,
    TWO_SIDED,
    hex_colour,
    shades,
)

SAMPLE_WIDTH = 18.0
_ROW = 11.5
_BAR_LENGTH = 130.0


def paragraph(
    text: str,
    room: float,
    anchor: Anchor = "start",
    size: float = BODY,
    colour: str = INK,
    bold: bool = False,
) -> Block:
    """Text in as many lines as it needs. Unless it begins at the left, it takes all the room."""
    widening = BOLD_WIDENING if bold else 1
    lines = wrap(text, room / widening, size)
    x, y = (
        {"start": 0, "middle": room / 2, "end": room}[anchor],
        (np.arange(len(lines)) + 0.5) * size * LEADING,
    )
    return Block(
        widest(lines, size) * widening if anchor == "start" else room,
        len(lines) * size * LEADING,
        [Texts(places(x, y), lines, anchor, size, colour, bold)],
    )


def heading(title: str, room: float) -> Block:
    return paragraph(title, room, bold=True)


def legend(entries: Sequence[tuple[str, list[Mark]]], room: float, sample: float = SAMPLE_WIDTH) -> Block:
    """Names with their samples, which run from (0, 0) to (`sample`, 0), in one row or else in columns."""
    half = room / 2 - sample - 14
    length = half if len(entries) > 8 and half > 150 else room - sample - 4
    names = [paragraph(name, length, size=SMALL) for name, _ in entries]
    widths = np.array([sample + name.width + 14 for name in names])
    heights = np.array([max(_ROW, name.height + 3) for name in names])
    if widths.sum() - 10 <= room:
        corners = places(np.cumsum(widths) - widths, 0)
    else:
        n_rows = -(-len(names) // max(1, int((room + 10) / widths.max())))
        columns = [heights[k : k + n_rows] for k in range(0, len(names), n_rows)]
        tops = np.concatenate([np.cumsum(column) - column for column in columns])
        corners = places(np.arange(len(names)) // n_rows * widths.max(), tops)
    block = Block()
    for name, (_, marks), (x, y) in zip(names, entries, corners, strict=True):
        block.put(Block(sample, _ROW / 2, marks), x, y + _ROW / 2)
        block.put(name, x + sample + 4, y + (_ROW - SMALL * LEADING) / 2)
    return block


def tags_key(tags: Mapping[str, str], room: float) -> Block:
    """The wording for which each tag on a map stands."""
    right = widest(tags, SMALL)
    entries: list[tuple[str, list[Mark]]] = [
        (text, [Texts(places(right, 0), [tag], "end", SMALL, MUTED)]) for tag, text in tags.items()
    ]
    return legend(entries, room, right)


def part_colours(panel: Stacks) -> list[str]:
    positions = np.linspace(0, 1, len(panel.parts) + sum(panel.unused))[panel.unused[0] :]
    return [hex_colour(rgb) for rgb in shades(ANSWERS, positions[: len(panel.parts)])]


def parts_legend(panel: Stacks, room: float) -> Block:
    swatches: list[list[Mark]] = [
        [Strokes(segments(0, 0, 8, 0), colour, 8)] for colour in part_colours(panel)
    ]
    return legend(list(zip(panel.parts, swatches, strict=True)), room, sample=8)


def heat(values: np.ndarray, limits: Limits) -> np.ndarray:
    """The colours of finite values, in few enough steps that equal ones can share a mark."""
    low, high = limits
    if low < 0 < high:
        ramp, positions = TWO_SIDED, 0.5 + values / (2 * max(-low, high))
    else:
        ramp, positions = ONE_SIDED, (values - low) / (high - low or 1)
    return shades(ramp, np.round(positions * 64) / 64)


def colour_bar(limits: Limits, room: float) -> Block:
    if limits[0] >= limits[1]:
        return Block()
    axis = Axis(limits, 10, min(_BAR_LENGTH, room - 10))
    values, words = axis.ticks(28)
    marks: list[Mark] = [
        Pixels(places([axis.start, axis.end], [0, 6]), heat(np.linspace(*limits, 128)[None], limits)),
        Strokes(segments(axis(values), 6, axis(values), 8), MUTED, 0.5),
        Texts(places(axis(values), 13.5), words, size=SMALL, colour=MUTED),
    ]
    return Block(axis.end + 10, 18, marks)
