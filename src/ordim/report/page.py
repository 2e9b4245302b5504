"""A report as one HTML page that needs no script and no network."""

from base64 import b64encode
from functools import cache, partial

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ordim.core.charts import Chart
from ordim.core.reversal import by_shown_name
from ordim.core.summary import as_rows
from ordim.core.text import abridger, printable
from ordim.core.version import __version__
from ordim.plot.export import as_svg
from ordim.report.content import Report, Wording

_MOST_CELLS = 8000
_MOST_OPEN_ROWS = 40


def as_html(report: Report) -> str:
    abridge = abridger(by_shown_name(report.wording.short_labels))
    return (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            version=__version__,
            most_cells=_MOST_CELLS,
            most_open_rows=_MOST_OPEN_ROWS,
            abridge=abridge,
            rows_of=lambda table: as_rows(
                _with_questions(table.frame, report.wording), table.decimals, abridge
            ),
            image_of=partial(_image, report.wording),
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ordim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable
    templates.filters["kind"] = lambda block: type(block).__name__
    return templates


def _with_questions(frame: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    if "question" in frame.columns or "item" not in frame.index.names:
        return frame
    keys = frame.index.to_frame(index=False)
    for level in ("other item", "item"):
        names = list(keys[level]) if level in frame.index.names else []
        if (questions := [wording.question(str(name)) for name in names]) != names:
            keys.insert(frame.index.names.index(level) + 1, "question", questions, allow_duplicates=True)
    return frame.set_axis(pd.MultiIndex.from_frame(keys)) if keys.shape[1] > frame.index.nlevels else frame


def _image(wording: Wording, chart: Chart) -> str:
    """The figure as the source of an image, in which a browser runs nothing."""
    return "data:image/svg+xml;base64," + b64encode(as_svg(chart, wording.short_labels).encode()).decode()
