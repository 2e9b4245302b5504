"""What a figure shows, as data. `ordim.plot` decides how it looks.

Wherever a label or a panel's title is an item's name, the figure shows that item's short wording.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ordim.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Points:
    """Dots, or arrows from the origin. Labels are moved apart; `weights` set the dots' areas.

    `centres` are drawn large, as the means of the crowd of the same name, and hold a label of a sign or two.
    """

    x: Floats
    y: Floats
    name: str = ""
    labels: Sequence[str] = ()
    weights: Floats | None = None
    arrows: bool = False
    centres: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    """A curve, with a band from `low` to `high` if given. A guide is a thin reference line.

    A ribbon is the band alone.
    """

    x: Floats
    y: Floats
    name: str = ""
    low: Floats | None = None
    high: Floats | None = None
    style: Literal["marked", "smooth", "guide", "ribbon"] = "marked"


@dataclass(frozen=True, eq=False)
class Ellipses:
    """The sets of x with (x − centre)′ shape⁻¹ (x − centre) = 1. `shapes` is n × 2 × 2."""

    centres: Floats
    shapes: Floats


@dataclass(frozen=True, eq=False)
class Plane:
    """Layers on two axes. `ticks` name the x positions 0, 1, …; a map has equal units on both axes."""

    layers: Sequence[Points | Line | Ellipses]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    ticks: Sequence[str] = ()
    is_map: bool = False
    has_y_axis: bool = True


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A table of numbers as colours. Limits that straddle 0 give a two-sided colour scale."""

    values: Floats
    rows: Sequence[str]
    columns: Sequence[str]
    limits: tuple[float, float] = (-1.0, 1.0)
    title: str = ""


@dataclass(frozen=True, eq=False)
class Stacks:
    """One bar for each row of `shares`, split into ordered parts that add up to 1."""

    shares: Floats
    rows: Sequence[str]
    parts: Sequence[str]
    title: str = ""


@dataclass(frozen=True, eq=False)
class Intervals:
    """One estimate with its interval for each row. Marked rows stand out."""

    estimates: Floats
    low: Floats
    high: Floats
    rows: Sequence[str]
    marked: Sequence[bool] = ()
    x_label: str = ""
    title: str = ""


Panel = Plane | Heatmap | Stacks | Intervals


@dataclass(frozen=True, eq=False)
class Chart:
    """One figure. Its title also names its file, and its caption says how to read it."""

    title: str
    caption: str
    panels: Sequence[Panel]


def axis_labels(names: Sequence[str], shares: Floats | None) -> list[str]:
    """The names of a map's axes, with their shares of the variance if they have any."""
    if shares is None:
        return list(names)
    return [f"{name} ({100 * share:.0f} % of variance)" for name, share in zip(names, shares, strict=False)]
