"""ordim app"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def app(
    survey: Annotated[
        list[Path] | None,
        Argument(metavar="SURVEY", help="A file to open. Several are stacked.", show_default=False),
    ] = None,
    port: Annotated[
        int,
        Option(
            metavar="N", min=0, max=65535, help="The port. The default is any free one.", show_default=False
        ),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Do the same jobs in your browser: drop a file, check how it was read, and get the report."""
    from ordim.cli.app.server import serve

    serve(survey or [], port, opens_browser=not no_browser)
