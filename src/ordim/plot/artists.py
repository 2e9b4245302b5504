"""Each kind of panel as Matplotlib's usual artists: lines, scatters, bars and images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from ordim.core.arrays import Floats
from ordim.core.charts import Bars, Ellipses, Heatmap, Intervals, Line, Panel, Plane, Points, Stacks
from ordim.plot.fonts import drawable
from ordim.plot.keys import heat, part_colours
from ordim.plot.labelling import Wordings, placed_labels
from ordim.plot.layers import Series, extent, rims
from ordim.plot.lettering import wrap
from ordim.plot.marks import places
from ordim.plot.planes import labels_of, reads_downwards
from ordim.plot.rows import bar_limits, cell_texts, interval_limits, side_words, stack_edges, stack_limits
from ordim.plot.style import ALIGNMENTS, BLUE, INK, MUTED, PAPER, SIDES, VERMILION, Look, is_dark

_MARKERS = {"circle": "o", "square": "s", "up": "^", "diamond": "D", "down": "v", "plus": "P", "cross": "X"}
_NAMES_ROOM = 26.0
"""The width of a row's name, in font sizes."""
_SMALLEST_TYPE = 4.0
_CROWD = 100
_MOST_NUMBERED_CELLS = 400


class Artists:
    """Draws the panels of one chart, each on its Axes."""

    def __init__(self, panels: Sequence[Panel], axes: Sequence[Axes], wordings: Wordings) -> None:
        self._panels, self._axes, self._wordings = panels, axes, wordings
        self._series = Series([panel for panel in panels if isinstance(panel, Plane)])
        self._handles: dict[str, Any] = {}
        self._last_names: Sequence[str] = ()
        self._last_stem = ""

    def draw(self, figure: Figure) -> None:
        for panel, ax in zip(self._panels, self._axes, strict=False):
            match panel:
                case Plane():
                    self._plane(panel, ax)
                case Heatmap():
                    self._heatmap(panel, ax)
                case Stacks():
                    self._stacks(panel, ax)
                case Bars():
                    self._bars(panel, ax)
                case Intervals():
                    self._intervals(panel, ax)
            self._title(panel, ax)
        if self._handles:
            top_right = min(self._axes[: len(self._panels)], key=lambda each: (-each.bbox.x1, -each.bbox.y1))
            _add_key(top_right, self._handles)
        self._label_points(figure)

    def _title(self, panel: Panel, ax: Axes) -> None:
        """Panels that share a question name it above the first of them."""
        stem = panel.stem if isinstance(panel, Stacks) else ""
        texts = [text for text in (stem * (stem != self._last_stem), panel.title) if text]
        self._last_stem = stem
        if texts:
            title = "\n".join(_wrapped(text, _length(ax) / 9) for text in texts)
            _as_text(ax.set_title(title, fontsize="medium"))

    def _name_rows(self, ax: Axes, names: Sequence[str]) -> None:
        """A panel to the right of one with the same rows does not repeat their names."""
        space = ax.get_subplotspec()
        is_repeat = list(names) == self._last_names and space is not None and not space.is_first_col()
        texts, size = _fitted_names(names, ax)
        ax.set_yticks(range(len(names)), [""] * len(names) if is_repeat else texts)
        ax.tick_params("y", labelsize=size)
        ax.set_ylim(max(1, len(names)) - 0.5, -0.5)
        _ticks_as_text(ax.yaxis)
        self._last_names = list(names)

    def _plane(self, plane: Plane, ax: Axes) -> None:
        is_turned = reads_downwards(plane, len(self._panels))
        for layer in plane.layers:
            look = self._series.look(layer, plane)
            if isinstance(layer, Ellipses):
                ax.plot(*rims(layer).T, color=look.colour, linewidth=0.5, alpha=0.5)
                continue
            drawn = (_line if isinstance(layer, Line) else _points)(layer, look, ax, is_turned)  # type: ignore[arg-type]
            if layer.name:
                self._handles.setdefault(layer.name, drawn)
        across, up = (plane.y_label, "") if is_turned else (plane.x_label, plane.y_label)
        _as_text(ax.set_xlabel(_wrapped(across, _length(ax) / 8)), ax.set_ylabel(_wrapped(up, _NAMES_ROOM)))
        if is_turned:
            self._name_rows(ax, plane.ticks)
        elif len(plane.ticks):
            _name_columns(ax, plane.ticks)
        elif plane.is_map:
            ax.set_aspect("equal", "datalim")
            ax.margins(0.12)
        elif not np.any(extent(plane.layers)[0] % 1):
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        ax.yaxis.set_visible(plane.has_y_axis)

    def _heatmap(self, panel: Heatmap, ax: Axes) -> None:
        values, (low, high) = np.asarray(panel.values, dtype=float), panel.limits
        colours = LinearSegmentedColormap.from_list(
            "ordim", heat(np.linspace(low, high, 65), panel.limits) / 255
        )
        image = ax.imshow(values, colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, shrink=0.6)
        if values.size <= _MOST_NUMBERED_CELLS and values.shape[1] <= 10:
            texts, dark = (
                cell_texts(values),
                is_dark(heat(np.nan_to_num(values).clip(low, high), panel.limits)),
            )
            for y, x in np.argwhere(np.isfinite(values)):
                ax.text(
                    x,
                    y,
                    texts[y, x],
                    color=PAPER if dark[y, x] else INK,
                    ha="center",
                    va="center",
                    size="small",
                )
        self._name_rows(ax, panel.rows)
        _name_columns(ax, panel.columns)

    def _stacks(self, panel: Stacks, ax: Axes) -> None:
        edges, handles = stack_edges(panel), {}
        for k, (part, colour) in enumerate(zip(panel.parts, part_colours(panel), strict=True)):
            handles[part] = ax.barh(
                range(len(edges)), edges[:, k + 1] - edges[:, k], left=edges[:, k], color=colour, label=part
            )
        stacks = [each for each in self._panels if isinstance(each, Stacks)]
        # An answer such as "5" has another colour on a scale of another length.
        if len({(*each.parts, *each.unused) for each in stacks}) > 1:
            _add_key(ax, handles)
        else:
            self._handles |= handles
        ax.set_xlim(stack_limits(stacks))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):.0%}"))
        self._name_rows(ax, panel.rows)

    def _bars(self, panel: Bars, ax: Axes) -> None:
        values = np.asarray(panel.values, dtype=float)
        ax.barh(range(len(values)), values, color=[SIDES[bool(value >= 0)] for value in values])
        ax.axvline(0, color=MUTED, linewidth=0.8)
        low, high = bar_limits([each for each in self._panels if isinstance(each, Bars)])
        ax.set_xlim(1.05 * low, 1.05 * high)
        _as_text(ax.set_xlabel("     ".join(side_words(panel, (low, high))).strip(), fontsize="small"))
        self._name_rows(ax, panel.rows)

    def _intervals(self, panel: Intervals, ax: Axes) -> None:
        y = np.arange(len(panel.rows))
        colours = [VERMILION if each else BLUE for each in panel.marked] or BLUE
        ax.hlines(y, panel.low, panel.high, colours)
        ax.scatter(panel.estimates, y, color=colours, zorder=3)
        ax.set_xlim(interval_limits(panel, self._panels))
        if np.isfinite(panel.guide):
            ax.axvline(panel.guide, color=MUTED, linewidth=0.8, linestyle="--")
        _as_text(ax.set_xlabel(_wrapped(panel.x_label, _length(ax) / 10)))
        self._name_rows(ax, panel.rows)

    def _label_points(self, figure: Figure) -> None:
        """Labels are tied to their points, at offsets that keep them apart at the figure's present size."""
        pairs = zip(self._panels, self._axes, strict=False)
        maps = [(panel, ax) for panel, ax in pairs if isinstance(panel, Plane) and labels_of(panel, places)]
        if maps:
            figure.draw_without_rendering()
        to_points = np.array([72, -72]) / figure.dpi
        for plane, ax in maps:

            def to_page(x: ArrayLike, y: ArrayLike, ax: Axes = ax) -> Floats:
                return ax.transData.transform(places(x, y)) * to_points

            corners = np.sort(ax.bbox.get_points() * to_points, axis=0)
            for label, texts, touch in placed_labels(labels_of(plane, to_page), corners, self._wordings):
                right, down = texts.xy.mean(axis=0) - label.xy
                leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 1}
                text = ax.annotate(
                    "\n".join(texts.texts),
                    tuple(ax.transData.inverted().transform(label.xy / to_points)),
                    (right, -down),
                    textcoords="offset points",
                    arrowprops=None if touch is None else leader,
                    fontsize=texts.size,
                    horizontalalignment=ALIGNMENTS[texts.anchor],
                    verticalalignment="center",
                    in_layout=False,
                )
                _as_text(text)
        if key := self._wordings.key:
            ax = max((ax for _, ax in maps), key=lambda each: (each.bbox.x1, -each.bbox.y1))
            lines = "\n".join(_wrapped(f"{tag} {text}", _NAMES_ROOM + 6) for tag, text in key.items())
            _as_text(ax.text(1.03, 0, lines, transform=ax.transAxes, fontsize=6, verticalalignment="bottom"))


