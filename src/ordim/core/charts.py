"""What a figure shows, as data. `ordim.plot` decides how it looks.

Wherever a label or a panel's title is an item's name, the figure shows that item's question.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Literal

from ordim.core.arrays import Floats
from ordim.core.text import file_stem, listed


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
    """One bar for each row of `shares`, split into ordered parts that add up to 1.

    Diverging bars are lined up at the middle of the scale, which may have `unused` parts at its two ends.
    `stem` is the question that the rows share.
    """

    shares: Floats
    rows: Sequence[str]
    parts: Sequence[str]
    title: str = ""
    diverging: bool = False
    unused: tuple[int, int] = (0, 0)
    stem: str = ""


def scale_middle(n_parts: int, unused: tuple[int, int]) -> tuple[int, int]:
    """The part at which the low half of a scale has ended, and the one at which its high half begins."""
    n = n_parts + unused[1] - unused[0]
    return n // 2, (n + 1) // 2


@dataclass(frozen=True, eq=False)
class Bars:
    """One bar from 0 for each row, with its value. `ends` say what the left and the right side mean."""

    values: Floats
    rows: Sequence[str]
    ends: tuple[str, str] = ("", "")
    title: str = ""


@dataclass(frozen=True, eq=False)
class Intervals:
    """One estimate with its interval for each row. Marked rows stand out.

    A dashed line stands at any `guide`. With `decimals`, the estimates are also printed.
    """

    estimates: Floats
    low: Floats
    high: Floats
    rows: Sequence[str]
    marked: Sequence[bool] = ()
    x_label: str = ""
    title: str = ""
    guide: float = math.nan
    decimals: int | None = None


Panel = Plane | Heatmap | Stacks | Bars | Intervals


@dataclass(frozen=True, eq=False)
class Chart:
    """One figure. Its title also names its file, and its caption says how to read it.

    `questions` holds the wording that stands in for the items' names.
    """

    title: str
    caption: str
    panels: Sequence[Panel]
    questions: Mapping[str, str] = field(default_factory=dict, repr=False)


class Charts(list[Chart]):
    """A list of charts that also finds one by its title, as in ``charts["Scree plot"]``, in any case."""

    def keys(self) -> list[str]:
        return [chart.title for chart in self]

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self:
            raise KeyError(f"No chart is called {key!r}. There are {listed(map(repr, self.keys()), 40)}.")
        return next(chart for chart in self if file_stem(chart.title) == file_stem(key))

    def __contains__(self, key: object) -> bool:
        is_title = isinstance(key, str) and file_stem(key) in map(file_stem, self.keys())
        return is_title or super().__contains__(key)

    def __repr__(self) -> str:
        return f"Charts({self.keys()!r})"


def axis_labels(names: Sequence[str], shares: Floats | None) -> list[str]:
    """The names of a map's axes, with their shares of the variance if they have any."""
    if shares is None:
        return list(names)
    return [f"{name} ({100 * share:.0f} % of variance)" for name, share in zip(names, shares, strict=False)]


def with_texts(chart: Chart, change: Callable[[str], str]) -> Chart:
    """The chart, with every text in its panels changed."""

    def changed(part: Any) -> Any:
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{each.name: changed(getattr(part, each.name)) for each in fields(part)})
        is_texts = getattr(getattr(part, "dtype", None), "kind", "") in ("O", "U")
        if is_texts or isinstance(part, list | tuple):
            return list(map(changed, part))
        return change(part) if isinstance(part, str) else part

    return replace(chart, panels=changed(chart.panels))
