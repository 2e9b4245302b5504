"""A page of marks as PDF or PNG, which Matplotlib draws."""

import io
from collections.abc import Iterable

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ordim.core.arrays import Floats
from ordim.plot.fonts import print_font
from ordim.plot.marks import Areas, Block, Dots, Mark, Pixels, Strokes, Texts, run_starts
from ordim.plot.style import ALIGNMENTS, BASELINE, OUTLINES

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
            _add_texts(axes, mark, depth)
        case Pixels():
            (left, top), (right, bottom) = mark.xy
            axes.imshow(
                mark.rgb, extent=(left, right, bottom, top), aspect="auto", interpolation="none", zorder=depth
            )


def _path(xy: Floats) -> Path:
    points, starts = run_starts(xy)
    return Path(points, np.where(starts, Path.MOVETO, Path.LINETO))


def _add_texts(axes: Axes, texts: Texts, depth: int) -> None:
    turn = np.radians(texts.angle)
    baselines = texts.xy + BASELINE * texts.size * np.array([np.sin(turn), np.cos(turn)])
    for (x, y), text in zip(baselines, texts.texts, strict=True):
        shown, font = print_font(text, texts.size, bold=texts.bold)
        axes.text(
            x,
            y,
            shown,
            color=texts.colour,
            fontproperties=font,
            horizontalalignment=ALIGNMENTS[texts.anchor],
            rotation=texts.angle,
            rotation_mode="anchor",
            parse_math=False,
            zorder=depth,
        )