def _line(line: Line, look: Look, ax: Axes, is_turned: bool) -> Any:
    if line.low is not None and line.high is not None:
        fill = ax.fill_betweenx if is_turned else ax.fill_between
        opacity = 0.5 if line.style == "ribbon" else 0.16
        band = fill(line.x, line.low, line.high, color=look.colour, alpha=opacity, linewidth=0)
        if line.style == "ribbon":
            return band
    return ax.plot(
        *((line.y, line.x) if is_turned else (line.x, line.y)),
        color=look.colour,
        linestyle=(0, look.dash) if look.dash else "-",
        marker=_MARKERS[look.shape] if line.style == "marked" else "",
        markersize=4,
        label=line.name,
        **({"linewidth": 0.8} if line.style == "guide" else {}),  # type: ignore[arg-type]
    )[0]


def _points(points: Points, look: Look, ax: Axes, is_turned: bool) -> Any:
    x, y = (points.y, points.x) if is_turned else (points.x, points.y)
    is_crowd = len(x) > _CROWD and not len(points.labels)
    area: Any = 130 if points.centres else 7 if is_crowd else 16
    weights = np.nan_to_num(np.zeros(0) if points.weights is None else points.weights, posinf=0)
    if np.any(weights > 0):
        area = weights * min(area / np.median(weights[weights > 0]), 200 / weights.max())
    if points.arrows:
        origin, tips = np.zeros(len(x)), np.ma.masked_invalid([x, y])
        ax.quiver(
            origin, origin, *tips, angles="xy", scale_units="xy", scale=1, color=look.colour, width=0.003
        )
        ax.update_datalim([(0, 0)])
        area = 2
    dots = ax.scatter(
        x, y, area, look.colour, marker=_MARKERS[look.shape], alpha=0.45 if is_crowd else 1, label=points.name
    )
    dots.set(linewidth=float(points.centres), edgecolor=PAPER, zorder=2 + points.centres)
    for place, label in zip(places(x, y), points.labels if points.centres else (), strict=False):
        _as_text(
            ax.annotate(label, tuple(place), color=PAPER, ha="center", va="center", size=7, weight="bold")
        )
    return dots


