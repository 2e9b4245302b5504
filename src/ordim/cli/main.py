"""The `ordim` command. A command imports the numerical libraries only when it runs."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from ordim.cli import terminal
from ordim.cli.app import command as browser
from ordim.cli.commands import cause, command_line
from ordim.core.errors import InputError
from ordim.core.version import __version__

app = command_line(browser.app)

_INPUT_PROBLEM = 2
_INTERRUPTED = 130


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"ordim {__version__}")
        raise typer.Exit


@app.callback()
def _ordim(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Reduce a questionnaire's ordinal answers to a few latent variables, and compare the methods."""


def main() -> None:
    # Searching the libraries' many objects for cycles, as they load and at exit, takes a sixth of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with terminal.showing_warnings():
            # On Windows, Typer would take a pattern such as --items "q*" for the names of files.
            app(windows_expand_args=False)
    except (InputError, MemoryError, OSError) as error:
        terminal.note(f"Error: {cause(error)}")
        sys.exit(_INPUT_PROBLEM)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            terminal.note("Stopped.")
        raise
