"""Charts as Matplotlib figures."""

import io
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cache

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.notes import caution, warn
from ordim.plot.layout import lay_out
from ordim.plot.lettering import FONT, in_font
from ordim.plot.marks import Areas, Dots, Mark, Pixels, Strokes, Texts, run_starts
from ordim.plot.style import BASELINE, OUTLINES

_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}
_UNPRINTABLE = "□"


class ChartFigure(Figure):
    """A figure that shows itself in a notebook, without pyplot."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(chart: Chart, labels: Mapping[str, str] | None = None) -> Figure:
    """Draw a chart, at the size for a printed page.

    Parameters
    ----------
    chart : Chart
        One of an estimator's `charts()`. Its title and caption are not drawn.
    labels : mapping, optional
        Short wording to show in place of each item's name.

    Returns
    -------
    matplotlib.figure.Figure
        Its one Axes spans the page, and is measured in points from the top left corner.

    Examples
    --------
    >>> chart = ordim.CATPCA().fit(answers).charts()[0]
    >>> ordim.draw(chart, {"q1": "Trusts the police"}).savefig("loadings.pdf")
    """
    page = lay_out(chart, labels)
    _warn_of_missing_letters(page.marks)
    with house_style():
        figure = ChartFigure(figsize=(page.width / 72, page.height / 72), dpi=130)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, page.width), ylim=(page.height, 0))
        axes.set_axis_off()
        for depth, mark in enumerate(page.marks):
            if np.isfinite(mark.xy).any():
                _add(axes, mark, depth)
    return figure


def house_style() -> AbstractContextManager[None]:
    """Matplotlib's defaults in place of the user's settings, and fonts in PDF that journals accept."""
    return matplotlib.style.context(["default", {"pdf.fonttype": 42, "path.snap": False}])


def _warn_of_missing_letters(marks: Iterable[Mark]) -> None:
    letters = {letter for mark in marks if isinstance(mark, Texts) for text in mark.texts for letter in text}
    if not all(map(_font_with, letters)):
        # The words are the same for every chart, so that they are shown once.
        text = (
            f"No installed font has some of the labels' letters, so PDF and PNG figures show {_UNPRINTABLE} "
            "for them. Install a font for their script, such as Noto Sans CJK for Chinese, Japanese and "
            "Korean (on Debian and Ubuntu, the package fonts-noto-cjk), and run again."
        )
        warn([caution("missing-font", text)], stacklevel=1)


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
        axes.text(
            x,
            y,
            "".join(letter if _font_with(letter) else _UNPRINTABLE for letter in text),
            color=texts.colour,
            fontfamily=[FONT, *sorted(set(map(_font_with, text)) - {FONT, ""})],
            fontsize=texts.size,
            fontweight="bold" if texts.bold else "normal",
            horizontalalignment=_ALIGNMENT[texts.anchor],
            rotation=texts.angle,
            rotation_mode="anchor",
            parse_math=False,
            zorder=depth,
        )


@cache
def _installed_fonts() -> list[tuple[str, frozenset[int]]]:
    """The families of installed text fonts with the characters of each, the fullest first."""
    # Matplotlib lists the fonts once, and would never see one that was installed since.
    for file in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):
            fontManager.addfont(file)
    files = {
        font.name: font.fname for font in fontManager.ttflist if font.style == "normal" and font.weight == 400
    }
    fonts = []
    for name, file in sorted(files.items()):
        try:
            font = FT2Font(file)
        except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives their files.
            continue
        if font.scalable and "lastresort" not in name.lower().replace(" ", ""):
            fonts.append((name, frozenset(font.get_charmap())))
    return sorted(fonts, key=lambda font: -len(font[1]))


@cache
def _font_with(letter: str) -> str:
    """The family of an installed font that has this letter, or "" if there is none."""
    if in_font(letter):
        return FONT
    return next((name for name, letters in _installed_fonts() if ord(letter) in letters), "")