def _fitted_names(names: Sequence[str], ax: Axes) -> tuple[list[str], float]:
    """The rows' names in lines, and the largest type at which they keep clear of each other."""
    pitch, room = (
        ax.bbox.height * 72 / ax.figure.dpi / max(1, len(names)),
        0.4 * ax.figure.bbox.width * 72 / ax.figure.dpi,
    )
    for size in np.linspace(0.85 * rcParams["font.size"], _SMALLEST_TYPE, 10):
        texts = [_wrapped(name, room / size) for name in names]
        lines = np.array([0, *(text.count("\n") + 1 for text in texts), 0])
        if (lines[1:] + lines[:-1]).max() / 2 * 1.2 * size <= pitch:
            break
    return texts, float(size)


def _name_columns(ax: Axes, names: Sequence[str]) -> None:
    room = _length(ax) / max(1, len(names)) / 10
    is_level = all(len(wrap(word, room, 1)) == 1 for name in names for word in name.split())
    texts = [_wrapped(name, room if is_level else _NAMES_ROOM / 2) for name in names]
    ax.set_xticks(range(len(names)), texts, rotation=0 if is_level else 90, fontsize="small")
    _ticks_as_text(ax.xaxis)


def _length(ax: Axes) -> float:
    """In points."""
    return ax.bbox.width * 72 / ax.figure.dpi


def _wrapped(text: str, room: float) -> str:
    """`room` is in font sizes."""
    return "\n".join(wrap(drawable(text)[0], room, 1))


def _ticks_as_text(axis: Axis) -> None:
    _as_text(*(label for tick in axis.get_major_ticks() for label in (tick.label1, tick.label2)))


def _as_text(*artists: Text) -> None:
    """Keep the users' words from being read as mathematics, and give them fonts that have their letters."""
    for artist in artists:
        shown, families = drawable(artist.get_text())
        artist.set(
            text=shown, parse_math=False, usetex=False, fontfamily=[*rcParams["font.family"], *families]
        )


def _add_key(ax: Axes, handles: dict[str, Any]) -> None:
    names = [_wrapped(name, 10) for name in handles]
    key = ax.legend(
        handles.values(), names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )
    _as_text(*key.get_texts())
    for sample in (each for each in key.legend_handles if isinstance(each, PathCollection)):
        sample.set(sizes=[25], alpha=1)
