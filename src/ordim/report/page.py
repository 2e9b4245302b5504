"""A report as one HTML page that needs no script and no network."""

from base64 import b64encode
from bisect import bisect_left
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordim.core.text import printable
from ordim.core.version import __version__
from ordim.report.typesetting.edition import PRIVACY, TOO_LARGE, Edition

_ROOM = 75
"""The width for a table, in its font sizes, on a wide screen and on paper."""
_WIDTHS = (14, 20, 24, 26, 28, 32, 38, 44, 52, 60, 68, _ROOM)
"""The classes of tables by their least width. In less room, the style sheet turns each row into a card."""


def as_html(edition: Edition) -> str:
    return (
        _templates()
        .get_template("report.html")
        .render(
            report=edition.report,
            edition=edition,
            prose=edition.prose,
            version=__version__,
            room=_ROOM,
            widths=_WIDTHS,
            too_large=TOO_LARGE,
            privacy=PRIVACY,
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
    templates.filters["width_class"] = lambda least: _WIDTHS[
        min(bisect_left(_WIDTHS, least), len(_WIDTHS) - 1)
    ]
    # A browser runs nothing in an SVG that is the source of an image.
    templates.filters["source"] = lambda svg: "data:image/svg+xml;base64," + b64encode(svg).decode()
    return templates
