"""A page of marks as a small SVG. Text stays text, so the reader's fonts supply any script."""

import base64
import io
from html import escape

import numpy as np
from PIL import Image

from ordim.core.arrays import Floats
from ordim.plot.lettering import FONT
from ordim.plot.marks import Areas, Block, Dots, Mark, Pixels, Strokes, Texts, run_starts
from ordim.plot.style import BASELINE, OUTLINES, PAPER

_UNITS_PER_POINT = 10
_PIXELS_PER_POINT = 1.7


def write_svg(page: Block, title: str) -> str:
    width, height = _units(page.width), _units(page.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
        f'width="{page.width * _PIXELS_PER_POINT:.0f}" height="{page.height * _PIXELS_PER_POINT:.0f}" '
        f'font-family="Helvetica,Arial,{FONT},sans-serif" stroke-linejoin="round">'
        f'<title>{escape(title)}</title><rect width="{width}" height="{height}" fill="{PAPER}"/>'
        + "".join(_element(mark, f"m{k}") for k, mark in enumerate(page.marks) if np.isfinite(mark.xy).any())
        + "</svg>"
    )


def _units(points: float) -> int:
    return round(points * _UNITS_PER_POINT)


def _whole(xy: Floats) -> np.ndarray:
    return np.rint(xy * _UNITS_PER_POINT).astype(int)


def _path(xy: Floats) -> str:
    """Path data in steps from each point to the next, which are shorter than places."""
    points, starts = run_starts(xy)
    steps = np.diff(_whole(points), axis=0, prepend=0).tolist()
    return "".join(f"{'m' if start else ' '}{x} {y}" for start, (x, y) in zip(starts, steps, strict=True))


def _opacity(opacity: float) -> str:
    return f' opacity="{opacity:.2f}"' if opacity < 1 else ""


def _element(mark: Mark, name: str) -> str:
    match mark:
        case Strokes():
            dashes = " ".join(str(_units(length * mark.width)) for length in mark.dash)
            return (
                f'<path d="{_path(mark.xy)}" fill="none" stroke="{mark.colour}"'
                + f' stroke-width="{_units(mark.width)}"'
                + (f' stroke-dasharray="{dashes}"' if dashes else "")
                + f"{_opacity(mark.opacity)}/>"
            )
        case Areas():
            return f'<path d="{_path(mark.xy)}" fill="{mark.colour}"{_opacity(mark.opacity)}/>'
        case Dots():
            return _dots(mark, name)
        case Texts():
            return _texts(mark)
        case Pixels():
            return _pixels(mark)


def _dots(dots: Dots, name: str) -> str:
    """Dots as markers on the corners of an unseen path, which costs a few bytes for each."""
    points, _ = run_starts(dots.xy)
    if not len(points):
        return ""
    shape = (
        f'circle r="{_units(dots.radius)}"'
        if dots.shape == "circle"
        else f'path d="{_path(OUTLINES[dots.shape] * dots.radius)}"'
    )
    # Only inner corners get a marker, so the path gets two more ends.
    corners = _path(np.vstack([[0, 0], points, [0, 0]]))
    return (
        f'<marker id="{name}" overflow="visible">'
        f'<{shape} fill="{dots.colour}" fill-opacity="{dots.opacity:.2f}"/>'
        f'</marker><path d="{corners}" fill="none" marker-mid="url(#{name})"/>'
    )


def _texts(texts: Texts) -> str:
    lines = []
    drop = _units(BASELINE * texts.size)
    for (x, y), text in zip(_whole(texts.xy).tolist(), texts.texts, strict=True):
        turn = f' transform="rotate({-texts.angle:g} {x} {y})"' if texts.angle else ""
        lines.append(f'<text x="{x}" y="{y + drop}"{turn}>{escape(text, quote=False)}</text>')
    weight = ' font-weight="bold"' if texts.bold else ""
    return (
        f'<g font-size="{_units(texts.size)}" fill="{texts.colour}" text-anchor="{texts.anchor}"{weight}>'
        f"{''.join(lines)}</g>"
    )


def _pixels(pixels: Pixels) -> str:
    png = io.BytesIO()
    Image.fromarray(pixels.rgb).save(png, format="png")
    (left, top), (right, bottom) = _whole(pixels.xy)
    return (
        f'<image x="{left}" y="{top}" width="{right - left}" height="{bottom - top}" '
        'preserveAspectRatio="none" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
    )
