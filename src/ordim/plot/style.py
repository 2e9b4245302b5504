"""Colours, shapes and sizes. Sizes are in points."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ordim.core.arrays import Floats

PAGE_WIDTH = 500.0
PHONE_WIDTH = 255.0
BODY = 8.0
SMALL = 7.0
LEADING = 1.2
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
BASELINE = 0.35
"""How far below the middle of a line of text its baseline lies, in font sizes."""

INK = "#222222"
MUTED = "#555555"
RULE = "#999999"
GRID = "#e8e8e8"
STRIPE = "#f4f4f4"
PAPER = "#ffffff"
BLUE = "#0072b2"
VERMILION = "#d55e00"
SIDES = ("#d9792b", "#2376b4")
"""The colours of bars below and above 0."""

# Okabe and Ito's colours without the yellow, which vanishes on white, and two of Paul Tol's.
_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, "#882255", "#999933")
_DASHES = ((), (4.0, 1.5), (1.0, 1.3), (5.0, 1.3, 1.0, 1.3), (8.0, 2.0))

Ramp = tuple[str, ...]
ONE_SIDED: Ramp = ("#f7f7f7", "#c3dcec", "#6fb0d5", "#2376b4", "#0a3a6b")
TWO_SIDED: Ramp = ("#7f3000", "#cc5f0a", "#eea262", "#f9dcbd", *ONE_SIDED)
ANSWERS: Ramp = ("#b5500a", "#eea262", "#e2e2e2", "#6fb0d5", "#145a96")

Shape = Literal["circle", "square", "up", "diamond", "down", "plus", "cross"]


def _corners(n: int, radius: float, turn: float) -> Floats:
    angles = 2 * np.pi * (np.arange(n) / n + turn)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


_PLUS = np.vstack(
    [np.array([[1.3, -0.4], [1.3, 0.4], [0.4, 0.4]]) @ [[c, s], [-s, c]] for c, s in _corners(4, 1, 0)]
)
OUTLINES: dict[Shape, Floats] = {
    "circle": _corners(24, 1.0, 0),
    "square": _corners(4, 1.25, 1 / 8),
    "up": _corners(3, 1.45, -1 / 4),
    "diamond": _corners(4, 1.3, 0),
    "down": _corners(3, 1.45, 1 / 4),
    "plus": _PLUS,
    "cross": _PLUS @ [[1, 1], [-1, 1]] / np.sqrt(2),
}
"""Each shape as a polygon that looks as large as the unit circle."""


@dataclass(frozen=True)
class Look:
    """How one series is told from the others: by colour, and again by shape or dash."""

    colour: str
    shape: Shape = "circle"
    dash: tuple[float, ...] = ()


def look(series: int, marked: bool) -> Look:
    """The look of the series with this number. Marked lines are dashed only once the shapes run out."""
    shapes = list(OUTLINES)
    dash = series // len(shapes) if marked else series
    return Look(_COLOURS[series % len(_COLOURS)], shapes[series % len(shapes)], _DASHES[dash % len(_DASHES)])


def shades(ramp: Ramp, positions: Floats) -> NDArray[np.uint8]:
    """The RGB colours at these positions, from 0 to 1, along a ramp."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    channels = [np.interp(positions, np.linspace(0, 1, len(ramp)), channel) for channel in stops.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def hex_colour(rgb: NDArray[np.uint8]) -> str:
    return "#" + rgb.tobytes().hex()


def is_dark(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Where white text reads better than black."""
    return rgb @ np.array([0.299, 0.587, 0.114]) < 130
