"""Charts as files: SVG for a report, PDF and PNG for a paper."""

import re
from collections.abc import Mapping
from pathlib import Path

from ordim.core.charts import Chart
from ordim.plot.layout import lay_out
from ordim.plot.lettering import clean
from ordim.plot.svg import write_svg

_PRINT_DPI = 300
_LONGEST_NAME = 60
_MOST_PIXELS = 2**15
"""A longer side than this is more than many programs open."""


def as_svg(chart: Chart, labels: Mapping[str, str] | None = None) -> str:
    """The chart as a self-contained SVG of at most about 900 pixels in width, the same in every run."""
    return write_svg(lay_out(chart, labels), clean(chart.title))


def file_stem(title: str) -> str:
    """A title as a file's name, such as ``component-loadings``."""
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:_LONGEST_NAME].rstrip("-") or "figure"


def save_figure(chart: Chart, labels: Mapping[str, str] | None, folder: Path) -> list[Path]:
    """Write the chart into `folder` as PDF and as PNG at 300 dpi, named after its title."""
    # Matplotlib's figures take a while to import, and a report needs none of them.
    from ordim.plot.drawing import draw, house_style

    figure = draw(chart, labels)
    folder.mkdir(parents=True, exist_ok=True)
    pdf, png = (folder / f"{file_stem(chart.title)}.{suffix}" for suffix in ("pdf", "png"))
    with house_style():
        figure.savefig(pdf, metadata={"Title": clean(chart.title), "CreationDate": None})
        figure.savefig(png, dpi=min(_PRINT_DPI, _MOST_PIXELS // max(figure.get_size_inches())))
    return [pdf, png]
