"""Titles, legends and colour bars."""

from collections.abc import Sequence

import numpy as np

from ordim.plot.axis import Axis, Limits
from ordim.plot.lettering import BOLD_WIDENING, shorten_all, widest, width, wrap
from ordim.plot.marks import Block, Mark, Pixels, Strokes, Texts, places, segments
from ordim.plot.style import ANSWERS, BODY, LEADING, MUTED, ONE_SIDED, SMALL, TWO_SIDED, hex_colour, shades

SAMPLE_WIDTH = 18.0
_ROW = 11.5
_BAR_LENGTH = 130.0


def heading(title: str, room: float) -> Block:
    lines = wrap(title, room / BOLD_WIDENING, BODY, 3)
    rows = (np.arange(len(lines)) + 0.5) * BODY * LEADING
    return Block(
        widest(lines, BODY) * BOLD_WIDENING,
        len(lines) * BODY * LEADING,
        [Texts(places(0, rows), lines, "start", bold=True)],
    )


def legend(entries: Sequence[tuple[str, list[Mark]]], room: float, sample: float = SAMPLE_WIDTH) -> Block:
    """Names with their samples, which run from (0, 0) to (`sample`, 0), in one row or else in columns."""
    names = shorten_all([name for name, _ in entries], min(room - sample - 4, 200), SMALL)
    widths = np.array([sample + width(name, SMALL) + 14 for name in names])
    if widths.sum() - 10 <= room:
        corners = places(np.cumsum(widths) - widths, 0)
    else:
        n_rows = -(-len(names) // max(1, int((room + 10) / widths.max())))
        column, row = np.divmod(np.arange(len(names)), n_rows)
        corners = places(column * widths.max(), row * _ROW)
    block = Block()
    for name, (_, marks), entry_width, (x, y) in zip(names, entries, widths, corners, strict=True):
        text = Texts(places(sample + 4, 0), [name], "start", SMALL)
        block.put(Block(entry_width - 10, _ROW / 2, [*marks, text]), x, y + _ROW / 2)
    return block


def part_colours(n_parts: int) -> list[str]:
    return [hex_colour(rgb) for rgb in shades(ANSWERS, np.linspace(0, 1, n_parts))]


def parts_legend(parts: Sequence[str], room: float) -> Block:
    swatches: list[list[Mark]] = [
        [Strokes(segments(0, 0, 8, 0), colour, 8)] for colour in part_colours(len(parts))
    ]
    return legend(list(zip(parts, swatches, strict=True)), room, sample=8)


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
