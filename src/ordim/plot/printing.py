"""A page of marks as PDF or PNG, which Matplotlib draws."""

import io
from collections.abc import Iterable

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ordim.core.arrays import Floats
from ordim.plot.fonts import print_font
from ordim.plot.marks import Areas, Block, Dots, Mark, Pixels, Strokes, Texts, run_starts
from ordim.plot.style import BASELINE, OUTLINES

_SHARE_BEFORE = {"start": 0.0, "middle": 0.5, "end": 1.0}
_DPI = 300
_MOST_PIXELS = 2**15
"""A longer side than this is more than many programs open."""


def printed(page: Block, title: str, formats: Iterable[str]) -> dict[str, bytes]:
    """The file in each format. The user's settings of Matplotlib have no part in it."""
    size, files = (page.width / 72, page.height / 72), {}
    options = {
        "pdf": {"metadata": {"Title": title, "CreationDate": None}},
        "png": {"dpi": min(_DPI, _MOST_PIXELS // max(size)), "pil_kwargs": {"compress_level": 3}},
    }
    # Journals refuse the fonts of type 3 that Matplotlib would write.
    with matplotlib.style.context(["default", {"pdf.fonttype": 42, "path.snap": False}]):
        figure = Figure(figsize=size)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, page.width), ylim=(page.height, 0))
        axes.set_axis_off()
        for depth, mark in enumerate(page.marks):
            if np.isfinite(mark.xy).any():
                _add(axes, mark, depth)
        for suffix in formats:
            figure.savefig(file := io.BytesIO(), format=suffix, **options[suffix])  # type: ignore[arg-type]
            files[suffix] = file.getvalue()
    return files


def _add(axes: Axes, mark: Mark, depth: int) -> None:
    match mark:
        case Strokes():
            line = PathPatch(_path(mark.xy), fill=False, color=mark.colour, linewidth=mark.width)
            line.set(alpha=mark.opacity, linestyle=(0, mark.dash) if mark.dash else "-")
            line.set(joinstyle="round", zorder=depth)
            axes.add_artist(line)
        case Areas():
            axes.add_artist(
                PathPatch(_path(mark.xy), color=mark.colour, linewidth=0, alpha=mark.opacity, zorder=depth)
            )
        case Dots():
            outline = OUTLINES[mark.shape] * [1, -1]
            size = 2 * mark.radius * np.abs(outline).max()
            (dots,) = axes.plot(*mark.xy.T, marker=outline, markersize=size, markeredgewidth=0, linestyle="")
            dots.set(color=mark.colour, alpha=mark.opacity, zorder=depth)
        case Texts():
            axes.add_artist(_Lettering(mark)).set_zorder(depth)
        case Pixels():
            (left, top), (right, bottom) = mark.xy
            axes.imshow(
                mark.rgb, extent=(left, right, bottom, top), aspect="auto", interpolation="none", zorder=depth
            )


def _path(xy: Floats) -> Path:
    points, starts = run_starts(xy)
    return Path(points, np.where(starts, Path.MOVETO, Path.LINETO))


class _Lettering(Artist):
    """Single lines, handed straight to the renderer. A `Text` for each would take twice as long."""

    def __init__(self, texts: Texts) -> None:
        super().__init__()
        self._texts = texts
        self._fonts = {
            text: print_font(text, texts.size, bold=texts.bold) for text in set(texts.texts) if text
        }

    def draw(self, renderer: RendererBase) -> None:
        texts, turn = self._texts, np.radians(self._texts.angle)
        baselines = texts.xy + BASELINE * texts.size * np.array([np.sin(turn), np.cos(turn)])
        share, height = _SHARE_BEFORE[texts.anchor], renderer.get_canvas_width_height()[1]
        leads = {
            text: share and share * renderer.get_text_width_height_descent(*shown, ismath=False)[0]
            for text, shown in self._fonts.items()
        }
        pen = renderer.new_gc()
        pen.set_foreground(texts.colour)
        for place, text in zip(self.get_transform().transform(baselines), texts.texts, strict=True):
            if text and np.isfinite(place).all():
                x, y = place - leads[text] * np.array([np.cos(turn), np.sin(turn)])
                renderer.draw_text(
                    pen, x, height - y if renderer.flipy() else y, *self._fonts[text], texts.angle
                )
        pen.restore()
