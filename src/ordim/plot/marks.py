"""A figure as marks on a page, which both the SVG writer and Matplotlib can draw.

Places are in points, with y growing downwards. Charts are laid out once, here and not in Matplotlib's
axes, because those take a millisecond for each label, and a report has thousands of labels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ordim.core.arrays import Bools, Floats
from ordim.plot.style import BODY, INK, LEADING, Shape

Anchor = Literal["start", "middle", "end"]


@dataclass(frozen=True, eq=False)
class Strokes:
    """Lines through `xy`, broken at each row of NaN. `dash` is in multiples of the width."""

    xy: Floats
    colour: str
    width: float
    dash: tuple[float, ...] = ()
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Areas:
    """Filled polygons, parted by rows of NaN."""

    xy: Floats
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Dots:
    xy: Floats
    colour: str
    radius: float
    shape: Shape = "circle"
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Texts:
    """Lines of text, each centred in height on its place, and turned anticlockwise about it by `angle`."""

    xy: Floats
    texts: Sequence[str]
    anchor: Anchor = "middle"
    size: float = BODY
    colour: str = INK
    bold: bool = False
    angle: float = 0.0


@dataclass(frozen=True, eq=False)
class Pixels:
    """An RGB image between two corners, top left first."""

    xy: Floats
    rgb: NDArray[np.uint8]


Mark = Strokes | Areas | Dots | Texts | Pixels


@dataclass(eq=False)
class Block:
    """A rectangle of marks, the first at the back."""

    width: float = 0.0
    height: float = 0.0
    marks: list[Mark] = field(default_factory=list)

    def put(self, other: "Block", x: float, y: float) -> None:
        """Add another block with its top left corner at (x, y), and grow to hold it."""
        self.marks += [replace(mark, xy=mark.xy + np.array([x, y])) for mark in other.marks]
        self.width = max(self.width, x + other.width)
        self.height = max(self.height, y + other.height)


def places(x: ArrayLike, y: ArrayLike) -> Floats:
    """Rows of (x, y). Either may be one number for all."""
    return np.column_stack(np.broadcast_arrays(x, y)).astype(float)


def parted(paths: Floats) -> Floats:
    """Paths of equal length (n × length × 2) as one run of rows, with a row of NaN after each."""
    return np.concatenate([paths, np.full((len(paths), 1, 2), np.nan)], axis=1).reshape(-1, 2)


def segments(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> Floats:
    """Separate straight lines."""
    return parted(np.column_stack(np.broadcast_arrays(x0, y0, x1, y1)).reshape(-1, 2, 2))


def boxes(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> Floats:
    """Separate rectangles, for `Areas`."""
    return parted(np.column_stack(np.broadcast_arrays(x0, y0, x1, y0, x1, y1, x0, y1)).reshape(-1, 4, 2))


def in_lines(
    xy: Floats, texts: Sequence[Sequence[str]], size: float, angle: float = 0.0
) -> tuple[Floats, list[str]]:
    """The places and the lines of wrapped texts, each of which is centred on its row of `xy`."""
    offsets = [(k - (len(lines) - 1) / 2) * size * LEADING for lines in texts for k in range(len(lines))]
    shifts = np.outer(offsets, [1, 0] if angle else [0, 1])
    return np.repeat(xy, list(map(len, texts)), axis=0) + shifts, [line for lines in texts for line in lines]


def known_rows(xy: Floats) -> Bools:
    return np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])


def run_starts(xy: Floats) -> tuple[Floats, Bools]:
    """The finite rows of `xy`, and whether each of them begins a path."""
    finite = known_rows(xy)
    return xy[finite], ~np.append(False, finite[:-1])[finite]


def piled(blocks: Iterable[Block], gap: float) -> Block:
    """Blocks one under another, flush left. Empty ones take no room."""
    pile = Block()
    for block in blocks:
        if block.height:
            pile.put(block, 0, pile.height + gap if pile.height else 0)
    return pile
